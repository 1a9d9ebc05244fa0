# yaml-language-server: $schema=../fixtures/case.schema.json
anchors:
  - &absent {expect: refused, wire: {status: 404}}
  - &profile {<<: *absent, clause: no-profiles, title: A prefix before /v1 is not served.}
  - &route {<<: *absent, clause: no-other-routes, title: Another generation route is not served.}

cases:
  - {<<: *profile, id: profile-validated, path: /openai/validated/v1/chat/completions}
  - {<<: *profile, id: profile-trusted, path: /openai/trusted/v1/chat/completions}
  - {<<: *profile, id: profile-none, path: /openai/v1/chat/completions}
  - {<<: *profile, id: profile-bare-validated, path: /validated/v1/chat/completions}
  - {<<: *profile, id: profile-bare-trusted, path: /trusted/v1/chat/completions}
  - {<<: *profile, id: profile-private, path: /profiles/default/v1/chat/completions}
  - {<<: *profile, id: profile-models, method: GET, path: /openai/validated/v1/models}
  - {<<: *profile, id: profile-after-version, title: Nor is one after it., path: /v1/validated/chat/completions}

  - <<: *route
    id: route-completions
    path: /v1/completions
    send: {messages: $omit, prompt: Say hello.}

  - <<: *route
    id: route-embeddings
    path: /v1/embeddings
    send: {messages: $omit, max_tokens: $omit, input: Say hello.}

  - <<: *route
    id: route-responses
    path: /v1/responses
    send: {messages: $omit, max_tokens: $omit, input: Say hello., max_output_tokens: 16}

  - {<<: *route, id: route-messages, path: /v1/messages}
  - {<<: *route, id: route-unversioned, path: /chat/completions}
