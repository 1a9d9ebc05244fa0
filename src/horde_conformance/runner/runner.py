"""One run, from discovering the front to its results, however it ends."""

import asyncio
import logging
import os
import platform
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from datetime import UTC, datetime
from typing import Any, NamedTuple

from .. import __version__
from ..cases.limits import CaseError
from ..cases.suites import DEFAULT
from ..front.client import Client
from ..front.limits import CLEAN_UP, CLEAN_UP_WHEN_INTERRUPTED, extra_seconds_for_clean_up
from ..front.startup import Startup
from ..front.throttle import now
from ..front.transport import Transport
from ..judge.answer import Transcript
from ..judge.exceptions import Interruption
from ..judge.outage import Outage
from ..judge.result import TrialResult
from ..judge.symptoms import Rulebook
from ..report.activity import Activity
from ..results import CaseResult, Results, Run, Status
from ..search.case_secrets import CaseSecrets
from ..search.drawing import Drawing
from ..search.target import Target, discover
from ..support.text import count
from ..workers.errors import ANOTHER_RUN, AnotherRun
from ..workers.own import OwnWorkers
from ..workers.pool import WorkerPool
from ..workers.volunteers import Volunteers
from .plan import Plan
from .review import Review
from .scheduler import NO_MODEL, Scheduler
from .store import ResultStore

REPLAY = "Check the URL and the deployment with the curl line below. Once that is answered rightly, run again."
INTERNAL_ERROR = "a fault in horde-conformance itself; please report it"


class Ending(NamedTuple):
    """Why a run ends before its checks are done."""

    reason: str
    advice: str = ""
    at: Transcript | None = None  # The request that shows the reason, or that was still open.
    status: Status = "inconclusive"  # Of the cases that are left.


