"""Two runs, case by case, and what a folder remembers of earlier ones."""

import json
from pathlib import Path
from typing import Literal, Self, get_args

from pydantic import BaseModel
from pydantic.dataclasses import dataclass

from ..results import JUDGED, Change, ChangeKind, Comparison, Results, Run, Status, fails

# The kinds of change in which the newer run judges less.
LOST: tuple[ChangeKind, ...] = ("no longer judged", "vanished", "not selected")


@dataclass(slots=True)
class _CaseStatus:
    """A stored case without its evidence."""

    id: str
    status: Status


class Earlier(BaseModel):
    """An earlier run's results file, without the evidence, since it stays in memory while the next run lasts."""

    format: Literal[1]
    run: Run = Run()
    cases: list[_CaseStatus]
    history: dict[str, Status] = {}
    unjudged: list[str] = []
    not_selected: list[str] = []

    @classmethod
    def read(cls, path: Path) -> Self | None:
        """Read a results file, or return None if it is missing or damaged."""
        try:
            # pydantic's own JSON parser would keep the memory that it took.
            earlier = cls.model_validate(json.loads(path.read_text(encoding="utf-8")))
            earlier.model_dump_json()  # Fails on a lone surrogate, which no report could hold.
        except (OSError, ValueError, RecursionError):
            return None
        return earlier


def changes(old: Results, new: Results) -> list[Change]:
    """Return the cases whose status differs between two runs, the gravest change first."""
    return _changes_since(_statuses(old), old.run, new)


def remember(previous: Earlier, results: Results) -> None:
    """Record in `results` what changed since `previous`, and what the next run must know of the cases not judged.

    Each case is compared with the last run that judged it, which may be older than `previous`.
    """
    last_judged = _last_judged(previous)
    never_judged = _known_cases(previous) - last_judged.keys()
    # A case that was never judged has no status to change from. Without this it would be listed as having appeared.
    all_changes = _changes_since(last_judged, previous.run, results)
    case_changes = [change for change in all_changes if change.id not in never_judged]

    results.previous = Comparison(started=previous.run.started, changes=case_changes)
    results.history = _statuses_to_carry_over(last_judged, results, case_changes)
    results.unjudged = _still_unjudged(previous, results)


def _last_judged(previous: Earlier) -> dict[str, Status]:
    """Return the status of each case in the last run that judged it."""
    judged = {case_id: status for case_id, status in _statuses(previous).items() if status in JUDGED}
    return previous.history | judged


def _known_cases(previous: Earlier) -> set[str]:
    """Return the ids of the cases that a run had, whether or not it tried them."""
    return {*_statuses(previous), *previous.not_selected, *previous.unjudged}


def _statuses_to_carry_over(
    last_judged: dict[str, Status], results: Results, case_changes: list[Change]
) -> dict[str, Status]:
    """Return the last judged status of each case that still exists, and that this run did not judge."""
    statuses = _statuses(results)
    vanished = {change.id for change in case_changes if change.kind == "vanished"}
    carried_over = {}
    for case_id, status in last_judged.items():
        is_judged_again = statuses.get(case_id) in JUDGED
        if not is_judged_again and case_id not in vanished:
            carried_over[case_id] = status
    return carried_over


def _still_unjudged(previous: Earlier, results: Results) -> list[str]:
    """Return the cases that an earlier run found inconclusive, and that this run's selection left out."""
    if not results.run.selection:
        return []
    tried = {case.id for case in results.cases}
    inconclusive = [case.id for case in previous.cases if case.status == "inconclusive"]
    return [case_id for case_id in previous.unjudged + inconclusive if case_id not in tried]


def _changes_since(old_statuses: dict[str, Status], old_run: Run, new: Results) -> list[Change]:
    """Return the cases whose status in `new` differs from that in `old_statuses`, the gravest change first."""
    new_statuses = _statuses(new)
    not_selected = set(new.not_selected)
    # A missing case has vanished only if the new run would have had it. A narrowed run lists what it left out.
    # Any other partial run may simply not have loaded the case's file.
    is_partial = bool(new.run.selection)
    lists_what_it_left_out = new.run.narrowed and bool(not_selected)
    may_lack_any_case = is_partial and not lists_what_it_left_out

    case_changes = []
    for case_id in old_statuses | new_statuses:
        old_status = old_statuses.get(case_id)
        new_status = new_statuses.get(case_id)
        if old_status == new_status:
            continue
        if new_status is not None:
            kind = _kind_of_change(old_status, old_run, new_status, new.run)
        elif case_id in not_selected or may_lack_any_case:
            kind = "not selected"
        else:
            kind = "vanished"
        case_changes.append(Change(id=case_id, kind=kind, old=old_status, new=new_status))
    gravest_first = get_args(ChangeKind)
    return sorted(case_changes, key=lambda change: gravest_first.index(change.kind))


def _kind_of_change(old_status: Status | None, old_run: Run, new_status: Status, new_run: Run) -> ChangeKind:
    """Name the change of a case that the new run has. One that begins to fail has regressed, even if it is new."""
    failed_before = fails(old_status, old_run.strict)
    fails_now = fails(new_status, new_run.strict)
    if fails_now and old_status != "fail":  # A warning that becomes a failure has regressed even under --strict.
        return "regressed"
    if old_status is None:
        return "appeared"
    if new_status not in JUDGED:
        return "no longer judged" if old_status in JUDGED else "changed"
    if failed_before and not fails_now:
        return "fixed"
    return "changed"


def _statuses(results: Results | Earlier) -> dict[str, Status]:
    return {case.id: case.status for case in results.cases}
