"""The one client for cases. Every request passes its pace, its job budget and its repeats."""

import asyncio
from collections.abc import Callable, Container, Hashable
from contextlib import AsyncExitStack, nullcontext, suppress
from enum import Enum, auto
from urllib.parse import quote

from .. import codes
from ..calls import Call, address
from ..cases.paths import value_at
from ..config.settings import Settings
from ..endpoints import NATIVE
from ..judge.body import job_id
from ..judge.classify import classify, is_throttled
from ..judge.exceptions import AbortRun, BudgetSpent
from ..net.messages import Response
from ..net.throttle import Backoff, Pacer, now, retry_after
from ..net.transport import Transport
from ..observation import Job, Observation, Outcome, Transcript
from ..tasks import SingleFlight, detached
from ..workers.crew import Crew
from ..workers.ticket import ANYONE, Orders
from .budget import Budget

TIMEOUT = 30
JOB_TIMEOUT, STREAM_TIMEOUT = 330, 630  # A front waits 300 s for a worker, and 600 s in a stream.
TRIES, THROTTLED_TRIES = 3, 5
MAX_WAIT = 60  # Seconds, over all the repeats of one request.


class Purpose(Enum):
    """How far a conforming front takes the request."""

    FRONT = auto()  # It answers by itself, so there is no need to pace.
    BACKEND = auto()
    JOB = auto()
    BURST = auto()  # One of several at once, outside the pace and the concurrency.


