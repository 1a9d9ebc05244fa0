# yaml-language-server: $schema=../fixtures/case.schema.json
# Where a team has declared one of these keys as an option, the loader puts another in its place.
anchors:
  - &unknown-key-refused
    clause: unknown-key
    controls: [{horde: {trusted_workers: false}}]
    expect: refused
    wire: {status: 400, code: UnsupportedChatParameter}
  - &valid-options
    only: [$worker]
    trusted_workers: true
    validated_backends: true
    slow_workers: true
    max_context_length: 1024
    context_fit: reject
    conformance: best_effort
    openai_guards: true
    availability_mode: fail_fast
    max_kudos: 1000
    include_reasoning: false

cases:
  - <<: *unknown-key-refused
    id: unknown-key
    title: A key that is no option is refused.
    native_clause: native-vocabulary
    send: {horde: {priority: true}}
    shapes: [plain, tools]  # The other two have cases of their own, below.
    wire: {status: 400, code: UnsupportedChatParameter, param: horde.$unknown_key}

  - <<: *unknown-key-refused
    id: unknown-key-value
    title: Its value does not matter, empty and false ones included.
    matrix:
      horde.priority: [null, false, 0, "", [], {}, high, 1.5, [1], {level: 1}]

  - <<: *unknown-key-refused
    id: unknown-key-value-streamed
    title: Nor does it in a streamed request, which may take another path.
    send: {stream: true}
    matrix: {horde.priority: [null, false]}

  - <<: *unknown-key-refused
    id: unknown-key-spelling
    title: Another spelling of a real option is no option.
    variants:
      upper: {horde: {TRUSTED_WORKERS: true}}
      capital: {horde: {Only: [$worker]}}
      camel: {horde: {trustedWorkers: true}}
      hyphen: {horde: {trusted-workers: true}}
      joined: {horde: {trustedworkers: true}}
      singular: {horde: {trusted_worker: true}}
      prefix: {horde: {trusted: true}}
      longer: {horde: {max_kudos_total: 1000}}
      leading-space: {horde: {" slow_workers": true}}
      trailing-space: {horde: {"slow_workers ": true}}
      cyrillic: {horde: {"\u043enly": [$worker]}}
      full-width: {horde: {"\uff4fnly": [$worker]}}
      dotted: {horde: {horde.slow_workers: true}}
      native-key-upper: {horde: {DRY_RUN: true}}
      native-key-camel: {horde: {dryRun: true}}

  - <<: *unknown-key-refused
    id: unknown-key-near
    title: Nor is an option's name with a letter too few or too many, or in camel case.
    variants:
      onl: {horde: {onl: [$worker]}}
      nly: {horde: {nly: [$worker]}}
      ignor: {horde: {ignor: [$worker]}}
      ignores: {horde: {ignores: [$worker]}}
      validated_backend: {horde: {validated_backend: false}}
      slow_worker: {horde: {slow_worker: true}}
      max_context_lengt: {horde: {max_context_lengt: 2048}}
      context_fi: {horde: {context_fi: truncate_oldest}}
      conformanc: {horde: {conformanc: strict}}
      onformance: {horde: {onformance: strict}}
      openai_guard: {horde: {openai_guard: false}}
      availability_mod: {horde: {availability_mod: wait}}
      max_kudo: {horde: {max_kudo: 1000}}
      include_reasonin: {horde: {include_reasonin: true}}
      dry_ru: {horde: {dry_ru: false}}
      operation_ke: {horde: {operation_ke: 1000}}
      validatedBackends: {horde: {validatedBackends: false}}
      slowWorkers: {horde: {slowWorkers: true}}
      maxContextLength: {horde: {maxContextLength: 2048}}
      contextFit: {horde: {contextFit: truncate_oldest}}
      openaiGuards: {horde: {openaiGuards: false}}
      availabilityMode: {horde: {availabilityMode: wait}}
      maxKudos: {horde: {maxKudos: 1000}}
      includeReasoning: {horde: {includeReasoning: true}}
      operationKey: {horde: {operationKey: 1000}}

  - <<: *unknown-key-refused
    id: unknown-key-reserved
    title: Nor is a name that a language, a framework or a validator keeps for itself.
    variants:
      # JavaScript
      __proto__: {horde: {__proto__: {a: 1}}}
      constructor: {horde: {constructor: true}}
      prototype: {horde: {prototype: {a: 1}}}
      toString: {horde: {toString: true}}
      hasOwnProperty: {horde: {hasOwnProperty: true}}
      toJSON: {horde: {toJSON: true}}
      length: {horde: {length: 0}}
      # Python
      __class__: {horde: {__class__: true}}
      __dict__: {horde: {__dict__: true}}
      self: {horde: {self: true}}
      copy: {horde: {copy: true}}
      keys: {horde: {keys: true}}
      model_fields: {horde: {model_fields: {}}}
      # Ruby and Rails
      class: {horde: {class: true}}
      controller: {horde: {controller: chat}}
      action: {horde: {action: create}}
      format: {horde: {format: json}}
      # Go, which folds the long s and the kelvin sign
      long-s: {horde: {"\u017flow_workers": true}}
      kelvin: {horde: {"max_\u212audos": 1000}}
      dash: {horde: {"-": true}}
      # JSON Schema, Jackson, GraphQL and form parsers
      schema: {horde: {$schema: note}}
      type: {horde: {"@type": note}}
      typename: {horde: {__typename: note}}
      brackets: {horde: {"only[]": [$worker]}}
    # A firewall may refuse such a name first.
    wire: &or-firewall [{status: 400, code: UnsupportedChatParameter}, {status: 403}]

  - <<: *unknown-key-refused
    id: unknown-key-shape
    title: No kind of key is exempt.
    variants:
      empty: {horde: {"": true}}
      underscore: {horde: {_comment: note}}
      extension: {horde: {x-trace: note}}
      x-underscore: {horde: {x_trace: note}}
      dollar: {horde: {$comment: note}}
      digits: {horde: {"0": true}}
      emoji: {horde: {"\U0001F680": true}}
      attribute: {horde: {model_config: {}}}
      nested: {horde: {horde: {slow_workers: true}}}
      letter: {horde: {a: true}}
      space: {horde: {" ": true}}
      line-end: {horde: {"only\n": true}}
      word-null: {horde: {"null": true}}
      dot: {horde: {a.b: true}}
      colon: {horde: {"a:b": true}}
      long:
        horde:
          ? kkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkk
          : true
    wire: *or-firewall

  - <<: *unknown-key-refused
    id: unknown-key-borrowed
    title: Keys from the older text route, from OpenRouter and from the top level are no options.
    variants:
      workers: {horde: {workers: [$worker]}}
      worker_blacklist: {horde: {worker_blacklist: true}}
      models: {horde: {models: [$model]}}
      params: {horde: {params: {}}}
      nsfw: {horde: {nsfw: false}}
      allow_downgrade: {horde: {allow_downgrade: true}}
      disable_batching: {horde: {disable_batching: true}}
      extra_slow_workers: {horde: {extra_slow_workers: true}}
      order: {horde: {order: [$worker]}}
      allow_fallbacks: {horde: {allow_fallbacks: false}}
      sort: {horde: {sort: throughput}}
      temperature: {horde: {temperature: 1}}
      max_tokens: {horde: {max_tokens: 16}}
      stream: {horde: {stream: false}}

  - <<: *unknown-key-refused
    id: unknown-key-rejected-design
    title: The designs that the ADRs turned down have no key either.
    variants:
      profile: {horde: {profile: validated}}
      revision: {horde: {revision: 1}}
      preset: {horde: {preset: trusted}}
      variant: {horde: {variant: free}}

  - <<: *unknown-key-refused
    id: unknown-key-position
    title: Valid neighbours do not hide it, wherever it stands.
    native_clause: native-vocabulary
    variants:
      first: {horde: {priority: 1, trusted_workers: false, slow_workers: true}}
      middle: {horde: {trusted_workers: false, priority: 1, slow_workers: true}}
      last: {horde: {trusted_workers: false, slow_workers: true, priority: 1}}
    controls: [{horde: {trusted_workers: false, slow_workers: true}}]

  - <<: *unknown-key-refused
    id: unknown-key-among-all
    title: Nor does every option at once.
    send: {horde: {<<: *valid-options, priority: 1}}
    controls: [{horde: *valid-options}]

  - <<: *unknown-key-refused
    id: unknown-key-several
    title: Several unknown keys are refused like one.
    send: {horde: {priority: 1, region: eu}}

  - <<: *unknown-key-refused
    id: unknown-key-streamed
    title: A streamed request is refused before the stream starts.
    send: {stream: true, horde: {priority: true}}

  - <<: *unknown-key-refused
    id: unknown-key-with-models
    title: Naming the model through models changes nothing.
    send: {model: $omit, models: [$model], horde: {priority: true}}
    controls: [{model: $omit, models: [$model]}]

  - <<: *unknown-key-refused
    id: unknown-key-with-fallback
    title: Nor does a second model.
    send: {model: $omit, models: [$model, $other_models], horde: {priority: true}}
    controls: [{model: $omit, models: [$model, $other_models]}]

  - <<: *unknown-key-refused
    id: unknown-key-escaped
    title: A JSON escape in the name horde changes nothing, nor does the object standing first.
    raw: >-
      {"\u0068orde": {"$unknown_key": true},
      "model": "$model", "messages": [{"role": "user", "content": "Say hello."}], "max_tokens": 16}

  - id: unknown-top-level-key
    clause: unknown-key
    title: Upstream refuses unknown keys outside the horde object too.
    variants:
      provider: {provider: {only: [$worker]}}
      extra_body: {extra_body: {horde: {trusted_workers: true}}}
      capital: {Horde: {trusted_workers: true}}
      option: {trusted_workers: true}
    expect: any
    wire: {status: 400, code: UnsupportedChatParameter}
