cases:
  - id: both-lists
    clause: only-ignore
    send: {horde: {only: [$worker], ignore: [$other_worker]}}
    controls:
      - {horde: {only: [$worker]}}
      - {horde: {ignore: [$other_worker]}}
    expect: refused
    wire: {status: 400, code: ChatRequestConflict, param: horde.ignore}

  - id: suffix
    clause: colon-model
    variants:
      free: {model: "$model:free"}
      empty: {model: "$model:"}
    matrix: {stream: [false, true]}
    expect: {status: 404, code: model_not_found}
