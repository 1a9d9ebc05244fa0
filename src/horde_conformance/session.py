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
from .results import CaseResult, Comparison, Results, read_results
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
            self._previous = _without_exchanges(read_results(self.settings.out / files.RESULTS))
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
        previous = self._previous
        if previous and (
            previous.run.target == results.run.target or (previous.run.reference and results.run.reference)
        ):
            results.previous = Comparison(started=previous.run.started, changes=changes(previous, results))
        if self.baseline:
            # A baseline written for the bundled suites stays whole when only some files run.
            ids = self._suite.cases.keys() | Suite([bundled.SUITES]).cases.keys()
            if self.settings.update_baseline and results.complete:
                self.baseline.update(results, ids)
            results.gate = self.baseline.gate(results, ids)
        files.write_run(results, self.settings.out)
        return results


def _without_exchanges(results: Results) -> Results:
    return results.model_copy(update={"exchanges": []})


def _selection(suite: Suite, cases: list[Case]) -> str:
    if not suite.covers_bundled:
        return f"{count(len(cases), 'case')} from {count(len(suite.files), 'file')} ran in place of the bundled suites"
    return f"{len(cases):,} of {count(len(suite.cases), 'case')} were selected" if len(cases) < len(suite.cases) else ""
