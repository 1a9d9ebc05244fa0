# yaml-language-server: $schema=../../fixtures/case.schema.json
anchors:
  - &without-reasoning [{message: {reasoning_content: null}}]
  - &greet-call {id: call_1, type: function, function: {name: greet, arguments: "{}"}}

cases:
  - id: completion-fields
    clause: completion.shape
    expect:
      status: 200
      reply:
        id: {matches: ^chatcmpl-, contains: {$at: reply.x_horde.request_id}}
        object: chat.completion
        created: {type: integer, at_least: 1000000000, at_most: 9999999999}
        model: $model
        choices: {length: 1}
        choices.0.index: 0
        choices.0.finish_reason: {type: string}
        choices.0.native_finish_reason: {exists: true}
        choices.0.logprobs: null
  - id: finish-reasons-passed
    clause: completion.shape
    answers: [{finish_reason: length, native_finish_reason: out_of_tokens}]
    expect: {reply: {choices.0.finish_reason: length, choices.0.native_finish_reason: out_of_tokens}}

  - id: message-fields
    clause: completion.message
    expect:
      reply:
        choices.0.message.role: assistant
        choices.0.message.content: {type: string}
        choices.0.message.tool_calls: {exists: false}
        choices.0.message.reasoning_content: {not: null}
        choices.0.finish_reason: {in: [stop, length, content_filter]}
  - id: message-alone
    clause: completion.message
    answers: *without-reasoning
    expect: {reply: {choices.0.message: {is: {role: assistant, content: Hello.}}}}
  - id: message-of-calls
    clause: completion.message
    send: {tools: [{type: function, function: {name: greet}}]}
    answers: [{message: {content: null, reasoning_content: null, tool_calls: [*greet-call]}}]
    expect:
      reply:
        choices.0.message: {is: {role: assistant, content: null, tool_calls: [*greet-call]}}
        choices.0.finish_reason: tool_calls

  - id: usage-adds-up
    clause: completion.usage
    expect:
      reply:
        usage.prompt_tokens: {type: integer}
        usage.completion_tokens: {type: integer}
        usage.total_tokens:
          type: integer
          sum_of: [{$at: reply.usage.prompt_tokens}, {$at: reply.usage.completion_tokens}]
  - id: no-reasoning-no-count
    clause: completion.usage
    answers: *without-reasoning
    expect: {reply: {usage.completion_tokens_details.reasoning_tokens: {exists: false}}}

  - id: reported-counts-pass
    clause: completion.estimate
    answers: [{usage: {prompt_tokens: 7, completion_tokens: 100, reasoning_tokens: 60}}]
    expect:
      reply:
        usage.prompt_tokens: 7
        usage.completion_tokens: 100
        usage.completion_tokens_details.reasoning_tokens: 60
        x_horde.estimated_usage: false
  - id: missing-counts-estimated
    clause: completion.estimate
    answers: [{message: {content: {$repeat: a, times: 31}, reasoning_content: null}}]
    expect: {reply: {usage.completion_tokens: 11, x_horde.estimated_usage: true}}
  - id: estimate-within-limit
    clause: completion.estimate
    answers: [{message: {content: {$repeat: a, times: 60}, reasoning_content: null}}]
    expect: {reply: {usage.completion_tokens: 16}}

  - id: x-horde-fields
    clause: completion.x-horde
    expect:
      reply:
        x_horde.request_id: {type: string}
        x_horde.kudos: {type: number}
        x_horde.estimated_usage: {type: boolean}
        x_horde.worker_id: {not: null}
        x_horde.worker_name: {not: null}
        x_horde.charge_basis: {not: null}
        x_horde.queue_wait_seconds: {not: null}
        x_horde.context_adjustments: {not: null}
  - id: x-horde-names-worker
    clause: completion.x-horde
    answers: *without-reasoning
    expect:
      reply:
        x_horde.worker_id: {$at: worker.id}
        x_horde.worker_name: {$at: worker.name}
        x_horde.notice: {exists: false}
  - id: empty-reply-has-notice
    clause: completion.x-horde
    answers: [{message: {content: ""}}]
    expect: {reply: {x_horde.notice: {present: true}}}

  - id: fingerprint-follows-worker
    clause: completion.fingerprint
    workers: {pinned: {}, second: {}}
    steps:
      - send: {horde: {only: [$pinned]}}
        given: {any_of: [{worker: {id: $pinned}}], otherwise: this front does not honour only}
        expect: {reply: {system_fingerprint: {matches: "^fp_[0-9a-f]{10}$$"}}}
        save: {mark: system_fingerprint}
      - send: {horde: {only: [$pinned]}}
        given: {any_of: [{worker: {id: $pinned}}], otherwise: this front does not honour only}
        expect: {reply: {system_fingerprint: $mark}}
      - send: {horde: {only: [$second]}}
        given: {any_of: [{worker: {id: $second}}], otherwise: this front does not honour only}
        expect: {reply: {system_fingerprint: {type: string, not: $mark}}}
