# yaml-language-server: $schema=../../fixtures/case.schema.json
anchors:
  - &bad {status: 400, code: BadRequest}
  - &unsupported {status: 400, code: UnsupportedChatParameter}
  - &user {role: user, content: Say hello.}
  - &text {type: text, text: Say hello.}
  - &call {id: call_1, type: function, function: {name: greet, arguments: "{}"}}
  - &asks {role: assistant, content: null, tool_calls: [*call]}
  - &asks-twice {role: assistant, tool_calls: [*call, {<<: *call, id: call_2}]}
  - &answers {role: tool, tool_call_id: call_1, content: Done.}
  - &round [{messages: [*user, *asks, *answers]}]
  - &history {clause: tools.history, controls: *round}

cases:
  - {id: no-messages, clause: messages.required, matrix: {messages: [$omit, []]}, expect: {<<: *bad, param: messages}}

  - id: five-roles
    clause: messages.roles
    send:
      messages:
        - {role: system, content: Be brief.}
        - &developer {role: developer, content: Be kind.}
        - *user
        - *asks
        - *answers
    expect: accepted
  - id: other-role
    clause: messages.roles
    variants:
      function: {messages: [*user, {role: function, content: Done.}]}
      capital: {messages: [*user, {role: User, content: Say hello.}]}
    expect: {<<: *unsupported, param: "messages[1].role"}
  - id: developer-is-system
    clause: messages.roles
    send: {messages: [*developer, *user]}
    expect: {job: {messages.0.role: system}}

  - id: content-forms
    clause: messages.content
    variants:
      parts: {messages: [{role: user, content: [*text, *text]}]}
      null-beside-calls: {messages: [*user, *asks, *answers]}
      absent-beside-calls: {messages: [*user, {role: assistant, tool_calls: [*call]}, *answers]}
    expect: accepted
  - id: content-lacking
    clause: messages.content
    variants:
      "null": {messages: [{role: user, content: null}, *user]}
      absent: {messages: [{role: user}, *user]}
      no-parts: {messages: [{role: user, content: []}, *user]}
      assistant: {messages: [{role: assistant, content: null}, *user]}
    expect: {<<: *bad, param: "messages[0].content"}

  - id: parts-allowed
    clause: messages.part-types
    send:
      messages:
        - {role: system, content: [*text]}
        - {role: user, content: [*text, &image {type: image_url, image_url: {url: $tiny_image}}]}
    expect: accepted
  - id: image-outside-user
    clause: messages.part-types
    send: {messages: [{role: system, content: [*text, *image]}, *user]}
    expect: {<<: *unsupported, param: "messages[0].content[1].type=image_url"}
  - id: other-part
    clause: messages.part-types
    send: {messages: [{role: user, content: [*text, {type: input_audio}]}]}
    expect: {<<: *unsupported, param: "messages[0].content[1].type=input_audio"}

  - id: extra-keys-accepted
    clause: messages.extra-keys
    send: &extras
      messages:
        - {role: user, content: [{<<: *text, extra: 1}, {type: image_url, image_url: {url: $tiny_image, extra: 1}}]}
        - <<: *asks
          refusal: null
          annotations: []
          tool_calls: [{<<: *call, index: 0, function: {name: greet, arguments: "{}", extra: 1}}]
        - {<<: *answers, name: greet}
      tools: [{type: function, extra: 1, function: {name: greet, extra: 1}}]
      tool_choice: {type: function, extra: 1, function: {name: greet, extra: 1}}
    expect: accepted
  - id: extra-keys-dropped
    clause: messages.extra-keys
    send: *extras
    expect:
      job:
        messages.0.content.*.extra: {exists: false}
        messages.1: {keys_in: [role, content, tool_calls]}
        messages.1.tool_calls: [*call]
        messages.2: {keys_in: [role, content, tool_call_id]}
        tools.0.extra: {exists: false}
        tools.0.function.extra: {exists: false}
  - id: extra-keys-native
    clause: messages.extra-keys
    route: native
    send: {messages: [{<<: *user, refusal: null}]}
    expect: {status: 400}

  - id: calls-from-user
    clause: tools.calls-role
    send: {messages: [{<<: *user, tool_calls: [*call]}, *answers]}
    controls: *round
    expect: {<<: *unsupported, param: "messages[0].tool_calls"}
  - id: answer-without-id
    clause: tools.calls-role
    send: {messages: [*user, *asks, {role: tool, content: Done.}]}
    controls: *round
    expect: {<<: *bad, param: "messages[2].tool_call_id"}

  - id: history-allowed
    clause: tools.history
    variants:
      any-order: {messages: [*user, *asks-twice, {<<: *answers, tool_call_id: call_2}, *answers]}
      id-again: {messages: [*user, *asks, *answers, *asks, *answers]}
    expect: accepted
  - <<: *history
    id: history-interrupted
    send: {messages: [*user, *asks, *user]}
    expect: {<<: *unsupported, param: "messages[2].role"}
  - <<: *history
    id: history-unasked
    send: {messages: [*user, *answers]}
    expect: {<<: *unsupported, param: "messages[1].role"}
  - <<: *history
    id: history-answered-twice
    send: {messages: [*user, *asks, *answers, *answers]}
    expect: {<<: *unsupported, param: "messages[3].role"}
  - <<: *history
    id: history-unknown-id
    send: {messages: [*user, *asks, {<<: *answers, tool_call_id: call_9}]}
    expect: {<<: *unsupported, param: "messages[2].tool_call_id"}
  - <<: *history
    id: history-id-twice
    send: {messages: [*user, {<<: *asks, tool_calls: [*call, *call]}, *answers]}
    expect: {<<: *unsupported, param: "messages[1].tool_calls"}
  - <<: *history
    id: history-left-open
    send: {messages: [*user, *asks-twice, *answers]}
    expect: {<<: *unsupported, param: messages}
