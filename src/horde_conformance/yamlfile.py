"""A YAML file as data, whose every error names the file and a line."""

import re
from collections.abc import Sequence
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from .errors import UsageError
from .text import unknown
from .yamlcore import Document, Problem

MAX_BYTES = 32 * 2**20

_CULPRITS = {"\t": "a tab", "\xa0": "a no-break space", "```": "a Markdown fence", "\u201c": "a curly quote"}

Model = TypeVar("Model", bound=BaseModel)
Location = Sequence[str | int]


class YamlFile:
    def __init__(self, path: Path, as_text: bool = False) -> None:
        """With `as_text`, what looks like a number or a boolean stays the text that was typed."""
        self.path = path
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
            document = Document(yaml.parse(source, loader), as_text)
        except Problem as problem:
            raise self._error(problem.line, str(problem)) from None
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            near = b"".join(source.splitlines()[max(line - 2, 0) : line])
            clues = "".join(f"; there is {name} here" for text, name in _CULPRITS.items() if text.encode() in near)
            raise self._error(line, f"not valid YAML: {error.problem}{clues}") from None
        except yaml.reader.ReaderError as error:
            line = source.count(b"\n", 0, error.position) + 1
            raise self._error(line, f"not plain UTF-8 text ({error.reason}); save the file as UTF-8") from None
        self.data, self._lines = document.data, document.lines
        self._source, self._loader = source, loader

    def comments(self) -> dict[int, str]:
        """Each comment, by its line."""
        lines = yaml.reader.Reader(self._source).buffer.strip("\ufeff\0").splitlines()
        for token in yaml.scan(self._source, self._loader):
            if isinstance(token, yaml.ScalarToken):  # Blank it, since a # in there starts no comment.
                start, end = token.start_mark, token.end_mark
                for number, line in enumerate(lines[start.line : end.line + 1], start.line):
                    lines[number] = " " * end.column + line[end.column :] if number == end.line else ""
        return {number: line[line.index("#") :].rstrip() for number, line in enumerate(lines, 1) if "#" in line}

    def line(self, location: Location) -> int:
        """The line of the deepest part of `location` that the file has."""
        line, node = 1, self.data
        for part in location:
            if part in (lines := self._lines.get(id(node), {})):
                line, node = lines[part], node[part]
        return line

    def error(self, location: Location, message: str) -> UsageError:
        return self._error(self.line(location), message)

    def validate(self, model: type[Model], at: Location = ()) -> Model:
        """The part of the file at `at`, as a `model`."""
        try:
            return model.model_validate(reduce(getitem, at, self.data))
        except ValidationError as failure:
            problems = failure.errors()
        # A misspelt key also leaves a required one missing, and it is the better clue.
        first = min(problems, key=lambda each: each["type"] != "extra_forbidden")
        location = self._written_part((*at, *first["loc"]))
        name = next((part for part in reversed(location) if isinstance(part, str)), "the file")
        match first["type"]:
            case "extra_forbidden":
                message = unknown("key", name, _keys_at(model, first["loc"][:-1]))
            case "missing":
                message = f"{first['loc'][-1]!r} is missing"
            case "model_type" | "dict_type":
                message = f"{name}: expected a mapping of keys to values"
            case _ if first["input"] is None:
                message = f"{name!r} has no value"
            case "value_error":
                message = first["msg"].removeprefix("Value error, ")
            case _:
                message = f"{name}: {first['msg']}"
        raise self.error(location, message)

    def _written_part(self, location: Location) -> Location:
        """`location` without what pydantic adds to it, such as the names of a union's members."""
        written, node = [], self.data
        for part in location:
            if part in self._lines.get(id(node), {}):
                written.append(part)
                node = node[part]
        return written

    def _error(self, line: int, message: str) -> UsageError:
        return UsageError(f"{self.path}:{line}: {message}")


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
