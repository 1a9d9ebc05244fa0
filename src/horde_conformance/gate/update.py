"""The entries that --update-baseline writes."""

from collections import Counter
from collections.abc import Container
from dataclasses import replace

from ..known_failures import Entry, EntryKey, KnownFailures
from ..results import MORE_JOBS, CaseResult, FailureMode, Results
from .clause_run import ClauseRun

MANY_CASES = 5  # A clause with so many failing cases gets one entry. Fewer are listed one by one, which excuses less.


class Update:
    """A baseline's entries after a run: the stale ones are gone, and every failure of the run is excused."""

    def __init__(self, old: KnownFailures, results: Results, stale: Container[EntryKey]) -> None:
        self.entries = KnownFailures({key: entry for key, entry in old.items() if key not in stale})
        self.merged_into: dict[EntryKey, EntryKey] = {}  # The case entries that a clause entry has replaced.
        for clause in sorted({case.clause for case in results.cases if results.fails(case)}):
            run = ClauseRun(results, clause)
            if EntryKey("clause", clause) in self.entries:
                self._refresh_clause_entry(run)
            else:
                self._add_clause_entry_if_many_fail(run)
            self._record_cases(run)

    def _add_clause_entry_if_many_fail(self, run: ClauseRun) -> None:
        unlisted = [case for case in run.failing if not self.entries.has_own_entry(case.id)]
        if not unlisted:
            return
        entry = _clause_entry(run, unlisted)
        to_merge = self._entries_of_same_bug(run, entry, len(unlisted))
        # Where each failure costs a job, the run skips the rest of the clause, which would most likely fail too.
        cut_short = [case for case in run.cases if MORE_JOBS in case.needs]
        if len(unlisted) + len(to_merge) + len(cut_short) < MANY_CASES:
            return
        of_clause = EntryKey("clause", run.clause)
        reasons = [self.entries.pop(key).reason for key in to_merge]
        self.merged_into |= dict.fromkeys(to_merge, of_clause)
        self.entries[of_clause] = replace(entry, reason=next(filter(None, reasons), ""))

    def _entries_of_same_bug(self, run: ClauseRun, entry: Entry, new_failures: int) -> list[EntryKey]:
        """Return the case entries that the new failures seem to join: they fail alike, and have one reason."""
        alike = [case for case in run.failing if self.entries.has_own_entry(case.id) and entry.excuses(case.fails_as)]
        keys = [EntryKey("case", case.id) for case in alike]
        reasons = {self.entries[key].reason for key in keys} - {""}
        if len(reasons) > 1:
            return []
        if reasons and len(keys) < new_failures:  # A reason for a few cases would then seem to explain many new ones.
            return []
        return keys

    def _refresh_clause_entry(self, run: ClauseRun) -> None:
        key = EntryKey("clause", run.clause)
        old = self.entries[key]
        covered = [case for case in run.failing if not self.entries.has_own_entry(case.id)]
        if not covered:
            return
        if run.is_narrowed and not old.fails:  # It excuses any failure, and the cases that did not run may need that.
            return
        new = _clause_entry(run, covered)
        failing_ids = [case.id for case in covered]
        # A narrowed run may not have sent an excepted case. In any other, one that is absent is misspelt or retired.
        known_ids = old.excepted if run.is_narrowed else [case.id for case in run.cases]
        excepted = [case_id for case_id in old.excepted if case_id in known_ids and case_id not in failing_ids]
        self.entries[key] = Entry(
            old.reason,
            fails=new.fails if run.is_whole else tuple(sorted({*old.fails, *new.fails})),
            example=old.example if old.example in failing_ids else new.example,
            excepted=tuple(excepted) or new.excepted,
        )

    def _record_cases(self, run: ClauseRun) -> None:
        """Record how each case fails, unless its clause's entry excuses it."""
        for case in sorted(run.failing, key=lambda case: case.id):
            key = EntryKey("case", case.id)
            if key in self.entries or not self.entries.is_excused(case):
                self.entries[key] = replace(self.entries.get(key, Entry()), fails=case.fails_as)


def _clause_entry(run: ClauseRun, failing: list[CaseResult]) -> Entry:
    """Return an entry that excuses most of these failures, and as little else as it can.

    It leaves out a failure mode that only a few cases have, and it excepts the simplest case that passes. So the gate
    still notices if the other cases get worse, or if a narrow bug spreads to the whole rule.
    """
    counts = Counter(case.fails_as for case in failing)
    [(commonest, _)] = counts.most_common(1)
    typical = [case for case in failing if case.fails_as == commonest or counts[case.fails_as] >= MANY_CASES]
    modes: set[FailureMode] = {mode for case in typical for mode in case.fails_as}
    passing = [case.id for case in run.passing if case.decisive]  # A suite begins each clause with its simplest case.
    return Entry(fails=tuple(sorted(modes)), example=typical[0].id, excepted=tuple(passing[:1]))
