"""The trials of a written case: its steps, in order, for as long as they hold."""

from collections.abc import Hashable
from dataclasses import replace

from ..cases.steps import Case
from ..front.budget import Priority
from ..judge import volunteers
from ..judge.exceptions import Skip
from ..judge.finding import Finding
from ..judge.result import TrialResult
from .bind import Binding
from .causes import Diagnosis
from .diagnose import Diagnoser
from .source import CaseFinding, Source
from .tester import Tester
from .trial import WRITTEN

TRIES_ON_VOLUNTEERS = 3


class WrittenSource(Source):
    def __init__(self, case: Case, tester: Tester, diagnoser: Diagnoser, idle_workers: set[str]) -> None:
        """`idle_workers` is shared by all cases. It has the volunteers that did not take a request pinned to them."""
        super().__init__([case], tester, diagnoser)
        self._pool = tester.target.pool
        self._idle_workers = idle_workers
        self._result: TrialResult | None = None
        self._diagnoses: list[Diagnosis] = []

    async def send_trials(self) -> None:
        case = self.case
        if (case.workers or case.ways) and self._pool.comes_and_goes:
            result = await self._run_on_changing_pool()
        else:
            result = await self.tester.until_sure(case, self._attempt)
        if case.is_reproduction:
            result = replace(result, sample=case.id)
        result = await self.with_errors_examined(result)
        self._result = result  # A failure stands even if the run ends while it is being shrunk.
        self._diagnoses = await self.diagnoser.of_result(case, result)

    def findings(self) -> list[CaseFinding]:
        result = self._result or self.obstacle
        if result is None:
            return []
        return [CaseFinding(self.case, result, tuple(self._diagnoses), tuple(self.held_in(result)))]

    async def _attempt(self, attempt: Hashable) -> TrialResult:
        return await self._run_steps(self.tester.bind(self.case), attempt)

    async def _run_steps(self, binding: Binding, attempt: Hashable) -> TrialResult:
        terms = WRITTEN._replace(valid_priority=self._priority)
        async with self._pool.declaring(binding.declarations()):
            return await self.tester.try_steps(self.case, binding, self.case.steps, terms, attempt)

    @property
    def _priority(self) -> Priority:
        """The claim to a job of the case's valid requests."""
        if self.case.jobs:
            return Priority.NEEDED
        decides_its_clause = self.case.id in self.tester.first_cases or self.case.is_reproduction
        return Priority.BASIC if decides_its_clause else Priority.OPTIONAL

    async def _run_on_changing_pool(self) -> TrialResult:
        """Bind and run the case again if its volunteers changed, or if the one that it pinned did not serve."""
        changes = 0
        idle_in_this_case: set[str] = set()
        while True:
            binding = self._bind_avoiding_idle_workers(idle_in_this_case)
            before = self._pool.snapshot.routing_facts()
            result = await self.tester.complete(self.case, self._run_steps(binding, attempt=changes))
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
            if not self._is_worth_another_try(idle_in_this_case):
                return result

    def _is_worth_another_try(self, idle_workers: set[str]) -> bool:
        if len(idle_workers) == TRIES_ON_VOLUNTEERS:
            return False
        try:
            self.tester.bind(self.case, avoid=idle_workers)
        except Skip:
            # Another try will end in this skip. Allow that only if some pin has worked. Otherwise the front may be
            # at fault, and the case stays inconclusive.
            return volunteers.pinning_works(self.tester.front.client.history)
        return True

    def _bind_avoiding_idle_workers(self, idle_in_this_case: set[str]) -> Binding:
        try:
            return self.tester.bind(self.case, avoid=self._idle_workers)
        except Skip:  # A worker that was idle for another case may yet serve this one.
            return self.tester.bind(self.case, avoid=idle_in_this_case)
