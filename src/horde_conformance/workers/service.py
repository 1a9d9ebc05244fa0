"""Our workers as a service, outside any run: they answer whoever asks for their model, until they are closed."""

import asyncio
import time
from collections.abc import Callable
from typing import NoReturn

from ..config.settings import Settings
from ..contract.bodies import Json
from ..judge.history import Event, History
from ..support.text import count
from . import notes
from .api import WorkerApi
from .jobs import HeldJob, JobRunner
from .poller import Poller
from .registry import WorkerRegistry
from .retirement import Retirement, shut_down
from .tracking import Foreign, RequestTracker
from .worker import Worker

_SECONDS_BETWEEN_ROUNDS = 0.5


class WorkerService:
    """`say` shows the user one line. It never gets any part of a prompt."""

    def __init__(self, api: WorkerApi, settings: Settings, say: Callable[[str], None]) -> None:
        history = _NoHistory()
        self._say = say
        self._jobs = JobRunner(api, history)
        self._poller = _OpenPoller(api, history, self._jobs, self._on_job)
        self._registry = WorkerRegistry(api, self._poller, settings)
        self._retirement = Retirement(api, self._registry)
        self._polling_order: list[Worker] = []

    async def serve(self) -> NoReturn:
        """Register the workers, and poll until cancelled. Raise AbortRun if they cannot go on."""
        await self._registry.register()
        self._polling_order = list(self._registry.workers)
        self._introduce()
        while True:
            await self._poller.drain(list(self._polling_order))
            await asyncio.sleep(_SECONDS_BETWEEN_ROUNDS)

    async def close(self, seconds: float) -> None:
        """Answer the held jobs and retire the workers, as far as that is possible in this time."""
        await shut_down(self._poller, self._jobs, self._retirement, seconds)
        if self._retirement.deleted:
            self._say(f"Deleted {count(len(self._retirement.deleted), 'worker')}.")
        for note in self._retirement.notes():
            self._say(note)

    def _introduce(self) -> None:
        self._say(f"Serving the model {self._registry.model}")
        for worker in self._registry.workers:
            trust = "trusted" if worker.account.trusted else "untrusted"
            self._say(f"  {worker.role.name:12}{worker.id}  {trust:10}{worker.model}")
        for note in notes.about_missing_workers(self._registry):
            self._say(note)
        self._say("Stop with Ctrl-C.")

    def _on_job(self, held: HeldJob) -> None:
        self._say(f"{time.strftime('%H:%M:%S')} {held.worker.role.name} was handed a job: {_describe(held.payload)}")
        # It now polls last, so a request that is repeated reaches each worker that may take it.
        self._polling_order.sort(key=lambda worker: worker is held.worker)


def _describe(payload: Json) -> str:
    """Return a job's sizes. Any text in it, even a tool's name, may be private."""
    messages = payload.get("messages")
    facts = [count(len(messages) if isinstance(messages, list) else 0, "message")]
    for name in ("max_length", "max_context_length"):
        if isinstance(payload.get(name), int):
            facts.append(f"{name} {payload[name]}")
    facts += [name for name in ("stream_progress", "tools", "response_format") if payload.get(name)]
    return ", ".join(facts)


class _OpenPoller(Poller):
    """Answers any chat job, where a run's poller takes only its own."""

    def __init__(self, api: WorkerApi, history: History, jobs: JobRunner, on_job: Callable[[HeldJob], None]) -> None:
        super().__init__(api, history, RequestTracker(), jobs)
        self._on_job = on_job

    async def _take(self, worker: Worker, job: Json) -> None:
        is_of_a_live_run = self._tracker.owner_of(job) is Foreign.ANOTHER_RUN
        if is_of_a_live_run or job.get("chat") is not True:
            await super()._take(worker, job)  # That faults the job, and raises AbortRun.
            return
        held = HeldJob(worker, job, request=None)
        self._jobs.start(held)
        self._on_job(held)


class _NoHistory(History):
    """Nothing is judged, and a record of every poll would grow for as long as the service lasts."""

    def append(self, event: Event) -> None:
        pass
