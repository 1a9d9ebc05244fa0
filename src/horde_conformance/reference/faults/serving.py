"""Ways to give a job to the wrong worker, or to answer it wrongly."""

from collections.abc import AsyncIterator
from dataclasses import replace

from ..backend import Backend, Job
from ..front import Front
from ..pool import Worker
from ..refusal import Json
from ..screen import Chat
from .registry import fault


def _keeps(name: str, option: str, count: int, summary: str) -> None:
    @fault(name, f"{option}-honoured", summary)
    class Shortening(Backend):
        def chosen(self, worker: Worker, chat: Chat) -> bool:
            kept = (chat.options[option] or [])[:count]
            return super().chosen(worker, replace(chat, options=chat.options | {option: kept}))


_keeps("only-unused", "only", 0, "checks the ids in only, then picks any worker")
_keeps("only-first-five", "only", 5, "keeps the first five ids of only")
_keeps("ignore-unused", "ignore", 0, "checks the ids in ignore, then picks any worker")
_keeps("ignore-first-five", "ignore", 5, "keeps the first five ids of ignore")


@fault("truncation-unrecorded", "truncation-recorded", "drops turns without saying so")
class Unrecorded(Front):
    def completion(self, job: Job) -> Json:
        job.quote.fit.adjustments = [each for each in job.quote.fit.adjustments if not each["dropped_messages"]]
        return super().completion(job)


@fault("stream-cut-short", "chat-served", "ends a stream before its finish chunk")
class CutShort(Front):
    async def stream(self, job: Job) -> AsyncIterator[str]:
        async for text in super().stream(job):
            if "x_horde" in text:
                return
            yield text
