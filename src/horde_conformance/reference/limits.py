"""A deployment's limits on open requests and on requests that reach the backend."""

import math
import time
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager

from .refusal import Refusal

MAX_OPEN = 5
WINDOWS = {1: 2, 60: 90}  # Seconds, and the requests allowed in them.


class Limits:
    """Every caller counts as one address, since all are on loopback."""

    def __init__(self, enforced: bool) -> None:
        self.enforced = enforced
        self.refusals: Counter[int] = Counter()
        self._open = 0
        self._admitted: deque[float] = deque(maxlen=max(WINDOWS.values()))

    @contextmanager
    def open_request(self) -> Iterator[None]:
        if self.enforced and self._open >= MAX_OPEN:
            raise self._refusal(503, "FrontAtCapacity", 5)
        self._open += 1
        try:
            yield
        finally:
            self._open -= 1

    def enter_backend(self) -> None:
        now = time.monotonic()
        for seconds, allowed in WINDOWS.items():
            if self.enforced and len(self._admitted) >= allowed and now - self._admitted[-allowed] < seconds:
                raise self._refusal(429, "rate_limit_exceeded", self._admitted[-allowed] + seconds - now)
        self._admitted.append(now)

    def _refusal(self, status: int, code: str, wait: float) -> Refusal:
        self.refusals[status] += 1
        return Refusal(status, code, None, "Too many requests.", {"Retry-After": str(math.ceil(wait))})
