"""Names how a case fails, coarsely enough that one bug keeps its name between runs, seeds and releases."""

from typing import get_args

from ..bugs import FailureMode
from .finding import Finding, Kind

_BY_KIND: dict[Kind | None, FailureMode] = {
    Kind.NOT_REFUSED: "not-refused",
    Kind.WRONGLY_REFUSED: "not-served",
    Kind.NOT_SERVED: "not-served",
    Kind.HUNG: "not-served",
    Kind.HIDDEN_ERROR: "hidden-error",
    Kind.CRASH: "crash",
}
_BY_CHECKED_PART: dict[str, FailureMode] = {
    "status": "wrong-status",
    "code": "wrong-code",
    "meaning": "wrong-code",
    "param": "wrong-code",
}


def failure_mode(finding: Finding) -> FailureMode:
    """Return how a warning or a failure fails. If several checks are not met, the gravest counts."""
    if finding.status == "warn":
        return "warning"
    modes = [_BY_CHECKED_PART.get(mismatch.path, "wrong-result") for mismatch in finding.unmet]
    return min(modes, key=get_args(FailureMode).index, default=_BY_KIND.get(finding.kind, "wrong-result"))
