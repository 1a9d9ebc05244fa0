"""Counting a request's jobs from its events, and the rules over a whole history, as tables."""

from dataclasses import replace
from pathlib import Path

import pytest

from horde_conformance.cases.models import BuiltInRules, Declaration, WorkerQuery
from horde_conformance.cases.steps import Case
from horde_conformance.contract.endpoints import NATIVE
from horde_conformance.judge import whole_run
from horde_conformance.judge.answer import JobCreated, Outcome
from horde_conformance.judge.finding import Finding
from horde_conformance.judge.history import Faulted, History, RequestSent, Submitted
from horde_conformance.judge.jobs import count_jobs, jobs_allowed, jobs_seen
from horde_conformance.judge.result import TrialResult

from support.events import answered, answered_with, handed
from support.fronts import COMPLETION
from support.observe import envelope, observe

SENT = RequestSent("r")
TAKEN = handed("r", "A", trusted=False)
SERVED = answered("r")
REFUSED = answered("r", Outcome.REFUSED, JobCreated.NO, 400)
UNSERVED = answered("r", Outcome.UNSERVED, JobCreated.YES, 503)
CRASHED = answered("r", Outcome.CRASHED, JobCreated.PERHAPS, 500)
REPLAYED = answered("r", Outcome.SERVED, JobCreated.NO)

# The events; the jobs created, uncertain and unanswered; the jobs that workers saw, and how many they may see.
HISTORIES = {
    "open": ([SENT], (0, 0, 1), 0, 1),
    "served": ([SENT, TAKEN, SERVED], (1, 0, 0), 1, 1),
    "served by a volunteer": ([SENT, SERVED], (1, 0, 0), 0, 1),
    "served twice": ([SENT, TAKEN, SERVED, TAKEN], (2, 0, 0), 2, 1),
    "faulted, and served": ([SENT, TAKEN, Faulted("r"), TAKEN, SERVED], (1, 0, 0), 1, 1),
    "faulted once, handed thrice": ([SENT, TAKEN, Faulted("r"), TAKEN, TAKEN, SERVED], (2, 0, 0), 2, 1),
    "faulted for good": ([SENT, TAKEN, Faulted("r"), REFUSED], (1, 0, 0), 1, 0),
    "timed out, and served": ([SENT, TAKEN, Submitted("r", 400, "AbortedGen"), TAKEN, SERVED], (1, 0, 0), 1, 1),
    "handed again, and then timed out": ([SENT, TAKEN, TAKEN, Submitted("r", 400, "AbortedGen")], (1, 0, 1), 1, 1),
    "submitted, and handed again": ([SENT, TAKEN, Submitted("r", 200), TAKEN, SERVED], (2, 0, 0), 2, 1),
    "refused": ([SENT, REFUSED], (0, 0, 0), 0, 0),
    "refused, and queued": ([SENT, REFUSED, TAKEN], (1, 0, 0), 1, 0),
    "throttled, and queued": ([SENT, answered("r", Outcome.UNCLEAR, JobCreated.NO, 429), TAKEN], (1, 0, 0), 1, 0),
    "no worker and no job": ([SENT, answered("r", Outcome.UNSERVED, JobCreated.NO, 503)], (0, 0, 0), 0, 0),
    "backend lost": ([SENT, answered("r", Outcome.UNCLEAR, JobCreated.NO, 502), TAKEN], (1, 0, 0), 1, 1),
    "never arrived": ([SENT, answered("r", Outcome.UNCLEAR, JobCreated.NO, None)], (0, 0, 0), 0, 1),
    "own 500": ([SENT, answered("r", Outcome.CRASHED, JobCreated.NO, 500), TAKEN], (1, 0, 0), 1, 1),
    "unserved": ([SENT, UNSERVED], (1, 0, 0), 0, 0),
    "unserved, and taken later": ([SENT, UNSERVED, TAKEN], (1, 0, 0), 1, 0),
    "taken, and then given up": ([SENT, TAKEN, UNSERVED], (1, 0, 0), 1, 1),
    "crashed": ([SENT, CRASHED], (0, 1, 0), 0, 1),
    "crashed, and taken": ([SENT, CRASHED, TAKEN], (1, 0, 0), 1, 1),
    "replayed": ([SENT, TAKEN, SERVED, SENT, REPLAYED], (1, 0, 0), 1, 1),
    "replayed, and queued again": ([SENT, TAKEN, SERVED, SENT, REPLAYED, TAKEN], (2, 0, 0), 2, 1),
    "served, and unserved the second time": ([SENT, TAKEN, SERVED, SENT, UNSERVED], (2, 0, 0), 1, 1),
}


