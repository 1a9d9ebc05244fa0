"""Lines on a console that may be closed, full or gone. Printing never fails."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import TextIO

from ..support.text import log_safe

_COLOURS = {"pass": "32", "fail": "1;31", "warn": "33", "inconclusive": "1;35", "skip": "2", "partial": "1;36"}


class Line:
    """One line, safe to print whatever it was made from. Its `tone`, a status or "partial", gives its colour."""

    def __init__(self, text: str = "", tone: str = "") -> None:
        self.text = log_safe(text)
        self.tone = tone


def is_terminal(*, errors: bool = False) -> bool:
    stream = _stream(errors=errors)
    return stream is not None and stream.isatty()


def show(lines: Iterable[Line], *, errors: bool = False) -> None:
    """Print lines to standard output or, with `errors`, to standard error. A terminal gets them in colour."""
    use_colour = is_terminal(errors=errors) and not os.environ.get("NO_COLOR")
    pieces = []
    for line in lines:
        if use_colour and line.tone:
            pieces.append(f"\x1b[{_COLOURS[line.tone]}m{line.text}\x1b[0m\n")
        else:
            pieces.append(f"{line.text}\n")
    write("".join(pieces), errors=errors)


def write(text: str, *, errors: bool = False) -> None:
    """Write `text` at once, with escapes for the characters that the stream's encoding lacks."""
    stream = _stream(errors=errors)
    if stream is None:
        return
    encoding = stream.encoding or "utf-8"
    try:
        stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
        stream.flush()
    except OSError:
        # Python flushes the stream again as it exits. Another failure there would change the exit code.
        with suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _stream(*, errors: bool) -> TextIO | None:
    """Return standard error or standard output, or None if the process was started with it closed."""
    return sys.stderr if errors else sys.stdout
