"""Shorthand for overrides, from which faults and conditions are built.

A part is one of the classes that `Deployment` puts together, such as `Front` or `Router`. An override is a subclass of
a part. `around`, `after` and `always` each return one that changes a single method. They pass arguments on by position,
so a part calls such a method without keywords.
"""

from collections.abc import Callable
from typing import Any

Function = Callable[..., Any]

ABSENT = ...  # As the value in `edited`, it removes the key.


def around(part: type, method: str, wrapper: Function) -> type:
    """Return an override that calls `wrapper(original, *arguments)` in place of the method.

    `original` is the method that is replaced, already bound, so it takes no `self`. `original.__self__` is the part.
    """
    if not hasattr(part, method):  # A misspelt method would change nothing.
        raise AttributeError(f"{part.__name__} has no method {method!r}")

    def replacement(self: Any, *arguments: Any) -> Any:
        # `override` is the class made below. `super` finds the method of the next override, or else the part's own.
        original = getattr(super(override, self), method)
        return wrapper(original, *arguments)

    override: type = type(part.__name__, (part,), {method: replacement})
    return override


def after(part: type, method: str, change: Function) -> type:
    """Return an override that runs the method, and returns `change(result, *arguments)` in place of its result."""

    def wrapper(original: Function, *arguments: Any) -> Any:
        result = original(*arguments)
        return change(result, *arguments)

    return around(part, method, wrapper)


def always(part: type, method: str, result: object) -> type:
    """Return an override that skips the method, and returns `result`."""
    return around(part, method, lambda original, *arguments: result)


def edited(data: Any, path: str, value: object = ABSENT) -> Any:
    """Return a copy of JSON `data` with `value` at a dotted path, or without that key if no value is given.

    In a list, a step of the path is an index, or `*` for every item, as in `choices.0.logprobs`. The last step must be
    a key. If an object or a list on the way to it is missing or empty, nothing changes.
    """
    step, _, rest = path.partition(".")
    if isinstance(data, list):
        items = list(data)
        for index, item in enumerate(data):
            if step in ("*", str(index)):
                items[index] = edited(item, rest, value)
        return items
    if rest:
        if not data.get(step):
            return data
        return data | {step: edited(data[step], rest, value)}
    if value is ABSENT:
        return {key: item for key, item in data.items() if key != step}
    return data | {step: value}
