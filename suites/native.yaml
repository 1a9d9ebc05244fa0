# yaml-language-server: $schema=../fixtures/case.schema.json
# What the native route alone has. The vocabulary that it shares is marked native_clause in the other files.
cases:
  - id: native-dry-run
    clause: native-dry-run
    title: A dry run gives a price and no job id.
    route: native
    send: {horde: {dry_run: true}}
    expect:
      reply:
        kudos: {type: number}
        id: {present: false}
    wire: {status: 200, reply: {resolved: {present: true}}}

  - id: native-dry-run-off
    clause: native-dry-run
    title: Its default may be stated.
    route: native
    send: {horde: {dry_run: false}}
    expect: accepted

  - id: native-operation-key-format
    clause: operation-key-format
    title: An operation key that is no UUID is refused.
    route: native
    matrix:
      horde.operation_key: [nope, 123e4567-e89b-42d3-a456, 123e4567-e89b-42d3-a456-42661417400z]
    controls: [{horde: {operation_key: $uuid}}]
    expect: refused
    wire: {status: 400, code: BadRequest}

  - id: native-colon-model
    clause: native-colon-model
    title: A listed model with a colon gets as far as its price.
    route: native
    send: {model: $colon_model}
    stop: cap
    expect: accepted

  - id: native-operation-key-replay
    clause: operation-key-replay
    title: The same key gives the same job for the same request, and a refusal for another.
    route: native
    steps:
      - send: {horde: {operation_key: $uuid}}
        expect: {reply: {id: {present: true}}}
        wire: {status: 202}
        save: {job: id}
      - send: {horde: {operation_key: $uuid}}
        expect: {reply: {id: $job}}
        wire: {status: 200}
      - send: {horde: {operation_key: $uuid}, messages: [{role: user, content: Say goodbye.}]}
        expect: refused
        wire: {status: 400, code: OperationKeyConflict}
