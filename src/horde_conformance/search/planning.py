"""What a run must know about the sources of its cases before it sends anything."""

from collections.abc import Iterable

from ..cases.steps import Case

_JOBS_FOR_EXPLORING = {1: 60, 2: 240, 3: 2000}  # By strength, for one exploration.
_JOBS_FOR_SHRINKING = 60


def uses_seed(case: Case) -> bool:
    """Return whether the harness makes up the case's requests. It sends several at once, and `--examples 0` none."""
    return bool(case.generator or case.explore)


def source_in_words(case: Case) -> str:
    """Return "generated" or "explored", or nothing for a written case."""
    if case.explore:
        return "explored"
    return "generated" if case.generator else ""


def first_case_ids(cases: Iterable[Case]) -> set[str]:
    """Return the id of each clause's first written case that takes no job. That is its plainest."""
    first_of_clause: dict[str, str] = {}
    for case in cases:
        if not (uses_seed(case) or case.jobs):
            first_of_clause.setdefault(case.clause, case.id)
    return set(first_of_clause.values())


def companions(case: Case, cases: Iterable[Case]) -> list[Case]:
    """Return the cases that are judged by the same requests as this one, itself included."""
    return [other for other in cases if _shares_rows(other)] if _shares_rows(case) else [case]


def clauses_explored_with_workers(cases: Iterable[Case]) -> set[str]:
    return {case.clause for case in cases if case.explore and "own-workers" in case.needs}


def needs_markers(case: Case) -> bool:
    """Return whether it may matter to the case which of our workers polls first."""
    return bool(case.markers or case.explore)


def jobs_for_own_workers(cases: list[Case], strength: int) -> int:
    """Return a job budget within which our own workers can judge these cases, and shrink their failures."""
    written = sum(case.jobs + case.markers for case in cases if not case.explore)
    explorations = {companions(case, cases)[0].id for case in cases if case.explore and case.jobs}
    return written + len(explorations) * _JOBS_FOR_EXPLORING[strength] + _JOBS_FOR_SHRINKING


def _shares_rows(case: Case) -> bool:
    """The cases that explore the effect of an option can all be judged by one job."""
    return case.explore is not None and case.explore.option is not None
