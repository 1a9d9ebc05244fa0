name: builtin:front
title: The front's other promises
opt_in: true
spare_jobs: true

# What AI Horde's documents promise of the front outside ADR 0020 and ADR 0021, in our words.
# In the cases, `expect` holds what is documented, and `wire` what is only in the source, inferred or in dispute.
clauses:
  - id: routes.healthz
    title: The front reports its health
    rule: GET /healthz needs no key, and gives live, ready, signal_subscribed and inflight.
    source: chat_front.md

  - id: routes.docs
    title: The front documents itself
    rule: >-
      / leads to /docs. /docs and /redoc are pages, and /openapi.json is OpenAPI 3.1 without the operator's routes or
      a 422.
    source: chat_front.md

  - id: routes.routing
    title: The routing page is for operators
    rule: GET /routing names instances and drain agents, and is 404 to whoever comes through a proxy.
    source: chat_front.md

  - id: routes.model-list
    title: The model list names what is served
    rule: GET /v1/models is a list with a card for each model that has a chat worker online.
    source: chat_front.md

  - id: routes.model-card
    title: A card describes its model
    rule: A card has the model's limits, its modalities and the number of its workers.
    source: chat_front.md

  - id: routes.model-parameters
    title: A card lists the usable parameters
    rule: Four parameters are always listed, and the others only where a worker declares them.
    source: chat_front.md

  - id: routes.model-get
    title: One model can be fetched by its id
    rule: GET /v1/models/{id} gives that model's card, even if the id has slashes. An unlisted id is 404.
    source: chat_front.md

  - id: routes.cors
    title: Browsers may read every answer
    rule: Given an Origin, answers and errors allow any origin and expose retry-after and x-should-retry.
    source: chat_front.md

  - id: routes.preflight
    title: A preflight needs no key
    rule: OPTIONS with an Origin succeeds, for any request header and without credentials.
    source: chat_front.md

  - id: auth.anonymous
    title: No key is the anonymous user
    rule: A request without Authorization is not 401.
    source: ADR 0035

  - id: auth.malformed
    title: A malformed Authorization is 401
    rule: Anything but a bearer key is 401 InvalidAuthorizationHeader.
    source: ADR 0034

  - id: auth.unknown-key
    title: An unknown key is 401
    rule: The backend answers InvalidAPIKey, so a bad body with a bad key is 400.
    source: ADR 0034

  - id: model.exactly-one
    title: A request has model or models
    rule: Both together are a conflict, and neither is a bad request. Null counts as absent.
    source: chat_front.md

  - id: model.empty
    title: A model is named by text
    rule: An empty or non-text model, and an empty list, are bad requests.
    source: chat_requests.md

  - id: model.list-size
    title: models has one to five entries
    rule: A sixth entry, or an empty one, is refused.
    source: chat_front.md

  - id: model.list-repeat
    title: models has no entry twice
    rule: The later of two equal entries is a bad request.
    source: chat_front.md

  - id: model.unknown
    title: An unknown model is 404
    rule: One unknown entry refuses a whole list.
    source: chat_front.md

  - id: model.unserved
    title: A model without a worker is 503
    rule: It is refused at once and without a job. A list is, only if no entry has a worker.
    source: chat_front.md

  - id: model.reported
    title: The answer names the model that served
    rule: With a list, model is the entry whose worker answered.
    source: chat_front.md

  - id: params.temperature-range
    title: temperature is 0 to 2
    rule: A value outside that is refused, never clamped.
    source: ADR 0029

  - id: params.top-p-range
    title: top_p is 0 to 1
    rule: A value outside that is refused. The backend may be narrower at 0.
    source: ADR 0029

  - id: params.penalty-range
    title: The penalties are -2 to 2
    rule: A frequency or presence penalty outside that is refused.
    source: ADR 0029

  - id: params.token-range
    title: A token limit is 16 to 16,384
    rule: That holds for max_tokens and for max_completion_tokens.
    source: ADR 0029

  - id: params.token-agree
    title: The two token limits agree
    rule: Both may be sent if they are equal.
    source: chat_front.md

  - id: params.token-default
    title: The token limit defaults to 512
    rule: A limit above every worker's is lowered, and the answer records that.
    source: chat_front.md

  - id: params.context-default
    title: The context defaults to 2,048
    rule: A request that states no max_context_length, and whose messages fit, gets a context of 2,048 tokens.
    source: chat_requests.md

  - id: params.n
    title: n is 1
    rule: Any other number of choices is refused.
    source: ADR 0029

  - id: params.stop
    title: stop has at most four sequences
    rule: It is text or a list, and a fifth entry is refused.
    source: ADR 0029

  - id: params.reasoning-effort
    title: reasoning_effort has six levels
    rule: They are none, minimal, low, medium, high and xhigh.
    source: chat_front.md

  - id: params.types
    title: No value is converted
    rule: A value of the wrong type is a bad request, and null is omission.
    source: chat_front.md

  - id: params.unknown
    title: An unknown parameter is refused
    rule: Any other top-level key is unsupported, even when it is null.
    source: ADR 0029

  - id: params.no-ops
    title: Values that ask for nothing are dropped
    rule: >-
      logprobs, top_logprobs, store and service_tier take only their idle values. Empty tools and a text format are
      accepted.
    source: ADR 0029

  - id: params.stream-options
    title: stream_options needs a stream
    rule: Its one key is the boolean include_usage.
    source: chat_front.md

  - id: params.annotations
    title: user and metadata are accepted
    rule: They are not used, and have size limits.
    source: chat_front.md

  - id: params.features
    title: A feature needs a worker that declares it
    rule: That holds for seed, reasoning_effort, a penalty that is not zero, images, tools and the JSON formats.
    source: ADR 0029

  - id: params.worker-defaults
    title: A worker gets stated defaults
    rule: Omitted sampling values arrive as neutral ones, and stated ones arrive unchanged.
    source: ADR 0033

  - id: messages.required
    title: messages is required
    rule: A missing or empty list is a bad request.
    source: chat_front.md

  - id: messages.roles
    title: There are five roles
    rule: They are system, developer, user, assistant and tool. A worker sees developer as system.
    source: ADR 0029

  - id: messages.content
    title: A message has content
    rule: It is text or a list of parts. Only an assistant message with tool calls may lack it.
    source: chat_front.md

  - id: messages.part-types
    title: A part is text or an image
    rule: An image may stand only in a user message.
    source: chat_front.md

  - id: messages.extra-keys
    title: Unknown nested keys are dropped
    rule: The front drops them inside messages and tools. The native route refuses them in a message.
    source: ADR 0029

  - id: tools.calls-role
    title: Calls belong to the assistant
    rule: No other role has tool_calls, and a tool message names its call.
    source: chat_front.md

  - id: tools.history
    title: Each call is answered once, at once
    rule: The answers follow their assistant message in any order. A later round may use an id again.
    source: chat_requests.md

  - id: tools.shape
    title: A tool is a named function
    rule: A name has 1 to 64 letters, digits, _ or -, and a call's arguments are text.
    source: chat_requests.md

  - id: tools.choice
    title: tool_choice needs tools
    rule: It is none, auto, required or an offered function. So does parallel_tool_calls need them.
    source: chat_front.md

  - id: tools.strict-schema
    title: A strict schema is closed
    rule: Each object in it forbids other properties and requires its own. Other schemas need not.
    source: chat_requests.md

  - id: tools.choice-kept
    title: The reply keeps to tool_choice
    rule: A reply that breaks the choice, or calls what was not offered, does not reach the client.
    source: ADR 0036

  - id: format.shape
    title: There are three formats
    rule: They are text, json_object and json_schema, which has a name and a schema and no unknown key.
    source: chat_front.md

  - id: format.kept
    title: The reply keeps to the format
    rule: Content that is no JSON object, or breaks a strict schema, does not reach the client.
    source: ADR 0036

  - id: images.shape
    title: An image has a URL and a detail
    rule: The detail is auto, low or high. No case sends an http URL, since the backend would fetch it.
    source: chat_front.md

  - id: images.limits
    title: Images are limited in number and size
    rule: A request takes 20 images, 5 MiB each and 25 MiB in all.
    source: chat_front.md

  - id: images.backend
    title: The backend reads each image
    rule: An unreadable or oversized image is 400. No case tries its URL checks, since they make it fetch.
    source: chat_front.md

  - id: errors.envelope
    title: An error has five fields
    rule: They are message, type, param, code and metadata, which has only known keys. The status is never 422.
    source: ADR 0034

  - id: errors.type
    title: An error's type follows its status
    rule: 400 is invalid_request_error, 401 authentication_error, 404 not_found_error, and 503 api_error.
    source: Upstream's source

  - id: errors.bad-json
    title: A body is a JSON object
    rule: Anything else, NaN and Infinity included, is a bad request without a param.
    source: chat_front.md

  - id: errors.order
    title: The first failure wins
    rule: >-
      The order is the key's syntax, JSON, unknown keys, values, the model choice, tool rules, the colon and the
      backend.
    source: Upstream's source

  - id: errors.passthrough
    title: A backend refusal keeps its code
    rule: The code is also metadata.rc, and a field that the backend refuses is a bad request.
    source: ADR 0034

  - id: errors.rate-limit
    title: A throttled request is 429
    rule: It has a code, and the backend's Retry-After.
    source: ADR 0034

  - id: errors.feature-gap
    title: A missing feature is 404
    rule: If no worker declares what is needed, the answer comes at once and has no Retry-After.
    source: ADR 0029

  - id: errors.limit-gap
    title: A size that nobody has is 400
    rule: A context above every worker's is no_worker_supports_limit.
    source: chat_front.md

  - id: errors.no-worker
    title: A wait for nobody ends in 503
    rule: The job is cancelled, and the answer names it and says not to retry.
    source: ADR 0029

  - id: errors.queue-unavailable
    title: A fail_fast refusal is 503
    rule: It names the option and the job, and says not to retry.
    source: chat_front.md

  - id: errors.timeout
    title: A long wait ends in 408
    rule: A job that is still waiting at the deadline is cancelled.
    source: ADR 0034
    unobservable: It takes a worker that stays eligible and idle for five minutes, or ten for a stream.

  - id: errors.faulted
    title: A job that three workers give back ends in 502
    rule: The answer names the job and says not to retry.
    source: ADR 0034

  - id: errors.backend-down
    title: A lost backend is 502
    rule: HordeUnavailable may be retried, and a backend's own 503 is passed on.
    source: chat_front.md
    unobservable: It takes an outage of the backend, which no client can cause.

  - id: retry.before-submit
    title: An early error may be retried
    rule: Before a job can exist, an error has no x-should-retry.
    source: ADR 0026

  - id: retry.after-submit
    title: An error after the job is queued says not to retry
    rule: "Once a job exists, each error and each stream has x-should-retry: false."
    source: ADR 0026

  - id: retry.after-header
    title: Each 503 says how long to wait
    rule: Retry-After is in seconds, and equals metadata.retry_after.
    source: ADR 0034

  - id: retry.no-dedupe
    title: Equal requests are separate jobs
    rule: A request makes a job of its own, even if it repeats an Idempotency-Key.
    source: ADR 0026

  - id: retry.lost-submit
    title: A lost submit makes one job
    rule: The front repeats it under the same operation key.
    source: ADR 0026
    unobservable: It takes a lost answer between the front and its backend.

  - id: retry.disconnect
    title: A disconnect cancels the job
    rule: After the client hangs up, no worker gets its job, and a worker that is streaming it is told to stop.
    source: service_limits.md

  - id: completion.shape
    title: A completion has one choice
    rule: Its id holds the request id, and the choice has its finish reasons and null logprobs.
    source: chat_front.md

  - id: completion.message
    title: The message has no null extras
    rule: content is always there. tool_calls and reasoning_content are absent when there are none.
    source: chat_front.md

  - id: completion.usage
    title: Usage adds up
    rule: The total is the sum of whole numbers, and reasoning is counted only where there is some.
    source: chat_front.md

  - id: completion.estimate
    title: Missing counts are estimated
    rule: Reported counts pass unchanged. Others are reckoned at three characters a token, within the limit.
    source: chat_front.md

  - id: completion.x-horde
    title: x_horde says what happened
    rule: It has the request id, the cost and whether usage is estimated, no null, and a notice for an empty reply.
    source: chat_front.md

  - id: completion.fingerprint
    title: The fingerprint follows the worker
    rule: It is fp_ and ten hex digits, the same for one worker and model.
    source: chat_front.md

  - id: stream.headers
    title: A stream is an event stream
    rule: It says not to retry, and asks proxies not to buffer or cache it.
    source: ADR 0034

  - id: stream.framing
    title: Each event is one data line
    rule: The last is [DONE]. Comments give the place in the queue.
    source: chat_front.md

  - id: stream.order
    title: Chunks come in order
    rule: First the role, then reasoning, content and calls, and last the one finish chunk.
    source: chat_front.md

  - id: stream.chunk
    title: Chunks share their head
    rule: Each has the same id and fingerprint, and a choice whose delta has no null.
    source: chat_front.md

  - id: stream.usage
    title: Usage is streamed on request
    rule: With include_usage it is a last chunk without choices. Otherwise no chunk has the key.
    source: chat_front.md

  - id: stream.whole
    title: Calls and JSON come whole
    rule: With tools or a format the content is one chunk, and all calls are in another.
    source: chat_front.md

  - id: stream.relay
    title: Plain text is relayed
    rule: It comes as the worker posts it. A final reply that contradicts it is an error event.
    source: ADR 0024

  - id: stream.errors
    title: A stream's errors come by stage
    rule: An early one is plain JSON with its status. A late one is one event, and then [DONE].
    source: ADR 0034

  - id: limits.body
    title: A body has a size and a time limit
    rule: Above 36 MiB it is 413, and after 30 s 408.
    source: ADR 0034

  - id: limits.messages
    title: Messages are limited
    rule: A request takes 1,024 messages and 1 MiB of text.
    source: chat_front.md

  - id: limits.tools
    title: Tools are limited
    rule: A request takes 128 tools in 256 KiB, schemas ten levels deep, and 128 calls with ids of 256 characters.
    source: chat_requests.md

  - id: limits.inflight
    title: Open requests are limited
    rule: A sixth from one address is 503 FrontAtCapacity, and may be retried.
    source: chat_front.md
