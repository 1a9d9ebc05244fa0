"""Has our workers poll for one request, from the moment that it is sent until it is answered."""

import asyncio
import math
from collections.abc import Awaitable, Iterator
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace

from .. import codes
from ..cases.overlay import horde_of, models_of
from ..history import Answered, History, HungUp, MarkerFailed, MarkerQueued, PollLost, Queued, of_kind
from ..horde.watch import Watch
from ..judge import routing
from ..judge.body import native_job_id
from ..judge.exceptions import Inconclusive
from ..net.messages import Loss, Response
from ..net.throttle import now
from ..observation import Observation, Outcome
from .jobs import JobRunner
from .markers import Markers
from .poller import Poller
from .tracking import TrackedRequest
from .worker import Worker

PATIENCE = 3  # Seconds, beyond the usual delay, for a job to reach a worker that may take it.
MAX_MARKERS = 6  # For one request. Each comes three times as late as the one before.
_FIRST_PAUSE = 0.05  # Seconds before the first poll. Each later pause is twice as long,
_LONGEST_PAUSE = 2  # up to this.
_PAUSE_FOR_REFUSAL = 0.3  # A request that should make no job is usually answered by then, and needs no poll.


@dataclass(frozen=True)
class Polling:
    """The parts of the pool that a watch works with."""

    history: History
    workers: list[Worker]
    poller: Poller
    jobs: JobRunner
    markers: Markers

    def admission_time(self) -> float:
        """Return about how many seconds this front takes to bring a request to its backend."""
        capped = [answer for answer in self.history.all(Answered) if answer.code == codes.CAP]
        seconds = [answer.answered_at - answer.sent_at for answer in capped]
        return max([self.markers.usual_delay, *seconds])


