"""Which answers are worth a repeat of their request, and after how long."""

from ..judge.answer import JobCreated, Observation, Outcome
from ..judge.classify import is_throttled
from .throttle import retry_after

TRIES = 3
THROTTLED_TRIES = 5
MAX_WAIT = 60  # Seconds, over all the repeats of one request.


def deserves_repeat(observation: Observation) -> bool:
    """Return whether the answer is transient trouble, and a repeat would do no harm."""
    if not _is_transient(observation) or observation.choked_on_bad_json:
        return False
    if _own_worker_replied(observation):
        return True  # That job is over and cost no volunteer anything, and only a repeat shows whose fault this is.
    forbids_retry = observation.transcript.response_headers.get("x-should-retry") == "false"
    return not forbids_retry and observation.job_created is not JobCreated.YES


def delay_before_repeat(observation: Observation, tries: int) -> float:
    """Return the seconds to wait after this many tries: what the server asks for, or else twice the last wait."""
    first_delay = 0.5 if is_throttled(observation) else 0.25
    return max(retry_after(observation.transcript.response_headers), first_delay * 2.0 ** (tries - 1))


def allowed_tries(observation: Observation) -> int:
    return THROTTLED_TRIES if is_throttled(observation) else TRIES


def _is_transient(observation: Observation) -> bool:
    if observation.outcome is Outcome.CRASHED:
        return True
    if observation.outcome is not Outcome.UNCLEAR:
        return False
    if observation.status is None:
        return not observation.was_cut_off
    return observation.status == 429 or observation.status > 500


def _own_worker_replied(observation: Observation) -> bool:
    return any(submit["status"] == 200 for submit in observation.document.get("submits", ()))
