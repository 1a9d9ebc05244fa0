"""Why a run with own workers has to end, in words for the user."""

from ..judge.answer import Answer
from ..judge.exceptions import AbortRun

ACCOUNT_IS_FULL = ("TooManyWorkers", "TooManyWorkersTrusted", "TooManySameIPs")
ANONYMOUS_KEY = "the anonymous key cannot run a worker; set HORDE_API_KEY to a registered key"
UNKNOWN_KEY = "the key belongs to no account, or is a shared key; check HORDE_API_KEY and HORDE_SECOND_API_KEY"
STRANGERS_JOB = "a stranger's job reached one of our workers; it was handed back unread, and the workers stopped"
ANOTHER_RUN = (
    "--own-workers: something else is using our workers, most likely another run with the same key; "
    "run one at a time, or give each run its own account"
)

_CAUSES = {
    **dict.fromkeys(ACCOUNT_IS_FULL, "the account has no room for three more workers; delete some, or use another key"),
    "AnonForbiddenWorker": ANONYMOUS_KEY,
    "WorkerInviteOnly": "the backend takes workers by invitation only; ask its operator to invite this account",
    "UnsafeIP": "the backend takes no untrusted worker from this address, as is common on a CI runner",
    "InvalidAPIKey": UNKNOWN_KEY,
    "WrongCredentials": "another account owns a worker of this name",
}


class AnotherRun(AbortRun):
    """Our workers got another run's job, or were paused or deleted under us. What they saw cannot be relied on."""

    def __init__(self) -> None:
        super().__init__(ANOTHER_RUN)


def refused_by_backend(answer: Answer, otherwise: str) -> AbortRun:
    """Return the error for this answer, with its cause if the code is a known one, and `otherwise` if not."""
    return AbortRun(f"--own-workers: {cause_of(answer, otherwise)}", answer)


def cause_of(refusal: Answer, otherwise: str) -> str:
    return f"{_CAUSES.get(refusal.code or '', otherwise)} ({refusal.summary})"
