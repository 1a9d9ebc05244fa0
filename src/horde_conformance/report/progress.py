"""Progress on standard error: one line that rewrites itself on a terminal, and a line now and then in a log."""

import sys
import time

from ..results import CaseResult, Status

LOG_INTERVAL = 5


class Progress:
    def __init__(self, total: int) -> None:
        self._total = total
        self._statuses: dict[str, Status] = {}
        self._logged = time.monotonic()

    def add(self, case: CaseResult) -> None:
        self._statuses[case.id] = case.status

    def show(self) -> None:
        done = list(self._statuses.values())  # A copy, since the engine's thread adds to it.
        text = f"{len(done):,} of {self._total:,} cases done, {done.count('fail'):,} failed"
        if sys.stderr.isatty():
            print(f"\r{text}", end="", file=sys.stderr, flush=True)
        elif time.monotonic() - self._logged >= LOG_INTERVAL:
            self._logged = time.monotonic()
            print(text, file=sys.stderr)

    def end(self) -> None:
        if sys.stderr.isatty():
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
