# yaml-language-server: $schema=../fixtures/case.schema.json
# Who serves, on any pool. A front that ignores an option could pick the right volunteer by luck, so each option also
# gets a request that nobody may serve. Identical requests are sent once, so the plain cases take 25 jobs.
# That leaves room in the usual 30 for learning a front's own errors.
#
# Where `workers` or `unless` has a name, such as `two-models`, that is an entry of `pools` in _manifest.yaml. It binds
# $pinned, $qualified, $outsider or $everyone to workers.
anchors:
  # Nobody serves the request. Its control shows that a worker is there: the pinned one, unless a case says otherwise.
  - &nobody-serves
    controls: [{horde: {availability_mode: fail_fast, only: [$pinned]}}]
    expect: unserved
    wire: {status: 503, code: queue_unavailable}
  # `only` names a worker that a filter excludes. If that worker serves, the filter is at fault, so the case skips.
  - &nobody-steps-in
    clause: only-honoured
    title: Nobody else steps in when a filter excludes the named worker.
    given:
      any_of: [unserved, {worker: {id: {not: $pinned}}}]
      otherwise: the filter did not exclude the named worker on this front
    controls: [{horde: {availability_mode: fail_fast, only: [$pinned]}}]
    expect: unserved
    wire: {status: 503, code: queue_unavailable}
  # `only` names a worker that a filter would exclude. If another serves, `only` is at fault, so the case skips.
  - &served-without-filter
    clause: defaults
    title: A worker that a filter would exclude serves when the filter is omitted.
    send: {horde: {availability_mode: fail_fast, only: [$pinned]}}
    given:
      any_of: [unserved, refused, {worker: {id: $pinned}}]
      otherwise: this front does not honour only, so no worker can be pinned
    expect: served
  # The request excludes every worker, in the first way that the pool allows.
  - &no-worker-eligible
    clause: availability-mode
    ways:
      - {workers: five-at-most, send: {horde: {ignore: [$everyone]}}}
      - {workers: two-models, send: {horde: {only: [$outsider]}}}
      - {workers: untrusted, send: {horde: {only: [$pinned], trusted_workers: true}}}
      - {workers: unvalidated, send: {horde: {only: [$pinned], validated_backends: true}}}
      - {workers: slow, send: {horde: {only: [$pinned], slow_workers: false}}}
    given:
      any_of: [unserved]
      otherwise: this front refused the request or did not exclude every worker, so the pool cannot be emptied
  - &cannot-pin this front does not honour only, so no worker can be pinned
  - &greet-tools [{type: function, function: {name: greet, parameters: {type: object, properties: {}}}}]

