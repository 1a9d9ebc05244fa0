"""Checks that each `$` in a case file means something where it stands, as a placeholder or as a directive."""

from collections.abc import Mapping

from ..contract.bodies import Json
from ..contract.paths import root_of
from ..support.text import unknown
from ..support.yamlfile import descend
from .directives import directive_problem, directives_in
from .models import OBSERVED, CaseSpec, located_steps
from .overlay import OMIT
from .problems import Problems
from .values import DISCOVERED, Location, base_name, names_in

_SENT_KEYS = ("send", "raw", "path", "headers", "key", "pad_to", "parallel", "together", "controls", "first", "answers")
_CHECK_KEYS = ("given", "expect", "wire", "never_served")
_STEP_KEYS = (*_SENT_KEYS, *_CHECK_KEYS, "unless")
_SECRET_KEYS = ("key", "headers")  # No message repeats their text.
_REQUEST_KEYS = (
    "send",
    "variants",
    "controls",
    "together",
    "shapes",
    "ways",
)  # Each of their overlays is a whole request.
# How deep the overlays lie under each key, as the length of their location.
# `send` is itself an overlay, so it has 1. `variants.NAME` has 2, and `ways.0.send` has 3.
_OVERLAY_DEPTHS: dict[str | int, int] = {
    "send": 1,
    "headers": 1,
    "key": 1,
    "variants": 2,
    "controls": 2,
    "together": 2,
    "shapes": 2,
    "matrix": 3,
    "ways": 3,
}


def in_case(spec: CaseSpec, written: Json, numbers: Mapping[str, int]) -> Problems:
    """Yield the problems of a case. A name is known only after the worker query or the `save` that binds it.

    `numbers` are the deployment's settings.
    """
    known_names = [*DISCOVERED, *numbers]
    yield from _under_keys(written, ("workers",), known_names, numbers)

    known_names += _worker_names(spec)
    yield from _under_keys(written, ("variants", "matrix", "shapes", "ways"), known_names, numbers)

    for at, step in located_steps(spec):
        for location, message in _under_keys(descend(written, at), _STEP_KEYS, known_names, numbers):
            yield (*at, *location), message
        known_names.extend(step.save)


def in_clause(written: Json) -> Problems:
    """Yield the problems of a clause. Its checks belong to no case, so they have only the values of the target."""
    return _under_keys(written, ("never_served",), list(DISCOVERED), numbers={})


def _worker_names(spec: CaseSpec) -> list[str]:
    """Return the names that the case binds to workers."""
    queries = list(spec.workers.items())
    for way in spec.ways:
        queries += way.workers.items()
    return [name for name, query in queries if query.count != "none"]


def _under_keys(written: Json, keys: tuple[str, ...], known_names: list[str], numbers: Mapping[str, int]) -> Problems:
    """Yield what is wrong with the placeholders and the directives under these `keys` of `written`."""
    for key, value in written.items():
        if key in keys and "$" in repr(value):  # Most values have no $, and repr is much quicker than a walk.
            yield from _unknown_placeholders(written, key, known_names)
            yield from _bad_directives(written, key, numbers)


def _unknown_placeholders(written: Json, key: str, known_names: list[str]) -> Problems:
    for name, location in names_in(written[key], (key,)):
        if name in known_names or base_name(name) in known_names or _is_valid_omit(written, location):
            continue
        if key in _SECRET_KEYS:
            message = f"{key}: a $ here begins no known value"
        else:
            message = unknown("value", f"${name}", [f"${known}" for known in known_names])
        yield location, f"{message} (write $$ for a dollar sign)"


def _is_valid_omit(written: Json, location: Location) -> bool:
    """Return whether `$omit` stands at `location` and means something there: as the whole value of an overlay's key."""
    overlay_depth = _OVERLAY_DEPTHS.get(location[0])
    if overlay_depth is None or descend(written, location) != OMIT:
        return False
    is_within_list = any(isinstance(part, int) for part in location[overlay_depth:])
    return not is_within_list


def _bad_directives(written: Json, key: str, numbers: Mapping[str, int]) -> Problems:
    for name, mapping, location in directives_in(written[key], (key,)):
        if name == "$env":
            if key not in _SECRET_KEYS:
                yield location, "$env stands in 'key' or 'headers' alone, where its value can be masked"
            continue
        problem = directive_problem(name, mapping, numbers) or _placement_problem(name, mapping, location)
        if problem:
            yield location, problem


def _placement_problem(name: str, mapping: Json, location: Location) -> str | None:
    """Return why a well-formed directive cannot stand where it does, or None if it can."""
    key = location[0]
    mapping_location = location[:-1]
    if key in _REQUEST_KEYS and len(mapping_location) == _OVERLAY_DEPTHS[key]:
        return f"{name} gives one value, so it stands under a key of the request, not in place of the request"
    if name != "$at":
        return None
    is_joined = "$join" in mapping_location
    is_repeated = mapping_location[-1] == "$repeat"
    if is_joined or is_repeated:
        return "$at is known only after the answer, so it cannot be joined or repeated"
    if key not in _CHECK_KEYS or root_of(mapping[name]) not in OBSERVED:
        return f"$at stands in a check, and its path begins with one of {', '.join(OBSERVED)}"
    return None
