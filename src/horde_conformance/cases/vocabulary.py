"""The keys of `horde` on this front: those of our OpenAPI document, plus the declared ones, less the missing ones."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

import jsonschema_rs

from .. import bundled
from ..yamlfile import YamlFile
from .overlay import Json, without

NATIVE_ONLY = ("dry_run", "operation_key")


@cache
def openapi() -> Json:
    return dict(YamlFile(bundled.FIXTURES / "openapi.yaml").data)


def properties(schema: str) -> Json:
    return dict(openapi()["components"]["schemas"][schema]["properties"])


def fits(schema: Json, value: object) -> bool:
    """JSON Schema takes 5.0 for an integer, and a front does not."""
    kinds = schema.get("type", [])
    fraction = isinstance(value, float) and "integer" in kinds and "number" not in kinds
    return not fraction and jsonschema_rs.is_valid(schema, value, offline=True)


def valid_values(schema: Json) -> list[Any]:
    """The values that a schema names or bounds."""
    found = {repr(value): value for value in _candidates(schema) if fits(schema, value)}
    return list(found.values())


def _candidates(schema: Json) -> Iterator[Any]:
    yield from (*schema.get("enum", ()), *schema.get("examples", ()))
    yield from (schema[key] for key in ("const", "default", "minimum", "maximum") if schema.get(key) is not None)
    for branch in (*schema.get("anyOf", ()), *schema.get("oneOf", ())):
        yield from _candidates(branch) if isinstance(branch, dict) else ()
    items = valid_values(schema["items"])[:1] if isinstance(schema.get("items"), dict) else ["word"]
    plain: Json = {
        "boolean": [True, False],
        "integer": [1],
        "number": [1],
        "string": ["word"],
        "array": [items],
        "object": [{}],
    }
    yield from (value for kind, values in plain.items() if kind in schema.get("type", ()) for value in values)


@dataclass(frozen=True)
class Vocabulary:
    declared: Json = field(default_factory=dict)
    missing: frozenset[str] = frozenset()

    @cached_property
    def known(self) -> Json:
        """Every name that is an option somewhere, and so can be no case's unknown key."""
        return properties("Options") | self.declared

    @cached_property
    def offered(self) -> Json:
        """What a client of this front may send."""
        return without(self.known, *NATIVE_ONLY, *self.missing)

    def stand_in(self, name: str) -> str:
        """The unknown key to use in place of `name`, which a team may have made an option."""
        while name in self.declared and name not in properties("Options"):
            name += "_x"
        return name


def is_contract_word(text: str) -> bool:
    """Whether `text` is a word of our OpenAPI document, such as `only` or `true`. Such a word is no secret."""
    return text.lower() in _contract_words()


@cache
def _contract_words() -> set[str]:
    return set(re.findall(r"\w+", (bundled.FIXTURES / "openapi.yaml").read_text(encoding="utf-8").lower()))
