"""Which result stands for several, which errors an outage could explain, and which answers are repeated."""

from dataclasses import replace

import pytest

from horde_conformance.contract.endpoints import FRONT, NATIVE
from horde_conformance.contract.messages import Loss
from horde_conformance.front.retries import deserves_repeat
from horde_conformance.judge import outage, volunteers
from horde_conformance.judge.answer import JobCreated, Outcome
from horde_conformance.judge.finding import Finding, Kind
from horde_conformance.judge.history import History
from horde_conformance.judge.result import TrialResult, result_of_case, result_of_copies

from support.events import answered, answered_with
from support.fronts import COMPLETION
from support.observe import envelope, observe

SERVED = observe(200, COMPLETION)
BAD = observe(400, envelope("BadRequest"))
CAPPED = observe(400, envelope("max_kudos_exceeded"))
NOBODY = observe(503, envelope("queue_unavailable"))


def results(statuses):
    return [TrialResult(Finding(status, str(n)), replace(SERVED)) for n, status in enumerate(statuses.split())]


@pytest.mark.parametrize(
    ("statuses", "decisive"),
    [("pass", 0), ("pass pass", 1), ("pass warn warn pass", 1), ("warn fail", 1), ("warn skip", 1)],
)
def test_the_step_that_stands_for_a_case(statuses, decisive):
    steps = results(statuses)
    result = result_of_case(steps)
    assert (result.finding.reason, len(result.earlier_steps)) == (str(decisive), decisive)
    assert result.answers == [step.answer for step in steps]


@pytest.mark.parametrize(
    ("statuses", "at_least", "status"),
    [
        ("pass pass", None, "pass"),
        ("pass warn", None, "warn"),
        ("pass skip", None, "skip"),
        ("fail pass inconclusive", None, "fail"),
        ("fail pass warn", 1, "pass"),
        ("fail pass warn", 2, "warn"),
        ("fail pass inconclusive", 2, "fail"),
    ],
)
def test_the_copy_that_decides_a_parallel_step(statuses, at_least, status):
    assert result_of_copies(results(statuses), at_least).finding.status == status


@pytest.mark.parametrize(
    ("status", "answer", "count"), [("pass", BAD, 1), ("skip", BAD, 0), ("fail", SERVED, 0), ("fail", CAPPED, 0)]
)
def test_the_errors_that_an_outage_could_have_given(status, answer, count):
    assert len(outage.errors_in(TrialResult(Finding(status), answer))) == count


@pytest.mark.parametrize(
    ("status", "error", "is_control", "base_makes_job", "unexpected"),
    [
        ("pass", BAD, False, False, False),
        ("fail", BAD, False, True, True),
        ("fail", BAD, True, False, False),
        ("inconclusive", BAD, True, False, True),
        ("warn", BAD, False, False, True),
        ("warn", BAD, False, True, False),
        ("fail", replace(BAD, halted_by_guard=True), False, False, False),
        ("fail", observe(200, None), False, False, False),
    ],
)
def test_which_error_sets_off_a_repeat_of_the_base_control(status, error, is_control, base_makes_job, unexpected):
    result = TrialResult(Finding(status), SERVED if is_control else error)
    assert outage.is_unexpected(error, result, base_makes_job) is unexpected


def test_when_an_endpoint_last_accepted_a_request():
    history = History(
        [
            answered("a", Outcome.REFUSED, meaning="max_kudos_exceeded", sent_at=2),
            answered("b", sent_at=1),
            answered("c", Outcome.REFUSED, meaning="BadRequest", sent_at=3),
            answered("d", endpoint=NATIVE, sent_at=4),
        ]
    )
    assert [outage.last_accepted(history, endpoint) for endpoint in (FRONT, NATIVE)] == [2, 4]


