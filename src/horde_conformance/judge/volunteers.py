"""Tells a front's fault from a change among volunteers, who come, go, and are paused without notice."""

from ..contract import codes
from ..contract.bodies import horde_of
from .answer import Outcome
from .finding import Kind
from .history import Answered, History
from .result import TrialResult

RoutingFacts = dict[str, list[object]]  # What routing goes by, for each worker of the model.


def may_be_due_to_pool(result: TrialResult) -> bool:
    """Return whether a change in the pool could explain `result`, so that the list is worth reading again."""
    if result.finding.status == "fail":
        return True
    answers = result.answers
    return any(answer.outcome is Outcome.UNSERVED or answer.meaning == codes.UNKNOWN_WORKER for answer in answers)


def pool_changed(result: TrialResult, picked: list[str], before: RoutingFacts, after: RoutingFacts) -> bool:
    """Return whether a worker that the case `picked` has changed or left, or a newcomer may have caused its failure."""
    if any(before.get(worker_id) != after.get(worker_id) for worker_id in picked):
        return True
    someone_joined = bool(after.keys() - before.keys())
    return someone_joined and result.finding.status == "fail"


def idle_worker(result: TrialResult) -> str | None:
    """Return the id of the worker that a request was pinned to, if the case is unjudged because it did not serve."""
    unserved = [answer for answer in result.answers if answer.outcome is Outcome.UNSERVED]
    if result.finding.kind is not Kind.NO_WORKER or not unserved:
        return None
    match horde_of(unserved[-1].request).get("only"):
        case [*_, str(worker_id)]:
            return worker_id
    return None


def pinning_works(history: History) -> bool:
    """Return whether any request with `only` has been served in this run."""
    served = [event.answer for event in history.all(Answered) if event.outcome is Outcome.SERVED]
    return any(answer and "only" in horde_of(answer.request) for answer in served)
