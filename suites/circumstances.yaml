# yaml-language-server: $schema=../fixtures/case.schema.json
# What exploring does not vary: the route, values that are spelt otherwise, what came before, what else is open, and
# what becomes of the job. `breaches: []` has the harness judge who gets the job, what it holds, and the reply.
anchors:
  - &as-modelled {outcome: served, observed: {breaches: []}}
  # Every option but the lists and trusted_workers, none at its default. Only the worker `best` passes the filters.
  - &strict-options
    validated_backends: true
    slow_workers: false
    max_context_length: 768
    context_fit: reject
    conformance: best_effort
    openai_guards: true
    availability_mode: fail_fast
    max_kudos: 1000
    include_reasoning: false
  - &with-every-filter  # With one untrusted account, trusted_workers would leave nobody.
    - {workers: {best: {where: {role: plain, trusted: true}}}, send: {horde: {trusted_workers: true}}}
    - {workers: {best: {where: {role: plain}}}, send: {}}
  - &best-serves {worker: {id: $best}, observed: {breaches: []}}

pools:
  two-fast: {best: {where: {role: plain}}, unvalidated: {where: {role: unvalidated}}}

cases:
  # The route.
  - id: native-options-hold
    clause: native-vocabulary
    title: The options take effect on the native route too.
    route: native
    ways: *with-every-filter
    send: {horde: *strict-options}
    expect: *best-serves

  - id: native-lists-hold
    clause: native-vocabulary
    title: So do the lists.
    route: native
    workers: {best: {where: {role: plain}}, others: {where: {role: {not: plain}}, count: all}}
    variants: {only: {horde: {only: [$best]}}, ignore: {horde: {ignore: [$others]}}}
    expect: *best-serves

  # Values that are spelt otherwise. A front may refuse them, but if it takes one, it must not read it as the default.
  - id: lax-trusted-workers
    clause: trusted-workers
    title: Another spelling of true is refused, or else it keeps the untrusted worker out.
    needs: [own-workers]
    workers: mixed-trust
    matrix: {horde.trusted_workers: ["true", 1]}
    or_refused: true
    expect: {worker: {trusted: true}}

  - id: lax-validated-backends
    clause: validated-backends
    title: Another spelling of true is refused, or else it keeps the other bridge out.
    needs: [own-workers]
    matrix: {horde.validated_backends: ["true", 1]}
    or_refused: true
    expect: {worker: {validated: true}}

  - id: lax-slow-workers
    clause: slow-workers
    title: The text "false" is refused, or else it keeps the slow worker out.
    needs: [own-workers]
    send: {horde: {slow_workers: "false"}}
    or_refused: true
    expect: {worker: {slow: false}}

  - id: lax-include-reasoning
    clause: include-reasoning
    title: The text "false" is refused, or else it hides the reasoning.
    needs: [own-workers]
    send: {horde: {include_reasoning: "false"}}
    or_refused: true
    expect: {observed: {reasoning: {present: false}}}

  - id: ignore-upper-case
    clause: ignore-honoured
    title: A worker's id in upper case is refused, or else it excludes that worker.
    needs: [own-workers]
    workers: {excluded: {}}
    send: {horde: {ignore: [{$upper: $excluded}]}}
    or_refused: true
    expect: {worker: {id: {not: $excluded}}}

  # What came before.
  - id: same-prompt-other-options
    clause: options-per-request
    title: A prompt that was just answered is served anew when it comes with other options.
    workers: two-fast
    shapes: [plain, stream]
    steps:
      - send: {messages: &own-prompt [{role: user, content: Say hello again.}], horde: {only: [$unvalidated]}}
        expect: *as-modelled
      - send: {messages: *own-prompt, horde: *strict-options}
        same_prompt: true
        expect: *as-modelled

  - id: refused-options-do-not-linger
    clause: options-per-request
    title: The options of a request that was refused do not reach the next one.
    alone: true
    workers: two-fast
    steps:
      - send: {horde: {<<: *strict-options, max_kudos: 1}}
        given: {any_of: [refused], otherwise: some of its requests were not refused}
        expect: refused
        wire: {code: max_kudos_exceeded}
      - send: {horde: {only: [$unvalidated]}}
        expect: {outcome: served, job: {max_context_length: {not: 768}}, observed: {breaches: []}}

  - id: lists-do-not-add-up
    clause: options-per-request
    title: A worker that one request has ignored may serve the next, which ignores another.
    alone: true
    workers: two-fast
    steps:
      - {send: {horde: {ignore: [$unvalidated]}}, expect: *as-modelled}
      - {send: {horde: {ignore: [$best]}}, first: [$unvalidated], expect: {worker: {id: $unvalidated}}}

  - id: only-is-not-kept
    clause: options-per-request
    title: A request with only is served by its own list, and not by that of the request before.
    alone: true
    workers: two-fast
    steps:
      - {send: {horde: {only: [$unvalidated]}}, expect: *as-modelled}
      - {send: {horde: {only: [$best]}}, expect: *best-serves}

  # What else is open. Each of two requests allows just the worker that the other does not.
  - &two-at-once
    id: two-at-once
    clause: options-per-request
    title: Two requests that arrive together keep their own options, and get their own replies.
    workers: two-fast
    send: {horde: {only: [$unvalidated]}}
    together: [{horde: *strict-options}]
    expect: *as-modelled

  - <<: *two-at-once
    id: two-streams-at-once
    clause: chat-served
    title: Two streams that are relayed together each get their own worker's text, whole.
    send: {stream: true, horde: {only: [$unvalidated]}}
    answers: [{relay: true}]

  # What becomes of the job.
  - id: requeued-job-keeps-options
    clause: options-combine
    title: A job that its worker gives back is queued again with all its options.
    ways: *with-every-filter
    send: {horde: *strict-options}
    answers: [{fault: true}, {}]
    expect: *best-serves

  - id: failed-job-stays-failed
    clause: options-combine
    title: When its worker has failed it three times, the job does not go to an excluded one.
    ways: *with-every-filter
    send: {horde: *strict-options}
    answers: [{fault: true}, {fault: true}, {fault: true}, {}]
    or_refused: true
    expect: *best-serves
    wire: [{code: ChatRequestFaulted}, served]

  - id: reasoning-is-no-reply
    clause: include-reasoning
    title: Hidden reasoning stays hidden when the worker has run out of tokens before its reply.
    shapes: [plain, stream]
    send: {horde: {include_reasoning: false}}
    answers: [{message: {content: ""}, finish_reason: length}]
    expect: *as-modelled
