"""What one of our workers answers, and how long it takes over that."""

import math

from ..cases.models import Script
from ..cases.overlay import Json, overlay
from ..cases.paths import value_at

REASONING = "A greeting is due."
SAFE_SPEED = 50  # Tokens a second. Each job above 150 makes the backend suspicious of the account.
SLOW_SPEED = 4  # Below 5, the backend counts a worker as slow.
SHORTEST_HOLD = 0.5  # Seconds.


def reply(script: Script, payload: Json) -> Json:
    """Return the fields of a submit, without the job's id and model."""
    message = overlay(_usual_message(payload), script.message)
    message = {key: value for key, value in message.items() if value is not None or key == "content"}
    usual_finish = "tool_calls" if message.get("tool_calls") else "stop"
    fields: Json = {"message": message, "finish_reason": script.finish_reason or usual_finish}
    if script.native_finish_reason:
        fields["native_finish_reason"] = script.native_finish_reason
    for name, tokens in script.usage.items():
        fields[name] = tokens
    return fields


def seconds_to_hold(message: Json, payload: Json, slow: bool) -> float:
    """Return the time from pop to submit. The backend reckons a worker's speed from it."""
    characters = sum(len(str(message.get(key) or "")) for key in ("content", "reasoning_content", "tool_calls"))
    tokens = max(20, math.ceil(characters / 4))  # As the backend counts them.
    if isinstance(payload.get("max_length"), int):
        tokens = min(tokens, payload["max_length"])
    if slow:
        return tokens / SLOW_SPEED
    return max(SHORTEST_HOLD, tokens / SAFE_SPEED)


def _usual_message(payload: Json) -> Json:
    """Return a greeting, or what the job demands in its place: JSON, or a call of its first tool."""
    message: Json = {"role": "assistant", "content": "{}" if payload.get("response_format") else "Hello."}
    if payload.get("tool_choice") == "required":
        name = value_at(payload, "tools.0.function.name")  # A faulty front may have dropped the tools.
        function = {"name": name if isinstance(name, str) else "unknown", "arguments": "{}"}
        message["content"] = None
        message["tool_calls"] = [{"id": "call_1", "type": "function", "function": function}]
    message["reasoning_content"] = REASONING
    return message