cases:
  - id: only-pins
    clause: only-honoured
    title: Each of two workers serves when it alone is named.
    workers: {pinned: {}, second: {}}
    steps:
      - {send: {horde: {availability_mode: fail_fast, only: [$pinned]}}, expect: {worker: {id: $pinned}}}
      - {send: {horde: {availability_mode: fail_fast, only: [$second]}}, expect: {worker: {id: $second}}}
      # In a uniform pool, the cases below that nobody may serve are skipped. Their jobs go to ten more requests here:
      # a front that picks at random passes all twelve at most once in 4,096 runs.
      - send: {horde: {availability_mode: fail_fast, only: [$second]}}
        expect: {worker: {id: $second}}
        repeat: 5
        unless: [two-models, mixed-trust, mixed-bridges, mixed-speeds]
      - send: {horde: {availability_mode: fail_fast, only: [$pinned]}}
        expect: {worker: {id: $pinned}}
        repeat: 5
        unless: [two-models, mixed-trust, mixed-bridges, mixed-speeds]

  - <<: *nobody-serves
    id: only-outsider
    clause: only-honoured
    title: Nobody serves when the named worker does not have the model.
    workers: two-models
    send: {horde: {availability_mode: fail_fast, only: [$outsider]}}

  - <<: *nobody-steps-in
    id: only-filtered-out
    workers: mixed-trust
    send: {horde: {availability_mode: fail_fast, only: [$pinned], trusted_workers: true}}

  - <<: *nobody-steps-in
    id: only-filtered-by-bridge
    needs: [unexplored]
    workers: mixed-bridges
    send: {horde: {availability_mode: fail_fast, only: [$pinned], validated_backends: true}}

  - <<: *nobody-steps-in
    id: only-filtered-by-speed
    needs: [unexplored]
    workers: mixed-speeds
    send: {horde: {availability_mode: fail_fast, only: [$pinned], slow_workers: false}}

  - id: only-sixth
    clause: only-honoured
    title: The sixth id of a list counts. Upstream keeps only the first five.
    workers:
      outsiders: {where: {serves_model: false}, count: 5}
      pinned: {}
    send: {horde: {availability_mode: fail_fast, only: [$outsiders, $pinned]}}
    given: {any_of: [served, unserved], otherwise: this front refuses a list of six ids}
    controls: [{horde: {availability_mode: fail_fast, only: [$pinned]}}]
    expect: {worker: {id: $pinned}}

  - id: ignore-one
    clause: ignore-honoured
    title: Another worker serves when one is excluded.
    workers: {excluded: {}, second: {}}
    send: {horde: {availability_mode: fail_fast, ignore: [$excluded]}}
    controls: [{horde: {availability_mode: fail_fast, only: [$second]}}]
    expect: {worker: {id: {not: $excluded}}}

  - <<: *nobody-serves
    id: ignore-everyone
    clause: ignore-honoured
    title: Nobody serves when every worker of the model is excluded.
    workers: five-at-most
    send: {horde: {availability_mode: fail_fast, ignore: [$everyone]}}
    controls: [{}]

  - <<: *nobody-serves
    id: ignore-beyond-five
    clause: ignore-honoured
    title: The ids after the fifth count. Upstream keeps only the first five.
    workers:
      everyone: {where: {serves_model: {present: true}}, count: all, at_least: 6}  # The model's workers come last.
    send: {horde: {availability_mode: fail_fast, ignore: [$everyone]}}
    controls: [{}]

  - id: trusted-workers
    clause: trusted-workers
    title: An untrusted worker does not serve even when pinned, and a trusted one does.
    workers: mixed-trust
    steps:
      - <<: *nobody-serves
        send: {horde: {availability_mode: fail_fast, only: [$pinned], trusted_workers: true}}
        given: {any_of: [unserved, refused, {worker: {trusted: false}}], otherwise: *cannot-pin}
      - send: {horde: {availability_mode: fail_fast, trusted_workers: true}}
        controls: [{horde: {availability_mode: fail_fast, only: [$qualified]}}]
        expect: {worker: {trusted: true}}

  - id: validated-backends
    clause: validated-backends
    title: A worker on another bridge does not serve even when pinned, and a validated one does.
    workers: mixed-bridges
    steps:
      - <<: *nobody-serves
        send: {horde: {availability_mode: fail_fast, only: [$pinned], validated_backends: true}}
        given: {any_of: [unserved, refused, {worker: {validated: false}}], otherwise: *cannot-pin}
      - send: {horde: {availability_mode: fail_fast, validated_backends: true}}
        controls: [{horde: {availability_mode: fail_fast, only: [$qualified]}}]
        expect: {worker: {validated: true}}

  - id: slow-workers
    clause: slow-workers
    title: A slow worker does not serve even when pinned, and a fast one does.
    workers: mixed-speeds
    steps:
      - <<: *nobody-serves
        send: {horde: {availability_mode: fail_fast, only: [$pinned], slow_workers: false}}
        given: {any_of: [unserved, refused, {worker: {slow: true}}], otherwise: *cannot-pin}
      - send: {horde: {availability_mode: fail_fast, slow_workers: false}}
        controls: [{horde: {availability_mode: fail_fast, only: [$qualified]}}]
        expect: {worker: {slow: {not: true}}}

  - <<: *served-without-filter
    id: default-allows-untrusted
    workers: untrusted
    controls: [{horde: {availability_mode: fail_fast, only: [$pinned], trusted_workers: false}}]

  - <<: *served-without-filter
    id: default-allows-unvalidated
    workers: unvalidated
    controls: [{horde: {availability_mode: fail_fast, only: [$pinned], validated_backends: false}}]

  - <<: *served-without-filter
    id: default-allows-slow
    workers: slow
    controls: [{horde: {availability_mode: fail_fast, only: [$pinned], slow_workers: true}}]

  - id: fail-fast-served
    clause: availability-mode
    title: fail_fast is served while a worker is eligible.
    shows: accepted
    workers: {able: {}}
    send: {horde: {availability_mode: fail_fast, only: [$able]}}
    expect: served

  - <<: *no-worker-eligible
    id: fail-fast
    title: It refuses without waiting when none is.
    workers: {able: {}}
    send: {horde: {availability_mode: fail_fast}}
    controls: [{horde: {availability_mode: fail_fast, only: [$able]}}]
    expect: {outcome: unserved, within: 15, observed: {waited: false}}
    wire: {status: 503, code: queue_unavailable, param: horde.availability_mode}

  - <<: *no-worker-eligible
    id: fail-fast-shaped
    title: It refuses without waiting when none is.
    needs: [spare-jobs, unexplored]
    shapes: [stream, models, tools]
    send: {horde: {availability_mode: fail_fast}}
    controls: [{horde: {availability_mode: fail_fast}}]
    expect: {outcome: unserved, within: 15, observed: {waited: false}}
    wire: {status: 503, code: queue_unavailable, param: horde.availability_mode}

  - <<: *no-worker-eligible
    id: wait-by-default
    title: Without it, the request waits.
    shows: default
    controls: [{}]
    expect: {outcome: unserved, observed: {waited: true}}
    wire: {status: 503, code: no_eligible_worker}

  - <<: *no-worker-eligible
    id: wait-stated
    title: So it does when wait is stated.
    shows: default
    needs: [spare-jobs]
    shapes: [stream]
    send: {horde: {availability_mode: wait}}
    controls: [{}]
    expect: {outcome: unserved, observed: {waited: true}}
    wire: {code: no_eligible_worker}  # In a stream it is an event, under 200.

  - id: conformance
    clause: conformance
    title: Where no worker guarantees a forced tool call, best_effort is served and the default is not.
    workers:
      guarantor: {where: {features: {has: tool_choice_enforced}}, count: none}
      able: {where: {features: {has: tools}}}
    steps:
      - send: {tools: *greet-tools}
        given: {any_of: [served], otherwise: no worker of the model takes tools}
        expect: served
      - send:
          tools: *greet-tools
          tool_choice: {type: function, function: {name: greet}}
          horde: {conformance: best_effort}
        controls: [{tools: *greet-tools}]
        expect: served
      - send:
          tools: *greet-tools
          tool_choice: {type: function, function: {name: greet}}
        controls:
          - tools: *greet-tools
            tool_choice: {type: function, function: {name: greet}}
            horde: {conformance: best_effort}
        expect: unserved
        wire: {status: 404, code: no_worker_supports_features}
