"""Ways to break the front's other promises about errors, completions and streams."""

from collections.abc import Callable
from dataclasses import replace

from starlette.requests import Request
from starlette.responses import Response

from ..backend import Backend
from ..chat import Chat
from ..delivery import Delivery
from ..front import Front
from ..jobs import Job, Quote
from ..overrides import Function, after, always, around, edited
from ..queue import Queue
from ..refusal import NO_RETRY, Json, Refusal
from ..replies import Replies
from .registry import fault
from .requests import edits


def _errs(name: str, clause: str, summary: str, code: str, /, **changes: object) -> None:
    """Change the refusals of one code."""

    def refuse(original: Function, refusal: Refusal, request: Request) -> object:
        return original(replace(refusal, **changes) if refusal.code == code else refusal, request)  # type: ignore[arg-type]

    fault(name, clause, summary, around(Front, "refuse", refuse))


def _heads(name: str, clause: str, summary: str, change: Callable[[Response], object]) -> None:
    def refuse(response: Response, *_: object) -> Response:
        change(response)
        return response

    fault(name, clause, summary, after(Front, "refuse", refuse))


_errs(
    "unserved-without-wait",
    "model.unserved",
    "names no wait for a model without a worker",
    "no_eligible_worker",
    metadata={},
)
_errs(
    "metadata-leaks",
    "errors.envelope",
    "puts a trace into an error's metadata",
    "model_not_found",
    metadata={"trace": "x"},
)
_errs("backend-code-lost", "errors.passthrough", "leaves metadata.rc out", "PromptExceedsContext", metadata={})
_errs("throttled-without-code", "errors.rate-limit", "gives a 429 no code", "rate_limit_exceeded", code=None)
_errs(
    "feature-gap-is-400",
    "errors.feature-gap",
    "answers 400 for a missing feature",
    "no_worker_supports_features",
    status=400,
)
_errs("limit-gap-unnamed", "errors.limit-gap", "does not name the limit", "no_worker_supports_limit", param=None)
_errs(
    "wait-without-job",
    "errors.no-worker",
    "does not name the job that waited",
    "no_eligible_worker",
    metadata={"retry_after": 30},
)
_errs(
    "queue-refusal-unnamed",
    "errors.queue-unavailable",
    "does not name availability_mode",
    "queue_unavailable",
    param=None,
)
_errs("faulted-is-503", "errors.faulted", "answers 503 after three faults", "ChatRequestFaulted", status=503)
_TYPELESS = after(Front, "envelope", lambda envelope, _: edited(envelope, "error.type", "api_error"))
fault("one-error-type", "errors.type", "gives every error the type api_error", _TYPELESS)
_heads("never-retry", "retry.before-submit", "says of every error not to retry", lambda r: r.headers.update(NO_RETRY))
_heads(
    "always-retry",
    "retry.after-submit",
    "says of no error not to retry",
    lambda r: r.headers.__delitem__("x-should-retry"),
)
_heads(
    "wait-header-missing", "retry.after-header", "sends no Retry-After", lambda r: r.headers.__delitem__("retry-after")
)


class _Dedupes(Backend):
    def create(self, chat: Chat, quote: Quote, key: str) -> Job:
        equal = (job for job in self.queue.jobs.values() if job.chat == chat and job.reply)
        return next(equal, None) or super().create(chat, quote, key)


fault("equal-requests-deduped", "retry.no-dedupe", "answers an equal request from the first job", _Dedupes)
fault(
    "disconnect-ignored", "retry.disconnect", "keeps the job of a client that left", always(Delivery, "abandoned", None)
)
fault(
    "choice-unenforced", "tools.choice-kept", "passes on a reply without the call", always(Queue, "keeps_choice", True)
)
fault(
    "format-unenforced", "format.kept", "passes on a reply that breaks the schema", always(Queue, "keeps_format", True)
)
_FIRST = after(Replies, "head", lambda head, job: head | {"model": job.chat.models[0]})
fault("first-model-reported", "model.reported", "names the first model of the list", _FIRST)
edits("logprobs-missing", "completion.shape", "leaves logprobs out", Replies, "completion", "choices.0.logprobs")
edits(
    "calls-null",
    "completion.message",
    "sends tool_calls: null",
    Replies,
    "completion",
    "choices.0.message.tool_calls",
    None,
)
edits("total-wrong", "completion.usage", "gives a total that is no sum", Replies, "usage", "total_tokens", 1)
edits(
    "estimate-unmarked",
    "completion.estimate",
    "does not say that it estimated",
    Replies,
    "provenance",
    "estimated_usage",
    False,
)
edits("notice-missing", "completion.x-horde", "has no notice for an empty reply", Replies, "provenance", "notice")
edits(
    "fingerprint-fixed",
    "completion.fingerprint",
    "has one fingerprint for all",
    Replies,
    "head",
    "system_fingerprint",
    "fp_0123456789",
)
edits(
    "stream-retryable",
    "stream.headers",
    "does not say of a stream not to retry",
    Delivery,
    "stream_headers",
    "x-should-retry",
)
edits("chunk-without-logprobs", "stream.chunk", "leaves logprobs out of chunks", Replies, "chunk", "choices.0.logprobs")
fault("done-missing", "stream.framing", "ends a stream without [DONE]", always(Delivery, "last_event", ""))
fault("divergence-unnoticed", "stream.relay", "lets a reply contradict its stream", always(Delivery, "diverged", False))
_NAMED = after(Delivery, "error_event", lambda event, _: event.replace('{"error"', '{"choices": [], "error"'))
fault("error-event-with-choices", "stream.errors", "gives an error event choices", _NAMED)


def _chunks(name: str, clause: str, summary: str, change: Callable[[list[Json]], list[Json]]) -> None:
    fault(name, clause, summary, after(Replies, "closing_chunks", lambda chunks, *_: change(chunks)))


def _one_call_each(chunks: list[Json]) -> list[Json]:
    calls = [chunk["choices"][0]["delta"].get("tool_calls") if chunk["choices"] else None for chunk in chunks]
    return [
        edited(chunk, "choices.0.delta.tool_calls", [call]) if call else chunk
        for chunk, each in zip(chunks, calls, strict=True)
        for call in each or [None]
    ]


_chunks("chunks-reversed", "stream.order", "sends the chunks in reverse", lambda chunks: chunks[::-1])
_chunks(
    "usage-chunk-missing", "stream.usage", "never streams usage", lambda chunks: [c for c in chunks if c["choices"]]
)
_chunks("calls-split", "stream.whole", "sends each call in a chunk of its own", _one_call_each)
