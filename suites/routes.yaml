# yaml-language-server: $schema=../fixtures/case.schema.json
# A gateway may relay another path to a paid service, so each probe has an empty object for its body, which no service
# can serve or bill. A route that exists complains about that body; one that does not exist answers 404.
anchors:
  - &empty {model: $omit, messages: $omit, max_tokens: $omit}
  - &no-route {status: {in: [404, 405, 410, 501]}, code: {not: model_not_found}}
  - &absent {send: *empty, expect: {outcome: refused, observed: *no-route}, wire: {status: 404}}
  # The first step shows that this front tells a missing route from a bad body. One that serves any path fails there.
  - &tells-routes-apart
    any_of: [served, {observed: *no-route}]
    otherwise: this front does not answer 404 where it has no route, so an empty request cannot show a route
  - &unknown-path {path: /no-such-route, send: *empty, given: *tells-routes-apart, expect: refused}
  - &unknown-in-v1 {path: /v1/no-such-route, send: *empty, given: *tells-routes-apart, expect: refused}
  - &profile {clause: no-profiles, title: "A prefix before /v1 is no route, so an empty request there draws 404."}
  - &route {clause: no-other-routes, title: "No other generation route exists, so an empty request there draws 404."}

cases:
  - <<: *profile
    id: profile-validated
    steps: [*unknown-path, {<<: *absent, path: /openai/validated/v1/chat/completions}]
  - <<: *profile
    id: profile-trusted
    steps: [*unknown-path, {<<: *absent, path: /openai/trusted/v1/chat/completions}]
  - <<: *profile
    id: profile-none
    steps: [*unknown-path, {<<: *absent, path: /openai/v1/chat/completions}]
  - <<: *profile
    id: profile-bare-validated
    steps: [*unknown-path, {<<: *absent, path: /validated/v1/chat/completions}]
  - <<: *profile
    id: profile-bare-trusted
    steps: [*unknown-path, {<<: *absent, path: /trusted/v1/chat/completions}]
  - <<: *profile
    id: profile-private
    steps: [*unknown-path, {<<: *absent, path: /profiles/default/v1/chat/completions}]
  - <<: *profile
    id: profile-models
    title: No model list stands under a prefix.
    method: GET
    path: /openai/validated/v1/models
    expect: refused
    wire: {status: 404}
  - <<: *profile
    id: profile-after-version
    title: A profile after /v1 is no route either.
    steps: [*unknown-in-v1, {<<: *absent, path: /v1/validated/chat/completions}]

  - {<<: *route, id: route-completions, steps: [*unknown-in-v1, {<<: *absent, path: /v1/completions}]}
  - {<<: *route, id: route-embeddings, steps: [*unknown-in-v1, {<<: *absent, path: /v1/embeddings}]}
  - {<<: *route, id: route-responses, steps: [*unknown-in-v1, {<<: *absent, path: /v1/responses}]}
  - {<<: *route, id: route-messages, steps: [*unknown-in-v1, {<<: *absent, path: /v1/messages}]}
  - {<<: *route, id: route-unversioned, steps: [*unknown-path, {<<: *absent, path: /chat/completions}]}
