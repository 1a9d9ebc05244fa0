# yaml-language-server: $schema=../fixtures/case.schema.json
# Who serves, on any pool. A front that ignores an option could pick the right volunteer by luck, so each option also
# gets a request that nobody may serve. Identical requests are sent once, which keeps the plain cases within 30 jobs.
anchors:
  - &fast {availability_mode: fail_fast}
  - &pin {horde: {<<: *fast, only: [$pinned]}}
  - &unserved {controls: [*pin], expect: unserved, wire: {status: 503, code: queue_unavailable}}
  - &no-pin this front does not honour only, so no worker can be pinned
  - &nobody
    clause: availability-mode
    ways:
      - {workers: five-at-most, send: {horde: {ignore: [$everyone]}}}
      - {workers: two-models, send: {horde: {only: [$outsider]}}}
      - {workers: untrusted, send: {horde: {only: [$pinned], trusted_workers: true}}}
      - {workers: unvalidated, send: {horde: {only: [$pinned], validated_backends: true}}}
      - {workers: slow, send: {horde: {only: [$pinned], slow_workers: false}}}
    given:
      any_of: [unserved, refused]
      otherwise: this front did not exclude every worker, so the pool cannot be emptied
  - &shaped {needs: [spare-jobs], shapes: [stream, models, tools]}

