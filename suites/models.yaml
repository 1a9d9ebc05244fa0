# yaml-language-server: $schema=../fixtures/case.schema.json
cases:
  - id: exact-model
    clause: exact-model
    title: An id that is not a listed name, letter for letter, is refused.
    variants:
      unknown: {model: no-such-model}
      recased: {model: $model_recased}
      leading-space: {model: " $model"}
      trailing-space: {model: "$model "}
      without-backend: {model: $model_short}
      longer: {model: $model-x}
      openai-name: {model: gpt-4o}
    expect: refused
    wire:
      - {status: 404, code: UnknownChatModel}
      - {status: 503, code: no_eligible_worker}  # What follows a quantisation suffix is cut off, so the id is known.

  - id: exact-model-shaped
    clause: exact-model
    title: So it is in other forms of request.
    needs: [spend]  # It makes no job, but a default run has no time for it.
    variants:
      stream: {model: no-such-model, stream: true}
      models: {model: $omit, models: [$model, no-such-model]}
    expect: refused
    wire: {status: 404, code: UnknownChatModel}

  - id: model-list-shape
    clause: model-list
    title: The list has OpenAI's format.
    method: GET
    path: /v1/models
    given: {any_of: [{observed: {reply: {type: array}}}, {reply: {data: {not: []}}}], otherwise: the list is empty}
    expect:
      status: 200
      reply:
        object: list
        data: {type: array}
        data.*.id: {type: string}

  - id: model-list-no-presets
    clause: model-list
    title: It offers no listed model again under a preset's suffix.
    method: GET
    path: /v1/models
    given: {any_of: [{observed: {reply: {type: object}}}], otherwise: the answer is no model list}
    expect:
      reply:
        data.*.id: {not_in: $preset_ids}
