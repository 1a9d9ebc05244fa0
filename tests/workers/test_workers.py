"""Our own workers: what they prove, and that they do no harm."""

import asyncio
import json

import pytest
from starlette.responses import JSONResponse

from horde_conformance.reference import delivery
from horde_conformance.reference.front import Front
from horde_conformance.reference.overrides import after, always, edited
from horde_conformance.reference.queue import Queue
from horde_conformance.reference.registry import Registry
from horde_conformance.reference.worker_api import WorkerApi
from horde_conformance.reference.workers import Worker

from support.fronts import error, html, on_word, times
from support.harness import TRUSTED, UNTRUSTED, case_of, everything_written, having, one_case
from support.interruption import assert_cleaned_up

pytestmark = pytest.mark.usefixtures("keys")

FEW = ("-k", "slow-routes and wait and not (stream or models or tools)")


def pops(front):
    return [request for request in front.native_seen if request.path.endswith("/pop")]


def test_the_whole_proof_keeps_within_a_deployments_limits(start, check):
    front = start(empty=True, limits=True, latency=0.05)
    results = check(front, own_workers=True, rate=1.4, strict=True, examples=10)
    assert results.exit_code == 0
    assert results.run.jobs_created == len(front.jobs) <= 400
    assert not front.deployment.limits.refusals
    assert all(shown.accepted == shown.honoured == "pass" for each in results.options for shown in each.shapes.values())
    assert front.deployment.limits.admitted["chat"] <= 600
    assert sum(worker.faults for worker in front.workers) == 6
    assert all(case.explored.covered == case.explored.allowed > 5000 for case in results.cases if case.explored)
    assert all((pop.body["max_length"], pop.body.get("prompt_jobs", False)) == (1, False) for pop in pops(front))
    assert_cleaned_up(front)


def test_the_excluded_worker_polls_first_and_gets_the_control(start, check):
    results = check(start(empty=True), own_workers=True, keyword=FEW[1])
    request, control = (results.exchanges[sent.exchange].workers for sent in results.cases[0].sent)
    assert [("slow" in line, "got nothing" in line) for line in request] == [(True, True), (False, False)]
    assert [("slow" in line, "was handed" in line) for line in control] == [(True, True)]


def test_volunteers_get_none_of_its_jobs(start, check):
    front = start("colon-not-reserved")
    check(front, own_workers=True, keyword="colon-listed or later or served")
    assert front.jobs
    assert all(job.worker.owner for job in front.jobs if job.worker)


def test_a_second_run_reuses_the_workers_even_when_their_details_are_cached(start, run):
    front = start("cached", empty=True)
    assert run(front.url, *front.own, *FEW).code == 0
    kept = {worker.name: worker.id for worker in front.workers}
    assert run(front.url, *front.own, *FEW).code == 0
    assert {worker.name: worker.id for worker in front.workers} == kept != {}
    assert_cleaned_up(front)


@pytest.mark.parametrize(
    ("key", "half", "shown"), [(TRUSTED, "trusted workers serve", "skip"), (UNTRUSTED, "are excluded", "pass")]
)
def test_one_key_shows_half_of_the_trust_filter_and_says_so(start, check, monkeypatch, key, half, shown):
    monkeypatch.delenv("HORDE_SECOND_API_KEY")
    results = check(start(empty=True), own_workers=True, api_key=key, clause="trusted-workers")
    assert results.exit_code == 0
    assert half in results.run.notes[0]
    assert next(option.honoured for option in results.options if option.name == "trusted_workers") == shown


@pytest.mark.parametrize(
    "job",
    [{"chat": True, "payload": {"messages": [{"content": "private words"}]}}, {"payload": {"prompt": "private words"}}],
)
def test_a_strangers_job_is_faulted_once_and_never_kept(start, run, job):
    def hands_over(request):
        if request.path.endswith("/pop") and len(front.jobs) > 2 and request.body.get("chat_jobs"):
            return JSONResponse({"id": "theirs", "model": "m", **job})
        return None

    front = start(empty=True, native_gateway=hands_over)
    outcome = run(front.url, *front.own, "--clause", "only-honoured", "-v", "--concurrency", 1)
    assert (outcome.code, "a stranger's job" in outcome.results["reason"]) == (3, True)
    [place] = [index for index, request in enumerate(front.native_seen) if request.body.get("id") == "theirs"]
    assert front.native_seen[place].body["state"] == "faulted"
    assert not any(request.body.get("chat_jobs") for request in front.native_seen[place:])
    assert "private words" not in outcome.text + everything_written()
    assert not front.deployment.registry.online()


