"""What `$` means in a case: `$name` is a value, and a key such as `$repeat` is a directive."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from .limits import MAX_VALUE_BYTES, CaseError

Location = tuple[str | int, ...]
Lookup = Callable[[str], Any]

PLACEHOLDER = re.compile(r"\$(\$|[A-Za-z_][A-Za-z0-9_]*)")

# The values that a run discovers from its target.
DISCOVERED = (
    *("model", "other_model", "other_models", "colon_model", "model_recased", "model_short", "preset_ids"),
    *("worker", "other_worker", "unknown_worker", "unknown_key", "uuid"),
    *("long_prompt", "long_history", "deep_array", "tiny_image", "largest_image", "oversized_image"),
)

# Each directive, with the keys of its mapping.
DIRECTIVES = {"$repeat": {"$repeat", "times"}, "$join": {"$join"}, "$at": {"$at"}}

# A prefix before the name of a number gives a whole number beside it.
_NEIGHBOURS: dict[str, Callable[[float], int]] = {
    "below": lambda number: math.ceil(number) - 1,
    "whole": math.ceil,
    "above": lambda number: math.floor(number) + 1,
}
_COUNTER = re.compile(r"\$n(?!\w)")
_ITEM_BYTES = 64  # What an item of a list or a mapping costs in memory, beyond its text.


@dataclass(frozen=True)
class Field:
    """`$at`: what stands at a path of the observation."""

    path: str


def base_name(name: str) -> str:
    prefix, _, rest = name.partition("_")
    return rest if prefix in _NEIGHBOURS and rest else name


def neighbour(name: str, number: float) -> int:
    return _NEIGHBOURS[name.partition("_")[0]](number)


def is_directive(value: object) -> bool:
    return isinstance(value, dict) and not DIRECTIVES.keys().isdisjoint(value)


def fill(value: Any, lookup: Lookup) -> Any:
    """`value` with its placeholders and directives replaced. Raises CaseError if that would be too large."""
    check_size(value, lookup)
    return _fill(value, lookup)


def check_size(value: Any, lookup: Lookup) -> int:
    """About how many bytes `value` has once it is filled in. Raises CaseError if that is above the limit."""
    size = _size(value, lookup)
    if size > MAX_VALUE_BYTES:
        raise CaseError(f"with its values filled in, this comes to more than {MAX_VALUE_BYTES >> 20} MiB")
    return size


def _fill(value: Any, lookup: Lookup) -> Any:
    if isinstance(value, str):
        return _fill_text(value, lookup) if "$" in value else value
    if isinstance(value, list):
        return _fill_list(value, lookup)
    if not isinstance(value, dict):
        return value
    if "$at" in value:
        return Field(value["$at"])
    if "$join" in value:
        return "".join(map(str, _fill_list(value["$join"], lookup)))
    if "$repeat" in value:
        return _repeat(value["$repeat"], _fill(value["times"], lookup), lookup)
    return _fill_mapping(value, lookup)


def _fill_text(text: str, lookup: Lookup) -> Any:
    """A placeholder that stands alone keeps its value's type."""
    alone = PLACEHOLDER.fullmatch(text)
    if alone and alone[1] != "$":
        return lookup(alone[1])
    return PLACEHOLDER.sub(lambda found: "$" if found[1] == "$" else str(lookup(found[1])), text)


def _fill_list(items: list[Any], lookup: Lookup) -> list[Any]:
    """A list that a placeholder or `$repeat` gives is spliced in."""
    result: list[Any] = []
    for item in items:
        filled = _fill(item, lookup)
        if isinstance(filled, list) and not isinstance(item, list):
            result.extend(filled)
        else:
            result.append(filled)
    return result


def _fill_mapping(mapping: dict[str, Any], lookup: Lookup) -> dict[str, Any]:
    """The keys of `horde` are what cases test, so they are sent as they are written."""
    result = {}
    for key, item in mapping.items():
        if key == "horde" and isinstance(item, dict):
            result[key] = {option: _fill(each, lookup) for option, each in item.items()}
        else:
            result[key[1:] if key.startswith("$$") else key] = _fill(item, lookup)
    return result


def _repeat(part: Any, times: int, lookup: Lookup) -> Any:
    """Text, a list's items or a mapping's pairs, by what `part` is once it is filled in."""
    first = _fill(part, _counting(lookup, 0))
    if not _needs_counter(part):
        return (first if isinstance(first, list) else str(first)) * times
    copies = [_fill(part, _counting(lookup, n)) if n else first for n in range(times)]
    if isinstance(first, dict):
        return {key.replace("$n", str(n)): item for n, copy in enumerate(copies) for key, item in copy.items()}
    if isinstance(first, list):
        return [item for copy in copies for item in copy]
    return "".join(map(str, copies))


def _needs_counter(part: Any) -> bool:
    """Whether each copy of `part` needs its own `$n`. A mapping always does, since `$n` may stand in its keys."""
    while isinstance(part, dict) and "$repeat" in part:
        part = part["$repeat"]
    is_mapping = isinstance(part, dict) and "$join" not in part
    return is_mapping or _COUNTER.search(repr(part)) is not None


def _counting(lookup: Lookup, n: int) -> Lookup:
    return lambda name: n if name == "n" else lookup(name)


def _size(value: Any, lookup: Lookup) -> int:
    if isinstance(value, str) and "$" not in value:
        return len(value)
    if isinstance(value, str):
        names = [name for name in PLACEHOLDER.findall(value) if name != "$"]
        return len(value) + sum(len(str(lookup(name))) - len(f"${name}") for name in names)
    if isinstance(value, list):
        return sum(_ITEM_BYTES + _size(item, lookup) for item in value)
    if not isinstance(value, dict):
        return len(str(value))
    if value.keys() == DIRECTIVES["$repeat"] and isinstance(times := _fill(value["times"], lookup), int):
        part = value["$repeat"]
        least = _ITEM_BYTES if _needs_counter(part) else 1
        return max(_size(part, _counting(lookup, times)), least) * max(times, 1)
    if value.keys() == DIRECTIVES["$join"] and isinstance(value["$join"], list):
        return sum(_size(item, lookup) for item in value["$join"])
    return sum(_ITEM_BYTES + len(key) + _size(item, lookup) for key, item in value.items())


def literal(value: Any) -> Any:
    """`value` written so that filling it gives it back."""
    if isinstance(value, dict):
        return {f"${key}" if key.startswith("$") else key: literal(item) for key, item in value.items()}
    if isinstance(value, list):
        return [literal(item) for item in value]
    return value.replace("$", "$$") if isinstance(value, str) else value


def names_in(value: Any, at: Location = ()) -> Iterator[tuple[str, Location]]:
    """Each placeholder in `value`, with where it stands. `$n` belongs to the `$repeat` around it."""
    if isinstance(value, str) and "$" in value:
        for name in PLACEHOLDER.findall(value):
            is_counter = name == "n" and "$repeat" in at
            if name != "$" and not is_counter:
                yield name, at
    for key, item in children(value):
        yield from names_in(item, (*at, key))


def children(value: Any) -> Iterator[tuple[str | int, Any]]:
    """The keys and values of a mapping, or the indexes and items of a list."""
    if isinstance(value, dict):
        yield from value.items()
    elif isinstance(value, list):
        yield from enumerate(value)
