"""How much of a clause was checked."""

from collections.abc import Sequence

from ..results import JUDGED, CaseResult, Coverage


def coverage_of(cases: Sequence[CaseResult], has_other_cases: bool) -> Coverage:
    """Return the coverage that these cases give their clause. `has_other_cases` says that some were left out."""
    if not any(shows_whether_rule_holds(case) for case in cases):
        return "none"
    if has_other_cases or any(is_gap(case) for case in cases):
        return "partial"
    return "full"


def shows_whether_rule_holds(case: CaseResult) -> bool:
    """Return whether the case failed, or passed and would have failed on a front that ignores its rule."""
    return case.status == "fail" or (case.status in JUDGED and case.decisive)


def is_gap(case: CaseResult) -> bool:
    """Return whether the case applies to the front, and was not judged."""
    return case.applies and case.status not in JUDGED
