"""Our workers retire however the run goes, and the run says what stays behind."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from starlette.responses import JSONResponse

from horde_conformance.reference.workers import Worker
from horde_conformance.workers.errors import ANOTHER_RUN
from horde_conformance.workers.own import OwnWorkers
from horde_conformance.workers.tokens import new_token

from support.fronts import error, html
from support.harness import UNTRUSTED, having, sweep
from support.interruption import assert_cleaned_up

pytestmark = pytest.mark.usefixtures("keys")

FEW = "slow-routes and wait"
OUTAGE_BEGINS = [0.02, *(round(step * 0.15, 2) for step in range(1, 90))]  # Over the whole run.


def note_with(results, words):
    [note] = [note for note in results.run.notes if words in note]
    return note


@pytest.mark.parametrize("begins", sweep(OUTAGE_BEGINS, quick=[0.02, 0.3, 1.2, 2.1, 3, 7.5]))
def test_four_seconds_of_502_leave_nothing_behind(start, check, network, begins):
    front = start(empty=True, native_gateway=lambda request: html(502) if begins < network.now < begins + 4 else None)
    results = check(front, own_workers=True, keyword=FEW)
    assert not having(results, "fail")
    assert_cleaned_up(front)


@pytest.mark.parametrize("interrupted", [False, True])
def test_a_second_of_429_at_the_end_is_waited_out(start, check, network, interrupted):
    closing_began = []

    def throttles(request):
        if request.method == "PUT" and not closing_began:
            closing_began.append(network.now)
        if closing_began and network.now < closing_began[0] + 1:
            return error(429, "rate_limit_exceeded", headers={"Retry-After": "1"})
        return None

    front = start("slow-dropped", empty=True, native_gateway=throttles)
    results = check(front, own_workers=True, keyword=FEW, exit_first=interrupted)
    assert (results.run.ended_early, bool(closing_began)) == (interrupted, True)
    assert_cleaned_up(front)


def test_jobs_that_a_killed_run_left_are_cleared(start, check, monkeypatch):
    async def killed(self, seconds):
        pass

    front = start(empty=True)
    with monkeypatch.context() as patch:
        patch.setattr(OwnWorkers, "close", killed)
        check(front, own_workers=True, keyword=FEW, deadline=4)
    left = [job for job in front.jobs if job.cancelled and not job.worker]
    for job in left:
        job.cancelled = False

    results = check(front, own_workers=True, keyword=FEW)
    assert left and all(job.reply for job in left)
    assert results.exit_code == 0
    assert note_with(results, "an earlier run")


@pytest.mark.parametrize("deadline", [0.3, 3.2, 5])
def test_held_jobs_are_dealt_with_before_any_worker_retires(start, check, deadline):
    held_at_retirement = []

    def watches(request):
        if request.method in ("PUT", "DELETE") and "/workers/" in request.path:
            attempts = front.deployment.queue.attempts.values()
            held_at_retirement.append(sum(not attempt.closed for attempt in attempts))

    front = start(empty=True, native_gateway=watches)
    check(front, own_workers=True, keyword=FEW, deadline=deadline)
    assert set(held_at_retirement) == {0}


def test_it_names_the_workers_that_cannot_be_deleted_and_says_why(start, check):
    front = start(empty=True)
    note = note_with(check(front, own_workers=True, keyword=FEW), "could not be deleted")
    assert "a recent request names" in note
    assert note.count("horde-conformance-") == len(front.workers) > 0
    assert all(worker.name in note for worker in front.workers)


def test_it_names_the_workers_that_stay_in_service(start, check):
    def fails_retirement(request):
        is_withdrawal = request.path.endswith("/pop") and "chat_jobs" not in request.body
        return (
            html(502)
            if is_withdrawal or (request.method in ("PUT", "DELETE") and "/workers/" in request.path)
            else None
        )

    results = check(start(empty=True, native_gateway=fails_retirement), own_workers=True, keyword=FEW)
    assert note_with(results, "could not be retired").startswith("9 workers")


def test_a_full_second_account_is_named_and_no_second_key_is_asked_for(start, check):
    front = start(empty=True)
    account = front.deployment.registry.account(UNTRUSTED)
    front.workers[:] = [Worker(str(n), "theirs", name=str(n), owner=account, chat=False) for n in range(4)]
    results = check(front, own_workers=True, keyword=FEW)
    assert "these are missing: untrusted" in note_with(results, f"account {account.id},")
    assert "HORDE_SECOND_API_KEY" not in str(results.run.notes)


def _hands_over_its_job(front, request):
    payload = {"messages": [{"role": "user", "content": f"Say hello.{new_token()}"}]}
    return JSONResponse({"id": "theirs", "chat": True, "model": "m", "payload": payload})


def _retires_the_workers(front, request):
    for worker in front.workers:
        worker.maintenance = True


def _deletes_the_workers(front, request):
    front.workers.clear()


@pytest.mark.parametrize("after_jobs", [1, 5, 8])
@pytest.mark.parametrize("other_run", [_hands_over_its_job, _retires_the_workers, _deletes_the_workers])
def test_whatever_another_run_does_ends_in_one_message(start, check, other_run, after_jobs):
    def interferes(request):
        if request.body.get("chat_jobs") and len(front.jobs) >= after_jobs and not happened:
            happened.append(True)
            return other_run(front, request)
        return None

    happened = []
    front = start(empty=True, native_gateway=interferes)
    results = check(front, own_workers=True, keyword=FEW)
    assert (results.exit_code, results.reason) == (3, ANOTHER_RUN)
    assert not front.deployment.registry.online()


@pytest.mark.seeds
@pytest.mark.parametrize("head_start", [0, 0.7, 2])
def test_two_real_runs_at_once_say_the_same(listen, check, head_start):
    front = listen(empty=True)
    with ThreadPoolExecutor() as threads:
        first = threads.submit(check, front, own_workers=True, clause="trusted-workers")
        time.sleep(head_start)
        second = check(front, own_workers=True, clause="trusted-workers")
    assert [results.reason for results in (first.result(), second)] == [ANOTHER_RUN] * 2
    assert not front.deployment.registry.online()
