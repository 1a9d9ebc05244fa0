"""The settings file: horde-conformance.toml, or a table of pyproject.toml."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ..cases.suites import BUILTIN
from ..errors import UsageError
from ..text import unknown
from .settings import KEY_VARIABLE, NAMES

FILE = "horde-conformance.toml"

_PATHS = ("suite", "out", "baseline", "ca_bundle", "client_cert", "client_key")
_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}", re.ASCII)
_MISSPELT_VARIABLE = re.compile(r"\$\{|\$env\b|(?<![\w$])\$[A-Z_][A-Z0-9_]+\b")  # Such as ${TOKEN:-x}, or $TOKEN.
_KEY_NAME = re.compile(r"(horde_)?(second_)?(api_?)?key", re.IGNORECASE)
_KEY_HEADER = re.compile(r"\s*(authorization:\s*bearer|apikey:)", re.IGNORECASE)


class Stated(NamedTuple):
    """A setting's value, and where the user stated it."""

    value: Any
    where: str


Layer = dict[str, Stated]  # The settings from one place, by field name.


def find() -> Path | None:
    if Path(FILE).is_file():
        return Path(FILE)
    project = Path("pyproject.toml")
    return project if project.is_file() and re.search(rb"\[\s*tool\W+horde-conformance", project.read_bytes()) else None


def read_layers(path: Path, profile: str | None) -> list[Layer]:
    """The file's common settings, and then the profile's.

    Where only one of the two has a URL, both get it, so that the headers of both are tied to that front.
    """
    table = _read_table(path)
    profiles = table.pop("profiles", {}) if isinstance(table, dict) else None
    if not isinstance(profiles, dict) or not all(isinstance(each, dict) for each in profiles.values()):
        raise UsageError(
            f"{path}: expected settings, or [tool.horde-conformance], with each profile as [profiles.NAME]"
        )
    common = _layer(table, path, f"{path}")
    named = {name: _layer(each, path, f"{path}: profile {name}") for name, each in profiles.items()}
    if not profile:
        return [common]
    if profile not in named:
        raise UsageError(f"{path}: {unknown('profile', profile, named)}")
    chosen = named[profile]
    if url := chosen.get("url") or common.get("url"):
        common.setdefault("url", url)
        chosen.setdefault("url", url)
    return [common, chosen]


def expand_headers(headers: Stated, environ: Mapping[str, str]) -> tuple[list[Any], list[str]]:
    """The file's headers with each ${NAME} filled in, and the values that were filled in."""
    values: list[str] = []

    def value_of(variable: re.Match[str]) -> str:
        value = environ.get(variable[1], "").strip()
        if not value:
            raise UsageError(f"{headers.where}: the variable {variable[1]} is not set, or is empty")
        values.append(value)
        return value

    lines = []
    for line in headers.value:
        if isinstance(line, str) and _MISSPELT_VARIABLE.search(_VARIABLE.sub("", line)):
            raise UsageError(f"{headers.where}: write a variable as ${{NAME}}")
        lines.append(_VARIABLE.sub(value_of, line) if isinstance(line, str) else line)
    return lines, values


def header_lines(value: Any) -> list[Any]:
    """Headers may be given as a table, as a list of 'Name: value' lines, or as one line."""
    if isinstance(value, Mapping):
        return [f"{name}: {item}" for name, item in value.items()]
    return value if isinstance(value, list) else [value]


def _read_table(path: Path) -> Any:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path}: not UTF-8 text; save the file as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{path}: not valid TOML: {error}") from None
    if isinstance(table.get("tool"), dict):
        return table["tool"].get("horde-conformance")
    return None if path.name == "pyproject.toml" else table


def _layer(table: dict[str, Any], path: Path, where: str) -> Layer:
    known = [name.replace("_", "-") for name in NAMES if name not in ("config", "profile")]
    layer: Layer = {}
    for key, value in table.items():
        name = "keyword" if key == "k" else key.replace("-", "_")
        if name == "header":
            value = header_lines(value)
        if _holds_api_key(name, value):
            raise UsageError(f"{where}: {key}: an API key does not belong in a file; set {KEY_VARIABLE}")
        if name.replace("_", "-") not in known and key != "k":
            raise UsageError(f"{where}: {unknown('key', key, [*known, 'profiles'])}")
        if name in _PATHS:
            value = [_beside(path, each) for each in value] if isinstance(value, list) else _beside(path, value)
        layer[name] = Stated(value, f"{where}: {key}")
    return layer


def _holds_api_key(name: str, value: Any) -> bool:
    if name == "header":
        return any(_KEY_HEADER.match(line) and not _VARIABLE.search(line) for line in map(str, value))
    return _KEY_NAME.fullmatch(name) is not None


def _beside(file: Path, value: Any) -> Any:
    return str(file.parent / value) if isinstance(value, str) and not value.startswith(BUILTIN) else value
