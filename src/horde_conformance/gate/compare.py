"""Sorts a run's failures into those that a baseline excuses and those that are new."""

from ..bugs import FailedRequest, FoundBug
from ..results import Gate, Results
from .entries import Entry, Excuses


def compare(name: str, entries: list[Entry], stale: dict[Entry, str], results: Results, found: list[FoundBug]) -> Gate:
    gate = Gate(baseline=name, entries=len(entries), stale={entry.name: why for entry, why in stale.items()})
    as_listed = Excuses(entries)
    excuses = Excuses([entry for entry in entries if entry not in stale], found)  # A bug that is gone explains nothing.
    reasons: dict[str, str] = {}  # By case id.
    new: dict[str, FailedRequest] = {}  # The same.
    for index, each in enumerate(found):
        excusing = [excuses.entry_for(failure) for failure in each.failures]
        for failure, entry in zip(each.failures, excusing, strict=True):
            if entry:
                reasons.setdefault(failure.case, entry.reason)
            else:
                new.setdefault(failure.case, failure)
        if all(excusing) and index < len(results.causes):
            gate.known_causes[index] = " ".join(dict.fromkeys(entry.reason for entry in excusing if entry)).strip()

    for case in results.cases:
        if case.id in new:
            gate.new.append(case.id)
            if difference := _difference(new[case.id], as_listed):
                gate.changed[case.id] = difference
        elif case.id in reasons:
            gate.known[case.id] = reasons[case.id]
        if case.unfinished and not excuses.is_exempt(case):
            gate.unfinished[case.id] = case.unfinished
    return gate


def _difference(failure: FailedRequest, entries: Excuses) -> str:
    """Return what sets a new failure apart from the listed ones, where its case's id does not say enough."""
    ways = entries.listed_ways(failure)
    if ways and failure.fails not in ways:
        return f"listed as {', '.join(ways)}, but now {failure.fails}"
    return f"with {failure.sample}" if failure.sample not in ("", "{}") else ""
