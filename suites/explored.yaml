# yaml-language-server: $schema=../fixtures/case.schema.json
# Each rule beside every allowed pair of other fields, options, forms of a conversation, models and ways to send it.
# Here a case's variants are one more factor. See docs/architecture.md.
anchors:
  # 100 connections miss one replica in twenty once in 170 runs.
  - &on-every-replica {min_rows: 100}
  - &unsupported {status: 400, code: UnsupportedChatParameter}
  - &overflowing-history  # Over 7,000 tokens, for workers that declare a context of 4,096.
    - {role: user, content: {$repeat: "information ", times: 900}}
    - {role: assistant, content: {$repeat: "information ", times: 900}}
    - {role: user, content: Say hello.}

cases:
  # The front gives these answers by itself, so they cost no job and no turn in the pace.
  - id: explore-unknown-key
    clause: unknown-key
    title: An unknown key is refused, whatever else the request has.
    explore: *on-every-replica
    variants:
      set: {horde: {no_such_option: true}}
      unset: {horde: {no_such_option: null}}
      reserved: {horde: {constructor: true}}
    expect: refused
    wire: [*unsupported, {status: 403}]  # A firewall may refuse the reserved name first.

  - id: explore-only-ignore
    clause: only-ignore
    title: The two lists together are refused, whatever else the request has.
    explore: *on-every-replica
    send: {horde: {only: [$worker], ignore: [$other_worker]}}
    controls: [{horde: {only: [$worker]}}, {horde: {ignore: [$other_worker]}}]
    expect: refused
    wire: {status: 400, code: ChatRequestConflict}

  - id: explore-colon-model
    clause: colon-model
    title: An id with a colon is 404, whatever else the request has.
    explore: *on-every-replica
    send: {model: "$model:free"}
    expect: {status: 404, code: model_not_found}

  - id: explore-dry-run
    clause: public-dry-run
    title: dry_run is refused, whatever else the request has.
    explore: *on-every-replica
    variants: {set: {horde: {dry_run: true}}, unset: {horde: {dry_run: false}}, empty: {horde: {dry_run: null}}}
    expect: refused
    wire: *unsupported

  - id: explore-operation-key
    clause: public-operation-key
    title: operation_key is refused, whatever else the request has.
    explore: true
    send: {horde: {operation_key: 123e4567-e89b-42d3-a456-426614174000}}
    expect: refused
    wire: *unsupported

  - id: explore-options-accepted
    clause: options-accepted
    title: Valid options are accepted, whatever else the request has.
    explore: true
    expect: accepted

  - id: explore-guards-on
    clause: openai-guards
    title: With guards on, a JSON format without the word is refused, whatever else the request has.
    explore: true
    send: {response_format: {type: json_object}, horde: {openai_guards: true}}
    controls: [{response_format: {type: json_object}}]
    expect: refused
    wire: {status: 400, code: ChatRequestConflict, param: messages}

  - id: explore-guards-satisfied
    clause: openai-guards
    title: With the word it is accepted, in any form of message.
    explore: true
    send: {response_format: {type: json_object}, horde: {openai_guards: true}}
    variants:
      lower-case: {messages: [{role: user, content: Say hello in json.}]}
      upper-case: {messages: [{role: user, content: Say hello in JSON.}]}
    controls: [{response_format: {type: json_object}}]
    expect: accepted

  # These reach the backend, so they need own workers. The first seven share their jobs.
  - &effect
    id: explore-only
    clause: only-honoured
    title: The option takes effect, whatever else the request has.
    explore: {option: only}
    expect: served
  - {<<: *effect, id: explore-ignore, clause: ignore-honoured, explore: {option: ignore}}
  - {<<: *effect, id: explore-trusted-workers, clause: trusted-workers, explore: {option: trusted_workers}}
  - {<<: *effect, id: explore-validated-backends, clause: validated-backends, explore: {option: validated_backends}}
  - {<<: *effect, id: explore-slow-workers, clause: slow-workers, explore: {option: slow_workers}}
  - {<<: *effect, id: explore-max-context-length, clause: max-context-length, explore: {option: max_context_length}}
  - {<<: *effect, id: explore-include-reasoning, clause: include-reasoning, explore: {option: include_reasoning}}

  - id: explore-trusted-workers-unserved
    clause: trusted-workers
    title: Without a trusted worker, nobody serves a request for one, whatever else it has.
    explore: true
    workers: {trusted: {where: {trusted: true}, count: none}}  # With one, the case above shows more.
    send: {horde: {trusted_workers: true, availability_mode: fail_fast}}
    given: {any_of: [unserved, served], otherwise: this front refuses the request}
    expect: unserved
    wire: {code: queue_unavailable}

  - id: explore-max-kudos
    clause: max-kudos
    title: A cap below the price refuses the request, whatever else it has.
    explore: true
    send: {horde: {max_kudos: 1}}
    expect: refused
    wire: {status: 400, code: max_kudos_exceeded}

  - id: explore-context-fit
    clause: context-fit
    title: reject and grow refuse a history that no worker's context holds, whatever else the request has.
    explore: true
    send: {messages: *overflowing-history}
    variants: {reject: {horde: {context_fit: reject}}, grow: {horde: {context_fit: grow}}}
    expect: refused
    wire: {status: 400, code: PromptExceedsContext}

  - id: explore-fail-fast
    clause: availability-mode
    title: fail_fast refuses at once when nobody may serve, whatever else the request has.
    explore: true
    workers: {everyone: {count: all, at_most: 5}, outsider: {where: {serves_model: false}}}
    send: {horde: {availability_mode: fail_fast}}
    variants: {ignore: {horde: {ignore: [$everyone]}}, only: {horde: {only: [$outsider]}}}
    given: {any_of: [unserved, served], otherwise: this front refuses the request}
    expect: {outcome: unserved, within: 15, observed: {waited: false}}
    wire: {code: [queue_unavailable, no_eligible_worker]}  # The second is for an account with too few kudos.

  - id: explore-best-effort
    clause: conformance
    title: best_effort is served by workers that give no guarantee, whatever else the request has.
    explore: true
    workers:
      everyone:
        count: all
        declares: {lacks: [prompt_overflow_refused, tool_choice_enforced, structured_output_enforced]}
    send: {horde: {conformance: best_effort}}
    expect: served
