# yaml-language-server: $schema=../../fixtures/case.schema.json
anchors:
  - &unsupported {status: 400, code: UnsupportedChatParameter}
  - &user-message {role: user, content: Hi.}
  - &numbered-tool {type: function, function: {name: tool_$n}}
  - &numbered-call {id: call_$n, type: function, function: {name: greet, arguments: "{}"}}
  - &numbered-result {role: tool, tool_call_id: call_$n, content: Done.}
  - &schema-ten-deep
    items: {items: {items: {items: {items: {items: {items: {items: {items: {items: {type: string}}}}}}}}}}
  # The colon keeps each copy from the backend, and the stall keeps it open.
  - &held-open {clause: limits.inflight, needs: [heavy], send: {model: "$model:x"}, stall: 2}

cases:
  - {id: largest-body, clause: limits.body, needs: [heavy], pad_to: $max_body_bytes, expect: accepted}
  - id: body-too-large
    clause: limits.body
    needs: [heavy]
    send: {model: "$model:x"}
    pad_to: $above_max_body_bytes
    expect: {status: 413, code: RequestTooLarge, param: null}
  - id: body-too-slow
    clause: limits.body
    title: A proxy that buffers uploads hides this limit.
    needs: [heavy]
    send: {model: "$model:x"}
    stall: 32
    expect: any
    wire: {status: 408, code: RequestBodyTimeout, headers: {x-should-retry: {exists: false}}}

  - id: most-messages
    clause: limits.messages
    send: {messages: {$repeat: [*user-message], times: $max_messages}}
    expect: accepted
  - id: too-many-messages
    clause: limits.messages
    send: {messages: {$repeat: [*user-message], times: $above_max_messages}}
    expect: {<<: *unsupported, param: messages}
  - id: most-text
    clause: limits.messages
    needs: [heavy]
    send: {messages: [{role: user, content: {$repeat: a, times: $max_text_bytes}}]}
    expect: accepted
  - id: too-much-text
    clause: limits.messages
    needs: [heavy]
    send: {messages: [{role: user, content: {$repeat: a, times: $above_max_text_bytes}}]}
    expect: {<<: *unsupported, param: messages}

  - id: tools-within
    clause: limits.tools
    variants:
      count: {tools: {$repeat: [*numbered-tool], times: 128}}
      size: {tools: [{type: function, function: {name: greet, description: {$repeat: a, times: 262000}}}]}
      depth: {tools: [{type: function, function: {name: greet, parameters: *schema-ten-deep}}]}
      calls:
        messages:
          - *user-message
          - {role: assistant, tool_calls: {$repeat: [*numbered-call], times: 128}}
          - {$repeat: [*numbered-result], times: 128}
      id:
        messages:
          - *user-message
          - {role: assistant, tool_calls: [{<<: *numbered-call, id: {$repeat: a, times: 256}}]}
          - {<<: *numbered-result, tool_call_id: {$repeat: a, times: 256}}
    expect: accepted
  - id: tools-beyond
    clause: limits.tools
    variants:
      count: {tools: {$repeat: [*numbered-tool], times: 129}}
      size: {tools: [{type: function, function: {name: greet, description: {$repeat: a, times: 262144}}}]}
      depth: {tools: [{type: function, function: {name: greet, parameters: {items: *schema-ten-deep}}}]}
    controls: [{tools: [{type: function, function: {name: greet}}]}]
    expect: *unsupported
  - id: calls-beyond
    clause: limits.tools
    variants:
      calls:
        messages:
          - *user-message
          - {role: assistant, tool_calls: {$repeat: [*numbered-call], times: 129}}
          - {$repeat: [*numbered-result], times: 129}
      id:
        messages:
          - *user-message
          - {role: assistant, tool_calls: [{<<: *numbered-call, id: {$repeat: a, times: 257}}]}
          - {<<: *numbered-result, tool_call_id: {$repeat: a, times: 257}}
    expect: {status: 400}

  - <<: *held-open
    id: most-open-requests
    parallel: {count: $open_requests}
    given: {any_of: [refused, {status: 503}], otherwise: a colon id is not refused}
    expect: {status: 404}
  - <<: *held-open
    id: one-more-is-turned-away
    title: A proxy that buffers uploads hides this limit.
    parallel: {count: $above_open_requests, at_least: 1}
    expect: any
    wire: {status: 503}
  - <<: *held-open
    id: one-more-may-retry
    title: A proxy that buffers uploads hides this limit.
    parallel: {count: $above_open_requests, at_least: 1}
    given: {any_of: [{status: 503}], otherwise: "no request was turned away; state the limit with --deployment"}
    expect:
      outcome: refused
      status: 503
      code: FrontAtCapacity
      headers: {retry-after: 5, x-should-retry: {exists: false}}
    wire: {status: 503}
