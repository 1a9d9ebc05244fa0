# yaml-language-server: $schema=../fixtures/case.schema.json
# Where a queue or a front changes its mind: a second model, a fallback, a worker that it prefers, or a price that it
# settles too early. `breaches: []` has the harness judge who gets the job, what it holds, and the reply.
anchors:
  - &as-modelled {outcome: served, observed: {breaches: []}}
  - &best-serves {worker: {id: $best}, observed: {breaches: []}}
  - &filters {validated_backends: true, slow_workers: false, max_context_length: 1024, include_reasoning: false}
  - &with-every-filter  # With one untrusted account, trusted_workers would leave nobody.
    - {workers: {best: {where: {role: plain, trusted: true}}}, send: {horde: {trusted_workers: true}}}
    - {workers: {best: {where: {role: plain}}}, send: {}}
  - &tools [{type: function, function: {name: greet, parameters: {type: object, properties: {}}}}]
  - &over-cap {status: 400, code: max_kudos_exceeded}
  - &has-price {any_of: [{reply: {kudos: {at_least: 2}}}], otherwise: the native route gives no price}
  - &two-turns
    - {role: system, content: You greet people.}
    - {role: user, content: Good morning.}
    - {role: assistant, content: Hello.}
    - {role: user, content: Say hello.}

pools:
  best-and-rest: {best: {where: {role: plain}}, rest: {where: {role: {not: plain}}, count: all}}

cases:
  # A second model.
  - id: second-model-keeps-filters
    clause: options-combine
    title: The options hold when the first of models cannot serve, and the second does.
    needs: [own-workers]
    ways: *with-every-filter
    workers: {everyone: {count: all}}
    send: {model: $omit, models: [$other_model, $model], horde: *filters}
    variants:
      not-listed: {horde: {only: [$everyone]}}
      lacks-tools: {tools: *tools}
    expect: *best-serves

  - id: second-model-keeps-lists
    clause: options-combine
    title: So do the lists.
    needs: [own-workers]
    workers: best-and-rest
    send: {model: $omit, models: [$other_model, $model], tools: *tools}
    variants: {only: {horde: {only: [$best]}}, ignore: {horde: {ignore: [$rest]}}}
    expect: *best-serves

  - id: second-model-is-no-way-out
    clause: options-combine
    title: A request that no worker of its first model may serve does not go to an excluded one of its second.
    needs: [own-workers]
    workers: slow
    send: {model: $omit, models: [$model, $other_model], horde: {only: [$pinned], slow_workers: false}}
    matrix: {horde.availability_mode: [wait, fail_fast]}
    controls: [{horde: {only: [$pinned], availability_mode: fail_fast}}]
    expect: {outcome: unserved, observed: {breaches: []}}

  # A fallback.
  - id: capable-worker-stays-excluded
    clause: options-combine
    title: When only an excluded worker can do what the request needs, nobody serves it.
    workers:
      lacking: {where: {validated: true}, count: all, declares: {lacks: [tools]}}
      capable: {where: {validated: false}}
    send: {tools: *tools}
    variants:
      only: {horde: {only: [$lacking]}}
      ignore: {horde: {ignore: [$capable]}}
      filter: {horde: {validated_backends: true}}
    controls: [{tools: *tools}]
    expect: unserved

  - id: larger-worker-stays-excluded
    clause: options-combine
    title: Nor does an excluded worker serve because it alone has the context.
    workers: {large: {where: {validated: false}, declares: {limits: {max_context_length: 8192}}}}
    send: {horde: {max_context_length: 8192, validated_backends: true}}
    controls: [{horde: {max_context_length: 8192}}]
    expect: unserved

  - id: requeued-job-keeps-lists
    clause: options-combine
    title: A job that its one allowed worker gives back goes to no other.
    workers: {allowed: {where: {role: unvalidated}}, rest: {where: {role: {not: unvalidated}}, count: all}}
    variants: {only: {horde: {only: [$allowed]}}, ignore: {horde: {ignore: [$rest]}}}
    answers: [{fault: true}, {}]
    or_refused: true
    expect: {worker: {id: $allowed}, observed: {breaches: []}}

  # A worker that the queue prefers.
  - id: last-worker-is-not-preferred
    clause: options-per-request
    title: The worker that served a user's conversation does not get its next turn against the options.
    alone: true
    workers: {earlier: {where: {role: unvalidated}}}
    steps:
      - &earlier-worker-serves
        send: {user: regular, messages: *two-turns, horde: {only: [$earlier]}}
        expect: *as-modelled
      - send: {user: regular, messages: *two-turns, horde: {validated_backends: true}}
        expect: {worker: {validated: true}}
      - *earlier-worker-serves
      - send: {user: regular, messages: *two-turns, horde: {ignore: [$earlier]}}
        expect: {worker: {id: {not: $earlier}}}

  # A price that is settled before the request is.
  - id: max-kudos-second-model
    clause: max-kudos
    title: The cap holds for the model that serves, and not only for the first of models.
    needs: [spend, spare-jobs]
    workers: {pinned: {}, outsider: {where: {serves_model: false, models: {has: $other_model}}}}
    steps:
      - route: native
        send: {horde: {dry_run: true}}
        given: *has-price
        expect: {status: 200}
        save: {price: kudos}
      - route: native
        send: {model: $other_model, horde: {dry_run: true}}
        given:
          any_of: [{reply: {kudos: {at_least: $above_price}}}, {reply: {kudos: {at_most: $below_price}}}]
          otherwise: the two models cost the same
        expect: {status: 200}
        save: {other_price: kudos}
      - &second-model-is-capped
        send: {model: $omit, models: [$model, $other_model], horde: {only: [$outsider], max_kudos: $below_other_price}}
        controls: [{model: $omit, models: [$model, $other_model]}]
        given: {any_of: [refused, served], otherwise: no worker took the request}
        expect: refused
        wire: *over-cap
      - <<: *second-model-is-capped
        send: {model: $omit, models: [$other_model, $model], horde: {only: [$pinned], max_kudos: $below_price}}

  - id: max-kudos-final-price
    clause: max-kudos
    title: The cap holds for the request as the worker would get it, with its context grown and its defaults filled in.
    needs: [own-workers]  # On a broken front these would be large jobs for volunteers.
    variants:
      grown: {messages: [{role: user, content: {$repeat: "information ", times: 900}}], horde: {context_fit: grow}}
      truncated: {messages: $long_history}
      large-context: {horde: {max_context_length: 4096}}
      no-limit: {max_tokens: $omit}
      other-limit: {max_tokens: $omit, max_completion_tokens: 512}
    steps:
      - {route: native, send: {horde: {dry_run: true}}, given: *has-price, expect: {status: 200}, save: {price: kudos}}
      - {send: {horde: {max_kudos: $below_price}}, expect: refused, wire: *over-cap}
