"""Reads a response's body into the parts of an observation, by what it is and not by what it is called."""

import json
from typing import Any

from ..cases.overlay import Json, without
from ..cases.paths import MISSING, value_at
from ..net import messages

DONE = "[DONE]"


def parse_json(text: str) -> Any:
    """MISSING if it is not JSON."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return MISSING


def job_id(response: messages.Response) -> str | None:
    """The id of the job that the native route says it has queued."""
    job = value_at(parse_json(response.text), "id") if (response.status or 300) < 300 else None
    return job if isinstance(job, str) else None


def read(text: str, content_type: str) -> Json:
    """`reply` if there is JSON; for a stream also `events`, `comments`, and `stream`, which has both in order."""
    if (reply := parse_json(text)) is not MISSING:
        return {"reply": reply}
    if not (messages.is_stream(text) or (content_type == "text/event-stream" and not text.strip())):
        return {}
    stream = list(messages.events(text))
    events = [_data(item) for item in stream if item.get("data") or item.get("error")]
    comments = [item["comment"] for item in stream if "comment" in item]
    return {"reply": _joined(events), "events": events, "comments": comments, "stream": stream}


def _data(event: dict[str, str]) -> Any:
    """Text that is not JSON stays text. Some servers send an error in a field of that name."""
    text = event.get("error") or event["data"]
    value = text if (parsed := parse_json(text)) is MISSING else parsed
    is_error = "error" in event or event.get("event") == "error"
    return {"error": value} if is_error and not (isinstance(value, dict) and "error" in value) else value


def _joined(events: list[Any]) -> Json:
    """The chunks in the shape of a completion."""
    whole: Json = {}
    choice: Json = {"finish_reason": None}
    message: Json = {}
    for chunk in (event for event in events if isinstance(event, dict)):
        _update(whole, chunk)
        match chunk.get("choices"):
            case [dict(first), *_]:
                _update(choice, without(first, "delta"))
                _extend(message, first.get("delta"))
    return whole | {"choices": [choice | {"message": message}], "done": events[-1:] == [DONE]}


def _update(whole: Json, chunk: Json) -> None:
    """Some gateways add a chunk whose fields are empty. Those replace nothing that an earlier chunk said."""
    for key, value in chunk.items():
        is_empty = value in ("", {})
        if value is not None and not (is_empty and whole.get(key)):
            whole[key] = value


def _extend(whole: Json, delta: object) -> None:
    """Text is appended, except where it names something. Tool calls are joined by their index."""
    for key, part in delta.items() if isinstance(delta, dict) else ():
        before = whole.get(key)
        if isinstance(part, str):
            names = key in ("role", "id", "type")
            whole[key] = part if not isinstance(before, str) else (part or before) if names else before + part
        elif isinstance(part, dict):
            _extend(whole.setdefault(key, {}) if isinstance(before, dict | None) else {}, part)
        elif key == "tool_calls" and isinstance(part, list):
            for call in (each for each in part if isinstance(each, dict)):
                calls = whole[key] = whole[key] if isinstance(whole.get(key), list) else []
                if not (same := [each for each in calls if "index" in call and each.get("index") == call["index"]]):
                    calls += (same := [{}])
                _extend(same[0], call)
        elif part is not None:
            whole[key] = part


def flaw(parts: Json) -> str:
    """Why a 2xx answer of the front's chat route is of no use to a client, if that is so."""
    reply, events = parts.get("reply"), parts.get("events")
    if events is None:
        choices = reply.get("choices") if isinstance(reply, dict) else None
        whole = isinstance(choices, list) and choices and isinstance(choices[0], dict) and choices[0].get("message")
        return "" if whole else "the answer is no completion"
    if any(not isinstance(event, dict) and event != DONE for event in events):
        return "an event of the stream is no JSON object"
    if not any(event != DONE for event in events):
        return "the stream has no chunk"
    return "" if parts["reply"]["choices"][0]["finish_reason"] else "the stream ends before its finish chunk"
