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

    def objects(self, mode: GenerationMode) -> tuple[list[Json], list[Json]]:
        """Boundary and random `horde` objects that keep to the options' schemas, or that break them."""
        config = self._schema.config.generation
        boundary = self._schema.iter_coverage_cases(self._operation, generation_modes=[mode], generation_config=config)
        random = self.sample(self._operation.as_strategy(generation_mode=mode))
        return _bodies(boundary), _bodies(random)

    @cached_property
    def valid(self) -> tuple[list[Json], list[Json]]:
        """Boundary and random valid objects. One that has both lists keeps each in turn."""

        def mend(objects: list[Json]) -> list[Json]:
            return [_valid(horde, ("only", "ignore")[index % 2]) for index, horde in enumerate(objects)]

        boundary, random = self.objects(GenerationMode.POSITIVE)
        return mend(boundary), mend(random)


def _bodies(cases: Any) -> list[Json]:
    return [case.body for case in cases if isinstance(case.body, dict)]


def _valid(horde: Json, spare: str) -> Json:
    both = "only" in horde and "ignore" in horde
    kept = {key: value for key, value in horde.items() if not (both and key == spare)}
    return {key: int(value) if isinstance(value, float) else value for key, value in kept.items()}


def _document() -> Json:
    """The contract's options as a body of their own, narrowed to values that the backend takes too."""
    properties = {}
    for key, schema in public_options().items():
        kind = schema["type"] if isinstance(schema["type"], str) else schema["type"][0]  # The ADR is silent on null.
        properties[key] = {**schema, **schema.get("x-backend", {}), "type": kind}
        if kind == "array":
            properties[key] |= {"items": {"type": "string", "enum": WORKER_IDS}, "uniqueItems": True, "maxItems": 4}
    body = {"type": "object", "additionalProperties": False, "properties": properties}
    operation = {
        "requestBody": {"required": True, "content": {"application/json": {"schema": body}}},
        "responses": {"200": {"description": "Unused: the engine sends the requests."}},
    }
    return {key: contract.document()[key] for key in ("openapi", "info")} | {"paths": {"/horde": {"post": operation}}}
