"""The ADR lets a front convert a value before it validates it, as pydantic's lax mode takes "5" for 5."""

import json
from collections.abc import Iterator
from contextlib import suppress

from .bodies import Json, without
from .vocabulary import fits

_WORDS_FOR_BOOLEANS = {True: ("true", "t", "yes", "y", "on", "1"), False: ("false", "f", "no", "n", "off", "0")}
_ROUNDING = 1e-9  # Validators of `multipleOf` allow an error of about this size.


def is_surely_invalid(schema: Json, value: object) -> bool:
    """Return whether even a front that converts values must refuse this one. Null may mean "omitted"."""
    if value is None or _has_number_near_zero(value):
        return False
    return not any(fits(schema, reading) for reading in (value, *_readings(value)))


def _readings(value: object) -> Iterator[object]:
    """Yield what the value becomes if one thing in it is converted. Equal items of a list are one thing."""
    if isinstance(value, dict):
        for key, item in value.items():
            if item is None:
                yield without(value, key)
            yield from (value | {key: reading} for reading in _readings(item))
    elif isinstance(value, list):
        yield [item for item in value if item is not None]
        for item in {repr(item): item for item in value}.values():
            for reading in _readings(item):
                yield [reading if repr(each) == repr(item) else each for each in value]
    elif value is not None:
        yield [value]
        yield from _as_other_types(value)


def _as_other_types(value: object) -> Iterator[object]:
    if isinstance(value, str):
        yield from (boolean for boolean, words in _WORDS_FOR_BOOLEANS.items() if value.lower() in words)
        for number_type in (int, float):
            with suppress(ValueError):
                yield number_type(value)
    elif isinstance(value, int | float):  # A boolean is one too.
        yield json.dumps(value)
        if value == int(value):
            yield int(value)
        if value in (0, 1):
            yield bool(value)


def _has_number_near_zero(value: object) -> bool:
    if isinstance(value, dict | list):
        return any(map(_has_number_near_zero, value.values() if isinstance(value, dict) else value))
    return isinstance(value, float) and 0 < abs(value) < _ROUNDING
