"""Names how a case fails, coarsely enough that one bug keeps its name between runs, seeds and releases."""

from collections.abc import Iterable, Iterator

from ..results import Way
from .finding import Finding, Kind

_BY_KIND: dict[Kind | None, Way] = {
    Kind.NOT_REFUSED: "not-refused",
    Kind.WRONGLY_REFUSED: "not-served",
    Kind.NOT_SERVED: "not-served",
    Kind.HIDDEN_ERROR: "hidden-error",
    Kind.CRASH: "crash",
}
_BY_CHECKED_PART: dict[str, Way] = {"status": "wrong-status", "code": "wrong-code", "param": "wrong-code"}


def ways_of(findings: Iterable[Finding]) -> tuple[Way, ...]:
    """Return the ways in which these findings of one case fail. A baseline records them."""
    ways: set[Way] = set()
    for finding in findings:
        ways.update(_ways_of_one(finding))
    return tuple(sorted(ways))


def _ways_of_one(finding: Finding) -> Iterator[Way]:
    if finding.status == "warn":
        yield "warning"
    elif finding.status == "fail" and finding.unmet:
        for mismatch in finding.unmet:
            yield _BY_CHECKED_PART.get(mismatch.path, "wrong-result")
    elif finding.status == "fail":
        yield _BY_KIND.get(finding.kind, "wrong-result")
