# yaml-language-server: $schema=../../fixtures/case.schema.json
anchors:
  - &unsupported {status: 400, code: UnsupportedChatParameter}
  - &conflict {status: 400, code: ChatRequestConflict}
  - &greet {type: function, function: {name: greet}}
  - &wave {type: function, function: {name: wave}}
  - &two-tools {tools: [{type: function, function: {name: greet}}, {type: function, function: {name: wave}}]}
  - &greet-call {id: call_1, type: function, function: {name: greet, arguments: "{}"}}
  # Three schemas that `strict` does not allow, and two requests with one that it does.
  - &open-schema {type: object, properties: {word: {type: string}}, required: [word], additionalProperties: true}
  - &schema-with-optional-key
    {type: object, properties: {word: {type: string}}, required: [], additionalProperties: false}
  - &schema-open-inside
    type: object
    properties:
      word:
        type: array
        items: {type: object, properties: {word: {type: string}}, required: [word], additionalProperties: true}
    required: [word]
    additionalProperties: false
  - &strict-tool
    tools:
      - type: function
        function:
          name: greet
          strict: true
          parameters: {type: object, properties: {word: {type: string}}, required: [word], additionalProperties: false}
  - &strict-format
    response_format:
      type: json_schema
      json_schema:
        name: greeting
        strict: true
        schema: {type: object, properties: {word: {type: string}}, required: [word], additionalProperties: false}
  - &described-format
    response_format: {type: json_schema, json_schema: {name: any, schema: {}, description: Any., strict: false}}
  - &first-reply-rejected {jobs: 2, submits.0.status: 400}

