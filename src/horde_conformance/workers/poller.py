"""The one place where our workers take jobs. Each poll appends exactly one event to the history."""

import asyncio
from collections.abc import Container, Iterable
from typing import NoReturn

from ..contract.bodies import Json
from ..front.throttle import now
from ..judge.answer import Answer, Outcome
from ..judge.exceptions import AbortRun
from ..judge.history import ForeignJob, HandedOut, History, PolledEmpty, PollLost, PollRefused
from ..support.tasks import detached
from . import errors
from .api import TRIES, WorkerApi, is_transient, wait_after
from .jobs import HeldJob, JobRunner
from .tokens import remove_token
from .tracking import Foreign, RequestTracker, TrackedRequest
from .worker import Worker

MAX_FAULTS = 13  # In a run. A worker's 21st in an hour puts it into maintenance.


class Poller:
    """Polls for our workers, and passes each job on to the `JobRunner`.

    A poll takes whichever job is first in the queue. So whoever calls `offer` or `drain` must hold `lock`, and a
    request for which it matters who polls first holds it from before it is sent.

    A request takes the lock last, after it has waited for the pace, a slot and the budget. To avoid a deadlock, the
    lock's holder sends only URGENT requests, which do not queue behind other requests for those three.
    """

    def __init__(self, api: WorkerApi, history: History, tracker: RequestTracker, jobs: JobRunner) -> None:
        self.lock = asyncio.Lock()
        self._api = api
        self._history = history
        self._tracker = tracker
        self._jobs = jobs
        self._pops: set[asyncio.Task[Answer]] = set()
        self._reason_to_stop: AbortRun | None = None

    async def offer(self, workers: Iterable[Worker], tokens: Container[str]) -> HandedOut | None:
        """Have the workers poll in order, each until it gets nothing. Stop when one gets a job with one of `tokens`."""
        for worker in workers:
            while True:
                position = len(self._history)
                if not await self._takes_a_job(worker):
                    break
                for event in self._history.since(position):
                    if isinstance(event, HandedOut) and event.token in tokens:
                        return event
        return None

    async def drain(self, workers: Iterable[Worker]) -> None:
        """Have each worker take all that it can."""
        await self.offer(workers, tokens=())

    async def pop(self, worker: Worker) -> Answer:
        """Poll, and poll again after trouble. Return the last answer, which may be a refusal."""
        answer = await self._pop_once(worker)
        for tries in range(1, TRIES):
            if not is_transient(answer):
                break
            await wait_after(answer, tries)
            answer = await self._pop_once(worker)
        return answer

    def check_running(self) -> None:
        """Raise AbortRun if our workers must not poll any more."""
        if self._reason_to_stop:
            raise self._reason_to_stop
        if self._jobs.error:
            raise self._jobs.error
        if self._jobs.faults >= MAX_FAULTS:
            reason = f"our workers have given {self._jobs.faults} jobs back, and many more would harm the account"
            self._stop(AbortRun(reason))

    async def close(self) -> None:
        """Allow no more polls, and wait for those that are under way, since each may bring a job."""
        self._reason_to_stop = AbortRun("the run has ended")
        if self._pops:
            await asyncio.wait(self._pops)

    def _stop(self, reason: AbortRun) -> NoReturn:
        self._reason_to_stop = reason
        raise reason

    async def _takes_a_job(self, worker: Worker) -> bool:
        answer = await self.pop(worker)
        if answer.code == "WorkerMaintenance":  # This run took the worker out of maintenance when it began.
            self._stop(errors.AnotherRun())
        reply = _reply_to_pop(answer)
        if reply is None:
            self._stop(errors.refused_by_backend(answer, f"{worker.name} cannot poll"))
        return bool(reply.get("id"))

    async def _pop_once(self, worker: Worker) -> Answer:
        """The pop goes on even if the caller is cancelled, so that a job which it takes is never lost."""
        self.check_running()
        pop = detached(self._pop_and_record(worker))
        self._pops.add(pop)
        pop.add_done_callback(self._pops.discard)
        return await asyncio.shield(pop)

    async def _pop_and_record(self, worker: Worker) -> Answer:
        answer = await self._api.pop(worker.account.key, worker.pop_for_chat())
        reply = _reply_to_pop(answer)
        if answer.status is not None and 300 <= answer.status < 500:
            self._history.append(PollRefused(worker.name))
        elif reply is None:
            self._history.append(PollLost(worker.name))
        elif not reply.get("id"):
            self._history.append(PolledEmpty(worker.id, worker.name))
        else:
            await self._take(worker, reply)
        return answer

    async def _take(self, worker: Worker, job: Json) -> None:
        owner = self._tracker.owner_of(job)
        if isinstance(owner, TrackedRequest):
            held = HeldJob(worker, job, owner)
            without_token = remove_token(held.payload, owner.token, owner.replaced_text)
            self._history.append(HandedOut(owner.token, worker.facts(), held.payload, without_token))
            owner.hand_outs += 1
            owner.first_handed_out_at = owner.first_handed_out_at or now()
            self._jobs.start(held)
            return

        held = HeldJob(worker, job, request=None)
        self._history.append(ForeignJob(worker.name, is_leftover=owner is Foreign.EARLIER_RUN))
        if owner is Foreign.EARLIER_RUN:
            self._jobs.start(held)  # Answering it clears it from the queue.
            return
        # Stop polling, or we could take and fault the job again. A third fault would fail its owner's request.
        reason = errors.AnotherRun() if owner is Foreign.ANOTHER_RUN else AbortRun(errors.STRANGERS_JOB)
        self._reason_to_stop = reason
        await self._jobs.fault(held)
        raise reason


def _reply_to_pop(answer: Answer) -> Json | None:
    """Return the body of a successful pop, or None if the pop failed."""
    reply = answer.document.get("reply")
    return reply if answer.outcome is Outcome.SERVED and isinstance(reply, dict) else None
