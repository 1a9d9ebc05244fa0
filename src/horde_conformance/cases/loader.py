"""Loads case files strictly: every error names a file and a line."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import jsonschema_rs

from ..contract.bodies import Json
from ..contract.vocabulary import NATIVE_ONLY, Vocabulary, valid_values
from ..errors import UsageError
from ..support.text import unknown
from ..support.yamlfile import YamlFile
from . import adapt, dollars, problems, suites
from .compile import compile_case, max_case_count
from .models import CaseSpec, Clause, Manifest, Outline
from .pools import resolve_pools
from .problems import Problems
from .steps import Case
from .values import Location

MAX_CASES = 100_000


@dataclass(slots=True)
class _CaseEntry:
    """One entry of a case file that expands to cases: an item of `cases`, or a declared option."""

    file: YamlFile
    at: Location
    spec: CaseSpec
    written: Json  # The case as the file has it. For a declared option, just its `expect`.
    suite: Manifest
    bundled: bool  # Whether it is a case of a folder with a manifest.


class Catalogue:
    """The clauses and the compiled cases of some suites and files, in order."""

    def __init__(
        self,
        names: Iterable[str | Path],
        missing: Iterable[str] = (),
        deployment: Mapping[str, int] | None = None,
        redact: Callable[[str], str] = str,
    ) -> None:
        """Load the suites, folders and files in `names`. Raise UsageError for the first thing wrong with one.

        `missing` are options that the front lacks, and `deployment` overrides the settings of the suites' manifests.
        `redact` masks any secret in a case's id. That is done once, here, because ids are shown in many places.
        """
        self._redact = redact
        self._given_names = suites.distinct_case_files(names)  # For each file, the name that led to it.
        self.files = list(self._given_names)
        self.suites: dict[str, Manifest] = {}
        self.clauses: dict[str, Clause] = {}
        self.suite_of: dict[str, str] = {}  # Each clause's suite; empty for a team's own.
        self.cases: dict[str, Case] = {}

        self._manifests = _manifests_by_folder(self.files)
        self._include_suites()
        self.default_suite = self.suites[suites.DEFAULT]  # The manifest of builtin:adr.
        self.deployment_limits = self._deployment_settings(deployment or {})  # By name, such as `max_messages`.

        # A case may use the clauses and the options of any file, so those are all read first.
        outlines = [_read_outline(path) for path in self.files]
        declared_options: Json = {}
        for file, outline in outlines:
            if not (outline.cases or outline.options or outline.clauses):
                raise file.error((), "'cases' is missing")
            self._add_clauses(file, outline)
            _add_options(file, outline, declared_options)
        self.vocabulary = _vocabulary(declared_options, frozenset(missing))
        for file, outline in outlines:
            self._add_cases(file, outline)

    @cached_property
    def clauses_with_cases(self) -> set[str]:
        return {case.clause for case in self.cases.values()}

    @cached_property
    def whole_suites(self) -> list[str]:
        """The names of the suites that have every file loaded, and cases for every clause that can have some."""
        loaded = {path.resolve() for path in self.files}
        names = []
        for folder, manifest in self._manifests.items():
            has_every_file = all(path.resolve() in loaded for path in suites.files_below(folder))
            observable = {clause.id for clause in manifest.clauses if not clause.unobservable}
            if has_every_file and observable <= self.clauses_with_cases:
                names.append(manifest.name)
        return names

    @cached_property
    def suite_names(self) -> dict[Path, str]:
        """For each file, the name of its suite if all of that is loaded, and otherwise the name that was given."""
        names = {}
        for path, given_name in self._given_names.items():
            manifest = self._manifests.get(path.parent)
            is_in_whole_suite = manifest is not None and manifest.name in self.whole_suites
            names[path] = manifest.name if manifest and is_in_whole_suite else self._redact(given_name)
        return names

    @property
    def guarantees(self) -> list[str]:
        """The ids of the clauses that say `guarantee: true`: the ADR's four, and a team's own."""
        return [clause.id for clause in self.clauses.values() if clause.guarantee]

    def is_bundled(self, clause: str) -> bool:
        """Return whether the clause is from a suite's manifest, and not from a team's case file."""
        return bool(self.suite_of[clause])

    def case_from(self, item: str) -> Case:
        """Return the case that one item of `cases` stands for, without adding it. Raise UsageError if it is wrong."""
        file = YamlFile(Path("reproduction"), source=item.encode(errors="backslashreplace"))
        if not (isinstance(file.data, list) and file.data):
            raise file.error((), "expected one item of `cases`, beginning with a dash")
        spec = file.validate(CaseSpec, (0,))
        return next(self._compile(_CaseEntry(file, (0,), spec, file.data[0], self.default_suite, bundled=False)))

    def _include_suites(self) -> None:
        """Include the suites that the files belong to, opt-in ones last, and the default suite in any case."""
        for manifest in sorted(self._manifests.values(), key=lambda manifest: manifest.opt_in):
            self._include_suite(manifest)
        if suites.DEFAULT not in self.suites:
            self._include_suite(suites.bundled_manifest(suites.DEFAULT))

    def _include_suite(self, manifest: Manifest) -> None:
        """Add a suite and its clauses. Where a suite's name or a clause's id is taken, the earlier one stays."""
        if manifest.name in self.suites:
            return
        self.suites[manifest.name] = manifest
        new_clauses = {clause.id: clause for clause in manifest.clauses if clause.id not in self.clauses}
        self.clauses.update(new_clauses)
        self.suite_of = dict.fromkeys(new_clauses, manifest.name) | self.suite_of

    def _deployment_settings(self, overrides: Mapping[str, int]) -> dict[str, int]:
        settings: dict[str, int] = {}
        for suite in self.suites.values():
            settings.update(suite.deployment)
        for name, value in overrides.items():
            if name not in settings:
                raise UsageError(f"--deployment: {unknown('setting', name, settings)}")
            settings[name] = value
        return settings

    def _add_clauses(self, file: YamlFile, outline: Outline) -> None:
        for index, clause in enumerate(outline.clauses):
            at = ("clauses", index)
            if suite := self.suite_of.get(clause.id):
                how = f"give yours another id, and skip this one with --skip-clause {clause.id}"
                raise file.error(at, f"the rule {clause.id!r} is already defined by {suite}; to amend it, {how}")
            if clause.id in self.clauses:
                raise file.error(at, f"the rule {clause.id!r} is already defined")
            _raise_first(file, at, dollars.in_clause(file.data["clauses"][index]))
            self.clauses[clause.id] = clause
            self.suite_of[clause.id] = ""

    def _add_cases(self, file: YamlFile, outline: Outline) -> None:
        """Add the cases that try the file's declared options, and then those that it writes out."""
        manifest = self._manifests.get(file.path.parent)
        suite = manifest or self.default_suite
        if not suite.request:
            suite = suite.model_copy(
                update={"request": self.default_suite.request, "shapes": self.default_suite.shapes}
            )
        pools = self.default_suite.pools | suite.pools | outline.pools

        for name, schema in outline.options.items():
            for spec in adapt.cases_for_option(name, schema, suite):
                as_written = {"expect": spec.expect.outcome} if spec.expect else {}
                self._add_entry(_CaseEntry(file, ("options", name), spec, as_written, suite, bundled=False))
        for index, written in enumerate(outline.cases):
            at = ("cases", index)
            resolve_pools(file, at, written, pools)
            spec = file.validate(CaseSpec, at)
            self._add_entry(_CaseEntry(file, at, spec, written, suite, bundled=manifest is not None))

    def _add_entry(self, entry: _CaseEntry) -> None:
        for case in self._compile(entry):
            earlier = self.cases.get(case.id)
            if earlier is not None:
                raise entry.file.error(entry.at, f"the id {case.id!r} is already used at {earlier.path}:{earlier.line}")
            self.cases[case.id] = case

    def _compile(self, entry: _CaseEntry) -> Iterator[Case]:
        """Check an entry, and yield the cases that it expands to."""
        file, at, spec = entry.file, entry.at, entry.spec
        self._check_case_count(entry)
        self._require_clause(entry, "clause", spec.clause)
        if spec.native_clause is not None:
            self._require_clause(entry, "native_clause", spec.native_clause)
        _raise_first(file, at, problems.in_spec(spec, entry.suite))
        _raise_first(file, at, dollars.in_case(spec, entry.written, self.deployment_limits))
        _raise_first(file, at, problems.in_factors(spec, self.vocabulary, self.default_suite.forms))

        for compiled in compile_case(spec, entry.suite, file.path, file.line(at), bundled=entry.bundled):
            _raise_first(file, at, problems.in_compiled_case(compiled, spec))
            yield self._fit_to_run(compiled, entry)

    def _check_case_count(self, entry: _CaseEntry) -> None:
        count = max_case_count(entry.spec)
        if len(self.cases) + count > MAX_CASES:
            message = f"this expands to {count:,} cases; a run takes at most {MAX_CASES:,} in all"
            raise entry.file.error(entry.at, message)

    def _require_clause(self, entry: _CaseEntry, key: str, clause: str) -> None:
        """Raise UsageError unless the clause exists.

        It may belong to a bundled suite that the run did not name, so the clauses of those suites are added first.
        """
        if clause and clause not in self.clauses:
            for name in suites.bundled_folders():
                self._include_suite(suites.bundled_manifest(name))
        if clause not in self.clauses:
            raise entry.file.error((*entry.at, key), unknown("rule", clause, self.clauses))

    def _fit_to_run(self, case: Case, entry: _CaseEntry) -> Case:
        """Return a compiled case as this run takes it: with its id masked, and fitted to the front's options."""
        masked_id = self._redact(case.id)
        if masked_id != case.id:
            case = replace(case, id=masked_id)
        if case.generator:
            expectations: Json = {key: entry.written[key] for key in ("expect", "wire") if key in entry.written}
            case = replace(case, written=expectations)
        if entry.bundled and self.vocabulary.declared:
            case = adapt.with_other_unknown_keys(case, self.vocabulary)
        if self.vocabulary.missing:
            clause = self.clauses[case.clause]
            about = clause.honours + clause.about + entry.spec.about
            case = adapt.without_options(case, about, self.vocabulary.missing)
        return case


