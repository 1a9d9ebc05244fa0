"""Whether a run shows that an entry's bug is gone."""

from functools import cached_property
from itertools import chain

from ..bugs import Bug, FailedRequest
from ..report.coverage import is_gap, shows_whether_rule_holds
from ..report.found import failure_of
from ..results import JUDGED, MORE_EXAMPLES, Results, is_unplanned
from .entries import Entry, Exemption


class RunEvidence:
    """What one run has shown of the entries' bugs."""

    def __init__(self, results: Results, granted: frozenset[str]) -> None:
        self._results = results
        self._granted = granted  # What the run allowed its cases, such as `spend`.

    def why_stale(self, entry: Entry) -> str:
        """Return why the entry is needless, or "" if its bug is still there or the run cannot tell."""
        subject = entry.subject
        if not entry.shown_by and isinstance(subject, Exemption):
            return "none of its cases fails now" if self._clause_is_fixed(subject) else ""
        if isinstance(subject, Bug) and subject.model not in ("", self._results.run.model):
            return ""
        if entry.shown_by not in self._failures:
            # An unplanned result exists only when it fails.
            absence_is_a_pass = is_unplanned(entry.shown_by) and self._repeats_run_of(subject)
            return "it passes now" if absence_is_a_pass else ""
        failures = self._failures[entry.shown_by]
        if any(self._keeps_entry_needed(subject, failure) for failure in failures):
            return ""
        return "it fails in another way now" if any(map(self._fails_the_run, failures)) else "it passes now"

    def can_rewrite(self, entry: Entry) -> bool:
        """Return whether the run judged all that the entry rests on, so that it can write the entry afresh."""
        subject = entry.subject
        if isinstance(subject, Exemption):
            return self._is_selected_whole(subject.clause) if subject.clause else subject.case in self._failures
        has_judged_its_cases = all(case in self._failures for cases in subject.named_cases.values() for case in cases)
        return has_judged_its_cases and self._is_selected_whole(subject.clause)

    @cached_property
    def _failures(self) -> dict[str, list[FailedRequest]]:
        """The failures and warnings of each case and reproduction that was judged."""
        judged = [case for case in self._results.cases if case.status in JUDGED]
        failures = {case.id: [failure_of(case)] if case.status == "warn" else [] for case in judged}
        for cause in self._results.causes:
            for failure in cause.failures:
                failures[failure.case].append(failure)
        return failures | self._results.reproductions

    def _keeps_entry_needed(self, subject: Bug | Exemption, failure: FailedRequest) -> bool:
        if isinstance(subject, Bug):
            return failure.fails in subject.ways or subject.fails == "warning"  # A failure may hide the warning.
        is_needed_under_strict = failure.fails in subject.fails
        return self._fails_the_run(failure) or is_needed_under_strict

    def _fails_the_run(self, failure: FailedRequest) -> bool:
        return failure.fails != "warning" or self._results.run.strict

    def _clause_is_fixed(self, exemption: Exemption) -> bool:
        covered = filter(exemption.covers, chain.from_iterable(self._failures.values()))
        is_needed = any(self._keeps_entry_needed(exemption, failure) for failure in covered)
        return not is_needed and self._is_judged_whole(exemption.clause)

    def _repeats_run_of(self, subject: Bug | Exemption) -> bool:
        """Return whether this run was complete, and was allowed at least as much as the run that found the bug."""
        sent_everything = self._results.complete and not self._results.run.selection
        return isinstance(subject, Bug) and sent_everything and self._granted.issuperset(subject.needs)

    def _is_judged_whole(self, clause: str) -> bool:
        """Return whether the run judged each written case of the clause that applies to the front."""
        cases = [case for case in self._results.cases if case.clause == clause]
        has_gap = any(is_gap(case) and case.needs != (MORE_EXAMPLES,) for case in cases)
        return any(map(shows_whether_rule_holds, cases)) and not has_gap and self._is_selected_whole(clause)

    def _is_selected_whole(self, clause: str) -> bool:
        return not any(each.id == clause and (each.left_out or each.partial) for each in self._results.all_clauses)
