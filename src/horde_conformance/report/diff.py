"""Two runs, case by case, and what a folder remembers of earlier ones."""

import json
from pathlib import Path
from typing import Literal, Self, get_args

from pydantic import BaseModel
from pydantic.dataclasses import dataclass

from ..results import JUDGED, Change, ChangeKind, Comparison, Results, Run, Status, fails

LOST: tuple[ChangeKind, ...] = ("no longer judged", "vanished", "not selected")


@dataclass(slots=True)
class _Standing:
    id: str
    status: Status


class Earlier(BaseModel):
    """What history needs of a results file. It is held during the next run, so the evidence is left out."""

    format: Literal[1]
    run: Run = Run()
    cases: list[_Standing]
    history: dict[str, Status] = {}
    unjudged: list[str] = []
    not_selected: list[str] = []

    @classmethod
    def read(cls, path: Path) -> Self | None:
        try:  # pydantic's own parser would keep the memory that it took.
            earlier = cls.model_validate(json.loads(path.read_text(encoding="utf-8")))
            earlier.model_dump_json()  # Fails on a lone surrogate, which no report could hold.
        except (OSError, ValueError, RecursionError):
            return None
        return earlier


def changes(old: Results | Earlier, new: Results, before: dict[str, Status] | None = None) -> list[Change]:
    """The gravest first. A case that fails now and did not before has regressed, even if it is new."""
    before, after = _statuses(old) if before is None else before, _statuses(new)
    left_out = set(new.not_selected)

    def kind(case: str, was: Status | None, now: Status | None) -> ChangeKind | None:
        if now is None:
            other_files = new.run.selection and (not new.run.narrowed or not left_out)
            return "not selected" if case in left_out or other_files else "vanished"
        if was == now:
            return None
        if fails(now, new.run.strict) and was != "fail":
            return "regressed"
        if was is None:
            return "appeared"
        if now not in JUDGED:
            return "no longer judged" if was in JUDGED else "changed"
        return "fixed" if fails(was, old.run.strict) and not fails(now, new.run.strict) else "changed"

    kinds = {case: kind(case, before.get(case), after.get(case)) for case in before | after}
    found = [
        Change(id=case, kind=each, old=before.get(case), new=after.get(case)) for case, each in kinds.items() if each
    ]
    return sorted(found, key=lambda change: get_args(ChangeKind).index(change.kind))


def remember(previous: Earlier, results: Results) -> None:
    """Compare each case with the last run that judged it, and carry on what this run did not judge."""
    latest, now = _statuses(previous), _statuses(results)
    judged = previous.history | {case: status for case, status in latest.items() if status in JUDGED}
    # A case that no run has judged has not changed, whatever it is now.
    unknown = {*latest, *previous.not_selected, *previous.unjudged} - judged.keys()
    found = changes(previous, results, judged | {case: now[case] for case in unknown if case in now})
    gone = {change.id for change in found if change.kind == "vanished"}
    results.previous = Comparison(started=previous.run.started, changes=found)
    results.history = {
        case: status for case, status in judged.items() if now.get(case) not in JUDGED and case not in gone
    }
    waiting = [*previous.unjudged, *(case for case, status in latest.items() if status == "inconclusive")]
    results.unjudged = [case for case in waiting if case not in now and results.run.selection]


def _statuses(results: Results | Earlier) -> dict[str, Status]:
    return {case.id: case.status for case in results.cases}
