"""Progress on standard error: one line that rewrites itself on a terminal, and a line now and then in a log."""

import time

from ..results import CaseResult, Status
from .terminal import is_terminal, write

_SECONDS_BETWEEN_REDRAWS = 0.2
_SECONDS_BETWEEN_LOG_LINES = 5
_ERASE_LINE = "\r\x1b[K"


class Progress:
    """Counts the cases as they end, and shows the count at intervals."""

    def __init__(self, total: int) -> None:
        self._total = total
        self._statuses: dict[str, Status] = {}  # By case id, since a case's later result replaces its earlier one.
        self._on_terminal = is_terminal(errors=True)
        self._interval = _SECONDS_BETWEEN_REDRAWS if self._on_terminal else _SECONDS_BETWEEN_LOG_LINES
        self._last_shown = time.monotonic()

    def add(self, case: CaseResult | None) -> None:
        """Count `case`, if there is one, and show the progress if that is due."""
        if case:
            self._statuses[case.id] = case.status
        if time.monotonic() - self._last_shown >= self._interval:
            self._show()

    def end(self) -> None:
        if self._on_terminal:
            write(_ERASE_LINE, errors=True)

    def _show(self) -> None:
        self._last_shown = time.monotonic()
        statuses = list(self._statuses.values())
        total = max(self._total, len(statuses))  # A run may give results that it did not plan.
        text = f"{len(statuses):,} of {total:,} cases done, {statuses.count('fail'):,} failed"
        write(f"\r{text}" if self._on_terminal else f"{text}\n", errors=True)
