"""Marker jobs, which show that a request is in the queue.

An excluded worker that polls before the front has queued the request gets nothing, whether or not the front honours
the exclusion. No answer tells when a request is queued, but the queue's order does. While the request is open, we
queue a small native job that only one eligible worker may take. Then the excluded workers poll, and then that one.
If it gets the request before the marker, the request is the older, and was in the queue during all of those polls.

If it gets the marker first, it polls once more. If that poll is empty, the request is not queued yet, and another
marker follows. If it brings the request, the marker has overtaken it: a job ranks by its sender's kudos, so any income
puts a later job first. Later markers would overtake it too, so its case begins again.
"""

import asyncio

from ..contract.calls import Call
from ..contract.endpoints import NATIVE
from ..front.client import Client
from ..front.limits import Purpose
from ..front.native_jobs import job_id_in, on_native_route
from ..judge.answer import Answer
from ..judge.exceptions import Inconclusive
from ..judge.history import PollLost
from .jobs import JobRunner
from .poller import Poller
from .worker import Worker

FIRST_DELAY = 0.1  # Seconds that a front is given to queue a request, until it has shown that it needs more.
ORDER_CHECKS = 5  # Tries of the check of the queue's order.
# A request that joins the queue just behind its marker looks overtaken too, and would do so on every try. So each time,
# the next of these is added to the delay. They go round, so that an account's income cannot make the delay grow.
_EXTRA_DELAYS = (0, 0.3, 1, 3)
_PAUSE_AFTER_TROUBLE = 3  # Seconds.
_ORDER_UNKNOWN = "the order of the backend's queue could not be checked"
_OUT_OF_ORDER = "the backend does not hand out jobs in the order that they came"


class Markers:
    """Queues and cancels markers. Its caller must hold the poller's lock."""

    def __init__(self, client: Client, poller: Poller, jobs: JobRunner) -> None:
        self._client = client
        self._poller = poller
        self._jobs = jobs
        self._delays = [FIRST_DELAY, FIRST_DELAY]
        self._times_overtaken = 0
        self._why_useless = _ORDER_UNKNOWN  # Empty once the queue is known to be in order.

    @property
    def usual_delay(self) -> float:
        """How long to wait before a marker: the second longest delay so far, so that one outlier slows nothing."""
        return sorted(self._delays)[-2]

    @property
    def extra_delay(self) -> float:
        return _EXTRA_DELAYS[self._times_overtaken % len(_EXTRA_DELAYS)]

    def note_overtaken(self) -> None:
        self._times_overtaken += 1

    def note_delay(self, seconds: float) -> None:
        """Take note that a request needed this long to join the queue."""
        self._delays.append(seconds)

    async def check_order(self, worker: Worker) -> None:
        """Find out whether the backend hands out the older of two jobs first. Until that is shown, no marker counts."""
        for _ in range(ORDER_CHECKS):
            try:
                older_came_first = await self._older_comes_first(worker)
            except Inconclusive as error:
                self._why_useless = error.reason
                await asyncio.sleep(_PAUSE_AFTER_TROUBLE)
                continue
            self._why_useless = "" if older_came_first else _OUT_OF_ORDER
            if older_came_first:  # Income may have reversed an earlier try.
                return

    async def queue(self, worker: Worker, behind: Call) -> Answer:
        """Queue a marker for `worker`, and return the backend's answer. Raise Inconclusive if that is not possible."""
        if self._why_useless:
            raise Inconclusive(self._why_useless)
        # Upstream orders an account's jobs by its balance when each came, and then by age. So the marker has the
        # request's key, and held jobs are submitted first: their pay could put a later request before the marker.
        await self._jobs.wait_for_all()
        return await self._submit(on_native_route(worker.pinned_request(), sender_of=behind))

    async def cancel(self, marker: Answer) -> None:
        await self._jobs.wait_for(marker.token)  # If the worker took the marker, it answers it first.
        await self._client.cancel_job_of(marker)

    async def _older_comes_first(self, worker: Worker) -> bool:
        await self._jobs.wait_for_all()
        history = self._client.history
        call = Call.chat(NATIVE, worker.pinned_request())
        markers: list[Answer] = []
        try:
            markers.append(await self._submit(call))
            markers.append(await self._submit(call))
            lost_before = len(history.all(PollLost))
            taken = await self._poller.offer([worker], [marker.token for marker in markers])
        finally:
            for marker in markers:
                await self.cancel(marker)
        if taken is None or len(history.all(PollLost)) > lost_before:
            raise Inconclusive(_ORDER_UNKNOWN)
        return taken.token == markers[0].token

    async def _submit(self, call: Call) -> Answer:
        answer = await self._client.send(call, Purpose.URGENT)
        if job_id_in(answer) is None:
            raise Inconclusive(f"the native route refused a small job that the case needs ({answer.summary})")
        return answer
