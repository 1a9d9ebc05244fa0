"""Suites: folders of case files with a manifest. The bundled ones have names."""

from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from ..errors import UsageError
from ..support import bundled
from ..support.text import unknown
from ..support.yamlfile import YamlFile
from .models import Manifest

BUILTIN = "builtin:"
DEFAULT = "builtin:adr"
MANIFEST = "_manifest.yaml"


def is_case_file(path: Path) -> bool:
    # Editors and archivers leave hidden files and lock files beside the real ones.
    is_leftover = path.name.startswith((".", "~"))
    return path.suffix.lower() in (".yaml", ".yml") and not is_leftover and path.name != MANIFEST


def bundled_folders() -> dict[str, Path]:
    """Return the folder of each bundled suite, by the suite's name."""
    folders = {DEFAULT: bundled.SUITES}
    for manifest_path in bundled.SUITES.glob(f"*/{MANIFEST}"):
        folder = manifest_path.parent
        folders[BUILTIN + folder.name] = folder
    return folders


def bundled_manifest(name: str) -> Manifest:
    manifest = manifest_in(bundled_folders()[name])
    assert manifest is not None
    return manifest


def manifest_in(folder: Path) -> Manifest | None:
    path = folder / MANIFEST
    if not path.is_file():
        return None
    return _read_manifest(path.resolve(), path.stat().st_mtime_ns)


@cache
def _read_manifest(path: Path, modified_ns: int) -> Manifest:
    """Read a manifest once. `modified_ns` is only part of the cache's key, so that a changed file is read again."""
    return YamlFile(path).validate(Manifest)


def distinct_case_files(names: Iterable[str | Path]) -> dict[Path, str]:
    """Return the case files of all the names, each with the name that led to it. No file is listed twice."""
    by_real_path = {}
    for name in names:
        for path in case_files(name):
            by_real_path[path.resolve()] = path, str(Path(name))
    return dict(by_real_path.values())


def case_files(name: str | Path) -> list[Path]:
    """Return the case files that a name stands for: those of a bundled suite or of a folder, or the one file."""
    path = _path_of(name)
    if not path.is_dir():
        return [path]
    files = sorted(files_below(path))
    if not files:
        raise UsageError(f"{path}: the folder holds no .yaml or .yml file")
    return files


def _path_of(name: str | Path) -> Path:
    text = str(name)
    if not text.startswith(BUILTIN):
        return Path(name)
    folders = bundled_folders()
    if text not in folders:
        raise UsageError(unknown("suite", text, folders))
    return folders[text]


def files_below(folder: Path) -> Iterator[Path]:
    """Yield the case files at any depth below `folder`, except those of an opt-in suite in a sub-folder."""
    opt_in_folders = _opt_in_folders_below(folder)
    for path in folder.rglob("*"):
        is_opt_in = any(path.is_relative_to(opt_in) for opt_in in opt_in_folders)
        if is_case_file(path) and path.is_file() and not is_opt_in:
            yield path


def _opt_in_folders_below(folder: Path) -> list[Path]:
    folders = []
    for manifest_path in folder.glob(f"*/**/{MANIFEST}"):
        manifest = manifest_in(manifest_path.parent)
        if manifest and manifest.opt_in:
            folders.append(manifest_path.parent)
    return folders
