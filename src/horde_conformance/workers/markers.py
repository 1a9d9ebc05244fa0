"""Marker jobs, which show that a request is in the queue.

An excluded worker that polls before the front has queued the request gets nothing, whether or not the front honours
the exclusion. No answer tells when a request is queued, but the queue's order does. While the request is open, we
queue a small native job that only one eligible worker may take. Then the excluded workers poll, and then that one.
If it gets the request before the marker, the request is the older, and was in the queue during all of those polls.
"""

from dataclasses import replace

from ..calls import Call
from ..endpoints import NATIVE
from ..horde.client import Client
from ..horde.limits import Purpose
from ..horde.native_jobs import job_id_in
from ..judge.exceptions import Inconclusive
from ..observation import Observation
from .jobs import JobRunner
from .poller import Poller
from .worker import Worker

FIRST_DELAY = 0.1  # Seconds that a front is given to queue a request, until it has shown that it needs more.
_OUT_OF_ORDER = "the backend does not hand out jobs in the order that they came"


class Markers:
    """Queues and cancels markers. Its caller must hold the poller's turn."""

    def __init__(self, client: Client, poller: Poller, jobs: JobRunner) -> None:
        self._client = client
        self._poller = poller
        self._jobs = jobs
        self._delays = [FIRST_DELAY, FIRST_DELAY]
        self._queue_is_out_of_order = False

    @property
    def usual_delay(self) -> float:
        """How long to wait before a marker: the second longest delay so far, so that one outlier slows nothing."""
        return sorted(self._delays)[-2]

    def note_delay(self, seconds: float) -> None:
        self._delays.append(seconds)

    async def check_order(self, worker: Worker) -> None:
        """Find out with two markers whether the backend hands out the older job first."""
        markers: list[Observation] = []
        try:
            markers.append(await self.queue(worker))
            markers.append(await self.queue(worker))
            taken = await self._poller.offer([worker], [marker.token for marker in markers])
            self._queue_is_out_of_order = taken is not None and taken.token == markers[1].token
        except Inconclusive:
            pass  # Each case that needs a marker will meet the same refusal, and report it.
        for marker in markers:
            await self.cancel(marker)

    async def queue(self, worker: Worker, behind: Call | None = None) -> Observation:
        """Queue a marker for `worker`, and return the backend's answer. Raise Inconclusive if that is not possible."""
        if self._queue_is_out_of_order:
            raise Inconclusive(_OUT_OF_ORDER)
        # Upstream orders an account's jobs by its balance when each came, and then by age. So the marker has the
        # request's key, and no worker may earn kudos until the round is over.
        await self._jobs.wait_for_all()
        call = Call.chat(NATIVE, worker.pinned_request())
        if behind:
            call = replace(call, key=behind.key, key_variable=behind.key_variable)
        answer = await self._client.send(call, Purpose.URGENT)
        if job_id_in(answer) is None:
            raise Inconclusive(f"the native route refused a marker job ({answer.summary})")
        return answer

    async def cancel(self, marker: Observation) -> None:
        await self._jobs.wait_for(marker.token)  # If the worker took the marker, it answers it first.
        await self._client.cancel_job_of(marker)
