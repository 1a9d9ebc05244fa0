"""A run from loaded cases to written reports. The command and the pytest plugin are doors to this."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress

from . import bundled
from .cases.expansion import Case
from .cases.loader import Suite
from .engine.runner import Runner
from .errors import UsageError
from .report import files
from .report.baseline import Baseline
from .report.diff import changes
from .results import CaseResult, Comparison, Gate, Results, Run, read_results
from .settings import Settings
from .text import count


class Session:
    """The engine runs in its own thread, so that a door can show results as they arrive and take signals."""

    def __init__(self, settings: Settings, suite: Suite, cases: list[Case], on_result: Callable[[CaseResult], None]):
        self.settings = settings
        self.baseline = Baseline(settings.baseline, may_be_new=settings.update_baseline) if settings.baseline else None
        self.runner = Runner(settings, suite.clauses, cases, on_result)
        self.outcome = Future[Results]()
        self._suite = suite
        self._selection = _selection(suite, cases)
        self._interrupt = Future[str]()
        self._previous: Results | None = None

    def start(self) -> None:
        with suppress(UsageError):
            self._previous = read_results(self.settings.out / files.RESULTS)
        files.clear(self.settings.out)
        threading.Thread(target=self._run, daemon=True).start()

    def _run(self) -> None:
        async def run() -> Results:
            return await self.runner.run(asyncio.wrap_future(self._interrupt))

        try:
            self.outcome.set_result(asyncio.run(run()))
        except BaseException as error:
            self.outcome.set_exception(error)

    def interrupt(self, reason: str) -> None:
        with suppress(InvalidStateError):
            self._interrupt.set_result(reason)

    def finish(self) -> Results:
        """Wait for the engine, and write the reports."""
        results = self.outcome.result()
        results.run.selection = self._selection
        if (previous := self._previous) and _same_target(previous.run, results.run):
            results.previous = Comparison(started=previous.run.started, changes=changes(previous, results))
        try:
            results.gate = self._gate(self.baseline, results) if self.baseline else None
        finally:  # A baseline that cannot be written must not cost the run its reports.
            files.write_run(results, self.settings.out)
        return results

    def _gate(self, baseline: Baseline, results: Results) -> Gate:
        ids = set(self._suite.cases)
        if not self._suite.covers_bundled:  # A baseline for the bundled suites stays whole when only some files run.
            ids.update(Suite([bundled.SUITES]).cases)
        if self.settings.update_baseline and results.complete:
            baseline.update(results, ids)
        return baseline.gate(results, ids)


def _same_target(run: Run, other: Run) -> bool:
    """The embedded front has a new port each time."""
    return run.target == other.target or bool(run.reference and other.reference)


def _selection(suite: Suite, cases: list[Case]) -> str:
    if not suite.covers_bundled:
        return f"{count(len(cases), 'case')} from {count(len(suite.files), 'file')} ran in place of the bundled suites"
    return f"{len(cases):,} of {count(len(suite.cases), 'case')} were selected" if len(cases) < len(suite.cases) else ""
