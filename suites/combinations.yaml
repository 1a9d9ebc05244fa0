# yaml-language-server: $schema=../fixtures/case.schema.json
# Options beside one another, their defaults, and what one request leaves for the next.
anchors:
  - &every-shape [plain, stream, models, tools]
  - &two-filters
    clause: options-combine
    title: A worker must pass both filters.
    needs: [own-workers]
  # Every option that is no filter, each with a value that is not its default.
  - &non-filter-options
    max_context_length: 1024
    context_fit: reject
    conformance: best_effort
    openai_guards: true
    availability_mode: fail_fast
    max_kudos: 1000
    include_reasoning: false
  # The same, and the two filters that need no trusted account.
  - &all-options
    max_context_length: 1024
    context_fit: reject
    conformance: best_effort
    openai_guards: true
    availability_mode: fail_fast
    max_kudos: 1000
    include_reasoning: false
    validated_backends: true
    slow_workers: false
  - &defaults-exclude-nobody
    clause: defaults
    title: Omitted or stated, the defaults exclude no worker and return the reasoning.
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
    shapes: [plain, stream, models, tools]
    first: [$pinned]
    expect: {worker: {id: $pinned}, reply: {choices.0.message.reasoning_content: {present: true}}}
    wire: {job: {max_context_length: 2048}}
  - &options-do-not-linger
    clause: options-per-request
    title: After a request with every option set, the next one has the defaults again.
    alone: true
  - &next-has-defaults
    first: [$pinned]
    expect:
      worker: {id: $pinned}
      job: {max_context_length: {not: 768}}
      reply: {choices.0.message.reasoning_content: {present: true}}

pools:
  all-kinds:
    best: {where: {trusted: true, validated: true, slow: false}}
    untrusted: {where: {trusted: false}}
    unvalidated: {where: {validated: false}}
    slow: {where: {slow: true}}

cases:
  - <<: *two-filters
    id: pair-with-trust
    workers: all-kinds
    send: {horde: {trusted_workers: true}}
    variants:
      only: {horde: {only: [$untrusted, $best]}}
      ignore: {horde: {ignore: [$slow, $unvalidated]}}
    expect: {worker: {id: $best}}

  - <<: *two-filters
    id: pair-trust-and-bridge
    workers: all-kinds
    send: {horde: {trusted_workers: true, validated_backends: true}}
    expect: {worker: {trusted: true, validated: true}}

  - <<: *two-filters
    id: pair-trust-and-speed
    workers: all-kinds
    send: {horde: {trusted_workers: true, slow_workers: false}}
    expect: {worker: {trusted: true, slow: false}}

  - <<: *two-filters
    id: pair-bridge-and-speed
    workers: {slow: {where: {slow: true}}, fast: {where: {validated: true, slow: false}}}
    send: {horde: {validated_backends: true, slow_workers: false}}
    expect: {worker: {validated: true, slow: false}}

  - <<: *two-filters
    id: pair-bridge-and-only
    workers: mixed-bridges
    send: {horde: {validated_backends: true, only: [$pinned, $qualified]}}
    expect: {worker: {id: $qualified}}

  - <<: *two-filters
    id: pair-bridge-and-ignore
    workers: {other: {where: {validated: true}}, excluded: {where: {validated: true}}}
    send: {horde: {validated_backends: true, ignore: [$excluded]}}
    expect: {worker: {validated: true, id: {not: $excluded}}}

  - <<: *two-filters
    id: pair-speed-and-only
    workers: mixed-speeds
    send: {horde: {slow_workers: false, only: [$pinned, $qualified]}}
    expect: {worker: {id: $qualified}}

  - <<: *two-filters
    id: pair-speed-and-ignore
    workers: {other: {where: {slow: false}}, excluded: {where: {slow: false}}}
    send: {horde: {slow_workers: false, ignore: [$excluded]}}
    expect: {worker: {slow: false, id: {not: $excluded}}}

  - id: all-options-hold
    clause: options-combine
    title: With every option set, each keeps its effect.
    needs: [own-workers]
    workers: {everyone: {count: all}}
    ways:  # With one untrusted account, trusted_workers would leave nobody.
      - workers: {best: {where: {trusted: true, validated: true, slow: false}}}
        send: {horde: {trusted_workers: true}}
      - workers: {best: {where: {validated: true, slow: false}}}
        send: {}
    send: {horde: *all-options}
    variants:
      no-list: {}
      only: {horde: {only: [$everyone]}}
    shapes: *every-shape
    expect:
      worker: {id: $best}
      job: {max_context_length: 1024}
      reply: {choices.0.message.reasoning_content: {present: false}}

  - id: lists-hold-beside-others
    clause: options-combine
    title: Each list keeps its effect beside the options that are no filters.
    needs: [own-workers]
    workers: {best: {}, rest: {}}
    send: {horde: *non-filter-options}
    variants:
      only: {horde: {only: [$best]}}
      ignore: {horde: {ignore: [$rest]}}
    expect:
      worker: {id: {not: $rest}}
      job: {max_context_length: 1024}
      reply: {choices.0.message.reasoning_content: {present: false}}

  - id: reject-holds-beside-others
    clause: options-combine
    title: reject still refuses a prompt that does not fit.
    needs: [spend]  # It makes no job, but a default run has no time for it.
    send:
      messages: [{role: user, content: $long_prompt}]
      horde: {<<: *all-options, max_kudos: $omit, max_context_length: 128}
    controls: [{horde: {<<: *all-options, max_kudos: $omit, max_context_length: 128}}]
    stop: cap
    expect: refused
    wire: {code: PromptExceedsContext}

  - id: guards-hold-beside-others
    clause: options-combine
    title: openai_guards still refuses a JSON format without the word.
    about: [openai_guards]
    send: {response_format: {type: json_object}, horde: *all-options}
    controls: [{horde: *all-options}]
    expect: refused

  - id: fail-fast-holds-beside-others
    clause: options-combine
    title: fail_fast still refuses at once.
    needs: [own-workers]
    workers: five-at-most
    send: {horde: {<<: *all-options, ignore: [$everyone]}}
    given: {any_of: [unserved], otherwise: this front did not exclude every worker}
    controls: [{horde: {availability_mode: fail_fast}}]
    expect: {outcome: unserved, reply: {error.code: {not: no_eligible_worker}}}

  - {<<: *defaults-exclude-nobody, id: defaults-reach-untrusted, workers: untrusted}
  - {<<: *defaults-exclude-nobody, id: defaults-reach-unvalidated, workers: unvalidated}
  - {<<: *defaults-exclude-nobody, id: defaults-reach-slow, workers: slow}

  - <<: *options-do-not-linger
    id: next-request-reaches-unvalidated
    workers: unvalidated
    steps:
      - {send: {horde: {<<: *all-options, ignore: [$pinned], max_context_length: 768}}, expect: served}
      - *next-has-defaults

  - <<: *options-do-not-linger
    id: next-request-reaches-slow
    workers: slow
    steps:
      - {send: {horde: {<<: *all-options, ignore: [$pinned], max_context_length: 768}}, expect: served}
      - *next-has-defaults

  - <<: *options-do-not-linger
    id: next-request-reaches-untrusted
    workers: mixed-trust
    steps:
      - {send: {horde: {trusted_workers: true, only: [$qualified]}}, expect: served}
      - *next-has-defaults
