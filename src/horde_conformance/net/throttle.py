"""Spacing between requests. All time is the event loop's, so a test can bring its own clock."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from email.utils import parsedate_to_datetime


def now() -> float:
    return asyncio.get_running_loop().time()


def retry_after(headers: dict[str, str]) -> float:
    """The seconds that a server asks for; 0 if it names none."""
    value = headers.get("retry-after", "")
    try:
        return (
            float(value)
            if value.replace(".", "", 1).isdecimal()
            else parsedate_to_datetime(value).timestamp() - time.time()
        )
    except (ValueError, OverflowError):
        return 0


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
            while (wait := self._next - now()) > 1e-6:
                await asyncio.sleep(wait)
            yield
            self.pause(self.gap)

    def pause(self, seconds: float) -> None:
        self._next = max(self._next, now() + seconds)

    def charge(self) -> None:
        """Count a request that went without a turn."""
        self._next = max(self._next, now()) + self.gap


class Backoff(Pacer):
    """Has no gap until the target throttles; then it widens quickly and narrows slowly."""

    ROUNDS = 5  # Of throttling in a row, before the target counts as closed.

    def __init__(self) -> None:
        super().__init__(0)
        self._rounds = 0
        self._round_began = float("-inf")

    def throttled(self, wait: float, sent_at: float) -> bool:
        """Hold every request back, and tell whether to go on. Requests that flew together are one round."""
        if sent_at > self._round_began:
            self._rounds, self._round_began = self._rounds + 1, now()
            self.gap = min(max(self.gap * 2, 0.05), 1.0)
        self.pause(max(wait, 0.25 * 2.0**self._rounds))
        return self._rounds < self.ROUNDS

    def answered(self) -> None:
        self._rounds = 0
        self.gap = self.gap * 0.996 if self.gap > 0.01 else 0


class Window:
    """Lets at most `allowed` requests leave in any span of `seconds`."""

    def __init__(self, allowed: int, seconds: float) -> None:
        self._seconds = seconds
        self._times = deque([float("-inf")], maxlen=allowed)

    async def enter(self) -> None:
        full = len(self._times) == self._times.maxlen
        self._times.append(leaves := max(now(), self._times[0] + self._seconds) if full else now())
        await asyncio.sleep(leaves - now())
