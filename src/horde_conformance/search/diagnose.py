"""Traces each failure to its cause: sends smaller and smaller forms of its request, until no part can go."""

import asyncio
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import count

from ..cases.steps import Case, Probe, Step
from ..contract.bodies import Json
from ..front.budget import Budget
from ..judge.exceptions import CannotJudge
from ..judge.finding import Finding
from ..judge.result import TrialResult
from ..judge.symptoms import Basis, Rulebook, Symptom
from ..runner.plan import Plan
from .as_case import as_case
from .case_secrets import CaseSecrets
from .causes import Diagnosis, Shrinking
from .execute import Executor
from .factors import WORKER_LISTS
from .minimise import minimise, with_needed
from .modelled import with_other_list
from .parts import in_words
from .reduction import Reduction, circumstances_of, to_send_again, undiagnosed
from .target import Target

_MANY_PARTS = 3
_JOBS_FOR_CASES = 10  # On volunteers, shrinking leaves at least so many jobs, and half of the budget.


class _CannotShrink(Exception):
    """A smaller request could not be sent, or could not be judged."""


class Diagnoser:
    """Diagnoses one failure at a time. A failure that a known cause explains costs no request."""

    def __init__(
        self,
        plan: Plan,
        rulebook: Rulebook,
        target: Target,
        executor: Executor,
        budget: Budget,
        secrets: CaseSecrets,
    ) -> None:
        self._secrets = secrets
        self._fresh_attempts = count(2, 2)  # The executor numbers the two tries of a case from there.
        self._plan = plan
        self._rulebook = rulebook
        self._target = target
        self._executor = executor
        self._budget = budget
        self.known: list[Diagnosis] = []
        self._jobs_spent = 0
        self._costly: set[tuple[str, str]] = set()  # The symptoms whose smaller requests have become jobs.
        self._turn = asyncio.Lock()

    async def of_case(self, case: Case, result: TrialResult) -> list[Diagnosis]:
        """Return a diagnosis of each symptom in a case's result. Those that did not fail the case have no case id."""
        has_failed = result.finding.status == "fail"
        if not (has_failed or self._plan.settings.own_workers):
            return []
        case_id = case.id if has_failed else ""
        found = [(case_id, symptom, result) for symptom in self._rulebook.of_result(case.clause, result)]
        for answer in result.answers:
            if answer is not result.answer:
                other = TrialResult(Finding("fail"), answer)
                found += [("", symptom, other) for symptom in self._rulebook.of_answer(answer)]
        if not found:
            return []
        diagnoses = []
        with suppress(CannotJudge):  # Its workers have left.
            async with self._executor.declaring(case):
                for case_id, symptom, shown_by in found:
                    diagnoses.append(replace(await self.diagnose(case, symptom, shown_by), case_id=case_id))
        return diagnoses

    async def wait_until_idle(self) -> None:
        """Wait for the failures that are being shrunk now, or are waiting for that."""
        async with self._turn:
            return

    def as_seen(self, case: Case, symptom: Symptom, result: TrialResult) -> Diagnosis:
        """Return a diagnosis of the request as it was sent, without shrinking it."""
        return replace(undiagnosed(symptom, result, self._target.base), sent_by=case.id)

    async def diagnose(
        self, case: Case, symptom: Symptom, result: TrialResult, fixed: Collection[str] | None = None
    ) -> Diagnosis:
        """Return the diagnosis, without a case id. If a known one explains the symptom, this is a copy of that one.

        The case's workers must be declaring what they did for `result`.
        `fixed` are parts that the case needs in order to mean anything. Only an explored case says which those are.
        """
        as_seen = self.as_seen(case, symptom, result)
        step = to_send_again(symptom, result, self._target.base)
        if step is None:
            return as_seen
        pool = self._target.pool.own_facts
        reduction = Reduction(step, symptom, fixed, self._target.base, self._rulebook.vocabulary, pool)
        circumstances = circumstances_of(result)
        async with self._turn:
            for known in self.known:
                if known.explains(symptom, as_seen.parts | circumstances):
                    under_this_clause = replace(known.symptom, clause=symptom.clause)
                    return replace(known, symptom=under_this_clause, first_seen=as_seen.first_seen)
            if not self._is_worth_shrinking(symptom, step) or _harms_the_account(result):
                return as_seen
            try:
                diagnosis = await self._shrink(case, as_seen, reduction, circumstances)
            except _CannotShrink:
                return as_seen
            diagnosis = replace(diagnosis, sent_by=case.id, first_seen=as_seen.first_seen)
            self.known.append(diagnosis)
            return diagnosis

    def _is_worth_shrinking(self, symptom: Symptom, step: Step) -> bool:
        """No volunteer is asked to serve a smaller request. No job is spent on a rule that is not selected."""
        if step.aim.takes_job and not self._plan.settings.own_workers:
            return False
        is_exploring = any(case.explore for case in self._plan.runnable)  # Its rows must go around every cause.
        return symptom.basis is not Basis.JOB or is_exploring or self._plan.decides(symptom.clause)

    def _may_spend_jobs_on(self, reduction: Reduction) -> bool:
        """Own workers' jobs cost little. A volunteer's is worth it only for a request with many parts."""
        if self._plan.settings.own_workers:
            return self._jobs_spent < self._budget.limit // 2
        if self._budget.left <= max(self._budget.limit // 2, _JOBS_FOR_CASES):
            return False
        is_large = len(reduction.free_parts) >= _MANY_PARTS
        return self._jobs_spent < (self._budget.limit // 4 if is_large else 1)

    async def _shrink(self, case: Case, as_seen: Diagnosis, reduction: Reduction, circumstances: Json) -> Diagnosis:
        shown_by = partial(self._send_within_budget, case, as_seen, reduction)

        async def still_fails(kept: frozenset[str]) -> bool:
            return await shown_by(reduction.keeping(kept)) is not None

        whole = reduction.keeping(reduction.removable)
        assert whole is not None  # Nothing was taken out.
        costs_volunteer_a_job = as_seen.result.made_job and not self._plan.settings.own_workers
        if costs_volunteer_a_job and not (reduction.removable or circumstances):
            return self._concluded(case, as_seen, whole, needed=[])
        if not await shown_by(whole):
            return await self._blame_circumstances_or_chance(case, as_seen, circumstances)

        guesses = dict.fromkeys(frozenset(known.when) for known in reversed(self.known))
        needed = await minimise(reduction.removable, still_fails, guesses)
        if with_needed(needed, reduction.removable).issuperset(reduction.free_parts):
            smallest, shown = whole, as_seen  # Nothing could go, so the case's own request is the evidence.
        else:
            smaller = reduction.keeping(needed)
            # A guard's word needs no second one if the request has been seen to become a job.
            probe = Probe.SMALLER if costs_volunteer_a_job else Probe.SMALLEST
            confirmed = await shown_by(replace(smaller, probe=probe)) if smaller else None
            if smaller is None or confirmed is None:
                return replace(as_seen, shrinking=Shrinking.UNSTEADY, when={})
            smallest, shown = smaller, confirmed

        needed += await self._lists_that_matter(case, as_seen, reduction, smallest)
        return self._concluded(case, shown, reduction.with_own_controls(smallest), needed)

    async def _lists_that_matter(
        self, case: Case, as_seen: Diagnosis, reduction: Reduction, smallest: Step
    ) -> list[str]:
        """Return `horde.only` or `horde.ignore` if the failure needs that very list.

        A list that excludes every worker cannot be taken out. So it is swapped for the other, with the same effect.
        """
        lists = [name for name in WORKER_LISTS if name in reduction.needed_for_outcome]
        if not lists or as_seen.symptom.basis is not Basis.JOB:
            return []
        other_list = with_other_list(smallest.body or {}, self._target.pool.own_facts)
        fails_with_either = await self._send_within_budget(case, as_seen, reduction, replace(smallest, body=other_list))
        return [] if fails_with_either else lists

    async def _send_within_budget(
        self, case: Case, as_seen: Diagnosis, reduction: Reduction, step: Step | None
    ) -> Diagnosis | None:
        """Do as `_send`, but give up shrinking if the request may cost a job that cannot be spared."""
        if step is None:
            return None
        costs_jobs = as_seen.symptom.identity in self._costly or self._budget.left <= _JOBS_FOR_CASES
        if as_seen.result.made_job and costs_jobs and not self._may_spend_jobs_on(reduction):
            raise _CannotShrink
        return await self._send(case, as_seen.symptom, step)

    async def _blame_circumstances_or_chance(self, case: Case, as_seen: Diagnosis, circumstances: Json) -> Diagnosis:
        """The request holds by itself. Its case's circumstances are the condition only if the case fails again."""
        if circumstances and await self._fails_again(case):
            parts = as_seen.parts | circumstances
            return replace(as_seen, shrinking=Shrinking.CIRCUMSTANCES, when=circumstances, parts=parts)
        return replace(as_seen, shrinking=Shrinking.UNSTEADY, when={})

    async def _fails_again(self, case: Case) -> bool:
        faults_its_job = any(script.fault for step in case.steps for script in step.delivery.answers)
        if faults_its_job or not self._plan.settings.own_workers:
            return True  # Another try would cost too much, so it is assumed to fail again.
        result = await self._executor.run(replace(case, alone=True), first_attempt=next(self._fresh_attempts))
        self._jobs_spent += case.jobs
        return result.finding.status == "fail" or bool(self._rulebook.of_result(case.clause, result))

    def _concluded(self, case: Case, shown: Diagnosis, step: Step, needed: list[str]) -> Diagnosis:
        when = {name: in_words(name, shown.parts[name]) for name in sorted(needed) if name in shown.parts}
        details = frozenset(needed) - when.keys()
        as_yaml = self._as_yaml(case, shown.symptom, step, list(when))
        return replace(shown, shrinking=Shrinking.DONE, when=when, details=details, as_yaml=as_yaml)

    def _as_yaml(self, case: Case, symptom: Symptom, step: Step, conditions: list[str]) -> str:
        if symptom.basis is Basis.JOB:
            no_breach: Json = {"is": []}
            checks = step.expect.checks | {"breaches": no_breach}
            step = replace(step, expect=replace(step.expect, checks=checks))
        step = replace(step, delivery=self._secrets.as_variables(case, step.delivery))
        case_id = "-".join([symptom.clause, "found", *conditions]).replace(".", "-")
        return as_case(case_id, symptom.clause, step, self._target.base, case.workers, self._target.pool.own_facts)

    async def _send(self, case: Case, symptom: Symptom, step: Step) -> Diagnosis | None:
        """Send a smaller request. Return what it shows if that is the same symptom, and otherwise None."""
        result = await self._executor.probe(case, step)
        if result.answer and result.made_job:
            has_marker = bool(result.answer.document.get("passed_over"))
            self._costly.add(symptom.identity)
            self._jobs_spent += 2 if has_marker else 1
        for found in self._rulebook.of_result(case.clause, result):
            if found.identity == symptom.identity:
                return undiagnosed(replace(found, clause=symptom.clause), result, self._target.base)
        if result.answer is None or result.answer.is_trouble:
            raise _CannotShrink
        return None


def _harms_the_account(result: TrialResult) -> bool:
    """Return whether the backend refused our worker's reply. Each try would then cost that worker more faults."""
    submits = result.answer.document.get("submits", ()) if result.answer else ()
    return any(submit["status"] != 200 for submit in submits)
