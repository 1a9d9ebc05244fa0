"""Why a run ends before its checks are done."""

import logging
from collections.abc import Iterator
from typing import NamedTuple

from ..cases.limits import CaseError
from ..cases.steps import Case
from ..judge.answer import Answer, Transcript
from ..judge.exceptions import Interruption
from ..judge.outage import Outage
from ..results import Status
from ..workers.errors import AnotherRun

REPLAY = "Check the URL and the deployment with the curl line below. Once that is answered rightly, run again."
INTERNAL_ERROR = "a bug in horde-conformance itself; please report it"


class Ending(NamedTuple):
    reason: str
    advice: str = ""
    at: Transcript | None = None  # The request that shows the reason, or that was still open.
    status: Status = "inconclusive"  # Of the cases that are left.

    @property
    def is_unwanted(self) -> bool:
        """Whether it is any other than the one that the user asked for with -x."""
        return self.status == "inconclusive"


class Withdrawal(NamedTuple):
    """What these cases rested on has turned out to be unsound, so their results do not count."""

    case_ids: frozenset[str]
    reason: str
    control: Answer | None = None  # The answer that shows it.


def ending_for(raised: BaseException) -> Ending:
    """Return the ending for an error or a group of errors. One that nobody foresaw outweighs the others."""
    errors = list(_leaves(raised))
    for error in errors:
        if not isinstance(error, Interruption | CaseError):
            logging.getLogger(__name__).debug(INTERNAL_ERROR, exc_info=error)
            return Ending(f"{INTERNAL_ERROR}: {error!r}")
    first = errors[0]
    if isinstance(first, Interruption) and first.answer:
        return Ending(first.reason, REPLAY, first.answer.transcript)
    return Ending(str(first))


def withdrawals_for(raised: BaseException, cases: list[Case]) -> Iterator[Withdrawal]:
    for error in _leaves(raised):
        if isinstance(error, Outage):
            yield Withdrawal(frozenset(error.cases), error.reason, error.answer)
        elif isinstance(error, AnotherRun):
            may_have_lost_jobs = [case.id for case in cases if case.is_for_backend or "own-workers" in case.needs]
            yield Withdrawal(frozenset(may_have_lost_jobs), error.reason)


def _leaves(error: BaseException) -> Iterator[BaseException]:
    """Yield the error itself, or if it is a group, every error inside it."""
    if isinstance(error, BaseExceptionGroup):
        for inner in error.exceptions:
            yield from _leaves(inner)
    else:
        yield error
