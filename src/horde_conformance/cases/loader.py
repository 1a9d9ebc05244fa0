"""Loads case files strictly: every error names a file and a line."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import jsonschema_rs

from ..errors import UsageError
from ..text import unknown
from ..yamlfile import YamlFile
from . import adapt, problems, sizes, suites
from .compile import compile_case, size
from .models import CaseSpec, Clause, Manifest, Outline, WorkerQueries
from .overlay import Json
from .steps import Case
from .values import Location
from .vocabulary import NATIVE_ONLY, Vocabulary, valid_values

MAX_CASES = 100_000


class Catalogue:
    """The clauses and the compiled cases of some suites and files, in order."""

    def __init__(
        self,
        names: Iterable[str | Path],
        missing: Iterable[str] = (),
        deployment: Mapping[str, int] | None = None,
        redact: Callable[[str], str] = str,
    ) -> None:
        """`missing` are options that the front lacks. An id is shown in many places, so `redact` sees it here."""
        self._redact = redact
        unique = {path.resolve(): path for name in names for path in suites.case_files(name)}
        self.files = list(unique.values())
        self.suites: dict[str, Manifest] = {}
        self.clauses: dict[str, Clause] = {}
        self.suite_of: dict[str, str] = {}  # Each clause's suite; empty for a team's own.
        self.cases: dict[str, Case] = {}

        self._folders = {folder: suites.manifest_in(folder) for folder in dict.fromkeys(p.parent for p in self.files)}
        for manifest in sorted(filter(None, self._folders.values()), key=lambda each: each.opt_in):
            self._include(manifest)
        self.default = self.suites.get(suites.DEFAULT) or self._include_bundled(suites.DEFAULT)
        self.numbers = {name: value for suite in self.suites.values() for name, value in suite.deployment.items()}
        for name, value in (deployment or {}).items():
            if name not in self.numbers:
                raise UsageError(f"--deployment: {unknown('setting', name, self.numbers)}")
            self.numbers[name] = value

        outlines = [(file := YamlFile(path), file.validate(Outline)) for path in self.files]
        declared: Json = {}
        for file, outline in outlines:
            self._declare(file, outline, declared)
        self.vocabulary = Vocabulary(declared, frozenset(missing))
        for name in self.vocabulary.missing:
            if name not in (public := Vocabulary(declared).offered):
                raise UsageError(f"--without-option: {unknown('option', name, public)}")
        for file, outline in outlines:
            self._read_cases(file, outline)

    @cached_property
    def clauses_with_cases(self) -> set[str]:
        return {case.clause for case in self.cases.values()}

    @cached_property
    def whole_suites(self) -> list[str]:
        """Those whose every file is here, and has cases for every clause that can have some."""
        loaded = {path.resolve() for path in self.files}
        return [
            manifest.name
            for folder, manifest in self._folders.items()
            if manifest
            and all(path.resolve() in loaded for path in suites.files_below(folder))
            and all(clause.unobservable or clause.id in self.clauses_with_cases for clause in manifest.clauses)
        ]

    @property
    def guarantees(self) -> list[str]:
        """The ids of the ADR's four guarantees."""
        return [clause.id for clause in self.default.clauses if clause.guarantee]

    def _include(self, manifest: Manifest) -> Manifest:
        if self.suites.setdefault(manifest.name, manifest) is manifest:
            self.clauses = self.clauses | {c.id: c for c in manifest.clauses if c.id not in self.clauses}
            self.suite_of = {clause.id: manifest.name for clause in manifest.clauses} | self.suite_of
        return manifest

    def _include_bundled(self, name: str) -> Manifest:
        manifest = suites.manifest_in(suites.bundled_folders()[name])
        assert manifest is not None
        return self._include(manifest)

    def _declare(self, file: YamlFile, outline: Outline, declared: Json) -> None:
        if not (outline.cases or outline.options or outline.clauses):
            raise file.error((), "'cases' is missing")
        for index, clause in enumerate(outline.clauses):
            if self.clauses.setdefault(clause.id, clause) is not clause:
                raise file.error(("clauses", index), f"the clause {clause.id!r} is already defined")
            for location, message in problems.in_clause(file.data["clauses"][index]):
                raise file.error(("clauses", index, *location), message)
            self.suite_of[clause.id] = ""
        for name, schema in outline.options.items():
            if name in NATIVE_ONLY or declared.setdefault(name, schema) is not schema:
                raise file.error(("options", name), f"the option {name!r} is already defined")
            try:
                jsonschema_rs.validator_for(schema, offline=True)
            except (ValueError, jsonschema_rs.ReferencingError) as error:
                raise file.error(("options", name), f"not a JSON Schema: {str(error).splitlines()[0]}") from None
            if not valid_values(schema):
                raise file.error(
                    ("options", name), "no valid value follows from this schema; give `enum`, `type` or `examples`"
                )

    def _read_cases(self, file: YamlFile, outline: Outline) -> None:
        own = self._folders[file.path.parent]
        suite = own or self.default
        if not suite.request:
            suite = suite.model_copy(update={"request": self.default.request, "shapes": self.default.shapes})
        pools = self.default.pools | (own.pools if own else {}) | outline.pools
        for name, schema in outline.options.items():
            for spec in adapt.cases_for(name, schema, suite):
                self._add(file, ("options", name), spec, suite, {}, bundled=False)
        for index, written in enumerate(outline.cases):
            at = ("cases", index)
            _resolve_pools(file, at, written, pools)
            self._add(file, at, file.validate(CaseSpec, at), suite, written, bundled=bool(own))

    def _add(self, file: YamlFile, at: Location, spec: CaseSpec, suite: Manifest, written: Json, bundled: bool) -> None:
        def refuse(found: problems.Problems) -> None:
            for location, message in found:
                raise file.error((*at, *location), message)

        refuse(self._clashes(spec))
        refuse(problems.in_spec(spec, suite))
        refuse(problems.in_values(spec, written, self.numbers))
        too_large = sizes.size_problem(spec, written, self.numbers)
        if too_large and not bundled:  # A user cannot mend a bundled case, so that one is skipped instead.
            raise file.error((*at, *too_large.location), too_large.message)
        for case in compile_case(spec, suite, file.path, file.line(at), bundled):
            refuse(problems.in_case(case, spec))
            if (shown := self._redact(case.id)) != case.id:
                case = replace(case, id=shown)
            if too_large:
                case = replace(case, skip=too_large.message)
            if case.generator:
                case = replace(case, written={key: written[key] for key in ("expect", "wire") if key in written})
            if bundled and self.vocabulary.declared:
                case = adapt.with_other_unknown_keys(case, self.vocabulary)
            if self.vocabulary.missing:
                clause = self.clauses[case.clause]
                case = adapt.without_options(case, clause.honours + clause.about + spec.about, self.vocabulary.missing)
            if (first := self.cases.setdefault(case.id, case)) is not case:
                raise file.error(at, f"the id {case.id!r} is already used at {first.path}:{first.line}")

    def _clashes(self, spec: CaseSpec) -> problems.Problems:
        if len(self.cases) + size(spec) > MAX_CASES:
            yield (), f"this expands to {size(spec):,} cases; a run takes at most {MAX_CASES:,} in all"
        for key, clause in (("clause", spec.clause), ("native_clause", spec.native_clause)):
            for name in suites.bundled_folders() if clause and clause not in self.clauses else ():
                self._include_bundled(name)
            if clause is not None and clause not in self.clauses:
                yield (key,), unknown("clause", clause, self.clauses)


def _resolve_pools(file: YamlFile, at: Location, case: Any, pools: Mapping[str, WorkerQueries]) -> None:
    """Put each named pool where its name stands."""

    def items(holder: Any, key: str) -> list[Any]:
        return holder[key] if isinstance(holder, dict) and isinstance(holder.get(key), list) else []

    places: list[tuple[Any, Any]] = [
        (each, "workers") for each in (case, *items(case, "ways")) if isinstance(each, dict) and "workers" in each
    ]
    places += [(step["unless"], n) for step in items(case, "steps") for n in range(len(items(step, "unless")))]
    for holder, key in places:
        if isinstance(name := holder[key], str):
            if name not in pools:
                raise file.error(at, unknown("pool", name, pools))
            holder[key] = pools[name]
