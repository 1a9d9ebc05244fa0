# A team's own cases. Replace them with yours; docs/cases.md has the format.
cases:
  - id: old-client-option
    clause: unknown-key
    title: The option that our old client sends is refused, and not silently ignored.
    send: {horde: {worker_blacklist: true}}
    shapes: [plain, stream]
    expect: {status: [400, 422]}
