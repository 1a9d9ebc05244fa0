"""Paths into JSON data, such as `choices.0.message` or `choices[0].message`."""

import re
from functools import lru_cache
from typing import Any

MISSING: Any = object()  # What a path gives where the document has nothing. None would mean null.

_SLICE = re.compile(r"(?P<start>-?\d+)?:(?P<stop>-?\d+)?")
_INDEX = re.compile(rf"-?\d+|\*|{_SLICE.pattern}")
# One part of a path: a quoted key in brackets, anything else in brackets, or a bare name.
_PART = re.compile(r"""\["([^"]+)"\]|\['([^']+)'\]|\[ *([^][ ]+) *\]|([^.[\]]+)""")


@lru_cache(maxsize=4096)
def parts_of(path: str) -> tuple[str, ...]:
    """Return the keys and indexes that a path names, in order."""
    return tuple("".join(groups) for groups in _PART.findall(path))  # Just one group of each match has text.


def root_of(path: str) -> str:
    return parts_of(path)[0]


def checked_path(path: str) -> str:
    """Return `path`. Raise ValueError if it is written so that it would name nothing in any document."""
    unreadable_text = _PART.sub("", path).strip(".")
    if unreadable_text or not parts_of(path):
        raise ValueError(f"cannot read the path {path!r}; write it like choices.0.message or choices[0].message")
    if root_of(path) == "$" or path.startswith("/"):
        raise ValueError(f"a path has no leading $ or /; write {path!r} like choices.0.message")
    return path


def values_at(document: Any, path: str) -> list[Any]:
    """Return what stands at a path. In a list, `-1` is the last item, `*` every item and `1:-1` a slice.

    The result is never empty: where a path selects nothing, it gives MISSING. Otherwise a check on every item of an
    empty list would pass.
    """
    values = [document]
    for part in parts_of(path):
        values = _children_of_all(values, part)
    return values


def value_at(document: Any, path: str) -> Any:
    return values_at(document, path)[0]


def key_asked_of_list(document: Any, path: str) -> str | None:
    """Return the first part of `path` that is a key where the document has a list, as in `choices.message`."""
    values = [document]
    for part in parts_of(path):
        if not _INDEX.fullmatch(part) and any(isinstance(value, list) for value in values):
            return part
        values = _children_of_all(values, part)
    return None


def _children_of_all(values: list[Any], part: str) -> list[Any]:
    """Return what one part of a path selects in each of `values`, with MISSING where it selects nothing.

    In a mapping, `*` selects every value.
    """
    children = []
    for value in values:
        children += _children(value, part) or [MISSING]
    return children


def _children(value: Any, part: str) -> list[Any]:
    if isinstance(value, dict):
        if part in value:
            return [value[part]]
        if part == "*":
            return list(value.values())
    if isinstance(value, list):
        return _items(value, part)
    return []


def _items(items: list[Any], part: str) -> list[Any]:
    """Return the items that an index, a slice or `*` selects."""
    if part.removeprefix("-").isdecimal():
        index = int(part)
        is_in_range = -len(items) <= index < len(items)
        return [items[index]] if is_in_range else []
    bounds = _SLICE.fullmatch(part.replace("*", ":"))  # `*` is the slice of everything.
    if bounds is None:
        return []
    start = int(bounds["start"] or 0)
    stop = int(bounds["stop"] or len(items))
    return items[start:stop]