@pytest.mark.parametrize(
    ("status", "after", "changed"),
    [
        ("fail", {"picked": [1], "other": [1]}, False),
        ("fail", {"picked": [2], "other": [1]}, True),
        ("inconclusive", {"other": [1]}, True),
        ("fail", {"picked": [1]}, False),
        ("fail", {"picked": [1], "new": [1]}, True),
        ("inconclusive", {"picked": [1], "new": [1]}, False),
    ],
)
def test_which_change_among_volunteers_matters(status, after, changed):
    before = {"picked": [1], "other": [1]}
    assert volunteers.pool_changed(TrialResult(Finding(status)), ["picked"], before, after) is changed


@pytest.mark.parametrize(
    ("cause", "options", "idle"),
    [(Kind.NO_WORKER, {"only": ["a", "b"]}, "b"), (Kind.NO_WORKER, {}, None), (None, {"only": ["a"]}, None)],
)
def test_the_pinned_volunteer_that_did_not_serve(cause, options, idle):
    answer = replace(NOBODY, document=NOBODY.document | {"request": {"horde": options}})
    assert volunteers.idle_worker(TrialResult(Finding("inconclusive", kind=cause), answer)) == idle


CRASH = observe(500, text="Oops")
FINAL_CRASH = observe(500, envelope("InternalError", request_id="1"), {"x-should-retry": "false"})


def after_submit(answer, status):
    return replace(answer, document=answer.document | {"submits": [{"status": status}]})


@pytest.mark.parametrize(
    ("answer", "repeated"),
    [
        (BAD, False),
        (CRASH, True),
        (observe(502, text="Bad Gateway"), True),
        (observe(429, text="Slow down"), True),
        (observe(401, envelope("InvalidAPIKey")), False),
        (observe(loss=Loss.UNSENT), True),
        (observe(loss=Loss.CUT_OFF), False),
        (replace(CRASH, choked_on_bad_json=True), False),
        (replace(CRASH, job_created=JobCreated.YES), False),
        (observe(500, text="Oops", headers={"x-should-retry": "false"}), False),
        (after_submit(FINAL_CRASH, 200), True),
        (after_submit(FINAL_CRASH, 400), False),
        (after_submit(SERVED, 200), False),
    ],
)
def test_which_answers_are_repeated(answer, repeated):
    assert deserves_repeat(answer) is repeated


def test_a_doubt_about_any_request_is_a_doubt_about_the_result():
    assert TrialResult(Finding("pass"), SERVED, controls=(replace(SERVED, doubt="Why."),)).doubt == "Why."
    assert not TrialResult(Finding("pass"), SERVED).doubt


@pytest.mark.parametrize(
    ("control", "made_job"),
    [(CAPPED, False), (SERVED, True), (CRASH, True), (replace(SERVED, is_base_control=True), False)],
)
def test_whether_a_case_has_cost_a_job(control, made_job):
    assert TrialResult(Finding("fail"), BAD, controls=(control,)).made_job is made_job


@pytest.mark.parametrize(
    ("status", "answer", "due"),
    [
        ("pass", SERVED, False),
        ("fail", SERVED, True),
        ("pass", NOBODY, True),
        ("inconclusive", observe(404, envelope("WorkerNotFound")), True),
    ],
)
def test_which_result_a_change_among_volunteers_could_explain(status, answer, due):
    assert volunteers.may_be_due_to_pool(TrialResult(Finding(status), answer)) is due


def sent(options, answer, param=None):
    return replace(answer, document=answer.document | {"request": {"horde": dict.fromkeys(options)}, "param": param})


@pytest.mark.parametrize(
    ("answer", "works"), [(sent(["only"], SERVED), True), (sent(["only"], NOBODY), False), (SERVED, False)]
)
def test_whether_pinning_works(answer, works):
    assert volunteers.pinning_works(History([answered("kept-nothing"), answered_with("r", answer)])) is works


def test_an_outage_is_named_by_its_trouble():
    assert outage.Outage(observe(502, text="x"), []).reason.startswith("a gateway could not reach the front")
    assert "stopped accepting a plain, valid request" in outage.Outage(BAD, []).reason
