"""The pytest door: each case is an item. The engine sends ahead, and an item waits for its own result."""

import os
import signal
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from .cases.expansion import Case
from .cases.loader import Suite, is_case_file
from .cases.selection import select
from .errors import UsageError
from .report import console
from .results import CaseResult, Results
from .session import Session
from .settings import flag, options, read_settings
from .text import printable


class WireWarning(UserWarning):
    """The ADR holds, but a detail differs from AI Horde's front."""


def pytest_addoption(parser: pytest.Parser, pluginmanager: pytest.PytestPluginManager) -> None:
    group = parser.getgroup("horde-conformance")
    group.addoption("--front-url", dest="horde_url", metavar="URL", help="the front to check")
    for name, arguments in options():
        if name == "timeout" and pluginmanager.has_plugin("timeout"):
            group.addoption("--front-timeout", dest="horde_timeout", **arguments)
        elif name != "strict":  # pytest's own --strict serves.
            group.addoption(flag(name), dest=f"horde_{name}", **arguments)


def pytest_configure(config: pytest.Config) -> None:
    if suites := config.getoption("horde_suite"):
        config.args = list(suites)
    if roots := list(_case_roots(config)):
        if config.getoption("numprocesses", None) or config.getoption("tx", None):
            raise pytest.UsageError("the suites share one job budget and one pace: drop -n, and use --concurrency")
        config.pluginmanager.register(Conformance(config, roots))


def _case_roots(config: pytest.Config) -> Iterator[Path]:
    for argument in config.args:
        path = (config.invocation_params.dir / argument.partition("::")[0]).resolve()
        path = path / "suites" if path == config.rootpath else path
        files = list(path.rglob("*")) if path.is_dir() else [path]
        # In a folder of Python tests, YAML is their data.
        if path.exists() and any(map(is_case_file, files)) and not any(file.match("test_*.py") for file in files):
            yield path


@contextmanager
def _as_usage_error() -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        pytest.exit(printable(str(error)), returncode=2)


class Conformance:
    def __init__(self, config: pytest.Config, roots: list[Path]) -> None:
        self.config = config
        self.roots = roots
        self.session: Session | None = None
        self.results: Results | None = None
        self._arrived: dict[str, CaseResult] = {}
        self._due: set[str] = set()  # The cases whose items have not run yet.
        self._news = threading.Condition()

    @cached_property
    def suite(self) -> Suite:
        return Suite(self.roots)

    @cached_property
    def _cases_by_file(self) -> dict[Path, list[Case]]:
        files: dict[Path, list[Case]] = {}
        for case in self.suite.cases.values():
            files.setdefault(case.path, []).append(case)
        return files

    def pytest_collection(self) -> None:
        with _as_usage_error():
            self._cases_by_file  # noqa: B018 (A bad file ends the run here, with one message.)

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
        cases = self._cases_by_file.get(file_path) or self._cases_by_file.get(file_path.resolve())
        return CaseFile.from_parent(parent, path=file_path, cases=cases, door=self) if cases else None

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        only, skipped = (self.config.getoption(f"horde_{name}") or () for name in ("clause", "skip_clause"))
        with _as_usage_error():
            chosen = {case.id for case in select(self.suite, only, skipped)}
        dropped = {item for item in items if isinstance(item, CaseItem) and item.case.id not in chosen}
        self.config.hook.pytest_deselected(items=list(dropped))
        items[:] = [item for item in items if item not in dropped]

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        if self.config.getoption("collectonly") or session.testsfailed:
            return
        given = {name: self.config.getoption(f"horde_{name}", None) for name in ("url", *dict(options()))}
        with _as_usage_error():
            settings = read_settings(given | {"strict": self.config.getini("strict") or None}, os.environ)
            chosen = {item.case.id for item in session.items if isinstance(item, CaseItem)}
            cases = [case for case in select(self.suite, settings.clause, settings.skip_clause) if case.id in chosen]
            if not cases:
                raise UsageError("nothing selected: no case matches the filters")
            for caution in settings.cautions():
                self.config.get_terminal_writer().line(f"warning: {caution}")
            started = Session(settings, self.suite, cases, self._arrive)
            started.start()
        self.session, self._due = started, {case.id for case in cases}
        started.outcome.add_done_callback(lambda _: self._arrive(None))
        signal.signal(signal.SIGTERM, signal.default_int_handler)

    def _arrive(self, result: CaseResult | None) -> None:
        with self._news:
            self._arrived |= {result.id: result} if result else {}
            self._news.notify_all()

    def result_of(self, case: Case) -> CaseResult:
        assert self.session is not None
        outcome = self.session.outcome
        self._due.discard(case.id)
        with self._news:  # The last item also waits for the engine's closing control.
            self._news.wait_for(lambda: (self._due and case.id in self._arrived) or outcome.done())
        if case.id not in self._arrived:
            outcome.result()  # Raises the engine's error.
        return self._arrived[case.id]

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self.session:
            self.session.interrupt("pytest stopped before this case was judged")
            with _as_usage_error():
                self.results = self.session.finish()
            if self.results.exit_code or all(isinstance(item, CaseItem) for item in session.items):
                session.exitstatus = self.results.exit_code

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self.session and self.results:
            terminalreporter.section("horde-conformance")
            for line in (
                *console.clause_lines(self.results),
                *console.verdict(self.results, self.session.settings.out),
            ):
                terminalreporter.line(line.text)


class CaseFile(pytest.File):
    def __init__(self, *, cases: list[Case], door: Conformance, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._cases = cases
        self._door = door

    def collect(self) -> Iterator[pytest.Item]:
        for case in self._cases:
            yield CaseItem.from_parent(self, name=printable(case.id), case=case, door=self._door)


class CaseItem(pytest.Item):
    def __init__(self, *, case: Case, door: Conformance, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.case = case
        self._door = door
        self.extra_keyword_matches.add(case.clause)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.case.line - 1, self.name

    def runtest(self) -> None:
        result, session = self._door.result_of(self.case), self._door.session
        assert session is not None
        settings, reason = session.settings, printable(result.reason)
        if result.status == "skip":
            pytest.skip(reason)
        if result.status == "inconclusive":
            if session.runner.ended_early:
                self.session.shouldfail = "the run ended early"
            pytest.fail(f"inconclusive: {reason}", pytrace=False)
        if result.status == "warn" and not settings.strict:
            warnings.warn(WireWarning(reason), stacklevel=1)
        elif result.status != "pass":
            if session.baseline and (settings.update_baseline or result.id in session.baseline.reasons):
                pytest.xfail(f"in the baseline: {reason}")
            rule = self._door.suite.clauses[self.case.clause].rule
            lines = console.explain(result, rule, session.runner.exchanges, settings.ca_bundle, settings.out)
            pytest.fail("\n".join([reason, *(line.text for line in lines)]), pytrace=False)
