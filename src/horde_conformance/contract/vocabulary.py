"""The keys of `horde` on this front: those of our OpenAPI document, plus the declared ones, less the missing ones."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

import jsonschema_rs

from ..support import bundled
from ..support.yamlfile import YamlFile
from .bodies import Json, without

NATIVE_ONLY = ("dry_run", "operation_key")
OTHER_MODEL = "other_model"  # The factor that names a listed model by its exact id, which no job guard changes.
# What an exploration varies, beside the fields of the OpenAPI document, the options and the manifest's `forms`.
OTHER_FACTORS = (
    *(
        f"messages.{form}"
        for form in ("assistant", "long", "tool", "developer", "system", "name", "non-ascii", "parts")
    ),
    *(f"messages.{form}" for form in ("many", "image", "empty", "code", "extra-key", "late-system", "prefill")),
    *("models", OTHER_MODEL, "sender", "headers"),
)


@cache
def openapi() -> Json:
    """Return our OpenAPI document."""
    return dict(YamlFile(bundled.FIXTURES / "openapi.yaml").data)


def schema_named(name: str) -> Json:
    """Return one schema of our OpenAPI document."""
    return dict(openapi()["components"]["schemas"][name])


def properties(schema_name: str) -> Json:
    """Return the properties of one schema of our OpenAPI document, each with its own schema."""
    return dict(schema_named(schema_name)["properties"])


@cache
def request_fields() -> Json:
    """Return the schema of each field of a request, apart from its model, its messages and `horde`."""
    return properties("Parameters") | properties("Extras")


def fits(schema: Json, value: object) -> bool:
    """Return whether `value` is valid under `schema`. JSON Schema takes 5.0 for an integer, and a front does not."""
    types = schema.get("type", [])
    takes_only_integers = "integer" in types and "number" not in types
    if takes_only_integers and isinstance(value, float):
        return False
    try:
        return jsonschema_rs.is_valid(schema, value, offline=True)
    except ValueError:  # It holds a lone surrogate.
        return False


def valid_values(schema: Json) -> list[Any]:
    """Return the distinct valid values that a schema names, has as bounds, or suggests by its type."""
    by_repr = {repr(value): value for value in _candidates(schema) if fits(schema, value)}
    return list(by_repr.values())


def _candidates(schema: Json) -> Iterator[Any]:
    """Yield values that may be valid under `schema`."""
    yield from schema.get("enum", ())
    yield from schema.get("examples", ())
    for keyword in ("const", "default", "minimum", "maximum"):
        if schema.get(keyword) is not None:
            yield schema[keyword]
    for branch in (*schema.get("anyOf", ()), *schema.get("oneOf", ())):
        if isinstance(branch, dict):
            yield from _candidates(branch)
    yield from _plain_values(schema)


def _plain_values(schema: Json) -> Iterator[Any]:
    """Yield an ordinary value of each type that `schema` allows, and both booleans."""
    item_schema = schema.get("items")
    array = valid_values(item_schema)[:1] if isinstance(item_schema, dict) else ["word"]
    values_by_type: Json = {
        "boolean": [True, False],
        "integer": [1],
        "number": [1],
        "string": ["word"],
        "array": [array],
        "object": [{}],
    }
    for type_name, values in values_by_type.items():
        if type_name in schema.get("type", ()):
            yield from values


@dataclass(frozen=True)
class Vocabulary:
    """The options of one front, each with its JSON Schema."""

    declared: Json = field(default_factory=dict)  # Those that case files add under `options`.
    missing: frozenset[str] = frozenset()  # Those that --without-option names.

    @cached_property
    def known(self) -> Json:
        """All options, the native-only and the missing ones included. Any other key of `horde` is unknown."""
        return properties("Options") | self.declared

    @cached_property
    def offered(self) -> Json:
        """What a client of this front may send."""
        return without(self.known, *NATIVE_ONLY, *self.missing)

    @property
    def factor_names(self) -> list[str]:
        return [*request_fields(), *(f"horde.{name}" for name in self.known), *OTHER_FACTORS]

    def stand_in(self, name: str) -> str:
        """Return `name`, with a suffix if a team has added an option of that name, so that it stays an unknown key."""
        while name in self.declared and name not in properties("Options"):
            name += "_x"
        return name


def is_contract_word(text: str) -> bool:
    """Return whether `text` is a word of our OpenAPI document, such as `only` or `true`. These are never masked."""
    return text.lower() in _contract_words()


@cache
def _contract_words() -> set[str]:
    document = (bundled.FIXTURES / "openapi.yaml").read_text(encoding="utf-8")
    return set(re.findall(r"\w+", document.lower()))
