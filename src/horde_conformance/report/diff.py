"""Two runs, bug by bug and case by case."""

from typing import Literal, NamedTuple, get_args

from ..bugs import FoundBug
from ..found import bugs_in, new_bugs
from ..results import JUDGED, CaseResult, Results, Run, Status, fails, is_unplanned

# The gravest kind comes first, and `diff` lists changes in this order.
ChangeKind = Literal[
    "regressed", "no longer judged", "vanished", "fixed", "newly judged", "new", "changed", "not selected"
]
# The kinds of change in which the newer run judges less.
_LOST: tuple[ChangeKind, ...] = ("no longer judged", "vanished", "not selected")


class Change(NamedTuple):
    """A case that ends otherwise in two runs. A status is None where that run lacks the case."""

    id: str
    kind: ChangeKind
    old: Status | None
    new: Status | None


def fixed_bugs(old: Results, new: Results, case_changes: list[Change]) -> list[FoundBug]:
    """Return the bugs whose cases pass now. A case that searches may still fail, on another bug that it had before."""
    cleared = {change.id for change in case_changes if change.kind == "fixed"}
    changed = {change.id for change in case_changes}
    searched_again = {
        case.id for case in old.cases if case.seed is not None and _sends_the_same(case, old.run, new.run)
    }
    cleared |= searched_again - changed
    no_longer_seen = [found.bug for found in new_bugs(new, old)]
    return [
        found
        for found in bugs_in(old, old.run.strict)
        if found.bug in no_longer_seen and cleared.issuperset(found.case_ids)
    ]


def changes(old: Results, new: Results) -> list[Change]:
    """Return the cases whose status differs between two runs, the gravest change first."""
    left_out = {case.id for case in old.cases if _may_have_left_out(case, old, new)} | set(new.not_selected)
    old_statuses = {case.id: case.status for case in old.cases}
    new_statuses = {case.id: case.status for case in new.cases}
    not_selected_before = set(old.not_selected)
    with_new_bug = {case_id for found in new_bugs(old, new) for case_id in found.case_ids}
    sent_other_requests = {case.id for case in old.cases if not _sends_the_same(case, old.run, new.run)}
    case_changes = []
    for case_id in old_statuses | new_statuses:
        before, now = old_statuses.get(case_id), new_statuses.get(case_id)
        if before == now and case_id not in with_new_bug:
            continue
        kind: ChangeKind
        if before == now:
            kind = "regressed"
        elif now is None and case_id in left_out:
            kind = "not selected"
        elif is_unplanned(case_id) and None in (before, now):  # It exists only when there is something to say.
            kind = _kind_of_change(before or "pass", old.run.strict, now or "pass", new.run.strict)
        elif now is None:
            kind = "vanished"
        elif before is None and case_id not in not_selected_before:
            kind = "new"
        else:
            kind = _kind_of_change(before, old.run.strict, now, new.run.strict)
        if kind == "fixed" and case_id in sent_other_requests:
            kind = "changed"
        case_changes.append(Change(id=case_id, kind=kind, old=before, new=now))
    gravest_first = get_args(ChangeKind)
    return sorted(case_changes, key=lambda change: gravest_first.index(change.kind))


def loses_coverage(change: Change) -> bool:
    return change.old in JUDGED and change.kind in _LOST


def _sends_the_same(case: CaseResult, old: Run, new: Run) -> bool:
    """Return whether `new` sends the requests that the case sent in `old`. If not, its pass shows no fix."""
    if old.model != new.model:
        return False
    is_drawn = case.seed is not None
    draws_as_much = new.examples >= old.examples and (new.strength or 0) >= (old.strength or 0)
    return not is_drawn or (new.seed == old.seed and draws_as_much)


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
