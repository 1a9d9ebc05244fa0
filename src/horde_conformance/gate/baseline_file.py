"""Reads and writes the reviewable file of known failures, and keeps its comments."""

import os
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from ..cases.field_types import as_list
from ..errors import UsageError
from ..known_failures import Entry, EntryKey, KnownFailures
from ..report.writing import write_files
from ..results import FailureMode
from ..text import encodable
from ..yamlfile import YamlFile

_HEADER = "# Known failures that the gate tolerates. Give each a reason; --update-baseline keeps it."
_KEYS_OF_ENTRY = ("case", "clause", "reason", "fails", "example", "except")


class _WrittenEntry(BaseModel):
    """One known failure in a baseline file."""

    model_config = ConfigDict(extra="forbid")
    case: str | None = None
    clause: str | None = None
    reason: str | None = None
    fails: Annotated[list[FailureMode], BeforeValidator(as_list)] | None = None
    example: str | None = None
    excepted: Annotated[list[str], BeforeValidator(as_list)] | None = Field(None, alias="except")

    @model_validator(mode="after")
    def _check_what_it_lists(self) -> Self:
        if (self.case is None) == (self.clause is None):
            raise ValueError("an entry has either 'case' or 'clause'")
        if (self.example or self.excepted) and self.clause is None:
            raise ValueError("'example' and 'except' belong to an entry for a clause")
        return self

    @property
    def key(self) -> EntryKey:
        if self.clause is not None:
            return EntryKey("clause", encodable(self.clause))
        return EntryKey("case", encodable(self.case or ""))


class _BaselineFile(BaseModel):
    """The format of a baseline file. Every value is read as text, so that a reason stays as it was typed."""

    model_config = ConfigDict(extra="forbid")
    format: Literal["1"] = "1"
    target: str | None = None
    known_failures: list[_WrittenEntry] | None


@dataclass
class _Comments:
    """The comments of a baseline file, by the place where an update writes them."""

    header: list[str] = field(default_factory=list)
    above_entry: dict[EntryKey, list[str]] = field(default_factory=dict)
    after_reason: dict[EntryKey, str] = field(default_factory=dict)

    def of(self, key: EntryKey) -> list[str]:
        beside = [self.after_reason[key]] if key in self.after_reason else []
        return [*self.above_entry.get(key, ()), *beside]

    def copy(self, old: EntryKey, new: EntryKey) -> None:
        above = self.above_entry.setdefault(new, [])
        above += [comment for comment in self.of(old) if comment not in above]


class Baseline:
    """A baseline file. With `may_be_new`, one that is missing or empty counts as listing nothing."""

    def __init__(self, path: Path, may_be_new: bool = False) -> None:
        self.path = path
        self.real_path = Path(os.path.realpath(path))  # An update goes where a link leads.
        self.target: str | None = None  # The front that it was written for, if the file says.
        self.entries = KnownFailures()
        self._file: YamlFile | None = None
        has_content = path.exists() and path.stat().st_size > 0
        if has_content or not may_be_new:
            self._read()

    def write(self, entries: KnownFailures, merged_into: Mapping[EntryKey, EntryKey], target: str | None) -> None:
        """Replace the entries, and record `target` if the file names none yet.

        The comments of an entry that is `merged_into` another go to that one.
        """
        comments = self._comments
        for old, new in merged_into.items():
            comments.copy(old, new)
        lines = _file_lines(entries, self.target or target, comments)
        write_files({self.real_path: (f"{line}\n" for line in lines)})
        self.entries = entries

    def comments_of(self, key: EntryKey) -> list[str]:
        """Return the comments that an entry had when the file was read."""
        return self._comments.of(key)

    @cached_property
    def _comments(self) -> _Comments:
        return _read_comments(self._file, list(self.entries)) if self._file else _Comments(header=[_HEADER])

    def _read(self) -> None:
        if not self.path.exists():
            raise UsageError(f"{self.path}: no such baseline; create it with --update-baseline")
        self._file = YamlFile(self.path, as_text=True)
        content = self._file.validate(_BaselineFile)
        self.target = content.target
        for index, written in enumerate(content.known_failures or ()):
            if written.key in self.entries:
                raise self._file.error(("known_failures", index), f"{written.key.id!r} is listed twice")
            self.entries[written.key] = Entry(
                reason=encodable(written.reason or ""),
                fails=tuple(written.fails or ()),
                example=encodable(written.example or ""),
                excepted=tuple(map(encodable, written.excepted or ())),
            )


def _read_comments(file: YamlFile, entries: list[EntryKey]) -> _Comments:
    """Give each comment to the entry that it stands above or beside. Any other moves to the file's header."""
    comments = _Comments()
    by_line = file.comments()
    last_lines = []  # The last line of each entry.
    for index, key in enumerate(entries):
        lines = {name: file.line(("known_failures", index, name)) for name in _KEYS_OF_ENTRY}
        last_lines.append(max(lines.values()))
        # YAML reads the end of `reason: see #12` as a comment, so that one stays on its line.
        if lines["reason"] > lines[key.kind] and lines["reason"] in by_line:
            comments.after_reason[key] = by_line.pop(lines["reason"])

    list_line = file.line(("known_failures",))
    for line, comment in by_line.items():
        index = bisect_left(last_lines, line)  # The first entry that ends on this line or a later one.
        is_before_entries = line <= list_line
        is_after_entries = index == len(entries)
        if is_before_entries or is_after_entries:
            comments.header.append(comment)
        else:
            comments.above_entry.setdefault(entries[index], []).append(comment)
    return comments


def _file_lines(entries: KnownFailures, target: str | None, comments: _Comments) -> Iterator[str]:
    yield from comments.header
    yield "format: 1"
    if target:
        yield f"target: {_quoted(target)}"
    yield "known_failures:" if entries else "known_failures: []"
    for key, entry in entries.items():
        for comment in comments.above_entry.get(key, ()):
            yield f"  {comment}"
        yield f"  - {key.kind}: {_quoted(key.id)}"
        comment_after = comments.after_reason.get(key, "")
        yield f"    reason: {_quoted(entry.reason)} {comment_after}".rstrip()
        if entry.fails:
            yield f"    fails: [{', '.join(entry.fails)}]"
        if entry.example:
            yield f"    example: {_quoted(entry.example)}"
        if entry.excepted:
            yield f"    except: [{', '.join(map(_quoted, entry.excepted))}]"


def _quoted(text: str) -> str:
    """Return `text` as a double-quoted YAML string on one line."""
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=2**30).strip()