class Client:
    def __init__(self, settings: Settings, transport: Transport, max_jobs: int) -> None:
        self.settings = settings
        self.transport = transport
        self.budget = Budget(max_jobs)
        self.crew: Crew | None = None
        self.listeners: list[Callable[[Observation], None]] = []
        self.requests = 0
        self.repeated = 0  # Requests that met trouble and were answered on a later try.
        self.open_jobs: set[str] = set()  # Native jobs that are not cancelled yet.
        self._closing = False
        self._open: list[Transcript] = []
        self._known_jobs: set[str] = set()
        self._slots = asyncio.Semaphore(settings.concurrency)
        self._pace = Pacer(1 / settings.rate if settings.rate else 0)
        self._backoff = Backoff()
        self._shared = SingleFlight[Observation](lasting=lambda seen: not seen.is_trouble)
        self._submissions: set[asyncio.Task[Response]] = set()

    async def send(
        self,
        call: Call,
        purpose: Purpose,
        share: Hashable = None,
        orders: Orders = ANYONE,
        foreseen: Container[int] = (),
    ) -> Observation:
        """Equal calls with an equal `share` are sent once a run. An answer of a `foreseen` status is no trouble."""
        if share is None:
            return await self._with_repeats(call, purpose, orders, foreseen)
        return await self._shared((call, share, orders), lambda: self._with_repeats(call, purpose, orders, foreseen))

    async def _with_repeats(
        self, call: Call, purpose: Purpose, orders: Orders, foreseen: Container[int]
    ) -> Observation:
        tries: list[Observation] = []
        waited = 0.0
        while True:
            try:
                tries.append(seen := await self._try(call, purpose, orders))
            except BudgetSpent:
                if not tries:
                    raise
                return tries[-1]
            if (seen.status and seen.status in foreseen) or not self._deserves_repeat(seen):
                self._backoff.answered()
                break
            throttled = is_throttled(seen)
            delay = max(retry_after(seen.transcript.response_headers), 0.25 * 2.0 ** (len(tries) - 1 + throttled))
            going_on = len(tries) < (THROTTLED_TRIES if throttled else TRIES) and (waited := waited + delay) <= MAX_WAIT
            if throttled and not (self._backoff.throttled(delay, seen.transcript.sent_at) and going_on):
                wait = seen.transcript.response_headers.get("retry-after")
                raise AbortRun(f"gave up retrying: {seen.problem}{f'; Retry-After: {wait}' if wait else ''}", seen)
            if not going_on:
                break
            await asyncio.sleep(delay)
        seen.earlier = tuple(each.transcript for each in tries[:-1] if not is_throttled(each))
        self.repeated += bool(seen.earlier) and not seen.is_trouble
        return seen

    def _deserves_repeat(self, seen: Observation) -> bool:
        if seen.job is Job.YES or seen.bad_json or seen.transcript.response_headers.get("x-should-retry") == "false":
            return False
        passing = seen.status == 429 or (seen.status or 0) > 500 or (seen.status is None and not seen.cut_off)
        return seen.outcome is Outcome.CRASHED or (seen.outcome is Outcome.UNCLEAR and passing)

    async def _try(self, call: Call, purpose: Purpose, orders: Orders) -> Observation:
        paced = call.may_create_job and (purpose in (Purpose.BACKEND, Purpose.JOB) or call.endpoint.is_backend)
        streamed = bool(call.body and call.body.get("stream"))
        timeout = self.settings.timeout or (
            (STREAM_TIMEOUT if streamed else JOB_TIMEOUT) if purpose is Purpose.JOB else TIMEOUT
        )
        job, ticket = Job.NO, None
        async with AsyncExitStack() as stack:
            async with self._pace.turn() if paced and self._pace.gap else nullcontext(), self._backoff.turn():
                if purpose is not Purpose.BURST:
                    await stack.enter_async_context(self._slots)
                if self._closing and call.method != "DELETE":
                    raise asyncio.CancelledError
                if call.may_create_job:
                    await self.budget.hold()
                    stack.callback(lambda: self.budget.settle(job))
                if self.crew and call.may_create_job:
                    ticket = await stack.enter_async_context(self.crew.boarding(call, orders))
                    call = ticket.call
            request, transcript = address(call, self.settings)
            self.requests, job = self.requests + 1, Job.PERHAPS
            transcript.sent_at = now()
            self._open.append(transcript)
            stack.callback(self._open.remove, transcript)
            sending = self.transport.send(request, timeout, ticket.opened if ticket else None)
            if call.may_create_job and call.endpoint.is_backend:
                sending = self._submit(detached(sending))
            response = await (
                self.crew.attend(ticket, sending, purpose is Purpose.JOB) if self.crew and ticket else sending
            )
            seen = classify(call, response, transcript)
            if self.crew and ticket:
                await self.crew.complete(ticket, seen)
            if (native := native_job(seen)) in self._known_jobs:
                seen.job = Job.NO  # A replay.
            self._known_jobs.update(filter(None, [native]))
            job = seen.job
        if not paced and call.may_create_job and (job is Job.YES or seen.code in codes.BACKEND):
            self._pace.charge()
        for listener in self.listeners:
            listener(seen)
        return seen

    async def _submit(self, task: asyncio.Task[Response]) -> Response:
        """An interrupt must not lose the id of a native job, which has to be cancelled."""

        def note(done: asyncio.Task[Response]) -> None:
            self._submissions.discard(done)
            if not done.cancelled() and not done.exception():
                self.open_jobs.update(filter(None, [job_id(done.result())]))

        self._submissions.add(task)
        task.add_done_callback(note)
        return await asyncio.shield(task)

    def oldest_open(self) -> Transcript | None:
        for transcript in self._open:
            transcript.summary = transcript.summary or "no answer had come when the run ended"
            return transcript
        return None

    async def cancel_job(self, job: str) -> None:
        if job in self.open_jobs:
            path = f"/v2/generate/chat/status/{quote(job, safe='', errors='replace')}"
            seen = await self.send(Call(NATIVE, "DELETE", path), Purpose.BURST)
            if seen.outcome is Outcome.SERVED or seen.status == 404:
                self.open_jobs.discard(job)

    async def close(self, seconds: float) -> None:
        """Hang up, and send nothing more but to cancel the native jobs that remain."""
        self._closing = True
        self._shared.cancel()
        with suppress(TimeoutError, AbortRun):
            async with asyncio.timeout(seconds):
                await asyncio.gather(*self._submissions, return_exceptions=True)
                await asyncio.gather(*map(self.cancel_job, sorted(self.open_jobs)))


def native_job(seen: Observation) -> str | None:
    submitted = seen.endpoint.is_backend and seen.transcript.method == "POST" and seen.outcome is Outcome.SERVED
    return job if submitted and isinstance(job := value_at(seen.document, "reply.id"), str) else None
