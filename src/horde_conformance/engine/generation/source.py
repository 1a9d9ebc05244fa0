"""Draws from the contract with Schemathesis, and from other strategies with Hypothesis, repeatably."""

import threading
from functools import cached_property
from typing import Any, TypeVar

import hypothesis
import schemathesis
from hypothesis.strategies import SearchStrategy
from schemathesis import GenerationMode

from ...cases.models import Json
from .. import contract
from .faults import public_options

T = TypeVar("T")

WORKER_IDS = ["$worker", "$other_worker", *(f"00000000-0000-4000-8000-0000000000b{digit}" for digit in range(6))]


class Cancelled(BaseException):
    """The run has ended."""


class Source:
    def __init__(self, seed: int, count: int, cancelled: threading.Event) -> None:
        self._seed = seed
        self._count = count
        self._cancelled = cancelled
        self._schema = schemathesis.openapi.from_dict(_document(), config=schemathesis.Config())
        self._operation = self._schema["/horde"]["POST"]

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

    def boundary(self, mode: GenerationMode) -> list[Json]:
        """`horde` objects at the edges of the options' schemas: just inside them, or just outside."""
        config = self._schema.config.generation
        cases = self._schema.iter_coverage_cases(self._operation, generation_modes=[mode], generation_config=config)
        return [case.body for case in cases if isinstance(case.body, dict)]

    @cached_property
    def valid(self) -> tuple[list[Json], list[Json]]:
        """Valid objects: those at the boundary, and random ones."""
        random: list[Any] = [case.body for case in self.sample(self._operation.as_strategy())]
        return _mended(self.boundary(GenerationMode.POSITIVE)), _mended(random)


def _mended(objects: list[Json]) -> list[Json]:
    """Put worker ids in the lists, keep each of two lists in turn, and write 5.0 as 5."""
    mended = []
    for index, horde in enumerate(objects):
        spare = ("only", "ignore")[index % 2] if {"only", "ignore"} <= horde.keys() else None
        mended.append({key: _value(value) for key, value in horde.items() if key != spare})
    return mended


def _value(value: object) -> object:
    if isinstance(value, list):
        return WORKER_IDS[: len(value)]
    return int(value) if isinstance(value, float) else value


def _document() -> Json:
    """The contract's options as a body of their own, narrowed to values that the backend takes too."""
    properties = {}
    for key, schema in public_options().items():
        kind = schema["type"] if isinstance(schema["type"], str) else schema["type"][0]  # The ADR is silent on null.
        properties[key] = {**schema, **schema.get("x-backend", {}), "type": kind}
        if kind == "array":
            properties[key] |= {"items": {"type": "string", "enum": ["id"]}, "maxItems": 4}
        properties[key].pop("default", None)  # The boundary examples would all lean on it.
    body = {"type": "object", "additionalProperties": False, "properties": properties}
    operation = {
        "requestBody": {"required": True, "content": {"application/json": {"schema": body}}},
        "responses": {"200": {"description": "Unused: the engine sends the requests."}},
    }
    return {key: contract.document()[key] for key in ("openapi", "info")} | {"paths": {"/horde": {"post": operation}}}
