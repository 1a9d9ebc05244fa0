"""Tells the files that we may replace from those that must stay.

Each of our reports is known by how it begins. That also recognises the reports of earlier releases.
"""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from ..errors import ReportError, UsageError

_BEGINNING_BYTES = 2048
_BEGINNINGS = {
    ".json": r'\{\s*"format": ?\d+,\s*"verdict": ?"(conformant|nonconformant|inconclusive)"',
    ".html": r"<!doctype html>.*<title>[^<]* · horde-conformance</title>",
    ".xml": r'<\?xml [^>]*>\s*<testsuites tests="\d+"[^>]* name="horde-conformance">',
    ".md": r"## \S+ horde-conformance: ",
    ".svg": r'<svg [^>]* aria-label="ADR 0020: ',
}


def refuse_foreign(paths: Iterable[Path], error: type[UsageError | ReportError]) -> None:
    """Raise `error` if something that we did not write is at any of `paths`."""
    for path in paths:
        if os.path.lexists(path) and not is_ours(path):
            advice = "choose another folder with --out"
            raise error(f"{path} was not written by horde-conformance, so it is left alone; {advice}")


def is_ours(path: Path) -> bool:
    try:
        if path.is_symlink() or not path.is_file():
            return False
        with path.open("rb") as file:
            beginning = file.read(_BEGINNING_BYTES).decode(errors="replace")
    except OSError:
        return False
    return re.match(_BEGINNINGS[path.suffix], beginning, re.DOTALL) is not None
