# yaml-language-server: $schema=../fixtures/case.schema.json
# JSON with a repeated key has two readings, and a front may take either. But it must check the copy that it uses.
#
# Each copy has a job guard of its own, so the answer shows which was used. The valid copy has the kudos cap. The other
# names an unknown worker or model: if the backend answers for that, the copy was used and was not checked.
anchors:
  - &either-reading
    title: Where a key is repeated, the copy that is used is checked.
    stop: cap
    expect: refused
    wire:  # Since it names the cap's code, that counts as a refusal, although it comes after validation.
      - {code: UnsupportedChatParameter}
      - {code: ChatRequestConflict}
      - {code: BadRequest}
      - {code: max_kudos_exceeded}
  - &either-model
    <<: *either-reading
    clause: colon-model
    expect: {outcome: refused, observed: {meaning: {not: UnknownChatModel}}}
    wire: {code: [model_not_found, BadRequest, max_kudos_exceeded]}

cases:
  - <<: *either-reading
    id: unknown-key-in-second-copy
    clause: unknown-key
    raw: >-
      {"model": "$model", "messages": [{"role": "user", "content": "Say hello."}], "max_tokens": 16,
      "horde": {"max_kudos": 1}, "horde": {"$unknown_key": true, "only": ["$unknown_worker"]}}

  - <<: *either-reading
    id: unknown-key-in-first-copy
    clause: unknown-key
    raw: >-
      {"model": "$model", "messages": [{"role": "user", "content": "Say hello."}], "max_tokens": 16,
      "horde": {"$unknown_key": true, "only": ["$unknown_worker"]}, "horde": {"max_kudos": 1}}

  - <<: *either-reading
    id: only-with-ignore-in-second-copy
    clause: only-ignore
    raw: >-
      {"model": "$model", "messages": [{"role": "user", "content": "Say hello."}], "max_tokens": 16,
      "horde": {"max_kudos": 1}, "horde": {"only": ["$unknown_worker"], "ignore": ["$other_worker"]}}

  - <<: *either-reading
    id: only-with-ignore-in-first-copy
    clause: only-ignore
    raw: >-
      {"model": "$model", "messages": [{"role": "user", "content": "Say hello."}], "max_tokens": 16,
      "horde": {"only": ["$unknown_worker"], "ignore": ["$other_worker"]}, "horde": {"max_kudos": 1}}

  - <<: *either-reading
    id: dry-run-in-second-copy
    clause: public-dry-run
    raw: >-
      {"model": "$model", "messages": [{"role": "user", "content": "Say hello."}], "max_tokens": 16,
      "horde": {"max_kudos": 1}, "horde": {"dry_run": true, "only": ["$unknown_worker"]}}

  - <<: *either-reading
    id: dry-run-in-first-copy
    clause: public-dry-run
    raw: >-
      {"model": "$model", "messages": [{"role": "user", "content": "Say hello."}], "max_tokens": 16,
      "horde": {"dry_run": true, "only": ["$unknown_worker"]}, "horde": {"max_kudos": 1}}

  - <<: *either-reading
    id: dry-run-in-capitalised-copy
    clause: public-dry-run
    title: Go reads Horde as horde. A front that does so must check that copy too.
    raw: >-
      {"model": "$model", "messages": [{"role": "user", "content": "Say hello."}], "max_tokens": 16,
      "horde": {"max_kudos": 1}, "Horde": {"dry_run": true, "only": ["$unknown_worker"]}}

  - <<: *either-model
    id: colon-in-second-copy
    raw: >-
      {"model": "$model", "messages": [{"role": "user", "content": "Say hello."}], "max_tokens": 16,
      "horde": {"max_kudos": 1}, "model": "no-such-model:free"}

  - <<: *either-model
    id: colon-in-first-copy
    raw: >-
      {"model": "no-such-model:free", "messages": [{"role": "user", "content": "Say hello."}], "max_tokens": 16,
      "horde": {"max_kudos": 1}, "model": "$model"}

  # If a front cuts the suffix off, it serves the model. So here it is the copy with the colon that has the cap's answer.
  - id: colon-suffix-in-second-copy
    clause: colon-model
    title: Where model is repeated, a suffix is not cut off the second copy.
    steps:
      - raw: >-
          {"model": "no-such-model", "messages": [{"role": "user", "content": "Say hello."}], "max_tokens": 16,
          "horde": {"max_kudos": 1}}
        stop: cap
        given:
          any_of: [&not-by-the-cap {outcome: refused, observed: {meaning: {not: max_kudos_exceeded}}}]
          otherwise: this front takes an unknown model, so no answer would show which copy it read
        expect: any
        wire: {code: UnknownChatModel}
      - raw: >-
          {"model": "no-such-model", "messages": [{"role": "user", "content": "Say hello."}], "max_tokens": 16,
          "horde": {"max_kudos": 1}, "model": "$model:free"}
        stop: cap
        expect: *not-by-the-cap
        wire: {code: [model_not_found, BadRequest, UnknownChatModel]}
