"""Where settings come from: options, then variables, then the profile, then the rest of the settings file."""

import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from .cases.suites import BUILTIN
from .errors import UsageError
from .settings import KEY_VARIABLE, SECOND_KEY_VARIABLE, Settings, flag, options
from .text import unknown

ENV_PREFIX = "HORDE_CONFORMANCE_"
FILE = "horde-conformance.toml"

NAMES = ("url", *(name for name, _ in options()))
_PATHS = ("suite", "out", "baseline", "ca_bundle", "client_cert", "client_key")

_Layer = dict[str, tuple[Any, str]]  # Each value, with where it came from.


def read_settings(given: Mapping[str, Any], environ: Mapping[str, str], find_file: bool = True) -> Settings:
    """None is not given. Without `find_file`, a file is read only if it, or a profile, is named."""
    stated: _Layer = {
        name: (value, flag(name) if name in NAMES[1:] else "") for name, value in given.items() if value is not None
    }
    layer = _variables(environ) | stated
    config, profile = (layer[name][0] if name in layer else None for name in ("config", "profile"))
    path = Path(config) if config else _find() if find_file or profile else None
    if path:
        layer = _file(path, profile) | layer | {"settings_file": (path, "")}
    elif profile:
        raise UsageError(f"there is no {FILE} here for the profile {profile!r}; name the file with --config")

    values = {name: _as_field(name, value) for name, (value, _) in layer.items()}
    keys = {
        "key": _key(environ, KEY_VARIABLE),
        "second_key": _key(environ, SECOND_KEY_VARIABLE) if values.get("own_workers") else None,
    }
    try:
        return Settings.model_validate(keys | values)
    except ValidationError as error:
        first = error.errors()[0]
        source = layer[str(first["loc"][0])][1] if first["loc"] else ""
        message = first["msg"].removeprefix("Value error, ")
        raise UsageError(f"{source}: {message}" if source else message) from None


def _as_field(name: str, value: Any) -> Any:
    """One value may stand for a list of one, and a table for its entries."""
    if Settings.model_fields[name].default != ():
        return value
    if isinstance(value, Mapping):
        return [f"{key}{': ' if name == 'header' else '='}{item}" for key, item in value.items()]
    items = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    return [os.fspath(item) if isinstance(item, os.PathLike) else item for item in items]


def _variables(environ: Mapping[str, str]) -> _Layer:
    layer: _Layer = {}
    for name in NAMES:
        if text := environ.get(variable := ENV_PREFIX + name.upper(), "").strip():
            lines = [line.strip() for line in text.splitlines() if line.strip()]
            layer[name] = lines if Settings.model_fields[name].default == () else text, variable
    return layer


def _key(environ: Mapping[str, str], variable: str) -> str | None:
    if variable not in environ:
        return None
    if not (key := environ[variable].strip()):
        raise UsageError(f"{variable} is set but empty (a missing CI secret?); unset it to run without that key")
    if not re.fullmatch(r"[!-~]+", key):
        raise UsageError(f"{variable} holds a space or a character that is not ASCII; set it to the key alone")
    return key


def _find() -> Path | None:
    if Path(FILE).is_file():
        return Path(FILE)
    project = Path("pyproject.toml")
    return project if project.is_file() and re.search(rb"\[\s*tool\W+horde-conformance", project.read_bytes()) else None


def _file(path: Path, profile: str | None) -> _Layer:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path}: not UTF-8 text; save the file as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{path}: not valid TOML: {error}") from None
    if isinstance(table.get("tool"), dict) or path.name == "pyproject.toml":
        table = table.get("tool", {}).get("horde-conformance")
    profiles = table.pop("profiles", {}) if isinstance(table, dict) else None
    if not isinstance(profiles, dict) or not all(isinstance(each, dict) for each in profiles.values()):
        raise UsageError(
            f"{path}: expected settings, or [tool.horde-conformance], with each profile as [profiles.NAME]"
        )
    common = _table(table, path, f"{path}")
    named = {name: _table(each, path, f"{path}: profile {name}") for name, each in profiles.items()}
    if profile and profile not in named:
        raise UsageError(f"{path}: {unknown('profile', profile, named)}")
    return common | named[profile] if profile else common


def _table(table: dict[str, Any], path: Path, where: str) -> _Layer:
    known = [name.replace("_", "-") for name in NAMES if name not in ("config", "profile")]
    layer: _Layer = {}
    for key, value in table.items():
        name = "keyword" if key == "k" else key.replace("-", "_")
        in_header = name == "header" and re.search(r"authorization\W+bearer|'apikey", repr(value), re.IGNORECASE)
        if in_header or re.fullmatch(r"(horde_)?(second_)?(api_?)?key", name, re.IGNORECASE):
            raise UsageError(f"{where}: {key}: an API key does not belong in a file; set {KEY_VARIABLE}")
        if name.replace("_", "-") not in known and key != "k":
            raise UsageError(f"{where}: {unknown('key', key, [*known, 'profiles'])}")
        if name in _PATHS:
            value = [_beside(path, each) for each in value] if isinstance(value, list) else _beside(path, value)
        layer[name] = value, f"{where}: {key}"
    return layer


def _beside(file: Path, value: Any) -> Any:
    return str(file.parent / value) if isinstance(value, str) and not value.startswith(BUILTIN) else value
