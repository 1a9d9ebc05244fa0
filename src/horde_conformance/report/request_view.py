"""An exchange for reading: `horde` first and whole, long values clipped, and what matters marked."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..contract.messages import is_stream
from ..results import Exchange
from ..support.text import clip

_LONGEST_VALUE = 240
_LONGEST_BRIEF_BODY = 2 * _LONGEST_VALUE
_LONGEST_RAW_BODY = 1500
_LONGEST_UNCOUNTED_LIST = 5


class MarkedRow(NamedTuple):
    """One line of a request body."""

    text: str
    mark: str = ""  # "differs" if the control has another value there, or "guard" for a job guard.


def brief(exchange: Exchange) -> str:
    """Return the request on one line."""
    if not exchange.body:
        return f"{exchange.method} {exchange.url}"
    if len(exchange.body) <= _LONGEST_BRIEF_BODY:
        return exchange.body
    request = _parse_without_loss(exchange.body)
    if request is None:
        return clip(exchange.body, _LONGEST_RAW_BODY)
    horde_first = sorted(request.items(), key=lambda item: item[0] != "horde")
    return f"{{{', '.join(_key_and_value(key, value) for key, value in horde_first)}}}"


def rows(body: str | None, differs: tuple[str, ...] = (), guard: tuple[str, ...] = ()) -> Iterator[MarkedRow]:
    """Yield a row for each key of the body. `differs` and `guard` are the dotted paths of the keys to mark."""
    if not body:
        return
    request = _parse_without_loss(body)
    if request is None:
        yield MarkedRow(clip(body, _LONGEST_RAW_BODY))
        return
    marks = dict.fromkeys(guard, "guard") | dict.fromkeys(differs, "differs")
    if "horde" in request:
        yield from _horde_rows(request.pop("horde"), marks)
    for key, value in request.items():
        yield MarkedRow(_key_and_value(key, value), marks.get(key, ""))


def header_rows(exchange: Exchange, names: tuple[str, ...]) -> Iterator[MarkedRow]:
    """Yield a row for each of these request headers, which matter to the case. One may be missing on purpose."""
    sent = {name.lower(): value for name, value in exchange.headers.items()}
    for name in names:
        value = sent.get(name.lower())
        text = f"(no {name} header)" if value is None else f"{name}: {clip(value, _LONGEST_VALUE)}"
        yield MarkedRow(text, "differs")


def stream_events(exchange: Exchange) -> list[str]:
    """Return the events of a well-framed stream, and otherwise none. An ellipsis stands for what a chunk repeats."""
    events = exchange.response.removesuffix("\n\n").split("\n\n")
    if not is_stream(exchange.response) or any("\n" in event for event in events):
        return []
    lines = []
    previous_head = None
    for event in events:
        head, choices, rest = event.partition('"choices"')
        is_repeat = choices and head == previous_head and head.startswith("data: {")
        lines.append(f"data: {{… {choices}{rest}" if is_repeat else event)
        previous_head = head
    return lines


def _parse_without_loss(body: str) -> dict[str, Any] | None:
    """Return the body as an object, or None if that would hide how it was written, as with a repeated key."""
    try:
        request = json.loads(body)
        if isinstance(request, dict) and json.dumps(request) == body:
            return request
    except (ValueError, RecursionError):
        pass
    return None


def _horde_rows(horde: object, marks: dict[str, str]) -> Iterator[MarkedRow]:
    if not isinstance(horde, dict):
        yield MarkedRow(_key_and_value("horde", horde), marks.get("horde", ""))
    elif not horde:
        yield MarkedRow('"horde": {}', marks.get("horde", ""))
    else:
        yield MarkedRow('"horde": {')
        for key, value in horde.items():
            yield MarkedRow(f"  {_key_and_value(key, value)}", marks.get(f"horde.{key}", ""))
        yield MarkedRow("}")


def _key_and_value(key: str, value: object) -> str:
    text = f"{clip(json.dumps(key), _LONGEST_VALUE)}: {clip(json.dumps(value), _LONGEST_VALUE)}"
    if isinstance(value, list) and len(value) > _LONGEST_UNCOUNTED_LIST:
        text += f"  ({len(value):,} items)"
    return text
