# yaml-language-server: $schema=../fixtures/case.schema.json
anchors:
  - &every-shape [plain, stream, models, tools]
  - &non-default-options
    trusted_workers: true
    validated_backends: true
    slow_workers: false
    max_context_length: 1024
    context_fit: reject
    conformance: best_effort
    openai_guards: true
    availability_mode: fail_fast
    include_reasoning: false
  - &default-options
    trusted_workers: false
    validated_backends: false
    slow_workers: true
    max_context_length: 2048
    context_fit: truncate_oldest
    conformance: strict
    openai_guards: false
    availability_mode: wait
    include_reasoning: true

cases:
  - id: option
    clause: options-accepted
    title: Each option is accepted with a value that is not its default.
    native_clause: native-vocabulary
    variants:
      only: {horde: {only: [$worker]}}
      ignore: {horde: {ignore: [$other_worker]}}
      trusted_workers: {horde: {trusted_workers: true}}
      validated_backends: {horde: {validated_backends: true}}
      slow_workers: {horde: {slow_workers: false}}
      max_context_length: {horde: {max_context_length: 1024}}
      context_fit-grow: {horde: {context_fit: grow}}
      context_fit-reject: {horde: {context_fit: reject}}
      conformance: {horde: {conformance: best_effort}}
      openai_guards: {horde: {openai_guards: true}}
      availability_mode: {horde: {availability_mode: fail_fast}}
      max_kudos: {horde: {max_kudos: 1000}}
      include_reasoning: {horde: {include_reasoning: false}}
    shapes: *every-shape
    expect: accepted

  - id: option-default
    clause: options-accepted
    title: Each is accepted with its default.
    variants:
      trusted_workers: {horde: {trusted_workers: false}}
      validated_backends: {horde: {validated_backends: false}}
      slow_workers: {horde: {slow_workers: true}}
      max_context_length: {horde: {max_context_length: 2048}}
      context_fit: {horde: {context_fit: truncate_oldest}}
      conformance: {horde: {conformance: strict}}
      openai_guards: {horde: {openai_guards: false}}
      availability_mode: {horde: {availability_mode: wait}}
      include_reasoning: {horde: {include_reasoning: true}}
    shapes: *every-shape
    expect: accepted

  - id: option-range
    clause: options-accepted
    title: Lists of several ids, and the least cap, are accepted.
    variants:
      only-two: {horde: {only: [$worker, $other_worker]}}
      ignore-two: {horde: {ignore: [$worker, $other_worker]}}
      kudos-least: {horde: {max_kudos: 1}}
    expect: accepted

  - id: option-range
    clause: options-accepted
    title: Upstream takes a context length from 80 to 1,048,576. The ADR states no range.
    variants:
      context-least: {horde: {max_context_length: 80}}
      context-most: {horde: {max_context_length: 1048576}}
    expect: any
    wire: accepted

  - id: options-combined
    clause: options-accepted
    title: All of them are accepted together, with either list, streamed or not.
    send: {horde: *non-default-options}
    variants:
      only: {horde: {only: [$worker], max_kudos: 1000}}
      ignore: {horde: {ignore: [$other_worker], max_kudos: 1000}}
    matrix: {stream: [false, true]}
    expect: accepted

  - id: options-reach-backend
    clause: options-accepted
    title: The backend takes what the front forwards.
    send: {horde: *non-default-options}
    stop: cap
    expect: accepted

  - id: lists-reach-backend
    clause: lists-forwarded
    title: The backend takes a list of real workers. Its refusal of a made-up id does not show that.
    shows: accepted
    workers: {listed: {}, other: {}}
    variants: {only: {horde: {only: [$listed]}}, ignore: {horde: {ignore: [$listed]}}}
    stop: cap
    expect: accepted

  - id: option-null
    clause: options-accepted
    title: Upstream reads null as omitted for the options that can be unset, and for the object.
    variants:
      only: {horde: {only: null}}
      ignore: {horde: {ignore: null}}
      max_context_length: {horde: {max_context_length: null}}
      max_kudos: {horde: {max_kudos: null}}
      horde: {horde: null}
    expect: any
    wire: accepted

  - id: defaults
    clause: defaults
    title: No object, an empty one and the stated defaults are all accepted.
    native_clause: native-vocabulary
    variants:
      omitted: {}
      empty: {horde: {}}
      stated: {horde: *default-options}
    expect: accepted

  - id: defaults-alike
    clause: defaults
    title: All three truncate a long history, and apply no guard.
    send: {messages: $long_history, response_format: {type: json_object}}
    variants:
      omitted: {}
      empty: {horde: {}}
      stated: {horde: *default-options}
    stop: cap
    expect: accepted

  - id: unknown-choice
    clause: option-values
    title: A choice that the option does not have is refused.
    native_clause: native-vocabulary
    variants:
      context_fit: {horde: {context_fit: shrink}}
      conformance: {horde: {conformance: lenient}}
      availability_mode: {horde: {availability_mode: later}}
    shapes: *every-shape
    controls: [{horde: {context_fit: grow, conformance: strict, availability_mode: wait}}]
    expect: refused
    wire: {status: 400, code: BadRequest}

  - id: unknown-choice-near
    clause: option-values
    title: So is one that nearly matches, or that belongs to another option.
    variants:
      upper: {horde: {context_fit: TRUNCATE_OLDEST}}
      capital: {horde: {conformance: Strict}}
      hyphen: {horde: {availability_mode: fail-fast}}
      prefix: {horde: {context_fit: truncate}}
      empty: {horde: {conformance: ""}}
      borrowed: {horde: {availability_mode: reject}}
    controls: [{horde: {context_fit: grow, conformance: strict, availability_mode: wait}}]
    expect: refused
    wire: {status: 400, code: BadRequest}

  - &misspelt-choice
    id: misspelt-choice
    clause: option-values
    title: So is one with a letter too few or too many, or in camel case.
    matrix: {horde.context_fit: [gro, row, grows, rejec, eject, reject2, truncate_oldes, truncateOldest]}
    controls: [{horde: {context_fit: grow, conformance: strict, availability_mode: wait}}]
    expect: refused
    wire: {status: 400, code: BadRequest}
  - {<<: *misspelt-choice, matrix: {horde.conformance: [stric, trict, strict2, best_effor, bestEffort, best_efforts]}}
  - {<<: *misspelt-choice, matrix: {horde.availability_mode: [wai, ait, waits, fail_fas, failFast, fail_fast2]}}

  - id: strict-typing
    clause: option-values
    title: Upstream converts no value. The ADR does not ask for that.
    variants:
      boolean-as-text: {horde: {trusted_workers: "true"}}
      boolean-as-number: {horde: {validated_backends: 1}}
      boolean-as-null: {horde: {slow_workers: null}}
      integer-as-text: {horde: {max_context_length: "1024"}}
      integer-as-float: {horde: {max_context_length: 1024.0}}
      integer-as-boolean: {horde: {max_context_length: true}}
      zero: {horde: {max_kudos: 0}}
      negative: {horde: {max_kudos: -1}}
      choice-as-null: {horde: {context_fit: null}}
      list-as-text: {horde: {only: $worker}}
      list-empty: {horde: {ignore: []}}
      id-as-number: {horde: {only: [1]}}
      object-as-list: {horde: []}
      object-as-text: {horde: '{"trusted_workers": true}'}
    expect: any
    wire: {status: 400, code: BadRequest}
