"""`$name` in a case: a value that is discovered from the target."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from pydantic import BaseModel

PLACEHOLDER = re.compile(r"\$(\$|[A-Za-z_][A-Za-z0-9_]*)")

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
    "uuid",
    "long_prompt",
    "long_history",
    "deep_array",
)


def names_in(value: Any, location: tuple[str | int, ...] = ()) -> Iterator[tuple[str, tuple[str | int, ...]]]:
    """Each placeholder in the values of `value`, with where it stands. Keys hold none."""
    if isinstance(value, str):
        yield from ((name, location) for name in PLACEHOLDER.findall(value) if name != "$")
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from names_in(item, (*location, key))


def fill(value: Any, lookup: Callable[[str], Any]) -> Any:
    """A lone placeholder keeps its value's type, and a list is spliced into the list around it."""
    if isinstance(value, str):
        if "$" not in value:
            return value
        if (whole := PLACEHOLDER.fullmatch(value)) and whole[1] != "$":
            return lookup(whole[1])
        return PLACEHOLDER.sub(lambda found: "$" if found[1] == "$" else str(lookup(found[1])), value)
    if isinstance(value, dict):
        return {key: fill(item, lookup) for key, item in value.items()}
    if isinstance(value, list):
        items: list[Any] = []
        for item in value:
            filled = fill(item, lookup)
            items += filled if isinstance(item, str) and isinstance(filled, list) else [filled]
        return items
    if isinstance(value, BaseModel):
        return value.model_copy(update={name: fill(getattr(value, name), lookup) for name in value.model_fields_set})
    return value


def literal(value: Any) -> Any:
    """`value` written so that filling it gives it back."""
    if isinstance(value, dict):
        return {key: literal(item) for key, item in value.items()}
    if isinstance(value, list):
        return [literal(item) for item in value]
    return value.replace("$", "$$") if isinstance(value, str) else value
