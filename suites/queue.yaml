# yaml-language-server: $schema=../fixtures/case.schema.json
# After each of these answers our own workers poll, and must find nothing more.
anchors:
  - &refused
    clause: refusal-queues-nothing
    shapes: [plain, stream, models, tools]
    given: {any_of: [refused], otherwise: some of its requests were not refused}
    expect: {outcome: refused, observed: {jobs: 0}}

cases:
  - <<: *refused
    id: front-refusal-queues-nothing
    title: What the front refuses reaches no worker.
    variants:
      unknown-key: {horde: {priority: true}}
      both-lists: {horde: {only: [$worker], ignore: [$other_worker]}}
      dry-run: {horde: {dry_run: true}}
      operation-key: {horde: {operation_key: $uuid}}
      choice: {horde: {context_fit: shrink}}
      guards: {response_format: {type: json_object}, horde: {openai_guards: true}}

  - <<: *refused
    id: colon-queues-nothing
    title: Nor does a colon id.
    variants:
      model: {model: "$model:free"}
      models: {model: $omit, models: [$model, "$model:free"]}
    shapes: [plain, stream, tools]

  - <<: *refused
    id: backend-refusal-queues-nothing
    title: Nor does what the backend refuses.
    variants:
      cap: {horde: {max_kudos: 1}}
      too-long: {messages: [{role: user, content: $long_prompt}], horde: {context_fit: reject, max_context_length: 80}}
      unknown-worker: {horde: {ignore: [$unknown_worker]}}
    shapes: [plain]
    wire: {code: [max_kudos_exceeded, PromptExceedsContext, WorkerNotFound]}

  - id: served-once
    clause: one-job
    title: A request that is served reaches no worker a second time.
    shapes: [plain, stream]
    expect: {outcome: served, observed: {jobs: 1}}

  - id: dry-run-queues-nothing
    clause: native-dry-run
    title: A native dry run reaches no worker.
    route: native
    send: {horde: {dry_run: true}}
    expect: {observed: {jobs: 0}}

  - id: replay-queues-nothing
    clause: operation-key-replay
    title: A replay reaches no worker a second time.
    route: native
    steps:
      - {send: &keyed {horde: {operation_key: $uuid}}, expect: {observed: {jobs: 1}}}
      - {send: *keyed, expect: {observed: {jobs: 0}}}
