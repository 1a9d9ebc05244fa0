"""Where settings come from: flags, then variables, then the profile, then the rest of the settings file."""

import os
import re
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ..errors import UsageError
from . import settings_file
from .settings import (
    KEY_VARIABLE,
    NAMES,
    SECOND_KEY_VARIABLE,
    Settings,
    Use,
    flag,
    is_repeatable,
    names_with,
    same_front,
)
from .settings_file import FILE, Layer, Stated

ENV_PREFIX = "HORDE_CONFORMANCE_"
# A "standing" update is --update-baseline in a place that applies to every run, such as a variable or a file.
STANDING_UPDATE = "a gate that always updates its baseline can never fail; give --update-baseline on the command line"

# Two ways to choose clauses. A layer that sets either one clears both from the layers below it.
_SELECTION = ("guarantees", "clause")
_FALSE = ("false", "no", "off", "0", "f", "n")  # As pydantic reads them.


def read_settings(
    options: Mapping[str, Any], environ: Mapping[str, str], find_file: bool = True, are_keywords: bool = False
) -> Settings:
    """Return the settings that the flags, the environment and the settings file make together.

    A flag that is None counts as absent. Without `find_file`, a file is read only if it, or a profile, is named.
    With `are_keywords`, an error names the Python keyword.
    """
    stated = _read_all_layers(_option_layer(options, are_keywords), environ, find_file)
    values = stated.values()
    if values.get("url"):  # Without one nothing is sent, so the headers' variables need not be set.
        values |= stated.expanded_headers(environ)
    values["key"] = _read_key(environ, KEY_VARIABLE)
    if values.get("own_workers"):
        values["second_key"] = _read_key(environ, SECOND_KEY_VARIABLE)
    return _validate(values, stated.merged, stated.ignored_places)


def read_worker_settings(options: Mapping[str, Any], environ: Mapping[str, str]) -> Settings:
    """Return the settings of the `workers` command, which always has a use for the headers and for both keys."""
    option_layer = _option_layer(options, are_keywords=False)
    if _names_another_backend(option_layer, environ):
        # Secrets are tied to `url`. Setting it makes `_merge` leave out those that were stated for the usual front.
        option_layer["url"] = option_layer["native_url"]
    stated = _read_all_layers(option_layer, environ, find_file=True)
    values = stated.values() | stated.expanded_headers(environ)
    values["own_workers"] = False  # That setting is about a run.
    values["key"] = _read_key(environ, KEY_VARIABLE)
    values["second_key"] = _read_key(environ, SECOND_KEY_VARIABLE)
    return _validate(values, stated.merged, stated.ignored_places)


def _names_another_backend(option_layer: Layer, environ: Mapping[str, str]) -> bool:
    """Return whether --native-url is given, and differs from what the variables and the settings file say."""
    if "native_url" not in option_layer:
        return False
    usual = _read_all_layers(_without(option_layer, ["native_url"]), environ, find_file=True)
    return not same_front(option_layer["native_url"].value, _value(usual.merged, "native_url"))


@dataclass(frozen=True)
class _AllLayers:
    """What the flags, the variables and the settings file state together."""

    merged: Layer
    settings_file: Path | None
    ignored_places: list[str]
    headers_are_from_file: bool

    def values(self) -> dict[str, Any]:
        """Return the fields of `Settings`, before they are validated."""
        return {name: _as_field(name, stated.value) for name, stated in self.merged.items()} | {
            "settings_file": self.settings_file,
            "ignored_places": self.ignored_places,
            "headers_are_from_file": self.headers_are_from_file,
        }

    def expanded_headers(self, environ: Mapping[str, str]) -> dict[str, Any]:
        """Return the fields that change when each ${NAME} in the file's headers is filled in."""
        if not self.headers_are_from_file:
            return {}
        lines, secrets = settings_file.expand_headers(self.merged["header"], environ)
        return {"header": lines, "header_secrets": secrets}


def _read_all_layers(option_layer: Layer, environ: Mapping[str, str], find_file: bool) -> _AllLayers:
    variable_layer = _variable_layer(environ)
    path, file_layers = _read_file(variable_layer | option_layer, find_file)
    for layer in (*file_layers, variable_layer):
        _refuse_standing_update(layer)
    merged, ignored_places = _merge([*file_layers, variable_layer, option_layer])
    return _AllLayers(merged, path, ignored_places, _comes_from(file_layers, merged, "header"))


def _validate(values: dict[str, Any], merged: Layer, ignored_places: list[str]) -> Settings:
    """Return the settings with these values. `merged` says where each was stated, for the error."""
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        message = _describe_invalid(error, merged, ignored_places)
    raise UsageError(message)  # Outside the `except`, so that pydantic's error and the secrets in it are not kept.


def _option_layer(options: Mapping[str, Any], are_keywords: bool) -> Layer:
    layer: Layer = {}
    for name, value in options.items():
        if value is not None:
            layer[name] = Stated(value, _name_of_option(name, are_keywords))
    return layer


def _name_of_option(name: str, is_keyword: bool) -> str:
    """Return what an error calls a setting. A keyword comes with its flag, by which --help lists it."""
    has_flag = name in NAMES and name != "url"
    if is_keyword:
        return f"{name} ({flag(name)})" if has_flag else name
    return flag(name) if has_flag else ""


