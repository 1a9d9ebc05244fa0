"""Draws from our OpenAPI document with Schemathesis, and from other strategies with Hypothesis, repeatably."""

import threading
from functools import cached_property
from typing import Any, TypeVar

import hypothesis
import schemathesis
from hypothesis.strategies import SearchStrategy
from schemathesis import GenerationMode

from ..cases.overlay import Json, without
from ..cases.values import literal
from ..cases.vocabulary import Vocabulary, openapi, properties

T = TypeVar("T")

WORKER_IDS = ["$worker", "$other_worker", *(f"00000000-0000-4000-8000-0000000000b{digit}" for digit in range(6))]
_LISTS = ("only", "ignore")


class Cancelled(BaseException):
    """The run has ended."""


class Source:
    def __init__(self, vocabulary: Vocabulary, seed: int, count: int, cancelled: threading.Event) -> None:
        self.vocabulary = vocabulary
        self._seed = seed
        self._count = count
        self._cancelled = cancelled
        self._schema = schemathesis.openapi.from_dict(_document(vocabulary), config=schemathesis.Config())

    def sample(self, strategy: SearchStrategy[T]) -> list[T]:
        drawn: list[T] = []

        @hypothesis.seed(self._seed)
        @hypothesis.settings(
            max_examples=self._count,
            phases=[hypothesis.Phase.generate],
            database=None,
            deadline=None,
            derandomize=False,
            suppress_health_check=list(hypothesis.HealthCheck),
        )
        @hypothesis.given(strategy)
        def collect(value: T) -> None:
            if self._cancelled.is_set():
                raise Cancelled
            drawn.append(value)

        collect()
        return drawn

    def boundary(self, path: str, mode: GenerationMode) -> list[Json]:
        """Objects at the edges of their keys' schemas: just inside them, or just outside."""
        operation, config = self._schema[path]["POST"], self._schema.config.generation
        cases = self._schema.iter_coverage_cases(operation, generation_modes=[mode], generation_config=config)
        return [case.body for case in cases if isinstance(case.body, dict)]

    def random(self, path: str) -> list[Json]:
        return [
            case.body for case in self.sample(self._schema[path]["POST"].as_strategy()) if isinstance(case.body, dict)
        ]

    @cached_property
    def valid(self) -> tuple[list[Json], list[Json]]:
        """Valid `horde` objects: those at the boundary, and random ones."""
        return _mended(self.boundary("/horde", GenerationMode.POSITIVE)), _mended(self.random("/horde"))


def _mended(objects: list[Json]) -> list[Json]:
    """Put worker ids in the lists, keep each of two lists in turn, and write 5.0 as 5."""
    mended = []
    for index, horde in enumerate(objects):
        spare = [_LISTS[index % 2]] if {*_LISTS} <= horde.keys() else []
        mended.append({key: _value(key, value) for key, value in without(horde, *spare).items()})
    return mended


def _value(key: str, value: Any) -> object:
    if key in _LISTS:
        return WORKER_IDS[: len(value)]
    return int(value) if isinstance(value, float) and value.is_integer() else literal(value)


def _document(vocabulary: Vocabulary) -> Json:
    """The options and the parameters, each as a body of its own."""
    bodies = {"/horde": vocabulary.offered, "/parameters": properties("Parameters")}
    paths = {}
    for path, keys in bodies.items():
        narrowed = {key: _narrowed(schema) for key, schema in keys.items()}
        schema = {"type": "object", "additionalProperties": False, "properties": narrowed}
        body = {"required": True, "content": {"application/json": {"schema": schema}}}
        paths[path] = {"post": {"requestBody": body, "responses": {"200": {"description": "The engine sends it."}}}}
    return {key: openapi()[key] for key in ("openapi", "info")} | {"paths": paths}


def _narrowed(schema: Json) -> Json:
    """To values that the backend takes too. The ADR is silent on null, and examples would lean on a default."""
    kinds = {"type": schema["type"][0]} if isinstance(schema.get("type"), list) else {}
    return {**without(schema, "default"), **kinds, **schema.get("x-generate", {})}
