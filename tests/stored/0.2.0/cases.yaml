clauses:
  - {id: health, title: The front reports its health, rule: GET /healthz says that it is live., source: Our runbook}

cases:
  - id: health
    clause: health
    method: GET
    path: /healthz
    key: $omit
    headers: {Origin: "https://app.example"}
    expect:
      reply: {live: true}
      headers: {access-control-expose-headers: {matches: "(?i)^(?=.*retry-after)"}}

  - id: dry-run
    clause: public-dry-run
    matrix: {horde.dry_run: [true, null]}
    shapes: [plain, stream]
    expect: refused
    wire: {status: 422}

  - id: long-key
    clause: unknown-key
    send: {horde: {note: {$join: [a, {$repeat: b, times: 3}]}}}
    pad_to: 400
    parallel: {count: 2}
    expect: refused

  - id: pinned
    clause: only-honoured
    workers: {pinned: {}}
    steps:
      - {send: {horde: {only: [$pinned]}}, expect: {worker: {id: $pinned}}}
