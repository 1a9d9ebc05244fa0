"""Reads a response's body into the parts that checks can name. It goes by the content, not by the Content-Type."""

import json
from functools import partial
from typing import Any

from ..contract import messages
from ..contract.bodies import Json, without
from ..contract.paths import MISSING, value_at

DONE = "[DONE]"
# A delta's text is appended to what came before, except in these fields, which every chunk may repeat whole.
_WHOLE_FIELDS = ("role", "id", "type")


def parse_json(text: str) -> Any:
    """Return the value of `text`, or MISSING if it is not JSON."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return MISSING


def readings(text: str) -> list[Any]:
    """Return the JSON as parsers read it: some keep the last of a repeated key, and some the first.

    Keys that differ only in their capitals count as repeated, as they do in Go.
    """
    try:
        last_wins = json.loads(text, object_pairs_hook=partial(_as_object, keep=-1))
        first_wins = json.loads(text, object_pairs_hook=partial(_as_object, keep=0))
    except (ValueError, RecursionError):
        return []
    return [last_wins] if last_wins == first_wins else [last_wins, first_wins]


def _as_object(pairs: list[tuple[str, Any]], keep: int) -> Json:
    copies: dict[str, list[tuple[str, Any]]] = {}
    for key, value in pairs:
        copies.setdefault(key.casefold(), []).append((key, value))
    return {alike[0][0]: alike[keep][1] for alike in copies.values()}


def native_job_id(response: messages.HttpResponse) -> str | None:
    """Return the id of the job that the native route says it has queued."""
    if response.status is None or response.status >= 300:
        return None
    job_id = value_at(parse_json(response.text), "id")
    return job_id if isinstance(job_id, str) else None


def read(text: str, content_type: str) -> Json:
    """Return the parts of a body.

    JSON gives `reply`. A stream gives `events`, `comments`, `stream` (both, in order), and a `reply` that is joined
    from its chunks. Anything else gives nothing.
    """
    reply = parse_json(text)
    if reply is not MISSING:
        return {"reply": reply}
    is_empty_stream = content_type == "text/event-stream" and not text.strip()
    if not (messages.is_stream(text) or is_empty_stream):
        return {}
    stream = list(messages.events(text))
    events = [_event_data(item) for item in stream if item.get("data") or item.get("error")]
    comments = [item["comment"] for item in stream if "comment" in item]
    return {"reply": _join_chunks(events), "events": events, "comments": comments, "stream": stream}


def why_unusable(parts: Json) -> str:
    """Return why a 2xx answer of the front's chat route is of no use to a client, or "" if it is usable."""
    if "events" not in parts:
        match parts.get("reply"):
            case {"choices": [{"message": message}, *_]} if message:
                return ""
        return "the answer is no completion"
    chunks = [event for event in parts["events"] if event != DONE]
    if not all(isinstance(chunk, dict) for chunk in chunks):
        return "an event of the stream is no JSON object"
    if not chunks:
        return "the stream has no chunk"
    if not parts["reply"]["choices"][0]["finish_reason"]:
        return "the stream ends before its finish chunk"
    return ""


def _event_data(event: dict[str, str]) -> Any:
    """Return an event's JSON, or its text if it is not JSON. An error is always given as {"error": ...}."""
    text = event.get("error") or event["data"]  # Some servers send an error in a field of that name.
    value = parse_json(text)
    if value is MISSING:
        value = text
    is_error = "error" in event or event.get("event") == "error"
    has_envelope = isinstance(value, dict) and "error" in value
    if is_error and not has_envelope:
        return {"error": value}
    return value


def _join_chunks(events: list[Any]) -> Json:
    """Return the stream's chunks in the shape of an unstreamed completion."""
    completion: Json = {}
    choice: Json = {"finish_reason": None}
    message: Json = {}
    for chunk in events:
        if not isinstance(chunk, dict):
            continue
        _update(completion, chunk)
        match chunk.get("choices"):
            case [dict(first_choice), *_]:
                _update(choice, without(first_choice, "delta"))
                _add_delta(message, first_choice.get("delta"))
    choice["message"] = message
    return completion | {"choices": [choice], "done": events[-1:] == [DONE]}


def _update(joined: Json, chunk: Json) -> None:
    """Copy a chunk's fields. Some gateways add a chunk of empty fields, which replace nothing that came before."""
    for key, value in chunk.items():
        would_erase = value in ("", {}) and joined.get(key)
        if value is not None and not would_erase:
            joined[key] = value


def _add_delta(joined: Json, delta: object) -> None:
    """Add one chunk's delta to the message so far."""
    if not isinstance(delta, dict):
        return
    for key, piece in delta.items():
        if isinstance(piece, str):
            joined[key] = _join_text(key, joined.get(key), piece)
        elif isinstance(piece, dict):
            inner = joined.setdefault(key, {})
            if isinstance(inner, dict):
                _add_delta(inner, piece)
        elif key == "tool_calls" and isinstance(piece, list):
            for call_delta in piece:
                _add_tool_call_delta(joined, call_delta)
        elif piece is not None:
            joined[key] = piece


def _join_text(key: str, before: object, piece: str) -> str:
    if not isinstance(before, str):
        return piece
    if key in _WHOLE_FIELDS:
        return piece or before
    return before + piece


def _add_tool_call_delta(message: Json, delta: object) -> None:
    """Add the delta to the call that has its index, or begin a new call."""
    if not isinstance(delta, dict):
        return
    if not isinstance(message.get("tool_calls"), list):
        message["tool_calls"] = []
    call = _call_with_index_of(delta, message["tool_calls"])
    if call is None:
        call = {}
        message["tool_calls"].append(call)
    _add_delta(call, delta)


def _call_with_index_of(delta: Json, calls: list[Json]) -> Json | None:
    if "index" not in delta:
        return None
    for call in calls:
        if call.get("index") == delta["index"]:
            return call
    return None
