"""Has our workers poll for one request, from the moment that it is sent until it is answered."""

import asyncio
import math
import statistics
from collections.abc import Awaitable, Iterator
from contextlib import AsyncExitStack
from dataclasses import dataclass, field, replace
from itertools import cycle, islice

from ..contract import codes
from ..contract.bodies import horde_of, models_of
from ..contract.endpoints import FRONT
from ..contract.messages import HttpResponse, Loss
from ..contract.paths import value_at
from ..front.client import Client
from ..front.throttle import now
from ..front.watch import Watch
from ..judge import routing
from ..judge.answer import Answer, Outcome
from ..judge.body import native_job_id
from ..judge.exceptions import Inconclusive
from ..judge.history import Answered, HeldBack, HungUp, MarkerFailed, MarkerQueued, PollLost, Queued, of_kind
from .jobs import JobRunner
from .markers import Markers
from .poller import Poller
from .tracking import TrackedRequest
from .worker import Worker

PATIENCE = 3  # Seconds, beyond the usual delay, for a job to reach a worker that may take it.
MAX_MARKERS = 8  # For one request.
_TIME_TO_ANSWER = 20  # Seconds, once a job is over. Without Redis, upstream looks at a job every 15 s.
_RETRY_LOCK_SECONDS = 6  # About how long other requests may wait while a job is given back and taken again.
_FIRST_PAUSE = 0.05  # Seconds before the first poll. Each later pause is twice as long,
_LONGEST_PAUSE = 2  # up to this.
_PAUSE_FOR_REFUSAL = 0.3  # A request that should make no job is usually answered by then, and needs no poll.


@dataclass(frozen=True)
class Polling:
    """The parts of the pool that a watch works with."""

    client: Client
    workers: list[Worker]
    poller: Poller
    jobs: JobRunner
    markers: Markers
    answer_delays: list[float] = field(default_factory=list)  # Seconds from a worker's reply to the client's answer.

    def admission_time(self) -> float:
        """Return about how many seconds this front takes to bring a request to its backend.

        A request that the kudos cap halts goes to the backend and straight back, so its time is a good guess.
        """
        capped = [answer for answer in self.client.history.all(Answered) if answer.meaning == codes.CAP]
        seconds = [answer.answered_at - answer.sent_at for answer in capped]
        base = self.client.base_answers.get(FRONT)
        if base and base.halted_by_guard and base.code != codes.CAP:  # The history knows only upstream's code.
            seconds = [base.transcript.seconds]
        return max(self.markers.usual_delay, statistics.median(seconds or [0]))

    def ample_time(self) -> float:
        """Return the seconds within which this front has surely queued a request, or cancelled one."""
        return 1 + 3 * self.admission_time()

    def time_to_answer(self) -> float:
        """Return the seconds within which this front surely answers once a job is over, if it ever does."""
        return _TIME_TO_ANSWER + 2 * max(self.answer_delays, default=5)


