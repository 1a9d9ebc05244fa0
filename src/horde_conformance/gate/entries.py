"""What a run's results mean for the entries of a baseline: which are stale, and what an update writes. It is pure."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container
from dataclasses import replace
from typing import NamedTuple

from ..coverage import is_gap, shows_whether_rule_holds
from ..known_failures import Entry, KnownFailures, Listed
from ..results import JUDGED, MORE_EXAMPLES, SHARE_IS_USED, CaseResult, Results, Way

MANY_CASES = 5  # A clause with so many failing cases gets one entry. Fewer are listed one by one, which excuses less.


class Update(NamedTuple):
    entries: KnownFailures
    merged_into: dict[Listed, Listed]  # The entries of cases that one for their clause has replaced.


def earlier_failures(results: Results) -> list[CaseResult]:
    """Return the failures that the output folder remembers, and that this run did not judge again."""
    return [case for earlier in results.earlier for case in earlier.cases if results.fails(case)]


def stale_entries(entries: KnownFailures, results: Results, exists: Callable[[Listed], bool]) -> dict[Listed, str]:
    """Return the entries to remove, each with why. One that this run could not judge is left alone."""
    passing = {case.id for case in results.cases if case.status in JUDGED and not results.fails(case)}
    stale = {}
    for listed, entry in entries.items():
        if listed.kind == "case" and listed.id in passing:
            stale[listed] = "it passes now"
        elif listed.kind == "clause" and _clause_is_fixed(listed.id, entry.example in passing, results):
            stale[listed] = "none of its cases fails now"
        elif not exists(listed):
            stale[listed] = f"there is no such {listed.kind}"
    return stale


def updated_entries(entries: KnownFailures, results: Results, stale: Container[Listed]) -> Update:
    """Return the entries without the stale ones, with each failure of the run, and with how each of those fails."""
    kept = KnownFailures({listed: entry for listed, entry in entries.items() if listed not in stale})
    update = Update(kept, merged_into={})
    failing_by_clause: dict[str, list[CaseResult]] = defaultdict(list)
    for case in results.cases:
        if results.fails(case):
            failing_by_clause[case.clause].append(case)

    for clause, failing in sorted(failing_by_clause.items()):
        _start_entry_for_clause(update, clause, failing, results)
        _record_clause(kept, clause, failing, results)
        _record_cases(update, clause, failing)
    return update


def _start_entry_for_clause(update: Update, clause: str, failing: list[CaseResult], results: Results) -> None:
    """Add an entry for the clause if that spares many for its cases. It takes over those that have one reason."""
    entries = update.entries
    unlisted = [case for case in failing if entries.entry_for(case.id, clause) is None]
    of_cases = [Listed("case", case.id) for case in failing if Listed("case", case.id) in entries]
    reasons = {entries[listed].reason for listed in of_cases} - {""}
    if len(reasons) > 1:  # They are for different bugs, so they stay.
        of_cases, reasons = [], set()
    # Where each failure costs a job, the run skips the rest of the clause, which would most likely fail too.
    cut_short = [case for case in results.cases if case.clause == clause and case.reason == SHARE_IS_USED]
    if not unlisted or len(unlisted) + len(of_cases) + len(cut_short) < MANY_CASES:
        return
    of_clause = Listed("clause", clause)
    entries[of_clause] = Entry(reason=min(reasons, default=""))
    for listed in of_cases:
        del entries[listed]
        update.merged_into[listed] = of_clause


def _record_clause(entries: KnownFailures, clause: str, failing: list[CaseResult], results: Results) -> None:
    """If the clause has an entry, record how most of its cases fail.

    A way that only a few cases have is left to entries of their own. Otherwise it would excuse every case, and hide
    that the others have got worse.
    """
    listed = Listed("clause", clause)
    without_own_entry = [case for case in failing if Listed("case", case.id) not in entries]
    if listed not in entries or not without_own_entry:
        return
    entry = entries[listed]
    cases_by_ways = Counter(case.fails_as for case in without_own_entry)
    enough = min(MANY_CASES, max(cases_by_ways.values()))
    typical = [case for case in without_own_entry if cases_by_ways[case.fails_as] >= enough]

    ways: set[Way] = {way for case in typical for way in case.fails_as}
    if not _judged_all_of(clause, results):  # The cases that did not run may still fail as recorded.
        ways.update(entry.fails)
    ids = [case.id for case in typical]
    example = entry.example if entry.example in ids else ids[0]
    entries[listed] = replace(entry, fails=tuple(sorted(ways)), example=example)


def _record_cases(update: Update, clause: str, failing: list[CaseResult]) -> None:
    """Record how each case fails, unless its clause's entry covers it."""
    entries = update.entries
    for case in sorted(failing, key=lambda case: case.id):
        listed = Listed("case", case.id)
        if listed in entries or not entries.excuse(case):
            entry = entries.entry_for(case.id, clause)
            entries[listed] = Entry(entry.reason if entry else "", case.fails_as)
            update.merged_into.pop(listed, None)


def _clause_is_fixed(clause: str, example_passes: bool, results: Results) -> bool:
    """Return whether the clause has no failure, in a run that would have shown the one that is listed."""
    cases = [case for case in results.cases if case.clause == clause]
    has_failure = any(results.fails(case) for case in cases)
    has_open_failure = any(case.clause == clause for case in earlier_failures(results))
    if has_failure or has_open_failure or _is_narrowed(clause, results):
        return False
    return example_passes or _judged_all_of(clause, results)


def _judged_all_of(clause: str, results: Results) -> bool:
    """Return whether the run judged each written case of the clause that applies to the front."""
    cases = [case for case in results.cases if case.clause == clause]
    has_gap = any(is_gap(case) and case.needs != (MORE_EXAMPLES,) for case in cases)
    return any(map(shows_whether_rule_holds, cases)) and not has_gap and not _is_narrowed(clause, results)


def _is_narrowed(clause: str, results: Results) -> bool:
    return any(each.id == clause and (each.left_out or each.partial) for each in results.all_clauses)
