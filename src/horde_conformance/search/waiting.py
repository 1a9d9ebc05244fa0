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

_LEAST_DIFFERENCE = 0.1  # Seconds. Times that are closer are alike.
_AT_ONCE = 0.2  # Seconds more than a refusal takes. If the modes take alike, this decides which of the two is wrong.
_LONGEST_HICCUP = 2  # Seconds by which a busy machine may delay an answer.


class Yardstick(NamedTuple):
    """Seconds that this front takes to answer."""

    refusal: float  # For a request that the backend refuses, which is as fast as it gets.
    fail_fast: float
    wait: float

    @property
    def modes_differ(self) -> bool:
        """Whether the front holds a request more than twice as long under `wait` as under `fail_fast`."""
        return self.wait - self.fail_fast > max(self.fail_fast - self.refusal, _LEAST_DIFFERENCE)

    def has_waited(self, seconds: float) -> bool:
        if self.modes_differ:
            return seconds > (self.fail_fast + self.wait) / 2
        return self.wait - self.refusal > _AT_ONCE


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
            waited = yardstick.has_waited(await self._seconds(replace(trial.request, share=None)))
        if should_wait and not waited:
            await self._require_a_job(trial.request.call)
        return replace(answer, document=answer.document | {"waited": waited})

    async def _measure(self, trial: Trial) -> Yardstick:
        """Time a plain request with the trial's filters. The written cases send the same two, so they cost no job."""
        filters = {name: value for name, value in horde_of(trial.step.body).items() if name in options_with("workers")}

        def request_with(options: Json) -> Request:
            call = Call.chat(FRONT, self._base | {"horde": options | filters})
            return replace(trial.request, call=call, share=trial.job_share)

        base = await self._front.base_control(FRONT)
        refusal = base.transcript.seconds if base.halted_by_guard else 0
        fail_fast = request_with({"availability_mode": "fail_fast"})
        yardstick = Yardstick(refusal, await self._seconds(fail_fast), await self._seconds(request_with({})))
        if yardstick.modes_differ:
            return yardstick

        # That may be a hiccup, or the front's default may be wrong. So try again, and state `wait`.
        wait = request_with({"availability_mode": "wait"})
        await self._require_a_job(wait.call)
        again = await self._seconds(replace(fail_fast, share=None))
        return Yardstick(refusal, min(yardstick.fail_fast, again), await self._seconds(wait))

    async def _seconds(self, request: Request) -> float:
        answer = await self._front.send(request)
        if answer.is_trouble:
            raise Inconclusive(answer.problem or answer.summary, answer)
        if answer.outcome is not Outcome.UNSERVED:
            raise Skip(f"no plain request with these filters waits for a worker here ({answer.summary})", answer)
        return answer.transcript.seconds

    async def _require_a_job(self, call: Call) -> None:
        """The backend refuses at once if nobody could serve a request that the account cannot pay for in advance."""
        if await backends_refusal(self._front.client, call) in (codes.NO_WORKER, codes.TOO_POOR):
            raise Skip("needs a funded key: the backend makes no job of this request, so there is nothing to wait for")
