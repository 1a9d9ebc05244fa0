"""Replaces the names of pools in a case with the worker queries that they stand for."""

from collections.abc import Mapping
from typing import Any

from ..support.text import unknown
from ..support.yamlfile import YamlFile
from .models import WorkerQueries
from .values import Location


def resolve_pools(file: YamlFile, at: Location, case: Any, pools: Mapping[str, WorkerQueries]) -> None:
    """Put each named pool where its name stands: in `workers`, in a way's `workers`, or in a step's `unless`.

    This changes `case` in place before it is validated, so whatever has the wrong type is left for validation.
    """

    def resolved(pool_or_name: Any) -> Any:
        if not isinstance(pool_or_name, str):
            return pool_or_name
        if pool_or_name not in pools:
            raise file.error(at, unknown("pool", pool_or_name, pools))
        return pools[pool_or_name]

    for case_or_way in (case, *_list_under(case, "ways")):
        if isinstance(case_or_way, dict) and "workers" in case_or_way:
            case_or_way["workers"] = resolved(case_or_way["workers"])
    for step in _list_under(case, "steps"):
        unless = _list_under(step, "unless")
        for index, pool_or_name in enumerate(unless):
            unless[index] = resolved(pool_or_name)


def _list_under(mapping: Any, key: str) -> list[Any]:
    """Return `mapping[key]` if there is such a list, and an empty list otherwise."""
    if isinstance(mapping, dict) and isinstance(mapping.get(key), list):
        items: list[Any] = mapping[key]
        return items
    return []