class PolledWatch(Watch):
    """Decides who polls when. It draws no conclusion: `judge.routing` reads the history afterwards."""

    keeps_answer = True

    def __init__(self, request: TrackedRequest, polling: Polling, held_lock: AsyncExitStack) -> None:
        """`held_lock` holds the poller's lock if the plan needs that from the start, and is otherwise empty."""
        super().__init__(request.call, request.token)
        self._request = request
        self._plan = request.plan
        self._polling = polling
        self._history = polling.client.history
        self._poller = polling.poller
        self._held_lock = held_lock
        self._position = 0  # The history's length when the request was sent.
        self._sent_at = 0.0
        self._others_polled_at = 0.0  # When a worker that is not among the first last polled for it.
        self._headers: HttpResponse | None = None
        self._hung_up = False
        self._was_left_hanging = False
        self._a_marker_came_too_early = False
        self._response: asyncio.Future[HttpResponse]

        self._first = [worker for worker in polling.workers if worker.id in self._plan.first]
        self._first_twice = self._first * 2  # A poll can miss a job that another poll has locked, so try twice.
        of_its_model = [worker for worker in polling.workers if worker.model in models_of(request.call.body)]
        others = [worker for worker in of_its_model or polling.workers if worker not in self._first]
        self._others = sorted(others, key=lambda worker: worker.role.slow)  # The slow worker takes seconds for a job.

    def on_headers(self, response: HttpResponse) -> None:
        self._headers = response

    async def wait_for(self, sending: Awaitable[HttpResponse]) -> HttpResponse:
        self._position = len(self._history)
        self._sent_at = now()
        self._others_polled_at = now()
        self._response = asyncio.ensure_future(sending)
        try:
            if self.call.endpoint.is_backend:
                return await self._poll_for_native_job()
            return await self._poll_until_answered()
        finally:
            self._response.cancel()
            self._request.client_has_left.set()
            await self._let_others_poll()

    def read_answer(self, answer: Answer) -> Answer:
        message = value_at(answer.document, "reply.choices.0.message")
        answer = replace(
            answer,
            document=answer.document | {"request": self._request.original.body},
            pool=tuple(worker.facts() for worker in self._polling.workers),
            received=message if isinstance(message, dict) else {},
        )
        if self._hung_up:
            return routing.as_abandoned(answer)
        if self._was_left_hanging:
            return replace(answer, outcome=Outcome.HUNG, problem="")
        return routing.as_workers_saw_it(answer, self._history.since(self._position), self.token, self._plan)

    async def complete(self, answer: Answer) -> Answer:
        may_be_unserved = answer.outcome is Outcome.UNSERVED or (answer.is_in_own_words and not self._request.hand_outs)
        must_find_no_more_jobs = self._plan.counts_jobs or (self._plan.expects_job and may_be_unserved)
        if must_find_no_more_jobs:
            async with self._poller.lock:
                await self._poller.drain(self._first + self._others)
        await self._polling.jobs.wait_for(self.token)

        if self._a_marker_came_too_early and self._request.first_handed_out_at:
            self._polling.markers.note_delay(self._request.first_handed_out_at - self._sent_at)
        self._request.was_served = answer.outcome is Outcome.SERVED
        if self._request.was_served and self._request.let_go_at and not self.call.endpoint.is_backend:
            self._polling.answer_delays.append(self._sent_at + answer.transcript.seconds - self._request.let_go_at)
        answer = routing.add_workers_side(answer, self._history.since(self._position), self.token, self._plan)
        if must_find_no_more_jobs:
            answer = replace(answer, events_seen=len(self._history.about(self.token)))
        return answer

    async def _poll_for_native_job(self) -> HttpResponse:
        """The native route answers at once with the job's id. Poll until a worker has answered that job."""
        response = await self._response
        if not (self._plan.expects_job and native_job_id(response)):
            return response
        self._history.append(Queued(self.token))
        if self._first:
            await self._offer(self._first_twice)
        await self._let_others_poll()
        deadline = now() + PATIENCE
        pauses = _pauses(_FIRST_PAUSE)
        self._request.client_has_left.set()  # There is no connection left to hang up.
        while now() < deadline:
            await self._polling.jobs.wait_for(self.token)
            if routing.is_taken(self._history.since(self._position), self.token):
                break
            hand_outs = self._request.hand_outs
            await self._offer_to_everyone()
            if self._request.hand_outs > hand_outs:
                deadline = now() + PATIENCE
            else:
                await asyncio.sleep(next(pauses))
        return response

    async def _poll_until_answered(self) -> HttpResponse:
        if self._plan.abandon == "queued":
            return await self._hang_up_while_queued()
        if self._first and self._others:
            await self._offer_in_order()
        if self._plan.abandon == "taken":  # Its worker waits for the hang-up, so nothing may wait for the worker first.
            return await self._hang_up_once_taken()
        if self._first and self._plan.gives_job_back:
            await self._offer_each_try_in_order()
        if self._plan.excludes_everyone:
            # A front may give such a job up within moments, so the first rounds must not wait for other requests.
            await self._keep_offering(self._others, until=self._sent_at + 3 * self._polling.admission_time())
        await self._let_others_poll()

        # Polling goes on after a hand-out: the worker may fault the job, or the front may be waiting for a second one.
        pauses = _pauses(_FIRST_PAUSE if self._plan.expects_job else _PAUSE_FOR_REFUSAL)
        while not self._response.done():
            if self._job_seems_lost():
                return HttpResponse(loss=Loss.CUT_OFF, problem=routing.POLL_LOST)
            await self._polling.jobs.wait_for(self.token)
            await self._wait_for_answer(next(pauses))
            if not self._response.done():
                await self._offer_to_everyone()
            if self._is_left_hanging():
                return self._stop_waiting()
        if self._others_were_held_back():
            self._history.append(HeldBack(self.token))
        return self._response.result()

    async def _offer_in_order(self) -> None:
        """Let only the plan's `first` workers poll, until a marker shows that they were passed over. See `markers`.

        If no marker shows it, this returns with the job still waiting. Anyone may then take it, and the judge finds
        that nothing was shown.
        """
        head_start = PATIENCE if self._plan.first_are_preferred else 0
        next_marker_at = self._sent_at + self._polling.admission_time() + self._polling.markers.extra_delay + head_start
        markers_sent = 0
        # If one worker cannot take the request for a reason that we do not know, the next one may.
        for worker in islice(cycle(self._marker_workers()), MAX_MARKERS):
            await self._keep_offering(self._first, until=next_marker_at)
            if not self._is_waiting():
                break
            try:
                await self._offer_behind_marker(worker)
            except Inconclusive as error:
                self._history.append(MarkerFailed(self.token, error.reason))
                return
            markers_sent += 1
            self._others_polled_at = now()
            next_marker_at = now() + min(now() - self._sent_at, _LONGEST_PAUSE)

        self._a_marker_came_too_early = markers_sent > 1

    async def _offer_each_try_in_order(self) -> None:
        """Offer a job that was given back to the `first` workers before the others.

        The caller holds the poller's lock, so that another request's poll cannot take the job out of turn.
        """
        deadline = now() + _RETRY_LOCK_SECONDS
        pauses = _pauses(_FIRST_PAUSE)
        while not self._response.done() and now() < deadline:
            await self._polling.jobs.wait_for(self.token)
            await self._wait_for_answer(next(pauses))
            if not self._response.done():
                self._others_polled_at = now()
                await self._offer(self._first_twice + self._others)

    async def _keep_offering(self, workers: list[Worker], until: float) -> None:
        pauses = _pauses(_FIRST_PAUSE)
        while self._is_waiting() and now() < until:
            await self._wait_for_answer(min(next(pauses), until - now()))
            if self._is_waiting():
                await self._offer(workers)

    async def _offer_behind_marker(self, worker: Worker) -> None:
        marker = await self._polling.markers.queue(worker, behind=self.call)
        self._history.append(MarkerQueued(self.token, marker.token, worker.id))
        taken = await self._poller.offer([*self._first_twice, worker], [self.token, marker.token])
        if taken and taken.token == marker.token:
            await self._see_if_overtaken(worker)
        await self._polling.markers.cancel(marker)

    async def _see_if_overtaken(self, worker: Worker) -> None:
        """Poll once more. A try that was overtaken shows nothing, so its worker must not fault the job for it."""
        self._request.follows_script = False
        await self._offer([worker])
        if self._request.hand_outs:
            self._polling.markers.note_overtaken()
        else:
            self._request.follows_script = True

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
        async with self._poller.lock:
            is_answered = self._response.done() and not self.call.endpoint.is_backend
            is_held = self._polling.jobs.tasks_for(self.token)  # Another request's poll may have taken it.
            if not (is_answered or is_held):
                self._others_polled_at = now()
                await self._offer(self._first + self._others)

    async def _offer(self, workers: list[Worker]) -> None:
        await self._poller.offer(workers, [self.token])

    async def _hang_up_while_queued(self) -> HttpResponse:
        """Nobody polls meanwhile. A stream's headers say that it is queued; any other request is given ample time."""
        deadline = now() + self._polling.ample_time()
        while not (self._response.done() or self._headers) and now() < deadline:
            await self._wait_for_answer(_FIRST_PAUSE)
        await self._wait_for_answer(_FIRST_PAUSE)  # The headers may be those of a refusal, whose body follows at once.
        return await self._hang_up()

    async def _hang_up_once_taken(self) -> HttpResponse:
        """The worker that takes the job waits until the client has left."""
        await self._keep_offering(self._first + self._others, until=math.inf)
        await self._let_others_poll()
        return await self._hang_up()

    async def _hang_up(self) -> HttpResponse:
        if self._response.done():
            return self._response.result()
        self._response.cancel()
        await asyncio.wait([self._response])
        self._hung_up = True
        self._history.append(HungUp(self.token))
        await asyncio.sleep(self._polling.ample_time())  # For the front to cancel the job.
        return self._headers or HttpResponse()

    async def _let_others_poll(self) -> None:
        """Release the poller's lock, if this request has held it from the start."""
        await self._held_lock.aclose()

    async def _wait_for_answer(self, seconds: float) -> None:
        await asyncio.wait([self._response], timeout=seconds)

    def _is_waiting(self) -> bool:
        """Return whether the request is open, and its job has yet to be taken."""
        return not (self._response.done() or self._request.hand_outs or self._job_seems_lost())

    def _others_were_held_back(self) -> bool:
        """Return whether waiting for a marker, or for the lock, may be why no eligible worker took the job."""
        if self._request.hand_outs or self._plan.excludes_everyone or not self._plan.expects_job:
            return False
        answered_at = self._sent_at + self._response.result().seconds
        polled_near_the_end = self._others_polled_at > answered_at - PATIENCE
        polled_once_surely_queued = self._others_polled_at > self._sent_at + self._polling.ample_time()
        return not (polled_near_the_end or polled_once_surely_queued)

    def _is_left_hanging(self) -> bool:
        """Return whether the job was answered or given back long ago, and has not come again."""
        let_go_at = self._request.let_go_at
        if self._response.done() or let_go_at is None or self._polling.jobs.tasks_for(self.token):
            return False
        return now() - let_go_at > self._polling.time_to_answer()

    def _stop_waiting(self) -> HttpResponse:
        self._was_left_hanging = True
        problem = f"no whole answer {self._polling.time_to_answer():.0f} s after our workers were done with the job"
        return HttpResponse(loss=Loss.CUT_OFF, problem=problem, seconds=now() - self._sent_at)

    def _job_seems_lost(self) -> bool:
        """Return whether a lost poll seems to have taken the job. The front would then wait minutes for its reply."""
        events = self._history.since(self._position)
        if not (self._plan.expects_job and of_kind(PollLost, events)):
            return False
        is_overdue = now() - self._sent_at > PATIENCE + self._polling.ample_time()
        return is_overdue and not routing.is_taken(events, self.token)


def _pauses(first: float) -> Iterator[float]:
    pause = first
    while True:
        yield pause
        pause = min(2 * pause, _LONGEST_PAUSE)
