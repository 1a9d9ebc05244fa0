"""What the front answers, in the OpenAI shapes: model cards, completions and chunks."""

import hashlib
import math
import time

from .chat import text
from .context import CHARACTERS_PER_TOKEN
from .jobs import Job
from .refusal import Json
from .workers import Worker

# For each parameter, the features that a single worker must declare for its model to offer that parameter.
_PARAMETERS = {
    "seed": {"seed"},
    "frequency_penalty": {"frequency_penalty"},
    "presence_penalty": {"presence_penalty"},
    "reasoning_effort": {"reasoning_effort"},
    "tools": {"tools"},
    "parallel_tool_calls": {"tools"},
    "tool_choice": {"tools", "tool_choice_enforced"},
}


def _estimate_tokens(output: str, job: Job) -> int:
    """Estimate the tokens in a worker's output, which cannot be more than the job allowed."""
    return min(math.ceil(len(output) / CHARACTERS_PER_TOKEN), job.quote.fit.max_length)


def _any_declares(workers: list[Worker], features: set[str]) -> bool:
    """Return whether a single worker declares all of these features."""
    return any(features <= worker.features for worker in workers)


def _supported_parameters(workers: list[Worker]) -> list[str]:
    supported = ["max_tokens", "temperature", "top_p", "stop"]
    for parameter, features in _PARAMETERS.items():
        if _any_declares(workers, features):
            supported.append(parameter)
    if _any_declares(workers, {"json_object"}) or _any_declares(workers, {"json_schema"}):
        supported.append("response_format")
    return supported


def _unsent_deltas(message: Json, sent: Json) -> list[Json]:
    """Return the deltas that complete `message` for a client that already has the text in `sent`."""
    deltas: list[Json] = []
    if "role" not in sent:
        deltas.append({"role": "assistant"})
    for key in ("reasoning_content", "content"):
        whole_text = message.get(key) or ""
        sent_length = len(sent.get(key, ""))
        if len(whole_text) > sent_length:
            deltas.append({key: whole_text[sent_length:]})
    if message.get("tool_calls"):
        indexed_calls = [{"index": index, **call} for index, call in enumerate(message["tool_calls"])]
        deltas.append({"tool_calls": indexed_calls})
    return deltas


def content_of(chunk: Json) -> str:
    """Return the piece of the reply's content that a chunk carries. Many carry none."""
    if not chunk["choices"]:
        return ""
    return chunk["choices"][0]["delta"].get("content") or ""


class Replies:
    """Builds the JSON of the front's successful answers."""

    def card(self, model: str, workers: list[Worker]) -> Json:
        """Return a model's entry in the model list, which shows the best that any of its workers offers."""
        inputs = ["text", "image"] if _any_declares(workers, {"vision"}) else ["text"]
        largest_context = max(worker.context for worker in workers)
        longest_reply = max(worker.max_length for worker in workers)
        return {
            "id": model,
            "object": "model",
            "created": 0,
            "owned_by": "aihorde",
            "context_length": largest_context,
            "architecture": {
                "modality": "+".join(inputs) + "->text",
                "input_modalities": inputs,
                "output_modalities": ["text"],
            },
            "top_provider": {"context_length": largest_context, "max_completion_tokens": longest_reply},
            "supported_parameters": _supported_parameters(workers),
            "x_horde": {"workers": len(workers)},
        }

    def head(self, job: Job) -> Json:
        """Return the fields that a completion and each of its chunks begin with."""
        assert job.worker is not None
        digest = hashlib.sha256(f"{job.worker.id}{job.worker.model}".encode()).hexdigest()
        return {
            "id": f"chatcmpl-{job.id}",
            "created": int(time.time()),
            "model": job.worker.model,
            "system_fingerprint": f"fp_{digest[:10]}",
        }

    def visible(self, job: Job, message: Json) -> Json:
        """Return the parts of a worker's message or delta that the client may see, without the empty ones."""
        keys = ["content", "tool_calls"]
        if job.chat.options["include_reasoning"]:
            keys.insert(0, "reasoning_content")
        return {key: message[key] for key in keys if message.get(key)}

    def completion(self, job: Job) -> Json:
        assert job.reply is not None
        reply = job.reply
        message = {"role": "assistant", "content": reply["message"].get("content")}
        message.update(self.visible(job, job.stored_message))
        choice = {
            "index": 0,
            "message": message,
            "finish_reason": job.finish_reason,
            "native_finish_reason": reply.get("native_finish_reason"),
            "logprobs": None,
        }
        return {
            **self.head(job),
            "object": "chat.completion",
            "choices": [choice],
            "usage": self.usage(job, reply),
            "x_horde": self.provenance(job, reply),
        }

    def usage(self, job: Job, reply: Json) -> Json:
        """Return the worker's token counts, with an estimate for each that it left out."""
        reasoning = reply["message"].get("reasoning_content") or ""
        output = reasoning + text(reply["message"])
        prompt_tokens = reply.get("prompt_tokens", job.quote.fit.tokens)
        completion_tokens = reply.get("completion_tokens", _estimate_tokens(output, job))
        usage = {
            "prompt_tokens": prompt_tokens,
            "completion_tokens": completion_tokens,
            "total_tokens": prompt_tokens + completion_tokens,
        }
        if reasoning or "reasoning_tokens" in reply:
            reasoning_tokens = reply.get("reasoning_tokens", _estimate_tokens(reasoning, job))
            usage["completion_tokens_details"] = {"reasoning_tokens": reasoning_tokens}
        return usage

    def provenance(self, job: Job, reply: Json) -> Json:
        """Return the `x_horde` object: who served the job, what it cost, and what was adjusted."""
        assert job.worker is not None
        worker_counted_tokens = "prompt_tokens" in reply and "completion_tokens" in reply
        provenance: Json = {
            "request_id": job.id,
            "kudos": job.quote.kudos,
            "estimated_usage": not worker_counted_tokens,
            "worker_id": job.worker.id,
            "worker_name": job.worker.name,
            "charge_basis": "output_estimate",
        }
        if job.quote.fit.adjustments:
            provenance["context_adjustments"] = job.quote.fit.adjustments
        if not text(reply["message"]).strip():
            provenance["notice"] = "The reply has no visible text."
        return provenance

    def chunk(self, job: Job, delta: Json) -> Json:
        choice = {"index": 0, "delta": delta, "finish_reason": None, "native_finish_reason": None, "logprobs": None}
        chunk = {**self.head(job), "object": "chat.completion.chunk", "choices": [choice]}
        if job.chat.include_usage:
            chunk["usage"] = None
        return chunk

    def closing_chunks(self, job: Job, sent: Json) -> list[Json]:
        """Return the rest of a stream: what the reply has beyond the text in `sent`, the finish, and any usage."""
        completion = self.completion(job)
        choice = completion["choices"][0]
        chunks = [self.chunk(job, delta) for delta in _unsent_deltas(choice["message"], sent)]

        finish_chunk = self.chunk(job, {}) | {"x_horde": completion["x_horde"]}
        for key in ("finish_reason", "native_finish_reason"):
            finish_chunk["choices"][0][key] = choice[key]
        chunks.append(finish_chunk)

        if job.chat.include_usage:
            usage_chunk: Json = self.chunk(job, {}) | {"choices": [], "usage": completion["usage"]}
            chunks.append(usage_chunk)
        return chunks
