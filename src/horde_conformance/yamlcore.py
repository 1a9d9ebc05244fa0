"""Builds JSON data from YAML parser events, under YAML 1.2's core schema and within limits."""

import math
import re
from collections.abc import Iterator
from typing import Any

import yaml

MAX_DEPTH = 64
MAX_ALIASED = 2_000_000  # Values that aliases may add to a file; 64 characters of text count as one.

_WORDS: dict[str, bool | None] = {"": None, "~": None} | {
    spelling: value
    for word, value in {"null": None, "true": True, "false": False}.items()
    for spelling in (word, word.title(), word.upper())
}
_NUMBER = re.compile(
    r"(?P<decimal>[-+]?[0-9]+)|(?P<based>0o[0-7]+|0x[0-9a-fA-F]+)"
    r"|(?P<float>[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?)|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)"
)
_MERGE = object()


class Problem(Exception):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


class Document:
    def __init__(self, events: Iterator[Any], as_text: bool = False) -> None:
        """With `as_text`, what looks like a number or a boolean stays the text that was typed."""
        self._as_text = as_text
        self.lines: dict[int, dict[Any, int]] = {}  # By the id() of each container, then by key or index.
        self._events = events
        self._anchors: dict[str, tuple[Any, int, int]] = {}  # The value, its size and its height.
        self._size = self._aliased = self._deepest = 0
        self.data: Any = None
        for event in events:
            if isinstance(event, yaml.DocumentStartEvent):
                first = next(events)
                if (value := self._node(first, 0)) is not None:
                    if self.data is not None:
                        raise Problem(_line(first), "a second YAML document; give each its own file")
                    self.data = value
        if self.data is None:
            raise Problem(1, "the file is empty")

    def _node(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, depth)
        if event.tag not in (None, "!", "tag:yaml.org,2002:str"):
            raise Problem(_line(event), f"the tag {event.tag} is not supported")
        size, outer, self._deepest = self._size, self._deepest, depth
        self._descend(event, depth)
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            value = event.value if event.style or event.tag else self._plain(event)
            self._size += 1 + len(event.value) // 64
        else:
            value = self._mapping(depth) if isinstance(event, yaml.MappingStartEvent) else self._sequence(depth)
            self._size += 1
        if event.anchor:
            self._anchors[event.anchor] = value, self._size - size, self._deepest - depth
        self._deepest = max(outer, self._deepest)
        return value

    def _descend(self, event: Any, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise Problem(_line(event), f"nested more than {MAX_DEPTH} levels deep")
        self._deepest = max(self._deepest, depth)

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            raise Problem(_line(event), f"the alias *{event.anchor} names no complete anchor above it")
        value, size, height = self._anchors[event.anchor]
        self._descend(event, depth + height)
        self._size += size
        self._aliased += size
        if self._aliased > MAX_ALIASED:
            raise Problem(_line(event), f"aliases expand to more than {MAX_ALIASED:,} values")
        return value

    def _plain(self, event: Any) -> Any:
        text = event.value
        is_null = text in _WORDS and _WORDS[text] is None
        if self._as_text and not is_null:
            return text
        if text in _WORDS:
            return _WORDS[text]
        if not (number := _NUMBER.fullmatch(text)):
            return text
        if len(text) <= 100:
            if number["decimal"] or number["based"]:
                return int(text, 10 if number["decimal"] else 0)
            if number["float"] and math.isfinite(float(text)):
                return float(text)
        raise Problem(_line(event), f"{text[:20]} is no number that JSON can hold; quote it, or use `raw`")

    def _sequence(self, depth: int) -> list[Any]:
        items: list[Any] = []
        lines = self.lines[id(items)] = {}
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            lines[len(items)] = _line(event)
            items.append(self._node(event, depth + 1))
        return items

    def _mapping(self, depth: int) -> dict[str, Any]:
        items: dict[str, Any] = {}
        lines = self.lines[id(items)] = {}
        written: dict[object, int] = {}
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise Problem(_line(event), "a key must be plain text; quote it")
            key, line = event.value, _line(event)
            slot = _MERGE if key == "<<" and not event.style else key
            if slot in written:
                raise Problem(line, f"the key {key!r} appears twice (first on line {written[slot]})")
            written[slot] = line
            value = self._node(next(self._events), depth + 1)
            if slot is not _MERGE:
                items[key], lines[key] = value, line
                continue
            for source in value if isinstance(value, list) else [value]:
                if not isinstance(source, dict):
                    raise Problem(line, "<< takes a mapping, or a list of mappings")
                for name in [name for name in source if name not in items]:
                    items[name], lines[name] = source[name], self.lines[id(source)][name]
        return items


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
