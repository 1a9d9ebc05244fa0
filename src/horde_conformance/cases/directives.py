"""Finds the directives in what a case file says, and what is wrong with how one is written."""

import re
from collections.abc import Container, Iterator
from typing import Any

from ..contract.paths import checked_path
from ..support.text import unknown
from .values import DIRECTIVES, Location, base_name, children

# A request may hold a JSON Schema, whose own keys begin with a dollar sign.
_JSON_SCHEMA_KEYS = {
    "$ref",
    "$defs",
    "$schema",
    "$id",
    "$comment",
    "$anchor",
    "$dynamicRef",
    "$dynamicAnchor",
    "$vocabulary",
}
_DIRECTIVE_START = re.compile(r"\$[A-Za-z]")


def directives_in(value: Any, at: Location = ()) -> Iterator[tuple[str, dict[str, Any], Location]]:
    """Yield the name, the mapping and the location of each directive in `value`, known or not.

    The keys of `horde` are what cases test, so none of them is a directive.
    """
    in_horde = at[-1:] == ("horde",)
    for key, item in children(value):
        if isinstance(key, str) and _looks_like_directive(key) and not in_horde:
            yield key, value, (*at, key)
        yield from directives_in(item, (*at, key))


def _looks_like_directive(key: str) -> bool:
    return _DIRECTIVE_START.match(key) is not None and key not in _JSON_SCHEMA_KEYS


def directive_problem(name: str, mapping: dict[str, Any], numbers: Container[str]) -> str | None:
    """Return what is wrong with how a directive is written, or None. `numbers` name the deployment's settings."""
    if name not in DIRECTIVES:
        return f"{unknown('directive', name, DIRECTIVES)} (write ${name} for a key with a dollar sign)"
    if mapping.keys() != DIRECTIVES[name]:
        return f"write {name} as a mapping of {' and '.join(sorted(DIRECTIVES[name]))} alone"
    if name == "$at":
        return _path_problem(mapping[name])
    if name == "$upper":
        return None if isinstance(mapping[name], str) else "$upper takes text"
    if name == "$join":
        return None if isinstance(mapping[name], list) else "$join takes a list of texts"
    if isinstance(mapping[name], str | list | dict) and _is_count(mapping["times"], numbers):
        return None
    return "$repeat takes text, a list or a mapping, and `times` a whole number or a deployment setting"


def _path_problem(path: Any) -> str | None:
    if not isinstance(path, str):
        return "$at takes a dotted path"
    try:
        checked_path(path)
    except ValueError as error:
        return str(error)
    return None


def _is_count(times: Any, numbers: Container[str]) -> bool:
    """Return whether `times` is a whole number, or the `$name` of a deployment setting."""
    if isinstance(times, str):
        return times.startswith("$") and base_name(times[1:]) in numbers
    return type(times) is int and times >= 0
