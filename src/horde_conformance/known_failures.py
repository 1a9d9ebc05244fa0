"""What a baseline lists, and which failures that excuses. The file itself is `report.baseline`'s business."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from .results import CaseResult, Way

# An entry that records a graver way of failing excuses these too, so that a partial fix does not break the gate.
_MILDNESS: dict[Way, int] = {"warning": 3, "wrong-code": 2, "wrong-status": 1}


class Listed(NamedTuple):
    """What an entry is for: one case, or every case of a clause."""

    kind: Literal["case", "clause"]
    id: str

    def __str__(self) -> str:
        return self.id if self.kind == "case" else f"clause {self.id}"


@dataclass(frozen=True)
class Entry:
    reason: str = ""
    fails: tuple[Way, ...] = ()  # How it fails. An entry that does not say excuses any failure.
    example: str = ""  # For a clause: a case that failed when the entry was written.

    def excuses(self, ways: Iterable[Way]) -> bool:
        return not self.fails or all(self._excuses_way(way) for way in ways)

    def _excuses_way(self, way: Way) -> bool:
        gravest = min(_MILDNESS.get(recorded, 0) for recorded in self.fails)
        return way in self.fails or _MILDNESS.get(way, 0) > gravest


class KnownFailures(dict[Listed, Entry]):
    """The entries of a baseline, in the order of its file."""

    def entry_for(self, case_id: str, clause: str) -> Entry | None:
        """Return the case's own entry, or else its clause's."""
        return self.get(Listed("case", case_id)) or self.get(Listed("clause", clause))

    def excuse(self, failed: CaseResult) -> bool:
        """Return whether the case is listed, and fails no worse than its entry says."""
        entry = self.entry_for(failed.id, failed.clause)
        return entry is not None and entry.excuses(failed.fails_as)
