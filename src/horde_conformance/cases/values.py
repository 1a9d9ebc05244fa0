"""What `$` means in a case: `$name` is a value, and a key such as `$repeat` is a directive."""

import itertools
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from .limits import MAX_VALUE_BYTES, CaseError

Location = tuple[str | int, ...]  # The keys and indexes that lead to a value.
Lookup = Callable[[str], Any]  # Gives the value of a placeholder, from its name without the $.

PLACEHOLDER = re.compile(r"\$(\$|[A-Za-z_][A-Za-z0-9_]*)")

# The values that a run discovers from its target.
DISCOVERED = (
    "model",
    "other_model",
    "other_models",
    "colon_model",
    "model_recased",
    "model_short",
    "preset_ids",
    "worker",
    "other_worker",
    "unknown_worker",
    "unknown_key",
    "uuid",
    "long_prompt",
    "long_history",
    "deep_array",
    "tiny_image",
    "largest_image",
    "oversized_image",
)

# Each directive, with the keys of its mapping.
DIRECTIVES = {"$repeat": {"$repeat", "times"}, "$join": {"$join"}, "$upper": {"$upper"}, "$at": {"$at"}}

# A prefix gives a whole number next to a setting's value. If $max_messages is 512, $above_max_messages is 513.
_NEIGHBOURS: dict[str, Callable[[float], int]] = {
    "below": lambda number: math.ceil(number) - 1,
    "whole": math.ceil,
    "above": lambda number: math.floor(number) + 1,
}
_COUNTER = re.compile(r"\$n(?!\w)")
_ITEM_BYTES = 64  # What an item of a list or a mapping costs in memory, beyond its text.


@dataclass(frozen=True)
class ObservedField:
    """A filled-in `$at`. It stands for what the observation has at `path`, which is known only after the answer."""

    path: str


def base_name(name: str) -> str:
    """Return a placeholder's name without its prefix `below_`, `whole_` or `above_`, if it has one."""
    prefix, _, rest = name.partition("_")
    return rest if prefix in _NEIGHBOURS and rest else name


def neighbour(name: str, number: float) -> int:
    """Return the whole number beside `number` that the prefix of `name` asks for."""
    prefix = name.partition("_")[0]
    return _NEIGHBOURS[prefix](number)


def is_directive(value: object) -> bool:
    return isinstance(value, dict) and not DIRECTIVES.keys().isdisjoint(value)


def fill(value: Any, lookup: Lookup) -> Any:
    """Return `value` with its placeholders and directives replaced. Raise CaseError if that would be too large."""
    check_size(value, lookup)
    return _fill(value, lookup)


def check_size(value: Any, lookup: Lookup) -> None:
    """Raise CaseError if `value` would be above the limit once it is filled in."""
    if _size(value, lookup) > MAX_VALUE_BYTES:
        raise CaseError(f"with its values filled in, this comes to more than {MAX_VALUE_BYTES >> 20} MiB")


def _fill(value: Any, lookup: Lookup) -> Any:
    if isinstance(value, str):
        return _fill_text(value, lookup) if "$" in value else value
    if isinstance(value, list):
        return _fill_list(value, lookup)
    if not isinstance(value, dict):
        return value
    if "$at" in value:
        return ObservedField(value["$at"])
    if "$join" in value:
        return "".join(map(str, _fill_list(value["$join"], lookup)))
    if "$upper" in value:
        return str(_fill(value["$upper"], lookup)).upper()
    if "$repeat" in value:
        return _repeat(value["$repeat"], _fill(value["times"], lookup), lookup)
    return _fill_mapping(value, lookup)


def _fill_text(text: str, lookup: Lookup) -> Any:
    """Return `text` with its placeholders replaced. A placeholder that stands alone keeps its value's type."""
    alone = PLACEHOLDER.fullmatch(text)
    if alone and text != "$$":
        return lookup(alone[1])

    def replacement(placeholder: re.Match[str]) -> str:
        name = placeholder[1]
        return "$" if name == "$" else str(lookup(name))

    return PLACEHOLDER.sub(replacement, text)


def _fill_list(items: list[Any], lookup: Lookup) -> list[Any]:
    """Return the items filled in. A list that a placeholder or `$repeat` gives is spliced in."""
    result: list[Any] = []
    for item in items:
        filled = _fill(item, lookup)
        if isinstance(filled, list) and not isinstance(item, list):
            result.extend(filled)
        else:
            result.append(filled)
    return result