def _raise_first(file: YamlFile, at: Location, found: Problems) -> None:
    """Raise UsageError for the first problem, if there is one. Its location is relative to `at`."""
    for location, message in found:
        raise file.error((*at, *location), message)


def _manifests_by_folder(files: list[Path]) -> dict[Path, Manifest]:
    """Return the manifest of each folder that holds one of `files` and has a manifest."""
    manifests = {}
    for folder in dict.fromkeys(path.parent for path in files):
        manifest = suites.manifest_in(folder)
        if manifest is not None:
            manifests[folder] = manifest
    return manifests


def _read_outline(path: Path) -> tuple[YamlFile, Outline]:
    file = YamlFile(path)
    return file, file.validate(Outline)


def _add_options(file: YamlFile, outline: Outline, declared: Json) -> None:
    """Check the options that a file declares, and add them to `declared`."""
    for name, schema in outline.options.items():
        at = ("options", name)
        if name in NATIVE_ONLY or name in declared:
            raise file.error(at, f"the option {name!r} is already defined")
        try:
            jsonschema_rs.validator_for(schema, offline=True)
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            raise file.error(at, f"not a JSON Schema: {str(error).splitlines()[0]}") from None
        if not valid_values(schema):
            raise file.error(at, "no valid value follows from this schema; give `enum`, `type` or `examples`")
        declared[name] = schema


def _vocabulary(declared: Json, missing: frozenset[str]) -> Vocabulary:
    """Return the front's vocabulary. Raise UsageError if a `missing` name is no option at all."""
    for name in missing:
        options = Vocabulary(declared).offered
        if name not in options:
            raise UsageError(f"--without-option: {unknown('option', name, options)}")
    return Vocabulary(declared, missing)
