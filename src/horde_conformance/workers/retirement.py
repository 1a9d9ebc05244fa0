"""Takes our workers out of service at the end of a run, and says what stays behind."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from ..front.throttle import now
from ..judge.answer import Outcome
from ..support.text import count
from .api import WorkerApi, is_deleted
from .jobs import JobRunner
from .poller import Poller
from .registry import WorkerRegistry
from .worker import Worker

_NO_ANSWER = "the backend did not answer in time"
_SHARE_FOR_JOBS = 0.6  # Of the time for shutting down. The rest is kept for retiring the workers.
_MOST_NAMES = 7  # More would not fit in one note.


class Retirement:
    """Retires the workers. Each success is recorded at once, so that `notes` is right even if time runs out."""

    def __init__(self, api: WorkerApi, registry: WorkerRegistry) -> None:
        self._api = api
        self._registry = registry
        self._out_of_service: set[Worker] = set()
        self.deleted: set[Worker] = set()
        self._why_not_deleted: dict[Worker, str] = {}

    async def retire_all(self) -> None:
        workers = self._registry.workers + self._registry.half_registered
        await asyncio.gather(*(self._retire(worker) for worker in workers), return_exceptions=True)

    def notes(self) -> Iterator[str]:
        in_service = []
        kept_by_reason: dict[str, list[Worker]] = defaultdict(list)
        created = [worker for worker in self._registry.half_registered if worker.id]
        for worker in self._registry.workers + created:
            if worker in self.deleted:
                continue
            if worker in self._out_of_service or worker in created:
                kept_by_reason[self._why_not_deleted.get(worker, _NO_ANSWER)].append(worker)
            else:
                in_service.append(worker)
        if in_service:
            yield (
                f"{count(len(in_service), 'worker')} could not be retired, because the backend was throttling, failing "
                f"or silent: {_names(in_service)}. They go offline in five minutes, and the next run reuses them."
            )
        for reason, workers in kept_by_reason.items():
            yield (
                f"{count(len(workers), 'retired worker')} could not be deleted, because {reason}: "
                f"{_names(workers)}. The next run reuses them, or `workers --delete` removes them later."
            )

    async def _retire(self, worker: Worker) -> None:
        # Maintenance and withdrawal each take the worker out of service, so both are tried at once.
        id_is_right, _ = await asyncio.gather(self._start_maintenance(worker), self._withdraw(worker))
        if not id_is_right:
            await self._registry.look_up(worker)
            await self._start_maintenance(worker)
        await self._delete(worker)

    async def _start_maintenance(self, worker: Worker) -> bool:
        """Return False if we do not know the worker's id."""
        if not worker.id:
            return False
        answer = await self._api.set_maintenance(worker.account.key, worker.id, on=True)
        if answer.outcome is Outcome.SERVED:
            self._out_of_service.add(worker)
        return answer.status != 404

    async def _withdraw(self, worker: Worker) -> None:
        answer = await self._api.withdraw(worker.account.key, worker.pop_for_nothing())
        if answer.outcome is Outcome.SERVED or answer.code == "WorkerMaintenance":
            self._out_of_service.add(worker)

    async def _delete(self, worker: Worker) -> None:
        answer = await self._api.delete(worker.account.key, worker.id)
        if is_deleted(answer):
            self.deleted.add(worker)
        elif answer.status == 423:
            self._why_not_deleted[worker] = "the backend keeps a worker that a recent request names"
        else:
            self._why_not_deleted[worker] = f"the backend answered {answer.status or 'nothing'}"


async def shut_down(poller: Poller, jobs: JobRunner, retirement: Retirement, seconds: float) -> None:
    """Finish the held jobs, and then retire the workers: one that is deleted with a job leaves its client waiting."""
    deadline = now() + seconds
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds * _SHARE_FOR_JOBS):
            await poller.close()
            await jobs.close()
    with suppress(TimeoutError):
        async with asyncio.timeout_at(deadline):
            await retirement.retire_all()


def _names(workers: list[Worker]) -> str:
    """Return the workers' names, or for a long list just the pattern of each account's names."""
    if len(workers) <= _MOST_NAMES:
        return ", ".join(worker.name for worker in workers)
    patterns = {worker.name.removesuffix(worker.role.name) + "*" for worker in workers}
    return ", ".join(sorted(patterns))
