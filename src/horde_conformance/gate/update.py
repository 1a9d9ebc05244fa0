"""The entries that --update-baseline writes: one for each bug."""

from ..bugs import Bug, FoundBug
from .entries import Entry, Excuses
from .stale import Evidence


class Update:
    """Begins with the entries that are not stale, and ends with entries that excuse every bug in `found`."""

    def __init__(self, entries: list[Entry], found: list[FoundBug], evidence: Evidence) -> None:
        self.entries = list(entries)
        self.added: list[Entry] = []
        self.replaced: dict[Entry, Entry] = {}  # Each old entry, with the one that took its place.
        self._found = found
        self._as_read = Excuses(entries, found)
        self._replaceable = [entry for entry in entries if evidence.covers(entry)]
        for each in found:
            self._record(each)

    def _record(self, found: FoundBug) -> None:
        old = [entry for entry in self._replaceable if entry not in self.replaced and self._stands_for(entry, found)]
        is_excused = all(map(Excuses(self.entries, self._found).entry_for, found.failures))
        if is_excused and all(_excuses_no_more_than(entry, found) for entry in old):
            return
        reasons = dict.fromkeys(entry.reason for entry in old if entry.reason)
        new = Entry(found.bug, "; ".join(reasons), found.title)
        for entry in old:
            new.take_comments_of(entry)
            self.replaced[entry] = new
        place = self.entries.index(old[0]) if old else len(self.entries)
        self.entries.insert(place, new)
        self.entries = [entry for entry in self.entries if entry not in self.replaced]
        self.added.append(new)

    def _stands_for(self, entry: Entry, found: FoundBug) -> bool:
        bug = entry.subject
        if not isinstance(bug, Bug):
            return self._as_read.bug_shown_by(entry) is found
        has_same_condition = (bug.clause, bug.when) == (found.bug.clause, found.bug.when)
        has_same_reproduction = bug.example in found.case_ids if bug.example else not found.bug.example
        return has_same_condition and has_same_reproduction and any(map(bug.explains, found.failures))


def _excuses_no_more_than(entry: Entry, found: FoundBug) -> bool:
    bug = entry.subject
    if not isinstance(bug, Bug):
        return False
    listed_cases = {case for cases in bug.listed.values() for case in cases}
    has_same_extent = bool(bug.cases) == bool(found.bug.cases) and set(found.bug.held.split()) <= set(bug.held.split())
    return has_same_extent and listed_cases <= set(found.case_ids)