cases:
  - id: tool-names
    clause: tools.shape
    variants:
      shortest: {tools: [{type: function, function: {name: a}}]}
      longest:
        tools:
          - type: function
            function: {name: {$repeat: Az0_-bcd, times: 8}, description: Greets., parameters: {}, strict: false}
    expect: accepted
  - id: tool-malformed
    clause: tools.shape
    variants:
      empty-name: {tools: [{type: function, function: {name: ""}}]}
      long-name: {tools: [{type: function, function: {name: {$repeat: a, times: 65}}}]}
      spaced-name: {tools: [{type: function, function: {name: say hello}}]}
      other-type: {tools: [{<<: *greet, type: retrieval}]}
      no-function: {tools: [{type: function}]}
      arguments:
        messages:
          - {role: user, content: Say hello.}
          - {role: assistant, tool_calls: [{<<: *greet-call, function: {name: greet, arguments: {}}}]}
          - {role: tool, tool_call_id: call_1, content: Done.}
    controls: [*two-tools]
    expect: {status: 400}
    wire: {code: BadRequest}

  - id: choices
    clause: tools.choice
    send: *two-tools
    variants:
      none: {tool_choice: none}
      auto: {tool_choice: auto}
      required: {tool_choice: required}
      named: {tool_choice: *wave}
    expect: accepted
  - id: choice-unknown
    clause: tools.choice
    send: {<<: *two-tools, tool_choice: any}
    controls: [*two-tools]
    expect: {status: 400}
  - id: choice-without-tools
    clause: tools.choice
    matrix: {tool_choice: [none, auto]}
    expect: {<<: *conflict, param: tool_choice}
  - id: parallel-without-tools
    clause: tools.choice
    matrix: {parallel_tool_calls: [true, false]}
    expect: {<<: *conflict, param: parallel_tool_calls}
  - id: choice-not-offered
    clause: tools.choice
    send: {tools: [*greet], tool_choice: *wave}
    controls: [{<<: *two-tools, tool_choice: *wave}]
    stop: cap
    expect: *conflict
    wire: {param: null}

  - id: schemas-allowed
    clause: tools.strict-schema
    variants:
      strict-tool: *strict-tool
      strict-format: *strict-format
      lax-tool: {tools: [{type: function, function: {name: greet, parameters: *schema-open-inside}}]}
      lax-format:
        response_format: {type: json_schema, json_schema: {name: greeting, schema: *schema-with-optional-key}}
    expect: accepted
  - id: strict-tool-open
    clause: tools.strict-schema
    variants:
      open: {tools: [{type: function, function: {name: greet, strict: true, parameters: *open-schema}}]}
      optional:
        tools: [{type: function, function: {name: greet, strict: true, parameters: *schema-with-optional-key}}]
      inside: {tools: [{type: function, function: {name: greet, strict: true, parameters: *schema-open-inside}}]}
    controls: [*strict-tool]
    expect: {<<: *unsupported, param: "tools[0].function.parameters"}
  - id: strict-format-open
    clause: tools.strict-schema
    send: *strict-format
    variants:
      open: {response_format: {json_schema: {schema: *open-schema}}}
      inside: {response_format: {json_schema: {schema: *schema-open-inside}}}
    controls: [*strict-format]
    expect: {<<: *unsupported, param: response_format}

  - id: none-offers-nothing
    clause: tools.choice-kept
    send: {<<: *two-tools, tool_choice: none}
    expect: {job: {tools: {exists: false}}, reply: {choices.0.message.tool_calls: {exists: false}}}
  - id: required-gets-a-call
    clause: tools.choice-kept
    title: The worker's first reply has no call, and does not reach the client.
    send: {<<: *two-tools, tool_choice: required}
    answers: [{message: {content: Hello., tool_calls: null}}, {}]
    expect: {reply: {choices.0.message.tool_calls: {length: 1}}, observed: *first-reply-rejected}
  - id: forced-gets-that-call
    clause: tools.choice-kept
    title: The worker's first reply calls the other function, and does not reach the client.
    send: {<<: *two-tools, tool_choice: *wave}
    answers: [{message: {tool_calls: [*greet-call]}}, {}]
    expect:
      job: {tools: {length: 1}, tool_choice: required}
      reply: {choices.0.message.tool_calls.*.function.name: wave, choices.0.finish_reason: stop}
      observed: *first-reply-rejected
  - id: serial-gets-first-call
    clause: tools.choice-kept
    send: {<<: *two-tools, parallel_tool_calls: false}
    answers: [{message: {content: null, tool_calls: [*greet-call, {<<: *greet-call, id: call_2}]}}]
    expect: {reply: {choices.0.message.tool_calls: {length: 1}, choices.0.message.tool_calls.0.id: call_1}}

  - id: formats
    clause: format.shape
    variants:
      json_object: {response_format: {type: json_object}}
      json_schema: *described-format
    expect: accepted
  - id: format-unknown
    clause: format.shape
    send: {response_format: {type: yaml}}
    controls: [*described-format]
    expect: {status: 400}
  - id: format-without-schema
    clause: format.shape
    send: {response_format: {type: json_schema, json_schema: {name: any}}}
    controls: [*described-format]
    expect: {status: 400, param: response_format.json_schema.schema}
    wire: {code: BadRequest}
  - id: format-unknown-key
    clause: format.shape
    send: *described-format
    matrix: {response_format.json_schema.schema_: [{}]}
    controls: [*described-format]
    expect: {status: 400, param: response_format.json_schema.schema_}
    wire: {code: BadRequest}

  - id: schema-is-kept
    clause: format.kept
    title: The worker's first reply breaks the schema, and does not reach the client.
    send: *strict-format
    answers: [{message: {content: '{"word": 1}'}}, {message: {content: '{"word": "Hello"}'}}]
    expect: {reply: {choices.0.message.content: '{"word": "Hello"}'}, observed: *first-reply-rejected}
  - id: calls-need-no-json
    clause: format.kept
    send: {<<: *two-tools, response_format: {type: json_object}}
    answers: [{message: {content: null, tool_calls: [*greet-call]}}]
    expect: {reply: {choices.0.message.tool_calls: {length: 1}}, observed: {jobs: 1}}
