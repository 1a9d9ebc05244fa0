"""The rules that are held against the whole history, and not against one case's answer."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import takewhile

from ..cases.models import BuiltInRules, Checks
from ..cases.steps import Case
from ..contract.calls import NO_PLAN
from ..contract.endpoints import FRONT
from ..support.text import count
from .answer import JobCreated, Observation
from .finding import Finding
from .history import Answered, Event, HandedOut, History, Sent, of_kind
from .jobs import jobs_allowed, jobs_seen
from .match import in_words, meets, worker_in_words
from .result import StepResult
from .routing import add_workers_side, with_hand_out


@dataclass(frozen=True)
class Violation:
    """A request that breaks a clause, whichever case sent it."""

    clause: str
    token: str
    finding: Finding
    observation: Observation


def never_served_violations(history: History, rules: list[tuple[str, Checks]]) -> Iterator[Violation]:
    """Yield each job that meets one of the `never_served` rules, which come with their clauses' ids."""
    for token, observation in _jobs_through_the_front(history):
        for clause, checks in rules:
            if meets(checks, observation.document):
                if observation.was_watched:
                    reason = "a worker was handed a job that this rule forbids"
                else:
                    reason = "a request that was sent for another purpose, such as a control, breaks this rule"
                expected = f"no job with {', '.join(in_words(checks))}"
                finding = Finding("fail", reason, expected=expected, actual="such a job")
                yield Violation(clause, token, finding, observation)


def extra_job_violations(history: History, clauses: BuiltInRules) -> Iterator[Violation]:
    """Yield each request of which our workers saw more jobs than its answer allows."""
    for token in dict.fromkeys(hand_out.token for hand_out in history.all(HandedOut)):
        events = history.about(token)
        seen = jobs_seen(events)
        allowed = jobs_allowed(events)
        if seen <= allowed:
            continue
        observation = _with_workers_side(_tries(events)[-1])
        if observation is None:
            continue  # The run ended before the request was answered, so there is nothing to show.
        if allowed == 0:
            clause = clauses.no_job_after_refusal
            reason = "a worker was handed the job of a request whose answer said that there was none"
        elif observation.endpoint is FRONT:
            clause = clauses.one_job_per_request
            reason = "one request became several jobs, although no worker had given one back"
        else:
            continue  # A native replay that makes a job is the business of the cases about operation keys.
        finding = Finding("fail", reason, expected=count(allowed, "job"), actual=count(seen, "job"))
        yield Violation(clause, token, finding, observation)


def can_fail_later(case: Case, result: StepResult) -> bool:
    """Return whether `result` holds only as long as no worker is handed one of its requests after all."""
    if any(query.declares for query in case.workers.values()):
        return False  # Its workers changed when it ended, so a later hand-out is not about its rule.
    return result.holds and any(observation.jobs_were_counted for observation in result.observations)


def shows_wrong_jobs(result: StepResult) -> bool:
    """Return whether a case has failed on a request whose jobs it counted, so that they need no second finding."""
    observation = result.observation
    return result.finding.status == "fail" and observation is not None and observation.jobs_were_counted


def late_failure(result: StepResult, history: History) -> StepResult | None:
    """Return a failure if a worker was handed a request of `result` after its jobs had been counted."""
    for observation in result.observations:
        if not observation.jobs_were_counted:
            continue
        later_events = history.about(observation.token)[observation.events_seen :]
        until_sent_again = takewhile(lambda event: not isinstance(event, Sent), later_events)
        late = of_kind(HandedOut, until_sent_again)
        if not late:
            continue
        worker = late[0].worker
        sentence = f"{worker['name']} ({worker['id']}) was handed the job later in the run."
        transcript = replace(observation.transcript, workers=(*observation.transcript.workers, sentence))
        finding = Finding(
            "fail",
            "a worker was handed the job some time after the request was over",
            expected="no job after the answer",
            actual=f"handed to {worker_in_words(worker)}",
        )
        return StepResult(finding, with_hand_out(replace(observation, transcript=transcript), late[0]))
    return None


def watched_tries(history: History) -> Iterator[Observation]:
    """Yield each try that became a job of our workers, with all that they have seen of it by now."""
    for token in dict.fromkeys(hand_out.token for hand_out in history.all(HandedOut)):
        for events in _tries(history.about(token)):
            observation = _with_workers_side(events)
            if observation and observation.hand_outs:
                yield observation


def _jobs_through_the_front(history: History) -> Iterator[tuple[str, Observation]]:
    """Yield a token and an observation for each hand-out, and for each other answer that says that it made a job."""
    tokens = dict.fromkeys(answer.token for answer in history.all(Answered) if answer.observation)
    for token in tokens:
        for events in _tries(history.about(token)):
            observation = _with_workers_side(events)
            if observation is None or observation.endpoint is not FRONT:
                continue
            hand_outs = of_kind(HandedOut, events)
            for hand_out in hand_outs:
                yield token, with_hand_out(observation, hand_out)
            if not hand_outs and observation.job_created is JobCreated.YES:
                yield token, observation


def _tries(events: list[Event]) -> list[list[Event]]:
    """Split one token's events into a list for each time that it was sent."""
    tries: list[list[Event]] = []
    for event in events:
        if isinstance(event, Sent):
            tries.append([])
        tries[-1].append(event)
    return tries


def _with_workers_side(one_try: list[Event]) -> Observation | None:
    """Return the try's observation, with all that our workers have seen of it by now. None if none was kept."""
    answers = of_kind(Answered, one_try)
    if not answers or answers[0].observation is None:
        return None
    if not of_kind(HandedOut, one_try):
        return answers[0].observation
    return add_workers_side(answers[0].observation, one_try, answers[0].token, NO_PLAN)
