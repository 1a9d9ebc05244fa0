"""Paths into JSON data, such as `choices.0.message` or `choices[0].message`."""

import re
from functools import lru_cache
from typing import Any

MISSING: Any = object()

_SLICE = re.compile(r"(-?\d+)?:(-?\d+)?")
_INDEX = re.compile(rf"-?\d+|\*|{_SLICE.pattern}")
# One part of a path: a quoted key in brackets, anything else in brackets, or a bare name.
_PART = re.compile(r"""\["([^"]+)"\]|\['([^']+)'\]|\[ *([^][ ]+) *\]|([^.[\]]+)""")


@lru_cache(maxsize=4096)
def parts_of(path: str) -> tuple[str, ...]:
    """The keys and indexes that a path names, in order."""
    return tuple("".join(groups) for groups in _PART.findall(path))  # Just one group of each match has text.


def root_of(path: str) -> str:
    return parts_of(path)[0]


def checked_path(path: str) -> str:
    """`path`, or a ValueError if it is written so that it would name nothing in any document."""
    if _PART.sub("", path).strip(".") or not parts_of(path):
        raise ValueError(f"cannot read the path {path!r}; write it like choices.0.message or choices[0].message")
    if root_of(path) == "$" or path.startswith("/"):
        raise ValueError(f"a path has no leading $ or /; write {path!r} like choices.0.message")
    return path


def values_at(document: Any, path: str) -> list[Any]:
    """What stands at a path. In a list, `-1` is the last item, `*` every item and `1:-1` a slice.

    Where there is nothing, the one value is MISSING, so that an empty list meets no demand.
    """
    values = [document]
    for part in parts_of(path):
        values = [child for value in values for child in _children(value, part)]
    return values


def value_at(document: Any, path: str) -> Any:
    return values_at(document, path)[0]


def key_asked_of_list(document: Any, path: str) -> str | None:
    """The first part of `path` that is a key where the document has a list, as `message` in `choices.message`."""
    values = [document]
    for part in parts_of(path):
        if not _INDEX.fullmatch(part) and any(isinstance(value, list) for value in values):
            return part
        values = [child for value in values for child in _children(value, part)]
    return None


def _children(value: Any, part: str) -> list[Any]:
    if isinstance(value, dict) and part == "*" and part not in value:
        return list(value.values()) or [MISSING]
    if isinstance(value, dict):
        return [value.get(part, MISSING)]
    if isinstance(value, list) and part.removeprefix("-").isdecimal():
        return value[int(part) : int(part) + 1 or None] or [MISSING]
    if isinstance(value, list) and (ends := _SLICE.fullmatch(part.replace("*", ":"))):
        return value[int(ends[1] or 0) : int(ends[2] or len(value))] or [MISSING]
    return [MISSING]
