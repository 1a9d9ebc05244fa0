# yaml-language-server: $schema=../fixtures/case.schema.json
# The forms in which clients write "unset". A front may refuse each. One that it takes must act as if omitted.
anchors:
  - &may-be-refused {needs: [own-workers], or_refused: true}
  - &has-defaults
    id: unset-is-default
    clause: defaults
    title: What is null or empty is refused, or else it excludes no worker and returns the reasoning.
    workers: slow
    first: [$pinned]
    expect: {worker: {id: $pinned}, observed: {reasoning: {present: true}}}

cases:
  - <<: *has-defaults  # Upstream takes these.
    variants:
      no-options: {horde: {}}
      null-object: {horde: null}
      null-lists: {horde: {only: null, ignore: null}}
      null-numbers: {horde: {max_context_length: null, max_kudos: null}}
    given: {any_of: [served, unserved], otherwise: this front refuses that form}

  - <<: [*may-be-refused, *has-defaults]  # Upstream refuses these. An empty only may also leave no worker.
    variants:
      empty-only: {horde: {only: []}}
      empty-ignore: {horde: {ignore: []}}
      null-slow-workers: {horde: {slow_workers: null}}
      null-include-reasoning: {horde: {include_reasoning: null}}

  - &spares-only
    <<: *may-be-refused
    id: unset-list-spares-only
    clause: only-honoured
    title: An unset ignore is refused, or else only keeps its effect.
    workers: {pinned: {}, second: {}}
    send: {horde: {only: [$pinned]}}
    matrix: {horde.ignore: [null]}
    expect: {worker: {id: $pinned}}
  - {<<: *spares-only, clause: options-combine, matrix: {horde.ignore: [[]]}}  # A refusal shows nothing of only.

  - &spares-ignore
    <<: *may-be-refused
    id: unset-list-spares-ignore
    clause: ignore-honoured
    title: An unset only is refused, or else ignore keeps its effect.
    workers: {other: {}, excluded: {}}
    send: {horde: {ignore: [$excluded]}}
    matrix: {horde.only: [null]}
    expect: {worker: {id: {not: $excluded}}}
  - {<<: *spares-ignore, clause: options-combine, matrix: {horde.only: [[]]}}

  - <<: *may-be-refused
    id: unset-spares-filters
    clause: options-combine
    title: Unset options and fields are refused, or else the filters beside them keep their effect.
    send: {horde: {validated_backends: true, slow_workers: false}}
    variants:
      null-options: {horde: {only: null, ignore: null, max_context_length: null, max_kudos: null}}
      null-flag: {horde: {trusted_workers: null}}
      null-choice: {horde: {context_fit: null}}
      empty-only: {horde: {only: []}}
      empty-ignore: {horde: {ignore: []}}
      null-fields: {models: null, stream: null, tools: null, stop: null, seed: null, user: null, temperature: null}
      empty-fields: {stop: [], user: "", metadata: {}}
    expect: {worker: {validated: true, slow: false}}

  - <<: *may-be-refused
    id: unset-conformance-is-strict
    clause: conformance
    title: A null conformance is refused, or else a worker without the guarantee does not get the job.
    workers: {lax: {declares: {lacks: [prompt_overflow_refused]}}}
    send: {horde: {conformance: null}}
    controls: [{horde: {conformance: best_effort}}]
    expect: {worker: {id: {not: $lax}}}

  - id: zero-is-a-cap
    clause: max-kudos
    title: A cap of zero does not mean that there is none.
    needs: [own-workers]
    send: {horde: {max_kudos: 0}}
    expect: refused
    wire: [{code: BadRequest}, {code: max_kudos_exceeded}]
