"""A run, from its plan to its written reports."""

import asyncio
import queue
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass

from ..baseline import upstream
from ..bugs import FailedRequest
from ..config.settings import Settings
from ..errors import ReportError
from ..front.transport import THREAD, Connector, Transport, tls_context
from ..report.activity import Activity
from ..report.files import Folder
from ..report.found import failure_of
from ..results import CaseResult, Results, fails
from .describe import planned_run
from .ending import Ending
from .gate import BaselineGate
from .plan import Plan
from .preflight import check_plan
from .runner import Runner


@dataclass(frozen=True)
class Runtime:
    """The event loop, with its clock, and the network that a run uses. Tests replace them."""

    new_loop: Callable[[], asyncio.AbstractEventLoop] = asyncio.new_event_loop
    connect: Connector | None = None


RUNTIME = Runtime()


def transport_for(settings: Settings) -> Transport:
    tls = tls_context(settings.urls, settings.ca_bundle, settings.client_cert, settings.client_key)
    return Transport(settings.urls, tls, RUNTIME.connect)


class Session:
    """One run of a plan.

    It runs in a thread of its own, so a caller may show results as they come, take signals, or be async.
    """

    def __init__(self, plan: Plan) -> None:
        check_plan(plan)
        settings = plan.settings
        self.write_error: ReportError | None = None
        # These four pass between the caller's thread and the run's.
        self._case_results = queue.SimpleQueue[CaseResult | None]()
        self._announcements = queue.SimpleQueue[str]()
        self._early_ending = Future[Ending]()
        self._final_results = Future[Results]()
        self._gate = BaselineGate(plan, settings.baseline) if settings.baseline else None
        self.plan = self._gate.plan_with_reproductions() if self._gate else plan
        self.planned_run = planned_run(self.plan)
        self._surely_new: set[str] = set()  # The failed cases that the baseline cannot excuse.
        transport = transport_for(settings)
        self._runner = Runner(self.plan, transport, self._on_result, self._announcements.put)
        self.exchanges = self._runner.ledger.recorder.exchanges
        self._folder = Folder(settings.out) if settings.out else None

    def start(self) -> None:
        """Take the output folder, and start the run's thread."""
        if self._gate:
            self._gate.check_update()
        if self._folder:
            self._folder.begin()
        threading.Thread(target=self._run, name=THREAD, daemon=True).start()

    def results(self, timeout: float | None = None) -> Iterator[CaseResult | None]:
        """Yield each case's result as it comes, until the run is over. A case's later result replaces the earlier.

        None is yielded whenever `timeout` seconds pass without a result, and may also come last.
        """
        while not (self.is_finished and self._case_results.empty()):
            try:
                yield self._case_results.get(timeout=timeout)
            except queue.Empty:
                yield None

    def announcements(self) -> Iterator[str]:
        """Yield the sentences that the user should see at once, and has not been given yet."""
        while not self._announcements.empty():
            yield self._announcements.get()

    @property
    def ended_early(self) -> bool:
        return self._runner.ending is not None

    @property
    def activity(self) -> Activity:
        return self._runner.activity

    @property
    def is_finished(self) -> bool:
        return self._final_results.done()

    def is_new_failure(self, case: CaseResult) -> bool:
        """Return whether the case has failed in a way that the baseline surely does not excuse."""
        return case.id in self._surely_new

    def is_known_failure(self, failed: CaseResult) -> bool:
        """Return whether the baseline excuses the case. Unless the failure is surely new, wait for the run's end."""
        if self.is_new_failure(failed):
            return False
        gate = self.finish().gate
        return gate is not None and failed.id not in gate.new

    def interrupt(self, reason: str) -> None:
        """Ask the run to stop. It still retires own workers, cancels jobs and writes the reports: see `finish`."""
        self._end_early(Ending(reason, "Run again, or add --last-failed to judge only what is left."))

    def interrupt_by_signal(self, signal_name: str) -> None:
        self.interrupt(f"the run was interrupted ({signal_name})")

    def stop_after_failure(self) -> None:
        """Ask the run to stop as -x does. The user wants that, so the cases that are left are skipped."""
        self._end_early(Ending("-x ended the run at the first failure", status="skip"))

    def finish(self) -> Results:
        """Wait for the run's end, and return its results. By then the reports are written, or `write_error` is set."""
        return self._final_results.result()

    def exit_code(self) -> int:
        """Wait for the run's end, and return its exit code. A run that could not leave its reports is no pass."""
        code = self.finish().exit_code
        if code == 0 and self.write_error:
            return 3
        return code

    def _end_early(self, ending: Ending) -> None:
        with suppress(InvalidStateError):  # The first reason to end stands.
            self._early_ending.set_result(ending)

    def _on_result(self, result: CaseResult, failures: list[FailedRequest]) -> None:
        settings = self.plan.settings
        if fails(result.status, settings.strict) and not self._may_be_excused(failures or [failure_of(result)]):
            self._surely_new.add(result.id)
            if settings.exit_first:
                self.stop_after_failure()
        self._case_results.put(result)

    def _may_be_excused(self, failures: list[FailedRequest]) -> bool:
        return self._gate is not None and self._gate.may_excuse(failures)

    def _run(self) -> None:
        """Do the whole run, in the run's thread. An error is handed to whoever calls `finish`."""
        try:
            with asyncio.Runner(loop_factory=RUNTIME.new_loop) as loop:
                results = loop.run(self._run_plan())
            self._hand_over_conclusions(results)
            self._write(results)
            self._final_results.set_result(results)
        except BaseException as error:
            self._final_results.set_exception(error)
        finally:
            self._case_results.put(None)  # Wakes a caller that waits in `results`.

    async def _run_plan(self) -> Results:
        return await self._runner.run(asyncio.wrap_future(self._early_ending))

    def _hand_over_conclusions(self, results: Results) -> None:
        """Give the caller each result that only the end of the run has brought, or has changed."""
        self.exchanges = results.exchanges
        earlier = self._runner.ledger.cases
        for result in results.cases:
            if result.id not in earlier or earlier[result.id].record is not result:
                self._case_results.put(result)

    def _write(self, results: Results) -> None:
        """Add the baseline's gate to `results`, and write the reports."""
        if self._gate:
            results.gate = self._gate.apply(results)
            self.write_error = self._gate.write_error
        upstream.point_out_known_bugs(results)
        if self._folder:
            try:
                self._folder.finish(results)
            except ReportError as error:
                self.write_error = error
