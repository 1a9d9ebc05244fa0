"""What an answer says by itself."""

import json

import pytest

from horde_conformance.contract.bodies import without
from horde_conformance.contract.calls import Call
from horde_conformance.contract.endpoints import FRONT, NATIVE
from horde_conformance.contract.messages import HttpResponse, Loss
from horde_conformance.judge.answer import JobCreated, Outcome, Transcript
from horde_conformance.judge.classify import classify, is_throttled
from horde_conformance.workers.volunteers import facts

from support.fronts import COMPLETION
from support.observe import envelope, observe

DRY_RUN = Call.chat(FRONT, {"horde": {"dry_run": True}})
STREAMED = Call.chat(FRONT, {"stream": True})
RAW = Call(FRONT, "POST", FRONT.chat_path, '{"stream": true}')
BAD_JSON = Call(FRONT, "POST", FRONT.chat_path, "{")
LISTING = Call(FRONT, "GET", "/v1/models")
HTML = {"content-type": "text/html"}
FINAL = {"x-should-retry": "false"}


@pytest.mark.parametrize(
    ("answer", "outcome", "job"),
    [
        (observe(200, COMPLETION), Outcome.SERVED, JobCreated.YES),
        (observe(200, None), Outcome.MALFORMED, JobCreated.PERHAPS),
        (observe(200, envelope("BadRequest")), Outcome.HIDDEN_ERROR, JobCreated.NO),
        (observe(200, text="<html>"), Outcome.UNCLEAR, JobCreated.PERHAPS),
        (observe(200, text=f"data: {json.dumps(envelope('ChatRequestFaulted'))}\n\n"), Outcome.UNCLEAR, JobCreated.YES),
        (observe(400, envelope("Anything")), Outcome.REFUSED, JobCreated.NO),
        (observe(404, envelope("no_worker_supports_features")), Outcome.UNSERVED, JobCreated.NO),
        (observe(404, envelope("no_worker_supports_features", request_id="1")), Outcome.UNSERVED, JobCreated.YES),
        (observe(503, envelope("no_eligible_worker"), FINAL), Outcome.UNSERVED, JobCreated.NO),
        (observe(503, envelope("no_eligible_worker", request_id="1"), FINAL), Outcome.UNSERVED, JobCreated.YES),
        (observe(503, envelope("ChatAdmissionDisabled")), Outcome.UNCLEAR, JobCreated.NO),
        (observe(502, envelope("HordeUnavailable")), Outcome.UNCLEAR, JobCreated.NO),
        (observe(502, envelope("HordeUnavailable"), FINAL), Outcome.UNCLEAR, JobCreated.PERHAPS),
        (observe(503, text="Service Unavailable"), Outcome.UNCLEAR, JobCreated.PERHAPS),
        (observe(500, text="Oops"), Outcome.CRASHED, JobCreated.PERHAPS),
        (observe(429, text="Slow down"), Outcome.UNCLEAR, JobCreated.NO),
        (observe(501, text="Not Implemented"), Outcome.REFUSED, JobCreated.NO),
        (observe(503, envelope("busy", "horde.availability_mode")), Outcome.UNSERVED, JobCreated.NO),
        (observe(400, envelope("BadRequest", "horde.availability_mode")), Outcome.REFUSED, JobCreated.NO),
        (observe(503, envelope("queue_unavailable")), Outcome.UNSERVED, JobCreated.YES),
        (observe(403, {"error": "dry_run is not allowed"}, call=DRY_RUN), Outcome.REFUSED, JobCreated.NO),
        (observe(403, {"error": "Forbidden"}, call=DRY_RUN), Outcome.UNCLEAR, JobCreated.NO),
        (observe(200, COMPLETION, call=STREAMED), Outcome.MALFORMED, JobCreated.YES),
        (observe(200, COMPLETION, call=RAW), Outcome.SERVED, JobCreated.YES),
        (observe(200, without(COMPLETION, "id")), Outcome.SERVED, JobCreated.YES),
        (observe(200, text="<html>", call=LISTING), Outcome.UNCLEAR, JobCreated.NO),
        (observe(200, text="Sign in", headers=HTML, call=LISTING), Outcome.UNCLEAR, JobCreated.NO),
        (observe(200, text="{}", headers=HTML, call=LISTING), Outcome.SERVED, JobCreated.NO),
        (observe(200, text="ok", call=LISTING), Outcome.SERVED, JobCreated.NO),
        (observe(300, text="Elsewhere"), Outcome.UNCLEAR, JobCreated.NO),
        (observe(408, text="Timeout"), Outcome.UNCLEAR, JobCreated.PERHAPS),
        (observe(200, text="{", headers={"content-type": "application/json"}), Outcome.MALFORMED, JobCreated.PERHAPS),
        (observe(403, {"error": "dry_run"}, call=BAD_JSON), Outcome.UNCLEAR, JobCreated.NO),
        (observe(500, text="Oops", call=BAD_JSON), Outcome.CRASHED, JobCreated.NO),
        (observe(loss=Loss.UNSENT), Outcome.UNCLEAR, JobCreated.NO),
        (observe(loss=Loss.DROPPED), Outcome.CRASHED, JobCreated.PERHAPS),
        (observe(loss=Loss.CUT_OFF), Outcome.UNCLEAR, JobCreated.PERHAPS),
        (observe(202, {"id": "1", "kudos": 2}, endpoint=NATIVE), Outcome.SERVED, JobCreated.YES),
        (observe(200, {"kudos": 2}, endpoint=NATIVE), Outcome.SERVED, JobCreated.NO),
        (observe(403, {"rc": "NoEligibleWorker"}, endpoint=NATIVE), Outcome.UNSERVED, JobCreated.NO),
    ],
    ids=lambda value: getattr(value, "name", None) or value.summary[:30],
)
def test_the_outcome_and_whether_a_job_exists(answer, outcome, job):
    assert (answer.outcome, answer.job_created) == (outcome, job)


