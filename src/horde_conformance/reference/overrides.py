"""Small changes to one method of one part. Faults and conditions are built from these."""

from collections.abc import Callable
from typing import Any

Function = Callable[..., Any]


def around(part: type, method: str, wrapper: Function) -> type:
    """Call `wrapper(original, *arguments)` in place of the method. `original.__self__` is the part."""

    def replacement(self: Any, *arguments: Any) -> Any:
        return wrapper(getattr(super(override, self), method), *arguments)

    override: type = type(part.__name__, (part,), {method: replacement})
    getattr(part, method)  # A misspelt method would change nothing.
    return override


def after(part: type, method: str, change: Function) -> type:
    """Give `change(result, *arguments)` in place of the method's result."""
    return around(part, method, lambda original, *arguments: change(original(*arguments), *arguments))


def always(part: type, method: str, result: object) -> type:
    return around(part, method, lambda original, *arguments: result)


def edited(data: Any, path: str, value: object = ...) -> Any:
    """A copy of JSON `data` with `value` at a dotted path, or without that key. A missing parent changes nothing."""
    head, _, rest = path.partition(".")
    if isinstance(data, list):
        return [edited(item, rest, value) if head in ("*", str(n)) else item for n, item in enumerate(data)]
    if rest:
        return data | {head: edited(data[head], rest, value)} if data.get(head) else data
    return {key: each for key, each in data.items() if key != head} if value is ... else data | {head: value}
