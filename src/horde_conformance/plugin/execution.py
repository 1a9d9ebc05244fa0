"""Runs the collected cases in one `Session`, and hands each item its result."""

from contextlib import nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from ..cases.steps import Case
from ..config.settings import Settings
from ..config.sources import ENV_PREFIX
from ..errors import UsageError
from ..report import console
from ..results import CaseResult
from ..runner.plan import Plan, plan
from ..runner.preflight import cautions
from ..runner.session import Session
from ..support.signals import Signals
from ..support.text import log_safe
from .configuration import exit_on_usage_error, refuse_xdist, settings_for_url
from .front_url import FrontUrlOverride
from .outcomes import report_outcome

NO_URL = f"no front to check: give --front-url, set {ENV_PREFIX}URL, or override the fixture horde_front_url"
_SECONDS_BETWEEN_LOOKS = 0.5  # How often a waiting item looks for a message from the run.


class Execution:
    """The hooks that start the run, end it, and show its verdict.

    `self.session` is our `runner.session.Session`. A hook's parameter `session` is pytest's.
    """

    def __init__(self, config: pytest.Config, settings: Settings, override: FrontUrlOverride) -> None:
        self.session: Session | None = None
        self.why_nothing_is_sent = NO_URL
        self._config = config
        self._settings = settings
        self._override = override
        self._results: dict[str, CaseResult] = {}
        self._remaining_ids: set[str] = set()  # The cases whose items have not run yet.
        self._is_stopping = False

    @cached_property
    def plan(self) -> Plan:
        with exit_on_usage_error():
            return plan(self._settings)

    @property
    def has_front(self) -> bool:
        return bool(self._settings.url) or self._url_comes_from_fixture

    @property
    def has_cases(self) -> bool:
        """A front brings the bundled cases, except that a fixture does not add them to a run of single tests."""
        if self._settings.suite or self._settings.url:
            return True
        names_single_tests = all("::" in argument for argument in self._config.args)
        return self._url_comes_from_fixture and not names_single_tests

    @property
    def _url_comes_from_fixture(self) -> bool:
        """Only --front-url outweighs the fixture."""
        return self._override.exists and not self._config.getoption("horde_url")

    def pytest_report_header(self) -> list[str]:
        if not (self.has_cases and self._settings.settings_file):
            return []
        return [log_safe(f"horde-conformance: settings from {self._settings.settings_file}")]

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        """Start the run before the first item runs, if there is anything for it to do."""
        has_collection_errors = session.testsfailed > 0
        if self._config.getoption("collectonly") or has_collection_errors or not self.has_cases:
            return
        self._remaining_ids = {item.case.id for item in session.items if isinstance(item, CaseItem)}
        if self._remaining_ids and self._url_comes_from_fixture:
            self._take_url_from_fixture(session)
        can_send = bool(self._remaining_ids and self._settings.url)
        has_other_tests = not _has_only_cases(session)
        if has_other_tests and not can_send:
            return  # The other tests run, and any case skips.
        with exit_on_usage_error():  # Without other tests, a missing URL or an empty selection is a usage error.
            self._start_run()
        if self._url_comes_from_fixture:
            session.addfinalizer(self._stop_run)  # It runs before the fixture stops the front.

    def _take_url_from_fixture(self, session: pytest.Session) -> None:
        refuse_xdist(self._config)
        url = self._override.set_up(session)
        if url is None:
            self.why_nothing_is_sent = self._override.skip_reason
            if self.plan.required_clauses or _has_only_cases(session):  # Skipping them all must not look like a pass.
                pytest.exit(self.why_nothing_is_sent, returncode=3)
        with exit_on_usage_error():
            self._settings = settings_for_url(self._config, self._settings, url or "")
            self.plan = plan(self._settings)

    def _stop_run(self) -> None:
        assert self.session is not None
        self._is_stopping = True
        self.session.interrupt("pytest stopped before this case was judged")
        self.session.finish()

    def _start_run(self) -> None:
        if not self.has_front:
            raise UsageError(NO_URL)
        keyword = self._config.getoption("keyword")
        selected_by = f"-k {keyword!r}" if keyword else "pytest's arguments"
        session = Session(self.plan.only(self._remaining_ids, because=selected_by))
        for caution in cautions(session.plan):
            self._say(f"warning: {caution}")
        signals = Signals()  # This holds any signal until the run has started and can be told to stop.
        self._config.add_cleanup(signals.restore)
        session.start()
        self.session = session
        signals.forward_to(self._on_signal)

    def _say(self, sentence: str) -> None:
        """Show a line at once, even while pytest captures the output of an item."""
        capture = self._config.pluginmanager.get_plugin("capturemanager")
        with capture.global_and_fixture_disabled() if capture else nullcontext():
            writer = self._config.get_terminal_writer()
            if writer.width_of_current_line:
                writer.line()
            writer.line(log_safe(sentence))
            writer.flush()

    def _on_signal(self, signal_name: str) -> None:
        """Stop the run, and stop pytest as Ctrl-C does. A signal during the clean-up is dropped."""
        assert self.session is not None
        if self._is_stopping and not self.session.is_finished:
            return
        self._is_stopping = True
        self.session.interrupt_by_signal(signal_name)
        raise KeyboardInterrupt(signal_name)

    def wait_for_result(self, case: Case) -> CaseResult:
        """Return the result of `case` once the run has it. The last item also waits for the closing checks."""
        assert self.session is not None
        self._remaining_ids.discard(case.id)
        is_last_item = not self._remaining_ids
        if case.id in self._results and not is_last_item:
            return self._results[case.id]
        for result in self.session.results(timeout=_SECONDS_BETWEEN_LOOKS):
            for sentence in self.session.announcements():
                self._say(sentence)
            if result is None:
                continue
            self._results[result.id] = result
            if result.id == case.id and not is_last_item:
                return result
        self.session.finish()  # Raises the run's error, if there was one.
        return self._results[case.id]

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """End the run, and make its exit code pytest's. A passing run does not hide the failures of other tests."""
        if self.session is None:
            return
        self._stop_run()
        exit_code = self.session.exit_code()
        if exit_code != 0 or _has_only_cases(session):
            session.exitstatus = exit_code

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self.session is None:
            return
        results = self.session.finish()
        write_error = self.session.write_error
        report_folder = None if write_error else self._settings.out
        terminalreporter.section("horde-conformance")
        is_verbose = self._config.getoption("verbose") > 0
        for line in console.short_summary(results, report_folder, is_verbose):
            terminalreporter.line(line.text)
        if write_error:
            terminalreporter.line(f"error: {log_safe(str(write_error))}")


class CaseItem(pytest.Item):
    """One case as a pytest item. It sends nothing itself, but reports the run's result for its case."""

    def __init__(self, *, case: Case, execution: Execution, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.case = case
        self._execution = execution
        self.extra_keyword_matches.add(case.clause)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.case.line - 1, self.name

    def runtest(self) -> None:
        our_session = self._execution.session
        if our_session is None:
            pytest.skip(self._execution.why_nothing_is_sent)
        result = self._execution.wait_for_result(self.case)
        if result.status == "inconclusive" and our_session.ended_early and _has_only_cases(self.session):
            self.session.shouldfail = "the run ended early"  # The items that are left would repeat the reason.
        report_outcome(self.case, result, our_session)


def _has_only_cases(session: pytest.Session) -> bool:
    return all(isinstance(item, CaseItem) for item in session.items)
