# yaml-language-server: $schema=../../fixtures/case.schema.json
anchors:
  - &prompt-above-context
    messages: [{role: user, content: $long_prompt}]
    horde: {context_fit: reject, max_context_length: 80}
  - &greet-tools [{type: function, function: {name: greet}}]
  - &order-of-checks {clause: errors.order, expect: any}
  - &bad-json
    clause: errors.bad-json
    expect: {status: 400, code: BadRequest, param: null}
  - &three-kinds-of-error
    variants:
      value: {temperature: 3}
      colon: {model: "$model:x"}
      backend: {horde: {max_kudos: 1}}
    given:
      any_of: [refused, {reply: {error: {present: true}}}]
      otherwise: "the request was accepted, so it shows no error"
    wire: [{code: UnsupportedChatParameter}, {code: model_not_found}, {code: max_kudos_exceeded}]
  - &fail-fast-without-workers
    workers: five-at-most
    send: {horde: {ignore: [$everyone], availability_mode: fail_fast}}
    given: {any_of: [unserved], otherwise: this front did not exclude every worker}
    controls: [{horde: {availability_mode: fail_fast}}]
  - &no-worker-has-feature
    expect:
      outcome: unserved
      status: 404
      code: no_worker_supports_features
      param: null
      within: 15
      headers: {retry-after: {exists: false}}

cases:
  - <<: *three-kinds-of-error
    id: envelope
    clause: errors.envelope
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

  - id: type-of-400
    clause: errors.type
    send: {temperature: 3}
    expect: any
    wire: {reply: {error.type: invalid_request_error}}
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
  - <<: *fail-fast-without-workers
    id: type-of-503
    clause: errors.type
    expect: unserved
    wire: {reply: {error.type: api_error}}

  - {<<: *bad-json, id: not-json, raw: '{"model": "$model",'}
  - {<<: *bad-json, id: not-an-object, raw: "[]"}
  - <<: *bad-json
    id: json-nan
    raw: '{"model": "$model:x", "messages": [{"role": "user", "content": "Hi"}], "max_tokens": 16, "top_p": NaN}'
  - <<: *bad-json
    id: json-infinity
    raw: '{"model": "$model:x", "messages": [{"role": "user", "content": "Hi"}], "max_tokens": 16, "top_p": Infinity}'
  - <<: *bad-json
    id: json-minus-infinity
    raw: '{"model": "$model:x", "messages": [{"role": "user", "content": "Hi"}], "max_tokens": 16, "top_p": -Infinity}'

  - <<: *order-of-checks
    id: key-syntax-before-json
    headers: {Authorization: Basic abc}
    raw: "{"
    wire: {status: 401}
  - <<: *order-of-checks
    id: keys-before-roles
    send: {top_k: 1, messages: [{role: robot, content: Hi}]}
    wire: {param: top_k}
  - <<: *order-of-checks
    id: roles-before-options
    send: {messages: [{role: robot, content: Hi}], horde: {dry_run: true}}
    wire: {param: "messages[0].role"}
  - <<: *order-of-checks
    id: options-before-values
    send: {temperature: 3, horde: {dry_run: true}}
    wire: {param: horde.dry_run}
  - <<: *order-of-checks
    id: values-before-model
    send: {temperature: 3, models: [$model]}
    wire: {param: temperature}
  - {<<: *order-of-checks, id: model-before-tools, send: {models: [$model], tool_choice: auto}, wire: {param: models}}
  - <<: *order-of-checks
    id: tools-before-colon
    send: {model: "$model:x", tool_choice: auto}
    wire: {param: tool_choice}
  - <<: *order-of-checks
    id: colon-before-key
    key: not-a-key
    send: {model: "$model:x"}
    given: {any_of: [refused, {status: 401}], otherwise: it was not refused}
    wire: {status: 404}
  - {<<: *order-of-checks, id: context-before-kudos, send: *prompt-above-context, wire: {code: PromptExceedsContext}}

  - id: backend-code-passed
    clause: errors.passthrough
    send: *prompt-above-context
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

  - <<: *no-worker-has-feature
    id: feature-nobody-has
    clause: errors.feature-gap
    workers: {everyone: {count: all, declares: {lacks: [seed]}}}
    send: {seed: 1}
  - <<: *no-worker-has-feature
    id: too-warm-for-tools
    clause: errors.feature-gap
    workers: {everyone: {count: all, declares: {limits: {tools_max_temperature: 0.5}}}}
    send: {tools: *greet-tools, temperature: 0.6}
    controls: [{tools: *greet-tools, temperature: 0.5}]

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

  - id: wait-ends
    clause: errors.no-worker
    workers: five-at-most
    send: {horde: {ignore: [$everyone]}}
    given: {any_of: [unserved], otherwise: this front did not exclude every worker}
    expect:
      status: 503
      code: no_eligible_worker
      headers: {retry-after: 30, x-should-retry: false}
      reply: {error.metadata.request_id: {type: string}}

  - <<: *fail-fast-without-workers
    id: queue-refuses
    clause: errors.queue-unavailable
    expect:
      status: 503
      code: queue_unavailable
      param: horde.availability_mode
      headers: {retry-after: 30, x-should-retry: false}
      reply: {error.metadata.request_id: {type: string}}

  - id: third-fault-ends
    clause: errors.faulted
    answers: [{fault: true}]
    expect:
      outcome: unserved
      status: 502
      code: ChatRequestFaulted
      headers: {x-should-retry: false}
      reply: {error.metadata.request_id: {type: string}}
      observed: {jobs: 3}

  - <<: *three-kinds-of-error
    id: early-error-may-retry
    clause: retry.before-submit
    expect: {outcome: refused, headers: {x-should-retry: {exists: false}}}

  - <<: *fail-fast-without-workers
    id: late-error-may-not
    clause: retry.after-submit
    expect: {outcome: unserved, headers: {x-should-retry: false}}
  - {id: stream-may-not, clause: retry.after-submit, send: {stream: true}, expect: {headers: {x-should-retry: false}}}

  - <<: *fail-fast-without-workers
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
      - {headers: {Idempotency-Key: $uuid}, expect: served, save: {first_id: id}}
      - {headers: {Idempotency-Key: $uuid}, expect: {reply: {id: {type: string, not: $first_id}}}}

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
