"""The job budget, as read from the history.

On a broken front any request can become a job. So every chat request counts against `--max-jobs` until its answer
shows that it made none, and it counts again if one of our workers is handed it after all.
"""

import asyncio

from ..judge.exceptions import BudgetSpent
from ..judge.history import History, RequestEvent
from ..judge.jobs import JobCount, count_jobs
from ..support.text import count


class Budget:
    def __init__(self, limit: int, history: History) -> None:
        self.limit = limit
        self._history = history
        self._events_read = 0
        self._by_token: dict[str, JobCount] = {}
        self._total = JobCount()
        self._an_answer_came = asyncio.Event()

    @property
    def spent(self) -> JobCount:
        """The jobs of the whole run. Only the tokens with new events are counted again."""
        new_events = self._history.since(self._events_read)
        self._events_read += len(new_events)
        for token in {event.token for event in new_events if isinstance(event, RequestEvent)}:
            before = self._by_token.get(token, JobCount())
            after = count_jobs(self._history.about(token))
            self._by_token[token] = after
            self._total = JobCount(
                created=self._total.created + after.created - before.created,
                uncertain=self._total.uncertain + after.uncertain - before.uncertain,
                unanswered=self._total.unanswered + after.unanswered - before.unanswered,
            )
        return self._total

    @property
    def left(self) -> int:
        return self.limit - sum(self.spent)

    async def wait_for_room(self) -> None:
        """Wait while open requests may yet free a place. Raise BudgetSpent if none is freed."""
        while self.left < 1 and self.spent.unanswered:
            self._an_answer_came.clear()
            await self._an_answer_came.wait()
        self.check_room()

    def wake_waiters(self) -> None:
        self._an_answer_came.set()

    def check_room(self) -> None:
        """Raise BudgetSpent unless one more request may be sent now."""
        if self.left >= 1:
            return
        reason = f"the budget of {count(self.limit, 'job')} is spent"
        if self.spent.uncertain:
            reason += f" ({self.spent.uncertain} by errors that may hide a job)"
        raise BudgetSpent(f"{reason}, and any chat request could become one; raise --max-jobs")
