"""Runs one case, and runs it again where its workers, and not the front, kept it from being judged."""

from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager
from dataclasses import replace

from ..cases.limits import CaseError
from ..cases.steps import Case, Step
from ..judge import volunteers
from ..judge.exceptions import CannotJudge, Skip
from ..judge.finding import Finding
from ..judge.history import History
from ..judge.result import TrialResult
from ..judge.whole_run import can_fail_later, late_failure
from .bind import Binding
from .case_secrets import CaseSecrets
from .steps import StepRunner
from .target import Target

TRIES_ON_VOLUNTEERS = 3
TOO_DEEP = "the answer is nested too deeply to judge"


class Executor:
    def __init__(
        self,
        steps: StepRunner,
        target: Target,
        history: History,
        deployment_limits: Mapping[str, int],
        secrets: CaseSecrets,
    ) -> None:
        self._steps = steps
        self._target = target
        self._pool = target.pool
        self._history = history
        self._deployment_limits = deployment_limits
        self._secrets = secrets
        self._idle_workers: set[str] = set()  # Volunteers that did not take a request that was pinned to them.

    async def run(self, case: Case, first_attempt: int = 0) -> TrialResult:
        """Return the case's result. Attempts with different numbers share no job."""
        picks_workers = bool(case.workers or case.ways)
        try:
            if picks_workers and self._pool.comes_and_goes:
                return await self._run_on_changing_pool(case)
            return await self._run_on_steady_pool(case, first_attempt)
        except CannotJudge as error:
            return TrialResult.not_judged(error)
        except CaseError as error:
            # A team can mend its own case. A bundled one is too large only because of --deployment.
            return TrialResult(Finding("inconclusive" if case.is_literal else "skip", str(error)))
        except RecursionError:
            return TrialResult(Finding("inconclusive", TOO_DEEP))

    @asynccontextmanager
    async def declaring(self, case: Case) -> AsyncIterator[Binding]:
        """Bind the case's workers, and have them declare what it says, for the probes that the block sends."""
        binding = self._bind(case)
        async with self._pool.declaring(binding.declarations()):
            yield binding

    async def probe(self, case: Case, step: Step) -> TrialResult:
        """Run a step that the harness has made from the case. The workers go on declaring what they do now."""
        workers = {name: query.model_copy(update={"declares": None}) for name, query in case.workers.items()}
        return await self.run(replace(case, steps=(step,), workers=workers, alone=False, generator=None))

    async def _run_on_steady_pool(self, case: Case, first_attempt: int) -> TrialResult:
        """If our workers may have missed something, as after a lost poll, run the case once more."""
        result = await self._attempt(case, self._bind(case), first_attempt)
        if result.doubt:
            result = await self._attempt(case, self._bind(case), first_attempt + 1)
        if result.doubt:
            return replace(result, finding=Finding("inconclusive", result.doubt))
        if can_fail_later(case, result):
            return late_failure(result, self._history) or result
        return result

    async def _run_on_changing_pool(self, case: Case) -> TrialResult:
        """Bind and run the case again if its volunteers changed, or if the one that it pinned did not serve."""
        changes = 0
        idle_in_this_case: set[str] = set()
        while True:
            binding = self._bind_avoiding_idle_workers(case, idle_in_this_case)
            before = self._pool.snapshot.routing_facts()
            result = await self._attempt(case, binding, attempt=changes)
            if not volunteers.may_be_due_to_pool(result):
                return result

            await self._pool.refresh()
            after = self._pool.snapshot.routing_facts()
            if volunteers.pool_changed(result, binding.workers, before, after):
                changes += 1
                if changes == TRIES_ON_VOLUNTEERS:
                    return replace(result, finding=Finding("inconclusive", "workers kept joining, leaving or changing"))
                continue

            idle_worker = volunteers.idle_worker(result)
            if idle_worker is None or idle_worker not in after or idle_worker in idle_in_this_case:
                return result
            idle_in_this_case.add(idle_worker)
            self._idle_workers.add(idle_worker)
            if not self._is_worth_another_try(case, idle_in_this_case):
                return result

    def _is_worth_another_try(self, case: Case, idle_workers: set[str]) -> bool:
        if len(idle_workers) == TRIES_ON_VOLUNTEERS:
            return False
        try:
            self._bind(case, avoid=idle_workers)
        except Skip:
            # Another try will end in this skip. Allow that only if some pin has worked. Otherwise the front may be
            # at fault, and the case stays inconclusive.
            return volunteers.pinning_works(self._history)
        return True

    def _bind_avoiding_idle_workers(self, case: Case, idle_in_this_case: set[str]) -> Binding:
        try:
            return self._bind(case, avoid=self._idle_workers)
        except Skip:  # A worker that was idle for another case may yet serve this one.
            return self._bind(case, avoid=idle_in_this_case)

    def _bind(self, case: Case, avoid: Iterable[str] = ()) -> Binding:
        return Binding(case, self._target, self._deployment_limits, self._secrets, avoid)

    async def _attempt(self, case: Case, binding: Binding, attempt: int) -> TrialResult:
        async with self._pool.declaring(binding.declarations()):
            return await self._steps.run(case, binding, attempt)
