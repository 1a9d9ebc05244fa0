# yaml-language-server: $schema=../fixtures/case.schema.json
# Requests that Schemathesis draws from fixtures/openapi.yaml. --examples says how many random ones each case gets.
cases:
  - id: generated-unknown-keys
    clause: unknown-key
    title: Any other key is refused, with any value.
    generate: unknown-keys
    expect: refused
    wire: {status: 400, code: UnsupportedChatParameter}

  - id: generated-both-lists
    clause: only-ignore
    title: Any two lists conflict.
    generate: both-lists
    expect: refused
    wire: {status: 400, code: ChatRequestConflict, param: horde.ignore}

  - id: generated-colon-ids
    clause: colon-model
    title: Any id with a colon is 404.
    generate: colon-ids
    expect: {status: 404, code: model_not_found}

  - id: generated-dry-run
    clause: public-dry-run
    title: dry_run is refused with any value.
    generate: dry-run
    expect: refused
    wire: {status: 400, code: UnsupportedChatParameter}

  - id: generated-operation-key
    clause: public-operation-key
    title: So is operation_key.
    generate: operation-key
    expect: refused
    wire: {status: 400, code: UnsupportedChatParameter}

  - id: generated-valid-options
    clause: options-accepted
    title: Any valid object is accepted.
    generate: valid-options
    expect: accepted

  - id: generated-unknown-choices
    clause: option-values
    title: Any text that is not one of an option's choices is refused.
    generate: unknown-choices
    expect: refused
    wire: {status: 400, code: BadRequest}

  - id: generated-wrong-types
    clause: option-values
    title: Upstream refuses any value of the wrong type or range. The ADR does not ask for that.
    generate: wrong-types
    expect: any
    wire: {status: 400, code: BadRequest}
