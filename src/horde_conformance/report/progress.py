"""Progress on standard error: one line that rewrites itself on a terminal, and a line now and then in a log."""

import sys
import time

from ..results import CaseResult

LOG_INTERVAL = 5


class Progress:
    def __init__(self, total: int) -> None:
        self._total = total
        self._done = self._failed = 0
        self._logged = time.monotonic()

    def add(self, case: CaseResult) -> None:
        self._done += 1
        self._failed += case.status == "fail"

    def show(self) -> None:
        text = f"{self._done:,} of {self._total:,} cases done, {self._failed:,} failed"
        if sys.stderr.isatty():
            print(f"\r{text}", end="", file=sys.stderr, flush=True)
        elif time.monotonic() - self._logged >= LOG_INTERVAL:
            self._logged = time.monotonic()
            print(text, file=sys.stderr)

    def end(self) -> None:
        if sys.stderr.isatty():
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
