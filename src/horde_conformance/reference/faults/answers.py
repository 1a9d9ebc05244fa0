"""Ways to break the front's promises, beyond the ADRs, about errors, completions and streams."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from ..backend import Backend
from ..chat import Chat
from ..delivery import Delivery
from ..front import Front
from ..jobs import Job, Quote
from ..overrides import ABSENT, Function, after, always, around, edited
from ..queue import Queue
from ..refusal import NO_RETRY, Json, Refusal
from ..replies import Replies
from .registry import fault
from .requests import edits

# Errors


def _changes_refusal(code: str, /, **changes: Any) -> type:
    """Return an override that changes these fields in each refusal that has this code."""

    def refuse(original: Function, refusal: Refusal, request: Request) -> object:
        if refusal.code == code:
            refusal = replace(refusal, **changes)
        return original(refusal, request)

    return around(Front, "refuse", refuse)


fault(
    "unserved-without-wait",
    "model.unserved",
    "names no wait for a model without a worker",
    _changes_refusal("no_eligible_worker", metadata={}),
)
fault(
    "metadata-leaks",
    "errors.envelope",
    "puts a trace into an error's metadata",
    _changes_refusal("model_not_found", metadata={"trace": "x"}),
)
fault(
    "backend-code-lost",
    "errors.passthrough",
    "leaves metadata.rc out",
    _changes_refusal("PromptExceedsContext", metadata={}),
)
fault(
    "throttled-without-code",
    "errors.rate-limit",
    "gives a 429 no code",
    _changes_refusal("rate_limit_exceeded", code=None),
)
fault(
    "feature-gap-is-400",
    "errors.feature-gap",
    "answers 400 for a missing feature",
    _changes_refusal("no_worker_supports_features", status=400),
)
fault(
    "limit-gap-unnamed",
    "errors.limit-gap",
    "does not name the limit",
    _changes_refusal("no_worker_supports_limit", param=None),
)
fault(
    "wait-without-job",
    "errors.no-worker",
    "does not name the job that waited",
    _changes_refusal("no_eligible_worker", metadata={"retry_after": 30}),
)
fault(
    "queue-refusal-unnamed",
    "errors.queue-unavailable",
    "does not name availability_mode",
    _changes_refusal("queue_unavailable", param=None),
)
fault(
    "faulted-is-503",
    "errors.faulted",
    "answers 503 when workers have failed a job three times",
    _changes_refusal("ChatRequestFaulted", status=503),
)
edits(
    "one-error-type",
    "errors.type",
    "gives every error the type api_error",
    part=Front,
    method="envelope",
    path="error.type",
    value="api_error",
)


# Retries


def _add_no_retry_header(response: Response, refusal: Refusal, request: Request) -> Response:
    response.headers.update(NO_RETRY)
    return response


def _refuses_without_header(header: str) -> type:
    def remove_header(response: Response, refusal: Refusal, request: Request) -> Response:
        del response.headers[header]
        return response

    return after(Front, "refuse", remove_header)


class _ReusesAnsweredJobs(Backend):
    """Queues nothing if an equal request already has a reply."""

    def create(self, chat: Chat, quote: Quote, key: str) -> Job:
        for job in self.queue.jobs.values():
            if job.chat == chat and job.reply:
                return job
        return super().create(chat, quote, key)


fault(
    "never-retry",
    "retry.before-submit",
    "says of every error not to retry",
    after(Front, "refuse", _add_no_retry_header),
)
fault(
    "always-retry",
    "retry.after-submit",
    "says of no error not to retry",
    _refuses_without_header("x-should-retry"),
)
fault(
    "wait-header-missing",
    "retry.after-header",
    "sends no Retry-After",
    _refuses_without_header("retry-after"),
)
fault(
    "equal-requests-deduped",
    "retry.no-dedupe",
    "answers an equal request from the first job",
    _ReusesAnsweredJobs,
)
fault(
    "disconnect-ignored",
    "retry.disconnect",
    "keeps the job of a client that left",
    always(Delivery, "abandoned", None),
)


# Completions

fault(
    "choice-unenforced",
    "tools.choice-kept",
    "passes on a reply without the call",
    always(Queue, "keeps_choice", result=True),
)
fault(
    "format-unenforced",
    "format.kept",
    "passes on a reply that breaks the schema",
    always(Queue, "keeps_format", result=True),
)
fault(
    "first-model-reported",
    "model.reported",
    "names the first model of the list",
    after(Replies, "head", lambda head, job: head | {"model": job.chat.models[0]}),
)
edits(
    "logprobs-missing",
    "completion.shape",
    "leaves logprobs out",
    part=Replies,
    method="completion",
    path="choices.0.logprobs",
    value=ABSENT,
)
edits(
    "calls-null",
    "completion.message",
    "sends tool_calls: null",
    part=Replies,
    method="completion",
    path="choices.0.message.tool_calls",
    value=None,
)
edits(
    "total-wrong",
    "completion.usage",
    "gives a total that is no sum",
    part=Replies,
    method="usage",
    path="total_tokens",
    value=1,
)
edits(
    "estimate-unmarked",
    "completion.estimate",
    "does not say that it estimated",
    part=Replies,
    method="provenance",
    path="estimated_usage",
    value=False,
)
edits(
    "notice-missing",
    "completion.x-horde",
    "has no notice for an empty reply",
    part=Replies,
    method="provenance",
    path="notice",
    value=ABSENT,
)
edits(
    "fingerprint-fixed",
    "completion.fingerprint",
    "has one fingerprint for all",
    part=Replies,
    method="head",
    path="system_fingerprint",
    value="fp_0123456789",
)


# Streams


def _add_choices(error_event: str, refusal: Refusal) -> str:
    return error_event.replace('{"error"', '{"choices": [], "error"')


def _changes_closing_chunks(change: Callable[[list[Json]], list[Json]]) -> type:
    return after(Replies, "closing_chunks", lambda chunks, job, sent: change(chunks))


def _split_calls(chunks: list[Json]) -> list[Json]:
    split = []
    for chunk in chunks:
        delta = chunk["choices"][0]["delta"] if chunk["choices"] else {}
        if not delta.get("tool_calls"):
            split.append(chunk)
            continue
        for call in delta["tool_calls"]:
            split.append(edited(chunk, "choices.0.delta.tool_calls", [call]))
    return split


def _omit_type_of_named_call(chunk: Json, job: Job, delta: Json) -> object:
    function_was_named = isinstance(job.chat.body.get("tool_choice"), dict)
    if function_was_named:
        return edited(chunk, "choices.0.delta.tool_calls.*.type")
    return chunk


edits(
    "stream-retryable",
    "stream.headers",
    "does not say of a stream not to retry",
    part=Delivery,
    method="stream_headers",
    path="x-should-retry",
    value=ABSENT,
)
edits(
    "chunk-without-logprobs",
    "stream.chunk",
    "leaves logprobs out of chunks",
    part=Replies,
    method="chunk",
    path="choices.0.logprobs",
    value=ABSENT,
)
fault(
    "done-missing",
    "stream.framing",
    "ends a stream without [DONE]",
    always(Delivery, "last_event", ""),
)
fault(
    "divergence-unnoticed",
    "stream.relay",
    "lets a reply contradict its stream",
    always(Delivery, "diverged", result=False),
)
fault(
    "error-event-with-choices",
    "stream.errors",
    "gives an error event choices",
    after(Delivery, "error_event", _add_choices),
)
fault(
    "chunks-reversed",
    "stream.order",
    "sends the chunks in reverse",
    _changes_closing_chunks(lambda chunks: chunks[::-1]),
)
fault(
    "usage-chunk-missing",
    "stream.usage",
    "never streams usage",
    _changes_closing_chunks(lambda chunks: [chunk for chunk in chunks if chunk["choices"]]),
)
fault(
    "calls-split",
    "stream.whole",
    "sends each call in a chunk of its own",
    _changes_closing_chunks(_split_calls),
)
fault(
    "named-call-without-type",
    "stream.whole",
    "streams a call without its type under a named tool_choice",
    after(Replies, "chunk", _omit_type_of_named_call),
)
fault(
    "late-error-as-error-field",
    "stream.errors",
    "sends a late error as error: in place of data:",
    after(Delivery, "error_event", lambda error_event, refusal: error_event.replace("data:", "error:", 1)),
)
