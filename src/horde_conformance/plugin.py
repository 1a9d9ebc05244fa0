"""The pytest plugin: each case is an item. The engine sends ahead, and an item waits for its own result."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from . import api, bundled
from .cases.steps import Case
from .cases.suites import BUILTIN, DEFAULT, is_case_file
from .config.settings import Settings, flag, options
from .config.sources import ENV_PREFIX, STANDING_UPDATE, read_settings
from .errors import UsageError
from .plan import Plan, plan
from .report import console
from .results import CaseResult, Run
from .session import Session
from .signals import Signals
from .text import log_safe

_PYTESTS_OWN = ("strict", "verbose", "exit_first", "last_failed")
_CLASHES = {"timeout": "timeout", "profile": "profiling"}  # An option, and the plugin that has one of that name.
_NO_URL = f"no front to check: give --front-url, or set {ENV_PREFIX}URL"


class WireWarning(UserWarning):
    """The rule holds, but a detail differs from AI Horde's own front."""


@pytest.fixture
def horde_reference_front(request: pytest.FixtureRequest) -> Iterator[api.ReferenceFront]:
    """The reference front. An indirect parameter names a fault, or holds the keywords of `reference_front`."""
    parameter = getattr(request, "param", None)
    with api.reference_front(**parameter if isinstance(parameter, dict) else {"fault": parameter}) as front:
        yield front


def pytest_addoption(parser: pytest.Parser, pluginmanager: pytest.PytestPluginManager) -> None:
    group = parser.getgroup("horde-conformance")
    group.addoption("--front-url", dest="horde_url", metavar="URL", help="the front to check")
    for name, arguments in options():
        if name not in _PYTESTS_OWN:
            taken = name in _CLASHES and any(_CLASHES[name] in each for each, _ in pluginmanager.list_name_plugin())
            group.addoption(flag(f"front_{name}" if taken else name), dest=f"horde_{name}", **arguments)


def pytest_configure(config: pytest.Config) -> None:
    given = {name: config.getoption(f"horde_{name}", None) for name in ("url", *dict(options()))}
    with _as_usage_error():
        on_command_line = flag("update_baseline") in config.invocation_params.args
        if given["update_baseline"] and not on_command_line:
            raise UsageError(f"addopts: {STANDING_UPDATE}")
        settings = read_settings(given | {"strict": config.getini("strict") or None}, os.environ)
    roots = {argument: root for argument in config.args if (root := _case_root(config, argument))}
    if (
        given["suite"] or os.environ.get(f"{ENV_PREFIX}SUITE", "").strip()
    ):  # These name the cases, in the arguments' place.
        others = [] if given["suite"] else [each for each in config.args if each not in roots]
        config.args = [*others, *(each for each in settings.suite if not each.startswith(BUILTIN))]
    elif roots and (config.args_source is config.ArgsSource.ARGS or not settings.suite):
        settings = settings.model_copy(update={"suite": tuple(map(str, roots.values()))})
    if settings.url or settings.suite:
        if settings.url and (config.getoption("numprocesses", None) or config.getoption("tx", None)):
            raise pytest.UsageError("the suites share one job budget and one pace: drop -n, and use --concurrency")
        config.pluginmanager.register(Conformance(config, settings))


def _case_root(config: pytest.Config, argument: str) -> Path | None:
    path = (config.invocation_params.dir / argument.partition("::")[0]).resolve()
    path = path / "suites" if path == config.rootpath else path
    files = list(path.rglob("*")) if path.is_dir() else [path]
    # In a folder of Python tests, YAML is their data.
    holds_cases = path.exists() and any(map(is_case_file, files)) and not any(file.match("test_*.py") for file in files)
    return path if holds_cases else None


@contextmanager
def _as_usage_error() -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        pytest.exit(log_safe(str(error)), returncode=2)


