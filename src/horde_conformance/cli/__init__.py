"""The command's entry point. It imports next to nothing, so that it takes signals from its first moment."""

import gc
import os
import sys
from collections.abc import Sequence

from ..support.signals import Signals


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit code. With `argv`, the caller's process is left as it was found."""
    signals = Signals()
    owns_process = argv is None
    if owns_process:
        _start_quickly()
    try:
        from .arguments import dispatch

        return dispatch(argv, signals)
    finally:
        if owns_process:
            signals.hold()
            gc.freeze()  # Or Python would search all objects for cycles as it exits.
        else:
            signals.restore()


def _start_quickly() -> None:
    """Tune the interpreter and pydantic for a process that ends soon."""
    gc.set_threshold(30_000)
    sys.setswitchinterval(0.0005)  # So that work in another thread does not hold up the requests.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
