# yaml-language-server: $schema=../fixtures/case.schema.json
# Effects that show before a job exists.
anchors:
  - &too-long {status: 400, code: PromptExceedsContext}
  - &prompt [{role: user, content: $long_prompt}]  # About 220 tokens.

cases:
  - id: list-forwarded
    clause: lists-forwarded
    title: An id that is no worker draws the backend's refusal.
    variants:
      only: {horde: {only: [$unknown_worker]}}
      ignore: {horde: {ignore: [$unknown_worker]}}
      only-streamed: {horde: {only: [$unknown_worker]}, stream: true}
    controls:
      - {horde: {only: [$worker]}}
      - {horde: {ignore: [$other_worker]}}
    expect: refused
    wire: {status: 404, code: WorkerNotFound}

  - id: max-kudos-caps
    clause: max-kudos
    title: A cap of one kudo, below every price, refuses the request.
    send: {horde: {max_kudos: 1}}
    matrix: {stream: [false, true]}
    controls: [{horde: {max_kudos: 1000}}]
    expect: refused
    wire: {status: 400, code: max_kudos_exceeded, param: horde.max_kudos}

  - id: guards-on
    clause: openai-guards
    title: With guards on, a JSON format needs the word "json" in the messages.
    send: {response_format: {type: json_object}, horde: {openai_guards: true}}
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

  - id: context-length-small
    clause: max-context-length
    title: A prompt above the stated length is refused under reject, and fits a larger one.
    send: {messages: *prompt, horde: {context_fit: reject, max_context_length: 128}}
    controls: [{messages: *prompt, horde: {context_fit: reject, max_context_length: 512}}]
    stop: cap
    expect: refused
    wire: *too-long

  - id: fit-small-context
    clause: context-fit
    title: grow and truncate_oldest enlarge a context that is too small for the prompt.
    send: {messages: *prompt, horde: {max_context_length: 128}}
    matrix: {horde.context_fit: [grow, truncate_oldest]}
    stop: cap
    expect: accepted

  - id: fit-reject-does-not-grow
    clause: context-fit
    title: reject does not.
    send: {messages: *prompt, horde: {context_fit: reject, max_context_length: 80}}
    controls: [{horde: {context_fit: reject, max_context_length: 80}}]
    stop: cap
    expect: refused
    wire: *too-long

  - id: fit-long-history-refused
    clause: context-fit
    title: grow and reject refuse a history that no worker's context holds.
    send: {messages: $long_history}
    matrix: {horde.context_fit: [grow, reject]}
    controls: [{horde: {context_fit: grow}}, {horde: {context_fit: reject}}]
    stop: cap
    expect: refused
    wire: *too-long

  - id: fit-long-history-truncated
    clause: context-fit
    title: truncate_oldest takes it, and is the default.
    send: {messages: $long_history}
    variants:
      stated: {horde: {context_fit: truncate_oldest}}
      by-default: {}
    stop: cap
    expect: accepted
