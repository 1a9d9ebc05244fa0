"""The settings file: horde-conformance.toml, or a table of pyproject.toml."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ..cases.field_types import as_list
from ..cases.suites import BUILTIN
from ..errors import UsageError
from ..support.reading import read_at_most
from ..support.text import unknown
from .settings import KEY_VARIABLE, NAMES, Use, names_with

FILE = "horde-conformance.toml"
MAX_MEBIBYTES = 1
_PROJECT_FILE = "pyproject.toml"
_TABLE = "horde-conformance"  # Under [tool].

# A file cannot choose the file or the profile.
_KEYS = [name.replace("_", "-") for name in NAMES if name not in ("config", "profile")]
_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}", re.ASCII)
_MISSPELT_VARIABLE = re.compile(r"\$\{|\$env\b|(?<![\w$])\$[A-Z_][A-Z0-9_]+\b")  # Such as ${TOKEN:-x}, or $TOKEN.
_KEY_NAME = re.compile(r"(horde_)?(second_)?(api_?)?key", re.IGNORECASE)
_KEY_HEADER = re.compile(r"\s*(authorization:\s*bearer|apikey:)", re.IGNORECASE)


class Stated(NamedTuple):
    """A setting's value, and where the user stated it."""

    value: Any
    where: str


Layer = dict[str, Stated]  # The settings from one place, by field name.


def find(folder: Path = Path()) -> Path | None:
    """Return the settings file of a folder. A pyproject.toml counts only if it has our table."""
    if (folder / FILE).is_file():
        return folder / FILE
    project = folder / _PROJECT_FILE
    if project.is_file() and _read_table(project) is not None:
        return project
    return None


def read_layers(path: Path, profile: str | None) -> list[Layer]:
    """Return the file's common settings, followed by those of `profile` if one is named.

    Where only one of the two has a URL, both get it, so that the headers of both are tied to that front.
    """
    table = _read_table(path)
    if not _is_well_formed(table):
        raise UsageError(
            f"{path}: expected settings, or [tool.horde-conformance], with each profile as [profiles.NAME]"
        )
    profile_tables = table.pop("profiles", {})
    common = _layer(table, path, where=str(path))
    profiles = {name: _layer(profile_tables[name], path, where=f"{path}: profile {name}") for name in profile_tables}
    if not profile:
        return [common]
    if profile not in profiles:
        raise UsageError(f"{path}: {unknown('profile', profile, profiles)}")
    chosen = profiles[profile]
    url = chosen.get("url") or common.get("url")
    if url:
        common.setdefault("url", url)
        chosen.setdefault("url", url)
    return [common, chosen]


def expand_headers(headers: Stated, environ: Mapping[str, str]) -> tuple[list[Any], list[str]]:
    """Return the file's headers with each ${NAME} filled in, and the values that were filled in."""
    values: list[str] = []

    def value_of(match: re.Match[str]) -> str:
        variable = match[1]
        value = environ.get(variable, "").strip()
        if not value:
            raise UsageError(f"{headers.where}: the variable {variable} is not set, or is empty")
        values.append(value)
        return value

    def expand(line: Any) -> Any:
        if not isinstance(line, str):
            return line  # Settings refuses it.
        without_variables = _VARIABLE.sub("", line)
        if _MISSPELT_VARIABLE.search(without_variables):
            raise UsageError(f"{headers.where}: write a variable as ${{NAME}}")
        return _VARIABLE.sub(value_of, line)

    lines = [expand(line) for line in headers.value]
    return lines, values


def header_lines(value: Any) -> list[Any]:
    """Return headers as a list of 'Name: value' lines. They may be given so, as a table, or as one line."""
    if isinstance(value, Mapping):
        return [f"{name}: {item}" for name, item in value.items()]
    return as_list(value)


def _read_table(path: Path) -> Any:
    """Return what [tool.horde-conformance] holds, or the whole file if it has no [tool]. None means no settings."""
    document = _parse(path)
    is_project_file = path.name == _PROJECT_FILE
    tools = document.get("tool")
    if not isinstance(tools, dict):
        return None if is_project_file else document
    for name in tools:
        if name != _TABLE and name.lower().replace("_", "-") == _TABLE:
            raise UsageError(f"{path}: write [tool.{name}] as [tool.{_TABLE}]")
    other_keys = sorted(document.keys() - {"tool"})
    if path.name == FILE and other_keys:
        raise UsageError(f"{path}: {other_keys[0]} stands outside [tool.{_TABLE}]; this file needs no [tool] table")
    return tools.get(_TABLE)


def _parse(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_at_most(path, MAX_MEBIBYTES).decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise UsageError(f"{path}: not UTF-8 text; save the file as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{path}: not valid TOML: {error}") from None


def _is_well_formed(table: Any) -> bool:
    """Return whether `table` is a table in which each profile is a table too."""
    if not isinstance(table, dict):
        return False
    profiles = table.get("profiles", {})
    return isinstance(profiles, dict) and all(isinstance(profile, dict) for profile in profiles.values())


def _layer(table: dict[str, Any], path: Path, where: str) -> Layer:
    """Check the keys of one table of the file at `path`, and return its settings by field name."""
    layer: Layer = {}
    keys_by_name: dict[str, str] = {}
    for key, value in table.items():
        name = "keyword" if key == "k" else key.replace("-", "_")
        if name == "header":
            value = header_lines(value)
        if _holds_api_key(name, value):
            raise UsageError(f"{where}: {key}: an API key does not belong in a file; set {KEY_VARIABLE}")
        is_known = key == "k" or key.replace("_", "-") in _KEYS
        if not is_known:
            raise UsageError(f"{where}: {unknown('key', key, [*_KEYS, 'profiles'])}")
        if name in keys_by_name:
            raise UsageError(f"{where}: {keys_by_name[name]} and {key} are one setting; delete one of them")
        keys_by_name[name] = key
        if name in names_with(Use.PATH):
            value = _resolve_paths(value, path.parent)
        layer[name] = Stated(value, f"{where}: {key}")
    return layer


def _holds_api_key(name: str, value: Any) -> bool:
    if name == "header":
        return any(_is_literal_key_header(str(line)) for line in value)
    return _KEY_NAME.fullmatch(name) is not None


def _is_literal_key_header(line: str) -> bool:
    """Return whether a header spells out an API key, and does not take it from a variable."""
    return bool(_KEY_HEADER.match(line)) and not _VARIABLE.search(line)


def _resolve_paths(value: Any, folder: Path) -> Any:
    """Return a path, or a list of paths, as seen from the settings file's `folder`. Other values stay as they are."""
    if isinstance(value, list):
        return [_resolve_paths(item, folder) for item in value]
    if isinstance(value, str) and not value.startswith(BUILTIN):
        return str(folder / value)
    return value
