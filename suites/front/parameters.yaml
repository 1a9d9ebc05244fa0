# yaml-language-server: $schema=../../fixtures/case.schema.json
# Each range has its last accepted and its first refused values.
anchors:
  - &bad-request {status: 400, code: BadRequest}
  - &unsupported {status: 400, code: UnsupportedChatParameter}
  - &greet-tools [{type: function, function: {name: greet, parameters: {type: object, properties: {}}}}]
  - &no-op-values
    logprobs: false
    top_logprobs: 0
    store: false
    service_tier: auto
    tools: []
    response_format: {type: text}
  - &sampling-values
    temperature: 0
    top_p: 0.5
    frequency_penalty: 2
    presence_penalty: -2
    seed: 0
    reasoning_effort: low
  - &worker-without-features
    bare:
      declares:
        lacks: [seed, reasoning_effort, frequency_penalty, presence_penalty, vision, tools, json_object, json_schema]

cases:
  - {id: temperature-within, clause: params.temperature-range, matrix: {temperature: [0, 2]}, expect: accepted}
  - id: temperature-outside
    clause: params.temperature-range
    matrix: {temperature: [-0.001, 2.001]}
    expect: {<<: *unsupported, param: temperature}

  - {id: top-p-within, clause: params.top-p-range, matrix: {top_p: [0.01, 1]}, expect: accepted}
  - id: top-p-zero
    clause: params.top-p-range
    send: {top_p: 0}
    expect: any
    wire: [accepted, {<<: *bad-request, param: top_p}]
  - id: top-p-outside
    clause: params.top-p-range
    matrix: {top_p: [-0.001, 1.001]}
    expect: {<<: *unsupported, param: top_p}

  - {id: frequency-within, clause: params.penalty-range, matrix: {frequency_penalty: [-2, 2]}, expect: accepted}
  - id: frequency-outside
    clause: params.penalty-range
    matrix: {frequency_penalty: [-2.001, 2.001]}
    expect: {<<: *unsupported, param: frequency_penalty}
  - {id: presence-within, clause: params.penalty-range, matrix: {presence_penalty: [-2, 2]}, expect: accepted}
  - id: presence-outside
    clause: params.penalty-range
    matrix: {presence_penalty: [-2.001, 2.001]}
    expect: {<<: *unsupported, param: presence_penalty}

  - {id: tokens-within, clause: params.token-range, matrix: {max_tokens: [16, 16384]}, expect: accepted}
  - id: tokens-outside
    clause: params.token-range
    matrix: {max_tokens: [0, 15, 16385]}
    expect: {<<: *unsupported, param: max_tokens}
  - id: completion-tokens-within
    clause: params.token-range
    send: {max_tokens: $omit}
    matrix: {max_completion_tokens: [16, 16384]}
    expect: accepted
  - id: completion-tokens-outside
    clause: params.token-range
    send: {max_tokens: $omit}
    matrix: {max_completion_tokens: [0, 15, 16385]}
    controls: [{max_tokens: $omit, max_completion_tokens: 16}]
    expect: {<<: *unsupported, param: max_completion_tokens}

  - {id: limits-equal, clause: params.token-agree, send: {max_completion_tokens: 16}, expect: accepted}
  - id: limits-differ
    clause: params.token-agree
    send: {max_completion_tokens: 17}
    controls: [{max_completion_tokens: 16}]
    expect: {status: 400, code: ChatRequestConflict}
    wire: {param: max_completion_tokens}

  - id: limit-as-asked
    clause: params.token-default
    title: No limit is 512, which is also the most that our workers take.
    matrix: {max_tokens: [$omit, 512]}
    expect: {job: {max_length: 512}, reply: {x_horde.context_adjustments.0: {exists: false}}}
  - id: limit-lowered
    clause: params.token-default
    send: {max_tokens: 513}
    expect:
      job: {max_length: 512}
      reply: {x_horde.context_adjustments.0: {is: {from: 513, to: 512, reason: worker_max_length}}}

  - {id: n-one, clause: params.n, send: {n: 1}, expect: accepted}
  - {id: n-other, clause: params.n, matrix: {n: [0, 2]}, controls: [{n: 1}], expect: {<<: *unsupported, param: n}}

  - id: stop-within
    clause: params.stop
    variants: {text: {stop: END}, four: {stop: [a, b, c, d]}}
    expect: accepted
  - id: stop-five
    clause: params.stop
    send: {stop: [a, b, c, d, e]}
    controls: [{stop: [a, b, c, d]}]
    expect: {<<: *unsupported, param: stop}

  - id: effort-known
    clause: params.reasoning-effort
    matrix: {reasoning_effort: [none, minimal, low, medium, high, xhigh]}
    expect: accepted
  - id: effort-unknown
    clause: params.reasoning-effort
    matrix: {reasoning_effort: [max, HIGH]}
    controls: [{reasoning_effort: high}]
    expect: {status: 400, param: reasoning_effort}
    wire: *bad-request

  - id: number-type
    clause: params.types
    matrix: {temperature: ["1", true]}
    expect: {<<: *bad-request, param: temperature}
  - id: limit-type
    clause: params.types
    matrix: {max_tokens: [16.0, "16"]}
    expect: {<<: *bad-request, param: max_tokens}
  - id: seed-type
    clause: params.types
    send: {seed: 16.0}
    controls: [{seed: 16}]
    expect: {<<: *bad-request, param: seed}
  - id: n-type
    clause: params.types
    matrix: {n: [1.0, true]}
    controls: [{n: 1}]
    expect: {<<: *bad-request, param: n}
  - id: stream-type
    clause: params.types
    send: {stream: 1}
    controls: [{stream: true}]
    expect: {<<: *bad-request, param: stream}
  - id: null-is-omission
    clause: params.types
    send:
      max_completion_tokens: null
      temperature: null
      top_p: null
      frequency_penalty: null
      presence_penalty: null
      n: null
      stop: null
      seed: null
      reasoning_effort: null
      tool_choice: null
      parallel_tool_calls: null
      response_format: null
      stream: null
      stream_options: null
      user: null
      metadata: null
    expect: accepted
  - id: generated-valid-parameters
    clause: params.types
    title: Any valid parameters are accepted.
    generate: valid-parameters
    expect: accepted
  - id: generated-invalid-parameters
    clause: params.types
    title: Any value of the wrong type or range is refused.
    generate: invalid-parameters
    expect: refused
    wire: {status: 400}

  - {id: unknown-top-k, clause: params.unknown, matrix: {top_k: [40, null]}, expect: {<<: *unsupported, param: top_k}}
  - id: unknown-parameter
    clause: params.unknown
    variants:
      logit_bias: {logit_bias: {}}
      functions: {functions: []}
      modalities: {modalities: [text]}
      min_p: {min_p: 0.1}
    expect: *unsupported

  - id: idle-values
    clause: params.no-ops
    variants:
      stated: *no-op-values
      otherwise: {logprobs: null, top_logprobs: null, service_tier: default, tools: null}
    expect: accepted
  - id: logprobs-on
    clause: params.no-ops
    send: {logprobs: true}
    controls: [*no-op-values]
    expect: {<<: *unsupported, param: logprobs}
  - id: top-logprobs-on
    clause: params.no-ops
    matrix: {top_logprobs: [1, false]}
    controls: [*no-op-values]
    expect: {<<: *unsupported, param: top_logprobs}
  - id: store-on
    clause: params.no-ops
    matrix: {store: [true, null]}
    controls: [*no-op-values]
    expect: {<<: *unsupported, param: store}
  - id: tier-other
    clause: params.no-ops
    matrix: {service_tier: [flex, null]}
    controls: [*no-op-values]
    expect: {<<: *unsupported, param: service_tier}

  - id: stream-options-streamed
    clause: params.stream-options
    send: {stream: true, stream_options: {include_usage: true}}
    expect: accepted
  - id: stream-options-unstreamed
    clause: params.stream-options
    send: {stream: true, stream_options: {include_usage: true}}
    matrix: {stream: [$omit, false]}
    controls: [{stream: true, stream_options: {include_usage: true}}]
    expect: {<<: *bad-request, param: stream_options}
  - id: stream-options-unknown
    clause: params.stream-options
    send: {stream: true, stream_options: {verbose: true}}
    controls: [{stream: true, stream_options: {include_usage: true}}]
    expect: {status: 400, param: stream_options.verbose}
    wire: *bad-request

  - id: annotated
    clause: params.annotations
    send: {user: someone, metadata: {purpose: conformance}}
    expect: accepted
  - id: annotations-largest
    clause: params.annotations
    variants:
      user: {user: {$repeat: u, times: 256}}
      pairs: {metadata: {$repeat: {key$n: value}, times: 16}}
      key: {metadata: {kkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkk: value}}
      value: {metadata: {key: {$repeat: v, times: 512}}}
    expect: any
    wire: accepted
  - id: annotations-too-large
    clause: params.annotations
    variants:
      user: {user: {$repeat: u, times: 257}}
      pairs: {metadata: {$repeat: {key$n: value}, times: 17}}
      key: {metadata: {kkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkk: value}}
      value: {metadata: {key: {$repeat: v, times: 513}}}
    expect: any
    wire: *bad-request

  - id: feature-needs-worker
    clause: params.features
    title: A worker that does not declare the feature polls first and gets nothing.
    workers: *worker-without-features
    variants:
      seed: {seed: 0}
      reasoning_effort: {reasoning_effort: none}
      frequency_penalty: {frequency_penalty: 0.5}
      presence_penalty: {presence_penalty: -0.5}
      tools: {tools: *greet-tools}
      json_object: {response_format: {type: json_object}}
      json_schema: {response_format: {type: json_schema, json_schema: {name: any, schema: {type: object}}}}
      vision:
        messages:
          - role: user
            content:
              - {type: text, text: Say hello.}
              - {type: image_url, image_url: {url: $tiny_image}}
    expect: {worker: {id: {not: $bare}}}
  - id: tools-with-format-need-worker
    clause: params.features
    workers: {bare: {declares: {lacks: [tools_with_response_format]}}}
    send: {tools: *greet-tools, response_format: {type: json_object}}
    controls: [{tools: *greet-tools}]
    expect: {worker: {id: {not: $bare}}}
  - id: zero-penalty-needs-none
    clause: params.features
    workers: *worker-without-features
    send: {frequency_penalty: 0, presence_penalty: 0}
    first: [$bare]
    expect: {worker: {id: $bare}}

  - {id: context-by-default, clause: params.context-default, expect: {job: {max_context_length: 2048}}}

  - id: worker-gets-defaults
    clause: params.worker-defaults
    expect:
      job:
        temperature: 1
        top_p: 1
        frequency_penalty: 0
        presence_penalty: 0
        rep_pen: 1
        top_k: 0
        min_p: 0
        reasoning_effort: medium
  - id: worker-gets-values
    clause: params.worker-defaults
    send: {<<: *sampling-values, stop: END, user: someone}
    expect: {job: {<<: *sampling-values, stop_sequence: [END], user: {exists: false}, horde: {exists: false}}}
  - id: worker-gets-no-effort
    clause: params.worker-defaults
    workers: {everyone: {count: all, declares: {lacks: [reasoning_effort]}}}
    expect: {job: {reasoning_effort: {exists: false}}}
