"""A deployment's limits on open requests, and on requests in a span of time."""

import asyncio
import math
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager

from .refusal import Refusal

MAX_OPEN = 5
# For each kind of request, {a window's length in seconds: the requests allowed in it}.
WINDOWS = {
    "chat": {1: 2, 60: 90},
    "work": {1: 60},
    "look-up": {60: 90},
    "change": {60: 30},
}
_LARGEST_ALLOWANCE = max(max(windows.values()) for windows in WINDOWS.values())


class Limits:
    """Counts requests, and refuses those over a limit if `enforced`. All callers are on loopback, so count as one."""

    def __init__(self, enforced: bool) -> None:
        self.enforced = enforced
        self.refusals: Counter[int] = Counter()  # By status.
        self.admitted: Counter[str] = Counter()  # By kind of request.
        self.open = 0
        self._admission_times: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=_LARGEST_ALLOWANCE))

    def is_full(self) -> bool:
        return self.enforced and self.open >= MAX_OPEN

    @contextmanager
    def open_request(self) -> Iterator[None]:
        """Count a chat request as open until the block ends, or refuse it if the front is full."""
        if self.is_full():
            raise self.refusal(503, "FrontAtCapacity", 5)
        self.open += 1
        try:
            yield
        finally:
            self.open -= 1

    def count(self, kind: str) -> None:
        """Count one request of a kind in `WINDOWS`, or refuse it if one of its windows is full."""
        now = asyncio.get_running_loop().time()
        if self.enforced:
            self._check_windows(kind, now)
        self._admission_times[kind].append(now)
        self.admitted[kind] += 1

    def _check_windows(self, kind: str, now: float) -> None:
        times = self._admission_times[kind]
        for seconds, allowed in WINDOWS[kind].items():
            if len(times) < allowed:
                continue
            oldest = times[-allowed]  # The window has room once this request has left it.
            if now - oldest < seconds:
                raise self.refusal(429, "rate_limit_exceeded", oldest + seconds - now)

    def refusal(self, status: int, code: str, wait: float) -> Refusal:
        """Count a refusal, and return it with the seconds that the client should wait."""
        self.refusals[status] += 1
        return Refusal(status, code, None, "Too many requests.", {"retry_after": math.ceil(wait)})
