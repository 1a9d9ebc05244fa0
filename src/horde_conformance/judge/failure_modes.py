"""Names how a case fails, coarsely enough that one bug keeps its name between runs, seeds and releases."""

from collections.abc import Iterable, Iterator

from ..results import FailureMode
from .finding import Finding, Kind

_BY_KIND: dict[Kind | None, FailureMode] = {
    Kind.NOT_REFUSED: "not-refused",
    Kind.WRONGLY_REFUSED: "not-served",
    Kind.NOT_SERVED: "not-served",
    Kind.HIDDEN_ERROR: "hidden-error",
    Kind.CRASH: "crash",
}
_BY_CHECKED_PART: dict[str, FailureMode] = {"status": "wrong-status", "code": "wrong-code", "param": "wrong-code"}


def failure_modes(findings: Iterable[Finding]) -> tuple[FailureMode, ...]:
    """Return how these findings of one case fail. A baseline records that."""
    modes: set[FailureMode] = set()
    for finding in findings:
        modes.update(_modes_of_one(finding))
    return tuple(sorted(modes))


def _modes_of_one(finding: Finding) -> Iterator[FailureMode]:
    if finding.status == "warn":
        yield "warning"
    elif finding.status == "fail" and finding.unmet:
        for mismatch in finding.unmet:
            yield _BY_CHECKED_PART.get(mismatch.path, "wrong-result")
    elif finding.status == "fail":
        yield _BY_KIND.get(finding.kind, "wrong-result")
