"""The hooks that start the prepared run, give each test its result, and show the verdict."""

from collections.abc import Generator

import pytest

from ..report import console
from ..runner.session import Session
from ..support.text import count, log_safe
from .configuration import INCONCLUSIVE, exit_on_usage_error
from .front_url import FrontUrlOverride
from .items import CaseItem, WholeRunItem
from .live_run import LiveRun
from .outcomes import unexcused_failures
from .preparation import Preparation

_Report = pytest.TestReport


class Execution:
    def __init__(self, config: pytest.Config, preparation: Preparation, override: FrontUrlOverride) -> None:
        self._config = config
        self._prepared = preparation
        self._override = override
        self._live_run: LiveRun | None = None  # Set once the first case's test has started it.
        self._xfailed: set[str] = set()  # The ids of the failed cases that pytest has excused.
        self._has_whole_run_test = False

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if isinstance(item, CaseItem) and self._override.failure:
            item.session.shouldfail = "the front did not start"  # The other cases would repeat the error.
            pytest.fail(self._override.failure, pytrace=False)

    def run_case(self, item: CaseItem) -> None:
        """This is the body of a case's test."""
        if self._prepared.run is None or item.case.id not in self._prepared.to_send:
            pytest.skip(self._prepared.why_not_sent)
        if self._live_run is None:
            with exit_on_usage_error():
                self._live_run = LiveRun(self._config, self._prepared.run)
            item.session.addfinalizer(self._live_run.stop)  # It runs before the fixture stops the front.
        item.result = self._live_run.wait_for_result(item.case.id)
        if item.result.status == "inconclusive" and self._prepared.run.ended_early:
            item.session.shouldfail = "the run ended early"  # The tests that are left would repeat the reason.
        self._live_run.outcomes.report(item.result)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, _Report, _Report]:
        """Give a case's report the time of the case itself, and let an xfail mark excuse only a failure."""
        report = yield
        if not (isinstance(item, CaseItem) and item.result and report.when == "call"):
            return report
        report.duration = item.result.seconds
        is_xfailed = report.skipped and hasattr(report, "wasxfail")
        if is_xfailed and item.result.status == "inconclusive":
            report.outcome = "failed"
            del report.wasxfail
        elif is_xfailed:
            self._xfailed.add(item.case.id)
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> None:
        """After the last case, wait for the run's closing checks. What they find fails one more test."""
        if item is not self._prepared.last_case or self._live_run is None:
            return
        if problems := list(self._live_run.outcomes.unshown_problems()):
            item.session.items.append(WholeRunItem.from_parent(item.session, problems=problems))
            item.session.testscollected += 1
            self._has_whole_run_test = True

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """The tests decide whether pytest fails. If it does, and the run could not judge, the exit code is 3."""
        if self._override.failure:
            session.exitstatus = INCONCLUSIVE
        if self._live_run is None:
            return
        self._live_run.stop()
        if session.exitstatus == 0 and self._has_whole_run_test:  # A hook has skipped it, but its problems stand.
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        if session.exitstatus != 0 and self._is_inconclusive(self._live_run.session):
            session.exitstatus = INCONCLUSIVE

    def _is_inconclusive(self, run: Session) -> bool:
        results = run.finish()
        failures = unexcused_failures(results)
        marks_excuse_every_failure = bool(failures) and failures <= self._xfailed
        if marks_excuse_every_failure:  # The run's own exit code is 1 then, even if it left cases unjudged.
            return not results.complete
        return run.exit_code() == INCONCLUSIVE

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._live_run is None:
            return
        run = self._live_run.session
        report_folder = None if run.write_error else run.plan.settings.out
        terminalreporter.section("horde-conformance")
        for line in console.short_summary(run.finish(), report_folder, self._config.get_verbosity() > 0):
            terminalreporter.line(line.text)
        if marked := self._xfailed & unexcused_failures(run.finish()):
            terminalreporter.line(
                f"Marks excuse {count(len(marked), 'failed case')} in pytest, but not in the reports."
            )
        if run.write_error:
            terminalreporter.line(f"error: {log_safe(str(run.write_error))}")
