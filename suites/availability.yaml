# yaml-language-server: $schema=../fixtures/case.schema.json
# What happens when nobody online may serve.
anchors:
  - &nobody
    clause: availability-mode
    ways:
      - {workers: five-at-most, send: {horde: {ignore: [$everyone]}}}
      - {workers: two-models, send: {horde: {only: [$outsider]}}}
      - {workers: untrusted, send: {horde: {only: [$pinned], trusted_workers: true}}}
      - {workers: unvalidated, send: {horde: {only: [$pinned], validated_backends: true}}}
      - {workers: slow, send: {horde: {only: [$pinned], slow_workers: false}}}
    given:
      any_of: [unserved, refused]
      otherwise: this front did not exclude every worker, so the pool cannot be emptied
  - &shaped {needs: [spare-jobs], shapes: [stream, models, tools]}

cases:
  - id: fail-fast-served
    clause: availability-mode
    title: fail_fast is served while a worker is eligible.
    needs: [native]
    send: &fast {horde: {availability_mode: fail_fast}}
    controls: [{}]
    expect: served

  - &fail-fast
    <<: *nobody
    id: fail-fast
    title: It refuses without waiting when none is.
    send: *fast
    controls: [*fast]
    expect: {outcome: unserved, within: 15, reply: {error.code: {not: no_eligible_worker}}}
    wire: {status: 503, code: queue_unavailable, param: horde.availability_mode}

  - {<<: [*shaped, *fail-fast], id: fail-fast-shaped}

  - &wait
    <<: *nobody
    id: wait-by-default
    title: Without it, the request waits.
    controls: [{}]
    expect: {outcome: unserved, reply: {error.code: {not: queue_unavailable}}}
    wire: {status: 503, code: no_eligible_worker}

  - <<: [*shaped, *wait]
    id: wait-stated
    title: So it does when wait is stated.
    send: {horde: {availability_mode: wait}}
    shapes: [plain, stream, models, tools]
    wire: {code: no_eligible_worker}  # In a stream it is an event, under 200.
