"""Sorts a run's failures into those that a baseline excuses and those that are new."""

from ..bugs import FailedRequest, FoundBug
from ..results import Gate, Results
from .entries import Entry, Excuses


def compare(name: str, entries: list[Entry], stale: dict[Entry, str], results: Results, found: list[FoundBug]) -> Gate:
    gate = Gate(baseline=name, entries=len(entries), stale={entry.name: why for entry, why in stale.items()})
    as_listed = Excuses(entries)
    excuses = Excuses([entry for entry in entries if entry not in stale], found)  # A bug that is gone explains nothing.
    reason_by_case: dict[str, str] = {}
    new_failure_by_case: dict[str, FailedRequest] = {}
    excusing_by_bug = [[excuses.entry_for(failure) for failure in bug.failures] for bug in found]
    for bug, excusing in zip(found, excusing_by_bug, strict=True):
        for failure, entry in zip(bug.failures, excusing, strict=True):
            if entry:
                reason_by_case.setdefault(failure.case, entry.reason)
            else:
                new_failure_by_case.setdefault(failure.case, failure)
    # `found` begins with the bugs of the causes, in their order.
    gate.known_causes = _known_causes(excusing_by_bug[: len(results.causes)])

    for case in results.cases:
        if case.id in new_failure_by_case:
            gate.new.append(case.id)
            if difference := _difference(new_failure_by_case[case.id], as_listed):
                gate.changed[case.id] = difference
        elif case.id in reason_by_case:
            gate.known[case.id] = reason_by_case[case.id]
    gate.unfinished = {
        case.id: case.unfinished for case in results.cases if case.unfinished and not excuses.is_exempt(case)
    }
    return gate


def _known_causes(excusing_by_cause: list[list[Entry | None]]) -> dict[int, str]:
    """Return the reasons for each cause whose every failure has an entry, by the cause's index."""
    return {index: _reasons_of(excusing) for index, excusing in enumerate(excusing_by_cause) if all(excusing)}


def _reasons_of(entries: list[Entry | None]) -> str:
    distinct = dict.fromkeys(entry.reason for entry in entries if entry)
    return " ".join(distinct).strip()


def _difference(failure: FailedRequest, entries: Excuses) -> str:
    """Return what sets a new failure apart from the listed ones, where its case's id does not say enough."""
    ways = entries.listed_ways(failure)
    if ways and failure.fails not in ways:
        return f"listed as {', '.join(ways)}, but now {failure.fails}"
    sample_adds_nothing = failure.sample in ("", "{}")  # An explored case without variants has the sample "{}".
    return "" if sample_adds_nothing else f"with {failure.sample}"
