"""The reviewable file of known failures, and the gate that a run must pass against it."""

import os
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import yaml
from pydantic import BaseModel, ConfigDict

from ..errors import UsageError
from ..results import JUDGED, Gate, Results
from ..text import encodable
from ..yamlfile import YamlFile
from .writing import write_files

_HEADER = "# Known failures that the gate tolerates. Give each a reason; --update-baseline keeps it."


class _Entry(BaseModel):
    """One known failure in a baseline file."""

    model_config = ConfigDict(extra="forbid")
    case: str
    reason: str | None = None


class _BaselineFile(BaseModel):
    """The format of a baseline file. Every value is read as text, so that a reason stays as it was typed."""

    model_config = ConfigDict(extra="forbid")
    format: Literal["1"] = "1"
    target: str | None = None
    known_failures: list[_Entry] | None


@dataclass
class _Comments:
    """The comments of a baseline file, by the place where an update writes them."""

    header: list[str] = field(default_factory=list)
    above_case: dict[str, list[str]] = field(default_factory=dict)
    after_reason: dict[str, str] = field(default_factory=dict)


class Baseline:
    """A baseline file. With `may_be_new`, one that is missing or empty counts as listing nothing."""

    def __init__(self, path: Path, may_be_new: bool) -> None:
        self.path = path
        self.real_path = Path(os.path.realpath(path))  # An update goes where a link leads.
        self.target: str | None = None  # The front that it was written for, if the file says.
        self.reasons: dict[str, str] = {}  # Why each listed case is tolerated, by its id.
        self._file: YamlFile | None = None
        self._removed: dict[str, str] = {}
        self._updated = False
        has_content = path.exists() and path.stat().st_size > 0
        if has_content or not may_be_new:
            self._read()

    def gate(self, results: Results, may_stay: Callable[[str], bool]) -> Gate:
        """Compare the run's failures with the listed ones.

        `may_stay(case_id)` says whether such a case still exists, even outside this run. If not, its entry is stale.
        """
        failing = [case.id for case in results.cases if results.fails(case)]
        return Gate(
            baseline=encodable(str(self.path)),
            known={case_id: self.reasons[case_id] for case_id in failing if case_id in self.reasons},
            known_earlier={case_id: self.reasons[case_id] for case_id in results.history if case_id in self.reasons},
            new=[case_id for case_id in failing if case_id not in self.reasons],
            stale=self._stale_entries(results, may_stay),
            updated=self._updated,
            removed=self._removed,
            entries=len(self.reasons),
        )

    def update(self, results: Results, may_stay: Callable[[str], bool], target: str | None) -> None:
        """Remove the stale entries, add the new failures, and record `target` if the file names none yet."""
        gate = self.gate(results, may_stay)
        reasons = {case_id: reason for case_id, reason in self.reasons.items() if case_id not in gate.stale}
        for case_id in sorted(gate.new):
            reasons[case_id] = ""
        comments = _read_comments(self._file, list(self.reasons)) if self._file else _Comments(header=[_HEADER])
        lines = _file_lines(reasons, self.target or target, comments)
        write_files({self.real_path: (f"{line}\n" for line in lines)})

        self._removed = {case_id: _why_removed(why, self.reasons[case_id]) for case_id, why in gate.stale.items()}
        self.reasons = reasons
        self._updated = True

    def _read(self) -> None:
        if not self.path.exists():
            raise UsageError(f"{self.path}: no such baseline; create it with --update-baseline")
        self._file = YamlFile(self.path, as_text=True)
        content = self._file.validate(_BaselineFile)
        self.target = content.target
        for index, entry in enumerate(content.known_failures or ()):
            if entry.case in self.reasons:
                raise self._file.error(("known_failures", index), f"{entry.case!r} is listed twice")
            self.reasons[encodable(entry.case)] = encodable(entry.reason or "")

    def _stale_entries(self, results: Results, may_stay: Callable[[str], bool]) -> dict[str, str]:
        """Return the entries to remove, each with why. One whose case was not judged in this run is left alone."""
        passing = {case.id for case in results.cases if case.status in JUDGED and not results.fails(case)}
        stale = {}
        for case_id in self.reasons:
            if case_id in passing:
                stale[case_id] = "it passes now"
            elif not may_stay(case_id):
                stale[case_id] = "there is no such case"
        return stale


def _why_removed(why_stale: str, reason: str) -> str:
    return f"{why_stale}; its reason was: {reason}" if reason else why_stale


def _read_comments(file: YamlFile, case_ids: list[str]) -> _Comments:
    """Give each comment to the entry that it stands above or beside. Any other moves to the file's header."""
    comments = _Comments()
    by_line = file.comments()
    last_lines = []  # The last line of each entry.
    for index, case_id in enumerate(case_ids):
        case_line = file.line(("known_failures", index, "case"))
        reason_line = file.line(("known_failures", index, "reason"))
        last_lines.append(max(case_line, reason_line))
        # YAML reads the end of `reason: see #12` as a comment, so that one stays on its line.
        if reason_line > case_line and reason_line in by_line:
            comments.after_reason[case_id] = by_line.pop(reason_line)

    list_line = file.line(("known_failures",))
    for line, comment in by_line.items():
        index = bisect_left(last_lines, line)  # The first entry that ends on this line or a later one.
        is_before_entries = line <= list_line
        is_after_entries = index == len(case_ids)
        if is_before_entries or is_after_entries:
            comments.header.append(comment)
        else:
            comments.above_case.setdefault(case_ids[index], []).append(comment)
    return comments


def _file_lines(reasons: dict[str, str], target: str | None, comments: _Comments) -> Iterator[str]:
    yield from comments.header
    yield "format: 1"
    if target:
        yield f"target: {_quoted(target)}"
    yield "known_failures:" if reasons else "known_failures: []"
    for case_id, reason in reasons.items():
        for comment in comments.above_case.get(case_id, ()):
            yield f"  {comment}"
        yield f"  - case: {_quoted(case_id)}"
        comment_after = comments.after_reason.get(case_id, "")
        yield f"    reason: {_quoted(reason)} {comment_after}".rstrip()


def _quoted(text: str) -> str:
    """Return `text` as a double-quoted YAML string on one line."""
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=2**30).strip()
