"""Which answers are worth a repeat of their request, and after how long."""

from ..judge.answer import Answer, JobCreated, Outcome
from ..judge.classify import is_throttled
from .throttle import retry_after

TRIES = 3
THROTTLED_TRIES = 5
MAX_WAIT = 60  # Seconds, over all the repeats of one request.


def deserves_repeat(answer: Answer) -> bool:
    """Return whether the answer is transient trouble, and a repeat would do no harm."""
    if not _is_transient(answer) or answer.choked_on_bad_json:
        return False
    if _own_worker_replied(answer):
        return True  # That job is over and cost no volunteer anything, and only a repeat shows whose fault this is.
    forbids_retry = answer.transcript.response_headers.get("x-should-retry") == "false"
    return not forbids_retry and answer.job_created is not JobCreated.YES


def delay_before_repeat(answer: Answer, tries: int) -> float:
    """Return the seconds to wait after this many tries: what the server asks for, or else twice the last wait."""
    first_delay = 0.5 if is_throttled(answer) else 0.25
    return max(retry_after(answer.transcript.response_headers), first_delay * 2.0 ** (tries - 1))


def allowed_tries(answer: Answer) -> int:
    return THROTTLED_TRIES if is_throttled(answer) else TRIES


def _is_transient(answer: Answer) -> bool:
    if answer.outcome is Outcome.CRASHED:
        return True
    if answer.outcome is not Outcome.UNCLEAR:
        return False
    if answer.status is None:
        return not answer.was_cut_off
    return is_throttled(answer) or answer.status > 500


def _own_worker_replied(answer: Answer) -> bool:
    return any(submit["status"] == 200 for submit in answer.document.get("submits", ()))
