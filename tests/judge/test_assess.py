"""Judging, as a table: a step and an observation in, a finding and the control that it needs out."""

from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from horde_conformance.cases.compile import compile_case
from horde_conformance.cases.models import CaseSpec
from horde_conformance.cases.suites import manifest_in
from horde_conformance.contract.calls import Call
from horde_conformance.contract.endpoints import FRONT
from horde_conformance.judge.answer import Outcome
from horde_conformance.judge.assess import assess, with_controls
from horde_conformance.judge.compare import outcome_in_words
from horde_conformance.judge.finding import Control, Finding, Kind
from horde_conformance.support import bundled

from support.fronts import COMPLETION
from support.observe import envelope, observe

SERVED, BAD = observe(200, COMPLETION), observe(400, envelope("BadRequest"))
CAPPED = replace(observe(400, envelope("max_kudos_exceeded")), halted_by_guard=True)
CRASH = observe(500, text="Oops")
NOBODY = observe(503, envelope("queue_unavailable", request_id="1"), {"retry-after": "30"})
FAIL_FAST = Call.chat(FRONT, {"horde": {"availability_mode": "fail_fast"}})
LONG_QUEUE = observe(503, envelope("queue_unavailable", request_id="1"), {"retry-after": "420"}, call=FAIL_FAST)
NO_SUCH_WORKER, TOO_LONG = observe(404, envelope("WorkerNotFound")), observe(400, envelope("PromptExceedsContext"))
UNSERVED_MODEL, POOR = observe(503, envelope("no_eligible_worker")), observe(403, envelope("KudosUpfront"))


def step(keys):
    spec = CaseSpec.model_validate(yaml.safe_load(f"{{id: a, clause: c, {keys}}}"))
    return next(compile_case(spec, manifest_in(bundled.SUITES), Path(), 1)).steps[0]


def watched(answer, **parts):
    """Return `answer` as own workers would complete it."""
    return replace(answer, token="t", document=answer.document | {"jobs": 0} | parts)


FAULTED = observe(502, envelope("ChatRequestFaulted"))
NO_FEATURE = observe(404, envelope("no_worker_supports_features"))
UNKNOWN_MODEL = observe(404, envelope("UnknownChatModel"))
FAILING_503 = observe(503, envelope("ChatAdmissionDisabled"))
RENAMED_CAP = observe(400, envelope("too_dear")).understood_as("max_kudos_exceeded")
PAGE = observe(200, text="<html>")
EXCLUDED = watched(SERVED, worker={"id": "w"}, passed_over=["x"])


def again(answer):
    return replace(answer, failed_tries=(CRASH.transcript,))


