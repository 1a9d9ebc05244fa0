# yaml-language-server: $schema=../../fixtures/case.schema.json
anchors:
  - &hot {temperature: 3}
  - &too-long {messages: [{role: user, content: $long_prompt}], horde: {context_fit: reject, max_context_length: 80}}
  - &order {clause: errors.order, expect: any}
  - &nobody
    workers: five-at-most
    send: {horde: {ignore: [$everyone]}}
    given: {any_of: [unserved], otherwise: this front did not exclude every worker}
  - &fail-fast
    <<: *nobody
    send: {horde: {ignore: [$everyone], availability_mode: fail_fast}}
    controls: [{horde: {availability_mode: fail_fast}}]
  - &an-error
    given:
      any_of: [refused, {reply: {error: {present: true}}}]
      otherwise: "the request was accepted, so it shows no error"
  - &names-job {error.metadata.request_id: {type: string}}
  - &gap
    expect:
      outcome: unserved
      status: 404
      code: no_worker_supports_features
      param: null
      within: 15
      headers: {retry-after: {exists: false}}
  - &tools [{type: function, function: {name: greet}}]

cases:
  - <<: *an-error
    id: envelope
    clause: errors.envelope
    variants: &kinds {value: *hot, colon: {model: "$model:x"}, backend: {horde: {max_kudos: 1}}}
    expect:
      outcome: refused
      observed: {status: {not: 422}}
      reply:
        error.message: {type: string}
        error.type: {type: string}
        error.param: {exists: true}
        error.code: {exists: true}
        error.metadata:
          keys_in: [request_id, rc, retry_after, submit_outcome, operation_key, kudos_estimate, max_kudos]
    wire: &their-codes [{code: UnsupportedChatParameter}, {code: model_not_found}, {code: max_kudos_exceeded}]

  - {id: type-of-400, clause: errors.type, send: *hot, expect: any, wire: {reply: {error.type: invalid_request_error}}}
  - id: type-of-401
    clause: errors.type
    headers: {Authorization: Basic abc}
    expect: any
    wire: {status: 401, reply: {error.type: authentication_error}}
  - id: type-of-404
    clause: errors.type
    send: {model: "$model:x"}
    expect: any
    wire: {reply: {error.type: not_found_error}}
  - {<<: *fail-fast, id: type-of-503, clause: errors.type, expect: unserved, wire: {reply: {error.type: api_error}}}

  - &bad-json
    id: not-json
    clause: errors.bad-json
    raw: '{"model": "$model",'
    expect: {status: 400, code: BadRequest, param: null}
  - {<<: *bad-json, id: not-an-object, raw: "[]"}
  - <<: *bad-json
    id: json-nan
    raw: '{"model": "$model:x", "messages": [{"role": "user", "content": "Hi"}], "top_p": NaN}'
  - <<: *bad-json
    id: json-infinity
    raw: '{"model": "$model:x", "messages": [{"role": "user", "content": "Hi"}], "top_p": Infinity}'
  - <<: *bad-json
    id: json-minus-infinity
    raw: '{"model": "$model:x", "messages": [{"role": "user", "content": "Hi"}], "top_p": -Infinity}'

  - {<<: *order, id: key-syntax-before-json, headers: {Authorization: Basic abc}, raw: "{", wire: {status: 401}}
  - {<<: *order, id: keys-before-roles, send: {top_k: 1, messages: [{role: robot, content: Hi}]}, wire: {param: top_k}}
  - <<: *order
    id: roles-before-options
    send: {messages: [{role: robot, content: Hi}], horde: {dry_run: true}}
    wire: {param: "messages[0].role"}
  - {<<: *order, id: options-before-values, send: {<<: *hot, horde: {dry_run: true}}, wire: {param: horde.dry_run}}
  - {<<: *order, id: values-before-model, send: {<<: *hot, models: [$model]}, wire: {param: temperature}}
  - {<<: *order, id: model-before-tools, send: {models: [$model], tool_choice: auto}, wire: {param: models}}
  - {<<: *order, id: tools-before-colon, send: {model: "$model:x", tool_choice: auto}, wire: {param: tool_choice}}
  - <<: *order
    id: colon-before-key
    key: not-a-key
    send: {model: "$model:x"}
    given: {any_of: [refused, {status: 401}], otherwise: it was not refused}
    wire: {status: 404}
  - {<<: *order, id: context-before-kudos, send: *too-long, wire: {code: PromptExceedsContext}}

  - id: backend-code-passed
    clause: errors.passthrough
    send: *too-long
    stop: cap
    expect: {status: 400, code: PromptExceedsContext, reply: {error.metadata.rc: PromptExceedsContext}}
  - id: backend-field-renamed
    clause: errors.passthrough
    matrix: {horde.max_context_length: [79, 1048577]}
    controls: [{horde: {max_context_length: 80}}]
    stop: cap
    expect: {status: 400, code: BadRequest}
    wire: {param: horde.max_context_length}

  - id: burst-is-throttled
    clause: errors.rate-limit
    needs: [heavy]
    send: {horde: {max_kudos: 1}}
    parallel: {count: $above_requests_per_second, at_least: 1}
    given: {any_of: [{status: 429}], otherwise: "no request was throttled; state the limit with --deployment"}
    expect: {status: 429, reply: {error.code: {type: string}}}
    wire: {headers: {retry-after: {at_least: 0}}, reply: {error.type: rate_limit_error}}

  - <<: *gap
    id: feature-nobody-has
    clause: errors.feature-gap
    workers: {everyone: {count: all, declares: {lacks: [seed]}}}
    send: {seed: 1}
  - <<: *gap
    id: too-warm-for-tools
    clause: errors.feature-gap
    workers: {everyone: {count: all, declares: {limits: {tools_max_temperature: 0.5}}}}
    send: {tools: *tools, temperature: 0.6}
    controls: [{tools: *tools, temperature: 0.5}]

  - id: context-nobody-has
    clause: errors.limit-gap
    needs: [own-workers]
    send: {horde: {max_context_length: 4097}}
    controls: [{horde: {max_context_length: 4096}}]
    expect:
      outcome: unserved
      status: 400
      code: no_worker_supports_limit
      param: horde.max_context_length
      headers: {retry-after: {exists: false}}

  - <<: *nobody
    id: wait-ends
    clause: errors.no-worker
    expect:
      status: 503
      code: no_eligible_worker
      headers: &final {retry-after: 30, x-should-retry: false}
      reply: *names-job

  - <<: *fail-fast
    id: queue-refuses
    clause: errors.queue-unavailable
    expect: {status: 503, code: queue_unavailable, param: horde.availability_mode, headers: *final, reply: *names-job}

  - id: third-fault-ends
    clause: errors.faulted
    answers: [{fault: true}]
    expect:
      outcome: unserved
      status: 502
      code: ChatRequestFaulted
      headers: {x-should-retry: false}
      reply: *names-job
      observed: {jobs: 3}

  - <<: *an-error
    id: early-error-may-retry
    clause: retry.before-submit
    variants: *kinds
    expect: {outcome: refused, headers: {x-should-retry: {exists: false}}}
    wire: *their-codes

  - <<: *fail-fast
    id: late-error-may-not
    clause: retry.after-submit
    expect: {outcome: unserved, headers: {x-should-retry: false}}
  - {id: stream-may-not, clause: retry.after-submit, send: {stream: true}, expect: {headers: {x-should-retry: false}}}

  - <<: *fail-fast
    id: wait-is-stated-twice
    clause: retry.after-header
    expect:
      status: 503
      reply: {error.metadata.retry_after: {type: integer}}
      headers: {retry-after: {$at: reply.error.metadata.retry_after}}

  - id: equal-requests-two-jobs
    clause: retry.no-dedupe
    alone: true
    steps:
      - {headers: &keyed {Idempotency-Key: $uuid}, expect: served, save: {first_id: id}}
      - {headers: *keyed, expect: {reply: {id: {type: string, not: $first_id}}}}

  - id: hang-up-while-queued
    clause: retry.disconnect
    shapes: [plain, stream]
    abandon: queued
    expect: {observed: {jobs: 0}}
  - id: hang-up-while-written
    clause: retry.disconnect
    send: {stream: true}
    abandon: taken
    answers: [{progress: [{content: Hel}]}]
    given: {any_of: [{job: {stream_progress: true}}], otherwise: this deployment does not relay streams}
    expect: {observed: {progress.0.cancelled: true}}
