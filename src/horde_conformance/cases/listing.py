"""Cases in words, for the `list` command."""

from collections.abc import Iterator, Sequence

from ..text import count
from .loader import Catalogue
from .models import Clause, Need
from .steps import Case

_FLAGS: dict[Need, str] = {
    "native": "--native-url",
    "spend": "--spend",
    "own-workers": "--own-workers",
    "heavy": "--heavy",
}


def flags_for(needs: frozenset[Need]) -> tuple[str, ...]:
    """Return the flags that a case needs. --own-workers brings the native route and spending with it."""
    implied = {"native", "spend"} if "own-workers" in needs else set()
    return tuple(flag for need, flag in _FLAGS.items() if need in needs - implied)


def describe(catalogue: Catalogue, cases: list[Case], clauses: Sequence[str]) -> Iterator[str]:
    """Yield the lines that list these clauses, each with those of `cases` that belong to it."""
    for clause_id in clauses:
        clause_cases = [case for case in cases if case.clause == clause_id]
        yield from _describe_clause(catalogue.clauses[clause_id], clause_cases)
        yield ""
    yield "A case without a note needs only the front's URL and creates no job. Cases share identical jobs."


def _describe_clause(clause: Clause, cases: list[Case]) -> Iterator[str]:
    mark = " (guarantee)" if clause.guarantee else ""
    yield f"{clause.id}: {clause.title}{mark}"
    yield f"  rule    {clause.rule}"
    yield f"  source  {clause.source or 'not stated'}"
    if clause.unobservable:
        yield f"  not observable: {clause.unobservable}"
    else:
        yield f"  {count(len(cases), 'case')}"
    for case in cases:
        notes = "; ".join(_notes(case))
        yield f"    {case.id}  ({notes})" if notes else f"    {case.id}"


def _notes(case: Case) -> list[str]:
    """Return why a case is skipped, or else what it needs and costs."""
    if case.skip:
        return [case.skip]
    notes = []
    flags = flags_for(case.needs)
    if flags:
        notes.append(f"needs {' and '.join(flags)}")
    if case.explore:
        notes.append("explored, with a job for each row" if case.jobs else "explored")
    elif case.jobs:
        notes.append(f"up to {count(case.jobs, 'job')}")
    if "spare-jobs" in case.needs:
        notes.append("as --max-jobs allows")
    if case.generator:
        notes.append("generated")
    return notes
