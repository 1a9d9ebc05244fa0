"""Draws from JSON Schemas with Schemathesis, repeatably."""

import json
from functools import cached_property
from typing import Any

import hypothesis
import schemathesis
from schemathesis import GenerationMode
from schemathesis.schemas import BaseSchema

from ..cases.values import literal
from ..contract.bodies import Json, without
from ..contract.conversions import is_surely_invalid
from ..contract.vocabulary import Vocabulary, openapi, properties, request_fields, valid_values

_WORKER_IDS = properties("BothLists")["only"]["items"]["enum"]
_WORKER_LISTS = ("only", "ignore")
MAX_CHOICES = 4  # Of one explored field. Each further value adds about as many rows as another field has values.
_DRAWS_FOR_ONE_VALUE = 4  # The first draws are the simplest values, whatever the seed.


class Sampler:
    """Draws values for the generators. Every draw starts from the same seed, so none depends on another."""

    def __init__(self, vocabulary: Vocabulary, seed: int, count: int) -> None:
        self.vocabulary = vocabulary
        self.options = _object_of(_narrowed_each(vocabulary.offered))
        self.parameters = _object_of(_narrowed_each(properties("Parameters")))
        self._seed = seed
        self._count = count

    def boundary(self, schema: Json, mode: GenerationMode) -> list[Json]:
        """Return objects at the edges of their keys' schemas: just inside them, or just outside, as `mode` says."""
        api = _api_that_takes(schema)
        config = api.config.generation
        cases = api.iter_coverage_cases(api["/"]["POST"], generation_modes=[mode], generation_config=config)
        return [case.body for case in cases if isinstance(case.body, dict)]

    def invalid_values(self, schema: Json) -> list[Any]:
        """Return values just outside the schema, which no conversion makes valid. Those of a right type come first."""
        holder = _object_of({"value": schema})
        values = [body["value"] for body in self.boundary(holder, GenerationMode.NEGATIVE) if "value" in body]
        right_types = {type(value) for value in valid_values(schema)}
        values.sort(key=lambda value: type(value) not in right_types)  # The first that fails stands for the bug.
        return [value for value in values if is_surely_invalid(schema, value)]

    def random(self, schema: Json, count: int | None = None) -> list[Json]:
        """Return random objects that fit the schema. Hypothesis draws only for a test, so this runs one."""
        drawn: list[Any] = []

        @hypothesis.seed(self._seed)
        @hypothesis.settings(
            max_examples=count or self._count,
            phases=[hypothesis.Phase.generate],
            database=None,
            deadline=None,
            derandomize=False,
            suppress_health_check=list(hypothesis.HealthCheck),
        )
        @hypothesis.given(_api_that_takes(schema)["/"]["POST"].as_strategy())
        def collect(case: Any) -> None:
            drawn.append(case.body)

        collect()
        return [body for body in drawn if isinstance(body, dict)]

    def edge_values(self) -> dict[str, list[Any]]:
        """Return the extremes or the choices of each field, and of each option as `horde.NAME`. None is null."""
        schemas = _explored_schemas(self.vocabulary)
        drawn: dict[str, dict[str, Any]] = {name: {} for name in schemas}  # Each distinct value by its JSON.
        for body in self.boundary(_object_of(schemas), GenerationMode.POSITIVE):
            for name, value in body.items():
                if value is not None:
                    drawn[name][json.dumps(value)] = _valid_value(name.removeprefix("horde."), value)
        return {name: _few_of(list(drawn[name].values()), schema) for name, schema in schemas.items()}

    def random_values(self) -> dict[str, list[Any]]:
        """Return, for each field and option, one value from each schema in its `x-draw`."""
        schemas = _explored_schemas(self.vocabulary)
        wanted = [(name, each) for name, schema in schemas.items() for each in schema.get("x-draw", ())]
        by_number = {str(number): schema for number, (_, schema) in enumerate(wanted)}
        drawn = self.random(_object_of(by_number) | {"required": list(by_number)}, _DRAWS_FOR_ONE_VALUE)[-1]
        values: dict[str, list[Any]] = {name: [] for name in schemas}
        for number, (name, _) in enumerate(wanted):
            values[name].append(_valid_value(name, drawn[str(number)]))
        return values

    @cached_property
    def boundary_options(self) -> list[Json]:
        """Valid `horde` objects at the edges of the options' schemas."""
        return _made_valid(self.boundary(self.options, GenerationMode.POSITIVE))

    @cached_property
    def random_options(self) -> list[Json]:
        """Valid `horde` objects, drawn at random."""
        return _made_valid(self.random(self.options))


