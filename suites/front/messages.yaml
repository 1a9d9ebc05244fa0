# yaml-language-server: $schema=../../fixtures/case.schema.json
anchors:
  - &bad-request {status: 400, code: BadRequest}
  - &unsupported {status: 400, code: UnsupportedChatParameter}
  - &user-message {role: user, content: Say hello.}
  - &text-part {type: text, text: Say hello.}
  - &image-part {type: image_url, image_url: {url: $tiny_image}}
  - &greet-call {id: call_1, type: function, function: {name: greet, arguments: "{}"}}
  - &assistant-calls
    role: assistant
    content: null
    tool_calls: [{id: call_1, type: function, function: {name: greet, arguments: "{}"}}]
  - &assistant-calls-twice
    role: assistant
    tool_calls:
      - {id: call_1, type: function, function: {name: greet, arguments: "{}"}}
      - {id: call_2, type: function, function: {name: greet, arguments: "{}"}}
  - &tool-result {role: tool, tool_call_id: call_1, content: Done.}
  - &valid-tool-history
    messages:
      - {role: user, content: Say hello.}
      - role: assistant
        content: null
        tool_calls: [{id: call_1, type: function, function: {name: greet, arguments: "{}"}}]
      - {role: tool, tool_call_id: call_1, content: Done.}
  - &extra-keys-everywhere
    messages:
      - role: user
        content:
          - {type: text, text: Say hello., extra: 1}
          - {type: image_url, image_url: {url: $tiny_image, extra: 1}}
      - role: assistant
        content: null
        tool_calls: [{id: call_1, type: function, function: {name: greet, arguments: "{}", extra: 1}, index: 0}]
        refusal: null
        annotations: []
      - {role: tool, tool_call_id: call_1, content: Done., name: greet}
    tools: [{type: function, extra: 1, function: {name: greet, extra: 1}}]
    tool_choice: {type: function, extra: 1, function: {name: greet, extra: 1}}

cases:
  - id: no-messages
    clause: messages.required
    matrix: {messages: [$omit, []]}
    expect: {<<: *bad-request, param: messages}

  - id: five-roles
    clause: messages.roles
    send:
      messages:
        - {role: system, content: Be brief.}
        - {role: developer, content: Be kind.}
        - *user-message
        - *assistant-calls
        - *tool-result
    expect: accepted
  - id: other-role
    clause: messages.roles
    variants:
      function: {messages: [*user-message, {role: function, content: Done.}]}
      capital: {messages: [*user-message, {role: User, content: Say hello.}]}
    expect: {<<: *unsupported, param: "messages[1].role"}
  - id: developer-is-system
    clause: messages.roles
    send: {messages: [{role: developer, content: Be kind.}, *user-message]}
    expect: {job: {messages.0.role: system}}

  - id: content-forms
    clause: messages.content
    variants:
      parts: {messages: [{role: user, content: [*text-part, *text-part]}]}
      null-beside-calls: {messages: [*user-message, *assistant-calls, *tool-result]}
      absent-beside-calls: {messages: [*user-message, {role: assistant, tool_calls: [*greet-call]}, *tool-result]}
    expect: accepted
  - id: content-lacking
    clause: messages.content
    variants:
      "null": {messages: [{role: user, content: null}, *user-message]}
      absent: {messages: [{role: user}, *user-message]}
      no-parts: {messages: [{role: user, content: []}, *user-message]}
      assistant: {messages: [{role: assistant, content: null}, *user-message]}
    expect: {<<: *bad-request, param: "messages[0].content"}

  - id: parts-allowed
    clause: messages.part-types
    send:
      messages:
        - {role: system, content: [*text-part]}
        - {role: user, content: [*text-part, *image-part]}
    expect: accepted
  - id: image-outside-user
    clause: messages.part-types
    send: {messages: [{role: system, content: [*text-part, *image-part]}, *user-message]}
    expect: {<<: *unsupported, param: "messages[0].content[1].type=image_url"}
  - id: other-part
    clause: messages.part-types
    send: {messages: [{role: user, content: [*text-part, {type: input_audio}]}]}
    expect: {<<: *unsupported, param: "messages[0].content[1].type=input_audio"}

  - id: extra-keys-accepted
    clause: messages.extra-keys
    send: *extra-keys-everywhere
    expect: accepted
  - id: extra-keys-dropped
    clause: messages.extra-keys
    send: *extra-keys-everywhere
    expect:
      job:
        messages.0.content.*.extra: {exists: false}
        messages.1: {keys_in: [role, content, tool_calls]}
        messages.1.tool_calls: [*greet-call]
        messages.2: {keys_in: [role, content, tool_call_id]}
        tools.0.extra: {exists: false}
        tools.0.function.extra: {exists: false}
  - id: extra-keys-native
    clause: messages.extra-keys
    route: native
    send: {messages: [{<<: *user-message, refusal: null}]}
    expect: {status: 400}

  - id: calls-from-user
    clause: tools.calls-role
    send: {messages: [{<<: *user-message, tool_calls: [*greet-call]}, *tool-result]}
    controls: [*valid-tool-history]
    expect: {<<: *unsupported, param: "messages[0].tool_calls"}
  - id: answer-without-id
    clause: tools.calls-role
    send: {messages: [*user-message, *assistant-calls, {role: tool, content: Done.}]}
    controls: [*valid-tool-history]
    expect: {<<: *bad-request, param: "messages[2].tool_call_id"}

  - id: history-allowed
    clause: tools.history
    variants:
      any-order:
        messages: [*user-message, *assistant-calls-twice, {<<: *tool-result, tool_call_id: call_2}, *tool-result]
      id-again: {messages: [*user-message, *assistant-calls, *tool-result, *assistant-calls, *tool-result]}
    expect: accepted
  - id: history-interrupted
    clause: tools.history
    send: {messages: [*user-message, *assistant-calls, *user-message]}
    controls: [*valid-tool-history]
    expect: {<<: *unsupported, param: "messages[2].role"}
  - id: history-unasked
    clause: tools.history
    send: {messages: [*user-message, *tool-result]}
    controls: [*valid-tool-history]
    expect: {<<: *unsupported, param: "messages[1].role"}
  - id: history-answered-twice
    clause: tools.history
    send: {messages: [*user-message, *assistant-calls, *tool-result, *tool-result]}
    controls: [*valid-tool-history]
    expect: {<<: *unsupported, param: "messages[3].role"}
  - id: history-unknown-id
    clause: tools.history
    send: {messages: [*user-message, *assistant-calls, {<<: *tool-result, tool_call_id: call_9}]}
    controls: [*valid-tool-history]
    expect: {<<: *unsupported, param: "messages[2].tool_call_id"}
  - id: history-id-twice
    clause: tools.history
    send: {messages: [*user-message, {<<: *assistant-calls, tool_calls: [*greet-call, *greet-call]}, *tool-result]}
    controls: [*valid-tool-history]
    expect: {<<: *unsupported, param: "messages[1].tool_calls"}
  - id: history-left-open
    clause: tools.history
    send: {messages: [*user-message, *assistant-calls-twice, *tool-result]}
    controls: [*valid-tool-history]
    expect: {<<: *unsupported, param: messages}
