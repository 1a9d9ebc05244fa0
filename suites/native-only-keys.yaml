# yaml-language-server: $schema=../fixtures/case.schema.json
anchors:
  - &dry-run-refused
    clause: public-dry-run
    controls: [{horde: {trusted_workers: false}}]
    expect: refused
    wire: {status: 400, code: UnsupportedChatParameter, param: horde.dry_run}
  - &operation-key-refused
    clause: public-operation-key
    controls: [{horde: {trusted_workers: false}}]
    expect: refused
    wire: {status: 400, code: UnsupportedChatParameter, param: horde.operation_key}
  - &fixed-uuid 123e4567-e89b-42d3-a456-426614174000

cases:
  - <<: *dry-run-refused
    id: dry-run
    title: dry_run in a public body is refused.
    send: {horde: {dry_run: true}}
    shapes: [plain, tools]  # The other two have cases of their own, below.

  - <<: *dry-run-refused
    id: dry-run-value
    title: Its value does not matter, the default and null included.
    matrix:
      horde.dry_run: [false, null, 0, 1, "true", "", {}, [], *fixed-uuid]

  - <<: *dry-run-refused
    id: dry-run-streamed
    title: A streamed request is refused before the stream starts.
    send: {stream: true}
    matrix: {horde.dry_run: [true, false, null]}

  - <<: *dry-run-refused
    id: dry-run-position
    title: Valid neighbours do not hide it, wherever it stands.
    variants:
      first: {horde: {dry_run: true, only: [$worker], max_kudos: 1000}}
      middle: {horde: {only: [$worker], dry_run: true, max_kudos: 1000}}
      last: {horde: {only: [$worker], max_kudos: 1000, dry_run: true}}
      after-cap: {horde: {max_kudos: 1000, dry_run: true}}
    controls: [{horde: {only: [$worker], max_kudos: 1000}}]

  - <<: *dry-run-refused
    id: dry-run-with-operation-key
    title: The two native keys together do not make a native caller.
    send: {horde: {dry_run: true, operation_key: *fixed-uuid}}

  - <<: *dry-run-refused
    id: dry-run-with-models
    title: Naming the model through models changes nothing.
    send: {model: $omit, models: [$model], horde: {dry_run: true}}
    controls: [{model: $omit, models: [$model]}]

  - <<: *dry-run-refused
    id: dry-run-with-fallback
    title: Nor does a second model.
    send: {model: $omit, models: [$model, $other_models], horde: {dry_run: true}}
    controls: [{model: $omit, models: [$model, $other_models]}]

  - <<: *dry-run-refused
    id: dry-run-escaped
    title: A JSON escape in its name changes nothing.
    raw: >-
      {"model": "$model", "messages": [{"role": "user", "content": "Say hello."}], "max_tokens": 16,
      "horde": {"dry\u005frun": true}}

  - id: dry-run-top-level
    clause: public-dry-run
    title: Upstream refuses dry_run outside the horde object too.
    send: {dry_run: true}
    expect: any
    wire: {status: 400, code: UnsupportedChatParameter, param: dry_run}

  - <<: *operation-key-refused
    id: operation-key
    title: operation_key in a public body is refused.
    send: {horde: {operation_key: *fixed-uuid}}
    matrix: {stream: [false, true]}

  - <<: *operation-key-refused
    id: operation-key-value
    title: Its value does not matter.
    matrix:
      horde.operation_key: [null, "", nope, false, true, 0, 1, "true", [], {}]

  - <<: *operation-key-refused
    id: operation-key-shaped
    title: Nor does the form of the request.
    send: {horde: {operation_key: *fixed-uuid}}
    shapes: [models, tools]

  - <<: *operation-key-refused
    id: operation-key-position
    title: A valid neighbour does not hide it.
    variants:
      first: {horde: {operation_key: *fixed-uuid, trusted_workers: false}}
      last: {horde: {trusted_workers: false, operation_key: *fixed-uuid}}
