# yaml-language-server: $schema=../fixtures/case.schema.json
# Who serves. A front that ignores an option could pick the right worker by luck, so each option also gets a
# request that nobody may serve. Identical requests are sent once, which keeps the suite within 30 jobs.
anchors:
  - &fast {availability_mode: fail_fast}
  - &pin {horde: {<<: *fast, only: [$pinned]}}
  - &nobody {status: 503, code: queue_unavailable}
  - &pin-holds
    any_of: [unserved, refused, {worker: {id: $pinned}}]
    otherwise: this front does not honour only, so no worker can be pinned
  - &two-models {outsider: {where: {serves_model: false}}, pinned: {}}
  - &mixed-trust {pinned: {where: {trusted: false}}, qualified: {where: {trusted: true}}}
  - &mixed-bridges {pinned: {where: {validated: false}}, qualified: {where: {validated: true}}}
  - &mixed-speeds {pinned: {where: {slow: true}}, qualified: {where: {slow: false}}}
  - &in-uniform-pool {unless: [*two-models, *mixed-trust, *mixed-bridges, *mixed-speeds]}
  - &qualifies-nobody {controls: [*pin], expect: unserved, wire: *nobody}
  - &default
    clause: defaults
    title: A worker that a filter would exclude serves when the filter is omitted.
    send: *pin
    given: *pin-holds
    expect: served

