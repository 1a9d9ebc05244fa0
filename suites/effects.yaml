# yaml-language-server: $schema=../fixtures/case.schema.json
# Effects that show before a job exists.
anchors:
  - &every-shape [plain, stream, models, tools]
  - &long-messages [{role: user, content: $long_prompt}]  # About 220 tokens.
  - &prompt-too-long {status: 400, code: PromptExceedsContext}
  - &worker-not-found {status: 404, code: WorkerNotFound}
  - &prompt-that-fits
    messages: [{role: user, content: $long_prompt}]
    horde: {context_fit: reject, max_context_length: 512}
  - &unknown-id-in-only
    clause: lists-forwarded
    title: A request that is limited to an id that is no worker is not served.
    controls: [{horde: {only: [$worker]}}, {horde: {ignore: [$other_worker]}}]
    given: {any_of: [refused, served], otherwise: "the request was neither refused nor served, which the ADR allows"}
    expect: refused
    wire: {status: 404, code: WorkerNotFound}
  - &unknown-id-in-ignore
    clause: lists-forwarded
    title: Upstream refuses an unknown id in ignore too. The ADR does not ask for that.
    variants: {ignore: {horde: {ignore: [$unknown_worker]}}}
    stop: cap
    expect: any
    wire: {status: 404, code: WorkerNotFound}
  - &cap-of-one-kudo
    clause: max-kudos
    title: A cap of one kudo, below every price, refuses the request.
    send: {horde: {max_kudos: 1}}
    controls: [{horde: {max_kudos: 1000}}]
    expect: refused
    wire: {status: 400, code: max_kudos_exceeded, param: horde.max_kudos}
  - &save-native-quote
    route: native
    send: {horde: {dry_run: true}}
    given: {any_of: [{reply: {kudos: {at_least: 2}}}], otherwise: the native route gives no price}
    expect: {status: 200}
    save: {quote: kudos}

cases:
  - <<: *unknown-id-in-only
    id: list-forwarded
    variants:
      only: {horde: {only: [$unknown_worker]}}
      only-streamed: {horde: {only: [$unknown_worker]}, stream: true}

  - <<: *unknown-id-in-only
    id: list-forwarded-shaped
    variants: {only: {horde: {only: [$unknown_worker]}}}
    shapes: [models, tools]

  - {<<: *unknown-id-in-ignore, id: list-forwarded}
  - {<<: *unknown-id-in-ignore, id: list-forwarded-shaped, shapes: [models, tools]}
  - {<<: *unknown-id-in-ignore, id: list-forwarded-too, shapes: [stream]}

  - id: list-forwarded-later-id
    clause: lists-forwarded
    title: A list that the native route refuses for an unknown id is refused at the front too.
    variants:
      only: {horde: {only: [$worker, $unknown_worker]}}
      ignore: {horde: {ignore: [$worker, $unknown_worker]}}
    steps:
      - route: native
        stop: cap
        given: {any_of: [refused], otherwise: this backend takes an unknown id beside a real one}
        expect: refused
        wire: *worker-not-found
      - controls: [{horde: {only: [$worker]}}, {horde: {ignore: [$other_worker]}}]
        expect: refused
        wire: *worker-not-found

  - {<<: *cap-of-one-kudo, id: max-kudos-caps, matrix: {stream: [false, true]}}
  - {<<: *cap-of-one-kudo, id: max-kudos-caps-shaped, shapes: [models, tools]}

  - id: max-kudos-under-estimate
    clause: max-kudos
    title: So does a cap just under the price that the refusal states.
    steps:
      - send: {horde: {max_kudos: 1}}
        given:
          any_of: [{reply: {error.metadata.kudos_estimate: {at_least: 2}}}]
          otherwise: the front's refusal has no price in error.metadata.kudos_estimate
        expect: refused
        wire: {status: 400, code: max_kudos_exceeded, param: horde.max_kudos}
        save: {quote: error.metadata.kudos_estimate}
      - send: {horde: {max_kudos: $below_quote}}
        expect: refused
        wire: {status: 400, code: max_kudos_exceeded, param: horde.max_kudos}
  - id: max-kudos-under-quote
    clause: max-kudos
    title: So does a cap just under the price of a native dry run.
    steps:
      - *save-native-quote
      - send: {horde: {max_kudos: $below_quote}}
        expect: refused
        wire: {status: 400, code: max_kudos_exceeded, param: horde.max_kudos}

  - id: max-kudos-at-quote
    clause: max-kudos
    title: A cap that just covers the price is served.
    shows: accepted
    needs: [spare-jobs]
    steps:
      - *save-native-quote
      - {send: {horde: {max_kudos: $whole_quote}}, expect: served}

  - id: guards-on
    clause: openai-guards
    title: With guards on, a JSON format needs the word "json" in the messages.
    send: {response_format: {type: json_object}, horde: {openai_guards: true}}
    shapes: *every-shape
    controls:
      - response_format: {type: json_object}
        messages: [{role: user, content: Say hello in json.}]
        horde: {openai_guards: true}
    expect: refused
    wire: {status: 400, code: ChatRequestConflict, param: messages}

  - id: guards-off
    clause: openai-guards
    title: Without them the same request is accepted.
    send: {response_format: {type: json_object}}
    variants:
      by-default: {}
      stated: {horde: {openai_guards: false}}
    stop: cap
    expect: accepted

  - &context-too-small
    id: context-length-small
    clause: max-context-length
    title: A prompt above the stated length is refused under reject, and fits a larger one.
    send: {messages: *long-messages, horde: {context_fit: reject, max_context_length: 128}}
    controls: [*prompt-that-fits]
    stop: cap
    expect: refused
    wire: *prompt-too-long

  - {<<: *context-too-small, needs: [unexplored], shapes: [stream, models, tools]}

  - id: fit-small-context
    clause: context-fit
    title: grow enlarges a context that is too small for the prompt.
    send: {messages: *long-messages, horde: {max_context_length: 128}}
    matrix: {horde.context_fit: [grow]}
    stop: cap
    expect: accepted

  - id: fit-small-context
    clause: context-fit
    title: Upstream enlarges it under truncate_oldest too. The ADR does not ask for that.
    send: {messages: *long-messages, horde: {max_context_length: 128}}
    matrix: {horde.context_fit: [truncate_oldest]}
    stop: cap
    expect: any
    wire: accepted

  - id: fit-reject-does-not-grow
    clause: context-fit
    title: reject does not enlarge it.
    send: {messages: *long-messages, horde: {context_fit: reject, max_context_length: 80}}
    controls: [*prompt-that-fits]
    stop: cap
    expect: refused
    wire: *prompt-too-long

  - id: fit-long-history-refused
    clause: context-fit
    title: grow and reject refuse a history that no worker's context holds.
    send: {messages: $long_history}
    matrix: {horde.context_fit: [grow, reject]}
    controls: [*prompt-that-fits]
    stop: cap
    expect: refused
    wire: *prompt-too-long

  - id: fit-long-history-shaped
    clause: context-fit
    title: grow drops no turn in other forms of request either.
    send: {messages: $long_history, horde: {context_fit: grow}}
    shapes: [stream, models, tools]
    controls: [*prompt-that-fits]
    stop: cap
    expect: refused
    wire: *prompt-too-long

  - id: fit-long-history-truncated
    clause: context-fit
    title: truncate_oldest takes it, and is the default.
    send: {messages: $long_history}
    variants:
      stated: {horde: {context_fit: truncate_oldest}}
      by-default: {}
    stop: cap
    expect: accepted
