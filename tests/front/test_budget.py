"""The job budget as a table: which request may spend a job."""

import asyncio
from dataclasses import replace

import pytest

from horde_conformance.front.budget import JobBudget, Priority
from horde_conformance.judge.answer import JobCreated, Outcome
from horde_conformance.judge.exceptions import BudgetSpent
from horde_conformance.judge.history import History, RequestSent
from horde_conformance.results import MORE_JOBS

from support.events import answered, handed

SENT = RequestSent("r")
TAKEN = handed("r", "A", trusted=False)
REFUSED = answered("r", Outcome.REFUSED, JobCreated.NO, 400)
CRASHED = answered("r", Outcome.CRASHED, JobCreated.PERHAPS, 500)

ALLOWED, NEVER, WITH_SPEND, WITH_MORE_JOBS = None, (), ("--spend",), (MORE_JOBS,)


def budget_after(jobs, may_spend=False):
    """A budget of 30, of which so many jobs are spent."""
    events = [event for number in range(jobs) for event in (RequestSent(str(number)), answered(str(number)))]
    return JobBudget(30, History(events), may_spend)


def needs(budget, priority, clause="", base_makes_job=False):
    skip = budget.why_not(priority, clause, base_makes_job)
    return skip and skip.needs


@pytest.mark.parametrize(
    ("priority", "may_spend", "base_makes_job", "spent", "expected"),
    [
        (Priority.NEEDED, False, False, 29, ALLOWED),
        (Priority.BASIC, False, False, 0, WITH_SPEND),
        (Priority.BASIC, False, True, 29, ALLOWED),
        (Priority.BASIC, True, False, 29, ALLOWED),
        (Priority.OPTIONAL, False, False, 0, WITH_SPEND),
        (Priority.OPTIONAL, False, True, 0, WITH_SPEND),
        (Priority.OPTIONAL, True, True, 14, ALLOWED),
        (Priority.OPTIONAL, True, True, 15, WITH_MORE_JOBS),
        (Priority.REFUSAL, False, False, 29, ALLOWED),
        (Priority.SHRINKING, False, False, 19, ALLOWED),
        (Priority.SHRINKING, True, False, 20, WITH_MORE_JOBS),
        (Priority.NEVER, True, True, 0, NEVER),
    ],
)
def test_which_request_may_spend_a_job(priority, may_spend, base_makes_job, spent, expected):
    assert needs(budget_after(spent, may_spend), priority, "a", base_makes_job) == expected


@pytest.mark.parametrize(
    ("charged", "jobs", "spent", "asking", "clause", "expected"),
    [
        (Priority.REFUSAL, 5, 5, Priority.REFUSAL, "a", ALLOWED),
        (Priority.REFUSAL, 6, 6, Priority.REFUSAL, "a", WITH_MORE_JOBS),
        (Priority.REFUSAL, 6, 6, Priority.REFUSAL, "b", ALLOWED),
        (Priority.REFUSAL, 6, 6, Priority.SHRINKING, "a", ALLOWED),
        (Priority.REFUSAL, 1, 20, Priority.REFUSAL, "a", WITH_MORE_JOBS),
        (Priority.REFUSAL, 1, 29, Priority.REFUSAL, "b", ALLOWED),
        (Priority.SHRINKING, 9, 9, Priority.SHRINKING, "b", ALLOWED),
        (Priority.SHRINKING, 10, 10, Priority.SHRINKING, "b", WITH_MORE_JOBS),
        (Priority.SHRINKING, 10, 10, Priority.REFUSAL, "a", ALLOWED),
    ],
)
def test_a_broken_clause_and_shrinking_each_have_a_share(charged, jobs, spent, asking, clause, expected):
    budget = budget_after(spent)
    budget.charge(charged, "a", jobs)
    assert needs(budget, asking, clause) == expected


def test_the_budget_follows_the_history():
    history = History()
    budget = JobBudget(3, history, may_spend=False)
    left = []
    for event in [SENT, REFUSED, RequestSent("s"), TAKEN, replace(CRASHED, token="s"), TAKEN]:
        history.append(event)
        left.append(budget.left)
    assert left == [2, 3, 2, 1, 1, 0]


def test_a_spent_budget_says_how_much_of_it_is_uncertain():
    with pytest.raises(BudgetSpent, match="1 by errors that may hide a job"):
        JobBudget(1, History([SENT, CRASHED]), may_spend=False).check_room()


def test_the_last_place_in_the_budget_is_given_without_waiting_for_open_requests():
    asyncio.run(asyncio.wait_for(JobBudget(2, History([SENT]), may_spend=False).wait_for_room(), 5))
    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(JobBudget(1, History([SENT]), may_spend=False).wait_for_room(), 0.01))