def _variable_layer(environ: Mapping[str, str]) -> Layer:
    """Read the variables that are not blank. The variable of a repeatable flag has one value on each line."""
    layer: Layer = {}
    for name in NAMES:
        variable = ENV_PREFIX + name.upper()
        text = environ.get(variable, "").strip()
        if not text:
            continue
        if is_repeatable(name):
            lines = [line.strip() for line in text.splitlines() if line.strip()]
            layer[name] = Stated(lines, variable)
        else:
            layer[name] = Stated(text, variable)
    return layer


def _read_file(layer: Layer, find_file: bool) -> tuple[Path | None, list[Layer]]:
    """Return the path and the layers of the settings file that `layer` names, or of the one that is found."""
    # These two are needed before the file is read, so they are validated ahead of the other settings.
    values = {name: _value(layer, name) for name in ("config", "profile") if _value(layer, name) != ""}
    chosen = _validate(values, layer, ignored_places=[])
    path, profile = chosen.config, chosen.profile
    if path is None and (find_file or profile):
        path = settings_file.find()
    if path:
        return path, settings_file.read_layers(path, profile)
    if profile:
        raise UsageError(f"there is no {FILE} here for the profile {profile!r}; name the file with --config")
    return None, []


def _refuse_standing_update(layer: Layer) -> None:
    if _is_on(layer, "update_baseline"):
        raise UsageError(f"{layer['update_baseline'].where}: {STANDING_UPDATE}")


def _is_on(layer: Layer, name: str) -> bool:
    """Return whether `layer` sets `name` to anything but false. The setting may be a switch or a list."""
    return name in layer and str(layer[name].value).lower() not in _FALSE


def _merge(layers: list[Layer]) -> tuple[Layer, list[str]]:
    """Lay each layer over the one before, leaving out the settings that belong to another front.

    Return the result, and the places where the settings that were left out are stated.
    """
    topmost: Layer = {}  # Each setting's last value, before anything is left out. It tells which front is checked.
    for layer in layers:
        topmost |= layer
    url = _value(topmost, "url")

    merged: Layer = {}
    ignored: Layer = {}
    for layer in layers:
        if _is_for_another_front(layer, url):
            _refuse_foreign_update(layer, topmost)
            ignored |= {name: stated for name, stated in layer.items() if name in names_with(Use.ONE_FRONT)}
            layer = _without(layer, names_with(Use.ONE_FRONT))
        if any(_is_on(layer, name) for name in _SELECTION):
            merged = _without(merged, _SELECTION)
        merged |= layer
        ignored = _without(ignored, layer)  # What this layer overrides would not have been used anyway.
    return merged, [stated.where for stated in ignored.values()]


def _is_for_another_front(layer: Layer, url: Any) -> bool:
    """The settings of a layer without a URL apply to any front."""
    if not url or "url" not in layer:
        return False
    return not same_front(layer["url"].value, url)


def _without(layer: Layer, names: Container[str]) -> Layer:
    return {name: stated for name, stated in layer.items() if name not in names}


def _refuse_foreign_update(foreign_layer: Layer, topmost: Layer) -> None:
    """Refuse to rewrite a baseline that is named beside the URL of another front."""
    uses_foreign_baseline = _comes_from([foreign_layer], topmost, "baseline")
    if uses_foreign_baseline and _is_on(topmost, "update_baseline"):
        where = foreign_layer["baseline"].where
        raise UsageError(
            f"--update-baseline: {where} belongs to the URL beside it, and this run has another; "
            "give this front a --baseline of its own"
        )


def _describe_invalid(error: ValidationError, merged: Layer, ignored_places: list[str]) -> str:
    """Return the message of the first problem, with the place where the user can mend it."""
    problem = error.errors()[0]
    message = "Input should be a path" if problem["type"] == "path_type" else problem["msg"]
    message = message.removeprefix("Value error, ")
    if problem["loc"]:
        name = str(problem["loc"][0])
        where = merged[name].where
        return f"{where}: {message}" if where else message
    # The problem is in a combination of settings, and the one that is missing may have been left out.
    if ignored_places:
        return f"{message} (stated for another URL, and so not used: {'; '.join(ignored_places)})"
    return message


def _comes_from(layers: list[Layer], merged: Layer, name: str) -> bool:
    """Return whether one of `layers` gave the value that `merged` has for `name`."""
    return name in merged and any(layer.get(name) is merged[name] for layer in layers)


def _value(layer: Layer, name: str) -> Any:
    return layer[name].value if name in layer else None


def _as_field(name: str, value: Any) -> Any:
    """Return a value as its field takes it. A repeatable one needs a list, but may come as one item or a table."""
    if not is_repeatable(name):
        return value
    if isinstance(value, Mapping):
        if name == "header":
            return settings_file.header_lines(value)
        if name == "deployment":
            return [f"{key}={item}" for key, item in value.items()]
    is_single = isinstance(value, str | Mapping) or not isinstance(value, Iterable)
    items = [value] if is_single else value
    return [os.fspath(item) if isinstance(item, os.PathLike) else item for item in items]


def _read_key(environ: Mapping[str, str], variable: str) -> str | None:
    if variable not in environ:
        return None
    key = environ[variable].strip()
    if not key:
        raise UsageError(f"{variable} is set but empty (a missing CI secret?); unset it to run without that key")
    if not re.fullmatch(r"[!-~]+", key):
        raise UsageError(f"{variable} holds a space or a character that is not ASCII; set it to the key alone")
    return key
