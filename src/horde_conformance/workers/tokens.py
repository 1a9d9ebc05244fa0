"""The token that each request carries in its text, since a job tells a worker nothing else about who sent it.

A token is " #", the time of sending in milliseconds, and six random digits. The time shows whether another run's job
was left by an earlier run, or belongs to one that is still going on.
"""

import json
import re
import secrets
import time
from dataclasses import replace
from typing import Any

from ..contract.bodies import Json
from ..contract.calls import Call

_TOKEN = re.compile(r" #\d{19}")
_TEXT_IN_RAW_BODY = re.compile(r'("(?:content|text)"\s*:\s*"(?:[^"\\]|\\.)*)"')
_LONG_TEXT = 210  # Characters.


def new_token() -> str:
    return f" #{time.time_ns() // 10**6:013}{secrets.randbelow(10**6):06}"


def time_of(token: str) -> float:
    """Return when the token was made, as `time.time` would."""
    return int(token[2:15]) / 1000


def tokens_in(payload: object) -> list[str]:
    """Return whatever looks like a token in a job's payload."""
    return _TOKEN.findall(json.dumps(payload))


def add_token(call: Call, token: str) -> tuple[Call, str]:
    """Return `call` with the token at the end of its last user message, which truncation must keep.

    In a long message the token replaces as much text, so that a case about sizes keeps its size. That text is
    returned too. A call without any text stays as it is.
    """
    if call.text is None:
        return call, ""
    if call.body is None:
        return replace(call, text=_TEXT_IN_RAW_BODY.sub(rf'\1{token}"', call.text)), ""
    body = json.loads(json.dumps(call.body))  # A copy that is ours to change.
    place = _place_for_token(body)
    if place is None:
        return call, ""
    holder, key = place
    text = holder[key]
    kept = text[: -len(token)] if len(text) > _LONG_TEXT else text
    holder[key] = kept + token
    return call.with_body(body), text[len(kept) :]


def remove_token(value: Any, token: str, replaced_text: str) -> Any:
    """Return a JSON value as it would be without the token."""
    escaped_text = json.dumps(replaced_text)[1:-1]
    return json.loads(json.dumps(value).replace(token, escaped_text))


def messages_in(body: object) -> list[Json]:
    messages = body.get("messages") if isinstance(body, dict) else None
    if not isinstance(messages, list):
        return []
    return [message for message in messages if isinstance(message, dict)]


def _place_for_token(body: Json) -> tuple[Json, str] | None:
    """Return a mapping and the key of its text: in the newest user message that has text, or else in any message."""
    newest_first = messages_in(body)[::-1]
    from_user = [message for message in newest_first if message.get("role") == "user"]
    for message in from_user + newest_first:
        content = message.get("content")
        if isinstance(content, str):
            return message, "content"
        for part in content if isinstance(content, list) else ():
            if isinstance(part, dict) and isinstance(part.get("text"), str):
                return part, "text"
    return None
