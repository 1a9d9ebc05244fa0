"""Our own workers as a pool: this puts the registry, the poller, the job runner and the markers together."""

import asyncio
import json
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from ..cases.models import Declaration
from ..cases.steps import Aim, Step
from ..cases.values import Lookup, fill
from ..contract.bodies import Json
from ..contract.calls import Call, PollPlan
from ..contract.endpoints import NATIVE
from ..front.client import Client
from ..front.limits import Purpose
from ..front.models import Cards, list_models
from ..front.throttle import now
from ..front.watch import Watch
from ..judge.answer import Outcome
from ..judge.exceptions import AbortRun, CannotJudge, Inconclusive, Skip
from ..judge.history import Answered, ForeignJob, PollLost
from ..judge.match import meets
from ..support.tasks import detached
from . import notes
from .api import WorkerApi
from .jobs import JobRunner
from .markers import Markers
from .polled_watch import PolledWatch, Polling
from .poller import Poller
from .pool import Models, WorkerPool
from .registry import DETAILS_CACHE, WorkerRegistry
from .retirement import Retirement, shut_down
from .snapshot import PoolSnapshot
from .tracking import RequestTracker
from .worker import Worker

LISTING_DELAY = 30  # Seconds until a new model is in /v1/models.
HEARTBEAT = 60  # Seconds between polls when there is nothing to poll for. A worker is online for 300 s after a poll.
MAX_UNDRAINED = 50  # Requests between two drains of the queue.
WARM_UP_TRIES = 3
LATE_JOB_WAIT = 3  # Seconds from the last unserved request to the last drain.


