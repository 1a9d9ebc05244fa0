"""Reads the keys of `horde` from a front's own OpenAPI document."""

import json
from collections.abc import Container
from typing import Any

from ..cases.overlay import Json
from ..cases.paths import MISSING, value_at
from ..endpoints import FRONT

MAX_DEPTH = 12
MAX_NODES = 20_000


def unknown_options(document: Any, known: Container[str]) -> Json:
    """Each advertised option that is not `known`, with its schema."""
    paths = value_at(document, "paths")
    operations = (
        [each for path, each in paths.items() if path.endswith(FRONT.chat_path)] if isinstance(paths, dict) else []
    )
    reader = _Reader(document)
    bodies = [
        value_at(reader.resolved(value_at(each, "post.requestBody")), "content.application/json.schema")
        for each in operations
    ]
    options = reader.properties([reader.properties(bodies).get("horde")])
    return {name: reader.inlined(schema) for name, schema in options.items() if name not in known}


def as_yaml(options: Json) -> str:
    return "options:\n" + "\n".join(f"  {json.dumps(name)}: {json.dumps(schema)}" for name, schema in options.items())


class _Reader:
    """Follows references, within bounds: they may run in circles."""

    def __init__(self, document: Any) -> None:
        self._document = document
        self._left = MAX_NODES

    def resolved(self, schema: Any) -> Json:
        self._left -= 1
        if not isinstance(schema, dict) or self._left < 0:
            return {}
        target = value_at(self._document, str(schema.get("$ref")).removeprefix("#/").replace("/", "."))
        rest = {key: value for key, value in schema.items() if key != "$ref"}
        return rest if target is MISSING or not isinstance(target, dict) else target | rest

    def properties(self, schemas: Any, depth: int = 0) -> Json:
        found: Json = {}
        for schema in map(self.resolved, schemas if isinstance(schemas, list) and depth < MAX_DEPTH else ()):
            found |= schema["properties"] if isinstance(schema.get("properties"), dict) else {}
            for key in ("allOf", "anyOf", "oneOf"):
                found |= self.properties(schema.get(key), depth + 1)
        return found

    def inlined(self, schema: Any, depth: int = 0) -> Any:
        if isinstance(schema, list):
            return [self.inlined(each, depth + 1) for each in schema]
        if not isinstance(schema, dict):
            return schema
        whole = self.resolved(schema) if depth < MAX_DEPTH else {}
        prose = [key for key in ("title", "description", "$ref") if isinstance(whole.get(key), str)]
        return {key: self.inlined(value, depth + 1) for key, value in whole.items() if key not in prose}