def _fill_mapping(mapping: dict[str, Any], lookup: Lookup) -> dict[str, Any]:
    """Return the mapping filled in, with `$` for the `$$` that begins a key.

    The keys of `horde` are what cases test, so they are sent as they are written.
    """
    result = {}
    for key, item in mapping.items():
        if key == "horde" and isinstance(item, dict):
            result[key] = {option: _fill(value, lookup) for option, value in item.items()}
        else:
            unescaped_key = key[1:] if key.startswith("$$") else key
            result[unescaped_key] = _fill(item, lookup)
    return result


def _repeat(part: Any, times: int, lookup: Lookup) -> Any:
    """Return `part` filled in and repeated: as a list's items, as a mapping's pairs, or else as text."""
    first = _fill(part, _with_counter(lookup, 0))  # It decides the type of the result, even if `times` is 0.
    if not _needs_counter(part):
        return first * times if isinstance(first, list) else str(first) * times

    copies = [first] if times > 0 else []
    copies += [_fill(part, _with_counter(lookup, n)) for n in range(1, times)]
    if isinstance(first, dict):
        return _merge_with_numbered_keys(copies)
    if isinstance(first, list):
        return list(itertools.chain.from_iterable(copies))
    return "".join(map(str, copies))


def _merge_with_numbered_keys(copies: list[dict[str, Any]]) -> dict[str, Any]:
    """Return the pairs of all the copies in one mapping, with each copy's number for the `$n` in its keys."""
    merged = {}
    for n, copy in enumerate(copies):
        for key, item in copy.items():
            merged[key.replace("$n", str(n))] = item
    return merged


def _needs_counter(part: Any) -> bool:
    """Return whether each copy of `part` needs its own `$n`. A mapping always does: `$n` may stand in its keys."""
    while isinstance(part, dict) and "$repeat" in part:  # A nested `$repeat` gives the type of what it repeats.
        part = part["$repeat"]
    is_mapping = isinstance(part, dict) and not is_directive(part)
    return is_mapping or _COUNTER.search(repr(part)) is not None


def _with_counter(lookup: Lookup, n: int) -> Lookup:
    """Return a lookup that also knows `$n`, the number of a copy."""
    return lambda name: n if name == "n" else lookup(name)


def _size(value: Any, lookup: Lookup) -> int:
    """Estimate the bytes of `value` once it is filled in, without building it."""
    if isinstance(value, str):
        return _text_size(value, lookup) if "$" in value else len(value)
    if isinstance(value, list):
        return sum(_ITEM_BYTES + _size(item, lookup) for item in value)
    if not isinstance(value, dict):
        return len(str(value))
    if value.keys() == DIRECTIVES["$repeat"]:
        times = _fill(value["times"], lookup)
        if isinstance(times, int):
            return _repeat_size(value["$repeat"], times, lookup)
    if value.keys() == DIRECTIVES["$join"] and isinstance(value["$join"], list):
        return sum(_size(item, lookup) for item in value["$join"])
    return sum(_ITEM_BYTES + len(key) + _size(item, lookup) for key, item in value.items())


def _text_size(text: str, lookup: Lookup) -> int:
    size = len(text)
    for name in PLACEHOLDER.findall(text):
        if name != "$":
            size += len(str(lookup(name))) - len(f"${name}")
    return size


def _repeat_size(part: Any, times: int, lookup: Lookup) -> int:
    copy_size = _size(part, _with_counter(lookup, times))  # No copy's `$n` has more digits than `times`.
    # Copies with a counter are built one by one, so each costs as much as an item, however short it is.
    least_copy_size = _ITEM_BYTES if _needs_counter(part) else 1
    copies_built = max(times, 1)  # The first is built even if `times` is 0.
    return max(copy_size, least_copy_size) * copies_built


def literal(value: Any) -> Any:
    """Return `value` with its dollar signs escaped, so that filling it gives it back."""
    if isinstance(value, str):
        return value.replace("$", "$$")
    if isinstance(value, list):
        return [literal(item) for item in value]
    if isinstance(value, dict):
        return {_escaped_key(key): literal(item) for key, item in value.items()}
    return value


def _escaped_key(key: str) -> str:
    return f"${key}" if key.startswith("$") else key


def names_in(value: Any, at: Location = ()) -> Iterator[tuple[str, Location]]:
    """Yield the name and the location of each placeholder in `value`. `$n` belongs to the `$repeat` around it."""
    if isinstance(value, str) and "$" in value:
        for name in PLACEHOLDER.findall(value):
            is_counter = name == "n" and "$repeat" in at
            if name != "$" and not is_counter:
                yield name, at
    for key, item in children(value):
        yield from names_in(item, (*at, key))


def children(value: Any) -> Iterator[tuple[str | int, Any]]:
    """Yield the keys and values of a mapping, or the indexes and items of a list."""
    if isinstance(value, dict):
        yield from value.items()
    elif isinstance(value, list):
        yield from enumerate(value)
