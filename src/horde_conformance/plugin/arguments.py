"""Which cases pytest's arguments ask for.

A case file in the project is collected like any other test file. The rest of the suite lies outside the arguments: the
bundled cases, and any files that only the settings name. Those count as lying beside the fixture `horde_front_url`.
"""

import os
from pathlib import Path
from typing import NamedTuple

import pytest

from ..cases.suites import BUILTIN, bundled_folders, is_case_file
from ..config.settings import Settings
from ..config.sources import ENV_PREFIX

_FLAGS_THAT_ASK_FOR_CASES = {"--front-url", "--guarantees", "--clause", "--require-clause"}


class _Argument(NamedTuple):
    text: str
    path: Path  # Absolute.
    test_name: str  # What follows `::`, if anything does.
    suite: str  # The suite, folder or file of cases that it names, if any.

    @property
    def is_bundled(self) -> bool:
        return self.suite.startswith(BUILTIN)

    def holds(self, path: Path) -> bool:
        return not self.test_name and path.is_relative_to(self.path)


class Arguments:
    """pytest's arguments, read together with the settings. `suite` is what the run must load.

    This takes out of `config.args` what pytest should not look for, such as the id of a bundled case.
    """

    def __init__(self, config: pytest.Config, settings: Settings) -> None:
        self._config = config
        self._typed_flags = {word.partition("=")[0] for word in config.invocation_params.args}
        arguments = [_read_argument(config, text) for text in config.args]
        names_whole_project = any(argument.holds(config.rootpath) for argument in arguments if not argument.suite)
        is_whole_project = names_whole_project or config.args_source is config.ArgsSource.TESTPATHS
        suite_is_typed = "--suite" in self._typed_flags
        suite_outweighs_paths = suite_is_typed or bool(os.environ.get(f"{ENV_PREFIX}SUITE", "").strip())

        self._kept = arguments
        if suite_is_typed and config.args_source is not config.ArgsSource.ARGS:
            self._kept = []
        elif suite_outweighs_paths or (is_whole_project and settings.suite):
            self._kept = [argument for argument in arguments if argument.test_name or not argument.suite]
        config.args = [argument.text for argument in self._kept if not argument.is_bundled]

        self._is_everything = is_whole_project or self._kept != arguments
        named = [argument.suite for argument in self._kept if argument.suite]
        self.names_cases = bool(named)
        if names_whole_project and not settings.suite and _holds_cases(config.rootpath / "suites"):
            named.append(str(config.rootpath / "suites"))
        self.suite = (*settings.suite, *named)  # One case may need a rule or an option from any file of the suite.

    @property
    def has_folder(self) -> bool:
        return any(argument.path.is_dir() for argument in self._kept)

    def ask_for_whole_suite(self, fixture_path: Path | None) -> bool:
        """`fixture_path` is the folder or the test module that overrides `horde_front_url`, if one does."""
        if self._is_everything:
            return True
        if self.names_cases:
            return False
        if fixture_path and any(argument.holds(fixture_path) for argument in self._kept):
            return True
        return self.has_folder and bool(self._typed_flags & {*_FLAGS_THAT_ASK_FOR_CASES, "--suite"})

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
    file_name, _, test_name = text.partition("::")
    parts = Path(file_name).parts
    for index, part in enumerate(parts):
        if part in bundled_folders():
            return _Argument(text, config.rootpath.joinpath(*parts[index:]), test_name, suite=part)
    path = Path(os.path.abspath(config.invocation_params.dir / file_name))  # noqa: PTH100 - pytest keeps links too.
    is_project = config.rootpath.is_relative_to(path) and config.invocation_params.dir.is_relative_to(path)
    return _Argument(text, path, test_name, suite=str(path) if not is_project and _holds_cases(path) else "")


def _holds_cases(path: Path) -> bool:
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
