"""What a check can demand of a value. The format, its schema and the messages all follow from this table."""

import json
import math
from collections.abc import Callable
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, Field

from ..contract.paths import MISSING, checked_path, value_at
from .patterns import checked_pattern, has_match

_JSON_TYPES = {bool: "boolean", int: "number", float: "number", list: "array", dict: "object"}


class HeaderValue(str):
    """Text that also stands for the number or the boolean that it spells."""


class Operator(NamedTuple):
    """One key of a check, such as `at_least`."""

    operand: Any  # The type of its operand in a case file.
    words: str  # What it demands, with {} for the operand.
    test: Callable[[Any, Any], object]  # Takes the observed value, and then the operand.
    description: str  # For the JSON Schema: what the value must do.


def same(value: Any, other: Any) -> bool:
    """Return whether two values are equal as JSON: at any depth, `true` is not `1`."""
    if isinstance(value, HeaderValue) and isinstance(other, int | float):
        return value.lower() == json.dumps(other)
    if isinstance(value, dict) and isinstance(other, dict):
        return value.keys() == other.keys() and all(same(item, other[key]) for key, item in value.items())
    if isinstance(value, list) and isinstance(other, list):
        return len(value) == len(other) and all(map(same, value, other))
    if value is MISSING or isinstance(value, bool) != isinstance(other, bool):
        return False
    return bool(value == other)


def _is_among(value: Any, choices: Any) -> bool:
    if not isinstance(choices, list):  # A placeholder or `$at` may have given a single value.
        return same(value, choices)
    if type(value) is str:  # Plain text needs none of the rules of `same`.
        return value in choices
    return any(same(value, choice) for choice in choices)


def _is_present(value: Any) -> bool:
    return value not in (MISSING, None, "")


def _as_number(value: Any) -> float:
    """Return the value as a number. Anything that is not a number gives NaN, which meets no bound."""
    if isinstance(value, HeaderValue) and value.isdecimal():
        return float(value)
    if isinstance(value, int | float) and not isinstance(value, bool):
        return value
    return math.nan


def _is_sum_of(value: Any, terms: list[Any]) -> bool:
    return _as_number(value) == sum(_as_number(term) for term in terms)


def _has_type(value: Any, json_type: str) -> bool:
    if json_type == "integer":
        return type(value) is int
    if isinstance(value, str):  # A HeaderValue is one too.
        return json_type == "string"
    return _JSON_TYPES.get(type(value)) == json_type


def _has_item(value: Any, wanted: Any) -> bool:
    """Return whether `value` is a list with the wanted item. A mapping matches if it has at least the wanted keys."""

    def matches(item: Any) -> bool:
        if isinstance(wanted, dict) and isinstance(item, dict):
            return all(same(item.get(key, MISSING), wanted[key]) for key in wanted)
        return same(item, wanted)

    return isinstance(value, list) and any(matches(item) for item in value)


def _contains(value: Any, part: Any) -> bool:
    if isinstance(value, str):
        return isinstance(part, str) and part in value
    return _has_item(value, part)


def _search_for_parts(value: Any, parts: Any) -> list[bool]:
    """Return whether each part is in a text or a list. `parts` is a list of them, or just one.

    Any other value gives an empty list, with which both `contains` and `lacks` fail.
    """
    if not isinstance(value, str | list):
        return []
    if not isinstance(parts, list):
        parts = [parts]
    return [_contains(value, part) for part in parts]


def _contains_all(value: Any, parts: Any) -> bool:
    found = _search_for_parts(value, parts)
    return bool(found) and all(found)


def _lacks_all(value: Any, parts: Any) -> bool:
    found = _search_for_parts(value, parts)
    return bool(found) and not any(found)


def _matches_pattern(value: Any, pattern: Any) -> bool:
    return isinstance(value, str) and has_match(str(pattern), value)


def _has_length(value: Any, wanted: Any) -> bool:
    """Return whether `value` has the wanted length: a number, or a mapping of `at_least` and `at_most`."""
    if not isinstance(value, str | list | dict):
        return False
    bounds = wanted if isinstance(wanted, dict) else {"is": wanted}
    return all(OPERATORS[name].test(len(value), bound) for name, bound in bounds.items())


