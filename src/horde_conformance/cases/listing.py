"""A suite in words, for the `list` command."""

from collections.abc import Iterator, Sequence

from ..text import count
from .expansion import Case
from .loader import Suite
from .selection import check_clauses


def describe_suite(suite: Suite, only: Sequence[str]) -> Iterator[str]:
    check_clauses(suite, only)
    for clause in suite.clauses.values():
        if only and clause.id not in only:
            continue
        cases = [case for case in suite.cases.values() if case.clause == clause.id]
        yield f"{clause.id}: {clause.title}{' (guarantee)' if clause.guarantee else ''}"
        yield f"  rule    {clause.rule}"
        yield f"  source  {clause.source or 'not stated'}"
        yield f"  not observable: {clause.unobservable}" if clause.unobservable else f"  {count(len(cases), 'case')}"
        yield from (f"    {case.id}{_cost(case)}" for case in cases)
        yield ""
    yield "A case without a note needs only the front's URL and creates no job. Cases share identical jobs."


def _cost(case: Case) -> str:
    notes = [f"needs {' and '.join(case.needs)}"] if case.needs else []
    notes += [f"up to {count(case.jobs, 'job')}"] if case.jobs else []
    notes += ["generated"] if case.spec.generate else []
    return f"  ({'; '.join(notes)})" if notes else ""
