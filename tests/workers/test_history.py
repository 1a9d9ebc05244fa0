"""Verdicts that need the whole history of a run: late jobs, extra jobs, and trouble at our workers."""

import asyncio
from dataclasses import replace

import pytest

from horde_conformance.reference.context import Fitter
from horde_conformance.reference.delivery import Delivery
from horde_conformance.reference.overrides import after
from horde_conformance.reference.routing import Router

from support.fronts import answer_lost, html, times
from support.harness import case_of, having, one_case, suite
from support.interruption import assert_cleaned_up

pytestmark = pytest.mark.usefixtures("keys")

ONE_EXCLUSION = "trusted-excludes and wait and not stream"
# The job guard for each of these is the kudos cap.
CAPPED_REQUESTS = f"""
    cases: [{{id: a, clause: refusal-queues-nothing, matrix: {{seed: {list(range(64))}}}, expect: accepted}}]
"""


def is_poll(request):
    return request.path.endswith("/pop") and request.body.get("chat_jobs")


def would_get_a_job(front, poll, wanted=lambda job: True):
    queue = front.deployment.queue
    workers = [worker for worker in front.workers if worker.name == poll.body["name"]]
    return any(job.waiting and wanted(job) and queue.router.offers(w, job) for job in front.jobs for w in workers)


@pytest.mark.parametrize("seconds", [0, 0.4, 2.5])
def test_a_job_that_reaches_an_excluded_worker_after_the_503_fails_its_case(start, check, seconds):
    class QueuesLater(Delivery):
        def ended(self, job, refusal):
            def queue_again():
                job.chat = job.chat.with_options({"trusted_workers": False})
                job.cancelled = False

            asyncio.get_running_loop().call_later(seconds, queue_again)
            return super().ended(job, refusal)

    front = start(QueuesLater, empty=True)
    results = check(front, own_workers=True, keyword=ONE_EXCLUSION)
    [case] = results.cases
    assert (results.exit_code, case.status) == (1, "fail")
    assert "untrusted" in results.exchanges[case.sent[0].exchange].workers[-1]
    assert_cleaned_up(front)


def test_an_excluded_worker_that_gets_any_request_fails_the_filters_clause(start, check):
    """The case is not about who serves, but the rule is held against every hand-out."""
    suite("""
        cases:
          - {id: a, clause: trusted-workers, workers: untrusted, first: [$pinned], expect: served,
             send: {horde: {trusted_workers: true}}}
    """)
    results = check(start("trusted-at-admission", empty=True), own_workers=True, suite="cases.yaml")
    assert having(results, "fail") == ["trusted-workers[any-answer]"]


@pytest.mark.parametrize(
    ("selection", "failed"),
    [
        ({"clause": "trusted-workers"}, ["one-job[any-answer]"]),
        ({"clause": "one-job"}, ["served-once", "served-once[stream]"]),
        ({"clause": "trusted-workers", "skip_clause": "one-job"}, []),
    ],
)
def test_a_front_that_queues_twice_fails_once_and_every_job_is_counted(start, check, selection, failed):
    front = start("queued-twice", empty=True)
    results = check(front, own_workers=True, **selection)
    assert having(results, "fail") == failed
    served = [job for job in front.jobs if job.worker]
    assert len(served) <= results.run.jobs_created <= len(front.jobs)
    assert len(served) > len([job for job in front.jobs if job.waiting])  # No worker may take the rest.


@pytest.mark.parametrize("budget", [3, 10, 20])
def test_jobs_behind_refusals_are_counted_and_end_the_run(start, check, budget):
    front = start("cap-queues-anyway", empty=True)
    results = check(front, own_workers=True, max_jobs=budget, suite=suite(CAPPED_REQUESTS)[1])
    taken = [job for job in front.jobs if job.worker]
    assert budget <= results.run.jobs_created == len(taken) == len(front.jobs) <= 2 * budget
    assert having(results, "fail") == ["refusal-queues-nothing[any-answer]"]


@pytest.mark.parametrize(("losses", "status"), [(1, "fail"), (99, "inconclusive")])
def test_a_replayed_job_that_a_lost_poll_takes_is_never_a_pass(start, check, losses, status):
    def is_replayed(job):
        key = job.chat.options["operation_key"]
        return key and any(other.chat.options["operation_key"] == key and other.worker for other in front.jobs)

    def loses_the_poll(request):
        if is_poll(request) and would_get_a_job(front, request, is_replayed):
            return answer_lost(front.deployment.native)
        return None

    front = start("operation-key-replay-queues", empty=True, native_gateway=times(losses, loses_the_poll))
    results = check(front, own_workers=True, keyword="replay-queues-nothing")
    assert case_of(results, "replay-queues-nothing").status == status
    assert any("stays held" in note for note in results.run.notes)


