"""Laying one request over another."""

from ..contract.bodies import Json
from .values import is_directive

OMIT = "$omit"


def overlay(base: Json, *layers: Json) -> Json:
    """Return `base` with each layer laid over it in turn. No argument is changed.

    Mappings merge, anything else replaces, and `$omit` removes the key.
    """
    merged = dict(base)
    for layer in layers:
        for key, value in layer.items():
            if value == OMIT:
                merged.pop(key, None)
            elif _merges(key, value):
                below = merged.get(key, {})
                if not _merges(key, below):
                    below = {}
                merged[key] = overlay(below, value)
            else:
                merged[key] = value
    return merged


def _merges(key: str, value: object) -> bool:
    """Return whether `value` is a mapping that merges key by key.

    A directive is written as a mapping, but stands for one value. `horde` is never a directive.
    """
    return isinstance(value, dict) and (key == "horde" or not is_directive(value))


def nested(path: str, value: object) -> Json:
    """Return the overlay that sets one dotted path."""
    head, _, rest = path.partition(".")
    return {head: nested(rest, value) if rest else value}
