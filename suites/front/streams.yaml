# yaml-language-server: $schema=../../fixtures/case.schema.json
# In `events`, -1 is [DONE] and -2 the finish chunk.
anchors:
  - &stream-with-tools {stream: true, tools: [{type: function, function: {name: greet}}]}
  - &reply-with-two-calls
    message:
      tool_calls:
        - {id: call_1, type: function, function: {name: greet, arguments: '{"word": "Hello"}'}}
        - {id: call_2, type: function, function: {name: greet, arguments: '{"word": "Hello"}'}}
  - &streams-are-relayed {any_of: [{job: {stream_progress: true}}], otherwise: this deployment does not relay streams}

cases:
  - id: stream-headers
    clause: stream.headers
    send: {stream: true}
    expect: {status: 200, headers: {content-type: {matches: ^text/event-stream}, x-should-retry: false}}
    # A proxy may strip x-accel-buffering.
    wire: {headers: {cache-control: {contains: no-cache}, x-accel-buffering: {not: "yes"}}}

  - id: stream-framing
    clause: stream.framing
    send: {stream: true}
    expect:
      events: {"-1": "[DONE]", ":-1": {type: object}}
      observed: {stream.*: {keys_in: [data, comment]}, text: {matches: '(?s)^(?!.*\ndata:[^\n]*\ndata:)'}}
    wire:
      - {observed: {comments: []}}
      - {observed: {comments.*: {matches: '^horde( queue_position=\d+)?( wait_time=\d+)?$$'}}}

  - id: role-first-finish-last
    clause: stream.order
    send: {stream: true}
    expect:
      events:
        0.choices.0.delta: {is: {role: assistant}}
        :-2.choices.0.finish_reason: null
        :-2.x_horde: {exists: false}
        -2.choices.0.delta: {is: {}}
        -2.choices.0.finish_reason: {type: string}
        -2.x_horde: {type: object}
  - id: reasoning-content-calls
    clause: stream.order
    send: *stream-with-tools
    answers: [*reply-with-two-calls]
    expect:
      observed:
        events:
          in_order:
            - choices.0.delta.reasoning_content
            - choices.0.delta.content
            - choices.0.delta.tool_calls
            - choices.0.finish_reason

  - id: chunk-fields
    clause: stream.chunk
    send: {stream: true}
    expect:
      events:
        :-1.object: chat.completion.chunk
        :-1.id: {type: string, is: {$at: events.0.id}}
        :-1.system_fingerprint: {$at: events.0.system_fingerprint}
        :-1.created: {type: integer}
        :-1.model: {type: string}
        :-1.choices.0.index: 0
        :-1.choices.0.finish_reason: {exists: true}
        :-1.choices.0.native_finish_reason: {exists: true}
        :-1.choices.0.logprobs: null
        :-1.choices.0.delta.role: {not: null}
        :-1.choices.0.delta.content: {not: null}
        :-1.choices.0.delta.reasoning_content: {not: null}
        :-1.choices.0.delta.tool_calls: {not: null}

  - {id: usage-unasked, clause: stream.usage, send: {stream: true}, expect: {events: {":-1.usage": {exists: false}}}}
  - id: usage-asked
    clause: stream.usage
    send: {stream: true, stream_options: {include_usage: true}}
    expect: {events: {-2.choices: [], -2.usage.total_tokens: {type: integer}, ":-2.usage": null}}

  - id: calls-in-one-chunk
    clause: stream.whole
    send: *stream-with-tools
    answers: [*reply-with-two-calls]
    expect:
      events:
        -3.choices.0.delta:
          is:
            tool_calls:
              - {id: call_1, type: function, function: {name: greet, arguments: '{"word": "Hello"}'}, index: 0}
              - {id: call_2, type: function, function: {name: greet, arguments: '{"word": "Hello"}'}, index: 1}
        -4.choices.0.delta.content: Hello.
  - id: call-is-complete
    clause: stream.whole
    title: A streamed call has its index, id, type and name, however it was asked for.
    send: *stream-with-tools
    variants:
      required: {tool_choice: required}
      named: {tool_choice: {type: function, function: {name: greet}}}
    expect:
      reply:
        choices.0.message.tool_calls: [{index: 0, id: call_1, type: function, function: {name: greet, arguments: "{}"}}]

  - id: json-in-one-chunk
    clause: stream.whole
    send: {stream: true, response_format: {type: json_object}}
    answers: [{message: {content: '{"word": "Hello"}'}}]
    expect: {events: {-3.choices.0.delta.content: '{"word": "Hello"}'}, job: {stream_progress: {not: true}}}

  - id: text-is-relayed
    clause: stream.relay
    send: {stream: true}
    answers:
      - {message: {content: Hello there., reasoning_content: null}, progress: [{content: "Hello "}, {content: the}]}
    given: *streams-are-relayed
    expect:
      reply: {choices.0.message.content: Hello there.}
      events: {1.choices.0.delta.content: {matches: ^Hello, not: Hello there.}}
  - id: contradiction-is-an-error
    clause: stream.relay
    send: {stream: true}
    answers: [{progress: [{content: "Good "}, {content: "morning "}]}]
    given: *streams-are-relayed
    expect:
      outcome: unserved
      code: ChatStreamDiverged
      reply: {error.type: api_error, error.metadata.request_id: {type: string}}

  - id: early-error-is-json
    clause: stream.errors
    send: {stream: true, temperature: 3}
    given:
      any_of: [refused, {reply: {error: {present: true}}}]
      otherwise: "the request was accepted, so it shows no error"
    expect: {status: 400, headers: {content-type: {contains: json}}}
  - id: fail-fast-is-json
    clause: stream.errors
    workers: five-at-most
    send: {stream: true, horde: {ignore: [$everyone], availability_mode: fail_fast}}
    given: {any_of: [unserved], otherwise: this front did not exclude every worker}
    controls: [{horde: {availability_mode: fail_fast}}]
    expect: unserved
    wire: {status: 503}  # An older guide says that a queued stream is always 200.
  - id: late-error-is-an-event
    clause: stream.errors
    workers: five-at-most
    send: {stream: true, horde: {ignore: [$everyone]}}
    given: {any_of: [unserved], otherwise: this front did not exclude every worker}
    controls: [{}]
    expect:
      outcome: unserved
      status: 200
      headers: {retry-after: {exists: false}}
      events:
        "-1": "[DONE]"
        -2.error.metadata.retry_after: {type: integer}
        -2.choices: {exists: false}
      reply: {choices.0.finish_reason: null}
      observed: {stream.*: {keys_in: [data, comment]}}  # OpenAI's client drops a field `error:` without a word.
    wire: {code: no_eligible_worker}
