"""Finds options in a front's own OpenAPI document that no case covers."""

import json
from collections.abc import Container
from typing import Any

from ..contract.bodies import Json, without
from ..contract.endpoints import FRONT
from ..contract.paths import value_at
from ..support.text import count
from .answer import Answer
from .finding import Finding
from .result import TrialResult

MAX_DEPTH = 12
MAX_NODES = 20_000


def judge_advertised_options(answer: Answer, known: Container[str]) -> TrialResult | None:
    """Return a warning if the OpenAPI document in `answer` has a key of `horde` that is not `known`."""
    try:
        options = unknown_options(answer.document.get("reply"), known)
        as_yaml = _as_yaml(options)
    except RecursionError:
        return None
    if not options:
        return None
    names = ", ".join(options)
    reason = f"/openapi.json has {count(len(options), 'horde key')} that no case covers: {names}"
    finding = Finding("warn", reason, expected="only known options", actual=names)
    return TrialResult(finding, answer, hint="Add this to a case file.", as_yaml=as_yaml)


def unknown_options(document: Any, known: Container[str]) -> Json:
    """Return each advertised option that is not `known`, with its schema."""
    paths = value_at(document, "paths")
    if not isinstance(paths, dict):
        return {}
    reader = _SchemaReader(document)
    body_schemas = []
    for path, operations in paths.items():
        if path.endswith(FRONT.chat_path):
            request_body = reader.resolve(value_at(operations, "post.requestBody"))
            body_schemas.append(value_at(request_body, "content.application/json.schema"))
    horde_schema = reader.properties(body_schemas).get("horde")
    options = reader.properties([horde_schema])
    return {name: reader.inline(schema) for name, schema in options.items() if name not in known}


def _as_yaml(options: Json) -> str:
    lines = [f"  {json.dumps(name)}: {json.dumps(schema)}" for name, schema in options.items()]
    return "\n".join(["options:", *lines])


class _SchemaReader:
    """Follows `$ref` in one document. References may run in circles, so depth and work are bounded."""

    def __init__(self, document: Any) -> None:
        self._document = document
        self._nodes_left = MAX_NODES

    def resolve(self, schema: Any) -> Json:
        """Return `schema` with its own `$ref` replaced by what that names."""
        self._nodes_left -= 1
        if not isinstance(schema, dict) or self._nodes_left < 0:
            return {}
        target = self._document
        for key in str(schema.get("$ref")).removeprefix("#/").split("/"):
            target = target.get(key) if isinstance(target, dict) else None
        own_keys = without(schema, "$ref")
        return target | own_keys if isinstance(target, dict) else own_keys

    def properties(self, schemas: Any, depth: int = 0) -> Json:
        """Return the properties of all these schemas, and of those that they combine."""
        if not isinstance(schemas, list) or depth >= MAX_DEPTH:
            return {}
        found: Json = {}
        for written in schemas:
            schema = self.resolve(written)
            if isinstance(schema.get("properties"), dict):
                found |= schema["properties"]
            for combination in ("allOf", "anyOf", "oneOf"):
                found |= self.properties(schema.get(combination), depth + 1)
        return found

    def inline(self, schema: Any, depth: int = 0) -> Any:
        """Return `schema` with every reference resolved, and without its titles and descriptions."""
        if isinstance(schema, list):
            return [self.inline(item, depth + 1) for item in schema]
        if not isinstance(schema, dict):
            return schema
        if depth >= MAX_DEPTH:
            return {}
        resolved = self.resolve(schema)
        # A property may be called "title", and then its value is no string.
        prose = [key for key in ("title", "description", "$ref") if isinstance(resolved.get(key), str)]
        return {key: self.inline(value, depth + 1) for key, value in without(resolved, *prose).items()}
