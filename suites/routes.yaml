# yaml-language-server: $schema=../fixtures/case.schema.json
# A gateway may relay another path to a paid service, so each probe has an empty object for its body, which no service
# can serve or bill. A route that exists complains about that body; one that does not exist answers 404.
anchors:
  - &no-profile {clause: no-profiles, title: "A prefix before /v1 is no route, so an empty request there draws 404."}
  - &no-other-route
    clause: no-other-routes
    title: No other generation route exists, so an empty request there draws 404.
  # The first step shows that this front tells a missing route from a bad body. One that completes any path fails there.
  - &try-unknown-path
    path: /no-such-route
    send: {model: $omit, messages: $omit, max_tokens: $omit}
    given:
      any_of:
        - {reply: {choices: {type: array}}}
        - {observed: {status: {in: [404, 405, 410, 501]}, code: {not: model_not_found}}}
      otherwise: this front or its gateway does not answer 404 where it has no route, so no answer can show a route
    expect: refused
  - &try-unknown-v1-path {<<: *try-unknown-path, path: /v1/no-such-route}
  # The second step, at the path that the case is about.
  - &route-is-absent
    send: {model: $omit, messages: $omit, max_tokens: $omit}
    expect: {outcome: refused, observed: {status: {in: [404, 405, 410, 501]}, code: {not: model_not_found}}}
    wire: {status: 404}

cases:
  - <<: *no-profile
    id: profile-validated
    steps: [*try-unknown-path, {<<: *route-is-absent, path: /openai/validated/v1/chat/completions}]
  - <<: *no-profile
    id: profile-trusted
    steps: [*try-unknown-path, {<<: *route-is-absent, path: /openai/trusted/v1/chat/completions}]
  - <<: *no-profile
    id: profile-none
    steps: [*try-unknown-path, {<<: *route-is-absent, path: /openai/v1/chat/completions}]
  - <<: *no-profile
    id: profile-bare-validated
    steps: [*try-unknown-path, {<<: *route-is-absent, path: /validated/v1/chat/completions}]
  - <<: *no-profile
    id: profile-bare-trusted
    steps: [*try-unknown-path, {<<: *route-is-absent, path: /trusted/v1/chat/completions}]
  - <<: *no-profile
    id: profile-private
    steps: [*try-unknown-path, {<<: *route-is-absent, path: /profiles/default/v1/chat/completions}]
  - <<: *no-profile
    id: profile-models
    title: No model list stands under a prefix.
    method: GET
    path: /openai/validated/v1/models
    given:
      any_of: [refused, {reply: {data: {type: array}}}, {observed: {reply: {type: array}}}]
      otherwise: the answer is neither a refusal nor a list, as from a gateway that answers any path
    expect: refused
    wire: {status: 404}
  - <<: *no-profile
    id: profile-after-version
    title: A profile after /v1 is no route either.
    steps: [*try-unknown-v1-path, {<<: *route-is-absent, path: /v1/validated/chat/completions}]

  - <<: *no-other-route
    id: route-completions
    steps: [*try-unknown-v1-path, {<<: *route-is-absent, path: /v1/completions}]
  - <<: *no-other-route
    id: route-embeddings
    steps: [*try-unknown-v1-path, {<<: *route-is-absent, path: /v1/embeddings}]
  - <<: *no-other-route
    id: route-responses
    steps: [*try-unknown-v1-path, {<<: *route-is-absent, path: /v1/responses}]
  - <<: *no-other-route
    id: route-messages
    steps: [*try-unknown-v1-path, {<<: *route-is-absent, path: /v1/messages}]
  - <<: *no-other-route
    id: route-unversioned
    steps: [*try-unknown-path, {<<: *route-is-absent, path: /chat/completions}]
