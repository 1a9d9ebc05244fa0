"""Sends a failing request again, or another form of it, and tells whether the same thing goes wrong."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from ..cases.steps import Case, Step
from ..judge.finding import Kind
from ..judge.result import TrialResult
from ..judge.symptoms import Symptom
from ..results import Tries
from .causes import Diagnosis
from .http_parts import with_http_parts
from .reduction import undiagnosed
from .tester import Tester
from .trial import SMALLER

# Both numbers include the try that first failed.
USUAL_TRIES = 4
TRIES_FOR_A_RATE = 20


class CannotReplay(Exception):
    """A request could not be sent, or its answer could not be judged."""


class Replay:
    def __init__(self, tester: Tester, case: Case, symptom: Symptom) -> None:
        self._tester = tester
        self._case = case
        self._symptom = symptom
        self.has_made_jobs = False

    async def send(self, step: Step) -> TrialResult:
        result = await self._tester.try_step(self._case, step, SMALLER)
        self.has_made_jobs |= result.made_job
        return result

    async def reproduce(self, step: Step | None) -> Diagnosis | None:
        """Send a filled-in step. Return a diagnosis of it if it shows the same symptom."""
        return self._symptom_in(await self.send(step)) if step else None

    async def is_let_through(self, step: Step) -> bool:
        """Return whether a request that must be refused is not."""
        return (await self.send(step)).finding.kind is Kind.NOT_REFUSED

    async def send_steps(self, steps: Sequence[Step]) -> TrialResult:
        """Send steps as the case has them, up to the first that fails."""
        tester, case = self._tester, self._case
        result = await tester.until_sure(case, lambda _: tester.try_steps(case, tester.bind(case), steps, SMALLER))
        self.has_made_jobs |= result.made_job
        return result

    async def last_step_fails(self, steps: Sequence[Step]) -> bool:
        """Send steps, and return whether the last of them shows the same symptom."""
        return self.shows_in_last_step(await self.send_steps(steps), steps)

    def shows_in_last_step(self, result: TrialResult, steps: Sequence[Step]) -> bool:
        return self._symptom_in(result) is not None and len(result.steps) == len(steps)

    async def tries_of(self, step: Step) -> Tries:
        """Repeat a request that has failed, on new connections: behind a balancer, replicas may differ."""
        step = with_http_parts(step, {"new_connection": True})
        return await self._count(lambda: self.reproduce(step), one_repeat_convinces=True)

    async def tries_of_steps(self, steps: Sequence[Step]) -> Tries:
        """Repeat a case's steps. The last has failed after the others, and has passed by itself."""
        return await self._count(lambda: self.last_step_fails(steps), one_repeat_convinces=False)

    async def _count(self, attempt: Callable[[], Awaitable[object]], *, one_repeat_convinces: bool) -> Tries:
        """Repeat the attempt, and count its failures.

        Without jobs that takes 4 tries, or 20 if they differ. With jobs it takes at most 4, and on volunteers 2.
        """
        tries = Tries(failed=1, sent=1)
        while True:
            tries = Tries(tries.failed + bool(await attempt()), tries.sent + 1)
            if self.has_made_jobs:
                is_convincing = one_repeat_convinces and tries.is_every_try
                is_on_volunteers = not self._tester.target.pool.has_own_workers
                is_enough = is_convincing or is_on_volunteers or tries.sent >= USUAL_TRIES
            else:
                comes_and_goes = 1 < tries.failed < tries.sent
                is_enough = tries.sent >= (TRIES_FOR_A_RATE if comes_and_goes else USUAL_TRIES)
            if is_enough:
                return tries

    def _symptom_in(self, result: TrialResult) -> Diagnosis | None:
        for found in self._tester.rulebook.of_result(self._case.clause, result):
            if found.identity == self._symptom.identity:
                return undiagnosed(replace(found, clause=self._symptom.clause), result, self._tester.target.base)
        if result.answer is None or result.answer.is_trouble:
            raise CannotReplay
        return None
