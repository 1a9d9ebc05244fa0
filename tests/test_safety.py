"""Limits, the job budget, retries, bounds and interrupts."""

import asyncio
import gzip
import itertools
import signal
import subprocess
import threading
import time
from email.utils import formatdate
from pathlib import Path

import pytest
from fronts import COMPLETION, error, html, on_post, on_word, serves_everything
from harness import COMMAND, GUARANTEES, Outcome, many, suite
from starlette.responses import JSONResponse, Response, StreamingResponse

from horde_conformance.engine.reply import Reply
from horde_conformance.engine.request import Request
from horde_conformance.engine.retries import retry_delay
from horde_conformance.reference.native import Native


def test_a_default_run_keeps_within_a_deployments_limits(start, cli):
    front = start(limits=True, latency=0.05)
    assert cli("run", front.url).code == 0
    assert not front.backend.limits.refusals
    assert not front.backend.jobs


def test_a_fault_that_reaches_the_backend_is_paced_too(start, cli):
    front = start("colon-not-reserved", limits=True)
    assert cli("run", front.url, "-k", "colon-position", "--concurrency", 1).code == 1
    assert not front.backend.limits.refusals


def test_an_unpaced_run_meets_those_limits_and_recovers(start, run):
    front = start(limits=True)
    assert run(front.url, "--clause", "lists-forwarded").code == 0
    assert front.backend.limits.refusals[429]


@pytest.mark.parametrize(("budget", "concurrency"), [(4, 1), (4, 16), (5, 4), (30, 8)])
def test_a_front_that_serves_everything_is_diagnosed_within_the_budget(start, run, budget, concurrency):
    async def slowly(request):
        await asyncio.sleep(0.01)
        return serves_everything(request)

    front = start(gateway=slowly)
    outcome = run(front.url, "--max-jobs", budget, "--concurrency", concurrency, "--spend")
    assert [outcome.clauses[clause] for clause in GUARANTEES] == ["fail"] * 4
    assert len(front.posts) == outcome.results["run"]["jobs_created"] == budget
    assert f"{budget} jobs created" in outcome.text


def test_a_budget_of_one_judges_a_conforming_front_and_zero_sends_no_chat(start, run):
    front = start()
    assert run(front.url, "--max-jobs", 0).code == 3
    assert not front.posts
    assert run(front.url, "--max-jobs", 1).code == 0


def test_one_broken_clause_does_not_spend_the_budget(start, run):
    front = start("unknown-key-ignored")
    outcome = run(front.url)
    assert len(outcome.having("fail")) > 50
    assert not outcome.having("inconclusive")
    assert len(front.backend.jobs) <= 4


def test_open_requests_stay_within_the_concurrency(start, run):
    now, peaks = [0], []

    async def counting(request):
        now[0] += 1
        peaks.append(now[0])
        await asyncio.sleep(0.02)
        now[0] -= 1

    assert run(start(gateway=counting).url, *many(40), "--concurrency", 3).code == 0
    assert max(peaks) == 3


THROTTLES = [error(429, "rate_limit_exceeded"), error(503, "FrontAtCapacity"), html(503), html(429)]


@pytest.mark.parametrize("throttle", THROTTLES)
def test_a_throttled_request_is_retried(start, run, throttle):
    answers = iter([None, throttle, None, throttle])
    assert run(start(gateway=lambda request: next(answers, None)).url, *suite(), "--strict").code == 0


def test_a_target_that_keeps_throttling_ends_the_run(start, run):
    front = start(gateway=on_post(html(503)))
    outcome = run(front.url)
    assert outcome.code == 3
    assert outcome.text.count("throttling") == 1
    assert len(front.posts) <= 20


def test_a_target_that_dies_in_mid_run_ends_the_run(start, run):
    number = itertools.count()
    front = start(gateway=lambda request: html(502) if next(number) > 30 else None)
    outcome = run(front.url, *many(500))
    assert outcome.code == 3
    assert outcome.having("pass")
    assert outcome.text.count("Could not judge") == 1
    assert len(front.seen) < 45


