"""Two runs, case by case."""

from typing import get_args

from ..results import CaseResult, Change, ChangeKind, Results

_JUDGED = ("pass", "warn", "fail")


def changes(old: Results, new: Results) -> list[Change]:
    """The gravest first. A case that fails now and did not before has regressed, even if it is new."""
    before, after = ({case.id: case for case in results.cases} for results in (old, new))

    def kind(was: CaseResult | None, now: CaseResult | None) -> ChangeKind | None:
        if now is None:
            return "vanished"
        if was and was.status == now.status:
            return None
        if new.fails(now) and not (was and was.status == "fail"):
            return "regressed"
        if was is None:
            return "appeared"
        if now.status not in _JUDGED:
            return "no longer judged" if was.status in _JUDGED else "changed"
        return "fixed" if old.fails(was) and not new.fails(now) else "changed"

    found = []
    for case_id in before | after:
        was, now = before.get(case_id), after.get(case_id)
        if change := kind(was, now):
            found.append(
                Change(id=case_id, kind=change, old=was.status if was else None, new=now.status if now else None)
            )
    return sorted(found, key=lambda change: get_args(ChangeKind).index(change.kind))
