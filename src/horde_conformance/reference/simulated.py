"""The simulated workers at work: one of them answers a job as soon as it is queued."""

import json
from typing import Any

from .jobs import Job
from .queue import Attempt, Queue
from .refusal import Json, Refusal
from .workers import ALPHA, Worker

_EXAMPLES = {"string": "Hello.", "integer": 1, "number": 1, "boolean": True, "array": []}


def _example(schema: Any) -> Any:
    """A value that fits a plain schema."""
    if not isinstance(schema, dict):
        return {}
    if choices := schema.get("enum"):
        return choices[0]
    if isinstance(properties := schema.get("properties"), dict):
        return {name: _example(each) for name, each in properties.items()}
    return _EXAMPLES.get(str(schema.get("type")), {})


class Simulator:
    def __init__(self, queue: Queue) -> None:
        self.queue = queue

    def work(self, job: Job) -> None:
        while job.waiting and (worker := self.pick(job)):
            attempt = self.queue.hand(job, worker)
            try:
                self.answer(attempt)
            except Refusal:
                self.queue.fault(attempt)

    def pick(self, job: Job) -> Worker | None:
        """Those who may take the job take turns."""
        willing = [w for w in self.queue.registry.online() if not w.owner and self.queue.router.offers(w, job)]
        return willing[(len(self.queue.jobs) - 1) % len(willing)] if willing else None

    def answer(self, attempt: Attempt) -> None:
        chat = attempt.job.chat
        message: Json = {"role": "assistant", "content": "Hello."}
        if (
            chat.tools
            and chat.body["messages"][-1]["role"] != "tool"
            and (chat.must_call or self.wants_tool(chat.body))
        ):
            function = chat.tools[0]["function"]
            call = {"name": function["name"], "arguments": json.dumps(_example(function.get("parameters")))}
            message |= {"content": None, "tool_calls": [{"id": "call_1", "type": "function", "function": call}]}
        elif chat.format:
            message["content"] = json.dumps(_example(chat.body["response_format"].get("json_schema", {}).get("schema")))
        reply = {"message": message, "finish_reason": "tool_calls" if "tool_calls" in message else "stop"}
        if attempt.worker.model.startswith(ALPHA):
            message["reasoning_content"] = "A greeting is due."
        self.queue.submit(attempt, reply | {"model_id": attempt.worker.model})

    def wants_tool(self, body: Json) -> bool:
        """Unforced, it calls the first tool when the last message names it."""
        return str(body["tools"][0]["function"]["name"]) in str(body["messages"][-1].get("content"))