@pytest.mark.parametrize(("events", "count", "seen", "allowed"), HISTORIES.values(), ids=HISTORIES)
def test_the_jobs_of_a_request(events, count, seen, allowed):
    assert (count_jobs(events), jobs_seen(events), jobs_allowed(events)) == (count, seen, allowed)


CLAUSES = BuiltInRules(no_job_after_refusal="refusal", one_job_per_request="one")
A_REPLY = answered_with("r", observe(200, COMPLETION))
A_REFUSAL = answered_with("r", observe(400, envelope("BadRequest")))
A_NATIVE_JOB = answered_with("r", observe(202, {"id": "1"}, endpoint=NATIVE))


@pytest.mark.parametrize(
    ("events", "clauses"),
    [
        ([SENT, TAKEN, A_REPLY], []),
        ([SENT, TAKEN, A_REPLY, TAKEN], ["one"]),
        ([SENT, A_REFUSAL], []),
        ([SENT, A_REFUSAL, TAKEN], ["refusal"]),
        ([SENT, TAKEN, A_NATIVE_JOB, TAKEN], []),
        ([SENT, TAKEN, TAKEN, CRASHED], []),  # The run ended, and kept no answer to show.
    ],
)
def test_extra_jobs_break_one_clause(events, clauses):
    assert [violation.clause for violation in whole_run.extra_job_violations(History(events), CLAUSES)] == clauses


UNTRUSTED_WORKER = {"worker.trusted": {"is": False}}
ANY_200 = {"status": {"is": 200}}
ANY_400 = {"status": {"is": 400}}


@pytest.mark.parametrize(
    ("events", "checks", "found"),
    [
        ([SENT, A_REPLY], ANY_200, 1),
        ([SENT, A_REPLY], UNTRUSTED_WORKER, 0),
        ([SENT, TAKEN, A_REPLY], UNTRUSTED_WORKER, 1),
        ([SENT, TAKEN, Faulted("r"), handed("r", "B", trusted=True), A_REPLY], UNTRUSTED_WORKER, 1),
        ([SENT, A_REFUSAL], ANY_400, 0),
        ([SENT, CRASHED, SENT, A_REPLY], ANY_200, 1),
        ([SENT, A_REFUSAL, TAKEN], ANY_400, 1),
        ([SENT, TAKEN, A_REPLY, SENT, A_REFUSAL], ANY_400, 0),
        ([SENT, TAKEN, A_NATIVE_JOB], UNTRUSTED_WORKER, 0),
    ],
)
def test_never_served_is_held_against_each_job_and_each_hand_out(events, checks, found):
    jobs = list(whole_run.jobs_through_the_front(History(events)))
    assert len(list(whole_run.never_served_violations(jobs, "c", checks))) == found


COUNTED = replace(observe(503, envelope("no_eligible_worker")), token="r", events_seen=2)
PASSED = TrialResult(Finding("pass"), COUNTED)


@pytest.mark.parametrize(
    ("result", "events", "fails"),
    [
        (PASSED, [SENT, UNSERVED], False),
        (PASSED, [SENT, UNSERVED, TAKEN], True),
        (PASSED, [SENT, UNSERVED, handed("other", "A")], False),
        (TrialResult(Finding("pass"), replace(COUNTED, events_seen=None)), [TAKEN], False),
        (PASSED, [SENT, TAKEN], False),  # The case saw that one.
        (PASSED, [SENT, UNSERVED, SENT, TAKEN], False),  # That is the job of a repeat.
        (
            TrialResult(Finding("pass"), observe(200, COMPLETION), earlier_steps=(COUNTED,)),
            [SENT, UNSERVED, TAKEN],
            True,
        ),
        (TrialResult(Finding("pass"), replace(COUNTED, events_seen=None)), [SENT, UNSERVED, TAKEN], False),
    ],
)
def test_a_late_job_undoes_a_pass(result, events, fails):
    failure = whole_run.late_failure(result, History(events))
    assert (failure.finding.status if failure else None) == ("fail" if fails else None)


@pytest.mark.parametrize(
    ("workers", "result", "can_fail"),
    [
        ({"w": WorkerQuery()}, PASSED, True),
        ({"w": WorkerQuery(declares=Declaration(lacks=["seed"]))}, PASSED, False),
        ({}, TrialResult(Finding("skip"), COUNTED), False),
        ({}, TrialResult(Finding("pass"), observe(200, COMPLETION)), False),
    ],
)
def test_which_results_wait_for_the_end_of_the_run(workers, result, can_fail):
    case = Case("a", "c", "", Path(), 1, (), frozenset(), workers)
    assert whole_run.can_fail_later(case, result) is can_fail
