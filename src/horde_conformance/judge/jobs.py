"""Reads from the history how many jobs a request made, and how many its answers allowed."""

from typing import NamedTuple

from .answer import JobCreated, Outcome
from .history import Answered, Event, Faulted, HandedOut, RequestSent, Submitted, of_kind

_TURNED_AWAY = (Outcome.REFUSED, Outcome.UNSERVED, Outcome.HIDDEN_ERROR)


class JobCount(NamedTuple):
    """What one or more requests take from the job budget."""

    created: int = 0
    uncertain: int = 0  # Answers that may hide a job.
    unanswered: int = 0


def count_jobs(events: list[Event]) -> JobCount:
    """Count the jobs of one token: as many as its answers claim, or as many as our workers saw if that is more."""
    answers = of_kind(Answered, events)
    claims = [answer.job_created for answer in answers]
    claimed = claims.count(JobCreated.YES)
    created = max(claimed, jobs_seen(events))
    seen_but_not_claimed = created - claimed
    return JobCount(
        created=created,
        uncertain=max(0, claims.count(JobCreated.PERHAPS) - seen_but_not_claimed),
        unanswered=len(of_kind(RequestSent, events)) - len(answers),
    )


def jobs_seen(events: list[Event]) -> int:
    """Return how many different jobs our workers must have seen. One that was faulted may come again."""
    hand_outs = len(of_kind(HandedOut, events))
    if hand_outs == 0:
        return 0
    timed_out = [submit for submit in of_kind(Submitted, events) if submit.code == "AbortedGen"]
    given_back = len(of_kind(Faulted, events)) + len(timed_out)
    return max(1, hand_outs - given_back)


def jobs_allowed(events: list[Event]) -> int:
    """Return how many jobs our workers may see for one token: one for each time it was sent and not turned away."""
    allowed = 0
    was_handed_out = False
    for event in events:
        if isinstance(event, RequestSent):
            allowed += 1
            was_handed_out = False
        elif isinstance(event, HandedOut):
            was_handed_out = True
        elif isinstance(event, Answered) and _rules_out_a_job(event, was_handed_out):
            allowed -= 1
    return allowed


def _rules_out_a_job(answer: Answered, was_handed_out: bool) -> bool:
    """Return whether the answer means that no worker may get this request, so that it allows no job."""
    was_turned_away = answer.outcome in _TURNED_AWAY
    if answer.job_created is not JobCreated.NO:
        # There was a job, or may have been. A worker may have taken it before the front gave up, but not after.
        return was_turned_away and not was_handed_out
    # After any other 5xx, or no answer, the front may simply have lost sight of a job that it had queued.
    is_below_500 = answer.status is not None and answer.status < 500
    return was_turned_away or is_below_500
