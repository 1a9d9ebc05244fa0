# yaml-language-server: $schema=../fixtures/case.schema.json
# Options beside one another, their defaults, and what one request leaves for the next.
anchors:
  - &every [plain, stream, models, tools]
  - &pair
    clause: options-combine
    title: A worker must pass both filters.
    needs: [own-workers]
  # Every option that is no filter, each with a value that is not its default.
  - &others
    max_context_length: 1024
    context_fit: reject
    conformance: best_effort
    openai_guards: true
    availability_mode: fail_fast
    max_kudos: 1000
    include_reasoning: false
  - &all {<<: *others, validated_backends: true, slow_workers: false}
  - &best  # With one untrusted account, trusted_workers would leave nobody.
    - workers: {best: {where: {trusted: true, validated: true, slow: false}}}
      send: {horde: {trusted_workers: true}}
    - workers: {best: {where: {validated: true, slow: false}}}
      send: {}
  - &changed
    worker: {id: $best}
    job: {max_context_length: 1024}
    reply: {choices.0.message.reasoning_content: {present: false}}
  - &reasoning {choices.0.message.reasoning_content: {present: true}}

pools:
  all-kinds:
    best: {where: {trusted: true, validated: true, slow: false}}
    untrusted: {where: {trusted: false}}
    unvalidated: {where: {validated: false}}
    slow: {where: {slow: true}}

cases:
  - <<: *pair
    id: pair-with-trust
    workers: all-kinds
    send: {horde: {trusted_workers: true}}
    variants:
      only: {horde: {only: [$untrusted, $best]}}
      ignore: {horde: {ignore: [$slow, $unvalidated]}}
    expect: {worker: {id: $best}}

  - <<: *pair
    id: pair-trust-and-bridge
    workers: all-kinds
    send: {horde: {trusted_workers: true, validated_backends: true}}
    expect: {worker: {trusted: true, validated: true}}

  - <<: *pair
    id: pair-trust-and-speed
    workers: all-kinds
    send: {horde: {trusted_workers: true, slow_workers: false}}
    expect: {worker: {trusted: true, slow: false}}

  - <<: *pair
    id: pair-bridge-and-speed
    workers: {slow: {where: {slow: true}}, fast: {where: {validated: true, slow: false}}}
    send: {horde: {validated_backends: true, slow_workers: false}}
    expect: {worker: {validated: true, slow: false}}

  - <<: *pair
    id: pair-bridge-and-only
    workers: mixed-bridges
    send: {horde: {validated_backends: true, only: [$pinned, $qualified]}}
    expect: {worker: {id: $qualified}}

  - <<: *pair
    id: pair-bridge-and-ignore
    workers: {other: {where: {validated: true}}, excluded: {where: {validated: true}}}
    send: {horde: {validated_backends: true, ignore: [$excluded]}}
    expect: {worker: {validated: true, id: {not: $excluded}}}

  - <<: *pair
    id: pair-speed-and-only
    workers: mixed-speeds
    send: {horde: {slow_workers: false, only: [$pinned, $qualified]}}
    expect: {worker: {id: $qualified}}

  - <<: *pair
    id: pair-speed-and-ignore
    workers: {other: {where: {slow: false}}, excluded: {where: {slow: false}}}
    send: {horde: {slow_workers: false, ignore: [$excluded]}}
    expect: {worker: {slow: false, id: {not: $excluded}}}

  - <<: *pair
    id: all-options-hold
    title: With every option set, each keeps its effect.
    workers: {everyone: {count: all}}
    ways: *best
    send: {horde: *all}
    variants:
      no-list: {}
      only: {horde: {only: [$everyone]}}
    shapes: *every
    expect: *changed

  - <<: *pair
    id: lists-hold-beside-others
    title: Each list keeps its effect beside the options that are no filters.
    workers: {best: {}, rest: {}}
    send: {horde: *others}
    variants:
      only: {horde: {only: [$best]}}
      ignore: {horde: {ignore: [$rest]}}
    expect: {<<: *changed, worker: {id: {not: $rest}}}

  - id: reject-holds-beside-others
    clause: options-combine
    title: reject still refuses a prompt that does not fit.
    needs: [spend]  # It makes no job, but a default run has no time for it.
    send:
      messages: [{role: user, content: $long_prompt}]
      horde: &uncapped {<<: *all, max_kudos: $omit, max_context_length: 128}
    controls: [{horde: *uncapped}]
    stop: cap
    expect: refused
    wire: {code: PromptExceedsContext}

  - id: guards-hold-beside-others
    clause: options-combine
    title: openai_guards still refuses a JSON format without the word.
    about: [openai_guards]
    send: {response_format: {type: json_object}, horde: *all}
    controls: [{horde: *all}]
    expect: refused

  - id: fail-fast-holds-beside-others
    clause: options-combine
    title: fail_fast still refuses at once.
    needs: [own-workers]
    workers: five-at-most
    send: {horde: {<<: *all, ignore: [$everyone]}}
    given: {any_of: [unserved], otherwise: this front did not exclude every worker}
    controls: [{horde: {availability_mode: fail_fast}}]
    expect: {outcome: unserved, reply: {error.code: {not: no_eligible_worker}}}

  - &default
    id: defaults-reach-untrusted
    clause: defaults
    title: Omitted or stated, the defaults exclude no worker and return the reasoning.
    workers: untrusted
    variants:
      omitted: {}
      stated:
        horde:
          trusted_workers: false
          validated_backends: false
          slow_workers: true
          max_context_length: 2048
          context_fit: truncate_oldest
          conformance: strict
          openai_guards: false
          availability_mode: wait
          include_reasoning: true
    shows: honoured
    shapes: *every
    first: [$pinned]
    expect: {worker: {id: $pinned}, reply: *reasoning}
    wire: {job: {max_context_length: 2048}}

  - {<<: *default, id: defaults-reach-unvalidated, workers: unvalidated}
  - {<<: *default, id: defaults-reach-slow, workers: slow}

  - &forgets
    id: next-request-reaches-unvalidated
    clause: options-per-request
    title: After a request with every option set, the next one has the defaults again.
    alone: true
    workers: unvalidated
    steps:
      - send: {horde: {<<: *all, ignore: [$pinned], max_context_length: 768}}
        expect: served
      - &next
        first: [$pinned]
        expect: {worker: {id: $pinned}, job: {max_context_length: {not: 768}}, reply: *reasoning}

  - {<<: *forgets, id: next-request-reaches-slow, workers: slow}

  - <<: *forgets
    id: next-request-reaches-untrusted
    workers: mixed-trust
    steps:
      - {send: {horde: {trusted_workers: true, only: [$qualified]}}, expect: served}
      - *next
