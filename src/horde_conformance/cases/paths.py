"""Dotted paths into JSON data."""

import re
from typing import Any

MISSING: Any = object()

_SLICE = re.compile(r"(-?\d+)?:(-?\d+)?")


def values_at(document: Any, path: str) -> list[Any]:
    """What stands at a path. In a list, `-1` is the last item, `*` every item and `1:-1` a slice.

    Where there is nothing, the one value is MISSING, so that an empty list meets no demand.
    """
    values = [document]
    for part in path.split("."):
        values = [child for value in values for child in _children(value, part)]
    return values


def value_at(document: Any, path: str) -> Any:
    return values_at(document, path)[0]


def _children(value: Any, part: str) -> list[Any]:
    if isinstance(value, dict):
        return [value.get(part, MISSING)]
    if isinstance(value, list) and part.removeprefix("-").isdecimal():
        return value[int(part) : int(part) + 1 or None] or [MISSING]
    if isinstance(value, list) and (ends := _SLICE.fullmatch(part.replace("*", ":"))):
        return value[int(ends[1] or 0) : int(ends[2] or len(value))] or [MISSING]
    return [MISSING]
