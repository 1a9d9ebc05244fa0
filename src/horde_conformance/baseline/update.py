"""The entries that --update-baseline writes: one for each bug."""

from ..bugs import Bug, FoundBug, as_passed
from .entries import Entry, Excuses
from .stale import RunEvidence


class Update:
    """Begins with the entries that are not stale, and ends with entries that excuse every bug in `found`."""

    def __init__(self, entries: list[Entry], found: list[FoundBug], evidence: RunEvidence) -> None:
        self.entries = list(entries)
        self.added: list[Entry] = []
        self.replaced: dict[Entry, Entry] = {}  # Each old entry, with the one that took its place.
        self._found = found
        self._as_read = Excuses(entries, found)
        self._replaceable = [entry for entry in entries if evidence.can_rewrite(entry)]
        for each in found:
            self._record(each)
        for each in found:  # Rewriting an old entry for one bug can have left another bug unexcused.
            self._record(each)

    def _record(self, found: FoundBug) -> None:
        old = [entry for entry in self._replaceable if entry not in self.replaced and self._stands_for(entry, found)]
        is_excused = all(map(Excuses(self.entries, self._found).entry_for, found.failures))
        if is_excused and all(_is_up_to_date(entry, found) for entry in old):
            return
        reasons = dict.fromkeys(entry.reason for entry in old if entry.reason)
        title = next((entry.title for entry in old if entry.title), found.title)
        new = Entry(_with_earlier_passes(found, old), " / ".join(reasons), title)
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
        # Two bugs that each need certain values have the same `when`. Their reproductions tell them apart.
        has_same_reproduction = bug.example in found.case_ids if bug.example else not found.bug.example
        is_same_bug = has_same_condition and (has_same_reproduction or not bug.cases)
        return is_same_bug and any(map(bug.explains, found.failures))


def _is_up_to_date(entry: Entry, found: FoundBug) -> bool:
    """Return whether the entry excuses nothing that has now passed. An exemption is always rewritten as a bug."""
    bug = entry.subject
    if not isinstance(bug, Bug) or bool(bug.cases) != bool(found.bug.cases):
        return False
    named_cases = {case for cases in bug.named_cases.values() for case in cases}
    return named_cases <= set(found.case_ids) and set(found.bug.passed.split()) <= set(bug.passed.split())


def _with_earlier_passes(found: FoundBug, old: list[Entry]) -> Bug:
    """Return the bug, with the old entries' passed requests added to its own, except those that failed in this run."""
    bugs = [found.bug, *(entry.subject for entry in old if isinstance(entry.subject, Bug))]
    passed = {fingerprint for bug in bugs for fingerprint in bug.passed.split()}
    return found.bug.model_copy(update={"passed": as_passed(passed, found.failures, found.bug.when)})
