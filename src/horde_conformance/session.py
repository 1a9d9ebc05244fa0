"""A run, from its plan to its written reports."""

import asyncio
import queue
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import urlsplit

from .cases.loader import Catalogue
from .cases.suites import bundled_folders
from .config.settings import KEY_VARIABLE, same_front
from .config.sources import ENV_PREFIX
from .engine.runner import Ending, Runner
from .errors import ReportError, UsageError
from .net.transport import THREAD, Connector, Transport, is_loopback, tls_context
from .plan import Plan, check_selection
from .report.baseline import Baseline
from .report.diff import Earlier, remember
from .report.files import Folder
from .report.writing import check_writable
from .results import CaseResult, Gate, Results, fails


@dataclass(frozen=True)
class Runtime:
    """The clock and the network."""

    new_loop: Callable[[], asyncio.AbstractEventLoop] = asyncio.new_event_loop
    connect: Connector | None = None


RUNTIME = Runtime()


class Session:
    """The engine runs in a thread of its own, so a caller may show results as they come, take signals, or be async."""

    def __init__(self, plan: Plan) -> None:
        settings = plan.settings
        if not settings.url:
            raise UsageError(f"no front to check: give its URL, or set {ENV_PREFIX}URL")
        check_selection(plan)
        _refuse_secrets_in_clear(plan)
        self.plan = plan
        self.baseline = Baseline(settings.baseline, may_be_new=settings.update_baseline) if settings.baseline else None
        self.write_error: ReportError | None = None
        tls = tls_context(settings.urls, settings.ca_bundle, settings.client_cert, settings.client_key)
        self._runner = Runner(plan, Transport(settings.urls, tls, RUNTIME.connect), self._arrive)
        self.exchanges = self._runner.store.recorder.exchanges
        self._folder = Folder(settings.out) if settings.out else None
        self._arrivals = queue.SimpleQueue[CaseResult | None]()
        self._ending = Future[Ending]()
        self._outcome = Future[Results]()

    def cautions(self) -> Iterator[str]:
        settings = self.plan.settings
        if settings.key and "authorization" in map(str.lower, settings.headers):
            yield f"--header replaces the Authorization header, so the front does not get {KEY_VARIABLE}."
        if settings.ignored_places:
            places = "; ".join(settings.ignored_places)
            yield f"Settings that belong to another URL are not used ({places})."

    def start(self) -> None:
        plan, settings = self.plan, self.plan.settings
        if self.baseline and settings.update_baseline:
            self._check_update(self.baseline)
        previous = (
            self._folder.begin(narrowed=bool(plan.left_out or settings.exit_first), partial=bool(plan.selection))
            if self._folder
            else None
        )
        threading.Thread(target=self._run, args=(previous,), name=THREAD, daemon=True).start()

    def results(self, patience: float | None = None) -> Iterator[CaseResult | None]:
        """Each result as it comes, or None after `patience` seconds. A case's later result replaces the earlier."""
        while not (self._outcome.done() and self._arrivals.empty()):
            try:
                yield self._arrivals.get(timeout=patience)
            except queue.Empty:
                yield None

    @property
    def ended_early(self) -> bool:
        return self._runner.ending is not None

    def interrupt(self, reason: str) -> None:
        self._end(Ending(reason, "Run again, or add --last-failed to judge only what is left."))

    def finish(self) -> Results:
        """Wait for the run's end. By then its reports are written, or `write_error` says why not."""
        return self._outcome.result()

    def exit_code(self) -> int:
        """A run that could not leave its reports is no pass."""
        return self.finish().exit_code or (3 if self.write_error else 0)

    def _check_update(self, baseline: Baseline) -> None:
        if baseline.target and not same_front(baseline.target, self.plan.shown_url):
            raise UsageError(
                f"--update-baseline: {baseline.path} was written for {baseline.target}; "
                "give this front a baseline of its own, or change `target` in the file if the front has moved"
            )
        check_writable(baseline.real_path.parent if baseline.path.is_symlink() else baseline.path.parent)

    def _end(self, ending: Ending) -> None:
        with suppress(InvalidStateError):
            self._ending.set_result(ending)

    def _arrive(self, result: CaseResult) -> None:
        self._arrivals.put(result)
        settings, known = self.plan.settings, self.baseline and result.id in self.baseline.reasons
        if settings.exit_first and fails(result.status, settings.strict) and not known:
            self._end(Ending("-x ended the run at the first failure", status="skip"))

    def _run(self, previous: Earlier | None) -> None:
        async def run() -> Results:
            return await self._runner.run(asyncio.wrap_future(self._ending))

        try:
            with asyncio.Runner(loop_factory=RUNTIME.new_loop) as loop:
                results = loop.run(run())
            self._conclude(results, previous)
            self._outcome.set_result(results)
        except BaseException as error:
            self._outcome.set_exception(error)
        finally:
            self._arrivals.put(None)

    def _conclude(self, results: Results, previous: Earlier | None) -> None:
        # The embedded front has a new port each time.
        if previous and (
            previous.run.target == results.run.target or (previous.run.reference and results.run.reference)
        ):
            remember(previous, results)
        results.gate = self._gate(self.baseline, results) if self.baseline else None
        try:
            if self._folder:
                self._folder.finish(results)
        except ReportError as error:
            self.write_error = error

    def _gate(self, baseline: Baseline, results: Results) -> Gate:
        not_written = ""
        if self.plan.settings.update_baseline and not results.complete:
            not_written = f"the run did not judge everything ({results.reason or '-x ended it'})"
        elif self.plan.settings.update_baseline:
            target = None if is_loopback(self.plan.settings.url) else self.plan.shown_url  # Local ports come and go.
            try:
                baseline.update(results, self._may_stay_in_baseline, target)
            except ReportError as error:
                self.write_error, not_written = error, str(error)
        return baseline.gate(results, self._may_stay_in_baseline).model_copy(update={"not_written": not_written})

    def _may_stay_in_baseline(self, case: str) -> bool:
        """Whether some run could give this case: one of this run's suites, a bundled suite, or an unplanned result."""
        unplanned = case.endswith(("[any-answer]", "[drift]"))
        return case in self.plan.catalogue.cases or unplanned or case in self._bundled_ids

    @cached_property
    def _bundled_ids(self) -> set[str]:
        return set(Catalogue(bundled_folders()).cases)


def _refuse_secrets_in_clear(plan: Plan) -> None:
    secret = _first_secret(plan)
    if plan.settings.allow_http or not secret:
        return
    for url in plan.settings.urls:
        if url.startswith("http:") and not is_loopback(url):
            raise UsageError(
                f"{secret} would go to {urlsplit(url).hostname} unencrypted; "
                "use https://, or add --allow-http if you trust the network"
            )


def _first_secret(plan: Plan) -> str | None:
    """In words, the first secret that the run would send."""
    if plan.settings.secret_keys:
        return "the API key"
    if plan.settings.header:
        return f"the header {next(iter(plan.settings.headers))}"
    if plan.case_secrets:
        case, _ = plan.case_secrets[0]
        return f"the key or a header of the case {case.id}"
    return None
