"""Which worker may take a job, and what it is handed."""

from typing import Any

from .jobs import Job
from .refusal import Json
from .workers import Worker

_SAMPLING = {"temperature": 1, "top_p": 1, "frequency_penalty": 0, "presence_penalty": 0}
_KNOWN_KEYS = {
    *("role", "content", "name", "tool_calls", "tool_call_id", "type", "text", "image_url", "url", "detail"),
    *("id", "function", "arguments", "description", "parameters", "strict"),
}


def _known(value: Any) -> Any:
    """`value` without the nested keys that the contract does not have."""
    if isinstance(value, list):
        return [_known(item) for item in value]
    if not isinstance(value, dict):
        return value
    keys = _KNOWN_KEYS - ({"name"} if value.get("role") == "tool" else set())
    return {key: item if key == "parameters" else _known(item) for key, item in value.items() if key in keys}


class Router:
    def features(self, job: Job) -> set[str]:
        return job.chat.features

    def declares(self, worker: Worker, job: Job) -> bool:
        too_warm = job.chat.tools and job.chat.body.get("temperature", 1) > worker.tools_max_temperature
        return self.features(job) <= worker.features and not too_warm

    def holds(self, worker: Worker, job: Job) -> bool:
        return worker.context >= job.quote.fit.context and worker.max_length >= job.quote.fit.max_length

    def passes(self, worker: Worker, options: Json) -> bool:
        return bool(
            worker.id in (options["only"] or [worker.id])
            and worker.id not in (options["ignore"] or [])
            and (worker.trusted or not options["trusted_workers"])
            and (worker.validated or not options["validated_backends"])
            and (not worker.slow or options["slow_workers"])
        )

    def eligible(self, worker: Worker, job: Job) -> bool:
        """What the front goes by when it tells a client that nobody can serve."""
        willing = worker.chat and worker.nsfw and not worker.paused and worker.model in job.quote.models
        capable = self.declares(worker, job) and self.holds(worker, job)
        return willing and capable and self.passes(worker, job.chat.options)

    def offers(self, worker: Worker, job: Job) -> bool:
        """What a poll goes by."""
        return self.eligible(worker, job)

    def payload(self, worker: Worker, job: Job) -> Json:
        body, fit, tools = job.chat.body, job.quote.fit, job.chat.tools
        messages = [each | {"role": "system"} if each["role"] == "developer" else each for each in fit.messages]
        stop = body.get("stop")
        optional = {
            "stop_sequence": [stop] if isinstance(stop, str) else stop,
            "seed": body.get("seed"),
            "reasoning_effort": body.get("reasoning_effort", "medium")
            if "reasoning_effort" in worker.features
            else None,
            "response_format": body["response_format"] if job.chat.format else None,
            "stream_progress": job.relayed or None,
        }
        if tools:
            choice = "required" if job.chat.must_call else body.get("tool_choice")
            optional |= {"tools": _known(tools), "tool_choice": choice}
            optional["parallel_tool_calls"] = body.get("parallel_tool_calls")
        return (
            {"messages": _known(messages), "max_length": fit.max_length, "max_context_length": fit.context}
            | {key: body.get(key, default) for key, default in _SAMPLING.items()}
            | {"n": 1, "rep_pen": 1, "top_k": 0, "min_p": 0}
            | {key: value for key, value in optional.items() if value is not None}
        )
