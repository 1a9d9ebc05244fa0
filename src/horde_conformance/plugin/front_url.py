"""Finds a user's own `horde_front_url` fixture, and sets it up for the cases, which cannot ask for fixtures."""

from collections.abc import Generator
from pathlib import Path
from types import ModuleType
from typing import cast

import pytest

from ..support.text import log_safe
from .configuration import USAGE_ERROR

NAME = "horde_front_url"

_Report = pytest.CollectReport


@pytest.fixture(scope="session")
def _session_wide_horde_front_url(horde_front_url: object) -> object:
    """Through this fixture, pytest itself reports an override whose scope is narrower than the session."""
    return horde_front_url


def _ask_for_url(_session_wide_horde_front_url: object) -> None:
    """The hidden test. It is only set up, and never called."""


class FrontUrlOverride:
    """The hooks that watch for an override, in a conftest.py, a plugin or a test module."""

    def __init__(self, default_fixture: object) -> None:
        self.exists = False
        self._default_fixture = default_fixture
        self._folder: Path | None = None  # That of its conftest.py. A plugin's fixture can be seen from anywhere.
        self.skip_reason = ""  # Set if the fixture skips.
        self.failure = ""  # Its traceback, if it fails.
        self._collectors: dict[Path | None, pytest.Collector] = {}
        self._test_module: pytest.Module | None = None  # Set if the override is in no conftest.py and no plugin.

    @property
    def path(self) -> Path | None:
        """The test module that has the override, or the folder of its conftest.py."""
        return self._test_module.path if self._test_module else self._folder

    def pytest_plugin_registered(self, plugin: object, plugin_name: str) -> None:
        if self._has_override(plugin):
            self.exists = True
            self._test_module = None
            self._folder = Path(plugin_name).parent if plugin_name.endswith("conftest.py") else None

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if isinstance(collector, pytest.Directory):
            self._collectors[collector.path] = collector

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, _Report, _Report]:
        report = yield
        is_imported_test_module = type(collector) is pytest.Module and report.passed
        if is_imported_test_module and not self.exists:
            self._look_in_test_module(cast(pytest.Module, collector))
        return report

    def pytest_collection_modifyitems(self, session: pytest.Session) -> None:
        """Collect the override's folder if pytest has not, because only that makes pytest read its fixtures."""
        if self._folder and self._folder not in self._collectors:
            collector = pytest.Dir.from_parent(session, path=self._folder)
            collector.ihook.pytest_make_collect_report(collector=collector)
            self._collectors[self._folder] = collector

    def set_up(self, session: pytest.Session) -> str | None:
        """Return the fixture's URL, or None if it gives none. Call this before the first test runs.

        A conftest.py gives its fixtures only to the tests below it, and the bundled cases are not among those. So a
        hidden test asks for the fixture there. It then stays up until the session ends.
        """
        parent = self._test_module or self._collectors.get(self._folder, session)
        test = pytest.Function.from_parent(parent, name=NAME, callobj=_ask_for_url)
        setup = pytest.CallInfo.from_call(
            lambda: test.ihook.pytest_runtest_setup(item=test), "setup", reraise=KeyboardInterrupt
        )
        report = pytest.TestReport.from_item_and_call(test, setup)
        test.ihook.pytest_runtest_teardown(item=test, nextitem=session.items[0])
        if report.failed:
            lines = [f"the fixture {NAME} failed, so no case was sent:", *report.longreprtext.splitlines()]
            self.failure = "\n".join(map(log_safe, lines))
            return None
        if setup.excinfo:
            self.skip_reason = log_safe(f"the fixture {NAME} gave no front: {setup.excinfo.value}")
            return None
        url = test.funcargs[NAME]
        is_url = isinstance(url, str) and url != ""
        if not (is_url or session.config.getoption("setupplan")):  # --setup-plan gives None for every fixture.
            pytest.exit(f"the fixture {NAME} must give the front's URL as a str, not {type(url).__name__}", USAGE_ERROR)
        return cast(str | None, url)

    def _look_in_test_module(self, module: pytest.Module) -> None:
        if self._has_override(module.obj):
            self.exists = True
            self._test_module = module

    def _has_override(self, module: object) -> bool:
        return isinstance(module, ModuleType) and any(map(self._is_override, vars(module).values()))

    def _is_override(self, value: object) -> bool:
        is_fixture = type(value) is type(self._default_fixture)
        return is_fixture and value is not self._default_fixture and getattr(value, "name", None) == NAME
