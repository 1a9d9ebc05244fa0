# yaml-language-server: $schema=../fixtures/case.schema.json
# The job that one of our own workers is handed, and what becomes of its reply. They declare a context of 4,096 tokens.
anchors:
  - &long-messages [{role: user, content: {$repeat: "information ", times: 100}}]  # 400 tokens.
  # Three turns of 1,600 tokens each, so that just the first must go.
  - &long-history
    - {role: system, content: Be brief.}
    - {role: user, content: {$repeat: "yesterday ", times: 240}}
    - {role: assistant, content: {$repeat: "yesterday ", times: 240}}
    - {role: system, content: Be kind.}
    - {role: user, content: {$repeat: "afternoon ", times: 240}}
    - {role: assistant, content: {$repeat: "afternoon ", times: 240}}
    - {role: user, content: {$repeat: "breakfast ", times: 240}}
    - {role: assistant, content: {$repeat: "breakfast ", times: 240}}
    - {role: user, content: Say hello.}
  - &status-of-job {method: GET, path: /v2/generate/chat/status/$job}
  - &not-truncated {<<: *status-of-job, expect: {reply: {context_adjustments.*.reason: {not: truncate_oldest}}}}
  - &oldest-turn-went {any_of: [{job: {messages: {length: 7}}}], otherwise: not just the oldest turn was dropped}
  - &small-context {messages: *long-messages, horde: {context_fit: grow, max_context_length: 128}}
  - &repeated-in-reply
    clause: truncation-recorded
    title: Upstream repeats the request's adjustments in its reply. The ADR does not ask for that.
    shows: accepted
    needs: [own-workers]
    expect: served

cases:
  - id: context-length-forwarded
    clause: max-context-length
    title: The worker gets the context length that was asked for.
    send: {horde: {max_context_length: 1024}}
    expect: {job: {max_context_length: 1024}}

  - id: context-grown
    clause: context-fit
    title: grow hands over every message, with a larger context.
    shows: accepted
    send: {messages: *long-messages, horde: {context_fit: grow, max_context_length: 128}}
    expect: {job: {max_context_length: {at_least: 129}, messages: {$at: request.messages}}}
    wire: {job: {max_context_length: 512}}

  - id: context-grown-past-default
    clause: context-fit
    title: The worker gets the grown context, where the messages cannot fit the default one.
    shows: accepted
    send: {messages: [{role: user, content: {$repeat: "information ", times: 900}}]}
    variants: {grow: {horde: {context_fit: grow}}, by-default: {}}
    or_refused: true
    expect: {outcome: served, observed: {breaches: []}}

  - id: oldest-turn-dropped
    clause: context-fit
    title: Truncation drops the oldest whole turn, no more, and keeps the system messages.
    shows: default
    send: {messages: *long-history}
    variants: {by-default: {}, stated: {horde: {context_fit: truncate_oldest}}}
    given:
      any_of: [refused, unserved, {job: {max_context_length: 4096}}]
      otherwise: this front truncates to less than the worker's context, so more turns may go
    expect:
      job:
        messages: {length: 7}
        messages.0.content: Be brief.
        messages.1.content: Be kind.
        messages.2:4.content: {matches: ^afternoon}
        messages.4:6.content: {matches: ^breakfast}
        messages.-1.content: Say hello.

  # The ADR has the request record a truncation, and the native route shows that record.
  - id: status-records-dropped-turn
    clause: truncation-recorded
    title: The record counts just the messages that the worker did not get.
    route: native
    steps:
      - {send: {messages: *long-history}, given: *oldest-turn-went, expect: served, save: {job: id}}
      - <<: *status-of-job
        expect: {reply: {context_adjustments: {has: {reason: truncate_oldest, dropped_messages: 2}}}}

  - id: status-records-growth
    clause: truncation-recorded
    title: A grown context is not recorded as a truncation.
    route: native
    steps: [{send: *small-context, expect: {job: {messages: {length: 1}}}, save: {job: id}}, *not-truncated]

  - id: status-records-nothing
    clause: truncation-recorded
    title: Nor is a request that reaches the worker as it was.
    route: native
    steps: [{expect: {job: {messages: {$at: request.messages}}}, save: {job: id}}, *not-truncated]

  - <<: *repeated-in-reply
    id: dropped-turn-recorded
    send: {messages: *long-history}
    variants: {by-default: {}, stated: {horde: {context_fit: truncate_oldest}}}
    given: *oldest-turn-went
    wire: {reply: {x_horde.context_adjustments: {has: {reason: truncate_oldest, dropped_messages: 2}}}}

  - <<: *repeated-in-reply
    id: growth-recorded
    send: *small-context
    wire:
      reply:
        x_horde.context_adjustments: {length: 1, has: {reason: grow, from: 128, to: {$at: job.max_context_length}}}

  - <<: *repeated-in-reply
    id: nothing-recorded
    send: {horde: {max_context_length: 1024}}
    wire: {reply: {x_horde.context_adjustments.0: {present: false}}}

  - id: reasoning-shown
    clause: include-reasoning
    title: The worker's reasoning comes back, apart from its reply.
    shows: default
    shapes: [plain, stream]
    answers: [{relay: true}]
    expect: {reply: {choices.0.message.content: Hello.}, observed: {reasoning: {contains: A greeting is due.}}}
    wire: {reply: {choices.0.message.reasoning_content: A greeting is due.}}

  - id: reasoning-nowhere
    clause: include-reasoning
    title: Switched off, it is nowhere in the answer.
    send: {horde: {include_reasoning: false}}
    shapes: [plain, stream]
    answers: [{relay: true}]
    expect:
      reply: {choices.0.message.content: Hello.}
      observed: {reasoning: {present: false}, text: {lacks: A greeting is due.}}
    wire:
      - {reply: {usage.completion_tokens_details.reasoning_tokens: {at_least: 1}}}
      - {observed: {request.stream: true}}  # A stream has no usage unless it is asked for.

  - id: colon-model-served
    clause: colon-registration
    title: A worker that registers a colon name gets that model's jobs.
    route: native
    send: {model: $colon_model}
    expect: {outcome: served, observed: {jobs: 1}}
