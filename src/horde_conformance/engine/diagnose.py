"""Traces each failure to its cause: sends smaller and smaller forms of its request, until no part can go."""

import asyncio
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from ..cases.overlay import Json
from ..cases.steps import Case, Step
from ..generate.as_case import as_case
from ..generate.factors import WORKER_LISTS
from ..generate.minimise import minimise
from ..generate.parts import in_words
from ..generate.probes import with_other_list
from ..generate.reduction import Reduction, circumstances_of, to_send_again, undiagnosed
from ..horde.budget import Budget
from ..judge.causes import Diagnosis, Shrinking
from ..judge.exceptions import CannotJudge
from ..judge.finding import Finding
from ..judge.result import StepResult
from ..judge.symptoms import Basis, Rulebook, Symptom
from ..plan import Plan
from .execute import Executor
from .target import Target

_SHARE_OF_BUDGET = 4  # Shrinking may spend one of this many parts of --max-jobs.


class _CannotShrink(Exception):
    """A smaller request could not be sent, or could not be judged."""


class Diagnoser:
    """Diagnoses one failure at a time. A failure that a known cause explains costs no request."""

    def __init__(self, plan: Plan, rulebook: Rulebook, target: Target, executor: Executor, budget: Budget) -> None:
        self._plan = plan
        self._rulebook = rulebook
        self._target = target
        self._executor = executor
        self._budget = budget
        self._known: list[Diagnosis] = []
        self._jobs_spent = 0
        self._turn = asyncio.Lock()

    async def of_case(self, case: Case, result: StepResult) -> list[Diagnosis]:
        """Return a diagnosis of each symptom in a case's result. Those that did not fail the case have no case id."""
        has_failed = result.finding.status == "fail"
        if not (has_failed or self._plan.settings.own_workers):
            return []
        case_id = case.id if has_failed else ""
        found = [(case_id, symptom, result) for symptom in self._rulebook.of_result(case.clause, result)]
        for observation in result.observations:
            if observation is not result.observation:
                other = StepResult(Finding("fail"), observation)
                found += [("", symptom, other) for symptom in self._rulebook.of_observation(observation)]
        if not found:
            return []
        diagnoses = []
        with suppress(CannotJudge):  # Its workers have left.
            async with self._executor.declaring(case):
                for case_id, symptom, shown_by in found:
                    diagnoses.append(replace(await self.diagnose(case, symptom, shown_by), case_id=case_id))
        return diagnoses

    async def diagnose(
        self, case: Case, symptom: Symptom, result: StepResult, fixed: Collection[str] = ()
    ) -> Diagnosis:
        """Return the diagnosis, without a case id. The case's workers must be declaring what they did for `result`.

        `fixed` are parts that the case needs in order to mean anything. Only an explored case says which those are.
        """
        as_seen = undiagnosed(symptom, result, self._target.base)
        step = to_send_again(symptom, result, self._target.base)
        if step is None:
            return as_seen
        pool = self._target.pool.own_facts
        reduction = Reduction(step, symptom, fixed, self._target.base, self._rulebook.vocabulary, pool)
        circumstances = circumstances_of(result)
        async with self._turn:
            for known in self._known:
                if known.explains(symptom, as_seen.parts | circumstances, reduction.details):
                    return known
            if not self._is_worth_shrinking(symptom, step):
                return as_seen
            try:
                diagnosis = await self._shrink(case, as_seen, reduction, circumstances)
            except _CannotShrink:
                return as_seen
            self._known.append(diagnosis)
            return diagnosis

    def _is_worth_shrinking(self, symptom: Symptom, step: Step) -> bool:
        """A volunteer's time is not spent on it. Nor is a job spent on a rule that the run has not selected."""
        if step.aim.takes_job and not self._plan.settings.own_workers:
            return False
        is_exploring = any(case.explore for case in self._plan.runnable)  # Its rows must go around every cause.
        return symptom.basis is not Basis.JOB or is_exploring or self._plan.decides(symptom.clause)

    async def _shrink(self, case: Case, as_seen: Diagnosis, reduction: Reduction, circumstances: Json) -> Diagnosis:
        symptom = as_seen.symptom

        async def shown_by(step: Step | None) -> Diagnosis | None:
            return await self._send(case, symptom, step) if step else None

        async def still_fails(kept: frozenset[str]) -> bool:
            return await shown_by(reduction.keeping(kept)) is not None

        costs_volunteer_a_job = as_seen.result.made_job and not self._plan.settings.own_workers
        is_plain_already = not (reduction.removable or circumstances)
        if is_plain_already and costs_volunteer_a_job:
            return self._concluded(case, as_seen, reduction.keeping(()), conditions=[])

        if not await still_fails(frozenset(reduction.removable)):
            shrinking = Shrinking.CIRCUMSTANCES if circumstances else Shrinking.UNSTEADY
            return replace(as_seen, shrinking=shrinking, when=circumstances, parts=as_seen.parts | circumstances)

        guesses = dict.fromkeys(frozenset(known.when) for known in reversed(self._known))
        needed = await minimise(reduction.removable, still_fails, guesses)
        smallest = reduction.keeping(needed)
        confirmed = await shown_by(smallest)
        if confirmed is None:
            return replace(as_seen, shrinking=Shrinking.UNSTEADY)

        # A case that excludes every worker needs some list. That is a condition only if the other list will not do.
        scenery = [name for name in WORKER_LISTS if name in reduction.scenery and name in confirmed.parts]
        if scenery and smallest and symptom.basis is Basis.JOB:
            other_list = with_other_list(smallest.body or {}, self._target.pool.own_facts)
            if not await shown_by(replace(smallest, body=other_list)):
                needed += scenery
        return self._concluded(case, confirmed, smallest, needed)

    def _concluded(self, case: Case, shown: Diagnosis, step: Step | None, conditions: list[str]) -> Diagnosis:
        assert step is not None
        when = {name: in_words(name, shown.parts[name]) for name in sorted(conditions) if name in shown.parts}
        if shown.symptom.basis is Basis.JOB:
            step = replace(step, expect=replace(step.expect, checks=step.expect.checks | {"breaches": {"is": []}}))
        case_id = "-".join([shown.symptom.clause, "found", *when]).replace(".", "-")
        as_yaml = as_case(
            case_id, shown.symptom.clause, step, self._target.base, case.workers, self._target.pool.own_facts
        )
        details = frozenset(conditions) - when.keys()
        return replace(shown, shrinking=Shrinking.DONE, when=when, details=details, as_yaml=as_yaml)

    async def _send(self, case: Case, symptom: Symptom, step: Step) -> Diagnosis | None:
        """Send a smaller request. Return what it shows if that is the same symptom, and otherwise None."""
        if self._jobs_spent >= max(1, self._budget.limit // _SHARE_OF_BUDGET):
            raise _CannotShrink
        result = await self._executor.probe(case, step)
        if result.observation and result.made_job:
            self._jobs_spent += 2 if result.observation.document.get("passed_over") else 1  # With its marker.
        for found in self._rulebook.of_result(case.clause, result):
            if found.problem == symptom.problem:
                return undiagnosed(replace(found, clause=symptom.clause), result, self._target.base)
        if result.observation is None or result.observation.is_trouble:
            raise _CannotShrink
        return None
