"""A request body for reading: `horde` first and whole, long values clipped, and what matters marked."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from ..results import Exchange
from ..text import clip

VALUE = 240
RAW = 1500


class Row(NamedTuple):
    text: str
    mark: str = ""  # "differs" from the control, or "guard".


def brief(exchange: Exchange) -> str:
    """On one line."""
    if len(exchange.body or "") <= 2 * VALUE:
        return exchange.body or f"{exchange.method} {exchange.url}"
    return " ".join(row.text.strip() for row in rows(exchange.body))


def rows(body: str | None, differs: tuple[str, ...] = (), guard: tuple[str, ...] = ()) -> Iterator[Row]:
    try:
        request = json.loads(body or "")
        faithful = isinstance(request, dict) and json.dumps(request) == body  # A raw body is shown as it was sent.
    except (ValueError, RecursionError):
        faithful = False
    if not faithful:
        yield from [Row(clip(body, RAW))] if body else []
        return

    def row(indent: str, key: str, value: object, path: str) -> Row:
        size = f"  ({len(value):,} items)" if isinstance(value, list) and len(value) > 5 else ""
        text = f"{indent}{clip(json.dumps(key), VALUE)}: {clip(json.dumps(value), VALUE)}{size}"
        return Row(text, "differs" if path in differs else "guard" if path in guard else "")

    if isinstance(horde := request.get("horde"), dict) and request.pop("horde") is horde:
        yield Row('"horde": {' + "}" * (not horde))
        yield from (row("  ", key, value, f"horde.{key}") for key, value in horde.items())
        yield from [Row("}")] * bool(horde)
    yield from (row("", key, request[key], key) for key in sorted(request, key=lambda key: key != "horde"))
