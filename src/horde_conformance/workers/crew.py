"""Our workers at work: who polls when, and whose job each one gets."""

import asyncio
import json
import re
import secrets
from collections.abc import AsyncIterator, Awaitable, Iterable
from contextlib import asynccontextmanager, nullcontext, suppress
from dataclasses import replace
from itertools import count

from ..calls import Call
from ..cases.models import Declaration
from ..cases.overlay import models_of
from ..judge.body import job_id
from ..judge.exceptions import AbortRun, Inconclusive
from ..net.messages import Response
from ..net.throttle import now
from ..observation import Job, Observation, Outcome
from ..tasks import detached
from .api import WorkerApi
from .bench import MAX_FAULTS, Bench
from .roster import Roster, Worker, refusal
from .ticket import Orders, Ticket, mark

PATIENCE = 3  # Seconds, beyond the usual wait, for a job to reach the worker that should get it.
HEARTBEAT = 60  # A worker counts as online for 300 s after a poll.
STRANGER = "a stranger's job reached one of our workers; it was handed back unread, and the workers stopped"


class Crew:
    def __init__(self, api: WorkerApi, roster: Roster) -> None:
        self.api = api
        self.roster = roster
        self.bench = Bench(api)
        self.admission = 0.0  # Seconds that a request takes to reach the queue.
        self.strays: list[Observation] = []  # Refusals whose jobs reached a worker all the same.
        self._run = f"{secrets.randbelow(10**10):010}"
        self._numbers: dict[int, int] = {}  # By the hash of a request.
        self._open: dict[str, Ticket] = {}  # By token.
        self._refusals: dict[str, Observation | None] = {}  # By token; None once any try may have made a job.
        self._turn = asyncio.Lock()
        self._polls: set[asyncio.Task[Observation]] = set()
        self._stopped: AbortRun | None = None

    async def start(self) -> None:
        for role, accounts in await self.roster.candidates():
            for account in (each for each in accounts if not each.full):
                self.roster.workers.append(worker := Worker(role, account, self.roster.model + role.model))
                if await self.roster.admit(worker, await self._pop(worker)):
                    break

    async def keep_alive(self) -> None:
        while True:
            await asyncio.sleep(HEARTBEAT)
            with suppress(Inconclusive):
                await self.sweep(self.roster.workers)

    async def sweep(self, workers: Iterable[Worker]) -> None:
        """Have each take all that it can."""
        async with self._turn:
            for worker in workers:
                await self._poll(worker, None)

    @asynccontextmanager
    async def declaring(self, changes: dict[str, Declaration]) -> AsyncIterator[None]:
        workers = [worker for worker in self.roster.workers if worker.id in changes]
        try:
            for worker in workers:
                worker.declares = changes[worker.id]
            await self.sweep(workers)
            yield
        finally:
            for worker in workers:
                worker.declares = None
        await self.sweep(workers)

    @asynccontextmanager
    async def boarding(self, call: Call, orders: Orders) -> AsyncIterator[Ticket]:
        """Equal requests get equal tokens, as a replay needs, unless they are open at once.

        While it matters who polls first for one request, nobody polls for another.
        """
        if ordered := bool(orders.first or orders.abandon):
            await self._turn.acquire()
        number = self._numbers.setdefault(hash(call.text), len(self._numbers))
        token = next(each for n in count() if (each := f" #{self._run}{number:06}{n:03}") not in self._open)
        marked, covered = mark(call, token)
        ticket = self._open[token] = Ticket(marked, token, covered, orders, has_turn=ordered)
        try:
            yield ticket
        finally:
            del self._open[token]
            self._yield_turn(ticket)

    def _yield_turn(self, ticket: Ticket) -> None:
        if ticket.has_turn:
            ticket.has_turn = False
            self._turn.release()

    async def attend(self, ticket: Ticket, sending: Awaitable[Response], expected: bool) -> Response:
        """Poll for the ticket's job until its request is answered."""
        request, began = asyncio.ensure_future(sending), now()
        request.add_done_callback(lambda _: ticket.news.set())
        wait = grace = 0.05 + 2 * self.admission + 0.25 * (not expected)
        try:
            while not request.done() or (
                ticket.waiting and job_id(request.result()) and ticket.call.endpoint.is_backend
            ):
                with suppress(TimeoutError):
                    async with asyncio.timeout(wait if ticket.waiting else None):
                        await ticket.news.wait()
                ticket.news.clear()
                overdue = now() - began > PATIENCE + 10 * grace
                if ticket.orders.abandon == "queued" and (ticket.response or now() - began > 1 + 2 * grace):
                    return await self._abandon(ticket, request, grace)
                if request.done() and (overdue or not expected or not job_id(request.result())):
                    break
                if ticket.waiting and ticket.orders.abandon != "queued":
                    async with nullcontext() if ticket.has_turn else self._turn:
                        await self._round(ticket, everyone=overdue or not ticket.orders.wanted)
                    wait = min(wait * 2, 2)
                if ticket.jobs:
                    self._yield_turn(ticket)
                    if ticket.orders.abandon:
                        return await self._abandon(ticket, request, grace)
            return await request
        finally:
            request.cancel()

    async def _abandon(self, ticket: Ticket, request: "asyncio.Future[Response]", grace: float) -> Response:
        if request.done():
            return request.result()
        request.cancel()
        await asyncio.wait([request])
        ticket.log.append("The client hung up.")
        await asyncio.sleep(1 + 4 * grace)  # For the front to cancel the job.
        ticket.left.set()
        return ticket.response or Response()

    async def _round(self, ticket: Ticket, everyone: bool) -> None:
        """Those who go first poll twice, since a backend passes over a job that another poll has locked."""
        workers = self._serving(ticket)
        first = [worker for worker in self.roster.workers if worker.id in ticket.orders.first]
        rest = [worker for worker in workers if worker not in first] if everyone else []
        passed: dict[str, str] = {}
        for worker in [*first, *first, *sorted(rest, key=lambda each: each.role.slow)]:
            await self._poll(worker, ticket)
            if not ticket.waiting:
                passed.pop(worker.id, None)
                break
            passed[worker.id] = worker.name
        ticket.passed_over = passed or ticket.passed_over

    def _serving(self, ticket: Ticket) -> list[Worker]:
        named = models_of(ticket.call.body)
        return [worker for worker in self.roster.workers if worker.model in named] or self.roster.workers

    async def _poll(self, worker: Worker, ticket: Ticket | None) -> None:
        """Until the worker gets nothing, or the job of `ticket`."""
        while ticket is None or ticket.waiting:
            seen = await self._pop(worker)
            if seen.outcome is not Outcome.SERVED:
                trouble = refusal(seen, f"{worker.name} cannot poll")
                raise trouble if seen.status in (400, 401, 403) else Inconclusive(trouble.reason, seen)
            if not seen.document["reply"].get("id"):
                return

    async def _pop(self, worker: Worker) -> Observation:
        """An interrupt must not lose a job that a pop has just taken."""
        if self.bench.faults >= MAX_FAULTS:
            raise AbortRun(f"our workers have faulted {self.bench.faults} jobs, and many more would harm the account")
        if self._stopped:
            raise self._stopped
        self._polls.add(task := detached(self._take(worker)))
        task.add_done_callback(self._polls.discard)
        return await asyncio.shield(task)

    async def _take(self, worker: Worker) -> Observation:
        seen = await self.api.post(worker.account.key, "pop", worker.pop())
        job = seen.document.get("reply")
        if seen.outcome is Outcome.SERVED and not isinstance(job, dict):
            return replace(seen, outcome=Outcome.MALFORMED)
        if seen.outcome is not Outcome.SERVED or not isinstance(job, dict) or not job.get("id"):
            return seen
        token = re.search(rf" #{self._run}\d{{9}}", json.dumps(job.get("payload")))
        ticket = (
            self._open.get(token[0]) if token else next((t for t in self._open.values() if t.owns_textless(job)), None)
        )
        if not (token or ticket) or job.get("chat") is not True:
            self._stopped = AbortRun(STRANGER)
            await self.bench.hand_back(worker, job)
            raise self._stopped
        if token and not ticket and (refused := self._refusals.get(token[0])):
            refused.transcript.workers.append(f"{worker.name} was handed its job afterwards.")
            self.strays.append(refused)
        self.bench.begin(worker, job, ticket)
        return seen

    async def complete(self, ticket: Ticket, seen: Observation) -> None:
        """Add the workers' side to what the client saw."""
        self._yield_turn(ticket)
        if ticket.orders.count_jobs:
            ticket.waiting = False
            await self.sweep(self._serving(ticket))
        if ticket.work:
            await asyncio.wait(ticket.work)
        self._refusals[ticket.token] = seen if seen.job is Job.NO and self._refusals.get(ticket.token, seen) else None
        if ticket.left.is_set():
            seen.outcome, seen.transcript.summary = Outcome.ABANDONED, "the client hung up, as the case asks"
        seen.document |= {"jobs": len(ticket.jobs), "progress": ticket.progress, "submits": ticket.submits}
        seen.document["passed_over"] = list(ticket.passed_over)
        passed = [f"{name} ({worker}) polled and got nothing." for worker, name in ticket.passed_over.items()]
        seen.transcript.workers = passed + ticket.log or ["No job reached a worker."] * ticket.orders.count_jobs
        if ticket.jobs:
            taker, payload = ticket.jobs[-1]
            self.strays += [seen] * (seen.job is Job.NO and not ticket.orders.count_jobs)
            seen.job, seen.transcript.job = Job.YES, payload
            [worker] = [each for each in self.roster.workers if each.id == taker]
            seen.document |= {"job": ticket.unmarked(payload), "worker": self.roster.facts(worker)}
        seen.document["request"] = seen.document["request"] and ticket.unmarked(seen.document["request"])

    async def close(self, seconds: float) -> list[str]:
        """Leave no job held and no worker serving. Gives the names of those that may still be."""
        self._stopped, self.api.hurried = AbortRun("the run has ended"), True
        retired: list[Worker] = []

        async def retire(worker: Worker) -> None:
            retired.extend([worker] * await self.roster.retire(worker))

        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await asyncio.gather(*self._polls, return_exceptions=True)
                await asyncio.gather(
                    self.bench.clear(), *map(retire, self.roster.workers + self.roster.refused), return_exceptions=True
                )
        return [worker.name for worker in self.roster.workers if worker not in retired]
