"""The options of `horde`, as the one table in our OpenAPI document gives them: each one's default and its effect."""

from functools import cache
from typing import Any, Literal, NamedTuple

from .bodies import Json, horde_of
from .vocabulary import properties

Effect = Literal["workers", "payload", "admission"]  # The top of fixtures/openapi.yaml says what each means.


class WorkerFilter(NamedTuple):
    """With this value, an option lets only workers with these facts serve."""

    value: object
    worker: dict[str, bool]

    def excludes(self, value: object, worker: Json) -> bool:
        return value == self.value and any(bool(worker[fact]) != wanted for fact, wanted in self.worker.items())


@cache
def default_options() -> Json:
    return {name: schema.get("default") for name, schema in properties("Options").items()}


def option(body: Json, name: str) -> Any:
    """Return the value that an option has in this request: the stated one, or else its default."""
    stated = horde_of(body).get(name)
    return default_options().get(name) if stated is None else stated


@cache
def options_with(*effects: Effect) -> tuple[str, ...]:
    return tuple(name for name, schema in properties("Options").items() if schema.get("x-effect") in effects)


@cache
def worker_filters() -> dict[str, WorkerFilter]:
    schemas = properties("Options")
    return {name: WorkerFilter(**schema["x-filter"]) for name, schema in schemas.items() if "x-filter" in schema}