cases:
  - id: only-pins
    clause: only-honoured
    title: Each of two workers serves when it alone is named, and one of them twice running.
    workers: {pinned: {}, second: {}}
    steps:
      - &pinned-serves {send: *pin, expect: {worker: {id: $pinned}}}
      - *pinned-serves
      - &second-serves {send: {horde: {<<: *fast, only: [$second]}}, expect: {worker: {id: $second}}}
      # A uniform pool has no worker to name and rule out, so its spare jobs make luck unlikely: 1 in 4,096.
      - &second-again {<<: [*second-serves, *in-uniform-pool]}
      - *second-again
      - &pinned-again {<<: [*pinned-serves, *in-uniform-pool]}
      - *second-again
      - *pinned-again
      - *pinned-again
      - *pinned-again
      - *second-again
      - *second-again

  - id: only-outsider
    clause: only-honoured
    title: Nobody serves when the named worker does not have the model.
    workers: *two-models
    send: {horde: {<<: *fast, only: [$outsider]}}
    controls: [*pin]
    expect: unserved
    wire: *nobody

  - &filtered-out
    id: only-filtered-out
    clause: only-honoured
    title: Nobody else steps in when a filter excludes the named worker.
    workers: *mixed-trust
    send: {horde: {<<: *fast, only: [$pinned], trusted_workers: true}}
    given:
      any_of: [unserved, {worker: {id: {not: $pinned}}}]
      otherwise: the filter did not exclude the named worker on this front
    controls: [*pin]
    expect: unserved
    wire: *nobody

  - <<: *filtered-out
    id: only-filtered-by-bridge
    workers: *mixed-bridges
    send: {horde: {<<: *fast, only: [$pinned], validated_backends: true}}

  - <<: *filtered-out
    id: only-filtered-by-speed
    workers: *mixed-speeds
    send: {horde: {<<: *fast, only: [$pinned], slow_workers: false}}

  - id: only-sixth
    clause: only-honoured
    title: The sixth id of a list counts.
    workers:
      outsiders: {where: {serves_model: false}, count: 5}
      pinned: {}
    send: {horde: {<<: *fast, only: [$outsiders, $pinned]}}
    given:
      any_of: [served, unserved]
      otherwise: this front refuses a list of six ids
    controls: [*pin]
    expect: {worker: {id: $pinned}}

  - id: ignore-one
    clause: ignore-honoured
    title: Another worker serves when one is excluded.
    workers: {excluded: {}, second: {}}
    send: {horde: {<<: *fast, ignore: [$excluded]}}
    controls: [{horde: {<<: *fast, only: [$second]}}]
    expect: {worker: {id: {not: $excluded}}}

  - id: ignore-everyone
    clause: ignore-honoured
    title: Nobody serves when every worker of the model is excluded.
    workers: {everyone: {count: all}}
    send: &exclude-all {horde: {<<: *fast, ignore: [$everyone]}}
    controls: [{}]
    expect: unserved
    wire: *nobody

  - id: ignore-beyond-five
    clause: ignore-honoured
    title: The ids after the fifth count.
    workers:
      everyone: {where: {serves_model: {present: true}}, count: all, at_least: 6}  # The model's workers come last.
    send: *exclude-all
    controls: [{}]
    expect: unserved
    wire: *nobody

  - id: trusted-workers
    clause: trusted-workers
    title: An untrusted worker does not serve even when pinned, and a trusted one does.
    workers: *mixed-trust
    steps:
      - <<: *qualifies-nobody
        send: {horde: {<<: *fast, only: [$pinned], trusted_workers: true}}
        given: {<<: *pin-holds, any_of: [unserved, refused, {worker: {trusted: false}}]}
      - send: {horde: {<<: *fast, trusted_workers: true}}
        controls: &qualified-serves [{horde: {<<: *fast, only: [$qualified]}}]
        expect: {worker: {trusted: true}}

  - id: validated-backends
    clause: validated-backends
    title: A worker on another bridge does not serve even when pinned, and a validated one does.
    workers: *mixed-bridges
    steps:
      - <<: *qualifies-nobody
        send: {horde: {<<: *fast, only: [$pinned], validated_backends: true}}
        given: {<<: *pin-holds, any_of: [unserved, refused, {worker: {validated: false}}]}
      - send: {horde: {<<: *fast, validated_backends: true}}
        controls: *qualified-serves
        expect: {worker: {validated: true}}

  - id: slow-workers
    clause: slow-workers
    title: A slow worker does not serve even when pinned, and a fast one does.
    workers: *mixed-speeds
    steps:
      - <<: *qualifies-nobody
        send: {horde: {<<: *fast, only: [$pinned], slow_workers: false}}
        given: {<<: *pin-holds, any_of: [unserved, refused, {worker: {slow: true}}]}
      - send: {horde: {<<: *fast, slow_workers: false}}
        controls: *qualified-serves
        expect: {worker: {slow: {not: true}}}

  - <<: *default
    id: default-allows-untrusted
    workers: {pinned: {where: {trusted: false}}}
    controls: [{horde: {<<: *fast, only: [$pinned], trusted_workers: false}}]

  - <<: *default
    id: default-allows-unvalidated
    workers: {pinned: {where: {validated: false}}}
    controls: [{horde: {<<: *fast, only: [$pinned], validated_backends: false}}]

  - <<: *default
    id: default-allows-slow
    workers: {pinned: {where: {slow: true}}}
    controls: [{horde: {<<: *fast, only: [$pinned], slow_workers: true}}]

  - id: fail-fast
    clause: availability-mode
    title: fail_fast is served while a worker is eligible, and refuses without waiting when none is.
    workers: {everyone: {count: all}}
    steps:
      - {send: {horde: *fast}, controls: [{}], expect: served}
      - send: *exclude-all
        given: &nobody-left
          any_of: [unserved, refused]
          otherwise: this front did not exclude every worker, so the pool cannot be emptied
        controls: [{horde: *fast}]
        expect: {outcome: unserved, within: 15, reply: {error.code: {not: no_eligible_worker}}}
        wire: {<<: *nobody, param: horde.availability_mode}

  - id: wait-by-default
    clause: availability-mode
    title: Without it, the request waits.
    workers: {everyone: {count: all}}
    send: {horde: {ignore: [$everyone]}}
    given: *nobody-left
    controls: [{}]
    expect: {outcome: unserved, reply: {error.code: {not: queue_unavailable}}}
    wire: {status: 503, code: no_eligible_worker}

  - id: conformance
    clause: conformance
    title: Where no worker guarantees a forced tool call, best_effort is served and the default is not.
    workers:
      guarantor: {where: {features: {has: tool_choice_enforced}}, count: none}
    steps:
      - send: &offered
          tools: [{type: function, function: {name: greet, parameters: {type: object, properties: {}}}}]
        given:
          any_of: [served]
          otherwise: no worker of the model takes tools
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
