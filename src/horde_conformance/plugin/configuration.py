"""Our flags in pytest, and the settings that they make together with pytest's own arguments."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytest

from ..cases.suites import BUILTIN, is_case_file
from ..config.settings import NAMES, Settings, Use, flag, names_with, options
from ..config.sources import ENV_PREFIX, STANDING_UPDATE, read_settings
from ..errors import UsageError
from ..support.text import log_safe

_CLASHES = {"timeout": "timeout", "profile": "profiling"}  # A flag, and the plugin that has one of that name.


def add_flags(parser: pytest.Parser, pluginmanager: pytest.PytestPluginManager) -> None:
    """Add the command's flags that pytest lacks. One whose name another plugin has taken begins with --front."""
    group = parser.getgroup("horde-conformance")
    group.addoption("--front-url", dest="horde_url", metavar="URL", help="the front to check")
    for name, arguments in options():
        if name in names_with(Use.PYTESTS_OWN):
            continue
        flag_name = f"front_{name}" if _is_taken(name, pluginmanager) else name
        group.addoption(flag(flag_name), dest=f"horde_{name}", **arguments)


def _is_taken(name: str, pluginmanager: pytest.PytestPluginManager) -> bool:
    if name not in _CLASHES:
        return False
    return any(_CLASHES[name] in plugin_name for plugin_name, _ in pluginmanager.list_name_plugin())


def configure(config: pytest.Config) -> Settings:
    """Return the run's settings, with `suite` naming the case files to run. This may change `config.args`.

    Both our settings and pytest's arguments can name case files. The first of these that names any wins:

    1. --suite. pytest then collects nothing else.
    2. HORDE_CONFORMANCE_SUITE. pytest still collects its arguments that are not case files.
    3. The paths on the command line.
    4. The settings file.
    5. The paths that pytest collects by default.
    """
    flag_values = _flag_values(config)
    with exit_on_usage_error():
        settings = _read_settings(config, flag_values)
    suite_paths = [suite for suite in settings.suite if not suite.startswith(BUILTIN)]
    if flag_values["suite"]:
        config.args = suite_paths
        return settings

    case_paths = _case_paths(config)
    if os.environ.get(f"{ENV_PREFIX}SUITE", "").strip():
        test_arguments = [argument for argument in config.args if argument not in case_paths]
        config.args = [*test_arguments, *suite_paths]
        return settings

    are_on_command_line = config.args_source is config.ArgsSource.ARGS
    if case_paths and (are_on_command_line or not settings.suite):
        return settings.model_copy(update={"suite": tuple(case_paths.values())})
    return settings


def settings_for_url(config: pytest.Config, settings: Settings, url: str) -> Settings:
    """Return the settings for the front that a fixture has started, with the cases that `settings` select.

    They are read again, since some belong to one URL, and since the fixture may have set variables.
    """
    for_url = _read_settings(config, _flag_values(config) | {"url": url})
    as_collected = {name: getattr(settings, name) for name in ("keyword", *names_with(Use.COLLECTION))}
    return for_url.model_copy(update=as_collected)


def _flag_values(config: pytest.Config) -> dict[str, Any]:
    return {name: config.getoption(f"horde_{name}", default=None) for name in NAMES}


def _read_settings(config: pytest.Config, flag_values: dict[str, Any]) -> Settings:
    is_on_command_line = flag("update_baseline") in config.invocation_params.args
    if flag_values["update_baseline"] and not is_on_command_line:
        raise UsageError(f"addopts: {STANDING_UPDATE}")
    strict = config.getini("strict") or None  # None, unlike False, does not override a variable or the file.
    return read_settings(flag_values | {"strict": strict}, os.environ)


def _case_paths(config: pytest.Config) -> dict[str, str]:
    """Return those of pytest's arguments that name case files, each with its absolute path.

    The root folder stands for its `suites` folder.
    """
    paths = {}
    for argument in config.args:
        file_name, _, _ = argument.partition("::")
        path = (config.invocation_params.dir / file_name).resolve()
        if path == config.rootpath:
            path = path / "suites"
        if _holds_cases(path):
            paths[argument] = str(path)
    return paths


def _holds_cases(path: Path) -> bool:
    if not path.exists():
        return False
    files = list(path.rglob("*")) if path.is_dir() else [path]
    if any(file.match("test_*.py") for file in files):
        return False  # In a folder of Python tests, YAML is their data.
    return any(is_case_file(file) for file in files)


def refuse_xdist(config: pytest.Config) -> None:
    is_worker = hasattr(config, "workerinput")
    if is_worker or config.getoption("numprocesses", default=None) or config.getoption("tx", default=None):
        raise pytest.UsageError("the suites share one job budget and one pace: drop -n, and use --concurrency")


@contextmanager
def exit_on_usage_error() -> Iterator[None]:
    """End pytest as the command ends on a UsageError: with its message alone, and with exit code 2."""
    try:
        yield
    except UsageError as error:
        pytest.exit(log_safe(str(error)), returncode=2)