def _made_valid(hordes: list[Json]) -> list[Json]:
    """Return `horde` objects that fit the options' schemas, changed so that a front takes them too."""
    valid = []
    for index, horde in enumerate(hordes):
        has_both_lists = all(key in horde for key in _WORKER_LISTS)
        if has_both_lists:  # They conflict, so drop one: `only` from one object, `ignore` from the next.
            horde = without(horde, _WORKER_LISTS[index % 2])
        valid.append({key: _as_written(key, _valid_value(key, value)) for key, value in horde.items()})
    return valid


def _as_written(key: str, value: object) -> object:
    """Return the value as a case would have it. The worker lists hold placeholders, and any other $ is just text."""
    return value if key in _WORKER_LISTS else literal(value)


def _few_of(values: list[Any], schema: Json) -> list[Any]:
    """Return the values that stand for all: every choice, or else the lowest or zero, and the highest."""

    def size(value: Any) -> tuple[bool, float]:
        if not isinstance(value, int | float):
            return bool(value), len(json.dumps(value))
        return bool(value), abs(value) + (0.5 if value > 0 else 0)  # Of 2 and -2, the positive one counts as larger.

    by_size = sorted(values, key=size)
    has_few_choices = "enum" in schema and len(by_size) <= MAX_CHOICES
    if has_few_choices or len(by_size) <= 2:
        return by_size
    return [by_size[0], by_size[-1]]


def _valid_value(key: str, value: Any) -> object:
    """Return a drawn value in a form that a front takes: worker ids for random texts, and 5 for 5.0."""
    if key in _WORKER_LISTS:
        return _WORKER_IDS[: len(value)]
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value


def _api_that_takes(schema: Json) -> BaseSchema:
    """Return an API whose one operation, POST /, has this schema for its body."""
    body = {"required": True, "content": {"application/json": {"schema": schema}}}
    operation = {"requestBody": body, "responses": {"200": {"description": "Any answer."}}}
    document = {"openapi": openapi()["openapi"], "info": openapi()["info"], "paths": {"/": {"post": operation}}}
    # In an option's schema, `#/$defs/NAME` now points to the top of this document, so its definitions go there.
    for key_schema in schema.get("properties", {}).values():
        for keyword in key_schema.keys() & {"$defs", "definitions"}:
            document[keyword] = document.get(keyword, {}) | key_schema[keyword]
    return schemathesis.openapi.from_dict(document, config=schemathesis.Config())


def _object_of(schemas: Json) -> Json:
    """Return the schema of an object that may have these keys, and no others."""
    return {"type": "object", "additionalProperties": False, "properties": schemas}


def _explored_schemas(vocabulary: Vocabulary) -> Json:
    """Return the schema of each field and option, narrowed further by its `x-explore`."""
    schemas = request_fields() | {f"horde.{name}": schema for name, schema in vocabulary.offered.items()}
    return {name: schema | schema.get("x-explore", {}) for name, schema in _narrowed_each(schemas).items()}


def _narrowed_each(schemas: Json) -> Json:
    return {key: _narrowed(schema) for key, schema in schemas.items()}


def _narrowed(schema: Json) -> Json:
    """Return a key's schema narrowed, by its `x-generate`, to values that the backend takes too."""
    narrowed = without(schema, "default")  # Examples would lean on a default.
    if isinstance(schema.get("type"), list):  # Keep the first type and drop null, on which the ADR is silent.
        narrowed["type"] = schema["type"][0]
    narrowed.update(schema.get("x-generate", {}))
    return narrowed