@pytest.mark.parametrize("case", ["trusted-routes and wait", "context-length-forwarded"])
def test_a_request_whose_job_a_lost_poll_took_is_sent_again_without_a_long_wait(start, check, case):
    def loses_the_poll(request):
        if is_poll(request) and would_get_a_job(front, request, lambda job: not job.chat.options["only"]):
            return answer_lost(front.deployment.native)
        return None

    front = start(empty=True, native_gateway=times(1, loses_the_poll))
    results = check(front, own_workers=True, keyword=f"{case} and not (stream or models or tools)")
    assert results.counts == {"pass": 1}
    assert results.run.seconds < 30


@pytest.mark.parametrize(
    "mangle",
    [
        lambda messages: messages[:-1],
        lambda messages: [message for message in messages if message["role"] == "system"],
        lambda messages: [message | {"content": message["content"][:200]} for message in messages[:-1]],
        lambda messages: [],
    ],
    ids=["newest-dropped", "only-system-kept", "texts-cut", "nothing-kept"],
)
def test_a_job_that_has_lost_its_token_is_still_ours(start, check, mangle):
    def truncate(fit, chat, *limits):
        was_truncated = len(fit.messages) < len(chat.body["messages"])
        return replace(fit, messages=mangle(fit.messages)) if was_truncated else fit

    results = check(start(after(Fitter, "fit", truncate), empty=True), own_workers=True, keyword="oldest-turn-dropped")
    assert results.counts == {"fail": 2}


@pytest.mark.parametrize("cut", [5, 21])
def test_a_short_message_whose_token_is_cut_is_still_ours(start, check, cut):
    def cuts_the_last_message(payload, worker, job):
        *others, last = payload["messages"]
        return payload | {"messages": [*others, last | {"content": last["content"][:-cut]}]}

    _, path = one_case("send: {messages: [{role: user, content: Hi there}]}, expect: {observed: {jobs: 1}}")
    results = check(start(after(Router, "payload", cuts_the_last_message), empty=True), own_workers=True, suite=path)
    assert case_of(results, "a").status == "pass"


def test_a_job_that_demands_a_call_and_has_no_tools_is_not_left_held(start, check):
    front = start(after(Router, "payload", lambda payload, *_: payload | {"tool_choice": "required"}), empty=True)
    results = check(front, own_workers=True, suite=one_case("expect: served")[1])
    assert results.run.seconds < 150  # The time after which the backend gives a job up.
    assert_cleaned_up(front)


def test_a_500_after_the_workers_reply_is_repeated_and_then_fails(start, check):
    front = start("crash-after-reply", empty=True)
    results = check(front, own_workers=True, keyword="context-length-forwarded and not (stream or models or tools)")
    [case] = results.cases
    assert (case.status, [sent.role for sent in case.sent].count("try")) == ("fail", 2)


def test_a_case_that_skips_halfway_leaves_no_declaration_behind(start, check):
    suite("""
        cases:
          - id: skips
            clause: conformance
            workers: {everyone: {count: all, declares: {lacks: [seed]}}}
            steps: [{expect: served}, {headers: {X-Name: mine}, expect: served}]  # --header sets it, so this skips.
          - {id: next, clause: conformance, alone: true, send: {seed: 7}, expect: {job: {seed: 7}}}
    """)
    results = check(start(empty=True), own_workers=True, suite="cases.yaml", header={"X-Name": "taken"})
    assert [case.status for case in results.cases] == ["skip", "pass"]


@pytest.mark.parametrize(("losses", "status"), [(1, "pass"), (99, "inconclusive")])
def test_a_progress_post_whose_answer_is_lost_is_no_failure(start, check, losses, status):
    posted = set()

    def loses_first_post_of_a_job(request):
        if request.path.endswith("/progress") and request.body["id"] not in posted:
            posted.add(request.body["id"])
            return answer_lost(front.deployment.native)
        return None

    front = start(empty=True, native_gateway=times(losses, loses_first_post_of_a_job))
    results = check(front, own_workers=True, suite="builtin:front", keyword="hang-up-while-written")
    assert results.counts == {status: 1}


def test_a_backend_that_often_fails_our_workers_draws_no_failure(start, check):
    calls = iter(range(10**6))

    def every_eleventh(request):
        is_work = "/generate/text/" in request.path
        if is_work and next(calls) % 11 == 10:
            return answer_lost(front.deployment.native) if next(calls) % 2 else html(502)
        return None

    front = start(empty=True, native_gateway=every_eleventh)
    results = check(front, own_workers=True, clause=["trusted-workers", "include-reasoning", "one-job"])
    assert having(results, "pass")
    assert not having(results, "fail")
