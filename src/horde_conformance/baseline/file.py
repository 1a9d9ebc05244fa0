"""Reads and writes the reviewable file of known bugs, and keeps its comments."""

import os
import textwrap
from bisect import bisect_left
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import AfterValidator, BaseModel, ConfigDict

from ..bugs import Bug
from ..contract.bodies import without
from ..errors import ReportError, UsageError
from ..support.text import encodable
from ..support.writing import write_files
from ..support.yamlfile import Location, YamlFile, descend
from .entries import Entry, Exemption

_HEADER = "# Known bugs that do not fail the gate. Give each a reason; --update-baseline keeps it."
_LIST = "known_failures"


class _Remarks(BaseModel):
    """What an entry has for its readers."""

    model_config = ConfigDict(extra="forbid")
    title: Annotated[str, AfterValidator(encodable)] = ""  # What is wrong.
    reason: Annotated[str, AfterValidator(encodable)] = ""  # Why it is tolerated. The reports show this.


class _WrittenBug(Bug, _Remarks):
    """An entry with `when`."""


class _WrittenExemption(Exemption, _Remarks):
    """An entry without `when`."""


class _BaselineFile(BaseModel):
    """The format of a baseline file. Every value is read as text, so that a reason stays as it was typed."""

    model_config = ConfigDict(extra="forbid")
    format: Literal["1"] = "1"
    target: str | None = None  # The URL of the only front whose run may update the file. Any front may be checked.
    known_failures: list[dict[str, Any]] | None  # The entries: a `Bug` if it has `when`, or else an `Exemption`.


class Baseline:
    """A baseline file. With `may_be_new`, one that is missing or empty counts as listing nothing."""

    def __init__(self, path: Path, may_be_new: bool = False) -> None:
        self.path = path
        self.real_path = Path(os.path.realpath(path))  # An update goes where a link leads.
        self.target: str | None = None  # The front that it was written for, if the file says.
        self.entries: list[Entry] = []
        self._header = [_HEADER]
        if may_be_new and path.exists() and not path.is_file():
            raise UsageError(f"--update-baseline: {path} is not a regular file")
        self._changed_at = self._last_change()
        has_content = path.exists() and path.stat().st_size > 0
        if has_content or not may_be_new:
            self._read()

    def write(self, entries: list[Entry], target: str | None) -> None:
        """Replace the entries, and record `target` if the file names none yet."""
        if self._last_change() != self._changed_at:
            raise ReportError(f"{self.path} was changed during the run")
        lines = [*self._header, "format: 1"]
        if target := self.target or target:
            lines.append(f"target: {_quoted(target)}")
        lines.append(f"{_LIST}:" if entries else f"{_LIST}: []")
        for entry in entries:
            lines += _entry_lines(entry)
        write_files({self.real_path: (f"{line}\n" for line in lines)})

    def _last_change(self) -> float | None:
        return self.path.stat().st_mtime if self.path.exists() else None

    def _read(self) -> None:
        if not self.path.exists():
            raise UsageError(f"{self.path}: no such baseline; create it with --update-baseline")
        file = YamlFile(self.path, as_text=True)
        content = file.validate(_BaselineFile)
        self.target = content.target
        exempted = set()
        for index in range(len(content.known_failures or ())):
            entry = _read_entry(file, (_LIST, index))
            if entry.name in exempted:
                raise file.error((_LIST, index), f"{entry.name!r} is listed twice")
            if isinstance(entry.subject, Exemption):
                exempted.add(entry.name)
            self.entries.append(entry)
        self._header = _hand_out_comments(file, self.entries)


def _read_entry(file: YamlFile, at: Location) -> Entry:
    stated = {key: value for key, value in descend(file.data, at).items() if value is not None}
    subject = without(stated, "title", "reason")
    if "when" not in stated:
        remarks = file.validate(_WrittenExemption, at, stated)
        return Entry(Exemption.model_validate(subject), remarks.reason, remarks.title)
    bug = file.validate(_WrittenBug, at, stated)
    if bool(bug.example) == bool(bug.reproduction):
        raise file.error(at, "an entry with 'when' has either 'example' or 'reproduction'")
    return Entry(Bug.model_validate(subject), bug.reason, bug.title)


def _hand_out_comments(file: YamlFile, entries: list[Entry]) -> list[str]:
    """Give each comment to the entry that it stands above or beside. Return the others, for the file's header."""
    by_line = file.comments()
    last_lines = []  # The line of each entry's last key.
    for index, entry in enumerate(entries):
        lines = {key: file.line((_LIST, index, key)) for key in file.data[_LIST][index]}
        last_lines.append(max(lines.values()))
        # YAML reads the end of `reason: see #12` as a comment, so that one stays on its line.
        if lines.get("reason", 0) > min(lines.values()):
            entry.comment_after_reason = by_line.pop(lines["reason"], "")

    header = []
    list_line = file.line((_LIST,))
    for line, comment in by_line.items():
        index = bisect_left(last_lines, line)  # The first entry that ends on this line or a later one.
        is_before_entries = line <= list_line
        is_after_entries = index == len(entries)
        if is_before_entries or is_after_entries:
            header.append(comment)
        else:
            entries[index].comments.append(comment)
    return header


def _entry_lines(entry: Entry) -> Iterator[str]:
    every_field = entry.subject.model_dump(by_alias=True)
    fields = {key: value for key, value in every_field.items() if value or key == "when"}
    first_key = "case" if "case" in fields else "clause"
    yield from (f"  {comment}" for comment in entry.comments)
    yield f"  - {first_key}: {_quoted(fields.pop(first_key))}"
    if entry.title:
        yield f"    title: {_quoted(entry.title)}"
    yield f"    reason: {_quoted(entry.reason)} {entry.comment_after_reason}".rstrip()
    reproduction = fields.pop("reproduction", "")
    for key, value in fields.items():
        is_collection = isinstance(value, list | tuple | dict)  # Only such a value goes in brackets.
        text = yaml.safe_dump({key: value}, default_flow_style=None if is_collection else False, width=116)
        yield from textwrap.indent(text, "    ").splitlines()
    if reproduction:
        yield "    reproduction: |-"
        yield from textwrap.indent(reproduction, "      ").splitlines()


def _quoted(text: str) -> str:
    """Return `text` as a double-quoted YAML string on one line."""
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=2**30).strip()
