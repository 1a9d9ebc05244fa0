"""Spacing between requests."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class Pacer:
    """Lets requests leave in turn, at least `gap` seconds apart."""

    def __init__(self, gap: float) -> None:
        self.gap = gap
        self._next = 0.0
        self._queue = asyncio.Lock()

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """The gap counts from the end of the block, so whatever else a request waits for goes inside it."""
        async with self._queue:
            while (wait := self._next - time.monotonic()) > 0:
                await asyncio.sleep(wait)
            yield
            self.pause(self.gap)

    def pause(self, seconds: float) -> None:
        self._next = max(self._next, time.monotonic() + seconds)

    def charge(self) -> None:
        """Count a request that went without a turn."""
        self._next = max(self._next, time.monotonic()) + self.gap


class Backoff(Pacer):
    """Has no gap until the target throttles; then it widens quickly and narrows slowly."""

    def __init__(self) -> None:
        super().__init__(0)

    def throttled(self, wait: float) -> None:
        self.gap = min(max(self.gap * 1.5, 0.02), 1.0)
        self.pause(wait)

    def answered(self) -> None:
        self.gap = self.gap * 0.95 if self.gap > 0.002 else 0
