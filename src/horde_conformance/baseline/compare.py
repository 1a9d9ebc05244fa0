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
    for index, each in enumerate(found):
        excusing = [excuses.entry_for(failure) for failure in each.failures]
        for failure, entry in zip(each.failures, excusing, strict=True):
            if entry:
                reason_by_case.setdefault(failure.case, entry.reason)
            else:
                new_failure_by_case.setdefault(failure.case, failure)
        has_a_cause = index < len(results.causes)  # `found` begins with the bugs of the causes, in their order.
        if has_a_cause and all(excusing):
            gate.known_causes[index] = _reasons_of(excusing)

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
