"""How the client lets someone watch its requests from the other end. By default nobody does."""

from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from itertools import count

from ..contract.calls import Call, PollPlan
from ..contract.messages import HttpResponse
from ..judge.answer import Answer


class Watch:
    """One try of one request. The client calls the methods in the order that they stand here."""

    keeps_answer = False  # Whether the history must keep the answer, even if it claims no job.

    def __init__(self, call: Call, token: str) -> None:
        self.call = call  # What the client is to send.
        self.token = token

    def on_headers(self, response: HttpResponse) -> None:
        """Take note that the response has begun."""

    async def wait_for(self, sending: Awaitable[HttpResponse]) -> HttpResponse:
        return await sending

    def read_answer(self, answer: Answer) -> Answer:
        """Return the answer as it is to go into the history."""
        return answer

    async def complete(self, answer: Answer) -> Answer:
        """Return the answer with whatever was seen at the other end."""
        return answer


class Watcher:
    """Gives each request its `Watch`."""

    def __init__(self) -> None:
        self._numbers = count()

    async def look_for_hidden_jobs(self, jobs_left: int) -> None:
        """Find the jobs that answers have denied, before they could add up to more than `jobs_left`."""

    @asynccontextmanager
    async def watch(self, call: Call, plan: PollPlan) -> AsyncIterator[Watch]:
        yield Watch(call, token=str(next(self._numbers)))
