"""The client that sends every case and control: within the limits and the budget, and again after transient trouble."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Container, Hashable
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from functools import partial

from ..config.settings import Settings
from ..contract.calls import NO_PLAN, Call, PollPlan
from ..contract.endpoints import FRONT, Endpoint
from ..contract.options import option
from ..judge.answer import Answer, JobCreated, Outcome, Transcript
from ..judge.classify import classify, is_throttled
from ..judge.exceptions import AbortRun, BudgetSpent
from ..judge.history import Answered, History, RequestSent
from ..support.tasks import SingleFlight
from . import retries
from .addressing import address
from .budget import JobBudget
from .limits import Limits, Purpose
from .native_jobs import NativeJobs, cancellation, job_id_in
from .throttle import now
from .transport import Transport
from .watch import Watch, Watcher

TIMEOUT = 30
JOB_TIMEOUT = 330  # A front waits 300 s for a worker,
STREAM_TIMEOUT = 630  # and 600 s in a stream.
KEY_NOW_DENIED = "access was denied to a key that was accepted before, as by a rate limit; try a lower --max-rate"

# Gets an answer, and a way to send its request again. Returns the tries that it took to understand the answer.
Examine = Callable[[Answer, Callable[[], Awaitable[Answer]]], Awaitable[list[Answer]]]


class Client:
    """Sends calls, and appends to the history each one that could become a job."""

    def __init__(self, settings: Settings, transport: Transport, max_jobs: int) -> None:
        self.settings = settings
        self.transport = transport
        self.history = History()
        self.budget = JobBudget(max_jobs, self.history, may_spend=settings.spend or settings.own_workers)
        self.native_jobs = NativeJobs()
        self.watcher = Watcher()
        self.base_answers: dict[Endpoint, Answer] = {}  # The base control of each endpoint that has accepted it.
        self.requests = 0
        self.recovered_requests = 0  # They met trouble, and a repeat was answered.
        self.throttled = Counter[int]()  # The answers that looked like a rate limiter's, by their status.
        self.limits = Limits(settings)
        self._shared = SingleFlight[Answer](_is_reusable)
        self._unanswered: list[Transcript] = []
        self._is_closing = False

    async def send(
        self,
        call: Call,
        purpose: Purpose,
        share: Hashable = None,
        plan: PollPlan = NO_PLAN,
        expected_statuses: Container[int] = (),
        examine: Examine | None = None,
    ) -> Answer:
        """Send `call`, and return the last try's answer.

        Equal calls with an equal `share` are sent once in a run, and get the same answer. An answer with one of
        the `expected_statuses` is never repeated. Raises BudgetSpent, and AbortRun if the target keeps throttling.
        """

        async def send_with_repeats() -> Answer:
            full_plan = replace(plan, expects_job=True) if purpose is Purpose.JOB else plan
            return await self._send_with_repeats(call, purpose, full_plan, expected_statuses, examine)

        if share is None:
            return await send_with_repeats()
        return await self._shared.run((call, share, plan), send_with_repeats)

    def has_sent(self, call: Call, share: Hashable, plan: PollPlan) -> bool:
        """Return whether `send` would reuse the answer to an equal call."""
        return self._shared.has((call, share, plan))

    async def send_without_repeat(self, call: Call) -> Answer:
        """Send a call that the front answers by itself, and return whatever comes, trouble included."""
        return await self._send_once(call, Purpose.FRONT, NO_PLAN)

    async def wait_for_burst(self, requests: int) -> None:
        """Wait until so many requests can go at once, and still be within the pace."""
        await self.limits.take_turns(requests)

    async def cancel_job_of(self, answer: Answer) -> None:
        """Cancel the native job that this answer names, if it names one."""
        job_id = job_id_in(answer)
        if job_id in self.native_jobs.uncancelled:
            await self._cancel(job_id)

    def oldest_unanswered(self) -> Transcript | None:
        """Another thread may call this while the run lasts."""
        return next(iter(self._unanswered), None)

    async def close(self, seconds: float) -> None:
        """Hang up, and send nothing more except to cancel the native jobs that remain."""
        self._is_closing = True
        self._shared.cancel()
        with suppress(TimeoutError, AbortRun):
            async with asyncio.timeout(seconds):
                await self.native_jobs.wait_for_submissions()
                await asyncio.gather(*(self._cancel(job_id) for job_id in sorted(self.native_jobs.uncancelled)))

    async def _cancel(self, job_id: str) -> None:
        answer = await self.send(cancellation(job_id), Purpose.URGENT)
        if answer.outcome is Outcome.SERVED or answer.status == 404:
            self.native_jobs.uncancelled.discard(job_id)

    async def _send_with_repeats(
        self, call: Call, purpose: Purpose, plan: PollPlan, expected_statuses: Container[int], examine: Examine | None
    ) -> Answer:
        async def try_with(call: Call, purpose: Purpose) -> list[Answer]:
            send_once = partial(self._send_once, call, purpose, plan)
            answer = await send_once()
            return await examine(answer, send_once) if examine else [answer]

        tries = await try_with(call, purpose)
        # The backend's own 429 shows that a request has reached it, so its repeats keep the pace.
        met_backends_limit = purpose is Purpose.FRONT and tries[0].status == 429 and not tries[0].is_page
        purpose_of_repeats = Purpose.BACKEND if met_backends_limit else purpose
        waited = 0.0
        while _needs_repeat(tries[-1], expected_statuses):
            delay = retries.delay_before_repeat(tries[-1], len(tries))
            waited += delay
            out_of_tries = len(tries) >= retries.allowed_tries(tries[-1]) or waited > retries.MAX_WAIT
            if is_throttled(tries[-1]):
                await self._wait_out_throttling(tries[-1], delay, out_of_tries)
            elif out_of_tries:
                return self._with_failed_tries(tries)
            else:
                await asyncio.sleep(delay)
            try:
                # A connection that was kept leads to a replica that has answered well.
                tries += await try_with(call.on_connection(is_new=False), purpose_of_repeats)
            except BudgetSpent:
                return tries[-1]
        self.limits.backoff.answered()
        return self._with_failed_tries(tries)

    async def _wait_out_throttling(self, answer: Answer, seconds: float, out_of_tries: bool) -> None:
        self.throttled[answer.status or 0] += 1
        self.limits.backoff.throttled(seconds, answer.transcript.sent_at)
        if out_of_tries or self.limits.backoff.is_exhausted:
            raise _still_throttled(answer)
        await self.limits.backoff.hold_back_until(now() + seconds)

    def _with_failed_tries(self, tries: list[Answer]) -> Answer:
        """Return the last try, with those before it. Being throttled is no failure."""
        *earlier, last = tries
        failed = tuple(answer for answer in earlier if not is_throttled(answer))
        if not failed:
            return last
        if not last.is_trouble:
            self.recovered_requests += 1
        return replace(last, failed_tries=failed)

    async def _send_once(self, call: Call, purpose: Purpose, plan: PollPlan) -> Answer:
        async with AsyncExitStack() as until_answered:
            watch = Watch(call, token="")
            timeout = self._timeout(call, purpose, plan)
            async with self.limits.turn(call, purpose, until_answered):
                if call.may_create_job:
                    await self._wait_for_budget(purpose)
                    watch = await until_answered.enter_async_context(self.watcher.watch(call, plan))
            if self._is_closing and call.method != "DELETE":
                raise asyncio.CancelledError
            if not call.may_create_job:
                return await self._exchange(watch, timeout)
            self.budget.check_room()  # A hidden job may have come to light while it waited.
            answer = await watch.complete(await self._exchange_and_record(watch, timeout))
        self.limits.charge_if_unpaced(call, purpose, answer)
        return answer

    async def _wait_for_budget(self, purpose: Purpose) -> None:
        if purpose is Purpose.URGENT:
            return  # It must not wait for open requests, since one of them is waiting for it.
        await self.watcher.look_for_hidden_jobs(self.budget.left)
        await self.budget.wait_for_room()

    async def _exchange_and_record(self, watch: Watch, timeout: float) -> Answer:
        self.history.append(RequestSent(watch.token))
        try:
            answer = await self._exchange(watch, timeout)
        except BaseException:  # The run is ending, and nobody knows what became of the request.
            self.history.append(Answered(watch.token, watch.call.endpoint, Outcome.UNCLEAR, JobCreated.PERHAPS))
            raise
        finally:
            self.budget.wake_waiters()
        answer = watch.read_answer(self.native_jobs.recognise_replay(answer))
        self.history.append(_answered(watch, answer))
        return answer

    async def _exchange(self, watch: Watch, timeout: float) -> Answer:
        """Put the request on the wire, and classify what comes back."""
        call = watch.call
        request, transcript = address(call, self.settings)
        sending = self.transport.send(request, timeout, watch.on_headers)
        if call.may_create_job and call.endpoint.is_backend:
            sending = self.native_jobs.submit(sending)
        self.requests += 1
        self._unanswered.append(transcript)
        try:
            response = await watch.wait_for(sending)
        finally:
            self._unanswered.remove(transcript)
        answer = classify(call, response, transcript)
        if FRONT in self.base_answers and _denies_the_runs_key(call, answer):
            return replace(answer, problem=f"{KEY_NOW_DENIED} ({answer.summary})")
        return answer

    def _timeout(self, call: Call, purpose: Purpose, plan: PollPlan) -> float:
        if self.settings.timeout:
            return self.settings.timeout
        has_nothing_to_wait_for = plan.excludes_everyone and option(call.body or {}, "availability_mode") == "fail_fast"
        if has_nothing_to_wait_for or purpose not in (Purpose.JOB, Purpose.BURST):
            return TIMEOUT
        is_streamed = call.body is not None and call.body.get("stream")
        return STREAM_TIMEOUT if is_streamed else JOB_TIMEOUT


def _needs_repeat(answer: Answer, expected_statuses: Container[int]) -> bool:
    is_expected = answer.status is not None and answer.status in expected_statuses
    return not is_expected and retries.deserves_repeat(answer)


def _denies_the_runs_key(call: Call, answer: Answer) -> bool:
    return answer.status == 403 and answer.is_trouble and call.key is None


def _still_throttled(answer: Answer) -> AbortRun:
    reason = f"gave up retrying: {answer.problem}"
    if wait := answer.transcript.response_headers.get("retry-after"):
        reason += f"; Retry-After: {wait}"
    return AbortRun(reason, answer)


def _is_reusable(answer: Answer) -> bool:
    return not (answer.is_trouble or answer.doubt)


def _answered(watch: Watch, answer: Answer) -> Answered:
    may_be_evidence = watch.keeps_answer or answer.job_created is JobCreated.YES
    return Answered(
        token=watch.token,
        endpoint=answer.endpoint,
        outcome=answer.outcome,
        job_created=answer.job_created,
        status=answer.status,
        meaning=answer.meaning,
        sent_at=answer.transcript.sent_at,
        answered_at=answer.transcript.sent_at + answer.transcript.seconds,
        answer=answer if may_be_evidence else None,
    )