def _has_only_keys(value: Any, keys: list[str]) -> bool:
    return isinstance(value, dict) and value.keys() <= set(keys)


def _is_in_order(value: Any, paths: list[str]) -> bool:
    """Return whether every path occurs in the list's items, and all occurrences of one come before those of the next.

    For the paths a and b, the items [a, a, b] are in order. [a, b, a] and [a, a] are not.
    """
    items = value if isinstance(value, list) else []
    ranks = []  # For each path that is present, item by item, its place in `paths`.
    for item in items:
        for rank, path in enumerate(paths):
            if _is_present(value_at(item, str(path))):
                ranks.append(rank)
    has_every_path = len(set(ranks)) == len(paths)
    return has_every_path and ranks == sorted(ranks)


def _not_empty(operand: Any) -> Any:
    if operand in ("", []):
        raise ValueError("this operand is empty, so the check would show nothing")
    return operand


JsonPath = Annotated[str, AfterValidator(checked_path)]
_OtherField = dict[Literal["$at"], str]  # Another field of the observation.
_Placeholder = Annotated[str, Field(pattern=r"^\$\w+$")]
_Bound = int | float | _OtherField | _Placeholder
_LengthBounds = Annotated[dict[Literal["at_least", "at_most"], int | _Placeholder], Field(min_length=1)] | _OtherField
_Choices = Annotated[list[Any] | str | _OtherField, AfterValidator(_not_empty)]
_Parts = Annotated[Any, AfterValidator(_not_empty)]
_Terms = Annotated[list[Any], Field(min_length=2)]
_Pattern = Annotated[str, AfterValidator(_not_empty), AfterValidator(checked_pattern)]
_Paths = Annotated[list[JsonPath], Field(min_length=2)]
_TypeName = Literal["string", "number", "integer", "boolean", "array", "object"]

OPERATORS: dict[str, Operator] = {
    "is": Operator(Any, "{}", same, "Equal this."),
    "not": Operator(Any, "not {}", lambda value, other: not same(value, other), "Not equal this."),
    "in": Operator(_Choices, "one of {}", _is_among, "Equal one of these."),
    "not_in": Operator(
        _Choices, "none of {}", lambda value, choices: not _is_among(value, choices), "Equal none of these."
    ),
    "present": Operator(
        bool,
        "present: {}",
        lambda value, wanted: _is_present(value) == wanted,
        "Be there, and be neither null nor empty text. With `false`, the opposite.",
    ),
    "exists": Operator(
        bool,
        "exists: {}",
        lambda value, wanted: (value is not MISSING) == wanted,
        "Be there, even as null. With `false`, be missing.",
    ),
    "type": Operator(_TypeName, "of type {}", _has_type, "Be of this JSON type."),
    "at_least": Operator(
        _Bound,
        "at least {}",
        lambda value, bound: _as_number(value) >= _as_number(bound),
        "Be a number that is at least this.",
    ),
    "at_most": Operator(
        _Bound,
        "at most {}",
        lambda value, bound: _as_number(value) <= _as_number(bound),
        "Be a number that is at most this.",
    ),
    "sum_of": Operator(_Terms, "the sum of {}", _is_sum_of, "Be the sum of these numbers."),
    "has": Operator(
        Any, "a list with {}", _has_item, "Be a list with this item, or with an item that has these keys and values."
    ),
    "contains": Operator(
        _Parts, "containing {}", _contains_all, "Contain this text or item. With a list: all of them."
    ),
    "lacks": Operator(_Parts, "without {}", _lacks_all, "Not contain this text or item. With a list: none of them."),
    "matches": Operator(
        _Pattern,
        "matching {}",
        _matches_pattern,
        "Contain a match of this Python regular expression. A search of more than a second is inconclusive.",
    ),
    "length": Operator(
        int | _LengthBounds | _Placeholder,
        "of length {}",
        _has_length,
        "Have this length, or one within `at_least` and `at_most`.",
    ),
    "keys_in": Operator(list[str], "no key but {}", _has_only_keys, "Be a mapping with no keys but these."),
    "in_order": Operator(
        _Paths,
        "items with {}, in that order",
        _is_in_order,
        "Be a list in which the items that have these paths come in this order.",
    ),
}
