# yaml-language-server: $schema=../fixtures/case.schema.json
# All options at once, their defaults, and what one request leaves for the next.
anchors:
  # Every option but the lists and trusted_workers, each with a value that is not its default.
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
    title: Stated, the defaults exclude no worker and return the reasoning.
    variants:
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
    first: [$pinned]
    expect: {worker: {id: $pinned}, observed: {reasoning: {present: true}}}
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
      observed: {reasoning: {present: true}}

cases:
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
    variants: {only: {horde: {only: [$everyone]}}}
    expect:
      worker: {id: $best}
      job: {max_context_length: 1024}
      observed: {reasoning: {present: false}}

  - id: guards-hold-beside-others
    clause: options-combine
    title: openai_guards still refuses a JSON format without the word.
    about: [openai_guards]
    send: {response_format: {type: json_object}, horde: *all-options}
    controls: [{horde: *all-options}]
    expect: refused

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
    id: next-request-reaches-untrusted
    workers: mixed-trust
    steps:
      - {send: {horde: {trusted_workers: true, only: [$qualified]}}, expect: served}
      - *next-has-defaults
