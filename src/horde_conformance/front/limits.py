"""The limits on a run's traffic: what a request waits for before it leaves, and how long the clean-up may take."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from enum import Enum, auto

from ..config.settings import Settings
from ..contract.calls import Call
from ..judge.answer import Answer
from .throttle import Backoff, Pacer

_TIME_TO_GET_A_SLOT = 0.2  # Seconds.
# Seconds for retiring workers and cancelling jobs. After a signal, whoever sent it may soon kill the process.
CLEAN_UP = 30
CLEAN_UP_WHEN_INTERRUPTED = 3.5
_CLEAN_UP_REQUESTS = 30  # Three for each of nine workers, and a few cancellations.
_LONGEST_CLEAN_UP = 120


class Purpose(Enum):
    """How far a conforming front takes a request. That decides its pace and its timeout."""

    FRONT = auto()  # The front answers by itself, so there is no need to pace.
    BACKEND = auto()  # It reaches the backend, which has a rate limit.
    JOB = auto()  # It waits for a worker, too.
    BURST = auto()  # It is one of several that must go at once, outside the pace and the concurrency.
    URGENT = auto()  # An open request may be waiting for it, so it keeps the pace but goes before all others.


class Limits:
    """The run's pace (`--rate`), its ceiling (`--max-rate`), its `--concurrency`, and its back-off from a 429."""

    def __init__(self, settings: Settings) -> None:
        self.backoff = Backoff()
        self.pace = Pacer(1 / settings.rate if settings.rate else 0)
        self.ceiling = ceiling_of(settings)
        self._settings = settings
        self._slots = asyncio.Semaphore(settings.concurrency)

    @asynccontextmanager
    async def turn(self, call: Call, purpose: Purpose, until_answered: AsyncExitStack) -> AsyncIterator[None]:
        """Wait until `call` may leave, which it does as the block ends. Its slot is held by `until_answered`."""
        is_paced = self.pace.gap > 0 and _is_paced(call, purpose)
        if purpose is Purpose.URGENT:
            if is_paced:
                await self.pace.jump_queue()
            if call.may_create_job:  # A cancellation does not wait out a back-off, which may outlast the run.
                await self.backoff.jump_queue()
            yield
            await self.ceiling.wait_for_turn()
            return
        async with AsyncExitStack() as turns:
            if is_paced:
                await turns.enter_async_context(self.pace.head_of_queue())
                # It asks for its slot early, or a crowd of unpaced requests would add to every gap.
                await self.pace.wait_for_gap(early_by=_TIME_TO_GET_A_SLOT)
            if purpose is not Purpose.BURST:
                await until_answered.enter_async_context(self._slots)
            if is_paced:
                await self.pace.wait_for_gap()
            await turns.enter_async_context(self.backoff.turn())
            yield
            if is_paced:
                await self.pace.wait_for_gap()  # An urgent request may have jumped the queue in the meantime.
            await self.ceiling.wait_for_turn()

    def option_that_holds_back(self) -> str:
        """Return the option that a request is waiting for at this moment, such as "--rate 1.4", or nothing."""
        if self.ceiling.is_holding_back:
            return f"--max-rate {self._settings.max_rate:g}"
        return f"--rate {self._settings.rate:g}" if self.pace.is_holding_back else ""

    async def take_turns(self, turns: int) -> None:
        """Let so many turns of the pace go by unused."""
        for _ in range(turns):
            await self.pace.jump_queue()

    def charge_if_unpaced(self, call: Call, purpose: Purpose, answer: Answer) -> None:
        """Count a request against the pace afterwards, if it went unpaced and reached the backend all the same."""
        if answer.reached_backend and call.may_create_job and not _is_paced(call, purpose):
            self.pace.charge()


def ceiling_of(settings: Settings) -> Pacer:
    """Return the pacer that keeps all requests to --max-rate."""
    return Pacer(1 / settings.max_rate if settings.max_rate else 0)


def extra_seconds_for_clean_up(settings: Settings) -> float:
    """Return how much longer the clean-up may take, because it too keeps to --max-rate."""
    if not settings.max_rate:
        return 0
    return min(_CLEAN_UP_REQUESTS / settings.max_rate, _LONGEST_CLEAN_UP)


def _is_paced(call: Call, purpose: Purpose) -> bool:
    reaches_backend = purpose in (Purpose.BACKEND, Purpose.JOB) or call.endpoint.is_backend
    return call.may_create_job and reaches_backend
