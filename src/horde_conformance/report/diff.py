"""Two runs, bug by bug and case by case."""

from functools import cached_property
from typing import Literal, NamedTuple, get_args

from ..bugs import FoundBug
from ..results import JUDGED, CaseResult, Results, Status, fails, is_unplanned
from .found import bugs_in, new_bugs

# The gravest kind comes first, and `diff` lists changes in this order.
ChangeKind = Literal[
    "regressed", "no longer judged", "vanished", "fixed", "newly judged", "new", "changed", "not selected"
]
# The kinds of change in which the newer run judges less.
_LOST: tuple[ChangeKind, ...] = ("no longer judged", "vanished", "not selected")


class Change(NamedTuple):
    """A case whose result differs between two runs. A status is None where that run lacks the case."""

    id: str
    kind: ChangeKind
    old: Status | None
    new: Status | None


class Diff:
    """How the run `new` differs from the run `old`."""

    def __init__(self, old: Results, new: Results) -> None:
        self.old = old
        self.new = new
        self.new_bugs = new_bugs(old, new)
        self._with_new_bug = {case_id for found in self.new_bugs for case_id in found.case_ids}
        self._old_cases = {case.id: case for case in old.cases}
        self._not_selected_before = set(old.not_selected)
        self._not_selected_now = set(new.not_selected)

    @cached_property
    def changes(self) -> list[Change]:
        """The cases that have another status or a new bug, the gravest change first."""
        old_statuses = {case.id: case.status for case in self.old.cases}
        new_statuses = {case.id: case.status for case in self.new.cases}
        changes = []
        for case_id in old_statuses | new_statuses:
            before, now = old_statuses.get(case_id), new_statuses.get(case_id)
            if before != now:
                changes.append(Change(case_id, self._kind(case_id, before, now), before, now))
            elif case_id in self._with_new_bug:
                changes.append(Change(case_id, "regressed", before, now))
        gravest_first = get_args(ChangeKind)
        return sorted(changes, key=lambda change: gravest_first.index(change.kind))

    @cached_property
    def fixed_bugs(self) -> list[FoundBug]:
        """The old run's bugs that the new one has tried again, and has not found.

        A generated or explored case counts as tried even if it still fails, since that may be for another old bug.
        """
        fixed_cases = {change.id for change in self.changes if change.kind == "fixed"}
        changed_cases = {change.id for change in self.changes}
        drawn_again = {case.id for case in self.old.cases if _is_drawn(case) and self._sends_the_same(case)}
        tried_again = fixed_cases | (drawn_again - changed_cases)
        no_longer_seen = [found.bug for found in new_bugs(self.new, self.old)]
        old_bugs = bugs_in(self.old, self.old.run.strict)
        return [found for found in old_bugs if found.bug in no_longer_seen and tried_again.issuperset(found.case_ids)]

    def _kind(self, case_id: str, before: Status | None, now: Status | None) -> ChangeKind:
        if now is None and self._was_left_out(case_id):
            return "not selected"
        if is_unplanned(case_id):  # An unplanned result is recorded only for a problem, so its absence is a pass.
            before, now = before or "pass", now or "pass"
        if now is None:
            return "vanished"
        if before is None and case_id not in self._not_selected_before:
            return "new"
        kind = _kind_of_change(before, self.old.run.strict, now, self.new.run.strict)
        passes_on_other_requests = kind == "fixed" and not self._sends_the_same(self._old_cases[case_id])
        return "changed" if passes_on_other_requests else kind

    def _was_left_out(self, case_id: str) -> bool:
        return case_id in self._not_selected_now or _may_have_left_out(self._old_cases[case_id], self.old, self.new)

    def _sends_the_same(self, case: CaseResult) -> bool:
        """Return whether the new run sends the requests that the case sent in the old one."""
        old, new = self.old.run, self.new.run
        if old.model != new.model:
            return False
        draws_as_much = new.examples >= old.examples and (new.strength or 0) >= (old.strength or 0)
        return not _is_drawn(case) or (new.seed == old.seed and draws_as_much)


def loses_coverage(change: Change) -> bool:
    return change.old in JUDGED and change.kind in _LOST


def _is_drawn(case: CaseResult) -> bool:
    return case.seed is not None


def _may_have_left_out(case: CaseResult, old: Results, new: Results) -> bool:
    """Return whether `new` may lack this case of `old` only because it ran less."""
    if case.is_unplanned:
        return not (new.complete and set(new.not_selected) <= set(old.not_selected))
    if case.suite and new.run.suites:
        return case.suite not in [suite.name for suite in new.run.suites if suite.loaded]
    # Results from before 0.6.0 name no suites.
    lists_what_it_left_out = new.run.narrowed and bool(new.not_selected)
    return bool(new.run.selection) and not lists_what_it_left_out


def _kind_of_change(before: Status | None, was_strict: bool, now: Status, is_strict: bool) -> ChangeKind:
    if now not in JUDGED:
        return "no longer judged" if before in JUDGED else "changed"
    if before not in JUDGED:
        return "newly judged"
    if fails(now, is_strict) and before != "fail":
        return "regressed"
    if fails(before, was_strict) and not fails(now, is_strict):
        return "fixed"
    return "changed"
