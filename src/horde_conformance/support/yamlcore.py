"""Builds JSON data from YAML parser events, under YAML 1.2's core schema and within limits."""

import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

MAX_DEPTH = 64
MAX_ALIASED = 2_000_000  # How many values aliases may add to a file.

_CHARACTERS_PER_VALUE = 64  # Towards MAX_ALIASED, this much text counts as one value.
_MAX_NUMBER_LENGTH = 100
_SUPPORTED_TAGS = (None, "!", "tag:yaml.org,2002:str")
_NULLS = {"", "~", "null", "Null", "NULL"}
_BOOLEANS = {"true": True, "True": True, "TRUE": True, "false": False, "False": False, "FALSE": False}
_NUMBER = re.compile(
    r"""
      (?P<decimal> [-+]?[0-9]+ )
    | (?P<octal_or_hex> 0o[0-7]+ | 0x[0-9a-fA-F]+ )
    | (?P<float> [-+]? (\.[0-9]+ | [0-9]+(\.[0-9]*)?) ([eE][-+]?[0-9]+)? )
    | [-+]?\.(inf|Inf|INF)
    | \.(nan|NaN|NAN)
    """,
    re.VERBOSE,
)
_MERGE_KEY = object()  # Stands for a bare <<, which differs from the quoted key "<<".


class YamlError(Exception):
    """Well-formed YAML that cannot be read as JSON data, or that is above a limit."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


class _Anchor(NamedTuple):
    """An anchored value, with what each alias to it counts towards the limits."""

    value: Any
    size: int  # How many values it holds, itself included.
    height: int  # How many levels it reaches below itself.


class Document:
    """The data of a file's one YAML document, with the line of every key and list item."""

    def __init__(self, events: Iterator[Any], *, as_text: bool = False) -> None:
        """With `as_text`, what looks like a number or a boolean stays the text that was typed."""
        self._events = events
        self._as_text = as_text
        self._anchors: dict[str, _Anchor] = {}
        self._size = 0  # The values read so far, with aliases expanded.
        self._aliased_size = 0  # The part of that which aliases added.
        self._deepest = 0  # The greatest depth reached within the anchored value that is being read.
        self.lines: dict[int, dict[Any, int]] = {}  # By the id() of each container, then by key or index.
        self.data = self._read_stream()

    def _read_stream(self) -> Any:
        """Return the one document that is not empty. A stray `---` begins an empty one, which is ignored."""
        data = None
        for event in self._events:
            if not isinstance(event, yaml.DocumentStartEvent):
                continue
            root_event = next(self._events)
            value = self._read_node(root_event, depth=0)
            if value is None:
                continue
            if data is not None:
                raise YamlError(_line(root_event), "a second YAML document; give each its own file")
            data = value
        if data is None:
            raise YamlError(1, "the file is empty")
        return data

    def _read_node(self, event: Any, depth: int) -> Any:
        """Return the value that begins with `event`, and consume the rest of its events."""
        if isinstance(event, yaml.AliasEvent):
            return self._read_alias(event, depth)
        if event.tag not in _SUPPORTED_TAGS:
            raise YamlError(_line(event), f"the tag {event.tag} is not supported")
        if event.anchor:
            return self._read_anchored(event, depth)
        return self._read_value(event, depth)

    def _read_value(self, event: Any, depth: int) -> Any:
        self._reach_depth(event, depth)
        self._size += 1
        if isinstance(event, yaml.ScalarEvent):
            self._size += len(event.value) // _CHARACTERS_PER_VALUE
            return self._read_scalar(event)
        if isinstance(event, yaml.MappingStartEvent):
            return self._read_mapping(depth)
        return self._read_sequence(depth)

    def _read_anchored(self, event: Any, depth: int) -> Any:
        """Read a value, and remember it under its anchor with its size and its height."""
        size_before = self._size
        deepest_before = self._deepest
        self._deepest = depth
        value = self._read_value(event, depth)
        self._anchors[event.anchor] = _Anchor(value, size=self._size - size_before, height=self._deepest - depth)
        self._deepest = max(deepest_before, self._deepest)
        return value

    def _read_alias(self, event: Any, depth: int) -> Any:
        """Return the anchored value. It is shared, but counts towards the limits as a copy would."""
        anchor = self._anchors.get(event.anchor)
        if anchor is None:
            raise YamlError(_line(event), f"the alias *{event.anchor} names no complete anchor above it")
        self._reach_depth(event, depth + anchor.height)
        self._size += anchor.size
        self._aliased_size += anchor.size
        if self._aliased_size > MAX_ALIASED:
            raise YamlError(_line(event), f"aliases expand to more than {MAX_ALIASED:,} values")
        return anchor.value

    def _reach_depth(self, event: Any, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise YamlError(_line(event), f"nested more than {MAX_DEPTH} levels deep")
        if depth > self._deepest:
            self._deepest = depth

    def _read_scalar(self, event: Any) -> Any:
        text = event.value
        is_marked_as_text = event.style or event.tag  # It is quoted, a block, or tagged as a string.
        if is_marked_as_text:
            return text
        if text in _NULLS:
            return None
        if self._as_text:
            return text
        if text in _BOOLEANS:
            return _BOOLEANS[text]
        match = _NUMBER.fullmatch(text)
        if match:
            return _json_number(match, _line(event))
        return text

    def _read_sequence(self, depth: int) -> list[Any]:
        items: list[Any] = []
        lines = self.lines[id(items)] = {}
        for event in self._events:
            if isinstance(event, yaml.SequenceEndEvent):
                break
            lines[len(items)] = _line(event)
            items.append(self._read_node(event, depth + 1))
        return items

    def _read_mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        lines = self.lines[id(mapping)] = {}
        # The line of each key that is written here. A key that `<<` merged in is not among them, and may be set again.
        written_keys: dict[object, int] = {}
        for event in self._events:
            if isinstance(event, yaml.MappingEndEvent):
                break
            line = _line(event)
            if not isinstance(event, yaml.ScalarEvent):
                raise YamlError(line, "a key must be plain text; quote it")
            is_merge = event.value == "<<" and not event.style
            key = _MERGE_KEY if is_merge else event.value
            if key in written_keys:
                raise YamlError(line, f"the key {event.value!r} appears twice (first on line {written_keys[key]})")
            written_keys[key] = line

            value = self._read_node(next(self._events), depth + 1)
            if is_merge:
                self._merge_into(mapping, value, line)
            else:
                mapping[event.value] = value
                lines[event.value] = line
        return mapping

    def _merge_into(self, mapping: dict[str, Any], merged: Any, line: int) -> None:
        """Add the keys that `mapping` lacks from the value of its `<<`. They keep the lines where they were written."""
        sources = merged if isinstance(merged, list) else [merged]
        for source in sources:
            if not isinstance(source, dict):
                raise YamlError(line, "<< takes a mapping, or a list of mappings")
            for key, value in source.items():
                if key not in mapping:
                    mapping[key] = value
                    self.lines[id(mapping)][key] = self.lines[id(source)][key]


def _json_number(match: re.Match[str], line: int) -> int | float:
    """Return the number that `_NUMBER` matched. Raise YamlError if it is infinite, NaN or too long."""
    text = match[0]
    if len(text) <= _MAX_NUMBER_LENGTH:
        if match["decimal"]:
            return int(text, base=10)
        if match["octal_or_hex"]:
            return int(text, base=0)
        if match["float"] and math.isfinite(float(text)):
            return float(text)
    raise YamlError(line, f"{text[:20]} is no number that JSON can hold; quote it, or use `raw`")


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
