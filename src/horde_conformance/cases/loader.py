"""Loads case files strictly: every error names a file and a line."""

import filecmp
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from .. import bundled
from ..errors import UsageError
from ..text import unknown
from ..yamlfile import YamlFile
from .expansion import Case, expand, size
from .models import CaseFile, CaseSpec, Catalogue, Clause, Json
from .overlay import OMIT
from .placeholders import DISCOVERED, names_in

MAX_CASES = 100_000
SUFFIXES = (".yaml", ".yml")

_FILLED = ("send", "raw", "path", "controls", "given", "expect", "wire")
_OVERLAY_DEPTHS: dict[str | int, int] = {"send": 1, "variants": 2, "controls": 2, "matrix": 3}
_GENERATED_OUTCOMES = {"valid-options": ("accepted", "any")}


@cache
def base_request() -> Json:
    return dict(YamlFile(bundled.FIXTURES / "base-request.yaml").data)


def is_case_file(path: Path) -> bool:
    """Editors and archivers leave hidden files and lock files beside the real ones."""
    return path.suffix.lower() in SUFFIXES and not path.name.startswith((".", "~"))


def case_files(paths: Iterable[Path]) -> list[Path]:
    files: dict[Path, Path] = {}
    for path in paths:
        found = sorted(filter(Path.is_file, filter(is_case_file, path.rglob("*")))) if path.is_dir() else [path]
        if not found:
            raise UsageError(f"{path}: the folder holds no .yaml or .yml file")
        for file in found:
            files.setdefault(file.resolve(), file)
    return list(files.values())


class Suite:
    """The clause catalogue, and the cases of some files in order."""

    def __init__(self, paths: Iterable[Path]) -> None:
        catalogue = YamlFile(bundled.FIXTURES / "clauses.yaml").validate(Catalogue)
        self.clauses: dict[str, Clause] = {clause.id: clause for clause in catalogue.clauses}
        self.cases: dict[str, Case] = {}
        self._written: dict[str, str] = {}  # Where each id stands.

        self.files = case_files(paths)
        files = [(file := YamlFile(path), file.validate(CaseFile)) for path in self.files]
        for file, content in files:
            for index, clause in enumerate(content.clauses):
                if self.clauses.setdefault(clause.id, clause) is not clause:
                    raise file.error(("clauses", index), f"the clause {clause.id!r} is already defined")
        for file, content in files:
            for index, spec in enumerate(content.cases):
                self._add(file, index, spec)

    @cached_property
    def covers_bundled(self) -> bool:
        """Whether these files hold the bundled suites, wherever they lie."""
        own = {path.name: path for path in self.files}
        return all(p.name in own and filecmp.cmp(p, own[p.name], False) for p in case_files([bundled.SUITES]))

    def _add(self, file: YamlFile, index: int, spec: CaseSpec) -> None:
        at, line = ("cases", index), file.line(("cases", index))
        for location, message in self._problems(spec, file.data["cases"][index]):
            raise file.error((*at, *location), message)
        self._written[spec.id] = f"{file.path}:{line}"
        for case in expand(spec, file.path, line):
            if (first := self.cases.setdefault(case.id, case)) is not case:
                raise file.error(at, f"the id {case.id!r} is already used at {first.path}:{first.line}")
            if spec.generate and case.aim(spec) not in _GENERATED_OUTCOMES.get(spec.generate, ("refused", "any")):
                raise file.error((*at, "expect"), f"this expectation does not fit what {spec.generate} generates")

    def _problems(self, spec: CaseSpec, written: Json) -> Iterator[tuple[tuple[str | int, ...], str]]:
        if spec.id in self._written:
            yield ("id",), f"the id {spec.id!r} is already used at {self._written[spec.id]}"
        if len(self.cases) + size(spec) > MAX_CASES:
            yield (), f"this expands to {size(spec):,} cases; a run takes at most {MAX_CASES:,} in all"
        for key, clause in (("clause", spec.clause), ("native_clause", spec.native_clause)):
            if clause is not None and clause not in self.clauses:
                yield (key,), unknown("clause", clause, self.clauses)

        known = [*DISCOVERED, *spec.workers]
        yield from _unknown_names(written, ("variants", "matrix"), (), known)
        for index, step in enumerate(spec.all_steps):
            at = ("steps", index) if spec.steps else ()
            yield from _unknown_names(written["steps"][index] if spec.steps else written, _FILLED, at, known)
            known += step.save


def _unknown_names(
    written: Json, keys: Iterable[str], at: tuple[str | int, ...], known: list[str]
) -> Iterator[tuple[tuple[str | int, ...], str]]:
    for key in keys:
        for name, location in names_in(written.get(key), (key,)):
            if name not in known and not _omits(written, location):
                hint = unknown("value", f"${name}", [f"${each}" for each in known])
                yield (*at, *location), f"{hint} (write $$ for a dollar sign)"


def _omits(written: Json, location: tuple[str | int, ...]) -> bool:
    """Whether `$omit` stands where it means something: as the whole value of an overlay's key."""
    value: Any = written
    for part in location:
        value = value[part]
    start = _OVERLAY_DEPTHS.get(location[0])
    return value == OMIT and start is not None and all(isinstance(part, str) for part in location[start:])
