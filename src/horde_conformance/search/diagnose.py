"""Traces each failure to its cause: sends its request again, and then smaller forms of it, until no part can go."""

import asyncio
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace

from ..cases.steps import Case, Step
from ..judge.exceptions import CannotJudge
from ..judge.finding import Finding
from ..judge.result import TrialResult
from ..judge.symptoms import Basis, Symptom
from ..results import Tries
from .as_case import CaseWriter
from .causes import HISTORY, Diagnosis, Shrinking
from .circumstances import after_request_with, circumstances_of, history_condition, shrink_history
from .http_parts import with_http_parts
from .reduction import Reduction, to_send_again, undiagnosed
from .replay import TRIES_FOR_A_RATE, CannotReplay, Replay
from .shrink import Shrinker, loses_whole_object
from .tester import Tester


class Diagnoser:
    """Diagnoses one failure at a time. A failure that a known cause explains costs no request."""

    def __init__(self, tester: Tester) -> None:
        self._tester = tester
        self._target = tester.target
        self._writer = CaseWriter(tester.target, tester.secrets)
        self._known: list[Diagnosis] = []
        self._repeats_with_faults: dict[str, TrialResult] = {}  # By case id.
        self._turn = asyncio.Lock()

    async def of_result(self, case: Case, result: TrialResult) -> list[Diagnosis]:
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
                for case_id, symptom, its_result in found:
                    diagnoses.append(replace(await self.diagnose(case, symptom, its_result), case_id=case_id))
        return diagnoses

    def as_seen(self, case: Case, symptom: Symptom, result: TrialResult) -> Diagnosis:
        """Return a diagnosis of the request as it was sent, without shrinking it."""
        as_yaml = self._yaml_of_request(case, symptom, result)
        return replace(undiagnosed(symptom, result, self._target.base), sent_by=case.id, as_yaml=as_yaml)

    async def diagnose(
        self, case: Case, symptom: Symptom, result: TrialResult, fixed: Collection[str] | None = None
    ) -> Diagnosis:
        """Return the diagnosis, without a case id. If a known one explains the symptom, this is a copy of that one.

        The case's workers must be declaring what they did for `result`.
        `fixed` are parts that the case needs in order to mean anything, if it says which those are.
        """
        target = self._target
        as_seen = self.as_seen(case, symptom, result)
        if result.tries:
            return self._unsteady(case, as_seen, result.tries)
        step = to_send_again(symptom, result, target.base)
        if step is None:
            return as_seen
        circumstances = circumstances_of(result)
        async with self._turn:
            for known in self._known:
                if known.explains(as_seen, circumstances):
                    under_this_clause = replace(known.symptom, clause=symptom.clause)
                    return replace(known, symptom=under_this_clause, first_seen=as_seen.first_seen)

            needs_volunteers = step.aim.takes_job and not target.pool.has_own_workers
            may_take_last_jobs = result.made_job and self._tester.front.budget.is_low
            if needs_volunteers or may_take_last_jobs or _harms_the_account(result):
                return as_seen
            replay = Replay(self._tester, case, symptom)
            reduction = Reduction(step, symptom, fixed, target)
            try:
                diagnosis = await self._trace(case, as_seen, replay, reduction)
            except CannotReplay:
                return as_seen
            diagnosis = replace(diagnosis, sent_by=case.id, first_seen=as_seen.first_seen)
            # A failure that did not recur is not remembered, so that the next is traced afresh, unless that costs jobs.
            came_just_once = diagnosis.tries and diagnosis.tries.is_only_once
            if replay.has_made_jobs or not came_just_once:
                self._known.append(diagnosis)
            return diagnosis

    async def _trace(self, case: Case, as_seen: Diagnosis, replay: Replay, reduction: Reduction) -> Diagnosis:
        tries = await replay.tries_of(reduction.whole)
        if tries.is_every_try:
            return await self._shrunk(case, as_seen, replay, reduction)
        passes_when_sent_alone = tries.is_only_once
        if passes_when_sent_alone and as_seen.result.steps and circumstances_of(as_seen.result):
            return await self._in_its_circumstances(case, as_seen, replay)
        return self._unsteady(case, as_seen, tries)

    async def _shrunk(self, case: Case, as_seen: Diagnosis, replay: Replay, reduction: Reduction) -> Diagnosis:
        """Return the diagnosis of a request that fails by itself on every try."""
        guesses = dict.fromkeys(frozenset(each.when) for each in reversed(self._known))
        shrunk, smallest = await Shrinker(replay, as_seen, reduction, self._target.pool.own_facts).shrink(guesses)
        # A failure that comes and goes can make any part seem needed.
        if (shrunk.when or shrunk.details) and not replay.has_made_jobs:
            tries = await replay.tries_of(smallest)
            if not tries.is_every_try:
                return self._unsteady(case, as_seen, tries)
        if self._tester.rulebook.is_about_history(case.clause):
            history = history_condition(shrunk, as_seen.result, self._target.base)
            if history:
                return replace(as_seen, shrinking=Shrinking.REMEMBERED, when=history, parts=as_seen.parts | history)

        if shrunk.may_be_loss_of_object:
            is_known_loss = any(known.lost_object_explains(shrunk) for known in self._known)
            shrunk = replace(shrunk, loses_object=is_known_loss or await loses_whole_object(replay, smallest))
        if _needs_steps_as_written(case, as_seen):
            return replace(shrunk, as_yaml=as_seen.as_yaml)
        as_yaml = self._writer.of_filled(case, shrunk.symptom.clause, [smallest], list(shrunk.when))
        return replace(shrunk, as_yaml=as_yaml)

    async def _in_its_circumstances(self, case: Case, as_seen: Diagnosis, replay: Replay) -> Diagnosis:
        """The request has passed by itself. What its case did around it is the condition, if that fails it again."""
        steps, when = as_seen.result.steps, circumstances_of(as_seen.result)
        tries = await self._tries_of_steps(case, steps, replay)
        if not tries.is_every_try:
            return self._unsteady(case, as_seen, tries)
        if HISTORY in when and len(steps) > 1 and not _gives_job_back(steps):
            steps, needed = await shrink_history(replay, steps, self._target)
            when = after_request_with(needed)
        as_yaml = self._writer.of_written(case, steps)
        parts = as_seen.parts | when
        return replace(as_seen, shrinking=Shrinking.CIRCUMSTANCES, when=when, parts=parts, as_yaml=as_yaml)

    async def _tries_of_steps(self, case: Case, steps: Sequence[Step], replay: Replay) -> Tries:
        """The backend counts each faulted job against its worker, so a case with a fault is repeated just once."""
        if not _gives_job_back(steps):
            return await replay.tries_of_steps(steps)
        if case.id not in self._repeats_with_faults:
            self._repeats_with_faults[case.id] = await replay.send_steps(steps)
        fails_again = replay.shows_in_last_step(self._repeats_with_faults[case.id], steps)
        return Tries(failed=1 + fails_again, sent=2)

    def _unsteady(self, case: Case, as_seen: Diagnosis, tries: Tries) -> Diagnosis:
        as_yaml = self._yaml_of_request(case, as_seen.symptom, as_seen.result, comes_and_goes=True)
        return replace(as_seen, shrinking=Shrinking.UNSTEADY, when={}, tries=tries, as_yaml=as_yaml)

    def _yaml_of_request(
        self, case: Case, symptom: Symptom, result: TrialResult, *, comes_and_goes: bool = False
    ) -> str:
        """Return the failing request as a case, with the steps before it. Return "" if no case can be made of it."""
        if result.steps and result.finding.status == "fail":
            steps = result.steps
            return self._writer.of_written(case, _many_times(steps[0]) if comes_and_goes and len(steps) == 1 else steps)
        step = to_send_again(symptom, result, self._target.base)
        if step is None:
            return ""
        reduction = Reduction(step, symptom, None, self._target)
        step = reduction.as_regression(reduction.whole)
        return self._writer.of_filled(case, symptom.clause, _many_times(step) if comes_and_goes else [step])


def _needs_steps_as_written(case: Case, as_seen: Diagnosis) -> bool:
    """Return whether the smallest request would not do as a case: it could fail a sound front, or pass this one."""
    steps = as_seen.result.steps
    only_the_case_knows_the_rule = as_seen.symptom.basis is Basis.CHECK
    sets_a_scene = len(steps) > 1 or any(query.declares for query in case.workers.values())
    has_raw_text = any(step.raw is not None for step in steps)  # It need not be valid JSON.
    return bool(steps) and (only_the_case_knows_the_rule or sets_a_scene or has_raw_text)


def _gives_job_back(steps: Sequence[Step]) -> bool:
    return any(step.delivery.gives_job_back for step in steps)


def _many_times(step: Step) -> list[Step]:
    return [with_http_parts(step, {"new_connection": True})] * TRIES_FOR_A_RATE


def _harms_the_account(result: TrialResult) -> bool:
    """Return whether the backend refused our worker's reply. Each try would then cost that worker more faults."""
    submits = result.answer.document.get("submits", ()) if result.answer else ()
    return any(submit["status"] != 200 for submit in submits)
