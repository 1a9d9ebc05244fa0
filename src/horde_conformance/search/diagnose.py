"""Traces each failure to its cause: sends its request again, and then smaller forms of it, until no part can go."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from dataclasses import replace

from ..cases.steps import Case
from ..judge.exceptions import CannotJudge
from ..judge.finding import Finding
from ..judge.result import TrialResult
from ..judge.symptoms import Symptom
from .causes import Diagnosis, Shrinking
from .reduction import Reduction, circumstances_of, to_send_again, undiagnosed
from .shrink import CannotShrink, Shrinker
from .tester import Tester

RunAgain = Callable[[], Awaitable[TrialResult]]  # Runs the whole case again, with all its steps.


class Diagnoser:
    """Diagnoses one failure at a time. A failure that a known cause explains costs no request."""

    def __init__(self, tester: Tester) -> None:
        self._tester = tester
        self._target = tester.target
        self._known: list[Diagnosis] = []
        self._turn = asyncio.Lock()

    async def of_result(self, case: Case, result: TrialResult, run_again: RunAgain | None = None) -> list[Diagnosis]:
        """Return a diagnosis of each symptom in a case's result. Those that did not fail the case have no case id."""
        rulebook = self._tester.rulebook
        failed_case = case.id if result.finding.status == "fail" else ""
        found = [(failed_case, symptom, result) for symptom in rulebook.of_result(case.clause, result)]
        for answer in result.answers:
            if answer is not result.answer:
                found += [("", symptom, TrialResult(Finding("fail"), answer)) for symptom in rulebook.of_answer(answer)]
        if not found:
            return []
        diagnoses = []
        with suppress(CannotJudge):  # The case cannot be bound again, because its volunteers have left.
            async with self._tester.declaring(case):
                for case_id, symptom, shown_by in found:
                    diagnosis = await self.diagnose(case, symptom, shown_by, run_again=run_again)
                    diagnoses.append(replace(diagnosis, case_id=case_id))
        return diagnoses

    def as_seen(self, case: Case, symptom: Symptom, result: TrialResult) -> Diagnosis:
        """Return a diagnosis of the request as it was sent, without shrinking it."""
        return replace(undiagnosed(symptom, result, self._target.base), sent_by=case.id)

    async def diagnose(
        self,
        case: Case,
        symptom: Symptom,
        result: TrialResult,
        fixed: Collection[str] | None = None,
        run_again: RunAgain | None = None,
    ) -> Diagnosis:
        """Return the diagnosis, without a case id. If a known one explains the symptom, this is a copy of that one.

        The case's workers must be declaring what they did for `result`.
        `fixed` are parts that the case needs in order to mean anything, if it says which those are.
        """
        target = self._target
        as_seen = self.as_seen(case, symptom, result)
        if result.tries:
            return replace(as_seen, shrinking=Shrinking.UNSTEADY, when={}, tries=result.tries)
        step = to_send_again(symptom, result, target.base)
        if step is None:
            return as_seen
        async with self._turn:
            for known in self._known:
                if known.explains(symptom, as_seen.parts | circumstances_of(result)):
                    under_this_clause = replace(known.symptom, clause=symptom.clause)
                    return replace(known, symptom=under_this_clause, first_seen=as_seen.first_seen)

            needs_volunteers = step.aim.takes_job and not target.pool.own_facts
            may_take_last_jobs = result.made_job and self._tester.front.budget.is_low
            if needs_volunteers or may_take_last_jobs or _harms_the_account(result):
                return as_seen
            reduction = Reduction(step, symptom, fixed, target.base, target.vocabulary, target.pool.own_facts)
            try:
                diagnosis = await Shrinker(self._tester, case, as_seen, reduction).diagnosis(self._known)
            except CannotShrink:
                return as_seen
            if diagnosis.shrinking is Shrinking.UNSTEADY:
                diagnosis = await self._with_circumstances(case, diagnosis, run_again)
            diagnosis = replace(diagnosis, sent_by=case.id, first_seen=as_seen.first_seen)
            self._known.append(diagnosis)
            return diagnosis

    async def _with_circumstances(self, case: Case, unsteady: Diagnosis, run_again: RunAgain | None) -> Diagnosis:
        """The request has held by itself. So what its case did around it is the condition, unless that holds too."""
        circumstances = circumstances_of(unsteady.result)
        if not circumstances:
            return unsteady
        # The backend holds each faulted job against its worker, so such a case is not run again.
        faults_its_job = any(step.delivery.gives_job_back for step in case.steps)
        if run_again and not faults_its_job:
            again = await run_again()
            if again.holds and not self._tester.rulebook.of_result(case.clause, again):
                return unsteady
        parts = unsteady.parts | circumstances
        return replace(unsteady, shrinking=Shrinking.CIRCUMSTANCES, when=circumstances, parts=parts, tries=None)


def _harms_the_account(result: TrialResult) -> bool:
    """Return whether the backend refused our worker's reply. Each try would then cost that worker more faults."""
    submits = result.answer.document.get("submits", ()) if result.answer else ()
    return any(submit["status"] != 200 for submit in submits)
