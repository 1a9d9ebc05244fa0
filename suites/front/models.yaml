# yaml-language-server: $schema=../../fixtures/case.schema.json
anchors:
  - &bad-request {status: 400, code: BadRequest}
  - &unsupported {status: 400, code: UnsupportedChatParameter}
  - &with-models-list {send: {model: $omit}, controls: [{model: $omit, models: [$model]}]}
  - &six-models [$model, no-2, no-3, no-4, no-5, no-6]

cases:
  - id: model-and-models
    clause: model.exactly-one
    send: {models: [$model]}
    expect: {status: 400, code: ChatRequestConflict, param: models}
  - {id: no-model, clause: model.exactly-one, matrix: {model: [$omit, null]}, expect: {<<: *bad-request, param: model}}
  - id: null-beside-model
    clause: model.exactly-one
    variants: {models: {models: null}, model: {model: null, models: [$model]}}
    expect: accepted

  - id: empty-model
    clause: model.empty
    matrix: {model: ["", 1]}
    expect: any
    wire: {<<: *bad-request, param: model}
  - <<: *with-models-list
    id: empty-models
    clause: model.empty
    matrix: {models: [[]]}
    expect: {<<: *bad-request, param: models}

  - {id: one-entry, clause: model.list-size, send: {model: $omit, models: [$model]}, expect: accepted}
  - <<: *with-models-list
    id: five-entries
    clause: model.list-size
    title: Five entries get as far as the backend, which knows only the first.
    send: {model: $omit, models: [$model, no-2, no-3, no-4, no-5]}
    given: {any_of: [refused], otherwise: this front does not refuse unknown entries}
    expect: {status: 404}
    wire: {code: UnknownChatModel}
  - <<: *with-models-list
    id: six-entries
    clause: model.list-size
    send: {model: $omit, models: *six-models}
    expect: {<<: *unsupported, param: models}
  - <<: *with-models-list
    id: empty-entry
    clause: model.list-size
    send: {model: $omit, models: [$model, ""]}
    expect: {<<: *unsupported, param: "models[1]"}
  - <<: *with-models-list
    id: native-entries
    clause: model.list-size
    route: native
    variants: {six: {models: *six-models}, empty: {models: [$model, ""]}}
    expect: *bad-request

  - <<: *with-models-list
    id: repeated-entry
    clause: model.list-repeat
    send: {model: $omit, models: [$model, $model]}
    expect: {<<: *bad-request, param: "models[1]"}

  - id: unknown-model
    clause: model.unknown
    send: {model: no-such-model}
    expect: {status: 404}
    wire: {code: UnknownChatModel, param: null}
  - <<: *with-models-list
    id: unknown-entry
    clause: model.unknown
    send: {model: $omit, models: [$model, no-such-model]}
    expect: {status: 404, param: "models[1]"}
    wire: {code: UnknownChatModel}

  - id: model-without-worker
    clause: model.unserved
    title: The backend knows a name without its quantisation suffix, so this one is known and has no worker.
    send: {model: $model-Q2_K-none}
    stop: cap
    given: {any_of: [unserved, accepted], otherwise: the backend does not take this id for a known one}
    expect:
      outcome: refused
      status: 503
      code: no_eligible_worker
      headers: {retry-after: 30, x-should-retry: false}
      reply: {error.metadata.request_id: {exists: false}}
  - id: entry-without-worker
    clause: model.unserved
    send: {model: $omit, models: [$model-Q2_K-none, $model]}
    stop: cap
    given: {any_of: [unserved, accepted], otherwise: the backend does not take this id for a known one}
    expect: accepted

  - id: served-entry-reported
    clause: model.reported
    workers: {pinned: {}}
    send: {model: $omit, models: [$other_model, $model], horde: {only: [$pinned]}}
    given: {any_of: [{worker: {id: $pinned}}], otherwise: this front does not honour only}
    expect: {reply: {model: $model}}
