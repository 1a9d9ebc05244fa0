"""Waiting for a job's worker, and giving its reply to the client, whole or as a stream."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import replace

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from .backend import Backend
from .jobs import Job
from .refusal import NO_RETRY, Json, Refusal, json_response, no_worker
from .replies import Replies

PATIENCE = 0.3  # Seconds that `wait` waits while nobody is eligible; a deployment waits 20.


def event(data: Json) -> str:
    return f"data: {json.dumps(data)}\n\n"


class Delivery:
    def __init__(self, backend: Backend, replies: Replies) -> None:
        self.backend = backend
        self.queue = backend.queue
        self.replies = replies

    async def deliver(self, job: Job, request: Request) -> Response:
        try:
            self.backend.check_servable(job)
            self.backend.simulator.work(job)
            if job.chat.body.get("stream"):
                return StreamingResponse(
                    self.stream(job), headers=self.stream_headers(), media_type="text/event-stream"
                )
            watcher = asyncio.create_task(self._watch(request, job))
            try:
                while not job.reply:
                    await self.wait(job)
            finally:
                watcher.cancel()
        except Refusal as refusal:
            raise self.ended(job, refusal) from None
        return json_response(self.replies.completion(job))

    async def _watch(self, request: Request, job: Job) -> None:
        await request.receive()  # The body is read, so this is the disconnect.
        self.abandoned(job)

    def stream_headers(self) -> dict[str, str]:
        return NO_RETRY | {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}

    async def wait(self, job: Job) -> None:
        """Until the job changes, or for a while."""
        if not job.error:
            with suppress(TimeoutError):
                async with asyncio.timeout(PATIENCE):
                    await job.changed.wait()
            job.changed.clear()
        if job.error or job.cancelled:
            raise job.error or Refusal(502, "ChatRequestNoGeneration", None, "The request was cancelled.")
        if job.waiting and not self.queue.eligible(job):
            self.nobody_came(job)

    def nobody_came(self, job: Job) -> None:
        raise no_worker()

    def ended(self, job: Job, refusal: Refusal) -> Refusal:
        self.queue.cancel(job)
        return replace(refusal, metadata=refusal.metadata | {"request_id": job.id})

    def abandoned(self, job: Job) -> None:
        if not job.reply:
            self.queue.cancel(job)

    async def stream(self, job: Job) -> AsyncIterator[str]:
        try:
            yield ": horde queue_position=0 wait_time=0\n\n"
            async for chunk in self.chunks(job):
                yield event(chunk)
        except Refusal as refusal:
            yield self.error_event(self.ended(job, refusal))
        finally:
            self.abandoned(job)
        yield self.last_event()

    def error_event(self, refusal: Refusal) -> str:
        return event(refusal.envelope())

    def last_event(self) -> str:
        return "data: [DONE]\n\n"

    async def chunks(self, job: Job) -> AsyncIterator[Json]:
        sent: Json = {}
        relayed = 0
        while True:
            for posted in job.progress[relayed:]:
                relayed += 1
                deltas = [{key: words} for key, words in self.replies.visible(job, posted).items()]
                for delta in [{"role": "assistant"}] * ("role" not in sent) + deltas:
                    sent |= {key: sent.get(key, "") + words for key, words in delta.items()}
                    yield self.replies.chunk(job, delta)
            if job.reply:
                break
            await self.wait(job)
        if self.diverged(job.reply["message"].get("content") or "", sent.get("content", "")):
            raise Refusal(502, "ChatStreamDiverged", None, "The reply does not begin with the relayed text.")
        for chunk in self.replies.closing_chunks(job, sent):
            yield chunk

    def diverged(self, final: str, relayed: str) -> bool:
        return not final.startswith(relayed)
