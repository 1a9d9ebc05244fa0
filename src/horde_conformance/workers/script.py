"""What one of our workers answers, and how long it takes over that."""

import math
import secrets

from ..cases.models import Script
from ..cases.overlay import overlay
from ..contract.bodies import Json
from ..contract.paths import value_at
from ..judge import signatures

GREETING = "Hello."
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


def progress(script: Script, message: Json) -> list[dict[str, str]]:
    """Return the deltas to post before the submit of `message`, if the job is streamed. Each needs a `content`."""
    if not script.relay:
        return [{"content": ""} | delta for delta in script.progress]
    deltas = []
    if reasoning := message.get("reasoning_content"):
        deltas.append({"content": "", "reasoning_content": reasoning})
    first_word = (message.get("content") or "").partition(" ")[0]  # The rest comes with the submit.
    if first_word:
        deltas.append({"content": first_word})
    return deltas


def _usual_message(payload: Json) -> Json:
    """Return a signed greeting, or what the job demands in its place: JSON, or a call of its first tool."""
    message: Json = {"role": "assistant", "content": _signed(GREETING)}
    if payload.get("response_format"):
        message["content"] = _json_object(value_at(payload, "response_format.json_schema"))
    if payload.get("tool_choice") == "required":
        tool = value_at(payload, "tools.0.function")
        name = value_at(tool, "name")  # A faulty front may have dropped the tools.
        function = {"name": name if isinstance(name, str) else "unknown", "arguments": _json_object(tool)}
        message["content"] = None
        message["tool_calls"] = [{"id": "call_1", "type": "function", "function": function}]
    message["reasoning_content"] = _signed(REASONING)
    return message


def _signed(text: str) -> str:
    return text + signatures.as_text(_new_number())


def _json_object(definition: object) -> str:
    """Return an object for a tool or a format. A strict schema allows no signature, so that object is empty."""
    if value_at(definition, "strict") is True:
        return "{}"
    return "{" + signatures.as_json_member(_new_number()) + "}"


def _new_number() -> str:
    return f"sig{secrets.token_hex(5)}"
