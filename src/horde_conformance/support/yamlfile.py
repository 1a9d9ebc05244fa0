"""A YAML file as data, whose every error names the file and a line."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from ..errors import UsageError
from .reading import read_at_most
from .text import unknown
from .yamlcore import Document, YamlError

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails

MAX_MEBIBYTES = 32

# Text that often comes along when YAML is pasted, and breaks it.
_CULPRITS = {
    "\t": "a tab",
    "\xa0": "a no-break space",
    "```": "a Markdown fence",
    "\u201c": "a curly quote",
    " *.": "a * without quotes",
    "{*.": "a * without quotes",
}
# The start of an escape such as \ud83d. In a UTF-16 file, a zero byte stands between its characters.
_ESCAPED_SURROGATE = re.compile(rb"\\\0?u\0?[dD]")

Model = TypeVar("Model", bound=BaseModel)
Location = Sequence[str | int]  # The keys and indexes that lead to a value.
_Schema = dict[str, Any]


class YamlFile:
    """A parsed file. `data` is its content, and the methods tie a location in that to a line."""

    def __init__(self, path: Path, *, as_text: bool = False, source: bytes | None = None) -> None:
        """With `as_text`, what looks like a number or a boolean stays the text that was typed.

        With `source`, nothing is read, and `path` only names it in errors.
        """
        self.path = path
        self._source = source or read_at_most(path, MAX_MEBIBYTES)
        # libyaml is ten times faster, but refuses an escaped surrogate.
        self._loader = yaml.SafeLoader if _ESCAPED_SURROGATE.search(self._source) else yaml.CSafeLoader
        document = self._parse(as_text=as_text)
        self.data = document.data
        self._lines = document.lines

    def _parse(self, *, as_text: bool) -> Document:
        try:
            return Document(yaml.parse(self._source, self._loader), as_text=as_text)
        except YamlError as error:
            raise self._error_on_line(error.line, str(error)) from None
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise self._error_on_line(line, f"not valid YAML: {error.problem}{self._clues_near(line)}") from None
        except yaml.reader.ReaderError as error:
            line = self._source.count(b"\n", 0, error.position) + 1
            raise self._error_on_line(line, f"not plain UTF-8 text ({error.reason}); save the file as UTF-8") from None

    def _clues_near(self, line: int) -> str:
        """Return a remark on each likely cause of a syntax error that stands on this line or the one before."""
        nearby = b"".join(self._source.splitlines()[max(line - 2, 0) : line])
        return "".join(f"; there is {name} here" for text, name in _CULPRITS.items() if text.encode() in nearby)

    def comments(self) -> dict[int, str]:
        """Return each comment by its line number."""
        text = yaml.reader.Reader(self._source).buffer.strip("\ufeff\0")
        lines = text.splitlines()
        for token in yaml.scan(self._source, self._loader):
            if isinstance(token, yaml.ScalarToken):
                _blank_out(token, lines)  # A # within a scalar starts no comment.

        comments = {}
        for number, line in enumerate(lines, start=1):
            if "#" in line:
                comments[number] = line[line.index("#") :].rstrip()
        return comments

    def line(self, location: Location) -> int:
        """Return the line of the deepest part of `location` that the file has."""
        line = 1
        node = self.data
        for part in location:
            lines = self._lines.get(id(node), {})
            if part in lines:
                line = lines[part]
                node = node[part]
        return line

    def error(self, location: Location, message: str) -> UsageError:
        """Return an error, for the caller to raise, that names this file and the line of `location`."""
        return self._error_on_line(self.line(location), message)

    def validate(self, model: type[Model], at: Location = (), data: Any = None) -> Model:
        """Return the part at `at`, or `data` taken from it, as a `model`. Raise UsageError if something is wrong."""
        try:
            return model.model_validate(descend(self.data, at) if data is None else data)
        except ValidationError as failure:
            error = _most_helpful(failure.errors())
        location = self._written_part((*at, *error["loc"]))
        raise self.error(location, _describe(error, location, model))

    def _written_part(self, location: Location) -> Location:
        """Return `location` without what pydantic adds to it, such as the names of a union's members."""
        written = []
        node = self.data
        for part in location:
            if part in self._lines.get(id(node), {}):
                written.append(part)
                node = node[part]
        return written

    def _error_on_line(self, line: int, message: str) -> UsageError:
        return UsageError(f"{self.path}:{line}: {message}")


def descend(data: Any, location: Location) -> Any:
    """Return the value at `location`, which must exist in `data`."""
    for part in location:
        data = data[part]
    return data


def _blank_out(scalar: Any, lines: list[str]) -> None:
    """Erase the lines of a scalar token up to where it ends. What follows it keeps its column."""
    end = scalar.end_mark
    first_line = scalar.start_mark.line + (scalar.style in ("|", ">"))  # A block's own line may have a comment.
    for index in range(first_line, end.line):
        lines[index] = ""
    if end.line < len(lines):  # A block scalar can end after the last line.
        lines[end.line] = " " * end.column + lines[end.line][end.column :]


def _most_helpful(errors: "list[ErrorDetails]") -> "ErrorDetails":
    """Return the error to report. A misspelt key also leaves a required one missing, and it is the better clue."""
    for error in errors:
        if error["type"] == "extra_forbidden":
            return error
    return errors[0]


def _describe(error: "ErrorDetails", location: Location, model: type[BaseModel]) -> str:
    """Return pydantic's error in words that suit the author of the file."""
    keys = [part for part in location if isinstance(part, str)]
    name = keys[-1] if keys else "the file"
    kind = error["type"]
    if kind == "extra_forbidden":
        return unknown("key", name, _allowed_keys(model, error["loc"][:-1]))
    if kind == "missing":
        return f"{error['loc'][-1]!r} is missing"
    if kind in ("model_type", "dict_type"):
        return f"{name}: expected a mapping of keys to values"
    if error["input"] is None:
        return f"{name!r} has no value"
    if kind == "value_error":
        return error["msg"].removeprefix("Value error, ")
    return f"{name}: {error['msg']}"


def _allowed_keys(model: type[BaseModel], location: Location) -> list[str]:
    """Return the keys that `model` allows at `location`, read from its JSON Schema."""
    root = model.model_json_schema()
    schemas = _alternatives(root, root)
    for part in location:
        children = [_child_schema(schema, part) for schema in schemas]
        schemas = []
        for child in children:
            if isinstance(child, dict):
                schemas += _alternatives(child, root)

    properties: _Schema = {}
    for schema in schemas:
        properties |= schema.get("properties", {})
    return list(properties)


def _child_schema(schema: _Schema, part: str | int) -> object:
    """Return what `schema` says of one key or index: a schema, a boolean or None."""
    return schema.get("properties", {}).get(part) or schema.get("items") or schema.get("additionalProperties")


def _alternatives(schema: _Schema, root: _Schema) -> list[_Schema]:
    """Return the schemas that `schema` stands for, with every `$ref` followed and every `anyOf` taken apart."""
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        return _alternatives(root["$defs"][name], root)
    if "anyOf" not in schema:
        return [schema]
    alternatives = []
    for branch in schema["anyOf"]:
        alternatives += _alternatives(branch, root)
    return alternatives
