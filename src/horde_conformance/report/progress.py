"""Progress on standard error: one line that rewrites itself on a terminal, and a line now and then in a log."""

import shutil
import time

from ..results import CaseResult, Status
from ..support.text import count, log_safe
from .activity import Activity, OpenRequest
from .terminal import is_terminal, write

_SECONDS_BETWEEN_REDRAWS = 0.2
_SECONDS_BETWEEN_LOG_LINES = 5
_LONG_WAIT = 4  # Seconds.
_ERASE_LINE = "\r\x1b[K"


class Progress:
    """Counts the cases as they end, and shows at intervals how far the run is and what it waits for."""

    def __init__(self, total: int, may_redraw: bool) -> None:
        self._total = total
        self._statuses: dict[str, Status] = {}  # By case id, since a case's later result replaces its earlier one.
        self._redraws = may_redraw and is_terminal(errors=True)
        self._interval = _SECONDS_BETWEEN_REDRAWS if self._redraws else _SECONDS_BETWEEN_LOG_LINES
        self._started = time.monotonic()
        self._last_shown = self._started
        self._oldest_open: OpenRequest | None = None
        self._open_since = self._started

    def count(self, case: CaseResult) -> None:
        self._statuses[case.id] = case.status

    @property
    def is_due(self) -> bool:
        return time.monotonic() - self._last_shown >= self._interval

    def show(self, activity: Activity) -> None:
        self._last_shown = time.monotonic()
        if activity.oldest_open != self._oldest_open:
            self._oldest_open = activity.oldest_open
            self._open_since = self._last_shown
        text = self._text(activity)
        if self._redraws:
            width = shutil.get_terminal_size().columns - 1  # A line that wraps cannot be erased.
            write(f"{_ERASE_LINE}{text[:width]}", errors=True)
        else:
            write(f"{text}\n", errors=True)

    def erase(self) -> None:
        """Clear the line, so that something else can be printed."""
        if self._redraws:
            write(_ERASE_LINE, errors=True)

    def _text(self, activity: Activity) -> str:
        if activity.front_is_down_because:
            waited = self._last_shown - self._started
            return log_safe(f"Waited {waited:.0f} s for the front to start: {activity.front_is_down_because}")
        statuses = list(self._statuses.values())
        total = max(self._total, len(statuses))  # A run may give results that it did not plan.
        traffic = traffic_in_words(activity, seconds_open=self._last_shown - self._open_since)
        return log_safe(f"{len(statuses):,} of {total:,} cases done, {statuses.count('fail'):,} failed; {traffic}")


def traffic_in_words(activity: Activity, seconds_open: float) -> str:
    """Return what slows the run down, or else how much it has sent.

    `seconds_open` is how long the oldest open request has been the oldest.
    """
    case_id = activity.oldest_open.case_id if activity.oldest_open else ""
    if activity.oldest_open and seconds_open >= _LONG_WAIT:
        return f"waiting {seconds_open:.0f} s for {case_id or 'an answer'}"
    if activity.throttling:
        return f"throttled ({activity.throttling}){', waiting' if activity.is_backing_off else ''}"
    sent = count(activity.requests, "request")
    if activity.keeping_to:
        return f"{sent}, keeping to {activity.keeping_to}"
    return f"{sent}, now {case_id}" if case_id else sent
