"""A deployment's limits on open requests, and on requests in a span of time."""

import asyncio
import math
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager

from .refusal import Refusal

MAX_OPEN = 5
# For each kind of request: seconds, and the requests allowed in them.
WINDOWS = {"chat": {1: 2, 60: 90}, "work": {1: 60}, "look-up": {60: 90}, "change": {60: 30}}


class Limits:
    """Every caller counts as one address, since all are on loopback."""

    def __init__(self, enforced: bool) -> None:
        self.enforced = enforced
        self.refusals: Counter[int] = Counter()
        self.admitted: Counter[str] = Counter()
        self.open = 0
        self._times: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=90))

    def is_full(self) -> bool:
        return self.enforced and self.open >= MAX_OPEN

    @contextmanager
    def open_request(self) -> Iterator[None]:
        if self.is_full():
            raise self.refusal(503, "FrontAtCapacity", 5)
        self.open += 1
        try:
            yield
        finally:
            self.open -= 1

    def count(self, kind: str) -> None:
        now, times = asyncio.get_running_loop().time(), self._times[kind]
        for seconds, allowed in WINDOWS[kind].items():
            if self.enforced and len(times) >= allowed and now - times[-allowed] < seconds:
                raise self.refusal(429, "rate_limit_exceeded", times[-allowed] + seconds - now)
        times.append(now)
        self.admitted[kind] += 1

    def refusal(self, status: int, code: str, wait: float) -> Refusal:
        self.refusals[status] += 1
        return Refusal(status, code, None, "Too many requests.", {"retry_after": math.ceil(wait)})