@pytest.mark.parametrize(("status", "choked"), [(400, False), (500, True), (501, False), (502, True), (503, False)])
def test_only_a_crash_is_put_down_to_a_malformed_body(status, choked):
    call = Call(FRONT, "POST", FRONT.chat_path, '{"model":')
    assert classify(call, HttpResponse(status), Transcript("POST", "", {}, None)).choked_on_bad_json is choked


@pytest.mark.parametrize(("depth", "choked"), [(3, False), (1200, True)])
def test_a_raw_body_may_be_too_deep_for_a_parser(depth, choked):
    call = Call(FRONT, "POST", FRONT.chat_path, "[" + ",".join(["[]"] * depth) + "]")
    assert observe(500, text="Oops", call=call).choked_on_bad_json is choked


@pytest.mark.parametrize(
    ("answer", "throttled"),
    [
        (observe(429, envelope("rate_limit_exceeded")), True),
        (observe(503, envelope("FrontAtCapacity")), True),
        (observe(503, text="<html>"), True),
        (observe(503, envelope("queue_unavailable")), False),
        (observe(502, text="<html>"), False),
    ],
)
def test_what_a_rate_limiter_sounds_like(answer, throttled):
    assert is_throttled(answer) is throttled


@pytest.mark.parametrize(
    ("answer", "problem"),
    [
        (observe(401, text="No"), "the key was rejected; check HORDE_API_KEY (401 No)"),
        (observe(401, text="No", headers={"www-authenticate": "Basic x"}), "a proxy before the front wants Basic"),
        (observe(408, envelope("ChatRequestTimeout")), "the job timed out in the queue"),
        (observe(502, envelope("ChatRequestFaulted")), "the job's workers failed"),
    ],
)
def test_why_an_answer_is_unclear(answer, problem):
    assert answer.problem.startswith(problem)


def test_a_usable_reply_under_a_wrong_content_type_draws_a_warning():
    assert observe(200, text=json.dumps(COMPLETION), headers={"content-type": "text/plain"}).warning.endswith("plain")
    assert not observe(200, COMPLETION).warning
    assert not observe(400, text="No").warning


@pytest.mark.parametrize(
    ("answer", "summary"),
    [
        (observe(400, envelope("BadRequest", "seed")), "400 BadRequest on seed: No."),
        (observe(300, {"error": "No."}), "300: No."),
        (observe(200, {"error": "No."}), "200 an error: No."),
        (observe(200, text='data: {"error": "No."}\n\n'), "200 an error event: No."),
        (observe(200, text="data: {}\n\n"), "200, a stream of 1 event"),
        (observe(502, text="<title>Down</title>"), '502, an HTML page titled "Down"'),
    ],
)
def test_an_answer_in_one_line(answer, summary):
    assert answer.summary == summary


TAKES = {"chat": {"model_id": "m-8b", "features": ["prompt_overflow_refused"]}}


@pytest.mark.parametrize(
    ("model", "entry", "fact", "value"),
    [
        ("m-8b", {"performance": "4.4 tokens per second"}, "slow", None),
        ("m-13b", {"performance": "4.9 tokens per second"}, "slow", None),
        ("m-8b", {"performance": "5.6 tokens per second"}, "slow", False),
        ("big-70b", {"performance": "2.4 tokens per second"}, "slow", True),
        ("m-8b", {"performance": "No requests fulfilled yet"}, "slow", None),
        ("m-8b", {"bridge_agent": "AI Horde Worker~aphrodite~oai:24:x"}, "validated", True),
        ("m-8b", {"bridge_agent": "AI Horde Worker~fork:24:x"}, "validated", False),
        ("m-8b", {"bridge_agent": "TabbyAPI:latest:x"}, "validated", False),
        ("m-8b", {"chat": {"features": {"tools": True, "images": False}}}, "features", ["tools"]),
        ("m-8b", TAKES, "eligible", True),
        ("m-8b", TAKES | {"nsfw": False}, "eligible", False),
        ("m-8b", {"chat": {"features": []}}, "eligible", False),
        ("other", TAKES, "serves_model", False),
    ],
)
def test_facts_about_a_worker(model, entry, fact, value):
    assert facts({"id": "w", "models": [model], **entry}, model)[fact] == value
