"""The simulated workers at work: one of them answers a job as soon as it is queued."""

import json
from typing import Any

from .chat import Chat
from .jobs import Job
from .queue import Attempt, Queue
from .refusal import Json, Refusal
from .workers import ALPHA, Worker

_EXAMPLES = {"string": "Hello.", "integer": 1, "number": 1, "boolean": True, "array": []}


def _example(schema: Any) -> Any:
    """Return a value that fits a simple JSON schema."""
    if not isinstance(schema, dict):
        return {}
    if schema.get("enum"):
        return schema["enum"][0]
    properties = schema.get("properties")
    if isinstance(properties, dict):
        return {name: _example(subschema) for name, subschema in properties.items()}
    return _EXAMPLES.get(str(schema.get("type")), {})


def _example_call(tool: Json) -> Json:
    function = tool["function"]
    arguments = json.dumps(_example(function.get("parameters")))
    return {"id": "call_1", "type": "function", "function": {"name": function["name"], "arguments": arguments}}


def _example_content(chat: Chat) -> str:
    if not chat.format:
        return "Hello."
    json_schema = chat.body["response_format"].get("json_schema") or {}
    return json.dumps(_example(json_schema.get("schema")))


class Simulator:
    """Acts for the simulated workers, which do not poll."""

    def __init__(self, queue: Queue) -> None:
        self.queue = queue

    def work(self, job: Job) -> None:
        """Hand the job to simulated workers until it is answered, has failed, or none of them may take it."""
        while job.waiting:
            worker = self.pick(job)
            if worker is None:
                return
            attempt = self.queue.hand(job, worker)
            try:
                self.answer(attempt)
            except Refusal:
                self.queue.fault(attempt)

    def pick(self, job: Job) -> Worker | None:
        """Return a simulated worker that may take the job. From one job to the next, they take turns."""
        simulated = [worker for worker in self.queue.registry.online() if worker.simulated]
        candidates = [worker for worker in simulated if self.queue.router.offers(worker, job)]
        if not candidates:
            return None
        earlier_jobs = len(self.queue.jobs) - 1
        return candidates[earlier_jobs % len(candidates)]

    def answer(self, attempt: Attempt) -> None:
        """Submit a made-up reply: a call of the first tool, JSON in the requested format, or a greeting."""
        chat = attempt.job.chat
        message: Json
        if self._calls_tool(chat):
            message = {"role": "assistant", "content": None, "tool_calls": [_example_call(chat.tools[0])]}
            finish_reason = "tool_calls"
        else:
            message = {"role": "assistant", "content": _example_content(chat)}
            finish_reason = "stop"
        if attempt.worker.model.startswith(ALPHA):  # The one reasoning model of the pool.
            message["reasoning_content"] = "A greeting is due."
        reply = {"message": message, "finish_reason": finish_reason, "model_id": attempt.worker.model}
        self.queue.submit(attempt, reply)

    def _calls_tool(self, chat: Chat) -> bool:
        if not chat.tools:
            return False
        if chat.body["messages"][-1]["role"] == "tool":  # A tool's result is answered in words.
            return False
        return chat.must_call or self.wants_tool(chat.body)

    def wants_tool(self, body: Json) -> bool:
        """Return whether a worker calls the first tool unforced, which it does when the last message names it."""
        first_tool_name = str(body["tools"][0]["function"]["name"])
        last_content = str(body["messages"][-1].get("content"))
        return first_tool_name in last_content
