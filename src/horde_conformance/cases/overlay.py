"""Laying one request over another."""

from typing import Any

from .values import is_directive

Json = dict[str, Any]

OMIT = "$omit"


def overlay(base: Json, *layers: Json) -> Json:
    """Mappings merge, anything else replaces, and `$omit` removes the key. No argument is changed."""
    merged = dict(base)
    for layer in layers:
        for key, value in layer.items():
            if value == OMIT:
                merged.pop(key, None)
            elif _merges(key, value):
                below = merged.get(key, {})
                merged[key] = overlay(below if _merges(key, below) else {}, value)
            else:
                merged[key] = value
    return merged


def _merges(key: str, value: object) -> bool:
    """A directive is written as a mapping, but stands for one value. `horde` is never one."""
    return isinstance(value, dict) and (key == "horde" or not is_directive(value))


def nested(path: str, value: object) -> Json:
    """The overlay that sets one dotted path."""
    head, _, rest = path.partition(".")
    return {head: nested(rest, value) if rest else value}


def horde_of(body: Json | None) -> Json:
    horde = (body or {}).get("horde")
    return horde if isinstance(horde, dict) else {}


def models_of(body: Json | None) -> list[Any]:
    named = body or {}
    return named["models"] if isinstance(named.get("models"), list) else [named.get("model")]


def without(mapping: Json, *keys: str) -> Json:
    return {key: value for key, value in mapping.items() if key not in keys}


def differing_keys(body: Json, other: Json) -> list[str]:
    """The keys of `body`, and of its `horde`, that `other` lacks or has otherwise."""

    def flat(request: Json) -> Json:
        options = {f"horde.{key}": value for key, value in horde_of(request).items()}
        return options | without(request, *["horde"] * bool(options))

    theirs = flat(other)
    return [key for key, value in flat(body).items() if key not in theirs or repr(theirs[key]) != repr(value)]
