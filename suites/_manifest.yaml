name: builtin:adr
title: ADR 0020 and ADR 0021

# The valid request that every case overlays. Keep it small and harmless: on a broken front it becomes a job.
request:
  model: $model
  messages:
    - {role: user, content: Say hello.}
  max_tokens: 16

# Other valid ways to ask. A front may take another path for each.
shapes:
  plain: {}
  stream: &stream {stream: true}
  models: &models {model: $omit, models: [$model]}
  tools: &tools
    tools: [{type: function, function: {name: greet, parameters: {type: object, properties: {}}}}]

# Fields that the ADRs do not require. The cases that have one skip where a front refuses its `use`, or takes its `misuse`.
optional:
  models: {use: *models, misuse: {model: $omit, models: 7}}
  stream: {use: *stream}
  tools: {use: *tools}
  response_format:
    use: {response_format: {type: json_object}, messages: [{role: user, content: Say hello in json.}]}

# What exploring varies beside the fields of the OpenAPI document: how clients and proxies send a request. Each value is
# first tried in a valid request, and is left out if the front turns that away. Any other name is a field of the body.
# Every explored case tries the `main` values. Requests that the front must refuse by itself also try the `further` ones,
# paired with all other values, and those under `once`, in just one request.
forms:
  path:
    main: ["/v1/chat/completions?api-version=2024-10-21"]
    further: [/v1/chat/completions/, /v1//chat/completions]
    once: [/v1/Chat/Completions, /v1/chat/%63ompletions, "/v1/chat/completions?stream=true"]
  chunked: {main: [true]}
  gzip: {further: [true]}
  pad_to: {main: [70000], once: [140000, 1100000]}  # Firewalls read up to 64 KiB, 128 KiB or 1 MiB.
  spelling: {main: [compact, escaped], further: [indented, bom]}
  top_k: {further: [40]}  # It stands for the fields of other APIs.
  headers.content-type:
    main: [application/json; charset=utf-8]
    further: [text/plain;charset=UTF-8, application/x-www-form-urlencoded, $omit]  # From fetch, curl and Go.
    once: [application/json, Application/JSON, application/vnd.api+json]
  headers.user-agent:
    main: [OpenAI/Python 2.0.0 horde-conformance]
    further: [Mozilla/5.0 (X11; Linux x86_64) horde-conformance, $omit]
    once: [OpenAI/JS 6.0.0 horde-conformance, curl/8.0.0 horde-conformance, python-requests/2.32.0 horde-conformance]
  headers.accept: {main: [application/json], further: [text/event-stream, "*/*"]}
  headers.accept-encoding: {further: ["gzip, deflate"]}
  headers.accept-language: {further: ["de-DE,de;q=0.9"]}
  headers.cache-control: {further: [no-cache]}
  headers.connection: {further: [close]}
  headers.expect: {further: [100-continue]}
  # Browsers.
  headers.origin: {further: ["https://chat.example", "http://localhost:8000"]}
  headers.referer: {further: ["https://chat.example/"]}
  headers.cookie: {further: [theme=dark]}
  headers.x-requested-with: {further: [XMLHttpRequest]}
  # SDKs.
  headers.x-stainless-retry-count: {further: ["1"]}
  headers.idempotency-key: {further: [$uuid]}
  headers.openai-organization: {further: [org-example]}
  headers.http-referer: {further: ["https://chat.example/"]}
  headers.x-title: {further: [$omit]}
  # Proxies.
  headers.x-forwarded-for: {further: [10.0.0.1]}
  headers.via: {further: [1.1 proxy.example]}
  headers.x-request-id: {further: [$uuid]}
  # Clients of the native route.
  headers.client-agent: {further: ["horde-conformance:0:unknown"]}
  headers.apikey: {further: ["0000000000"]}

# Explored rows never have all the values of one of these.
never_together:
  - {horde.only: any, horde.ignore: any}
  - {horde.openai_guards: true, response_format: {type: json_object}}
  - {horde.context_fit: grow, messages.long: any}
  - {horde.context_fit: reject, messages.long: any}
  - {spelling: bom, pad_to: any}  # The mark must come first.
  - {gzip: true, pad_to: any}  # It would look like a compression bomb.
  - {gzip: true, headers.content-type: any}  # FastAPI crashes on bytes that are called text.
  - {other_model: any, horde.max_kudos: any}  # No job guard would be left.

# Upstream's defaults, which --deployment changes. Each is a value in cases, such as $max_messages.
deployment:
  max_messages: 1024
  max_text_bytes: 1048576
  max_body_bytes: 37748736
  open_requests: 5
  requests_per_second: 2

pools:
  two-models: {outsider: {where: {serves_model: false}}, pinned: {}}
  mixed-trust: {pinned: {where: {trusted: false}}, qualified: {where: {trusted: true}}}
  mixed-bridges: {pinned: {where: {validated: false}}, qualified: {where: {validated: true}}}
  mixed-speeds: {pinned: {where: {slow: true}}, qualified: {where: {slow: false}}}
  untrusted: {pinned: {where: {trusted: false}}}
  unvalidated: {pinned: {where: {validated: false}}}
  slow: {pinned: {where: {slow: true}}}
  five-at-most: {everyone: {count: all, at_most: 5}}  # Upstream keeps five ids of a list.

# The rules under which the harness reports what it checks by itself, beside their cases.
built_in:
  no_job_after_refusal: refusal-queues-nothing
  one_job_per_request: one-job
  known_options: options-accepted
  # By the harness's name for each check. That of an option's effect goes under the rule that `honours` it.
  rules:
    unknown-key: unknown-key
    both-lists: only-ignore
    colon: colon-model
    dry_run: public-dry-run
    operation_key: public-operation-key
    valid-values: option-values
    accepted: options-accepted
    served: chat-served
    own-reply: options-per-request
    eligible: defaults
    model: exact-model
    features: params.features  # These two count only in a run with builtin:front.
    parameters: params.worker-defaults

# Every statement of the two ADRs, in our words. A case joins a rule by naming its id.
clauses:
  - id: unknown-key
    title: An unknown key is refused
    rule: The horde object has a closed set of keys. A request with any other key in it is turned down.
    source: ADR 0020, Decision Outcome
    guarantee: true
    shows: refused
    if_through: The front ignores keys that it does not know, or a gateway before it strips the horde object.
    never_served: [{request.horde.no_such_option: {exists: true}}]

  - id: only-ignore
    title: only with ignore is refused
    rule: A request may name the workers to use or the workers to avoid, but never both.
    source: ADR 0020, Decision Outcome
    guarantee: true
    shows: refused
    about: [only, ignore]
    if_through: The check for the conflict is missing.

  - id: colon-model
    title: A colon model id is 404
    rule: The colon is reserved. Asking for a model id that has one gives 404 model_not_found, even if the id is listed.
    source: ADR 0020, Decision Outcome
    guarantee: true
    shows: refused
    if_through: The front cuts the suffix off, or looks the id up before it checks for a colon.
    never_served:
      - {request.model: {contains: ":"}}
      - {request.models.-1: {contains: ":"}}

  - id: public-dry-run
    title: A public dry_run is refused
    rule: dry_run belongs to the native route. The front turns down a body that has it, whatever its value.
    source: ADR 0020, Decision Outcome
    guarantee: true
    shows: refused
    if_through: The front shares the native route's options, or ignores keys that it does not know.
    never_served: [{request.horde.dry_run: {exists: true}}]

  - id: public-operation-key
    title: A public operation_key is refused
    rule: operation_key belongs to the native route. The front turns down a body that has it, whatever its value.
    source: ADR 0020, Decision Outcome
    shows: refused
    if_through: The front shares the native route's options, or ignores keys that it does not know.
    never_served: [{request.horde.operation_key: {exists: true}}]

  - id: options-accepted
    title: The public options are accepted
    rule: A client may send each public option with each of its values, alone or beside the others.
    source: ADR 0020, Decision Outcome, which names ChatHordeOptions as the definition of the values
    shows: accepted

  - id: option-values
    title: Option values are validated
    rule: The object is validated, so a value that an option cannot have is turned down. Lax typing is a warning.
    source: ADR 0020, Consequences, with ChatHordeOptions for the choices
    shows: refused
    if_through: The option's type allows too much, or a choice is compared without regard to case.

  - id: defaults
    title: An omitted option has its default
    rule: Leaving an option out, or the whole object, has the same effect as stating its default.
    source: ADR 0020, Decision Outcome
    shows: accepted

  - id: exact-model
    title: The model id is exact
    rule: A model is named by its native name, letter for letter. No other spelling or unknown id stands in for it.
    source: ADR 0020, Decision Outcome
    shows: refused
    if_through: The front normalises model ids, or falls back to another model.

  - id: model-list
    title: The model list holds base models
    rule: /v1/models is an OpenAI model list without preset variants. A worker's own name with a colon may appear.
    source: ADR 0020, Consequences

  - id: no-profiles
    title: No routing by base URL
    rule: A path prefix selects no service behaviour. There is no route under a profile such as /openai/validated/v1.
    source: ADR 0021, Decision Outcome
    shows: refused
    if_through: The front, or a gateway before it, maps path prefixes to the chat route.

  - id: no-other-routes
    title: No other generation route
    rule: Chat completions and the model list are the front's whole API. Health and documentation pages do not count.
    source: ADR 0020, Decision Outcome
    shows: refused

  - id: chat-served
    title: A plain request is served
    rule: An ordinary OpenAI client gets an ordinary completion, streamed or not, with its own worker's reply unchanged.
    source: ADR 0020, Context and Problem Statement

  - id: lists-forwarded
    title: Worker lists reach the backend
    rule: The front passes only and ignore on, so a list has the same effect there as on the native route.
    source: ADR 0020, Confirmation
    shows: forwarded
    if_through: The front validates the list and then leaves it out of the native request.
    never_served: [{request.horde.only: [$unknown_worker], reply.choices: {type: array}, reply.error: {exists: false}}]

  - id: only-honoured
    title: only decides who serves
    rule: No worker outside the only list serves the request, and any worker in it may.
    source: ADR 0020, Decision Outcome
    shows: honoured
    honours: [only]
    never_served:
      - {reply.x_horde.worker_id: {type: string}, request.horde.only: {lacks: {$at: reply.x_horde.worker_id}}}

  - id: ignore-honoured
    title: ignore decides who serves
    rule: No worker in the ignore list serves the request, however long the list.
    source: ADR 0020, Decision Outcome
    shows: honoured
    honours: [ignore]
    never_served:
      - {request.horde.ignore: {has: {$at: reply.x_horde.worker_id}}}

  - id: trusted-workers
    title: trusted_workers decides who serves
    rule: With trusted_workers on, the prompt goes only to trusted workers.
    source: ADR 0020, Decision Outcome
    shows: honoured
    honours: [trusted_workers]

  - id: validated-backends
    title: validated_backends decides who serves
    rule: With validated_backends on, the prompt goes only to workers that run a validated bridge.
    source: ADR 0020, Decision Outcome
    shows: honoured
    honours: [validated_backends]

  - id: slow-workers
    title: slow_workers decides who serves
    rule: With slow_workers off, the prompt goes to no slow worker.
    source: ADR 0020, Decision Outcome
    shows: honoured
    honours: [slow_workers]

  - id: max-context-length
    title: max_context_length takes effect
    rule: The stated context length is the one that the messages are measured against.
    source: ADR 0020, Decision Outcome
    shows: honoured
    honours: [max_context_length]

  - id: context-fit
    title: context_fit has three modes
    rule: Messages that do not fit get a larger context, a refusal, or, by default, lose their oldest turns.
    source: ADR 0020, Decision Outcome
    shows: honoured
    honours: [context_fit]

  - id: truncation-recorded
    title: Truncation is recorded
    rule: When turns are dropped, the backend's record of the request says so among its context adjustments.
    source: ADR 0020, Decision Outcome
    shows: honoured

  - id: conformance
    title: conformance decides who is eligible
    rule: strict, the default, needs a worker that guarantees what the request asks for; best_effort does not.
    source: ADR 0020, Decision Outcome, which refers to ADR 0036
    shows: honoured
    honours: [conformance]

  - id: openai-guards
    title: openai_guards adds refusals
    rule: Switched on, it turns down requests that OpenAI would and the Horde would not. It is off by default.
    source: ADR 0020, Decision Outcome; chat_requests.md names the refusal
    shows: honoured
    honours: [openai_guards]

  - id: availability-mode
    title: fail_fast refuses at once
    rule: When nobody online can serve a request, fail_fast says so immediately; the default waits for a worker.
    source: ADR 0020, Decision Outcome
    shows: honoured
    honours: [availability_mode]

  - id: max-kudos
    title: max_kudos caps the cost
    rule: A request that would cost more than max_kudos is not created.
    source: ADR 0020, Decision Outcome
    shows: honoured
    honours: [max_kudos]
    if_through: The front validates the cap and then leaves it out of the native request.
    never_served: [{request.horde.max_kudos: 1}]  # Every quote is 2 or more.

  - id: include-reasoning
    title: include_reasoning decides whether reasoning is returned
    rule: The model's reasoning comes back with the reply, unless the client switches that off.
    source: ADR 0020, Decision Outcome
    shows: honoured
    honours: [include_reasoning]
    never_served:
      - {request.horde.include_reasoning: false, reasoning: {present: true}}

  - id: options-combine
    title: Options hold together
    rule: Each option keeps its effect beside any other, and for as long as the job lasts. A worker must pass every filter.
    source: ADR 0020, Decision Outcome
    shows: honoured

  - id: options-per-request
    title: An option holds for one request
    rule: The choice is made in each request. What one request asked for has no effect on the next.
    source: ADR 0020, Pros and Cons of the Options
    shows: honoured

  - id: refusal-queues-nothing
    title: A refused request reaches no worker
    rule: A request that is turned down leaves no job behind for a worker to take.
    source: ADR 0020, Decision Outcome
    shows: honoured

  - id: one-job
    title: One request is one job
    rule: A request reaches one worker, and another only if that one gives it back. A second job would cost the client twice.
    source: ADR 0020, Decision Outcome, in which max_kudos bounds what one request costs
    shows: honoured

  - id: native-vocabulary
    title: The native route has the same vocabulary
    rule: One definition of the horde object serves both routes, so they accept, refuse and honour the same options.
    source: ADR 0020, Decision Drivers
    if_through: The native route validates with a definition of its own.

  - id: native-dry-run
    title: A native dry_run gives only a price
    rule: A native caller may send dry_run, and gets a price without a job.
    source: ADR 0020, Decision Outcome
    shows: honoured

  - id: operation-key-format
    title: An operation_key is a UUID
    rule: The native route takes a UUID as the operation key, and nothing else.
    source: ADR 0020, Confirmation
    shows: refused

  - id: operation-key-replay
    title: A repeated operation_key gives the same job
    rule: Repeating a native request under its key gives the first job; another request under that key is turned down.
    source: ADR 0020, Decision Outcome, which refers to ADR 0026
    shows: honoured

  - id: native-colon-model
    title: A listed colon model is reachable natively
    rule: The native route has no colon rule, so a model that the front must refuse can be used there.
    source: ADR 0020, Consequences
    shows: accepted

  - id: colon-registration
    title: A worker may register a colon name
    rule: The route on which workers fetch jobs takes a model name with a colon.
    source: ADR 0020, Consequences
    shows: honoured

  - id: front-operation-key
    title: The front supplies an operation key
    rule: The front gives each request that it forwards an operation key of its own.
    source: ADR 0020, Decision Outcome
    unobservable: The key travels from the front to the backend, and no reply shows it.

  - id: one-definition
    title: One definition and one handler stack
    rule: The two routes share the code that defines the options, with no resolver or stored configuration behind it.
    source: ADR 0020, Decision Drivers
    unobservable: This is about the source code. native-vocabulary and no-profiles check what follows from it.

  - id: no-saved-profiles
    title: No saved profiles or account defaults
    rule: Nothing that is stored for an account, private profiles and their revisions included, selects behaviour.
    source: ADR 0021, Decision Outcome
    unobservable: No route saves one, so no client can set one up. options-per-request checks that nothing is remembered.