def _three_of_its_own(front):
    account = front.deployment.registry.account(UNTRUSTED)
    front.workers[:] = [
        Worker(str(number), "theirs", name=str(number), owner=account, chat=False) for number in range(3)
    ]


@pytest.mark.parametrize(
    ("options", "prepare", "cause"),
    [
        ({"native_gateway": on_word(b"chat_jobs", error(403, "WorkerInviteOnly"))}, None, "by invitation only"),
        ({"native_gateway": lambda request: html(404)}, None, "names no backend"),
        (
            {"override": after(WorkerApi, "details", lambda d, _: edited(d, "accepts_prompt_jobs"))},
            None,
            "has no chat workers",
        ),
        ({}, _three_of_its_own, "no room for three more workers"),
    ],
)
def test_what_keeps_workers_away_ends_in_one_message(start, run, monkeypatch, options, prepare, cause):
    monkeypatch.setenv("HORDE_API_KEY", UNTRUSTED)
    front = start(*filter(None, [options.pop("override", None)]), empty=True, **options)
    prepare and prepare(front)
    outcome = run(front.url, *front.own)
    assert (outcome.code, outcome.text.count(cause), front.posts) == (3, 1, [])
    assert not [worker for worker in front.workers if worker.name.startswith("horde-conformance")]


@pytest.mark.parametrize("deadline", [0.02, 1.2, 2, 3.3, 6])
def test_an_early_end_leaves_nothing_behind(start, check, deadline):
    front = start(empty=True)
    results = check(front, own_workers=True, keyword="routing.yaml and slow or replay", deadline=deadline)
    assert results.exit_code == 3
    assert results.run.seconds < deadline + 3
    assert_cleaned_up(front)


def test_a_backend_that_refuses_every_reply_does_not_draw_endless_faults(start, check):
    front = start(always(Queue, "is_valid", False), empty=True)
    assert "harm the account" in check(front, own_workers=True, keyword="routing.yaml").reason
    assert sum(worker.faults for worker in front.workers) <= 15


def test_a_poll_that_meets_trouble_is_repeated(start, check):
    front = start(
        empty=True,
        native_gateway=times(2, lambda request: html(502) if front.jobs and b"chat_jobs" in request.raw else None),
    )
    assert check(front, own_workers=True, keyword=FEW[1]).exit_code == 0


def test_a_job_behind_any_refusal_is_found(start, check):
    selection = "fit-small or (colon-queues-nothing and stream)"
    results = check(start("cap-queues-anyway", empty=True), own_workers=True, keyword=selection)
    assert "refusal-queues-nothing[any-answer]" in having(results, "fail")


@pytest.mark.parametrize("text", ["Hi", "word " * 100], ids=["short", "long"])
def test_checks_see_the_job_without_its_token_and_a_long_message_keeps_its_size(start, check, text):
    front = start(empty=True)
    case = one_case(
        f"send: {{messages: [{{role: user, content: '{text}'}}]}}, expect: {{job: {{messages.0.content: '{text}'}}}}"
    )
    assert case_of(check(front, own_workers=True, suite=case[1]), "a").status == "pass"
    sent = json.loads(front.posts[-1].raw)["messages"][0]["content"]
    assert (sent != text, len(sent) == len(text)) == (True, len(text) > 200)


def test_a_request_without_text_is_not_taken_for_a_strangers(start, check):
    results = check(start("messages-empty", empty=True), own_workers=True, suite="builtin:front", keyword="no-messages")
    assert (results.exit_code, results.reason) == (1, "")


def test_it_waits_out_a_real_backends_delays(start, check, network, monkeypatch):
    """A model is listed after 15 s, a speed counts after 30 s, and `wait` waits 20 s."""

    class LateSpeed(Registry):
        def record_speed(self, worker, speed):
            asyncio.get_running_loop().call_later(30, super().record_speed, worker, speed)

    monkeypatch.setattr(delivery, "PATIENCE", 20)
    late_list = after(Front, "model_list", lambda listing: listing if network.now > 15 else listing | {"data": []})
    front = start("cached", LateSpeed, late_list, empty=True, limits=True, latency=0.2)
    results = check(front, own_workers=True, rate=1.4, keyword="(slow- or colon-listed or model-list) and not explore")
    assert set(results.counts) == {"pass"}
    assert not front.deployment.limits.refusals


def test_a_client_can_hang_up_on_a_job_that_its_worker_then_gives_back(start, check):
    case = one_case(
        "send: {horde: {validated_backends: true}}, abandon: taken, answers: [{fault: true}], "
        "expect: {worker: {validated: true}}"
    )
    results = check(start(empty=True), own_workers=True, suite=case[1], deadline=120)
    assert (case_of(results, "a").status, results.reason) == ("pass", "")
