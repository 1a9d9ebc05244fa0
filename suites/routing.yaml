# yaml-language-server: $schema=../fixtures/case.schema.json
# Each filter by itself; explored.yaml has it beside other fields. With own workers, those that `expect.worker` rules
# out poll first and must get nothing; in the control, without the filter, each of them gets the job.
anchors:
  - &routes
    title: The worker that it excludes polls first and gets nothing, and another gets the job.
    needs: [own-workers]
    matrix: {horde.availability_mode: [wait]}
  # A front can check a filter at admission and then queue without it, or fall back to anyone after a wait.
  - &excludes
    title: Nobody serves when it excludes every worker that may, however long the request waits.
    needs: [spare-jobs]
    matrix: {horde.availability_mode: [wait]}
    shapes: [plain, stream]
    controls: [{horde: {only: [$pinned], availability_mode: fail_fast}}]
    expect: unserved
    wire: [{code: queue_unavailable}, {code: no_eligible_worker}]
  - &in-other-shapes
    title: Nobody serves when it excludes every worker that may, in any form of request.
    needs: [spare-jobs, unexplored]
    matrix: {horde.availability_mode: [fail_fast]}
    shapes: [stream, models, tools]
  - &cannot-pin this front does not honour only, so no worker can be pinned

cases:
  - <<: *routes
    id: only-routes
    clause: only-honoured
    workers: {pinned: {}, second: {}}
    send: {horde: {only: [$pinned]}}
    expect: {worker: {id: $pinned}}

  - &only-excludes
    <<: *excludes
    id: only-excludes
    clause: only-honoured
    workers: two-models
    send: {horde: {only: [$outsider]}}
  - <<: [*in-other-shapes, *only-excludes]

  - id: only-later-id
    clause: only-honoured
    title: Each id of the list may serve, not only the first.
    shows: accepted
    workers: {pinned: {}, second: {}}
    send: {horde: {only: [$second, $pinned]}}
    first: [$pinned]
    expect: {worker: {id: $pinned}}

  - &ignore-routes
    <<: *routes
    id: ignore-routes
    clause: ignore-honoured
    workers: {other: {}, excluded: {}}
    send: {horde: {ignore: [$excluded]}}
    expect: {worker: {id: {not: $excluded}}}
  # Explored rows ignore several workers, so a bug that needs a second id would hide one that needs only a shape.
  - {<<: *ignore-routes, needs: [own-workers, unexplored], shapes: [models, tools]}

  - &ignore-excludes
    <<: *excludes
    id: ignore-excludes
    clause: ignore-honoured
    workers: five-at-most
    send: {horde: {ignore: [$everyone]}}
    controls: [{}]
  - <<: [*in-other-shapes, *ignore-excludes]

  - <<: *routes
    id: trusted-routes
    clause: trusted-workers
    workers: mixed-trust
    send: {horde: {trusted_workers: true}}
    expect: {worker: {trusted: true}}

  - &trusted-excludes
    <<: *excludes
    id: trusted-excludes
    clause: trusted-workers
    workers: untrusted
    send: {horde: {only: [$pinned], trusted_workers: true}}
    given: {any_of: [unserved, refused, {worker: {trusted: false}}], otherwise: *cannot-pin}
  - <<: [*in-other-shapes, *trusted-excludes]

  - id: trusted-serves
    clause: trusted-workers
    title: A trusted worker may serve. One trusted account can show no more than this.
    shows: accepted
    workers: {qualified: {where: {trusted: true}}}
    send: {horde: {trusted_workers: true}}
    first: [$qualified]
    expect: {worker: {id: $qualified}}

  - <<: *routes
    id: validated-routes
    clause: validated-backends
    workers: mixed-bridges
    send: {horde: {validated_backends: true}}
    expect: {worker: {validated: true}}

  - &validated-excludes
    <<: *excludes
    id: validated-excludes
    clause: validated-backends
    workers: unvalidated
    send: {horde: {only: [$pinned], validated_backends: true}}
    given: {any_of: [unserved, refused, {worker: {validated: false}}], otherwise: *cannot-pin}
  - <<: [*in-other-shapes, *validated-excludes]

  - <<: *routes
    id: slow-routes
    clause: slow-workers
    workers: mixed-speeds
    send: {horde: {slow_workers: false}}
    expect: {worker: {slow: false}}

  - &slow-excludes
    <<: *excludes
    id: slow-excludes
    clause: slow-workers
    workers: slow
    send: {horde: {only: [$pinned], slow_workers: false}}
    given: {any_of: [unserved, refused, {worker: {slow: true}}], otherwise: *cannot-pin}
  - <<: [*in-other-shapes, *slow-excludes]
