"""Reads a YAML file as JSON data under YAML 1.2's core schema, and remembers the line of everything."""

import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from .errors import UsageError
from .text import unknown

MAX_BYTES = 32 * 2**20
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

Model = TypeVar("Model", bound=BaseModel)
Location = Sequence[str | int]


class YamlFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lines: dict[int, dict[Any, int]] = {}  # By the id() of each container, then by key or index.
        try:
            with path.open("rb") as file:
                source = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise UsageError(f"{path}: {error.strerror}") from None
        if len(source) > MAX_BYTES:
            raise UsageError(f"{path}: the file is larger than {MAX_BYTES >> 20} MiB; split it")
        # libyaml is ten times faster, but refuses an escaped surrogate.
        loader = yaml.SafeLoader if re.search(rb"\\\0?u\0?[dD]", source) else yaml.CSafeLoader
        try:
            self.data = self._document(yaml.parse(source, loader))
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise self._error(line, f"not valid YAML: {error.problem} {error.context or ''}".strip()) from None
        except yaml.reader.ReaderError as error:
            line = source.count(b"\n", 0, error.position) + 1
            raise self._error(line, f"not plain UTF-8 text ({error.reason}); save the file as UTF-8") from None

    def line(self, location: Location) -> int:
        """The line of the deepest part of `location` that the file has."""
        line, node = 1, self.data
        for part in location:
            if part in (lines := self._lines.get(id(node), {})):
                line, node = lines[part], node[part]
        return line

    def error(self, location: Location, message: str) -> UsageError:
        return self._error(self.line(location), message)

    def validate(self, model: type[Model]) -> Model:
        try:
            return model.model_validate(self.data)
        except ValidationError as failure:
            # A misspelt key also leaves a required one missing, and it is the better clue.
            first = min(failure.errors(), key=lambda each: each["type"] != "extra_forbidden")
        location = first["loc"]
        name = next((part for part in reversed(location) if isinstance(part, str)), "the file")
        match first["type"]:
            case "extra_forbidden":
                message = unknown("key", name, _keys_at(model, location[:-1]))
            case "missing":
                message = f"{name!r} is missing"
            case "model_type" | "dict_type":
                message = f"{name}: expected a mapping of keys to values"
            case "value_error":
                message = first["msg"].removeprefix("Value error, ")
            case _:
                message = f"{name}: {first['msg']}"
        raise self.error(location, message)

    def _error(self, line: int, message: str) -> UsageError:
        return UsageError(f"{self.path}:{line}: {message}")

    def _document(self, events: Iterator[Any]) -> Any:
        self._events = events
        self._anchors: dict[str, tuple[Any, int, int]] = {}  # The value, its size and its height.
        self._size = self._aliased = self._deepest = 0
        data = None
        for event in events:
            if isinstance(event, yaml.DocumentStartEvent):
                first = next(events)
                if (value := self._node(first, 0)) is not None:
                    if data is not None:
                        raise self._error(_line(first), "a second YAML document; give each its own file")
                    data = value
        if data is None:
            raise self._error(1, "the file is empty")
        return data

    def _node(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, depth)
        if event.tag not in (None, "!", "tag:yaml.org,2002:str"):
            raise self._error(_line(event), f"the tag {event.tag} is not supported")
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
            raise self._error(_line(event), f"nested more than {MAX_DEPTH} levels deep")
        self._deepest = max(self._deepest, depth)

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            raise self._error(_line(event), f"the alias *{event.anchor} names no complete anchor above it")
        value, size, height = self._anchors[event.anchor]
        self._descend(event, depth + height)
        self._size += size
        self._aliased += size
        if self._aliased > MAX_ALIASED:
            raise self._error(_line(event), f"aliases expand to more than {MAX_ALIASED:,} values")
        return value

    def _plain(self, event: Any) -> Any:
        text = event.value
        if text in _WORDS:
            return _WORDS[text]
        if not (number := _NUMBER.fullmatch(text)):
            return text
        if len(text) <= 100:
            if number["decimal"] or number["based"]:
                return int(text, 10 if number["decimal"] else 0)
            if number["float"] and math.isfinite(float(text)):
                return float(text)
        raise self._error(_line(event), f"{text[:20]} is no number that JSON can hold; quote it, or use `raw`")

    def _sequence(self, depth: int) -> list[Any]:
        items: list[Any] = []
        lines = self._lines[id(items)] = {}
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            lines[len(items)] = _line(event)
            items.append(self._node(event, depth + 1))
        return items

    def _mapping(self, depth: int) -> dict[str, Any]:
        items: dict[str, Any] = {}
        lines = self._lines[id(items)] = {}
        written: dict[object, int] = {}
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise self._error(_line(event), "a key must be plain text; quote it")
            key, line = event.value, _line(event)
            slot = _MERGE if key == "<<" and not event.style else key
            if slot in written:
                raise self._error(line, f"the key {key!r} appears twice (first on line {written[slot]})")
            written[slot] = line
            value = self._node(next(self._events), depth + 1)
            if slot is not _MERGE:
                items[key], lines[key] = value, line
                continue
            for source in value if isinstance(value, list) else [value]:
                if not isinstance(source, dict):
                    raise self._error(line, "<< takes a mapping, or a list of mappings")
                for name in [name for name in source if name not in items]:
                    items[name], lines[name] = source[name], self._lines[id(source)][name]
        return items


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


def _keys_at(model: type[BaseModel], location: Location) -> list[str]:
    """The keys that `model` allows at `location`, read from its JSON Schema."""
    root = model.model_json_schema()

    def branches(schema: dict[str, Any]) -> list[dict[str, Any]]:
        if "$ref" in schema:
            return branches(root["$defs"][schema["$ref"].rpartition("/")[2]])
        return [leaf for option in schema["anyOf"] for leaf in branches(option)] if "anyOf" in schema else [schema]

    schemas = branches(root)
    for part in location:
        children = (
            s.get("properties", {}).get(part) or s.get("items") or s.get("additionalProperties") for s in schemas
        )
        schemas = [leaf for child in children if isinstance(child, dict) for leaf in branches(child)]
    return list(dict.fromkeys(key for schema in schemas for key in schema.get("properties", ())))
