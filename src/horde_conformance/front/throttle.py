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
    """Return the seconds that a Retry-After header asks for, as a number or a date. Return 0 if there is none."""
    value = headers.get("retry-after", "")
    is_number = value.replace(".", "", 1).isdecimal()
    try:
        if is_number:
            return float(value)
        return parsedate_to_datetime(value).timestamp() - time.time()
    except (ValueError, OverflowError):
        return 0


class Pacer:
    """Lets requests leave in turn, at least `gap` seconds apart."""

    def __init__(self, gap: float) -> None:
        self.gap = gap
        self.seconds_waited = 0.0  # For how long at least one request has been held back.
        self.is_holding_back = False
        self._waited_until = 0.0
        self._next_departure = 0.0
        self._queue = asyncio.Lock()

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """Wait for a turn. The request leaves as the block ends, so whatever else it waits for goes inside."""
        async with self.head_of_queue():
            await self.wait_for_gap()
            yield

    @asynccontextmanager
    async def head_of_queue(self) -> AsyncIterator[None]:
        """Like `turn`, but the block must wait for the gap by itself."""
        async with self._queue:
            yield
            self.pause(self.gap)

    async def wait_for_turn(self) -> None:
        """Like `turn`, for a request that waits for nothing else. Without a gap, nobody waits."""
        if self.gap:
            async with self.turn():
                return

    async def jump_queue(self) -> None:
        """Wait only for the gap, and leave before the requests that are waiting for a turn."""
        await self.wait_for_gap()
        self.pause(self.gap)

    def pause(self, seconds: float) -> None:
        """Let no request leave for this long."""
        self._next_departure = max(self._next_departure, now() + seconds)

    def charge(self) -> None:
        """Count a request that went without a turn."""
        self._next_departure = max(self._next_departure, now()) + self.gap

    async def wait_for_gap(self, early_by: float = 0) -> None:
        while self._next_departure - early_by - now() > 1e-6:
            await self.hold_back_until(self._next_departure - early_by)

    async def hold_back_until(self, moment: float) -> None:
        """Sleep, and count that time as spent on this pacer."""
        not_counted_yet = moment - max(now(), self._waited_until)  # Several requests may wait at once.
        self.seconds_waited += max(not_counted_yet, 0)
        self._waited_until = max(self._waited_until, moment)
        self.is_holding_back = True
        await asyncio.sleep(moment - now())
        self.is_holding_back = now() < self._waited_until - 1e-6


class Backoff(Pacer):
    """A pacer that has no gap until the target throttles us. The gap then widens quickly and narrows slowly."""

    MAX_ROUNDS = 5  # Of throttling in a row, before the target counts as closed.

    def __init__(self) -> None:
        super().__init__(0)
        self._rounds = 0
        self._round_began = float("-inf")

    @property
    def is_exhausted(self) -> bool:
        return self._rounds >= self.MAX_ROUNDS

    def throttled(self, wait: float, sent_at: float) -> None:
        """Hold every request back, and widen the gap. Requests that were under way together count as one round."""
        if sent_at > self._round_began:
            self._rounds += 1
            self._round_began = now()
            self.gap = min(max(self.gap * 2, 0.05), 1.0)
        self.pause(max(wait, 0.25 * 2.0**self._rounds))

    def answered(self) -> None:
        self._rounds = 0
        self.gap = self.gap * 0.996 if self.gap > 0.01 else 0


class Window:
    """Lets at most `allowed` requests leave in any span of `seconds`."""

    def __init__(self, allowed: int, seconds: float) -> None:
        self._seconds = seconds
        self._departures = deque[float](maxlen=allowed)

    async def enter(self) -> None:
        departure = now()
        if len(self._departures) == self._departures.maxlen:
            departure = max(departure, self._departures[0] + self._seconds)
        self._departures.append(departure)
        await asyncio.sleep(departure - now())