class OwnWorkers(WorkerPool):
    comes_and_goes = False

    def __init__(self, client: Client) -> None:
        super().__init__()
        self._client = client
        self._history = client.history
        self._api = WorkerApi(client.settings, client.transport, client.limits.ceiling)
        self._tracker = RequestTracker()
        self._jobs = JobRunner(self._api, self._history)
        self._poller = Poller(self._api, self._history, self._tracker, self._jobs)
        self._markers = Markers(client, self._poller, self._jobs)
        self._registry = WorkerRegistry(self._api, self._poller, client.settings)
        self._retirement = Retirement(self._api, self._registry)
        self._workers = self._registry.workers
        self._polling = Polling(client, self._workers, self._poller, self._jobs, self._markers)
        self._heartbeat: asyncio.Task[None] | None = None
        self._undrained = 0  # Requests that have ended since all workers last drained the queue.

    async def start(self, cards: Cards) -> Models:
        await self._registry.register()
        self._heartbeat = detached(self._keep_online())
        await self._drain()  # A run that was killed may have left jobs.
        cards = await self._wait_until_listed()
        tested = self._registry.model
        models = dict.fromkeys(worker.model for worker in self._workers)
        return Models(tested, [model for model in models if model != tested], cards)

    @property
    def is_known(self) -> bool:
        return True

    @property
    def snapshot(self) -> PoolSnapshot:
        return PoolSnapshot(self.own_facts, self._registry.model)

    @property
    def own_facts(self) -> list[Json]:
        return [worker.facts() for worker in self._workers]

    @property
    def registered_models(self) -> set[str]:
        return {worker.model for worker in self._workers}

    @property
    def requests(self) -> int:
        return self._api.requests

    @property
    def throttled(self) -> int:
        return self._api.throttled

    def skip_for_missing_model(self, model: str) -> Skip:
        return Skip(f"the account has room for no {model}")

    async def prepare(self, has_jobs: bool, needs_markers: bool) -> None:
        with suppress(CannotJudge):  # The cases will meet the same obstacle, and report it.
            if has_jobs:
                await self._warm_up()
            if needs_markers:
                async with self._poller.lock:
                    await self._markers.check_order(self._workers[0])

    def poll_plan(self, step: Step, lookup: Lookup) -> PollPlan:
        named_first = fill(step.delivery.first, lookup)
        scripts = [fill(script.model_dump(exclude_unset=True), lookup) for script in step.delivery.answers]
        return PollPlan(
            first=tuple(named_first or self._ruled_out_by(step)),
            first_are_preferred=bool(step.delivery.first),
            excludes_everyone=step.aim is Aim.UNSERVED,
            scripts=json.dumps(scripts),
            gives_job_back=step.delivery.gives_job_back,
            abandon=step.delivery.abandon,
            same_prompt=step.delivery.same_prompt,
            counts_jobs=step.has_check_on("jobs"),
            checks_posts=step.has_check_on("progress") or step.has_check_on("submits"),
        )

    @asynccontextmanager
    async def declaring(self, changes: dict[str, Declaration]) -> AsyncIterator[None]:
        changed = [worker for worker in self._workers if worker.id in changes]
        try:
            await self._declare({worker: changes[worker.id] for worker in changed})
            yield
        finally:
            await self._declare({worker: Declaration() for worker in changed})

    async def look_for_hidden_jobs(self, jobs_left: int) -> None:
        if self._undrained >= max(1, min(jobs_left, MAX_UNDRAINED)):
            await self._drain()

    @asynccontextmanager
    async def watch(self, call: Call, plan: PollPlan) -> AsyncIterator[Watch]:
        self._poller.check_running()
        async with AsyncExitStack() as held_lock:
            if plan.needs_poll_lock:
                await held_lock.enter_async_context(self._poller.lock)
            request = self._tracker.track(call, plan)
            try:
                yield PolledWatch(request, self._polling, held_lock)
            finally:
                request.is_open = False
                self._undrained += 1

    async def finish(self) -> None:
        if not self._has_started:
            return
        await self._wait_for_late_jobs()
        await self._drain()
        await self._jobs.wait_for_all()
        await self._registry.check_ids()

    async def close(self, seconds: float) -> None:
        if self._heartbeat:
            self._heartbeat.cancel()
        await shut_down(self._poller, self._jobs, self._retirement, seconds)

    def notes(self) -> Iterator[str]:
        if self._has_started:
            yield from notes.about_pool(self._registry)
        leftovers = [job for job in self._history.all(ForeignJob) if job.is_leftover]
        yield from notes.about_polls(len(leftovers), len(self._history.all(PollLost)))
        yield from self._retirement.notes()

    @property
    def _has_started(self) -> bool:
        return self._heartbeat is not None

    async def _drain(self) -> None:
        self._undrained = 0
        async with self._poller.lock:
            await self._poller.drain(sorted(self._workers, key=lambda worker: worker.role.slow))

    async def _declare(self, declarations: dict[Worker, Declaration]) -> None:
        """The backend learns of a declaration from the worker's next poll, so each one polls."""
        if not declarations:
            return
        for worker, declaration in declarations.items():
            worker.declaration = declaration
        async with self._poller.lock:
            await self._poller.drain(declarations)

    async def _keep_online(self) -> None:
        with suppress(AbortRun):  # The poller remembers it, and raises it for the next request.
            while True:
                await asyncio.sleep(HEARTBEAT)
                await self._drain()

    async def _wait_until_listed(self) -> Cards:
        """Return the front's model cards once it lists our models, or once it should have."""
        deadline = now() + LISTING_DELAY
        while True:
            answer, cards = await list_models(self._client)
            has_no_list = answer.outcome is not Outcome.SERVED
            if has_no_list or self.registered_models <= cards.keys() or now() >= deadline:
                return cards
            await asyncio.sleep(2)

    async def _warm_up(self) -> None:
        """Give each new worker the job that makes it fast, and wait until the backend lists it so."""
        for worker in self._cold_workers():
            await self._give_first_job(worker)
        deadline = now() + 2 * DETAILS_CACHE  # Speeds are refreshed every 30 s, and then the details are cached.
        while True:
            for worker in self._cold_workers():
                await self._registry.look_up(worker)
            if not self._cold_workers() or now() >= deadline:
                return
            await asyncio.sleep(5)

    async def _give_first_job(self, worker: Worker) -> None:
        call = Call.chat(NATIVE, worker.pinned_request())
        plan = PollPlan(first=(worker.id,), first_are_preferred=True)
        for _ in range(WARM_UP_TRIES):
            answer = await self._client.send(call, Purpose.JOB, plan=plan)
            await self._client.cancel_job_of(answer)
            if not (answer.is_trouble or answer.doubt):
                return
            await asyncio.sleep(5)

    def _cold_workers(self) -> list[Worker]:
        return [worker for worker in self._workers if worker.is_cold]

    def _ruled_out_by(self, step: Step) -> list[str]:
        """Return the ids of the tested model's workers that the step's `expect.worker` does not allow."""
        checks = step.expect.below("worker")
        if "worker.slow" in checks and (cold := self._cold_workers()):
            raise Inconclusive(f"the backend does not list {cold[0].name} as fast, so its speed is in doubt")
        of_the_model = [worker for worker in self._workers if worker.serves_tested_model]
        return [worker.id for worker in of_the_model if not meets(checks, {"worker": worker.facts()})]

    async def _wait_for_late_jobs(self) -> None:
        """A front that has given a request up may still queue it a moment later, so wait before the last drain."""
        for event in reversed(self._history.all(Answered)):
            may_be_unserved = event.answer and event.answer.is_in_own_words
            if may_be_unserved or event.outcome in (Outcome.UNSERVED, Outcome.ABANDONED):
                await asyncio.sleep(event.answered_at + LATE_JOB_WAIT - now())
                return
