"""Which entries of a baseline a run shows to be needless."""

from collections.abc import Callable

from ..known_failures import Entry, EntryKey, KnownFailures
from ..results import JUDGED, CaseResult, Results
from .clause_run import ClauseRun


def stale_entries(
    entries: KnownFailures, results: Results, why_missing: Callable[[EntryKey], str]
) -> dict[EntryKey, str]:
    """Return the entries to remove, each with why. One that this run could not judge is left alone."""
    passing = {case.id: case for case in results.cases if case.status in JUDGED and not results.fails(case)}
    stale = {}
    for key, entry in entries.items():
        if key.kind == "case" and key.id in passing and not _still_warns(entry, [passing[key.id]]):
            stale[key] = "it passes now"
        elif key.kind == "clause" and _clause_is_fixed(entry, ClauseRun(results, key.id), entries):
            stale[key] = "none of its cases fails now"
        elif why := why_missing(key):
            stale[key] = why
    return stale


def _clause_is_fixed(entry: Entry, run: ClauseRun, entries: KnownFailures) -> bool:
    """Return whether no case needs the entry, and either its example has passed or every case was judged."""
    needs_entry = any(not entries.has_own_entry(case.id) for case in run.failing)
    if needs_entry or run.is_narrowed or _still_warns(entry, run.passing):
        return False
    return run.is_whole or any(case.id == entry.example for case in run.passing)


def _still_warns(entry: Entry, passing: list[CaseResult]) -> bool:
    """Return whether the entry lists a warning that is still there. A gate with --strict then needs the entry."""
    return "warning" in entry.fails and any(case.status == "warn" for case in passing)
