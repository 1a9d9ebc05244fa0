# yaml-language-server: $schema=../fixtures/case.schema.json
# What a served request gives back.
anchors:
  - &model-reasons
    any_of:
      - {observed: {reasoning: {present: true}}}
      - {reply: {usage.completion_tokens_details.reasoning_tokens: {at_least: 1}}}
    otherwise: the model showed no reasoning; name one that reasons with --model

cases:
  - id: served
    clause: chat-served
    title: A plain request gets a completion.
    expect:
      status: 200
      reply:
        object: chat.completion
        choices.0.message.role: assistant
        choices.0.finish_reason: {type: string}

  - id: served-streamed
    clause: chat-served
    title: A streamed one gets chunks and a finish reason.
    send: {stream: true}
    expect:
      status: 200
      reply:
        object: chat.completion.chunk
        choices.0.finish_reason: {type: string}
    wire: {reply: {done: true}}

  - id: truncation-recorded
    clause: truncation-recorded
    title: A history that loses turns has that among its adjustments.
    route: native
    steps:
      - {send: {messages: $long_history}, expect: served, save: {job: id}}
      - method: GET
        path: /v2/generate/chat/status/$job
        expect: {reply: {context_adjustments: {has: {reason: truncate_oldest}}}}

  - id: reasoning-by-default
    clause: include-reasoning
    title: A model's reasoning comes back unasked.
    shows: default
    variants: {plain: {}, streamed: {stream: true}}
    given: *model-reasons
    expect: {observed: {reasoning: {present: true}}}

  - id: reasoning-off
    clause: include-reasoning
    title: Switched off, it does not, although the model reasons.
    variants: {plain: {}, streamed: {stream: true}}
    steps:
      - {given: *model-reasons, expect: served}
      - send: {horde: {include_reasoning: false}}
        expect: {observed: {reasoning: {present: false}}}

  - id: reasoning-off-shaped
    clause: include-reasoning
    title: Nor does it in other forms of request.
    needs: [spare-jobs, unexplored]
    shapes: [models, tools]
    steps:
      - {given: *model-reasons, expect: served}
      - send: {horde: {include_reasoning: false}}
        expect: {observed: {reasoning: {present: false}}}
