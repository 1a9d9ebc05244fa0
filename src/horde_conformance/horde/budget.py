"""The job budget. On a broken front any request can become a job, so each holds a place until it is answered."""

import asyncio

from ..judge.exceptions import BudgetSpent
from ..observation import Job
from ..text import count


class Budget:
    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.created = 0
        self.uncertain = 0
        self._held = 0
        self._settled = asyncio.Event()

    @property
    def left(self) -> int:
        return self.limit - self.created - self.uncertain - self._held

    async def hold(self) -> None:
        while self.left < 1:
            if not self._held:
                spent = f"the budget of {count(self.limit, 'job')} is spent"
                unsure = f" ({self.uncertain} by errors that may hide a job)" if self.uncertain else ""
                raise BudgetSpent(f"{spent}{unsure}, and any chat request could become one; raise --max-jobs")
            self._settled.clear()
            await self._settled.wait()
        self._held += 1

    def settle(self, job: Job) -> None:
        self._held -= 1
        self.created += job is Job.YES
        self.uncertain += job is Job.PERHAPS
        self._settled.set()
