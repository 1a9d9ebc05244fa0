"""Suites: folders of case files with a manifest. The bundled ones have names."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from .. import bundled
from ..errors import UsageError
from ..text import unknown
from ..yamlfile import YamlFile
from .models import Manifest

BUILTIN = "builtin:"
DEFAULT = "builtin:adr"
MANIFEST = "_manifest.yaml"


def is_case_file(path: Path) -> bool:
    """Editors and archivers leave hidden files and lock files beside the real ones."""
    return path.suffix.lower() in (".yaml", ".yml") and not path.name.startswith((".", "~")) and path.name != MANIFEST


def bundled_folders() -> dict[str, Path]:
    return {DEFAULT: bundled.SUITES} | {
        BUILTIN + path.parent.name: path.parent for path in bundled.SUITES.glob(f"*/{MANIFEST}")
    }


def manifest_in(folder: Path) -> Manifest | None:
    path = folder / MANIFEST
    return _read(path.resolve(), path.stat().st_mtime_ns) if path.is_file() else None


@cache
def _read(path: Path, version: int) -> Manifest:
    return YamlFile(path).validate(Manifest)


def case_files(name: str | Path) -> list[Path]:
    """Those of a bundled suite, of a folder, or the one that is named."""
    path = Path(name)
    if str(name).startswith(BUILTIN):
        if str(name) not in (folders := bundled_folders()):
            raise UsageError(unknown("suite", str(name), folders))
        path = folders[str(name)]
    if not (found := sorted(files_below(path)) if path.is_dir() else [path]):
        raise UsageError(f"{path}: the folder holds no .yaml or .yml file")
    return found


def files_below(folder: Path) -> Iterator[Path]:
    opt_in = [each.parent for each in folder.glob(f"*/**/{MANIFEST}") if (m := manifest_in(each.parent)) and m.opt_in]
    for path in folder.rglob("*"):
        if is_case_file(path) and path.is_file() and not any(map(path.is_relative_to, opt_in)):
            yield path
