"""What `$` means in a case: `$name` is a value, and a key such as `$repeat` is a directive."""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ..text import unknown
from .paths import checked_path

Location = tuple[str | int, ...]
Lookup = Callable[[str], Any]

PLACEHOLDER = re.compile(r"\$(\$|[A-Za-z_][A-Za-z0-9_]*)")
MAX_REPEATED = 64 * 2**20  # Characters.

# The values that a run discovers from its target.
DISCOVERED = (
    *("model", "other_model", "other_models", "colon_model", "model_recased", "model_short", "preset_ids"),
    *("worker", "other_worker", "unknown_worker", "unknown_key", "uuid"),
    *("long_prompt", "long_history", "deep_array", "tiny_image", "largest_image", "oversized_image"),
)

# A prefix before the name of a number gives a whole number beside it.
_NEIGHBOURS: dict[str, Callable[[float], int]] = {
    "below": lambda number: math.ceil(number) - 1,
    "whole": math.ceil,
    "above": lambda number: math.floor(number) + 1,
}
_DIRECTIVES = {"$repeat": {"$repeat", "times"}, "$join": {"$join"}, "$at": {"$at"}}  # With the keys of their mappings.
_JSON_SCHEMA = {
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


@dataclass(frozen=True)
class Field:
    """`$at`: what stands at a path of the observation."""

    path: str


def base_name(name: str) -> str:
    prefix, _, rest = name.partition("_")
    return rest if prefix in _NEIGHBOURS and rest else name


def neighbour(name: str, number: float) -> int:
    return _NEIGHBOURS[name.partition("_")[0]](number)


def fill(value: Any, lookup: Lookup, literal_keys: bool = False) -> Any:
    """A lone placeholder keeps its value's type, and a list that it or `$repeat` gives is spliced into a list."""
    if isinstance(value, str):
        if "$" not in value:
            return value
        if (whole := PLACEHOLDER.fullmatch(value)) and whole[1] != "$":
            return lookup(whole[1])
        return PLACEHOLDER.sub(lambda found: "$" if found[1] == "$" else str(lookup(found[1])), value)
    if isinstance(value, list):
        items: list[Any] = []
        for item in value:
            filled = fill(item, lookup)
            items += filled if isinstance(filled, list) and not isinstance(item, list) else [filled]
        return items
    if not isinstance(value, dict):
        return value
    if literal_keys:
        return {key: fill(item, lookup) for key, item in value.items()}
    if "$at" in value:
        return Field(value["$at"])
    if "$join" in value:
        return "".join(map(str, fill(value["$join"], lookup)))
    if "$repeat" in value:
        return _repeated(value["$repeat"], fill(value["times"], lookup), lookup)
    return {key[key.startswith("$$") :]: fill(item, lookup, key == "horde") for key, item in value.items()}


def _repeated(part: Any, times: int, lookup: Lookup) -> Any:
    if isinstance(part, str):
        return str(fill(part, lookup)) * times
    copies = [fill(part, lambda name, n=n: n if name == "n" else lookup(name)) for n in range(times)]  # type: ignore[misc]
    if isinstance(part, dict):
        return {key.replace("$n", str(n)): item for n, copy in enumerate(copies) for key, item in copy.items()}
    return [item for copy in copies for item in copy]


def literal(value: Any) -> Any:
    """`value` written so that filling it gives it back."""
    if isinstance(value, dict):
        return {"$" * key.startswith("$") + key: literal(item) for key, item in value.items()}
    if isinstance(value, list):
        return [literal(item) for item in value]
    return value.replace("$", "$$") if isinstance(value, str) else value


def names_in(value: Any, at: Location = ()) -> Iterator[tuple[str, Location]]:
    """Each placeholder in `value`, with where it stands. `$n` belongs to the `$repeat` around it."""
    if isinstance(value, str) and "$" in value:
        yield from (
            (name, at) for name in PLACEHOLDER.findall(value) if name != "$" and not (name == "n" and "$repeat" in at)
        )
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from names_in(item, (*at, key))


def directives_in(value: Any, at: Location = ()) -> Iterator[tuple[str, dict[str, Any], Location]]:
    """Each directive with its mapping. The keys of `horde` are what cases test, so none of them is one."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(value, dict) and re.match(r"\$[A-Za-z]", str(key)) and key not in _JSON_SCHEMA:
                yield from [] if at[-1:] == ("horde",) else [(str(key), value, (*at, key))]
            yield from directives_in(item, (*at, key))


def directive_problem(name: str, mapping: dict[str, Any], numbers: Mapping[str, int]) -> str | None:
    """`numbers` are the values that are known before the run."""
    if name not in _DIRECTIVES:
        return f"{unknown('directive', name, _DIRECTIVES)} (write ${name} for a key with a dollar sign)"
    if mapping.keys() != _DIRECTIVES[name]:
        return f"write {name} as a mapping of {' and '.join(sorted(_DIRECTIVES[name]))} alone"
    if name == "$at":
        return _path_problem(mapping[name])
    if name == "$join":
        return None if isinstance(mapping[name], list) else "$join takes a list of texts"
    if not isinstance(mapping[name], str | list | dict) or _times(mapping, numbers) < 0:
        return "$repeat takes text, a list or a mapping, and `times` a whole number or a deployment setting"
    return f"this repeats to more than {MAX_REPEATED >> 20} MiB" if _size(mapping, numbers) > MAX_REPEATED else None


def _path_problem(path: Any) -> str | None:
    if not isinstance(path, str):
        return "$at takes a dotted path"
    try:
        checked_path(path)
    except ValueError as error:
        return str(error)
    return None


def _times(mapping: dict[str, Any], numbers: Mapping[str, int]) -> int:
    times = mapping.get("times")
    if isinstance(times, str) and base_name(times[1:]) in numbers:
        return numbers[base_name(times[1:])] + 1
    return times if type(times) is int else -1


def _size(value: Any, numbers: Mapping[str, int]) -> int:
    if isinstance(value, dict) and "$repeat" in value:
        return max(_size(value["$repeat"], numbers), 1) * _times(value, numbers)
    if isinstance(value, dict | list):  # Each item costs memory beyond its text.
        return sum(64 + _size(item, numbers) for item in (value.values() if isinstance(value, dict) else value))
    return len(str(value))
