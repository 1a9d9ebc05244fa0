# yaml-language-server: $schema=../../fixtures/case.schema.json
anchors:
  - &get-model-list {method: GET, path: /v1/models}
  - &optional-parameters [seed, frequency_penalty, presence_penalty, tools, tool_choice, response_format]
  - &cross-origin {Origin: "https://app.example"}
  - &readable-from-any-origin
    access-control-allow-origin: "*"
    access-control-expose-headers: {matches: "(?i)^(?=.*retry-after)(?=.*x-should-retry)"}
  - &invalid-header {status: 401, code: InvalidAuthorizationHeader, param: null}

cases:
  - id: healthz
    clause: routes.healthz
    method: GET
    path: /healthz
    key: $omit
    expect:
      status: 200
      reply:
        live: true
        ready: {type: boolean}
        signal_subscribed: {type: boolean}
        inflight: {type: integer}
        status: {exists: false}

  - id: docs-root
    clause: routes.docs
    method: GET
    path: /
    expect: {status: 302, headers: {location: {matches: /docs$$}}}
  - id: docs-page
    clause: routes.docs
    method: GET
    path: /docs
    expect: {status: 200, headers: {content-type: {contains: html}}}
  - id: docs-redoc
    clause: routes.docs
    method: GET
    path: /redoc
    expect: {status: 200, headers: {content-type: {contains: html}}}
  - id: docs-openapi
    clause: routes.docs
    method: GET
    path: /openapi.json
    expect:
      reply:
        openapi: {matches: ^3\.1\.}
        paths: {type: object}
        paths./: {exists: false}
        paths./healthz: {exists: false}
        paths./routing: {exists: false}
        paths./v1/chat/completions.post.responses.422: {exists: false}

  - id: routing-page
    clause: routes.routing
    method: GET
    path: /routing
    given: {any_of: [{status: 200}], otherwise: a proxy hides the page}
    expect: {reply: {instances: {exists: true}, drain_agents: {exists: true}}}
  - id: routing-hidden
    clause: routes.routing
    method: GET
    path: /routing
    headers: {X-Forwarded-For: 192.0.2.1}
    expect: {status: 404}

  - <<: *get-model-list
    id: list-has-model
    clause: routes.model-list
    expect: {reply: {object: list, data: {has: {id: $model}}}}

  - <<: *get-model-list
    id: card-fields
    clause: routes.model-card
    expect:
      reply:
        data.*.object: model
        data.*.owned_by: aihorde
        data.*.created: {type: integer}
        data.0.context_length: {type: integer, is: {$at: reply.data.0.top_provider.context_length}}
        data.*.top_provider.max_completion_tokens: {type: integer}
        data.*.x_horde.workers: {type: integer, at_least: 1}
        data.*.architecture.modality: {in: [text->text, text+image->text]}
        data.*.architecture.input_modalities: {in: [[text], [text, image]]}
        data.*.architecture.output_modalities: [text]

  - id: card-of-own-workers
    clause: routes.model-card
    title: The limits and the modalities are those that our workers declare.
    needs: [own-workers]
    method: GET
    path: /v1/models/$model
    expect:
      reply:
        context_length: 4096
        top_provider.max_completion_tokens: 512
        architecture.input_modalities: [text, image]

  - <<: *get-model-list
    id: parameters-always
    clause: routes.model-parameters
    expect: {reply: {data.*.supported_parameters: {contains: [max_tokens, temperature, top_p, stop]}}}

  - id: parameters-declared
    clause: routes.model-parameters
    title: Workers that declare every feature add their parameters.
    needs: [own-workers]
    method: GET
    path: /v1/models/$model
    expect: {reply: {supported_parameters: {contains: *optional-parameters}}}
    wire: {reply: {supported_parameters: {contains: [parallel_tool_calls, reasoning_effort]}}}

  - id: parameters-undeclared
    clause: routes.model-parameters
    title: Workers that declare none add none.
    needs: [own-workers]
    method: GET
    path: /v1/models/$other_model
    expect: {reply: {supported_parameters: {lacks: *optional-parameters}}}

  - id: card-by-id
    clause: routes.model-get
    method: GET
    path: /v1/models/$model
    expect: {reply: {id: $model, object: model}}
  - id: card-unlisted
    clause: routes.model-get
    method: GET
    path: /v1/models/no/such-model
    expect: any
    wire: {status: 404, code: model_not_found, param: model}

  - <<: *get-model-list
    id: cors-answer
    clause: routes.cors
    headers: *cross-origin
    expect: {headers: *readable-from-any-origin}
  - id: cors-error
    clause: routes.cors
    headers: *cross-origin
    send: {model: "$model:x"}
    given:
      any_of: [refused, {reply: {error: {present: true}}}]
      otherwise: "the request was accepted, so it shows no error"
    expect: {outcome: refused, headers: *readable-from-any-origin}

  - id: preflight
    clause: routes.preflight
    method: OPTIONS
    key: $omit
    headers: {<<: *cross-origin, Access-Control-Request-Method: POST, Access-Control-Request-Headers: x-anything}
    expect: {observed: {status: {at_least: 200, at_most: 299}}, headers: {access-control-allow-origin: {present: true}}}
    wire:
      status: 200
      headers:
        access-control-allow-methods: {contains: [GET, POST, OPTIONS]}
        access-control-allow-headers: {in: ["*", x-anything]}
        access-control-max-age: 600
        access-control-allow-credentials: {exists: false}

  - id: anonymous
    clause: auth.anonymous
    key: $omit
    stop: cap
    given: {any_of: [accepted, {status: 401}], otherwise: the deployment turns anonymous users away in another way}
    expect: accepted

  - id: authorization-basic
    clause: auth.malformed
    headers: {Authorization: Basic abc}
    stop: cap
    expect: *invalid-header
  - id: authorization-bare-key
    clause: auth.malformed
    headers: {Authorization: "0000000000"}
    stop: cap
    expect: *invalid-header
  - id: authorization-no-key
    clause: auth.malformed
    headers: {Authorization: Bearer}
    stop: cap
    expect: any
    wire: *invalid-header
  - id: authorization-two-keys
    clause: auth.malformed
    headers: {Authorization: Bearer a b}
    stop: cap
    expect: any
    wire: *invalid-header
  - id: authorization-lower-case
    clause: auth.malformed
    headers: {Authorization: bearer 0000000000}
    stop: cap
    expect: any
    wire: [accepted, {status: 401, code: InvalidAPIKey}]
  - id: authorization-on-list
    clause: auth.malformed
    headers: {Authorization: Basic abc}
    method: GET
    path: /v1/models
    expect: any
    wire: *invalid-header
  - id: authorization-on-card
    clause: auth.malformed
    headers: {Authorization: Basic abc}
    method: GET
    path: /v1/models/$model
    expect: any
    wire: *invalid-header

  - id: unknown-api-key
    clause: auth.unknown-key
    key: not-a-key
    stop: cap
    expect: {status: 401, code: InvalidAPIKey, reply: {error.metadata.rc: InvalidAPIKey}}
  - id: unknown-api-key-bad-body
    clause: auth.unknown-key
    key: not-a-key
    send: {messages: $omit}
    given: {any_of: [refused, {status: 401}], otherwise: the bad body was not refused}
    expect: {status: 400}