@pytest.mark.parametrize(
    ("keys", "answer", "status", "control"),
    [
        ("expect: refused", BAD, "pass", Control.ACCEPTED),
        ("expect: refused, wire: {status: 422}", BAD, "warn", Control.ACCEPTED),
        ("expect: refused, wire: [{status: 422}, {status: 400}]", BAD, "pass", Control.ACCEPTED),
        ("expect: refused", observe(400, envelope(None)), "pass", Control.ACCEPTED),
        ("expect: {status: 404}", BAD, "fail", Control.ACCEPTED),
        ("expect: {status: 418, observed: {status: {not: 500}}}", BAD, "fail", Control.ACCEPTED),
        ("expect: refused", SERVED, "fail", Control.NONE),
        ("expect: refused", CAPPED, "fail", Control.NONE),
        ("expect: refused", NOBODY, "fail", Control.NONE),
        ("expect: refused", NO_SUCH_WORKER, "fail", Control.NONE),
        ("expect: refused, wire: {code: WorkerNotFound}", NO_SUCH_WORKER, "pass", Control.ACCEPTED),
        ("expect: refused, send: {model: $model-x}", UNSERVED_MODEL, "pass", Control.ACCEPTED),
        ("expect: refused", observe(200, envelope("BadRequest")), "fail", Control.NONE),
        ("expect: refused", observe(401, envelope("InvalidAPIKey")), "inconclusive", Control.NONE),
        ("expect: {status: 401}", observe(401, envelope("InvalidAPIKey")), "pass", Control.ACCEPTED),
        ("expect: {status: 502}", observe(502, envelope("Any")), "pass", Control.ACCEPTED),
        ("expect: refused", CRASH, "inconclusive", Control.NONE),
        ("expect: refused", again(CRASH), "fail", Control.ACCEPTED),
        ("expect: refused", again(BAD), "warn", Control.ACCEPTED),
        ("expect: accepted", CAPPED, "pass", Control.BASE),
        ("expect: accepted", TOO_LONG, "pass", Control.BASE),
        ("expect: accepted, stop: cap", TOO_LONG, "fail", Control.ACCEPTED),
        ("expect: accepted", BAD, "fail", Control.ACCEPTED),
        ("expect: accepted", UNSERVED_MODEL, "inconclusive", Control.NONE),
        ("expect: any, wire: {status: 400}", CAPPED, "warn", Control.BASE),
        ("expect: served", SERVED, "pass", Control.BASE),
        ("expect: served", POOR, "skip", Control.NONE),
        ("expect: served", NOBODY, "inconclusive", Control.NONE),
        ("expect: served, controls: [{}]", NOBODY, "fail", Control.SERVED_NOW),
        ("expect: served, controls: [{}]", LONG_QUEUE, "inconclusive", Control.NONE),
        ("expect: served", observe(502, envelope("ChatRequestFaulted")), "inconclusive", Control.NONE),
        ("expect: {worker: {trusted: true}}", SERVED, "skip", Control.NONE),
        ("expect: unserved, given: {any_of: [{worker: {id: w}}], otherwise: why}", SERVED, "fail", Control.NONE),
        ("expect: served", replace(CRASH, outcome=Outcome.HUNG), "fail", Control.BASE),
        ("expect: served, given: {any_of: [{reply: {x: 1}}], otherwise: why}", SERVED, "skip", Control.NONE),
        ("expect: unserved", NOBODY, "pass", Control.SERVED),
        ("expect: unserved", LONG_QUEUE, "inconclusive", Control.NONE),
        ("expect: {status: 503}", observe(503, text="<html>"), "inconclusive", Control.NONE),
        ("expect: unserved", SERVED, "fail", Control.NONE),
        ("expect: unserved", watched(NOBODY, jobs=1, worker={"id": "w"}), "fail", Control.NONE),
        ("expect: {outcome: unserved, code: ChatRequestFaulted}", watched(FAULTED, jobs=3), "pass", Control.SERVED),
        ("expect: {status: 502}", FAULTED, "fail", Control.NONE),
        ("expect: served", watched(NOBODY), "fail", Control.ACCEPTED),
        ("expect: served", observe(200, None), "fail", Control.BASE),
        ("expect: served", observe(200, envelope("BadRequest")), "fail", Control.ACCEPTED),
        ("expect: {status: 200}", observe(200, envelope("BadRequest")), "fail", Control.ACCEPTED),
        ("expect: served, shapes: [tools]", NO_FEATURE, "skip", Control.NONE),
        ("expect: served, shapes: [tools]", watched(NO_FEATURE), "fail", Control.ACCEPTED),
        ("expect: served", UNKNOWN_MODEL, "inconclusive", Control.NONE),
        ("expect: served, given: {any_of: [served], otherwise: why}", NOBODY, "inconclusive", Control.NONE),
        ("expect: {worker: {id: w}}", watched(SERVED), "inconclusive", Control.NONE),
        ("expect: {worker: {id: w}}", watched(SERVED, worker={"id": "w"}), "pass", Control.BASE),
        ("expect: {worker: {id: w}}", EXCLUDED, "pass", Control.PASSED_OVER_CAN_SERVE),
        ("expect: {worker: {id: v}}", EXCLUDED, "fail", Control.BASE),
        ("expect: served", EXCLUDED, "pass", Control.BASE),
        ("expect: refused", UNSERVED_MODEL, "fail", Control.BASE),
        ("expect: refused", UNKNOWN_MODEL, "inconclusive", Control.NONE),
        ("expect: refused, send: {model: $model-x}", UNKNOWN_MODEL, "pass", Control.ACCEPTED),
        ("expect: refused", POOR, "fail", Control.NONE),
        ("expect: {status: 404}", NO_SUCH_WORKER, "pass", Control.ACCEPTED),
        ("expect: {status: 400}", NO_SUCH_WORKER, "fail", Control.NONE),
        ("expect: {status: 400}", CAPPED, "fail", Control.NONE),
        ("expect: refused", replace(CRASH, choked_on_bad_json=True), "warn", Control.BASE),
        ("expect: any, wire: {status: 400}", again(CRASH), "warn", Control.ACCEPTED),
        ("expect: accepted", FAULTED, "pass", Control.BASE),
        ("expect: served, given: {any_of: [served], otherwise: why}", SERVED, "pass", Control.BASE),
        ("expect: served, given: {any_of: [served], otherwise: why}", FAILING_503, "inconclusive", Control.NONE),
        ("expect: served, given: {any_of: [{status: 200}], otherwise: why}", BAD, "skip", Control.NONE),
        (
            "expect: served, wire: {status: 503}, given: {any_of: [served], otherwise: x}",
            FAILING_503,
            "skip",
            Control.NONE,
        ),
        ("expect: unserved, given: {any_of: [unserved], otherwise: why}", NOBODY, "pass", Control.SERVED),
        ("expect: unserved, given: {any_of: [refused], otherwise: why}", NOBODY, "skip", Control.NONE),
        ("expect: refused, given: {any_of: [{worker: {id: {not: w}}}], otherwise: why}", BAD, "skip", Control.NONE),
        ("expect: {worker: {id: w}}", BAD, "fail", Control.ACCEPTED),
        ("workers: {w: {}}, first: [$w], expect: {worker: {id: w}}", EXCLUDED, "pass", Control.BASE),
        ("expect: accepted, stop: cap", POOR, "pass", Control.BASE),
        ("expect: accepted", replace(UNKNOWN_MODEL, halted_by_guard=True), "pass", Control.BASE),
        ("expect: refused, wire: {code: no_eligible_worker}", UNSERVED_MODEL, "pass", Control.ACCEPTED),
        ("expect: refused, wire: {code: max_kudos_exceeded}", RENAMED_CAP, "warn", Control.ACCEPTED),
        ("method: GET, path: /docs, expect: {status: 200}", PAGE, "pass", Control.BASE),
        ("method: GET, path: /docs, expect: {status: 200, reply: {a: 1}}", PAGE, "inconclusive", Control.NONE),
        ("expect: served", replace(SERVED, warning="Odd."), "warn", Control.BASE),
        ("expect: accepted", POOR, "pass", Control.BASE),
    ],
    ids=lambda value: value if isinstance(value, str) else getattr(value, "name", None) or value.summary[:24],
)
def test_the_finding(keys, answer, status, control):
    finding = assess(step(keys), answer)
    assert (finding.status, finding.control) == (status, control)
    assert status != "fail" or "" != finding.expected != finding.actual != ""