class Runner:
    """`on_result` gets each case's result as it comes, and `announce` each sentence that cannot wait for the end."""

    def __init__(
        self,
        plan: Plan,
        transport: Transport,
        on_result: Callable[[CaseResult], None],
        announce: Callable[[str], None],
    ) -> None:
        self._rulebook = Rulebook(plan.catalogue)
        self.store = ResultStore(plan, self._rulebook, on_result)
        self.ending: Ending | None = None
        self._plan = plan
        self._settings = plan.settings
        self._secrets = CaseSecrets(plan, os.environ)
        self._client = Client(plan.settings, transport, plan.max_jobs)
        self._pool: WorkerPool = OwnWorkers(self._client) if plan.settings.own_workers else Volunteers(self._client)
        self._client.watcher = self._pool
        self._startup = Startup(self._client, lambda sentence: announce(self.store.recorder.text(sentence)))
        # These exist once the front has been discovered.
        self._target: Target | None = None
        self._scheduler: Scheduler | None = None
        self._review: Review | None = None

    async def run(self, interrupt: asyncio.Future[Ending]) -> Results:
        """Run the plan until it is done, its deadline comes, or `interrupt` gets a result. Then clean up."""
        started_at = datetime.now(UTC)
        clock_at_start = now()
        self._store_planned_skips()
        drawing = Drawing(self._plan)
        if self._settings.wait and self._plan.runnable:  # This does not count against the deadline.
            await _first_of(asyncio.create_task(self._startup.wait_for_front()), interrupt)
        work = asyncio.create_task(self._work(drawing))
        await _first_of(work, interrupt, timeout=self._settings.deadline)
        self.ending = work.result() if work.done() else self._ending_from_outside(interrupt)
        drawing.cancel()
        work.cancel()
        await self._clean_up(interrupt)

        review_error = await self._catch_ending(self._review_history())
        self.ending = self.ending or review_error
        if self.ending:
            self.store.fill_gaps(self.ending.status, self.ending.reason)
        failure = self._unwanted_ending()
        return self.store.close(self._describe(started_at, now() - clock_at_start), failure.reason if failure else "")

    @property
    def activity(self) -> Activity:
        """What the run's traffic is doing. Another thread may read this while the run lasts."""
        limits = self._client.limits
        throttled = Counter(dict(self._client.throttled)) + Counter({429: self._pool.throttled})
        return Activity(
            requests=self._client.requests + self._pool.requests,
            throttled=dict(throttled),
            is_backing_off=limits.backoff.is_holding_back,
            keeping_to=limits.option_that_holds_back(),
            front_is_down_because=self.store.recorder.text(self._startup.waiting_because),
        )

    def _store_planned_skips(self) -> None:
        for case in self._plan.cases:
            if skip := self._plan.skip_of(case):
                self.store.add(case, TrialResult.not_judged(skip))

    async def _work(self, drawing: Drawing) -> Ending | None:
        """Return why the run ended early, or None if it did not."""
        if not self._plan.runnable:
            return None
        ending = await self._catch_ending(self._run_cases(drawing))
        # This comes after an early end too: it may find jobs to count, or that another run has caused that end.
        ending_at_finish = await self._catch_ending(self._pool.finish())
        if ending_at_finish and ending_at_finish.reason == ANOTHER_RUN:
            return ending_at_finish
        if ending is None and self._target and not self._target.has_model:
            return Ending(NO_MODEL, "Add --own-workers, with --native-url and a key.")
        return ending or ending_at_finish

    async def _run_cases(self, drawing: Drawing) -> None:
        plan, client = self._plan, self._client
        if plan.settings.own_workers:
            await self._startup.check_health()
        self._target = await discover(client, plan.catalogue, self._pool)
        self.store.identities.base_request = self._target.base
        self.store.recorder.model = self._target.model if self._target.has_model else None
        self._review = Review(plan, self._rulebook, client.history, self._target, self.store)
        self._scheduler = Scheduler(plan, self._rulebook, client, self._target, drawing, self.store, self._secrets)
        await self._scheduler.run()

    async def _review_history(self) -> None:
        if self._review:
            self._review.run()

    async def _catch_ending(self, work: Awaitable[None]) -> Ending | None:
        """Await `work`, and return what it raised as an ending. A traceback would exit 1, which blames the front."""
        try:
            await work
        except Exception as raised:
            errors = list(_leaves(raised))
            for error in errors:
                self._withdraw_results_after(error)
            return _ending_for(errors)
        return None

    def _withdraw_results_after(self, error: BaseException) -> None:
        if isinstance(error, Outage):
            self.store.withdraw(error.cases, error.reason, error.answer)
        elif isinstance(error, AnotherRun):
            cases = [case.id for case in self._plan.runnable if case.is_for_backend or "own-workers" in case.needs]
            self.store.withdraw(cases, error.reason)

    def _ending_from_outside(self, interrupt: asyncio.Future[Ending]) -> Ending:
        if interrupt.done():
            ending = interrupt.result()
        else:
            reason = f"the run reached its deadline of {self._settings.deadline:g} s"
            ending = Ending(reason, "Raise --deadline, or select less.")
        return ending._replace(at=self._client.oldest_unanswered())

    async def _clean_up(self, interrupt: asyncio.Future[Ending]) -> None:
        """Cancel our native jobs and retire our workers. An interrupt, before or meanwhile, leaves little time."""
        extra = extra_seconds_for_clean_up(self._settings)
        seconds = extra + (CLEAN_UP_WHEN_INTERRUPTED if interrupt.done() else CLEAN_UP)
        closing = asyncio.gather(self._pool.close(seconds), self._client.close(seconds))
        await _first_of(closing, interrupt)
        await _first_of(closing, timeout=extra + CLEAN_UP_WHEN_INTERRUPTED)
        leftovers = asyncio.all_tasks() - {asyncio.current_task()}
        for task in leftovers:
            task.cancel()
        await asyncio.gather(closing, *leftovers, return_exceptions=True)
        await self._client.transport.close()

    def _unwanted_ending(self) -> Ending | None:
        """Return the ending, unless it is the one that the user asked for with -x."""
        return self.ending if self.ending and self.ending.status == "inconclusive" else None

    def _describe(self, started_at: datetime, seconds: float) -> Run:
        plan, settings, recorder = self._plan, self._settings, self.store.recorder
        failure = self._unwanted_ending()
        ended_at_first_failure = self.ending is not None and failure is None
        jobs = self._client.budget.spent
        activity = self.activity
        paths = {name: getattr(settings, name) for name in ("ca_bundle", "client_cert", "client_key", "settings_file")}
        return Run(
            target=plan.shown_url,
            native_url=settings.native_url and plan.redact.in_path(settings.native_url),
            reference=settings.reference,
            model=recorder.model and recorder.own_text(recorder.model),
            harness=__version__,
            python=platform.python_version(),
            started=started_at.isoformat(timespec="seconds"),
            seconds=round(seconds, 2),
            seed=settings.seed,
            examples=settings.examples,
            strength=settings.strength,
            suite=tuple(map(recorder.own_text, settings.suite or [DEFAULT])),
            without_option=settings.without_option,
            deployment=settings.deployment,
            strict=settings.strict,
            selection=plan.selection or ("-x ended it at the first failure" if ended_at_first_failure else ""),
            narrowed=bool(plan.left_out) or ended_at_first_failure,
            suites=plan.suites,
            variables=plan.variables,
            requests=activity.requests,
            throttled=sum(activity.throttled.values()),
            rate=settings.rate,
            max_rate=settings.max_rate,
            paced_seconds=round(self._client.limits.pace.seconds_waited, 1),
            jobs_created=jobs.created,
            jobs_uncertain=jobs.uncertain,
            max_jobs=self._client.budget.limit,
            notes=[recorder.text(note) for note in self._notes()],
            ended_early=self.ending is not None,
            ended_at=recorder.exchange(failure.at) if failure and failure.at else None,
            advice=failure.advice if failure else "",
            own_workers=settings.own_workers,
            guarantees=plan.catalogue.guarantees,
            tls_name=settings.tls_name,
            serve_again=settings.serve_again,
            **{name: recorder.own_text(str(path)) for name, path in paths.items() if path},
        )

    def _notes(self) -> Iterator[str]:
        yield from self._startup.notes
        if missing := ", ".join(sorted(self._plan.catalogue.vocabulary.missing)):
            yield f"This front was checked without {missing} (--without-option)."
        if self._scheduler:
            yield from self._scheduler.notes()
        if self._review:
            yield from self._review.notes()
        yield from self._notes_on_traffic()
        yield from self._pool.notes()
        if jobs := self._client.native_jobs.uncancelled:
            yield f"These native jobs could not be cancelled: {', '.join(sorted(jobs))}."

    def _notes_on_traffic(self) -> Iterator[str]:
        if throttling := self.activity.throttling:
            waited = self._client.limits.backoff.seconds_waited
            slowed_down = f"slowed down, and waited {waited:,.0f} s in all" if waited >= 1 else "sent them again later"
            yield f"The target throttled the run ({throttling}), so it {slowed_down}."
        if recovered := self._client.recovered_requests:
            yield f"{count(recovered, 'request')} met a 5xx or a lost connection, and a repeat was answered."


def _ending_for(errors: list[BaseException]) -> Ending:
    """Return the ending for errors that were raised together. One that nobody foresaw outweighs the others."""
    for error in errors:
        if not isinstance(error, Interruption | CaseError):
            logging.getLogger(__name__).debug(INTERNAL_ERROR, exc_info=error)
            return Ending(f"{INTERNAL_ERROR}: {error!r}")
    first = errors[0]
    if isinstance(first, Interruption) and first.answer:
        return Ending(first.reason, REPLAY, first.answer.transcript)
    return Ending(str(first))


def _leaves(error: BaseException) -> Iterator[BaseException]:
    """Yield the error itself, or if it is a group, every error inside it."""
    if isinstance(error, BaseExceptionGroup):
        for inner in error.exceptions:
            yield from _leaves(inner)
    else:
        yield error


async def _first_of(*futures: asyncio.Future[Any], timeout: float | None = None) -> None:
    await asyncio.wait(futures, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
