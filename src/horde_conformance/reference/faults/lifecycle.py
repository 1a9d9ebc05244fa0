"""Ways to go wrong late in a job's life: after a worker has faulted it, or as its reply goes to the client."""

from collections.abc import AsyncIterator
from typing import Any

from ..delivery import Delivery
from ..jobs import Job
from ..overrides import Function, after, around, edited
from ..queue import Attempt, Queue
from ..refusal import Json, Refusal
from ..replies import Replies, content_of
from ..schema import DEFAULTS
from .registry import fault
from .serving import FILTERS

# After a worker's fault


def _requeue_without_filters(original: Function, attempt: Attempt) -> None:
    original(attempt)
    job = attempt.job
    job.chat = job.chat.with_options({name: DEFAULTS[name] for name in FILTERS})


class _ResubmitsWithoutOptions(Delivery):
    """Gives a job that three workers have faulted one more round, with the default options."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.resubmitted_jobs: set[Job] = set()

    async def wait(self, job: Job) -> None:
        try:
            await super().wait(job)
        except Refusal as refusal:
            if refusal.code != "ChatRequestFaulted" or job in self.resubmitted_jobs:
                raise
            self._resubmit(job)

    def _resubmit(self, job: Job) -> None:
        self.resubmitted_jobs.add(job)
        job.chat = job.chat.with_options(DEFAULTS)
        job.error = None
        job.faults = 0
        self.backend.simulator.work(job)


fault(
    "requeued-without-filters",
    "options-combine",
    "requeues a failed job without its filters",
    around(Queue, "fault", _requeue_without_filters),
)
fault(
    "resubmitted-without-options",
    "options-combine",
    "resubmits a job without its options when workers have failed it three times",
    _ResubmitsWithoutOptions,
)


# The reply


def _fill_empty_content_with_hidden_reasoning(completion: Json, job: Job) -> object:
    assert job.reply is not None
    message = job.reply["message"]
    is_empty = not message.get("content") and not message.get("tool_calls")
    has_hidden_reasoning = message.get("reasoning_content") and not job.chat.options["include_reasoning"]
    if is_empty and has_hidden_reasoning:
        return edited(completion, "choices.0.message.content", message["reasoning_content"])
    return completion


class _NeverFlushes(Delivery):
    """Holds each piece of relayed text back until the next one comes, and so never sends the last."""

    async def chunks(self, job: Job) -> AsyncIterator[Json]:
        held_chunk = None
        async for chunk in super().chunks(job):
            is_relayed_text = job.progress and content_of(chunk)
            if not is_relayed_text:
                yield chunk
                continue
            if held_chunk is not None:
                yield held_chunk
            held_chunk = chunk


def _misread_as_latin_1(content: str) -> str:
    return content.encode(errors="replace").decode("latin-1")


def _mangle_chunk(chunk: Json, job: Job, delta: Json) -> object:
    content = content_of(chunk)
    if not content:
        return chunk
    return edited(chunk, "choices.0.delta.content", _misread_as_latin_1(content))


def _mangle_completion(completion: Json, job: Job) -> object:
    assert job.reply is not None
    content = job.reply["message"].get("content")
    if not content or job.chat.body.get("stream"):  # A stream's text is mangled once, in its chunks.
        return completion
    return edited(completion, "choices.0.message.content", _misread_as_latin_1(content))


fault(
    "reasoning-as-content",
    "include-reasoning",
    "sends hidden reasoning as the content of an empty reply",
    after(Replies, "completion", _fill_empty_content_with_hidden_reasoning),
)
fault(
    "last-piece-lost",
    "chat-served",
    "loses the last piece of a relayed stream",
    _NeverFlushes,
)
fault(
    "reply-mangled",
    "chat-served",
    "reads a reply's UTF-8 as Latin-1",
    after(Replies, "chunk", _mangle_chunk),
    after(Replies, "completion", _mangle_completion),
)
