"""What a check can demand of a value. The format, its schema and the messages all follow from this table."""

import json
from collections.abc import Callable
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, Field

from .paths import MISSING, checked_path, value_at
from .patterns import checked_pattern, has_match

_TYPES = {bool: "boolean", int: "number", float: "number", str: "string", list: "array", dict: "object"}


class HeaderValue(str):
    """Text that also stands for the number or the boolean that it spells."""


class Operator(NamedTuple):
    operand: Any  # Its type in a case file.
    words: str  # What it demands, with {} for the operand.
    test: Callable[[Any, Any], object]


def same(value: Any, other: Any) -> bool:
    """Equal as JSON: at any depth, `true` is not `1`."""
    if isinstance(value, HeaderValue) and isinstance(other, int | float):
        return value.lower() == json.dumps(other)
    if isinstance(value, dict) and isinstance(other, dict):
        return value.keys() == other.keys() and all(same(item, other[key]) for key, item in value.items())
    if isinstance(value, list) and isinstance(other, list):
        return len(value) == len(other) and all(map(same, value, other))
    return value is not MISSING and value == other and isinstance(value, bool) == isinstance(other, bool)


def _among(value: Any, choices: Any) -> bool:
    if not isinstance(choices, list):
        return same(value, choices)
    return value in choices if type(value) is str else any(same(value, choice) for choice in choices)


def _present(value: Any) -> bool:
    return value not in (MISSING, None, "")


def _number(value: Any) -> float:
    """NaN, which meets no bound, for what is no number."""
    spelt = isinstance(value, HeaderValue) and value.isdecimal()
    return float(value) if spelt else value if type(value) in (int, float) else float("nan")


def _is_of(value: Any, kind: str) -> bool:
    return (
        type(value) is int if kind == "integer" else _TYPES.get(str if isinstance(value, str) else type(value)) == kind
    )


def _has(value: Any, wanted: Any) -> bool:
    def matches(item: Any) -> bool:
        if isinstance(wanted, dict) and isinstance(item, dict):
            return all(same(item.get(key, MISSING), each) for key, each in wanted.items())
        return same(item, wanted)

    return isinstance(value, list) and any(map(matches, value))


def _contains(value: Any, part: Any) -> bool:
    return isinstance(part, str) and part in value if isinstance(value, str) else _has(value, part)


def _found(value: Any, parts: Any) -> set[bool]:
    """For one part or a list of them, whether each is in the text or the list."""
    listed = parts if isinstance(parts, list) else [parts]
    return {_contains(value, part) for part in listed} if isinstance(value, str | list) else set()


def _length(value: Any, wanted: Any) -> bool:
    bounds = wanted if isinstance(wanted, dict) else {"is": wanted}
    return isinstance(value, str | list | dict) and all(OPERATORS[n].test(len(value), b) for n, b in bounds.items())


def _in_order(value: Any, paths: list[str]) -> bool:
    items = value if isinstance(value, list) else []
    ranks = [rank for item in items for rank, path in enumerate(paths) if _present(value_at(item, str(path)))]
    return ranks == sorted(ranks) and len(set(ranks)) == len(paths)


def _something(operand: Any) -> Any:
    if operand in ("", []):
        raise ValueError("this operand is empty, so the check would show nothing")
    return operand


JsonPath = Annotated[str, AfterValidator(checked_path)]
_Field = dict[Literal["$at"], str]  # Another field of the observation.
_Name = Annotated[str, Field(pattern=r"^\$\w+$")]
_Bound = int | float | _Field | _Name
_Bounds = Annotated[dict[Literal["at_least", "at_most"], int | _Name], Field(min_length=1)] | _Field
_Choices = Annotated[list[Any] | str | _Field, AfterValidator(_something)]
_Part = Annotated[Any, AfterValidator(_something)]
_Several = Annotated[list[Any], Field(min_length=2)]
_Type = Literal["string", "number", "integer", "boolean", "array", "object"]

OPERATORS: dict[str, Operator] = {
    "is": Operator(Any, "{}", same),
    "not": Operator(Any, "not {}", lambda value, other: not same(value, other)),
    "in": Operator(_Choices, "one of {}", _among),
    "not_in": Operator(_Choices, "none of {}", lambda value, choices: not _among(value, choices)),
    "present": Operator(bool, "present: {}", lambda value, wanted: _present(value) == wanted),
    "exists": Operator(bool, "exists: {}", lambda value, wanted: (value is not MISSING) == wanted),
    "type": Operator(_Type, "of type {}", _is_of),
    "at_least": Operator(_Bound, "at least {}", lambda value, bound: _number(value) >= _number(bound)),
    "at_most": Operator(_Bound, "at most {}", lambda value, bound: _number(value) <= _number(bound)),
    "sum_of": Operator(_Several, "the sum of {}", lambda value, terms: _number(value) == sum(map(_number, terms))),
    "has": Operator(Any, "a list with {}", _has),
    "contains": Operator(_Part, "containing {}", lambda value, parts: _found(value, parts) == {True}),
    "lacks": Operator(_Part, "without {}", lambda value, parts: _found(value, parts) == {False}),
    "matches": Operator(
        Annotated[str, AfterValidator(_something), AfterValidator(checked_pattern)],
        "matching {}",
        lambda value, pattern: isinstance(value, str) and has_match(str(pattern), value),
    ),
    "length": Operator(int | _Bounds | _Name, "of length {}", _length),
    "keys_in": Operator(
        list[str], "no key but {}", lambda value, keys: isinstance(value, dict) and value.keys() <= {*keys}
    ),
    "in_order": Operator(Annotated[list[JsonPath], Field(min_length=2)], "items with {}, in that order", _in_order),
}
