"""Which cases pytest's arguments ask for.

A case file in the project is collected like any other test file. The rest of the suite lies outside the arguments: the
bundled cases, and any files that only the settings name. `wants_whole_suite` says when those are collected too.
"""

import os
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import pytest

from ..cases.suites import BUILTIN, bundled_folders, is_case_file
from ..config.settings import Settings
from ..config.sources import ENV_PREFIX
from ..support import bundled
from .items import WHOLE_RUN_ID

# Typed beside paths, these flags bring the whole suite. The first three do so even beside a case file.
_FLAGS_THAT_ADD_CASES = {"--suite", "--guarantees", "--require-clause"}
_FLAGS_THAT_NEED_CASES = {*_FLAGS_THAT_ADD_CASES, "--clause", "--update-baseline"}


class _Argument(NamedTuple):
    text: str
    path: Path  # Absolute.
    test_name: str  # What follows `::`, if anything does.
    suite: str  # The suite, folder or file of cases that it names, if any.

    @property
    def is_bundled(self) -> bool:
        return self.suite.startswith(BUILTIN)

    def contains(self, path: Path) -> bool:
        return not self.test_name and path.is_relative_to(self.path)


class Arguments:
    """pytest's arguments, read together with the settings."""

    def __init__(self, config: pytest.Config, settings: Settings) -> None:
        self._config = config
        self._settings = settings
        self._typed_flags = {word.partition("=")[0] for word in config.invocation_params.args}
        self._paths_were_typed = config.args_source is config.ArgsSource.ARGS
        self._paths_are_testpaths = config.args_source is config.ArgsSource.TESTPATHS
        arguments = [_read_argument(config, text) for text in config.args]
        self._kept = [argument for argument in arguments if not self._gives_way_to_suite(argument)]
        self._suite_replaced_a_path = self._kept != arguments

    def _gives_way_to_suite(self, argument: _Argument) -> bool:
        """An explicit suite replaces pytest's default paths, and in a clone of the harness, the folder `suites`."""
        suite_is_typed = "--suite" in self._typed_flags
        if suite_is_typed and not self._paths_were_typed:
            return True
        if self._paths_are_testpaths:
            return bool(argument.suite and self._settings.suite)
        suite_is_in_variable = bool(os.environ.get(f"{ENV_PREFIX}SUITE", "").strip())
        return argument.path == bundled.SUITES and (suite_is_typed or suite_is_in_variable)

    @property
    def for_pytest(self) -> list[str]:
        """The arguments that pytest should look for by itself."""
        return [argument.text for argument in self._kept if not argument.is_bundled]

    @cached_property
    def suite(self) -> tuple[str, ...]:
        """What the run must load. That is all of the settings' suite, since one case may need a rule of any file."""
        named = [argument.suite for argument in self._kept if argument.suite]
        default_folder = self._config.rootpath / "suites"
        if self._names_root and not self._settings.suite and _has_case_files(default_folder):
            named.append(str(default_folder))
        return (*self._settings.suite, *named)

    @property
    def names_cases(self) -> bool:
        return any(argument.suite for argument in self._kept)

    @property
    def may_lead_to_case_files(self) -> bool:
        paths = [self._config.invocation_params.dir / name for name in self.suite if not name.startswith(BUILTIN)]
        return self.names_cases or any(argument.contains(path) for argument in self._kept for path in paths)

    @property
    def _names_root(self) -> bool:
        return any(argument.contains(self._config.rootpath) for argument in self._kept if not argument.suite)

    def wants_whole_suite(self, fixture_path: Path | None) -> bool:
        """`fixture_path` is the folder or the test module that overrides `horde_front_url`, if one does."""
        if self._names_root or self._paths_are_testpaths or self._suite_replaced_a_path:
            return True
        if all(argument.test_name for argument in self._kept):
            return False  # Not even with --guarantees: an editor adds its usual flags to the id of one test.
        if self.names_cases:
            return bool(self._typed_flags & _FLAGS_THAT_ADD_CASES)
        if fixture_path and any(argument.contains(fixture_path) for argument in self._kept):
            return True
        names_folder = any(argument.path.is_dir() for argument in self._kept)
        checks_a_front = names_folder and "--front-url" in self._typed_flags
        return checks_a_front or bool(self._typed_flags & _FLAGS_THAT_NEED_CASES)

    def named_among(self, bundled_items: list[pytest.Item]) -> list[pytest.Item]:
        """Return the items that an argument such as `builtin:adr/colon-model.yaml::colon-suffix` names."""
        named: dict[pytest.Item, None] = {}
        for argument in self._kept:
            if not argument.is_bundled:
                continue
            matches = [item for item in bundled_items if _matches(argument, item)]
            if not matches:
                raise pytest.UsageError(f"not found: {argument.text}")
            named |= dict.fromkeys(matches)
        return list(named)


def bundled_path(config: pytest.Config, file: Path) -> Path | None:
    """Return where pytest shows a bundled file, such as ROOT/builtin:adr/routes.yaml. Return None for any other file.

    That path does not exist. But pytest and editors expect tests below the root, and find the conftest.py from there.
    """
    for name, folder in bundled_folders().items():
        if file.parent == folder:
            return config.rootpath / name / file.name
    return None


def _read_argument(config: pytest.Config, text: str) -> _Argument:
    if text.endswith(WHOLE_RUN_ID):  # Only a run of everything can show that again.
        text = str(config.rootpath)
    file_name, _, test_name = text.partition("::")
    parts = Path(file_name).parts
    bundled_names = bundled_folders()
    for index, part in enumerate(parts):
        if part in bundled_names:
            return _Argument(text, config.rootpath.joinpath(*parts[index:]), test_name, suite=part)
    path = Path(os.path.abspath(config.invocation_params.dir / file_name))  # noqa: PTH100 - pytest keeps links too.
    contains_root_and_cwd = config.rootpath.is_relative_to(path) and config.invocation_params.dir.is_relative_to(path)
    names_cases = not contains_root_and_cwd and _has_case_files(path)
    return _Argument(text, path, test_name, suite=str(path) if names_cases else "")


def _has_case_files(path: Path) -> bool:
    if not path.exists():
        return False
    files = list(path.rglob("*")) if path.is_dir() else [path]
    if any(file.match("test_*.py") for file in files):
        return False  # In a folder of Python tests, YAML is their data.
    return any(is_case_file(file) for file in files)


def _matches(argument: _Argument, item: pytest.Item) -> bool:
    """As in pytest, a name without brackets stands for all of its variants."""
    name_without_variant = item.name.partition("[")[0]
    return item.path.is_relative_to(argument.path) and argument.test_name in ("", item.name, name_without_variant)
