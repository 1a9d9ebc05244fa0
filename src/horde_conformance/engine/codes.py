"""Upstream's error codes, by the stage that gives them."""

CAP_CODE = "max_kudos_exceeded"
UNKNOWN_MODEL_CODE = "UnknownChatModel"
UNKNOWN_WORKER_CODE = "WorkerNotFound"
VALIDATION_CODES = {"BadRequest", "UnsupportedChatParameter", "ChatRequestConflict", "model_not_found"}
# A job exists, and no worker takes it.
NOBODY_CODES = {"queue_unavailable", "no_eligible_worker", "no_worker_supports_features", "no_worker_supports_limit"}
# Only a request that passed validation draws one of these.
LATER_CODES = {CAP_CODE, UNKNOWN_WORKER_CODE, "PromptExceedsContext", "OperationKeyConflict", *NOBODY_CODES}
BACKEND_CODES = {UNKNOWN_MODEL_CODE, *LATER_CODES}
_FRONT_NAMES = {"ChatKudosCapExceeded": CAP_CODE, "NoEligibleWorker": "no_eligible_worker"}


def front_name(code: object) -> str | None:
    """An error code as the front spells it."""
    return _FRONT_NAMES.get(code, code) if isinstance(code, str) else None