@pytest.mark.parametrize(
    ("headers", "delay"),
    [
        ({}, 0.5),
        ({"retry-after": "7"}, 7),
        ({"retry-after": "soon"}, 0.5),
        ({"retry-after": "3600"}, None),
        ({"retry-after": formatdate(time.time() + 10**6, usegmt=True)}, None),
        ({"retry-after": "1", "x-should-retry": "false"}, None),
    ],
)
def test_the_delay_follows_the_servers_advice(headers, delay):
    assert retry_delay(Reply(Request.chat("front", {}), 429, headers), attempts=1, waited=0) == delay


async def _hang_up(scope, receive, send):
    await send({"type": "http.response.start", "status": 200, "headers": [(b"content-length", b"99")]})


@pytest.mark.parametrize(
    "answer",
    [
        html(502),
        html(504),
        error(408, "ChatRequestTimeout"),
        error(503, "queue_unavailable", headers={"Retry-After": "0"}),
        error(429, "rate_limit_exceeded", headers={"x-should-retry": "false"}),
        error(500, "Oops", headers={"x-should-retry": "true"}),
        _hang_up,
    ],
)
def test_a_request_that_may_have_created_a_job_is_counted_and_not_repeated(start, run, answer):
    front = start(gateway=on_word(b"nope", answer))
    outcome = run(front.url, *suite())
    assert outcome.code != 0
    assert sum(b"nope" in request.raw for request in front.posts) == 1
    assert outcome.results["run"]["jobs_created"] + outcome.results["run"]["jobs_uncertain"] == 1


def _stream(chunk, pause):
    async def chunks():
        for _ in range(2000):
            yield chunk
            await asyncio.sleep(pause)

    return lambda request: StreamingResponse(chunks()) if request.method == "POST" else None


@pytest.mark.parametrize(
    ("gateway", "options", "cause"),
    [
        (_stream(b" ", 0.05), ["--timeout", 1], "no whole answer within 1 s"),
        (_stream(b" ", 0.05), ["--deadline", 1], "deadline of 1 s"),
        (_stream(b" " * 65536, 0), [], "size limit"),
        (on_post(Response(gzip.compress(bytes(2**25)), headers={"content-encoding": "gzip"})), [], "size limit"),
    ],
)
def test_an_endless_answer_is_cut_off(start, run, gateway, options, cause):
    outcome = run(start(gateway=gateway).url, *options)
    assert outcome.code == 3
    assert outcome.text.count(cause) == 1


@pytest.mark.parametrize(
    "body",
    [b"[" * 100_000, b'{"error": {"code": ' + b"[" * 900 + b"]" * 900 + b"}}", b"\xff\xfe", b'{"error": {"code": {}}}'],
    ids=["unclosed", "deep", "binary", "mapping"],
)
@pytest.mark.parametrize("status", [200, 400])
def test_a_strange_body_is_judged_without_a_crash(start, run, body, status):
    front = start(gateway=on_word(b"nope", Response(body, status, media_type="application/json")))
    assert run(front.url, *suite(), "--strict").code in (1, 3)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_writes_what_was_judged_over_the_earlier_report(start, run, number):
    assert run(start().url, *many(30)).code == 0
    stuck = threading.Event()

    async def stalls(request):
        if b"k20" in request.raw:
            stuck.set()
            await asyncio.sleep(30)
            return JSONResponse(COMPLETION)
        return None

    command = [*COMMAND, "run", start(gateway=stalls).url, *many(30), "--rate", "0", "--concurrency", "1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        assert stuck.wait(60)
        assert not list(Path("reports").iterdir())  # Even SIGKILL would leave no green report.
        process.send_signal(number)
        text = process.communicate(timeout=60)[0]
    outcome = Outcome(process.returncode, text)
    assert (outcome.code, outcome.results["verdict"]) == (3, "inconclusive")
    assert outcome.cases["c0"]["status"] == "pass"
    assert number.name in outcome.cases["c20"]["reason"]
    assert "Traceback" not in text
    assert len(list(Path("reports").iterdir())) == 5


def test_a_native_job_is_cancelled_when_the_run_ends_early(start, run):
    class Slow(Native):
        async def submit(self, request):
            response = await super().submit(request)
            await asyncio.sleep(3 if response.status_code == 202 else 0)
            return response

    front = start(Slow)
    assert run(front.url, *front.spending, "--clause", "operation-key-replay", "--deadline", 2).code == 3
    assert [job.cancelled for job in front.backend.jobs.values()] == [True]
