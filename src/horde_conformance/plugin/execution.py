"""The hooks that settle which cases are sent, start and end their run, and show its verdict."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from functools import cached_property

import pytest

from ..cases.select import clause_ids
from ..config.settings import Settings
from ..config.sources import ENV_PREFIX
from ..report import console
from ..runner.plan import Plan, plan
from ..runner.session import Session
from ..support.text import log_safe
from .configuration import exit_on_usage_error, refuse_xdist, settings_for_url
from .front_url import FrontUrlOverride
from .items import CaseItem, WholeRunItem
from .live_run import LiveRun
from .outcomes import is_new_failure

NO_URL = f"no front to check: give --front-url, set {ENV_PREFIX}URL, or override the fixture horde_front_url"
_INCONCLUSIVE = 3  # The command's exit code.

_Report = pytest.TestReport


class Execution:
    """Runs the selected cases in one `Session`. A hook's parameter `session` is pytest's, and not that one."""

    def __init__(self, config: pytest.Config, settings: Settings, override: FrontUrlOverride) -> None:
        self._config = config
        self._settings = settings
        self._override = override
        self._why_not_sent = NO_URL
        self._to_send: set[str] = set()  # The ids of the cases whose tests will run.
        self._never_send: set[str] = set()  # The ids of those that are marked to be skipped, or named by --deselect.
        self._last_case: CaseItem | None = None
        self._xfailed: set[str] = set()  # The ids of the failed cases that pytest has excused.
        self._has_whole_run_test = False
        self._prepared_run: Session | None = None
        self._run: LiveRun | None = None  # Set once the first case's test has started it.

    @cached_property
    def plan(self) -> Plan:
        with exit_on_usage_error():
            return plan(self._settings)

    @property
    def has_front(self) -> bool:
        return bool(self._settings.url) or self._url_comes_from_fixture

    @property
    def has_suite(self) -> bool:
        """A front, or a rule that must be checked, brings the bundled suite if no other is named."""
        settings = self._settings
        return bool(settings.suite or settings.guarantees or settings.require_clause) or self.has_front

    @property
    def _url_comes_from_fixture(self) -> bool:
        """Only --front-url outweighs the fixture."""
        return self._override.exists and not self._config.getoption("horde_url")

    def pytest_report_header(self) -> list[str]:
        if not (self.has_suite and self._settings.settings_file):
            return []
        return [log_safe(f"horde-conformance: settings from {self._settings.settings_file}")]

    def pytest_report_collectionfinish(self, items: list[pytest.Item]) -> list[str]:
        if not self.has_front or _cases_among(items) or self._config.get_verbosity() < 0:
            return []
        return ["horde-conformance: no case is selected, so the front is not checked"]

    def pytest_deselected(self, items: Sequence[pytest.Item]) -> None:
        prefixes = tuple(self._config.getoption("deselect") or ())
        self._never_send |= {item.case.id for item in _cases_among(items) if item.nodeid.startswith(prefixes)}

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        """Prepare the run before any test, so that a wrong setting is reported at once. This sends nothing."""
        option = self._config.getoption
        ends_at_collection_errors = session.testsfailed and not option("continue_on_collection_errors")
        if option("collectonly") or ends_at_collection_errors:
            return
        cases = _cases_among(session.items)
        self._never_send |= {item.case.id for item in cases if item.will_not_run()}
        to_send = {item.case.id for item in cases} - self._never_send
        if not to_send and self._required_clauses(cases):
            pytest.exit("--require-clause demands a rule, but none of its cases will run", returncode=2)
        if to_send and self._url_comes_from_fixture:
            self._take_url_from_fixture(session)
        if not to_send or option("setuponly"):
            return
        if not self._settings.url:
            self._end_if_skipping_would_look_like_a_pass(session)
            return
        refuse_xdist(self._config)
        with exit_on_usage_error():
            self._prepared_run = Session(self._plan_for(cases, to_send))
        self._to_send = to_send
        self._last_case = cases[-1]
        self._why_not_sent = "it was to be skipped when the run was planned"  # For a skip that does not come after all.

    def _plan_for(self, cases: list[CaseItem], to_send: set[str]) -> Plan:
        settings = self._settings.model_copy(update={"require_clause": self._required_clauses(cases)})
        keyword = self._config.getoption("keyword")
        whole = replace(self.plan, settings=settings, never_send=frozenset(self._never_send))
        return whole.only(to_send, because=f"-k {keyword!r}" if keyword else "pytest")

    def _required_clauses(self, cases: list[CaseItem]) -> tuple[str, ...]:
        """The flag always binds. The setting binds only the selected rules, so that one test can be run alone."""
        required = self._settings.require_clause
        if self._config.getoption("horde_require_clause") or not required:
            return required
        selected = {item.case.clause for item in cases}
        with exit_on_usage_error():
            return tuple(clause for clause in clause_ids(self.plan.catalogue, required) if clause in selected)

    def _take_url_from_fixture(self, session: pytest.Session) -> None:
        refuse_xdist(self._config)
        url = self._override.set_up(session)
        self._why_not_sent = self._override.skip_reason
        with exit_on_usage_error():
            self._settings = settings_for_url(self._config, self._settings, url or "")
            self.plan = plan(self._settings)

    def _end_if_skipping_would_look_like_a_pass(self, session: pytest.Session) -> None:
        has_only_cases = _cases_among(session.items) == session.items
        if has_only_cases or self._settings.guarantees or self._settings.require_clause:
            pytest.exit(self._why_not_sent, returncode=_INCONCLUSIVE if self._url_comes_from_fixture else 2)

    def run_case(self, item: CaseItem) -> None:
        """This is the body of a case's test."""
        if self._prepared_run is None or item.case.id not in self._to_send:
            pytest.skip(self._why_not_sent)
        if self._run is None:
            with exit_on_usage_error():
                self._run = LiveRun(self._config, self._prepared_run)
            item.session.addfinalizer(self._run.stop)  # It runs before the fixture stops the front.
        item.result = self._run.wait_for_result(item.case.id)
        if item.result.status == "inconclusive" and self._prepared_run.ended_early:
            item.session.shouldfail = "the run ended early"  # The tests that are left would repeat the reason.
        self._run.outcomes.report(item.result)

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
        if item is not self._last_case or self._run is None:
            return
        if problems := list(self._run.outcomes.unshown_problems()):
            item.session.items.append(WholeRunItem.from_parent(item.session, problems=problems))
            item.session.testscollected += 1
            self._has_whole_run_test = True

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """The tests decide the exit code, but a run that could not judge exits 3, as the command does."""
        if self._run is None:
            return
        self._run.stop()
        if session.exitstatus == 0 and self._has_whole_run_test:  # A hook has skipped it, but its problems stand.
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        if session.exitstatus != 0 and self._is_inconclusive(self._run.session):
            session.exitstatus = _INCONCLUSIVE

    def _is_inconclusive(self, run: Session) -> bool:
        results = run.finish()
        new_failures = {case.id for case in results.cases if is_new_failure(case, results)}
        if new_failures and new_failures <= self._xfailed:  # The run's own exit code knows nothing of marks.
            return not results.complete
        return run.exit_code() == _INCONCLUSIVE

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._run is None:
            return
        run = self._run.session
        report_folder = None if run.write_error else self._settings.out
        terminalreporter.section("horde-conformance")
        for line in console.short_summary(run.finish(), report_folder, self._config.get_verbosity() > 0):
            terminalreporter.line(line.text)
        if run.write_error:
            terminalreporter.line(f"error: {log_safe(str(run.write_error))}")


def _cases_among(items: Sequence[pytest.Item]) -> list[CaseItem]:
    return [item for item in items if isinstance(item, CaseItem)]
