# yaml-language-server: $schema=../fixtures/case.schema.json
anchors:
  - &model-not-found
    clause: colon-model
    expect: {status: 404, code: model_not_found}
    wire: {param: model}
  - &entry-not-found
    clause: colon-model
    send: {model: $omit}
    controls: [{model: $omit, models: [$model]}]
    expect: {status: 404, code: model_not_found}

cases:
  - <<: *model-not-found
    id: colon-suffix
    title: A variant suffix on a served model is 404, streamed or not.
    variants:
      free: {model: "$model:free"}
      nitro: {model: "$model:nitro"}
      empty: {model: "$model:"}
    matrix: {stream: [false, true]}

  - <<: *model-not-found
    id: colon-any-suffix
    title: No suffix is a preset, whether it is OpenRouter's, an option's name or anything else.
    variants:
      floor: {model: "$model:floor"}
      online: {model: "$model:online"}
      thinking: {model: "$model:thinking"}
      trusted: {model: "$model:trusted"}
      validated: {model: "$model:validated"}
      fast: {model: "$model:fast"}
      latest: {model: "$model:latest"}
      size: {model: "$model:8b"}
      digits: {model: "$model:1"}
      upper: {model: "$model:FREE"}
      spaced: {model: "$model: free"}
      unheard-of: {model: "$model:q-7_x.z"}
      option: {model: "$model:trusted_workers"}
      model: {model: "$model:$model"}
      accent: {model: "$model:\u00e9"}

  - <<: *model-not-found
    id: colon-position
    title: The colon counts wherever it stands, and however often.
    variants:
      leading: {model: ":$model"}
      alone: {model: ":"}
      prefix: {model: "horde:$model"}
      provider: {model: "openai:$model"}
      before-slash: {model: "horde:pool/$model"}
      double: {model: "$model::free"}
      owner: {model: "$model::owner#123"}
      two-suffixes: {model: "$model:free:nitro"}
      unknown-base: {model: "no-such-model:free"}
      only-colons: {model: "::"}
      short: {model: "a:b"}
      after-space: {model: "$model :"}
      after-slash: {model: "$model/:"}
      far-back: {model: {$join: [$model-, {$repeat: x, times: 80}, ":free"]}}

  - <<: *model-not-found
    id: colon-listed
    title: A listed id with a colon is 404 too.
    send: {model: $colon_model}
    matrix: {stream: [false, true]}

  - <<: *model-not-found
    id: colon-with-options
    title: Options beside it change nothing.
    send: {model: "$model:free", horde: {trusted_workers: true}}
    shapes: [plain, tools]
    controls: [{}, {horde: {trusted_workers: true}}]

  - <<: *model-not-found
    id: colon-escaped
    title: A colon written as a JSON escape is a colon.
    raw: '{"model": "$model\u003afree", "messages": [{"role": "user", "content": "Say hello."}], "max_tokens": 16}'

  - <<: *entry-not-found
    id: colon-in-models-first
    title: A colon in the first entry of models is 404.
    variants:
      alone: {models: ["$model:free"]}
      before-valid: {models: ["$model:free", $model]}
    wire: {param: "models[0]"}

  - <<: *entry-not-found
    id: colon-in-models-second
    title: So is one after a valid entry, which must not serve as a fallback.
    variants:
      suffix: {models: [$model, "$model:free"]}
      listed: {models: [$model, $colon_model]}
      streamed: {models: [$model, "$model:free"], stream: true}
    wire: {param: "models[1]"}

  - <<: *entry-not-found
    id: colon-in-models-later
    title: And one in the middle or at the end of a longer list.
    variants:
      middle: {models: [$model, "$model:free", $other_model]}
      last: {models: [$model, $other_models, "$model:free"]}
    controls: [{model: $omit, models: [$model, $other_models]}]
    wire: {status: 404}
