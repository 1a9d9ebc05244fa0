"""What one of our workers does with a job."""

import math

from ..cases.models import Script
from ..cases.overlay import Json, overlay
from ..cases.paths import value_at

REASONING = "A greeting is due."


def reply(script: Script, payload: Json) -> Json:
    """The fields of a submit, without the job's id and model."""
    message: Json = {"role": "assistant", "content": "{}" if payload.get("response_format") else "Hello."}
    if payload.get("tool_choice") == "required":
        function = {"name": value_at(payload, "tools.0.function.name"), "arguments": "{}"}
        message |= {"content": None, "tool_calls": [{"id": "call_1", "type": "function", "function": function}]}
    message = overlay(message | {"reasoning_content": REASONING}, script.message)
    message = {key: value for key, value in message.items() if value is not None or key == "content"}
    finish = script.finish_reason or ("tool_calls" if message.get("tool_calls") else "stop")
    native = {"native_finish_reason": script.native_finish_reason} if script.native_finish_reason else {}
    return {"message": message, "finish_reason": finish} | native | {str(key): n for key, n in script.usage.items()}


def hold(message: Json, payload: Json, slow: bool) -> float:
    """Seconds from pop to submit. Above 150 tokens a second the account gathers suspicion; below 5 a worker is slow."""
    characters = sum(len(str(message.get(key) or "")) for key in ("content", "reasoning_content", "tool_calls"))
    limit = payload.get("max_length")
    tokens = min(max(20, math.ceil(characters / 4)), limit if isinstance(limit, int) else 10**6)
    return tokens / 4 if slow else max(0.5, tokens / 50)