@pytest.mark.parametrize(
    ("wanted", "control", "status"),
    [
        (Control.ACCEPTED, CAPPED, "pass"),
        (Control.ACCEPTED, SERVED, "pass"),
        (Control.ACCEPTED, BAD, "inconclusive"),
        (Control.ACCEPTED, TOO_LONG, "inconclusive"),
        (Control.SERVED, SERVED, "pass"),
        (Control.SERVED, CAPPED, "inconclusive"),
        (Control.SERVED, POOR, "skip"),
    ],
)
def test_a_finding_counts_only_beside_its_control(wanted, control, status):
    assert with_controls(Finding("pass", control=wanted), [control]).status == status


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (BAD, "refused"),
        (CAPPED, "accepted, and then halted by the job guard that the harness added"),
        (observe(200, envelope("WorkerNotFound")), "answered with a 2xx"),
        (NO_SUCH_WORKER, "let through by validation, and then refused by the backend"),
        (SERVED, "served"),
        (EXCLUDED, "served, by worker w"),
        (watched(BAD, worker={"id": "w"}), "refused"),
    ],
)
def test_an_outcome_in_words(answer, words):
    assert outcome_in_words(answer) == words


def test_a_reply_that_no_own_worker_gave_is_named_as_such():
    assert "none of our workers" in assess(step("expect: {worker: {id: w}}"), watched(SERVED)).reason


def test_a_control_that_does_not_hold_is_named_with_its_answer_and_its_cause():
    wanted = Finding("pass", control=Control.SERVED)
    assert with_controls(wanted, [BAD]).reason.endswith(BAD.summary)
    assert [with_controls(wanted, [control]).kind for control in (BAD, NOBODY)] == [None, Kind.NO_WORKER]


def test_an_error_under_a_200_has_a_cause_of_its_own():
    causes = [assess(step("expect: served"), answer).kind for answer in (observe(200, envelope("x")), BAD)]
    assert causes == [Kind.HIDDEN_ERROR, Kind.NOT_SERVED]


def test_an_answer_that_departs_from_the_schema_is_a_warning():
    finding = assess(step("expect: refused"), observe(400, {"detail": "No."}))
    assert (finding.status, [difference.part for difference in finding.differences]) == ("warn", ["schema"])
