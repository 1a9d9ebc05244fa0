"""Cases in words, for the `list` command."""

from collections.abc import Iterator, Sequence

from ..text import count
from .loader import Catalogue
from .models import Need
from .steps import Case

_FLAGS: dict[Need, str] = {
    "native": "--native-url",
    "spend": "--spend",
    "own-workers": "--own-workers",
    "heavy": "--heavy",
}


def flags_for(needs: frozenset[Need]) -> str:
    """Own workers bring the native route and spending with them."""
    implied = {"native", "spend"} if "own-workers" in needs else set()
    return " and ".join(flag for need, flag in _FLAGS.items() if need in needs - implied)


def describe(catalogue: Catalogue, cases: list[Case], clauses: Sequence[str]) -> Iterator[str]:
    for clause in (catalogue.clauses[name] for name in clauses):
        own = [case for case in cases if case.clause == clause.id]
        yield f"{clause.id}: {clause.title}{' (guarantee)' if clause.guarantee else ''}"
        yield f"  rule    {clause.rule}"
        yield f"  source  {clause.source or 'not stated'}"
        yield f"  not observable: {clause.unobservable}" if clause.unobservable else f"  {count(len(own), 'case')}"
        yield from (f"    {case.id}{_cost(case)}" for case in own)
        yield ""
    yield "A case without a note needs only the front's URL and creates no job. Cases share identical jobs."


def _cost(case: Case) -> str:
    notes = [f"needs {flags}"] if (flags := flags_for(case.needs)) else []
    notes += [f"up to {count(case.jobs, 'job')}"] if case.jobs else []
    notes += ["as --max-jobs allows"] * ("spare-jobs" in case.needs) + ["generated"] * bool(case.generator)
    return f"  ({'; '.join([case.skip] if case.skip else notes)})" if notes or case.skip else ""
