"""The rules that are checked on the whole history, and not on one case's answer."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import takewhile

from ..cases.models import BuiltInRules, Checks
from ..cases.steps import Case
from ..contract.calls import NO_PLAN
from ..contract.endpoints import FRONT
from ..support.text import count
from .answer import Answer, JobCreated
from .finding import Finding, Kind
from .history import Answered, Event, HandedOut, History, RequestSent, of_kind
from .jobs import jobs_allowed, jobs_seen
from .match import in_words, meets, worker_in_words
from .result import TrialResult
from .routing import add_workers_side, with_hand_out


@dataclass(frozen=True)
class Violation:
    """A request that breaks a clause, whichever case sent it."""

    clause: str
    token: str
    finding: Finding
    answer: Answer


def never_served_violations(jobs: list[tuple[str, Answer]], clause: str, checks: Checks) -> Iterator[Violation]:
    """Yield each of the jobs that meets one item of a clause's `never_served`."""
    for token, answer in jobs:
        if meets(checks, answer.document):
            kind = Kind.FORBIDDEN_JOB
            expected = f"no job with {', '.join(in_words(checks))}"
            finding = Finding("fail", kind.value, kind, expected=expected, actual="such a job")
            yield Violation(clause, token, finding, answer)


def extra_job_violations(history: History, clauses: BuiltInRules) -> Iterator[Violation]:
    """Yield each request of which our workers saw more jobs than its answer allows."""
    for token in dict.fromkeys(hand_out.token for hand_out in history.all(HandedOut)):
        events = history.about(token)
        seen = jobs_seen(events)
        allowed = jobs_allowed(events)
        if seen <= allowed:
            continue
        answer = _with_workers_side(_tries(events)[-1])
        if answer is None:
            continue  # The run ended before the request was answered, so there is nothing to show.
        if allowed == 0:
            clause = clauses.no_job_after_refusal
            reason = "a worker was handed the job of a request whose answer said that there was none"
        elif answer.endpoint is FRONT:
            clause = clauses.one_job_per_request
            reason = "one request became several jobs, although no worker had given one back"
        else:
            continue  # The cases about operation keys check this for the native route.
        finding = Finding("fail", reason, expected=count(allowed, "job"), actual=count(seen, "job"))
        yield Violation(clause, token, finding, answer)


def can_fail_later(case: Case, result: TrialResult) -> bool:
    """Return whether `result` holds now, but would fail if a worker got one of its requests later."""
    if any(query.declares for query in case.workers.values()):
        return False  # Its workers return to their usual declaration afterwards, and may then take the job.
    return result.holds and any(answer.jobs_were_counted for answer in result.answers)


def late_failure(result: TrialResult, history: History) -> TrialResult | None:
    """Return a failure if a worker was handed a request of `result` after its jobs had been counted."""
    for answer in result.answers:
        if not answer.jobs_were_counted:
            continue
        later_events = history.about(answer.token)[answer.events_seen :]
        until_sent_again = takewhile(lambda event: not isinstance(event, RequestSent), later_events)
        late = of_kind(HandedOut, until_sent_again)
        if not late:
            continue
        worker = late[0].worker
        sentence = f"{worker['name']} ({worker['id']}) was handed the job later in the run."
        transcript = replace(answer.transcript, workers=(*answer.transcript.workers, sentence))
        finding = Finding(
            "fail",
            "a worker was handed the job some time after the request was over",
            expected="no job after the answer",
            actual=f"handed to {worker_in_words(worker)}",
        )
        return TrialResult(finding, with_hand_out(replace(answer, transcript=transcript), late[0]))
    return None


def watched_tries(history: History) -> Iterator[Answer]:
    """Yield each try that became a job of our workers, with all that they have seen of it by now."""
    for token in dict.fromkeys(hand_out.token for hand_out in history.all(HandedOut)):
        for events in _tries(history.about(token)):
            answer = _with_workers_side(events)
            if answer and answer.hand_outs:
                yield answer


def jobs_through_the_front(history: History) -> Iterator[tuple[str, Answer]]:
    """Yield a token and an answer for each hand-out, and for each other answer that says that it made a job."""
    tokens = dict.fromkeys(event.token for event in history.all(Answered) if event.answer)
    for token in tokens:
        for events in _tries(history.about(token)):
            answer = _with_workers_side(events)
            if answer is None or answer.endpoint is not FRONT:
                continue
            hand_outs = of_kind(HandedOut, events)
            for hand_out in hand_outs:
                yield token, with_hand_out(answer, hand_out)
            if not hand_outs and answer.job_created is JobCreated.YES:
                yield token, answer


def _tries(events: list[Event]) -> list[list[Event]]:
    """Split one token's events into a list for each time that it was sent."""
    tries: list[list[Event]] = []
    for event in events:
        if isinstance(event, RequestSent):
            tries.append([])
        tries[-1].append(event)
    return tries


def _with_workers_side(one_try: list[Event]) -> Answer | None:
    """Return the try's answer, with all that our workers have seen of it by now. None if none was kept."""
    answered = next(iter(of_kind(Answered, one_try)), None)
    if answered is None or answered.answer is None:
        return None
    if not of_kind(HandedOut, one_try):
        return answered.answer
    return add_workers_side(answered.answer, one_try, answered.token, NO_PLAN)
