"""Reads and compares request bodies. Nothing here assumes that a body is valid."""

from typing import Any

Json = dict[str, Any]


def horde_of(body: Json | None) -> Json:
    """Return a request's `horde` object, or an empty one if it has none that is a mapping."""
    horde = (body or {}).get("horde")
    return horde if isinstance(horde, dict) else {}


def models_of(body: Json | None) -> list[Any]:
    """Return a request's list of `models`, or else a list of its one `model`, which may be None."""
    request = body or {}
    models = request.get("models")
    if isinstance(models, list):
        return models
    return [request.get("model")]


def with_model(body: Json, model: str) -> Json:
    """Return a request for one model as one for `model`. A suffix after a colon stays."""
    _, colon, suffix = str(models_of(body)[0]).partition(":")
    return with_models(body, [model + colon + suffix])


def with_models(body: Json, models: list[Any]) -> Json:
    """Return the request with these as its list of `models` or, if it has no list, with the first as its `model`."""
    return body | ({"models": models} if isinstance(body.get("models"), list) else {"model": models[0]})


def without(mapping: Json, *keys: str) -> Json:
    return {key: value for key, value in mapping.items() if key not in keys}


def differing_keys(body: Json, other: Json) -> list[str]:
    """Return the keys of `body`, and of its `horde`, that `other` lacks or has with another value."""
    other_values = _flattened(other)
    keys = []
    for key, value in _flattened(body).items():
        # Unlike ==, repr tells 1 from 1.0 and from True.
        if key not in other_values or repr(other_values[key]) != repr(value):
            keys.append(key)
    return keys


def _flattened(request: Json) -> Json:
    """Return the request with each option as a key `horde.NAME`, in place of its `horde`."""
    options = {f"horde.{key}": value for key, value in horde_of(request).items()}
    if not options:
        return request
    return options | without(request, "horde")
