# yaml-language-server: $schema=../fixtures/case.schema.json
anchors:
  - &lists-conflict
    clause: only-ignore
    controls:
      - {horde: {only: [$worker]}}
      - {horde: {ignore: [$other_worker]}}
    expect: refused
    wire: {status: 400, code: ChatRequestConflict, param: horde.ignore}
  - &both-lists {only: [$worker], ignore: [$other_worker]}
  - &six-ids
    - 00000000-0000-4000-8000-0000000000a1
    - 00000000-0000-4000-8000-0000000000a2
    - 00000000-0000-4000-8000-0000000000a3
    - 00000000-0000-4000-8000-0000000000a4
    - 00000000-0000-4000-8000-0000000000a5
    - 00000000-0000-4000-8000-0000000000a6

cases:
  - <<: *lists-conflict
    id: only-with-ignore
    title: The two lists together are refused.
    native_clause: native-vocabulary
    send: {horde: *both-lists}
    shapes: [plain, tools]  # The other two have cases of their own, below.

  - <<: *lists-conflict
    id: only-with-ignore-lists
    title: Their order, their size and their overlap do not matter.
    variants:
      ignore-first: {horde: {ignore: [$other_worker], only: [$worker]}}
      same-id: {horde: {only: [$worker], ignore: [$worker]}}
      ignore-within-only: {horde: {only: [$worker, $other_worker], ignore: [$other_worker]}}
      only-within-ignore: {horde: {only: [$worker], ignore: [$worker, $other_worker]}}
      two-each: {horde: {only: [$worker, $other_worker], ignore: [$other_worker, $worker]}}
      unknown-ignored: {horde: {only: [$worker], ignore: [$unknown_worker]}}
      unknown-only: {horde: {only: [$unknown_worker], ignore: [$other_worker]}}

  - <<: *lists-conflict
    id: only-with-ignore-long
    title: Nor does a list longer than the five ids that upstream keeps.
    variants:
      only: {horde: {only: *six-ids, ignore: [$other_worker]}}
      ignore: {horde: {only: [$worker], ignore: *six-ids}}

  - id: only-with-ignore-empty  # The ADR leaves a front free to read an empty list as omitted.
    clause: only-ignore
    title: Upstream refuses only with ignore even if one list is empty.
    variants:
      only: {horde: {only: [], ignore: [$other_worker]}}
      ignore: {horde: {only: [$worker], ignore: []}}
    expect: any
    wire: {status: 400, code: BadRequest}

  - <<: *lists-conflict
    id: only-with-ignore-beside
    title: Other options do not hide the conflict.
    variants:
      between: {horde: {only: [$worker], trusted_workers: true, ignore: [$other_worker]}}
      before: {horde: {availability_mode: fail_fast, <<: *both-lists}}
      after: {horde: {<<: *both-lists, conformance: best_effort}}
      guards-off: {horde: {<<: *both-lists, openai_guards: false}}
    controls:
      - horde:
          only: [$worker]
          trusted_workers: true
          availability_mode: fail_fast
          conformance: best_effort
          openai_guards: false
      - {horde: {ignore: [$other_worker]}}

  - <<: *lists-conflict
    id: only-with-ignore-streamed
    title: A streamed request is refused before the stream starts.
    send: {stream: true, horde: *both-lists}

  - <<: *lists-conflict
    id: only-with-ignore-with-models
    title: Naming the model through models changes nothing.
    send: {model: $omit, models: [$model], horde: *both-lists}
    controls:
      - {model: $omit, models: [$model], horde: {only: [$worker]}}
      - {model: $omit, models: [$model], horde: {ignore: [$other_worker]}}

  - <<: *lists-conflict
    id: only-with-ignore-with-fallback
    title: Nor does a second model.
    send: {model: $omit, models: [$model, $other_models], horde: *both-lists}
    controls: [{model: $omit, models: [$model, $other_models]}]

  - id: one-list-beside-null
    clause: only-ignore
    title: Upstream reads a null list as omitted, so it conflicts with nothing.
    variants:
      only: {horde: {only: [$worker], ignore: null}}
      ignore: {horde: {only: null, ignore: [$other_worker]}}
    expect: any
    wire: accepted