cases:
  - id: only-pins
    clause: only-honoured
    title: Each of two workers serves when it alone is named, and one of them twice running.
    workers: {pinned: {}, second: {}}
    steps:
      - &first {send: *pin, expect: {worker: {id: $pinned}}, repeat: 2}
      - &second {send: {horde: {<<: *fast, only: [$second]}}, expect: {worker: {id: $second}}}
      # A uniform pool has no worker to name and rule out, so its spare jobs make luck unlikely: 1 in 4,096.
      - {<<: *second, repeat: 5, unless: &mixed [two-models, mixed-trust, mixed-bridges, mixed-speeds]}
      - {<<: *first, repeat: 4, unless: *mixed}

  - <<: *unserved
    id: only-outsider
    clause: only-honoured
    title: Nobody serves when the named worker does not have the model.
    workers: two-models
    send: {horde: {<<: *fast, only: [$outsider]}}

  - &filtered-out
    <<: *unserved
    id: only-filtered-out
    clause: only-honoured
    title: Nobody else steps in when a filter excludes the named worker.
    workers: mixed-trust
    send: {horde: {<<: *fast, only: [$pinned], trusted_workers: true}}
    given:
      any_of: [unserved, {worker: {id: {not: $pinned}}}]
      otherwise: the filter did not exclude the named worker on this front

  - <<: *filtered-out
    id: only-filtered-by-bridge
    workers: mixed-bridges
    send: {horde: {<<: *fast, only: [$pinned], validated_backends: true}}

  - <<: *filtered-out
    id: only-filtered-by-speed
    workers: mixed-speeds
    send: {horde: {<<: *fast, only: [$pinned], slow_workers: false}}

  - id: only-sixth
    clause: only-honoured
    title: The sixth id of a list counts. Upstream keeps only the first five.
    workers:
      outsiders: {where: {serves_model: false}, count: 5}
      pinned: {}
    send: {horde: {<<: *fast, only: [$outsiders, $pinned]}}
    given: {any_of: [served, unserved], otherwise: this front refuses a list of six ids}
    controls: [*pin]
    expect: {worker: {id: $pinned}}

  - id: ignore-one
    clause: ignore-honoured
    title: Another worker serves when one is excluded.
    workers: {excluded: {}, second: {}}
    send: {horde: {<<: *fast, ignore: [$excluded]}}
    controls: [{horde: {<<: *fast, only: [$second]}}]
    expect: {worker: {id: {not: $excluded}}}

  - &ignore-everyone
    <<: *unserved
    id: ignore-everyone
    clause: ignore-honoured
    title: Nobody serves when every worker of the model is excluded.
    workers: five-at-most
    send: {horde: {<<: *fast, ignore: [$everyone]}}
    controls: [{}]

  - <<: *ignore-everyone
    id: ignore-beyond-five
    title: The ids after the fifth count. Upstream keeps only the first five.
    workers:
      everyone: {where: {serves_model: {present: true}}, count: all, at_least: 6}  # The model's workers come last.

  - id: trusted-workers
    clause: trusted-workers
    title: An untrusted worker does not serve even when pinned, and a trusted one does.
    workers: mixed-trust
    steps:
      - <<: *unserved
        send: {horde: {<<: *fast, only: [$pinned], trusted_workers: true}}
        given: {any_of: [unserved, refused, {worker: {trusted: false}}], otherwise: *no-pin}
      - send: {horde: {<<: *fast, trusted_workers: true}}
        controls: &qualified-serves [{horde: {<<: *fast, only: [$qualified]}}]
        expect: {worker: {trusted: true}}

  - id: validated-backends
    clause: validated-backends
    title: A worker on another bridge does not serve even when pinned, and a validated one does.
    workers: mixed-bridges
    steps:
      - <<: *unserved
        send: {horde: {<<: *fast, only: [$pinned], validated_backends: true}}
        given: {any_of: [unserved, refused, {worker: {validated: false}}], otherwise: *no-pin}
      - send: {horde: {<<: *fast, validated_backends: true}}
        controls: *qualified-serves
        expect: {worker: {validated: true}}

  - id: slow-workers
    clause: slow-workers
    title: A slow worker does not serve even when pinned, and a fast one does.
    workers: mixed-speeds
    steps:
      - <<: *unserved
        send: {horde: {<<: *fast, only: [$pinned], slow_workers: false}}
        given: {any_of: [unserved, refused, {worker: {slow: true}}], otherwise: *no-pin}
      - send: {horde: {<<: *fast, slow_workers: false}}
        controls: *qualified-serves
        expect: {worker: {slow: {not: true}}}

  - &default
    id: default-allows-untrusted
    clause: defaults
    title: A worker that a filter would exclude serves when the filter is omitted.
    workers: untrusted
    send: *pin
    given: {any_of: [unserved, refused, {worker: {id: $pinned}}], otherwise: *no-pin}
    controls: [{horde: {<<: *fast, only: [$pinned], trusted_workers: false}}]
    expect: served

  - <<: *default
    id: default-allows-unvalidated
    workers: unvalidated
    controls: [{horde: {<<: *fast, only: [$pinned], validated_backends: false}}]

  - <<: *default
    id: default-allows-slow
    workers: slow
    controls: [{horde: {<<: *fast, only: [$pinned], slow_workers: true}}]

  - id: fail-fast-served
    clause: availability-mode
    title: fail_fast is served while a worker is eligible.
    needs: [native]
    send: &hurried {horde: *fast}
    controls: [{}]
    expect: served

  - &fail-fast
    <<: *nobody
    id: fail-fast
    title: It refuses without waiting when none is.
    send: *hurried
    controls: [*hurried]
    expect: {outcome: unserved, within: 15, reply: {error.code: {not: no_eligible_worker}}}
    wire: {status: 503, code: queue_unavailable, param: horde.availability_mode}

  - {<<: [*shaped, *fail-fast], id: fail-fast-shaped}

  - &wait
    <<: *nobody
    id: wait-by-default
    title: Without it, the request waits.
    controls: [{}]
    expect: {outcome: unserved, reply: {error.code: {not: queue_unavailable}}}
    wire: {status: 503, code: no_eligible_worker}

  - <<: [*shaped, *wait]
    id: wait-stated
    title: So it does when wait is stated.
    send: {horde: {availability_mode: wait}}
    shapes: [plain, stream, models, tools]
    wire: {code: no_eligible_worker}  # In a stream it is an event, under 200.

  - id: conformance
    clause: conformance
    title: Where no worker guarantees a forced tool call, best_effort is served and the default is not.
    workers:
      guarantor: {where: {features: {has: tool_choice_enforced}}, count: none}
    steps:
      - send: &offered
          tools: [{type: function, function: {name: greet, parameters: {type: object, properties: {}}}}]
        given: {any_of: [served], otherwise: no worker of the model takes tools}
        expect: served
      - send: &best-effort
          <<: *offered
          tool_choice: &forced {type: function, function: {name: greet}}
          horde: {conformance: best_effort}
        controls: [*offered]
        expect: served
      - send: {<<: *offered, tool_choice: *forced}
        controls: [*best-effort]
        expect: unserved
        wire: {status: 404, code: no_worker_supports_features}
