# yaml-language-server: $schema=../fixtures/case.schema.json
# What best_effort waives. For each case, some of our own workers declare less than usual.
anchors:
  - &waived-by-best-effort
    clause: conformance
    title: A worker without the guarantee gets the job under best_effort, and not by default.
    steps:
      - &lax-worker-serves
        send: {horde: {conformance: best_effort}}
        first: [$lax]
        expect: {worker: {id: $lax}}
      - &lax-worker-is-passed-over
        controls: [{horde: {conformance: best_effort}}]
        expect: {worker: {id: {not: $lax}}}

  - &greet-tools [{type: function, function: {name: greet, parameters: {type: object, properties: {}}}}]

cases:
  - id: waives-overflow-refusal
    clause: conformance
    title: A worker without the guarantee gets the job under best_effort, and not under strict, stated or not.
    workers: {lax: {declares: {lacks: [prompt_overflow_refused]}}}
    steps:
      - *lax-worker-serves
      - *lax-worker-is-passed-over
      - {<<: *lax-worker-is-passed-over, send: {horde: {conformance: strict}}}

  - <<: *waived-by-best-effort
    id: waives-tool-choice
    workers: {lax: {declares: {lacks: [tool_choice_enforced]}}}
    shapes:
      required: {tools: *greet-tools, tool_choice: required}

  - <<: *waived-by-best-effort
    id: waives-schema
    workers: {lax: {declares: {lacks: [structured_output_enforced]}}}
    shapes:
      strict-schema:
        response_format:
          type: json_schema
          json_schema:
            name: nothing
            strict: true
            schema: {type: object, properties: {}, required: [], additionalProperties: false}

  - id: strict-finds-nobody
    clause: conformance
    title: Where no worker has the guarantee, strict is not served and best_effort is.
    workers: {everyone: {count: all, declares: {lacks: [prompt_overflow_refused]}}}
    controls: [{horde: {conformance: best_effort}}]
    expect: unserved
    wire: {status: 404, code: no_worker_supports_features}

  - id: best-effort-keeps-features
    clause: conformance
    title: best_effort waives no feature.
    shows: accepted
    workers: {everyone: {count: all, declares: {lacks: [tools]}}}
    send: {horde: {conformance: best_effort}, tools: *greet-tools}
    controls: [{horde: {conformance: best_effort}}]
    expect: unserved
    wire: {status: 404, code: no_worker_supports_features}
