"""Tells by the clock whether the front waited for a worker, or gave up at once.

The ADR gives no time and no code for either. So a run times one request that nobody may serve in both modes, and holds
each later answer against those two.
"""

from dataclasses import replace
from typing import NamedTuple

from ..contract import codes
from ..contract.bodies import Json, horde_of
from ..contract.calls import Call
from ..contract.endpoints import FRONT
from ..contract.options import option, options_with
from ..front.dry_run import backends_refusal
from ..front.front import Front
from ..front.request import Request
from ..judge.answer import Answer, Outcome
from ..judge.exceptions import Inconclusive, Skip
from ..support.tasks import SingleFlight
from .trial import Trial

# All of these are seconds.
_LEAST_DIFFERENCE = 0.1  # Times that are closer are alike.
_CLEAR_DIFFERENCE = 0.4  # A smaller one is measured twice.
_SURE_WAIT = 3  # An answer that takes so much longer than fail_fast has waited, however long the usual wait is.
_SLOWEST_FAIL_FAST = 5  # Beyond its calls to the backend.
_SHORTEST_WAIT = 0.2  # Beyond a refusal. If the modes take alike, this decides which of the two is blamed.
_LONGEST_HICCUP = 10  # A fail_fast answer that is late by less may have met a busy machine, and is timed again.


class Yardstick(NamedTuple):
    """Seconds that this front takes to answer."""

    refusal: float  # For a request that the backend refuses, which is as fast as it gets.
    fail_fast: float
    wait: float

    @property
    def modes_differ(self) -> bool:
        """Whether the front holds a request at least half as long again under `wait` as under `fail_fast`."""
        return self.wait - self.fail_fast > max((self.fail_fast - self.refusal) / 2, _LEAST_DIFFERENCE)

    @property
    def both_modes_wait(self) -> bool:
        return not self.modes_differ and self.wait - self.refusal > _SHORTEST_WAIT

    @property
    def longest_without_waiting(self) -> float:
        """If the modes differ: the time beyond which an answer counts as one that has waited."""
        towards_wait = min((self.wait - self.fail_fast) / 2, _SURE_WAIT)
        calls_to_backend = 3 * self.refusal  # To queue the job, to read its status, and to cancel it.
        return min(self.fail_fast + towards_wait, calls_to_backend + _SLOWEST_FAIL_FAST)

    def has_waited(self, seconds: float) -> bool:
        return seconds > self.longest_without_waiting if self.modes_differ else self.both_modes_wait


class Stopwatch:
    def __init__(self, front: Front, base: Json) -> None:
        self._front = front
        self._base = base
        self._yardstick = SingleFlight[Yardstick]()

    async def with_waited(self, trial: Trial, answer: Answer) -> Answer:
        """Return the answer to a request that nobody took, with `waited` in its document. Raise CannotJudge."""
        yardstick = await self._yardstick.run(None, lambda: self._measure(trial))
        should_wait = option(trial.step.body or {}, "availability_mode") != "fail_fast"
        waited = yardstick.has_waited(answer.transcript.seconds)
        may_be_a_hiccup = yardstick.modes_differ and answer.transcript.seconds < _LONGEST_HICCUP
        if waited and not should_wait and may_be_a_hiccup:
            waited = yardstick.has_waited(await self._send_and_time(replace(trial.request, share=None)))
        if should_wait and not waited:
            await self._skip_if_backend_would_refuse(trial.request.call)
        return replace(answer, document=answer.document | {"waited": waited})

    async def _measure(self, trial: Trial) -> Yardstick:
        """Time a plain request with the trial's filters. In a whole run, written cases send the same two."""
        filters = {name: value for name, value in horde_of(trial.step.body).items() if name in options_with("workers")}

        def request_with(options: Json) -> Request:
            call = Call.chat(FRONT, self._base | {"horde": options | filters})
            return replace(trial.request, call=call, share=trial.job_share)

        base = await self._front.base_control(FRONT)
        refusal = base.transcript.seconds if base.halted_by_guard else 0
        fail_fast = request_with({"availability_mode": "fail_fast"})
        yardstick = Yardstick(
            refusal, await self._send_and_time(fail_fast), await self._send_and_time(request_with({}))
        )
        if yardstick.modes_differ and yardstick.wait - yardstick.fail_fast > _CLEAR_DIFFERENCE:
            return yardstick

        # Either time may have a hiccup in it, or the front's default may be wrong. So try again, and state `wait`.
        wait = request_with({"availability_mode": "wait"})
        await self._skip_if_backend_would_refuse(wait.call)
        again = await self._send_and_time(replace(fail_fast, share=None))
        return Yardstick(refusal, min(yardstick.fail_fast, again), await self._send_and_time(wait))

    async def _send_and_time(self, request: Request) -> float:
        answer = await self._front.send(request)
        if answer.was_cut_off:
            return answer.transcript.seconds  # It waits at least so long.
        if answer.is_trouble:
            raise Inconclusive(answer.problem or answer.summary, answer)
        if answer.outcome is not Outcome.UNSERVED:
            raise Skip(f"no plain request with these filters waits for a worker here ({answer.summary})", answer)
        return answer.transcript.seconds

    async def _skip_if_backend_would_refuse(self, call: Call) -> None:
        """The backend refuses at once if nobody could serve a request that the account cannot pay for in advance."""
        if await backends_refusal(self._front.client, call) in (codes.NO_WORKER, codes.TOO_POOR):
            raise Skip("needs a funded key: the backend makes no job of this request, so there is nothing to wait for")
