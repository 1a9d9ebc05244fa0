"""One run, from discovering the front to its results, however it ends."""

import asyncio
import os
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from ..front.case_header import case_in
from ..front.client import Client
from ..front.front import Front
from ..front.limits import CLEAN_UP, CLEAN_UP_WHEN_INTERRUPTED, extra_seconds_for_clean_up
from ..front.startup import Startup
from ..front.throttle import now
from ..front.transport import Transport
from ..judge.history import History
from ..judge.result import TrialResult
from ..report.activity import Activity, OpenRequest
from ..results import Results, Run
from ..search.case_secrets import CaseSecrets
from ..search.drawing import Drawing
from ..search.planning import first_case_ids
from ..search.source import NO_MODEL, CaseFinding
from ..search.sources import Sources
from ..search.target import Target, discover
from ..search.tester import Tester
from ..support.text import count
from ..workers.errors import ANOTHER_RUN
from ..workers.own import OwnWorkers
from ..workers.pool import WorkerPool
from ..workers.volunteers import Volunteers
from .conclude import conclude
from .describe import planned_run
from .ending import Ending, Withdrawal, ending_for, withdrawals_for
from .ledger import Ledger, OnResult
from .plan import Plan
from .scheduler import Scheduler


class Runner:
    """`on_result` gets each case's result as it comes, and `announce` each sentence that cannot wait for the end."""

    def __init__(self, plan: Plan, transport: Transport, on_result: OnResult, announce: Callable[[str], None]) -> None:
        settings = plan.settings
        self.ledger = Ledger(plan, on_result)
        self.ending: Ending | None = None
        self._plan = plan
        self._settings = settings
        self._mask = self.ledger.recorder.text
        self._secrets = CaseSecrets(plan.may_be_sent, settings.keys, os.environ, plan.redact)
        self._client = Client(settings, transport, plan.max_jobs)
        self._pool: WorkerPool = OwnWorkers(self._client) if settings.own_workers else Volunteers(self._client)
        self._client.watcher = self._pool
        self._startup = Startup(self._client, lambda sentence: announce(self._mask(sentence)))
        self._withdrawals: list[Withdrawal] = []
        # These exist once the front has been discovered.
        self._target: Target | None = None
        self._front: Front | None = None

    async def run(self, interrupt: asyncio.Future[Ending]) -> Results:
        """Run the plan until it is done, its deadline comes, or `interrupt` gets a result. Then clean up."""
        plan = self._plan
        started_at = datetime.now(UTC)
        clock_at_start = now()
        drawing = Drawing(plan.runnable, plan.catalogue.vocabulary, self._settings)
        for case in plan.cases:
            if skip := plan.skip_of(case):
                self.ledger.add(CaseFinding(case, TrialResult.not_judged(skip)))
        if self._settings.wait and plan.runnable:  # This does not count against the deadline.
            await _first_of(asyncio.create_task(self._startup.wait_for_front()), interrupt)
        work = asyncio.create_task(self._work(drawing))
        await _first_of(work, interrupt, timeout=self._settings.deadline)
        self.ending = work.result() if work.done() else self._ending_from_outside(interrupt)
        drawing.close()
        work.cancel()
        await self._clean_up(interrupt)
        return self._conclude(self._describe(started_at, now() - clock_at_start))

    @property
    def activity(self) -> Activity:
        """What the run's traffic is doing. Another thread may read this while the run lasts."""
        limits = self._client.limits
        throttled = Counter(dict(self._client.throttled)) + Counter({429: self._pool.throttled})
        oldest = self._client.oldest_unanswered()
        return Activity(
            requests=self._client.requests + self._pool.requests,
            throttled=dict(throttled),
            is_backing_off=limits.backoff.is_holding_back,
            keeping_to=limits.option_that_holds_back(),
            oldest_open=OpenRequest(self._mask(case_in(oldest.headers)), oldest.sent_at) if oldest else None,
            front_is_down_because=self._mask(self._startup.waiting_because),
        )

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
        plan = self._plan
        if plan.settings.own_workers:
            await self._startup.check_health()
        self._target = await discover(self._client, plan.catalogue, self._pool)
        self.ledger.take_values_from(self._target)
        rulebook = self.ledger.rulebook
        self._front = Front(self._client, self._target.valid_requests(rulebook.skipped_checks))
        first_cases = first_case_ids(plan.runnable)
        tester = Tester(self._front, self._target, plan.catalogue, rulebook, self._secrets, first_cases)
        sources = Sources(plan.runnable, tester, drawing, plan.catalogue, plan.settings)
        await Scheduler(plan, self._front, self._pool, sources, self.ledger).run()

    async def _catch_ending(self, work: Awaitable[None]) -> Ending | None:
        """Await `work`, and return what it raised as an ending. A traceback would exit 1, which blames the front."""
        try:
            await work
        except Exception as error:
            self._withdrawals += withdrawals_for(error, self._plan.runnable)
            return ending_for(error)
        return None

    def _ending_from_outside(self, interrupt: asyncio.Future[Ending]) -> Ending:
        if interrupt.done():
            ending = interrupt.result()
        else:
            reason = f"the run reached its deadline of {self._settings.deadline:g} s"
            ending = Ending(reason, "Raise --deadline, or select less.")
        unanswered = self._client.oldest_unanswered()
        if unanswered:
            unanswered = replace(unanswered, summary="no answer had come when the run ended")
        return ending._replace(at=unanswered)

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

    def _conclude(self, run: Run) -> Results:
        try:
            return conclude(self._plan, self.ledger, self._client.history, run, self.ending, self._withdrawals)
        except Exception as error:  # A fault of ours in reading the history. The cases' results stand.
            self.ending = self.ending or ending_for(error)
            return conclude(self._plan, self.ledger, History(), run, self.ending, self._withdrawals)

    def _describe(self, started_at: datetime, seconds: float) -> Run:
        jobs = self._client.budget.spent
        model = self.ledger.recorder.model
        activity = self.activity
        facts = {
            "model": model and self._plan.redact.own_text(model),
            "started": started_at.isoformat(timespec="seconds"),
            "seconds": round(seconds, 2),
            "requests": activity.requests,
            "connections": self._client.transport.connections,
            "throttled": sum(activity.throttled.values()),
            "paced_seconds": round(self._client.limits.pace.seconds_waited, 1),
            "jobs_created": jobs.created,
            "jobs_uncertain": jobs.uncertain,
            "notes": [self._mask(note) for note in self._notes()],
        }
        return planned_run(self._plan).model_copy(update=facts)

    def _notes(self) -> Iterator[str]:
        yield from self._startup.notes
        if missing := ", ".join(sorted(self._plan.catalogue.vocabulary.missing)):
            yield f"This front was checked without {missing} (--without-option)."
        if self._front:
            yield from self._front.lacks.notes()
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


async def _first_of(*futures: asyncio.Future[Any], timeout: float | None = None) -> None:
    await asyncio.wait(futures, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
