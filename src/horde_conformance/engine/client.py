"""The one client. Every request passes its pacing, its job budget and its retries."""

import asyncio
from collections.abc import Hashable, Iterable
from contextlib import AsyncExitStack, nullcontext, suppress
from urllib.parse import quote

from ..settings import Settings
from .budget import Budget, created_job
from .codes import BACKEND_CODES
from .findings import Abort
from .once import Once, detached
from .pacing import Backoff, Pacer
from .reply import Kind, Reply
from .request import Request
from .retries import retry_delay
from .transport import Transport

TIMEOUT = 30
GENERATION_TIMEOUT = 330  # A front waits up to 300 s for a worker.
DEAD_AFTER = 4  # Chat requests in a row without an answer from the front.
CLEANUP_TIME = 5


class Client:
    def __init__(self, settings: Settings) -> None:
        self.transport = Transport(settings)
        self.budget = Budget(settings.max_jobs)
        self.requests = 0
        self.open_jobs: set[str] = set()  # Native jobs that are not cancelled yet.
        self._timeout = settings.timeout
        self._backend = Pacer(1 / settings.rate if settings.rate else 0)
        self._backoff = Backoff()
        self._shared = Once[Reply]()
        self._submissions: set[asyncio.Task[Reply]] = set()
        self._unanswered = 0
        self._closing = False

    async def send(self, request: Request, *, paced: bool, job: bool = False, share: Hashable = None) -> Reply:
        """Send a request, `paced` if it should reach the backend and as a `job` if it should wait for a worker.

        Equal requests with an equal `share` are sent once a run.
        """
        if share is not None:
            return await self._shared((request, share), lambda: self.send(request, paced=paced, job=job))
        timeout = self._timeout or (GENERATION_TIMEOUT if job else TIMEOUT)
        paced = paced or job or request.route == "native"
        if request.route == "native" and request.may_create_job:
            # An interrupt must not lose the id of a job that has to be cancelled.
            task = detached(self._with_retries(request, paced, timeout))
            self._submissions.add(task)
            task.add_done_callback(self._submissions.discard)
            reply = await asyncio.shield(task)
        else:
            reply = await self._with_retries(request, paced, timeout)
        self._check_alive(reply)
        return reply

    async def _with_retries(self, request: Request, paced: bool, timeout: float) -> Reply:
        attempts, waited = 0, 0.0
        while True:
            reply = await self._attempt(request, paced, timeout)
            attempts += 1
            if (delay := retry_delay(reply, attempts, waited)) is None:
                self._backoff.answered()
                return reply
            waited += delay
            if reply.throttled and not self._backoff.throttled(delay, reply.seconds):
                return reply
            await asyncio.sleep(delay)

    async def _attempt(self, request: Request, paced: bool, timeout: float) -> Reply:
        reply = None
        async with AsyncExitStack() as stack:
            async with self._backend.turn() if paced and self._backend.gap else nullcontext(), self._backoff.turn():
                lane = await stack.enter_async_context(self.transport.lane())
                if self._closing and request.method != "DELETE":
                    raise asyncio.CancelledError
                if request.may_create_job:
                    await self.budget.hold()
                    stack.callback(lambda: self.budget.settle(reply))
            self.requests += 1
            reply = await self.transport.exchange(lane, request, timeout)
        if job := reply.native_job:
            self.open_jobs.add(job)
        if not paced and (created_job(reply) or reply.code in BACKEND_CODES):
            self._backend.charge()
        return reply

    def _check_alive(self, reply: Reply) -> None:
        if reply.throttled and not reply.request.malformed:
            wait = f"; Retry-After: {reply.headers['retry-after']}" if "retry-after" in reply.headers else ""
            raise Abort(f"gave up retrying: {reply.silence}{wait}")
        if reply.request.is_chat and reply.request.body is not None:
            unanswered = reply.kind is Kind.SILENT and not reply.nobody and reply.status not in (403, 413)
            self._unanswered = self._unanswered + 1 if unanswered else 0
            if self._unanswered >= DEAD_AFTER:
                raise Abort(reply.silence)

    async def cancel_jobs(self, jobs: Iterable[str]) -> None:
        for job in sorted(self.open_jobs.intersection(jobs)):
            request = Request("native", "DELETE", f"/v2/generate/chat/status/{quote(job, safe='', errors='replace')}")
            reply = await self._with_retries(request, True, self._timeout or TIMEOUT)
            if reply.kind is Kind.SERVED or reply.status == 404:
                self.open_jobs.discard(job)

    async def close(self) -> None:
        """Send nothing more, except to cancel the native jobs that remain."""
        self._closing = True
        if self._submissions:
            await asyncio.wait(self._submissions, timeout=CLEANUP_TIME)
        with suppress(TimeoutError):
            await asyncio.wait_for(self.cancel_jobs(self.open_jobs), CLEANUP_TIME)
        await self.transport.close()
