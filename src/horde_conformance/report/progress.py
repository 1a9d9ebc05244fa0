"""Progress on standard error: one line that rewrites itself on a terminal, and a line now and then in a log."""

import time

from ..results import CaseResult, Status
from .terminal import is_terminal, write


class Progress:
    def __init__(self, total: int) -> None:
        self._total = total
        self._statuses: dict[str, Status] = {}
        self._in_place = is_terminal(errors=True)
        self._shown = time.monotonic()

    def add(self, case: CaseResult | None) -> None:
        if case:
            self._statuses[case.id] = case.status
        if time.monotonic() - self._shown >= (0.2 if self._in_place else 5):
            self._shown, done = time.monotonic(), list(self._statuses.values())
            text = f"{len(done):,} of {max(self._total, len(done)):,} cases done, {done.count('fail'):,} failed"
            write(f"\r{text}" if self._in_place else f"{text}\n", errors=True)

    def end(self) -> None:
        if self._in_place:
            write("\r\x1b[K", errors=True)
