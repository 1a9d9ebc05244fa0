"""Two runs, case by case."""

from typing import get_args

from ..results import JUDGED, CaseResult, Change, ChangeKind, Comparison, Results, Status, fails, is_unplanned

# The kinds of change in which the newer run judges less.
_LOST: tuple[ChangeKind, ...] = ("no longer judged", "vanished", "not selected")


def since_previous(previous: Results | None, results: Results) -> Comparison | None:
    """Return what has changed since the folder's previous run, if that checked the same front."""
    if previous is None or not previous.run.is_of_same_front(results.run):
        return None
    found = [change for change in changes(previous, results) if change.kind != "not selected"]
    return Comparison(started=previous.run.started, harness=previous.run.harness, changes=found)


def changes(old: Results, new: Results) -> list[Change]:
    """Return the cases whose status differs between two runs, the gravest change first."""
    left_out = {case.id for case in old.cases if _may_have_left_out(case, old, new)} | set(new.not_selected)
    old_statuses = {case.id: case.status for case in old.cases}
    new_statuses = {case.id: case.status for case in new.cases}
    not_selected_before = set(old.not_selected)
    found = []
    for case_id in old_statuses | new_statuses:
        before, now = old_statuses.get(case_id), new_statuses.get(case_id)
        if before == now:
            continue
        kind: ChangeKind
        if now is None and case_id in left_out:
            kind = "not selected"
        elif is_unplanned(case_id) and None in (before, now):
            kind = _kind_of_unplanned_change(before, old.run.strict, now, new.run.strict)
        elif now is None:
            kind = "vanished"
        elif before is None and case_id not in not_selected_before:
            kind = "new"
        else:
            kind = _kind_of_change(before, old.run.strict, now, new.run.strict)
        found.append(Change(id=case_id, kind=kind, old=before, new=now))
    gravest_first = get_args(ChangeKind)
    return sorted(found, key=lambda change: gravest_first.index(change.kind))


def _repeats_selection(old: Results, new: Results) -> bool:
    """Return whether `new` is a complete run that left out nothing that `old` had selected."""
    return new.complete and set(new.not_selected) <= set(old.not_selected)


def begins_to_fail(change: Change, strict: bool) -> bool:
    """Return whether the case fails now and did not before. A new or newly judged case counts too."""
    return fails(change.new, strict) and change.old != "fail"


def loses_coverage(change: Change) -> bool:
    return change.old in JUDGED and change.kind in _LOST


def _may_have_left_out(case: CaseResult, old: Results, new: Results) -> bool:
    """Return whether `new` may lack this case of `old` only because it ran less."""
    if case.is_unplanned:
        return not _repeats_selection(old, new)
    if case.suite and new.run.suites:
        return case.suite not in [suite.name for suite in new.run.suites if suite.loaded]
    # Results from before 0.6.0 name no suites.
    lists_what_it_left_out = new.run.narrowed and bool(new.not_selected)
    return bool(new.run.selection) and not lists_what_it_left_out


def _kind_of_unplanned_change(
    before: Status | None, was_strict: bool, now: Status | None, is_strict: bool
) -> ChangeKind:
    """An unplanned result exists only when there is something to say, so its absence is as good as a pass."""
    if fails(now, is_strict):
        return "regressed"
    return "fixed" if fails(before, was_strict) else "changed"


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
