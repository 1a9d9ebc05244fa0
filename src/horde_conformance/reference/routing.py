"""Which worker may take a job, and what it is handed."""

from typing import Any

from .jobs import Job
from .refusal import Json
from .workers import Worker

_SAMPLING_DEFAULTS = {"temperature": 1, "top_p": 1, "frequency_penalty": 0, "presence_penalty": 0}
_FIXED_SAMPLING = {"n": 1, "rep_pen": 1, "top_k": 0, "min_p": 0}

_MESSAGE_KEYS = {"role", "content", "name", "tool_calls", "tool_call_id"}
_PART_KEYS = {"type", "text", "image_url", "url", "detail"}
_TOOL_KEYS = {"id", "type", "function", "name", "arguments", "description", "parameters", "strict"}
_KNOWN_KEYS = _MESSAGE_KEYS | _PART_KEYS | _TOOL_KEYS


def _without_unknown_keys(value: Any) -> Any:
    """Return messages or tools without the keys, at any depth, that the contract with workers does not have."""
    if isinstance(value, list):
        return [_without_unknown_keys(item) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {}
    for key, item in value.items():
        if key == "parameters":
            kept[key] = item  # The client's own JSON schema, which may have any key.
        elif key in _KNOWN_KEYS:
            kept[key] = _without_unknown_keys(item)
    if value.get("role") == "tool":
        kept.pop("name", None)
    return kept


def _developer_as_system(message: Json) -> Json:
    if message["role"] == "developer":
        return message | {"role": "system"}
    return message


def _optional_fields(worker: Worker, job: Job) -> Json:
    """Return the fields of a payload that only some jobs have."""
    chat = job.chat
    stop = chat.body.get("stop")
    fields = {
        "stop_sequence": [stop] if isinstance(stop, str) else stop,
        "seed": chat.body.get("seed"),
    }
    if "reasoning_effort" in worker.features:
        fields["reasoning_effort"] = chat.body.get("reasoning_effort", "medium")
    if chat.format:
        fields["response_format"] = chat.body["response_format"]
    if job.relayed:
        fields["stream_progress"] = True
    if chat.tools:
        fields["tools"] = _without_unknown_keys(chat.tools)
        fields["tool_choice"] = "required" if chat.must_call else chat.body.get("tool_choice")
        fields["parallel_tool_calls"] = chat.body.get("parallel_tool_calls")
    return {key: value for key, value in fields.items() if value is not None}


class Router:
    """Matches workers with jobs, and builds what a worker is handed."""

    def features(self, job: Job) -> set[str]:
        """Return the features and guarantees that a worker must declare to take the job."""
        return job.chat.features

    def declares(self, worker: Worker, job: Job) -> bool:
        """Return whether the worker declares the job's features, and can call tools at the job's temperature."""
        temperature = job.chat.body.get("temperature", 1)
        if job.chat.tools and temperature > worker.tools_max_temperature:
            return False
        return self.features(job) <= worker.features

    def holds(self, worker: Worker, job: Job) -> bool:
        """Return whether the job's context and reply length are within the worker's limits."""
        return worker.context >= job.quote.fit.context and worker.max_length >= job.quote.fit.max_length

    def passes(self, worker: Worker, options: Json) -> bool:
        """Return whether the worker passes each of the five filters in a request's options."""
        if options["only"] and worker.id not in options["only"]:
            return False
        if options["ignore"] and worker.id in options["ignore"]:
            return False
        if options["trusted_workers"] and not worker.trusted:
            return False
        if options["validated_backends"] and not worker.validated:
            return False
        if worker.slow:
            return bool(options["slow_workers"])
        return True

    def eligible(self, worker: Worker, job: Job) -> bool:
        """Return whether the worker may take the job. The front asks this before it says that nobody can serve."""
        # A worker that turns NSFW work down takes no chat job at all.
        willing = worker.chat and worker.nsfw and not worker.paused and worker.model in job.quote.models
        capable = self.declares(worker, job) and self.holds(worker, job)
        return willing and capable and self.passes(worker, job.chat.options)

    def offers(self, worker: Worker, job: Job) -> bool:
        """Return whether a polling worker is handed the job. A fault can make this differ from `eligible`."""
        return self.eligible(worker, job)

    def payload(self, worker: Worker, job: Job) -> Json:
        """Return the job as the worker receives it in the answer to a pop."""
        fit = job.quote.fit
        messages = [_developer_as_system(message) for message in fit.messages]
        sampling = {key: job.chat.body.get(key, default) for key, default in _SAMPLING_DEFAULTS.items()}
        return {
            "messages": _without_unknown_keys(messages),
            "max_length": fit.max_length,
            "max_context_length": fit.context,
            **sampling,
            **_FIXED_SAMPLING,
            **_optional_fields(worker, job),
        }