class Conformance:
    def __init__(self, config: pytest.Config, settings: Settings) -> None:
        self.config = config
        self.settings = settings
        self.session: Session | None = None
        self._collected: set[Path] = set()
        self._arrived: dict[str, CaseResult] = {}
        self._waiting: set[str] = set()  # The cases whose items have not run yet.

    @cached_property
    def plan(self) -> Plan:
        with _as_usage_error():
            return plan(self.settings)

    @cached_property
    def _cases_by_file(self) -> dict[Path, list[Case]]:
        files: dict[Path, list[Case]] = {}
        for case in self.plan.catalogue.cases.values():
            files.setdefault(case.path, []).append(case)
        return {path.resolve(): cases for path, cases in files.items()}

    def pytest_report_header(self) -> list[str]:
        return [log_safe(f"horde-conformance: settings from {path}") for path in [self.settings.settings_file] if path]

    def pytest_collection(self) -> None:
        self._cases_by_file  # noqa: B018 (A bad file ends the run here, with one message.)

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
        if cases := self._cases_by_file.get(file_path.resolve()):
            self._collected.add(file_path.resolve())
            return self._case_file(parent, file_path, cases)
        return None

    def _case_file(self, parent: pytest.Collector, path: Path, cases: list[Case]) -> pytest.Collector:
        """pytest gives a file outside its root an empty id. Its items' ids would then begin with `::`, a CI command."""
        name = CaseFile.from_parent(parent, path=path, cases=cases, plugin=self).nodeid or path.name
        return CaseFile.from_parent(parent, path=path, nodeid=log_safe(name), cases=cases, plugin=self)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, session: pytest.Session, items: list[pytest.Item]) -> None:
        """Add the files that lie outside pytest's arguments, as the bundled ones do, before -k has its say."""
        for path, cases in self._cases_by_file.items():
            if path not in self._collected:
                name = (
                    f"{DEFAULT}/{path.relative_to(bundled.SUITES)}"
                    if path.is_relative_to(bundled.SUITES)
                    else path.name
                )
                items += session.genitems(
                    CaseFile.from_parent(session, path=path, nodeid=log_safe(name), cases=cases, plugin=self)
                )
        chosen = {case.id for case in self.plan.cases}
        dropped = {item for item in items if isinstance(item, CaseItem) and item.case.id not in chosen}
        self.config.hook.pytest_deselected(items=list(dropped))
        items[:] = [item for item in items if item not in dropped]

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        self._waiting = {item.case.id for item in session.items if isinstance(item, CaseItem)}
        has_tests = len(self._waiting) < len(session.items)
        if (
            self.config.getoption("collectonly")
            or session.testsfailed
            or (has_tests and not (self._waiting and self.settings.url))
        ):
            return
        keyword = self.config.getoption("keyword")
        with _as_usage_error():
            if not self.settings.url:
                raise UsageError(_NO_URL)
            started = Session(self.plan.only(self._waiting, f"-k {keyword!r}" if keyword else "pytest's arguments"))
            for caution in started.cautions():
                self.config.get_terminal_writer().line(log_safe(f"warning: {caution}"))
            started.start()
        self.session, signals = started, Signals()
        signals.send_to()
        self.config.add_cleanup(signals.restore)

    def result_of(self, case: Case) -> CaseResult:
        """The last item also waits for the run's closing checks."""
        assert self.session is not None
        self._waiting.discard(case.id)
        arrivals = self.session.results()
        while not (self._waiting and case.id in self._arrived):
            if (result := next(arrivals, False)) is False:
                self.session.finish()  # Raises the engine's error, if there was one.
                break
            self._arrived |= {result.id: result} if isinstance(result, CaseResult) else {}
        return self._arrived[case.id]

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self.session:
            self.session.interrupt("pytest stopped before this case was judged")
            if self.session.exit_code() or all(isinstance(item, CaseItem) for item in session.items):
                session.exitstatus = self.session.exit_code()

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self.session:
            results, error = self.session.finish(), self.session.write_error
            terminalreporter.section("horde-conformance")
            for line in (
                *console.clause_lines(results),
                *console.warning_lines(results),
                *console.verdict(results, None if error else self.settings.out),
            ):
                terminalreporter.line(line.text)
            if error:
                terminalreporter.line(f"error: {log_safe(str(error))}")


class CaseFile(pytest.File):
    def __init__(self, *, cases: list[Case], plugin: Conformance, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._cases = cases
        self._plugin = plugin

    def collect(self) -> Iterator[pytest.Item]:
        for case in self._cases:
            yield CaseItem.from_parent(self, name=log_safe(case.id), case=case, plugin=self._plugin)


class CaseItem(pytest.Item):
    def __init__(self, *, case: Case, plugin: Conformance, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.case = case
        self._plugin = plugin
        self.extra_keyword_matches.add(case.clause)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.case.line - 1, self.name

    def runtest(self) -> None:
        if (session := self._plugin.session) is None:
            pytest.skip(_NO_URL)
        result, settings = self._plugin.result_of(self.case), session.plan.settings
        reason = log_safe(result.reason)
        if result.status == "skip":
            pytest.skip(reason)
        if result.status == "inconclusive":
            if session.ended_early and all(isinstance(item, CaseItem) for item in self.session.items):
                self.session.shouldfail = "the run ended early"
            pytest.fail(f"inconclusive: {reason}", pytrace=False)
        if result.status == "warn" and not settings.strict:
            warnings.warn(WireWarning(reason), stacklevel=1)
        elif result.status != "pass":
            if session.baseline and (settings.update_baseline or result.id in session.baseline.reasons):
                pytest.xfail(f"in the baseline: {reason}")
            rule = session.plan.redact.own_text(session.plan.catalogue.clauses[self.case.clause].rule)
            files = {
                name: str(path)
                for name in ("ca_bundle", "client_cert", "client_key")
                if (path := getattr(settings, name))
            }
            run = Run.model_validate(files | {"own_workers": settings.own_workers})
            lines = console.explain(result, rule, session.exchanges, run, settings.out)
            pytest.fail("\n".join([reason, *(line.text for line in lines)]), pytrace=False)
