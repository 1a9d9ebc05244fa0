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
    """The part of a results file that history needs. It stays in memory during the next run, so it has no evidence."""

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
    """Fill in the history of `results`: what changed, and what the next run must know of cases that it left out.

    Each case is compared with the last run that judged it, which may be older than `previous`.
    """
    previous_statuses = _statuses(previous)
    statuses = _statuses(results)
    last_judged = previous.history | {
        case_id: status for case_id, status in previous_statuses.items() if status in JUDGED
    }

    # A case that earlier runs knew and never judged has not changed, whatever its status is in this run.
    old_statuses = dict(last_judged)
    for case_id in (*previous_statuses, *previous.not_selected, *previous.unjudged):
        if case_id not in last_judged and case_id in statuses:
            old_statuses[case_id] = statuses[case_id]
    case_changes = _changes_since(old_statuses, previous.run, results)
    results.previous = Comparison(started=previous.run.started, changes=case_changes)

    vanished = {change.id for change in case_changes if change.kind == "vanished"}
    results.history = {}
    for case_id, status in last_judged.items():
        is_judged_again = statuses.get(case_id) in JUDGED
        if not is_judged_again and case_id not in vanished:
            results.history[case_id] = status
    results.unjudged = _still_unjudged(previous, results)


def _still_unjudged(previous: Earlier, results: Results) -> list[str]:
    """Return the cases that an earlier run found inconclusive, and that this run's selection left out."""
    if not results.run.selection:
        return []
    tried = {case.id for case in results.cases}
    inconclusive = [case.id for case in previous.cases if case.status == "inconclusive"]
    return [case_id for case_id in previous.unjudged + inconclusive if case_id not in tried]


def _changes_since(old_statuses: dict[str, Status], old_run: Run, new: Results) -> list[Change]:
    new_statuses = _statuses(new)
    not_selected = set(new.not_selected)
    # If a partial run names no case as left out by a flag, any missing case may be in a file that it did not load.
    names_what_it_left_out = new.run.narrowed and bool(not_selected)
    ran_other_files = bool(new.run.selection) and not names_what_it_left_out

    case_changes = []
    for case_id in old_statuses | new_statuses:
        old_status = old_statuses.get(case_id)
        new_status = new_statuses.get(case_id)
        if old_status == new_status:
            continue
        if new_status is not None:
            kind = _kind_of_change(old_status, old_run, new_status, new.run)
        elif case_id in not_selected or ran_other_files:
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
    if fails_now and old_status != "fail":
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
