"""Limits, the job budget, repeats and bounds."""

import asyncio
import gzip
import itertools

import pytest
from starlette.responses import Response, StreamingResponse

from horde_conformance.reference.front import Front
from horde_conformance.reference.native import Native

from support.fronts import error, hang_up, html, on_post, on_word, serves_everything, times
from support.harness import GUARANTEES, many, one_case, suite


@pytest.mark.parametrize("own_workers", [False, True])
def test_max_rate_caps_all_traffic(start, cli, network, keys, own_workers):
    times = []

    def note_time(request):
        times.append(network.now)

    front = start(limits=True, empty=own_workers, gateway=note_time, native_gateway=note_time)
    selection = [*front.own, "-k", "trusted-routes or dry-run"] if own_workers else ["--guarantees"]
    outcome = cli("run", front.url, "--max-rate", 0.5, *selection)
    assert outcome.code == 0
    assert min(later - earlier for earlier, later in itertools.pairwise(times)) > 1.99
    assert len(times) == outcome.results["run"]["requests"] > 50
    assert "could not be retired" not in outcome.text


def test_max_rate_skips_requests_that_must_go_at_once(start, run):
    burst = one_case("send: {horde: {max_kudos: 1}}, parallel: {count: 5, at_least: 1}, expect: {status: 429}")
    front = start(limits=True)
    assert run(front.url, *burst).cases["a"]["status"] == "pass"
    assert "--max-rate keeps them apart" in run(front.url, *burst, "--max-rate", 1).cases["a"]["reason"]


def test_each_request_names_its_case(start, run):
    cases = """
        cases:
          - {id: "a[b:1+c]", clause: unknown-key, send: {horde: {nope: 1}}, expect: refused}
          - {id: "é 100%\\r\\nX-Other: 1", clause: only-ignore, send: {horde: {other: 1}}, expect: refused}
          - {id: native, clause: native-vocabulary, route: native, send: {horde: {third: 1}}, expect: refused}
    """
    front = start()
    assert run(front.url, "--native-url", front.native_url, *suite(cases)).code == 0
    named = {
        key: request.headers["x-conformance-case"]
        for request in front.seen + front.native_seen
        for key in request.body.get("horde", {}).keys() - {"max_kudos"}
    }
    assert named == {"nope": "a[b:1+c]", "other": "%C3%A9%20100%25%0D%0AX-Other:%201", "third": "native"}
    assert "x-conformance-case" not in front.seen[0].headers  # The model list is for no case.


def test_a_fault_that_reaches_the_backend_is_paced_too(start, cli):
    front = start("colon-not-reserved", limits=True)
    assert cli("run", front.url, "-k", "colon-position", "--concurrency", 1).code == 1
    assert not front.deployment.limits.refusals


def test_an_unpaced_run_meets_those_limits_and_recovers(start, run):
    front = start(limits=True)
    assert run(front.url, "--clause", "lists-forwarded").code == 0
    assert front.deployment.limits.refusals[429]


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
    assert run(front.url, "--max-jobs", 1, "-k", "not option").code == 0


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
    assert len(front.seen) < 60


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
    assert run(front.url, *suite(), "--strict").having("pass") == []


def test_a_native_job_is_cancelled_when_the_run_ends_early(start, run):
    class Slow(Native):
        async def submit(self, request):
            response = await super().submit(request)
            await asyncio.sleep(3 if response.status_code == 202 else 0)
            return response

    front = start(Slow)
    assert run(front.url, *front.spending, "--clause", "operation-key-replay", "--deadline", 2).code == 3
    assert [job.cancelled for job in front.jobs] == [True]


@pytest.mark.parametrize(
    ("answer", "tries", "counted"),
    [
        (html(502), 3, 3),
        (hang_up, 3, 3),
        (error(500, "Oops"), 3, 3),
        (error(502, "HordeUnavailable", metadata={}), 3, 0),
        (error(408, "ChatRequestTimeout"), 1, 1),
        (error(503, "queue_unavailable", headers={"Retry-After": "0"}), 1, 1),
        (error(502, "Oops", metadata={"request_id": "1"}), 3, 3),
        (error(429, "rate_limit_exceeded", headers={"x-should-retry": "false"}), 1, 1),
    ],
)
def test_each_try_that_may_have_made_a_job_is_counted(start, run, answer, tries, counted):
    front = start(gateway=on_word(b"nope", answer))
    outcome = run(front.url, *one_case("send: {user: nope}, expect: served"), "--spend")
    assert outcome.code != 0
    assert sum(b"nope" in request.raw for request in front.posts) == tries
    assert outcome.results["run"]["jobs_created"] + outcome.results["run"]["jobs_uncertain"] == counted


@pytest.mark.parametrize("budget", [1, 2])
def test_a_proxy_that_fails_after_the_job_was_made_cannot_exceed_the_budget(start, run, budget):
    class Lossy(Front):
        async def chat(self, request):
            await super().chat(request)
            return Response("Service Unavailable", 503)

    front = start(Lossy)
    outcome = run(front.url, *one_case("expect: served"), "--spend", "--max-jobs", budget)
    assert (outcome.code, len(front.jobs), outcome.results["run"]["jobs_uncertain"]) == (3, budget, budget)


@pytest.mark.parametrize(("wait", "code"), [("7", 0), ("soon", 0), ("3600", 3)])
def test_the_wait_follows_the_servers_advice(start, run, network, wait, code):
    front = start(gateway=times(1, on_word(b"nope", error(429, "rate_limit_exceeded", headers={"Retry-After": wait}))))
    assert run(front.url, *suite()).code == code
    assert (network.now > 7) == (wait == "7")


@pytest.mark.parametrize(("stream", "status"), [("true", "pass"), ("false", "inconclusive")])
def test_a_stream_waits_as_long_as_the_front_does(start, run, stream, status):
    async def queued(request):
        await asyncio.sleep(400 * (b"patient" in request.raw))

    case = one_case(f"send: {{user: patient, stream: {stream}}}, expect: served")
    assert run(start(gateway=queued).url, *case, "--spend").having(status) == ["a"]


def test_parallel_generations_wait_as_long_as_a_single_one(start, run):
    front = start(gateway=lambda request: asyncio.sleep(45 * (b"patient" in request.raw)))
    case = one_case("send: {user: patient}, parallel: {count: 2}, expect: served")
    assert run(front.url, *case, "--spend").having("pass") == ["a"]
