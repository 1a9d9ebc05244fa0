"""Lines on a console that may be closed, full or gone. Printing never fails."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress

from ..text import log_safe

_COLOURS = {"pass": "32", "fail": "1;31", "warn": "33", "inconclusive": "1;35", "skip": "2", "partial": "1;36"}


class Line:
    """One line, safe to print whatever it was made from."""

    def __init__(self, text: str = "", tone: str = "") -> None:
        self.text = log_safe(text)
        self.tone = tone


def is_terminal(errors: bool = False) -> bool:
    stream = sys.stderr if errors else sys.stdout
    return bool(stream and stream.isatty())


def show(lines: Iterable[Line], errors: bool = False) -> None:
    coloured = is_terminal(errors) and not os.environ.get("NO_COLOR")
    write(
        "".join(f"\x1b[{_COLOURS[x.tone]}m{x.text}\x1b[0m\n" if coloured and x.tone else f"{x.text}\n" for x in lines),
        errors,
    )


def write(text: str, errors: bool = False) -> None:
    if stream := sys.stderr if errors else sys.stdout:
        encoding = stream.encoding or "utf-8"
        try:
            stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
            stream.flush()
        except OSError:
            with suppress(OSError):  # Or Python would fail again, and change the exit code, as it flushes at its exit.
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
