"""The reviewable file of known failures, and the gate that a run must pass against it."""

from bisect import bisect_left
from collections.abc import Callable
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
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)
    case: str
    reason: str | None = None


class _File(BaseModel):
    model_config = ConfigDict(extra="forbid")
    format: Literal[1] = 1
    known_failures: list[_Entry] | None


class Baseline:
    def __init__(self, path: Path, may_be_new: bool) -> None:
        self.path = path
        self.reasons: dict[str, str] = {}
        self._file: YamlFile | None = None
        self._updated = False
        if may_be_new and not (path.exists() and path.stat().st_size):
            return
        if not path.exists():
            raise UsageError(f"{path}: no such baseline; create it with --update-baseline")
        file = self._file = YamlFile(path)
        for index, entry in enumerate(file.validate(_File).known_failures or ()):
            if entry.case in self.reasons:
                raise file.error(("known_failures", index), f"{entry.case!r} is listed twice")
            self.reasons[encodable(entry.case)] = encodable(entry.reason or "")

    def gate(self, results: Results, exists: Callable[[str], bool]) -> Gate:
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
                if case in mended or not exists(case)
            },
            updated=self._updated,
            entries=len(self.reasons),
        )

    def update(self, results: Results, exists: Callable[[str], bool]) -> None:
        gate = self.gate(results, exists)
        comments = _comments_by_case(self._file, list(self.reasons))
        kept = {case: reason for case, reason in self.reasons.items() if case not in gate.stale}
        reasons = kept | dict.fromkeys(sorted(gate.new), "")
        lines = [*comments.get(None, ()), "format: 1", f"known_failures:{'' if reasons else ' []'}"]
        for case, reason in reasons.items():
            lines += [f"  {comment}" for comment in comments.get(case, ())]
            lines += [f"  - case: {_quoted(case)}", f"    reason: {_quoted(reason)}"]
        write_files({self.path: (f"{line}\n" for line in lines)})
        self.reasons, self._updated = reasons, True


def _comments_by_case(file: YamlFile | None, cases: list[str]) -> dict[str | None, list[str]]:
    """A comment above or beside an entry belongs to it, and any other to the file, which is None."""
    if file is None:
        return {None: [_HEADER]}
    ends = [file.line(("known_failures",))]
    ends += [max(file.line(("known_failures", n, key)) for key in _Entry.model_fields) for n in range(len(cases))]
    owners = [None, *cases, None]
    comments: dict[str | None, list[str]] = {}
    for line, comment in file.comments().items():
        comments.setdefault(owners[bisect_left(ends, line)], []).append(comment)
    return comments


def _quoted(text: str) -> str:
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=2**30).strip()
