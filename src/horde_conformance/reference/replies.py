"""What the front answers, in the OpenAI shapes: model cards, completions and chunks."""

import hashlib
import math
import time

from .chat import text
from .jobs import Job
from .refusal import Json
from .workers import Worker

# The parameters that a model offers when one worker declares these features.
_PARAMETERS = {
    **{name: {name} for name in ("seed", "frequency_penalty", "presence_penalty", "reasoning_effort", "tools")},
    "parallel_tool_calls": {"tools"},
    "tool_choice": {"tools", "tool_choice_enforced"},
}


def _tokens(words: str) -> int:
    return math.ceil(len(words) / 3)


class Replies:
    def card(self, model: str, workers: list[Worker]) -> Json:
        declared = {feature for worker in workers for feature in worker.features}
        offered = [name for name, needed in _PARAMETERS.items() if any(needed <= w.features for w in workers)]
        offered += ["response_format"] if declared & {"json_object", "json_schema"} else []
        inputs = ["text", "image"] if "vision" in declared else ["text"]
        context, longest = max(w.context for w in workers), max(w.max_length for w in workers)
        modalities = {"input_modalities": inputs, "output_modalities": ["text"]}
        return {
            "id": model,
            "object": "model",
            "created": 0,
            "owned_by": "aihorde",
            "context_length": context,
            "architecture": {"modality": f"{'+'.join(inputs)}->text", **modalities},
            "top_provider": {"context_length": context, "max_completion_tokens": longest},
            "supported_parameters": ["max_tokens", "temperature", "top_p", "stop", *offered],
            "x_horde": {"workers": len(workers)},
        }

    def head(self, job: Job) -> Json:
        """What a completion and each of its chunks begin with."""
        assert job.worker is not None
        digest = hashlib.sha256(f"{job.worker.id}{job.worker.model}".encode()).hexdigest()
        named = {"id": f"chatcmpl-{job.id}", "created": int(time.time()), "model": job.worker.model}
        return named | {"system_fingerprint": f"fp_{digest[:10]}"}

    def visible(self, job: Job, said: Json) -> Json:
        """The parts of a message or a delta that the client may see."""
        keys = ["reasoning_content"] * job.chat.options["include_reasoning"] + ["content", "tool_calls"]
        shown = {key: said[key] for key in keys if said.get(key)}
        if "tool_calls" in shown and job.chat.strict and job.chat.body.get("parallel_tool_calls") is False:
            shown["tool_calls"] = shown["tool_calls"][:1]
        return shown

    def completion(self, job: Job) -> Json:
        assert job.reply is not None
        reply = job.reply
        message = {"role": "assistant", "content": reply["message"].get("content")} | self.visible(
            job, reply["message"]
        )
        forced = isinstance(job.chat.body.get("tool_choice"), dict) and reply["finish_reason"] == "tool_calls"
        choice = {"index": 0, "message": message, "finish_reason": "stop" if forced else reply["finish_reason"]}
        choice |= {"native_finish_reason": reply.get("native_finish_reason"), "logprobs": None}
        body = {"object": "chat.completion", "choices": [choice], "usage": self.usage(job, reply)}
        return self.head(job) | body | {"x_horde": self.provenance(job, reply)}

    def usage(self, job: Job, reply: Json) -> Json:
        limit, thought = job.quote.fit.max_length, reply["message"].get("reasoning_content") or ""
        prompt = reply.get("prompt_tokens", job.quote.fit.tokens)
        generated = reply.get("completion_tokens", min(_tokens(thought + text(reply["message"])), limit))
        usage = {"prompt_tokens": prompt, "completion_tokens": generated, "total_tokens": prompt + generated}
        if thought or "reasoning_tokens" in reply:
            reasoning = reply.get("reasoning_tokens", min(_tokens(thought), limit))
            usage["completion_tokens_details"] = {"reasoning_tokens": reasoning}
        return usage

    def provenance(self, job: Job, reply: Json) -> Json:
        assert job.worker is not None
        known = {
            "context_adjustments": job.quote.fit.adjustments,
            "notice": not text(reply["message"]).strip() and "The reply has no visible text.",
        }
        return {
            "request_id": job.id,
            "kudos": job.quote.kudos,
            "estimated_usage": not {"prompt_tokens", "completion_tokens"} <= reply.keys(),
            "worker_id": job.worker.id,
            "worker_name": job.worker.name,
            "charge_basis": "output_estimate",
        } | {key: value for key, value in known.items() if value}

    def chunk(self, job: Job, delta: Json) -> Json:
        choice = {"index": 0, "delta": delta, "finish_reason": None, "native_finish_reason": None, "logprobs": None}
        usage: Json = {"usage": None} if job.chat.body.get("stream_options", {}).get("include_usage") else {}
        return self.head(job) | {"object": "chat.completion.chunk", "choices": [choice]} | usage

    def closing_chunks(self, job: Job, sent: Json) -> list[Json]:
        """The rest of a stream, after the text in `sent`."""
        whole = self.completion(job)
        choice = whole["choices"][0]
        message, deltas = choice["message"], [{"role": "assistant"}] * ("role" not in sent)
        for key in ("reasoning_content", "content"):
            deltas += [{key: rest}] if (rest := (message.get(key) or "")[len(sent.get(key, "")) :]) else []
        chunks = [self.chunk(job, delta) for delta in deltas]
        if calls := message.get("tool_calls"):
            chunks.append(self.chunk(job, {"tool_calls": [{"index": n} | call for n, call in enumerate(calls)]}))
        finish = self.chunk(job, {}) | {"x_horde": whole["x_horde"]}
        finish["choices"][0] |= {key: choice[key] for key in ("finish_reason", "native_finish_reason")}
        usage: Json = self.chunk(job, {}) | {"choices": [], "usage": whole["usage"]}
        return [*chunks, finish, usage] if "usage" in finish else [*chunks, finish]
