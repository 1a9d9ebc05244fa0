"""In words: what happened in a folder before this run, and what has changed."""

from collections.abc import Iterator

from ..results import JUDGED, Change, ChangeKind, Results, fails
from .digest import readable_time


def sentences(results: Results) -> Iterator[str]:
    """Yield what a reader should know of the runs before this one."""
    if results.previous is None:
        return
    if upgrade := harness_change(results.previous.harness, results.run.harness):
        yield upgrade
    if results.past_runs and results.past_runs[0].reason:
        last_run = results.past_runs[0]
        when = f", of {readable_time(last_run.started)}," if last_run.started else ""
        yield f"The last run{when} could not judge: {last_run.reason.rstrip('.')}."
    counts = [in_words(changes, results.run.strict) for changes in worth_telling(results).values()]
    if counts:
        yield f"Since {_what_changes_are_against(results)}: {', '.join(counts)}."
    elif any(case.status in JUDGED for case in results.cases):
        yield "No case changed since it was last judged."


def _what_changes_are_against(results: Results) -> str:
    if results.past_runs and (results.past_runs[0].reason or results.past_runs[0].is_narrowed):
        return "each case was last judged"
    return "the last run"


def harness_change(old_version: str, new_version: str) -> str:
    if not old_version or not new_version or old_version == new_version:
        return ""
    return f"The harness went from {old_version} to {new_version}, so a change may be in the cases, not in the front."


def worth_telling(results: Results) -> dict[ChangeKind, list[Change]]:
    """Return the changes since the last run by their kind. A case that was not selected keeps its result."""
    changes = results.previous.changes if results.previous else []
    return by_kind([change for change in changes if change.kind != "not selected"])


def by_kind(changes: list[Change]) -> dict[ChangeKind, list[Change]]:
    groups: dict[ChangeKind, list[Change]] = {}
    for change in changes:
        groups.setdefault(change.kind, []).append(change)
    return groups


def in_words(changes: list[Change], strict: bool) -> str:
    """Count changes of one kind, as in "12 new (1 failing)"."""
    kind = changes[0].kind
    failing = sum(1 for change in changes if fails(change.new, strict))
    if failing and kind in ("new", "newly judged"):
        return f"{len(changes):,} {kind} ({failing:,} failing)"
    return f"{len(changes):,} {kind}"
