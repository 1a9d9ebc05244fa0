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

PATIENCE = 0.5  # Seconds until a job that nobody is eligible for is refused. A real deployment waits 20.


def event(data: Json) -> str:
    """Return `data` as one server-sent event."""
    return f"data: {json.dumps(data)}\n\n"


class Delivery:
    """Waits for a queued job, and answers the client that asked for it."""

    def __init__(self, backend: Backend, replies: Replies) -> None:
        self.backend = backend
        self.queue = backend.queue
        self.replies = replies

    async def deliver(self, job: Job, request: Request) -> Response:
        """Return the job's completion, or the stream that will carry it. A refusal cancels the job."""
        try:
            self.backend.check_servable(job)
            self.backend.simulator.work(job)
            if job.chat.body.get("stream"):
                headers = self.stream_headers()
                return StreamingResponse(self.stream(job), headers=headers, media_type="text/event-stream")
            await self._wait_for_reply(job, request)
        except Refusal as refusal:
            raise self.ended(job, refusal) from None
        return json_response(self.replies.completion(job))

    async def _wait_for_reply(self, job: Job, request: Request) -> None:
        watcher = asyncio.create_task(self._abandon_on_disconnect(job, request))
        try:
            while not job.reply:
                await self.wait(job)
        finally:
            watcher.cancel()

    async def _abandon_on_disconnect(self, job: Job, request: Request) -> None:
        await request.receive()  # The body is read, so the next message is the disconnect.
        self.abandoned(job)

    def stream_headers(self) -> dict[str, str]:
        return NO_RETRY | {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}

    async def wait(self, job: Job) -> None:
        """Wait until the job changes or `PATIENCE` runs out. Raise a refusal if no reply can come any more."""
        if not job.error:
            with suppress(TimeoutError):
                async with asyncio.timeout(PATIENCE):
                    await job.changed.wait()
            job.changed.clear()
        if job.error:
            raise job.error
        if job.cancelled:
            raise Refusal(502, "ChatRequestNoGeneration", None, "The request was cancelled.")
        if job.waiting and not self.queue.eligible(job):
            self.nobody_came(job)

    def nobody_came(self, job: Job) -> None:
        """Give up on a job that has waited, and that no worker is eligible for."""
        raise no_worker()

    def ended(self, job: Job, refusal: Refusal) -> Refusal:
        """Cancel a job that ends in a refusal, and return the refusal with the job's id in its metadata."""
        self.queue.cancel(job)
        return replace(refusal, metadata=refusal.metadata | {"request_id": job.id})

    def abandoned(self, job: Job) -> None:
        """Cancel the job of a client that has left, unless it is already answered."""
        if not job.reply:
            self.queue.cancel(job)

    async def stream(self, job: Job) -> AsyncIterator[str]:
        """Yield the events of a stream. The status is already sent, so a refusal becomes an error event."""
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
        """Yield chunks for the worker's progress posts as they come, and then for the rest of its reply."""
        sent: Json = {}  # All that the client has got so far, under "role", "content" and "reasoning_content".
        relayed_posts = 0
        while True:
            for post in job.progress[relayed_posts:]:
                relayed_posts += 1
                if "role" not in sent:
                    sent["role"] = "assistant"
                    yield self.replies.chunk(job, {"role": "assistant"})
                for key, new_text in self.replies.visible(job, post).items():
                    sent[key] = sent.get(key, "") + new_text
                    yield self.replies.chunk(job, {key: new_text})
            if job.reply:
                break
            await self.wait(job)

        final_content = job.reply["message"].get("content") or ""
        if self.diverged(final_content, sent.get("content", "")):
            raise Refusal(502, "ChatStreamDiverged", None, "The reply does not begin with the relayed text.")
        for chunk in self.replies.closing_chunks(job, sent):
            yield chunk

    def diverged(self, final: str, relayed: str) -> bool:
        """Return whether the worker's reply contradicts the text that the client already has."""
        return not final.startswith(relayed)
