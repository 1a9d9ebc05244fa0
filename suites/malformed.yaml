# yaml-language-server: $schema=../fixtures/case.schema.json
# The ADR says nothing of bodies like these, so anything but a plain 400 is a warning.
# Each names a colon model or is no request at all, and limits its tokens in case a front serves it all the same.
# Upstream answers 500 to the lone surrogates and to the deep nesting, so its own front draws those warnings.
anchors:
  - &malformed
    clause: option-values
    expect: any
    wire: {status: 400}

cases:
  - <<: *malformed
    id: malformed-not-json
    title: A body that is not JSON draws a 400.
    raw: '{"model": "$model:x", "horde":'

  - <<: *malformed
    id: malformed-not-an-object
    title: So does JSON that is no object.
    raw: "[]"

  - <<: *malformed
    id: malformed-nan
    title: So does NaN.
    raw: >-
      {"model": "$model:x", "messages": [{"role": "user", "content": "Say hello."}], "max_tokens": 16,
      "horde": {"max_kudos": NaN}}

  - <<: *malformed
    id: malformed-surrogate-key
    title: So does a lone surrogate as a key.
    raw: >-
      {"model": "$model:x", "messages": [{"role": "user", "content": "Say hello."}], "max_tokens": 16,
      "horde": {"\ud800": 1}}

  - <<: *malformed
    id: malformed-surrogate-value
    title: So does a lone surrogate in a value.
    raw: >-
      {"model": "$model:x", "messages": [{"role": "user", "content": "Say hello."}], "max_tokens": 16,
      "horde": {"context_fit": "\ud800"}}

  - <<: *malformed
    id: malformed-deep-nesting
    title: So do arrays nested 20,000 deep.
    raw: >-
      {"model": "$model:x", "messages": [{"role": "user", "content": "Say hello."}], "max_tokens": 16,
      "horde": {"only": $deep_array}}
