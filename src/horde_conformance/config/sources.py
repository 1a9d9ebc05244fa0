"""Where settings come from: options, then variables, then the profile, then the rest of the settings file."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ..errors import UsageError
from . import settings_file
from .settings import KEY_VARIABLE, NAMES, SECOND_KEY_VARIABLE, Settings, flag, same_front
from .settings_file import FILE, Layer, Stated

ENV_PREFIX = "HORDE_CONFORMANCE_"
STANDING_UPDATE = "a gate that always updates its baseline can never fail; give --update-baseline on the command line"

# Stated beside a URL, these belong to that front, and are not used for another.
_OF_ONE_FRONT = ("header", "native_url", "client_cert", "client_key", "allow_http")
# Two ways to choose clauses. A layer that sets either one clears both from the layers below it.
_SELECTION = ("guarantees", "clause")
_FALSE = ("false", "no", "off", "0", "f", "n")  # As pydantic reads them.


def read_settings(given: Mapping[str, Any], environ: Mapping[str, str], find_file: bool = True) -> Settings:
    """In `given`, None is not given. Without `find_file`, a file is read only if it, or a profile, is named."""
    variables, options = _variables(environ), _options(given)
    path, file_layers = _file(variables | options, find_file)
    for layer in (*file_layers, variables):
        _refuse_standing_update(layer)
    stated, ignored_places = _merge([*file_layers, variables, options])

    values = {name: _as_field(name, each.value) for name, each in stated.items()}
    if values.get("url") and _comes_from(file_layers, stated, "header"):
        values["header"], values["header_secrets"] = settings_file.expand_headers(stated["header"], environ)
    values |= {"settings_file": path, "ignored_places": ignored_places, "key": _key(environ, KEY_VARIABLE)}
    if values.get("own_workers"):
        values["second_key"] = _key(environ, SECOND_KEY_VARIABLE)
    return _validate(values, stated)


def _options(given: Mapping[str, Any]) -> Layer:
    layer: Layer = {}
    for name, value in given.items():
        if value is not None:
            has_flag = name in NAMES and name != "url"
            layer[name] = Stated(value, flag(name) if has_flag else "")
    return layer


def _variables(environ: Mapping[str, str]) -> Layer:
    layer: Layer = {}
    for name in NAMES:
        variable = ENV_PREFIX + name.upper()
        if text := environ.get(variable, "").strip():
            lines = [line.strip() for line in text.splitlines() if line.strip()]
            layer[name] = Stated(lines if _is_repeatable(name) else text, variable)
    return layer


def _file(stated: Layer, find_file: bool) -> tuple[Path | None, list[Layer]]:
    """The settings file that `stated` names or that is found, and its layers."""
    config, profile = _value(stated, "config"), _value(stated, "profile")
    if config:
        return Path(config), settings_file.read_layers(Path(config), profile)
    if (find_file or profile) and (path := settings_file.find()):
        return path, settings_file.read_layers(path, profile)
    if profile:
        raise UsageError(f"there is no {FILE} here for the profile {profile!r}; name the file with --config")
    return None, []


def _refuse_standing_update(layer: Layer) -> None:
    if _is_on(layer, "update_baseline"):
        raise UsageError(f"{layer['update_baseline'].where}: {STANDING_UPDATE}")


def _is_on(layer: Layer, name: str) -> bool:
    return name in layer and str(layer[name].value).lower() not in _FALSE


def _merge(layers: list[Layer]) -> tuple[Layer, list[str]]:
    """Lay each layer over the one before. Also gives the places of the settings that belong to another front."""
    everything: Layer = {name: each for layer in layers for name, each in layer.items()}
    url = _value(everything, "url")
    merged: Layer = {}
    ignored: dict[str, str] = {}
    for layer in layers:
        is_for_another_front = url and "url" in layer and not same_front(layer["url"].value, url)
        if is_for_another_front:
            _refuse_foreign_update(layer, everything)
            ignored |= {name: each.where for name, each in layer.items() if name in _OF_ONE_FRONT}
            layer = {name: each for name, each in layer.items() if name not in _OF_ONE_FRONT}
        if any(_is_on(layer, name) for name in _SELECTION):
            merged = {name: each for name, each in merged.items() if name not in _SELECTION}
        merged |= layer
        ignored = {name: where for name, where in ignored.items() if name not in layer}  # It is overridden anyway.
    return merged, list(ignored.values())


def _refuse_foreign_update(layer: Layer, everything: Layer) -> None:
    """`layer` is for another front, so this run must not rewrite the baseline that it names."""
    if _comes_from([layer], everything, "baseline") and _is_on(everything, "update_baseline"):
        raise UsageError(
            f"--update-baseline: {layer['baseline'].where} belongs to the URL beside it, and this run has another; "
            "give this front a --baseline of its own"
        )


def _validate(values: dict[str, Any], stated: Layer) -> Settings:
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
    message = first["msg"].removeprefix("Value error, ")
    if first["loc"]:
        where = stated[str(first["loc"][0])].where
        raise UsageError(f"{where}: {message}" if where else message)
    if values["ignored_places"]:
        message += f" (stated for another URL, and so not used: {'; '.join(values['ignored_places'])})"
    raise UsageError(message)


def _comes_from(layers: list[Layer], stated: Layer, name: str) -> bool:
    """Whether one of `layers` gave the value that `stated` has for `name`."""
    return name in stated and any(layer.get(name) is stated[name] for layer in layers)


def _value(layer: Layer, name: str) -> Any:
    return layer[name].value if name in layer else None


def _is_repeatable(name: str) -> bool:
    return bool(Settings.model_fields[name].default == ())


def _as_field(name: str, value: Any) -> Any:
    """One value may stand for a list of one, and a table for its entries."""
    if not _is_repeatable(name):
        return value
    if isinstance(value, Mapping):
        return settings_file.header_lines(value) if name == "header" else [f"{k}={v}" for k, v in value.items()]
    items = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    return [os.fspath(item) if isinstance(item, os.PathLike) else item for item in items]


def _key(environ: Mapping[str, str], variable: str) -> str | None:
    if variable not in environ:
        return None
    if not (key := environ[variable].strip()):
        raise UsageError(f"{variable} is set but empty (a missing CI secret?); unset it to run without that key")
    if not re.fullmatch(r"[!-~]+", key):
        raise UsageError(f"{variable} holds a space or a character that is not ASCII; set it to the key alone")
    return key
