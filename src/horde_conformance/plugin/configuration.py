"""Our flags in pytest, and the settings that they make."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pytest

from ..config import settings_file
from ..config.settings import NAMES, Settings, Use, flag, names_with, options
from ..config.sources import ENV_PREFIX, STANDING_UPDATE, read_settings
from ..errors import UsageError
from ..results import EXIT_CODES
from ..support.text import log_safe

# The exit codes of the command.
USAGE_ERROR = 2
INCONCLUSIVE = EXIT_CODES["inconclusive"]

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


def initial_settings(config: pytest.Config) -> Settings:
    with exit_on_usage_error():
        return _read_settings(config, _flag_values(config))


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
    settings = read_settings(flag_values | {"strict": strict} | _file_of_the_root(config, flag_values), os.environ)
    return _with_reports_in_root(config, settings)


def _with_reports_in_root(config: pytest.Config, settings: Settings) -> Settings:
    """Keep the default folder of the reports in pytest's root, from whichever subfolder pytest is run."""
    is_in_subfolder = config.rootpath in config.invocation_params.dir.parents
    if is_in_subfolder and settings.out and "out" not in settings.model_fields_set:
        return settings.model_copy(update={"out": config.rootpath / settings.out})
    return settings


def _file_of_the_root(config: pytest.Config, flag_values: dict[str, Any]) -> dict[str, Any]:
    """Return the flag that names the settings file in pytest's root, if there is no nearer one."""
    is_named = flag_values["config"] or os.environ.get(f"{ENV_PREFIX}CONFIG")
    if is_named or settings_file.find():
        return {}
    return {"config": settings_file.find(config.rootpath)}


def refuse_xdist(config: pytest.Config) -> None:
    is_worker = hasattr(config, "workerinput")
    if is_worker or config.getoption("numprocesses", default=None) or config.getoption("tx", default=None):
        raise pytest.UsageError(
            "the cases share one job budget and one pace: run them with -n 0, and use --concurrency"
        )


@contextmanager
def exit_on_usage_error() -> Iterator[None]:
    """End pytest as the command ends on a UsageError: with its message alone, and with exit code 2."""
    try:
        yield
    except UsageError as error:
        pytest.exit(log_safe(str(error)), returncode=USAGE_ERROR)
