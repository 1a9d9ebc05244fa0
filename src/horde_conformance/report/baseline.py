"""The reviewable file of known failures, and the gate that a run must pass against it."""

import os
from bisect import bisect_left
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

import yaml
from pydantic import BaseModel, ConfigDict

from ..errors import UsageError
from ..results import Gate, Results
from ..text import encodable
from ..yamlfile import YamlFile
from .writing import write_files

_HEADER = "# Known failures that the gate tolerates. Give each a reason; --update-baseline keeps it."


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid")
    case: str
    reason: str | None = None


class _File(BaseModel):
    model_config = ConfigDict(extra="forbid")
    format: Literal["1"] = "1"
    target: str | None = None
    known_failures: list[_Entry] | None


class Baseline:
    def __init__(self, path: Path, may_be_new: bool) -> None:
        self.path = path
        self.real_path = Path(os.path.realpath(path))  # An update goes where a link leads.
        self.target: str | None = None  # The front that it was written for, if the file says.
        self.reasons: dict[str, str] = {}
        self._file: YamlFile | None = None
        self._removed: dict[str, str] = {}
        self._updated = False
        if may_be_new and not (path.exists() and path.stat().st_size):
            return
        if not path.exists():
            raise UsageError(f"{path}: no such baseline; create it with --update-baseline")
        file = self._file = YamlFile(path, as_text=True)
        content = file.validate(_File)
        self.target = content.target
        for index, entry in enumerate(content.known_failures or ()):
            if entry.case in self.reasons:
                raise file.error(("known_failures", index), f"{entry.case!r} is listed twice")
            self.reasons[encodable(entry.case)] = encodable(entry.reason or "")

    def gate(self, results: Results, may_stay: Callable[[str], bool]) -> Gate:
        """An entry whose case was not judged in this run is left alone."""
        failing = [case.id for case in results.cases if results.fails(case)]
        mended = {case.id for case in results.cases if case.status in ("pass", "warn") and not results.fails(case)}
        return Gate(
            baseline=encodable(str(self.path)),
            known={case: self.reasons[case] for case in failing if case in self.reasons},
            new=[case for case in failing if case not in self.reasons],
            stale={
                case: "it passes now" if case in mended else "there is no such case"
                for case in self.reasons
                if case in mended or not may_stay(case)
            },
            updated=self._updated,
            removed=self._removed,
            entries=len(self.reasons),
        )

    def update(self, results: Results, may_stay: Callable[[str], bool], target: str | None) -> None:
        """Remove the stale entries, add the new failures, and record `target` if the file names none yet."""
        gate = self.gate(results, may_stay)
        kept = {case: reason for case, reason in self.reasons.items() if case not in gate.stale}
        reasons = kept | dict.fromkeys(sorted(gate.new), "")
        write_files({self.real_path: (f"{line}\n" for line in self._lines(reasons, self.target or target))})
        self._removed = {case: _why_removed(why, self.reasons[case]) for case, why in gate.stale.items()}
        self.reasons, self._updated = reasons, True

    def _lines(self, reasons: dict[str, str], target: str | None) -> Iterator[str]:
        comments, after_reason = _comments(self._file, list(self.reasons))
        yield from comments.get(None, ())
        yield "format: 1"
        if target:
            yield f"target: {_quoted(target)}"
        yield "known_failures:" if reasons else "known_failures: []"
        for case, reason in reasons.items():
            yield from (f"  {comment}" for comment in comments.get(case, ()))
            yield f"  - case: {_quoted(case)}"
            yield f"    reason: {_quoted(reason)} {after_reason.get(case, '')}".rstrip()


def _why_removed(why_stale: str, reason: str) -> str:
    return f"{why_stale}; its reason was: {reason}" if reason else why_stale


def _comments(file: YamlFile | None, cases: list[str]) -> tuple[dict[str | None, list[str]], dict[str, str]]:
    """The comments to write above each case, with the file's own under None, and those to write after a reason.

    YAML reads the end of `reason: see #12` as a comment, so that one stays on its line.
    """
    if file is None:
        return {None: [_HEADER]}, {}
    by_line, after_reason = file.comments(), {}
    ends = [file.line(("known_failures",))]
    for index, case in enumerate(cases):
        case_line, reason_line = (file.line(("known_failures", index, key)) for key in ("case", "reason"))
        ends.append(max(case_line, reason_line))
        if reason_line > case_line and reason_line in by_line:
            after_reason[case] = by_line.pop(reason_line)
    owners = [None, *cases, None]
    above: dict[str | None, list[str]] = {}
    for line, comment in by_line.items():
        above.setdefault(owners[bisect_left(ends, line)], []).append(comment)
    return above, after_reason


def _quoted(text: str) -> str:
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=2**30).strip()