class PolledWatch(Watch):
    """Decides who polls when. It draws no conclusion: `judge.routing` reads the history afterwards."""

    keeps_observation = True

    def __init__(self, request: TrackedRequest, polling: Polling, turn: AsyncExitStack) -> None:
        """If the plan needs the poller's turn from the start, `turn` holds it, and closing `turn` gives it up."""
        super().__init__(request.call, request.token)
        self._request = request
        self._plan = request.plan
        self._polling = polling
        self._history = polling.history
        self._poller = polling.poller
        self._turn = turn
        self._position = 0  # The history's length when the request was sent.
        self._sent_at = 0.0
        self._headers: Response | None = None
        self._hung_up = False
        self._response: asyncio.Future[Response]

        self._first = [worker for worker in polling.workers if worker.id in self._plan.first]
        of_its_model = [worker for worker in polling.workers if worker.model in models_of(request.call.body)]
        others = [worker for worker in of_its_model or polling.workers if worker not in self._first]
        self._others = sorted(others, key=lambda worker: worker.role.slow)  # The slow worker takes seconds for a job.

    def on_headers(self, response: Response) -> None:
        self._headers = response

    async def wait_for(self, sending: Awaitable[Response]) -> Response:
        self._position = len(self._history)
        self._sent_at = now()
        self._response = asyncio.ensure_future(sending)
        try:
            if self.call.endpoint.is_backend:
                return await self._poll_for_native_job()
            return await self._poll_until_answered()
        finally:
            self._response.cancel()
            self._request.client_has_left.set()
            await self._turn.aclose()

    def read_answer(self, observation: Observation) -> Observation:
        observation = replace(observation, document=observation.document | {"request": self._request.original.body})
        return routing.as_abandoned(observation) if self._hung_up else observation

    async def complete(self, observation: Observation) -> Observation:
        was_unserved = self._plan.expects_job and observation.outcome is Outcome.UNSERVED
        must_find_no_more_jobs = self._plan.counts_jobs or was_unserved
        if must_find_no_more_jobs:
            async with self._poller.turn:
                await self._poller.drain(self._first + self._others)
        await self._polling.jobs.wait_for(self.token)

        self._request.was_served = observation.outcome is Outcome.SERVED
        observation = routing.add_workers_side(observation, self._history.since(self._position), self.token, self._plan)
        if must_find_no_more_jobs:
            observation = replace(observation, events_seen=len(self._history.about(self.token)))
        return observation

    async def _poll_for_native_job(self) -> Response:
        """The native route answers at once with the job's id. Poll until a worker has answered that job."""
        response = await self._response
        if not (self._plan.expects_job and native_job_id(response)):
            return response
        self._history.append(Queued(self.token))
        if self._first:
            await self._offer(self._first + self._first)
        await self._turn.aclose()
        deadline = now() + PATIENCE
        pauses = _pauses(_FIRST_PAUSE)
        self._request.client_has_left.set()  # There is no connection left to hang up.
        while now() < deadline:
            await self._polling.jobs.wait_for(self.token)
            if routing.is_done(self._history.since(self._position), self.token):
                break
            hand_outs = self._request.hand_outs
            await self._offer_to_everyone()
            if self._request.hand_outs > hand_outs:
                deadline = now() + PATIENCE
            else:
                await asyncio.sleep(next(pauses))
        return response

    async def _poll_until_answered(self) -> Response:
        if self._plan.abandon == "queued":
            return await self._hang_up_while_queued()
        if self._first and self._others:
            await self._offer_in_order()
        if self._plan.abandon == "taken":
            return await self._hang_up_once_taken()
        await self._turn.aclose()

        # Polling goes on after a hand-out: the worker may fault the job, or the front may be waiting for a second one.
        pauses = _pauses(_FIRST_PAUSE if self._plan.expects_job else _PAUSE_FOR_REFUSAL)
        while not self._response.done():
            if self._job_seems_lost():
                return Response(loss=Loss.CUT_OFF, problem=routing.POLL_LOST)
            await self._polling.jobs.wait_for(self.token)
            await self._wait_for_answer(next(pauses))
            if not self._response.done():
                await self._offer_to_everyone()
        return self._response.result()

    async def _offer_in_order(self) -> None:
        """Let only those who go first poll, until a marker shows that they were passed over. See `markers`."""
        markers = self._polling.markers
        candidates = self._marker_workers()
        delay = markers.usual_delay + (PATIENCE if self._plan.first_should_take else 0)
        for too_early in range(MAX_MARKERS):  # How many markers have come before the request.
            await self._keep_offering(self._first, until=self._sent_at + delay)
            waited = now() - self._sent_at
            if self._is_waiting():
                try:
                    await self._offer_behind_marker(candidates[too_early % len(candidates)])
                except Inconclusive as error:
                    self._history.append(MarkerFailed(self.token, error.reason))
                    return
            if not self._is_waiting():
                if too_early and self._request.hand_outs:
                    markers.note_delay(waited)
                return
            delay = 3 * (now() - self._sent_at)

    async def _keep_offering(self, workers: list[Worker], until: float) -> None:
        pauses = _pauses(_FIRST_PAUSE)
        while self._is_waiting() and now() < until:
            await self._wait_for_answer(min(next(pauses), until - now()))
            if self._is_waiting():
                await self._offer(workers)

    async def _offer_behind_marker(self, worker: Worker) -> None:
        marker = await self._polling.markers.queue(worker, behind=self.call)
        self._history.append(MarkerQueued(self.token, marker.token, worker.id))
        # Those who go first poll twice, since a backend passes over a job that someone else's poll has locked.
        await self._poller.offer([*self._first, *self._first, worker], [self.token, marker.token])
        await self._polling.markers.cancel(marker)

    def _marker_workers(self) -> list[Worker]:
        """Return the workers to pin a marker to: those that should be able to take the request."""
        options = horde_of(self.call.body)
        allowed = self._others
        if isinstance(options.get("only"), list):
            allowed = [worker for worker in allowed if worker.id in options["only"]]
        if isinstance(options.get("ignore"), list):
            allowed = [worker for worker in allowed if worker.id not in options["ignore"]]
        return allowed or self._others

    async def _offer_to_everyone(self) -> None:
        async with self._poller.turn:
            is_answered = self._response.done() and not self.call.endpoint.is_backend
            is_held = self._polling.jobs.tasks_for(self.token)  # Another request's poll may have taken it.
            if not (is_answered or is_held):
                await self._offer(self._first + self._others)

    async def _offer(self, workers: list[Worker]) -> None:
        await self._poller.offer(workers, [self.token])

    async def _hang_up_while_queued(self) -> Response:
        """Nobody polls meanwhile. A stream's headers say that it is queued; any other request is given ample time."""
        deadline = now() + 1 + 3 * self._polling.admission_time()
        while not (self._response.done() or self._headers) and now() < deadline:
            await self._wait_for_answer(_FIRST_PAUSE)
        await self._wait_for_answer(_FIRST_PAUSE)  # The headers may be those of a refusal, whose body follows at once.
        return await self._hang_up()

    async def _hang_up_once_taken(self) -> Response:
        """The worker that takes the job waits until the client has left."""
        await self._keep_offering(self._first + self._others, until=math.inf)
        await self._turn.aclose()
        return await self._hang_up()

    async def _hang_up(self) -> Response:
        if self._response.done():
            return self._response.result()
        self._response.cancel()
        await asyncio.wait([self._response])
        self._hung_up = True
        self._history.append(HungUp(self.token))
        await asyncio.sleep(1 + 3 * self._polling.admission_time())  # For the front to cancel the job.
        return self._headers or Response()

    async def _wait_for_answer(self, seconds: float) -> None:
        await asyncio.wait([self._response], timeout=seconds)

    def _is_waiting(self) -> bool:
        """Return whether the request is open, and its job has yet to be taken."""
        return not (self._response.done() or self._request.hand_outs or self._job_seems_lost())

    def _job_seems_lost(self) -> bool:
        """Return whether a lost poll seems to have taken the job. The front would then wait minutes for its reply."""
        if not self._plan.expects_job or self._request.hand_outs:
            return False
        if not of_kind(PollLost, self._history.since(self._position)):
            return False
        return now() - self._sent_at > PATIENCE + 3 * self._polling.admission_time()


def _pauses(first: float) -> Iterator[float]:
    pause = first
    while True:
        yield pause
        pause = min(2 * pause, _LONGEST_PAUSE)
