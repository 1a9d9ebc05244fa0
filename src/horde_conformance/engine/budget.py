"""The job budget. On a broken front any request can become a job, so each holds a place until it is answered."""

import asyncio

from ..text import count
from .codes import BACKEND_CODES, VALIDATION_CODES
from .findings import BudgetSpent
from .reply import Kind, Reply


class Budget:
    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.created = 0
        self.uncertain = 0
        self._held = 0
        self._native_jobs: set[str] = set()
        self._settled = asyncio.Event()

    async def hold(self) -> None:
        while self.created + self.uncertain + self._held >= self.limit:
            if not self._held:
                raise BudgetSpent(
                    f"the budget of {count(self.limit, 'job')} is spent, and any chat request could become one; "
                    "raise --max-jobs"
                )
            self._settled.clear()
            await self._settled.wait()
        self._held += 1

    def settle(self, reply: Reply | None) -> None:
        """Give up a place; None is a request that was abandoned in flight."""
        self._held -= 1
        self._settled.set()
        created = None if reply is None else created_job(reply)
        if reply and (job := reply.native_job):
            created = job not in self._native_jobs
            self._native_jobs.add(job)
        self.created += created is True
        self.uncertain += created is None


def created_job(reply: Reply) -> bool | None:
    """None where the answer does not tell."""
    if not reply.delivered or not reply.request.may_create_job:
        return False
    if reply.nobody or reply.code == "ChatRequestTimeout":
        return True
    if reply.kind is Kind.SERVED:
        data = reply.data if isinstance(reply.data, dict) else {}
        if data.get("choices") or reply.native_job:
            return True
        return False if reply.request.route == "native" and "kudos" in data and reply.status == 200 else None
    if reply.code in VALIDATION_CODES | BACKEND_CODES or reply.kind is Kind.REFUSED:
        return False
    if reply.kind is Kind.CRASHED and reply.request.malformed:
        return False  # The parser crashed.
    if reply.throttled:
        return None if reply.headers.get("x-should-retry") == "false" else False
    if reply.status == 503 and reply.headers.get("x-should-retry") == "true":
        return False
    return False if reply.status and 300 <= reply.status < 500 and reply.status != 408 else None
