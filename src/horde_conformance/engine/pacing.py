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

    ROUNDS = 5  # Of throttling in a row, before the target counts as closed.

    def __init__(self) -> None:
        super().__init__(0)
        self._rounds = 0
        self._round_began = 0.0

    def throttled(self, wait: float, flight_time: float) -> bool:
        """Hold every request back, and tell whether to go on. Requests that flew together are one round."""
        if time.monotonic() - flight_time > self._round_began:
            self._rounds, self._round_began = self._rounds + 1, time.monotonic()
            self.gap = min(max(self.gap * 2, 0.05), 1.0)
        self.pause(max(wait, 0.25 * 2.0**self._rounds))
        return self._rounds < self.ROUNDS

    def answered(self) -> None:
        self._rounds = 0
        self.gap = self.gap * 0.95 if self.gap > 0.002 else 0
