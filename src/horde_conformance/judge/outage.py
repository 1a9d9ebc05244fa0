"""Tells an error that the request caused from one that a broken endpoint gives to every request."""

from collections.abc import Collection
from typing import NamedTuple, Self

from ..contract import codes
from ..contract.endpoints import Endpoint
from .answer import Answer, Outcome
from .exceptions import AbortRun
from .history import Answered, History
from .result import TrialResult

NEVER = float("-inf")


class ErrorKind(NamedTuple):
    """What the errors of an outage have in common, whatever the request."""

    endpoint: Endpoint
    outcome: Outcome
    status: int | None
    code: str | None

    @classmethod
    def of(cls, answer: Answer) -> Self:
        return cls(answer.endpoint, answer.outcome, answer.status, answer.code)


class Outage(AbortRun):
    """Even a valid request now gets an error, so the `cases` that got the same error proved nothing."""

    def __init__(self, control: Answer, cases: Collection[str]) -> None:
        reason = f"{control.endpoint.title} stopped accepting a plain, valid request in mid-run ({control.summary})"
        if control.meaning in (codes.NO_WORKER, codes.UNKNOWN_MODEL):
            reason = f"the model's last worker left in mid-run ({control.summary})"
        super().__init__(control.problem or reason, control)
        self.cases = cases


def errors_in(result: TrialResult) -> list[Answer]:
    """Return the answers of `result` that an outage could have given too."""
    if result.finding.status == "skip":
        return []
    return [
        answer
        for answer in result.answers
        if answer.outcome not in (Outcome.SERVED, Outcome.ABANDONED) and answer.meaning != codes.CAP
    ]


def is_unexpected(error: Answer, result: TrialResult, base_makes_job: bool) -> bool:
    """Return whether this error is a reason to ask if the endpoint still accepts a plain request."""
    status = result.finding.status
    if error.halted_by_guard or error.outcome is Outcome.MALFORMED:
        return False
    if status == "inconclusive":
        return True
    if status == "warn" and base_makes_job:
        return False  # A warning is not worth a job. The base control is repeated at the end of the run anyway.
    return status != "pass" and error is result.answer


def last_accepted(history: History, endpoint: Endpoint) -> float:
    """Return when the last request was sent that `endpoint` took all the way to its backend."""
    times = [answer.sent_at for answer in history.all(Answered) if answer.endpoint is endpoint and _got_far(answer)]
    return max(times, default=NEVER)


def _got_far(answer: Answered) -> bool:
    return answer.outcome is Outcome.SERVED or answer.meaning == codes.CAP
