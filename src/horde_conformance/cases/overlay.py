"""Laying one request over another."""

from .models import Json

OMIT = "$omit"


def overlay(base: Json, *layers: Json) -> Json:
    """Mappings merge, anything else replaces, and `$omit` removes the key. No argument is changed."""
    merged = dict(base)
    for layer in layers:
        for key, value in layer.items():
            if value == OMIT:
                merged.pop(key, None)
            elif isinstance(value, dict):
                below = merged.get(key)
                merged[key] = overlay(below if isinstance(below, dict) else {}, value)
            else:
                merged[key] = value
    return merged


def nested(path: str, value: object) -> Json:
    """The overlay that sets one dotted path."""
    head, _, rest = path.partition(".")
    return {head: nested(rest, value) if rest else value}
