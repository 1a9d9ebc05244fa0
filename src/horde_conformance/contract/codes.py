"""Upstream's error codes, by the stage that gives them.

They also name what an error means. A front may have codes of its own, and a run then learns which of these each stands
for: see `Answer.meaning`.
"""

CAP = "max_kudos_exceeded"
UNKNOWN_MODEL = "UnknownChatModel"
UNKNOWN_WORKER = "WorkerNotFound"
TOO_LONG = "PromptExceedsContext"
TOO_POOR = "KudosUpfront"
NO_WORKER = "no_eligible_worker"
QUEUE = "queue_unavailable"
FEATURE_GAP = "no_worker_supports_features"
FAULTED = "ChatRequestFaulted"

VALIDATION = {"BadRequest", "UnsupportedChatParameter", "ChatRequestConflict", "model_not_found"}
# No worker takes the job.
UNSERVED = {QUEUE, NO_WORKER, FEATURE_GAP, "no_worker_supports_limit"}
# A job exists, and its worker or the queue failed it.
WORKER_TROUBLE = {FAULTED, "ChatStreamDiverged", "ChatRequestNoGeneration", "ChatRequestTimeout"}
# Only a request that passed validation can get one of these.
AFTER_VALIDATION = {CAP, UNKNOWN_WORKER, TOO_LONG, TOO_POOR, "OperationKeyConflict"} | {
    f"SourceImage{fault}" for fault in ("Unreadable", "ResolutionExceeded", "UrlRefused", "UrlInvalid")
}
BACKEND = {UNKNOWN_MODEL, "InvalidAPIKey", *AFTER_VALIDATION, *UNSERVED}
# The front is full, or cannot use its backend. No job exists.
UNAVAILABLE = {"FrontAtCapacity", "HordeUnavailable", "ChatAdmissionDisabled"}
KNOWN = VALIDATION | WORKER_TROUBLE | BACKEND | UNAVAILABLE | {"rate_limit_exceeded"}

_FRONT_NAMES = {"ChatKudosCapExceeded": CAP, "NoEligibleWorker": NO_WORKER}


def front_name(code: object) -> object:
    """A native error code as the front spells it."""
    return _FRONT_NAMES.get(code, code) if isinstance(code, str) else code
