"""What a baseline lists, and which failures that excuses. `gate.baseline_file` reads and writes the file."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from .results import CaseResult, FailureMode

# An entry also excuses any failure of a lower severity than its own, so that a partial fix does not break the gate.
_SEVERITY: dict[FailureMode, int] = {"warning": 1, "wrong-code": 2, "wrong-status": 3}
_SEVERITY_OF_OTHERS = 4


class EntryKey(NamedTuple):
    """What an entry is for: one case, or the cases of a clause."""

    kind: Literal["case", "clause"]
    id: str

    def __str__(self) -> str:
        return self.id if self.kind == "case" else f"clause {self.id}"


@dataclass(frozen=True)
class Entry:
    reason: str = ""
    fails: tuple[FailureMode, ...] = ()  # An entry that does not say how it fails excuses any failure.
    # These two are for a clause. When the entry was written, the first was failing, and the others were passing.
    example: str = ""
    excepted: tuple[str, ...] = ()

    def excuses(self, modes: Iterable[FailureMode]) -> bool:
        if not self.fails:
            return True
        own_severity = max(map(_severity, self.fails))
        return all(mode in self.fails or _severity(mode) < own_severity for mode in modes)


def _severity(mode: FailureMode) -> int:
    return _SEVERITY.get(mode, _SEVERITY_OF_OTHERS)


class KnownFailures(dict[EntryKey, Entry]):
    """The entries of a baseline, in the order of its file."""

    def has_own_entry(self, case_id: str) -> bool:
        return EntryKey("case", case_id) in self

    def entry_for(self, case_id: str, clause: str) -> Entry | None:
        """Return the case's own entry, or else its clause's if that covers it."""
        if self.has_own_entry(case_id):
            return self[EntryKey("case", case_id)]
        of_clause = self.get(EntryKey("clause", clause))
        return of_clause if of_clause and case_id not in of_clause.excepted else None

    def is_excused(self, failed: CaseResult) -> bool:
        """Return whether the case is listed, and fails no worse than its entry says."""
        entry = self.entry_for(failed.id, failed.clause)
        return entry is not None and entry.excuses(failed.fails_as)
