"""Reproduces one failure, and shrinks its request."""

from dataclasses import replace

from ..cases.steps import Case, Step
from ..contract.bodies import Json
from ..judge.result import TrialResult
from ..judge.symptoms import Basis
from ..results import Tries
from .as_case import as_case
from .causes import Diagnosis, Shrinking
from .expected import with_other_list
from .factors import WORKER_LISTS
from .http_parts import with_http_parts
from .minimise import minimise, with_needed
from .parts import in_words
from .reduction import Reduction, undiagnosed
from .tester import Tester
from .trial import SMALLER

REPEATS = 3  # Of a failed request that costs no job. Behind a load balancer, only one replica may be wrong.


class CannotShrink(Exception):
    """A smaller request could not be sent, or could not be judged."""


class Shrinker:
    def __init__(self, tester: Tester, case: Case, as_seen: Diagnosis, reduction: Reduction) -> None:
        self._tester = tester
        self._target = tester.target
        self._case = case
        self._as_seen = as_seen
        self._reduction = reduction

    async def diagnosis(self, known: list[Diagnosis]) -> Diagnosis:
        """Return the failure with what it needs. The conditions of `known` causes are tried first."""
        reduction = self._reduction
        unsteady = replace(self._as_seen, shrinking=Shrinking.UNSTEADY, when={})
        whole = reduction.keeping(reduction.removable)
        assert whole is not None  # Nothing was taken out.
        tries = await self._reproduce(whole)
        if tries.failed < tries.sent:
            return replace(unsteady, tries=tries if tries.sent > REPEATS else None)

        guesses = dict.fromkeys(frozenset(each.when) for each in reversed(known))
        needed = await minimise(reduction.removable, self._still_fails, guesses)
        if with_needed(needed, reduction.removable).issuperset(reduction.free_parts):
            smallest, shown = whole, self._as_seen  # Nothing could go, so the case's own request is the evidence.
        else:
            smaller = reduction.keeping(needed)
            confirmed = await self._shown_by(smaller)
            if smaller is None or confirmed is None:
                return unsteady
            smallest, shown = smaller, confirmed
        needed += await self._lists_that_matter(smallest)
        return self._with_condition(shown, reduction.with_own_controls(smallest), needed)

    async def _reproduce(self, step: Step) -> Tries:
        """Send the request again, a few times if that costs no job. The count includes the first failure."""
        step = with_http_parts(step, {"new_connection": True})
        failed = sent = 1
        for _ in range(REPEATS):
            result = await self._send(step)
            sent += 1
            failed += self._symptom_in(result) is not None
            if result.made_job:
                break
        return Tries(failed, sent)

    async def _still_fails(self, kept: frozenset[str]) -> bool:
        return await self._shown_by(self._reduction.keeping(kept)) is not None

    async def _lists_that_matter(self, smallest: Step) -> list[str]:
        """Return `horde.only` or `horde.ignore` if the failure needs that very list.

        A list that excludes every worker cannot be taken out. So it is swapped for the other, with the same effect.
        """
        lists = [name for name in WORKER_LISTS if name in self._reduction.needed_for_outcome]
        if not lists or self._as_seen.symptom.basis is not Basis.JOB:
            return []
        other_list = with_other_list(smallest.body or {}, self._target.pool.own_facts)
        fails_with_either = await self._shown_by(replace(smallest, body=other_list))
        return [] if fails_with_either else lists

    async def _shown_by(self, step: Step | None) -> Diagnosis | None:
        return self._symptom_in(await self._send(step)) if step else None

    async def _send(self, step: Step) -> TrialResult:
        return await self._tester.try_step(self._case, step, SMALLER)

    def _symptom_in(self, result: TrialResult) -> Diagnosis | None:
        """Return what the result shows if that is the same symptom, and None if it does not show that."""
        symptom = self._as_seen.symptom
        for found in self._tester.rulebook.of_result(self._case.clause, result):
            if found.identity == symptom.identity:
                return undiagnosed(replace(found, clause=symptom.clause), result, self._target.base)
        if result.answer is None or result.answer.is_trouble:
            raise CannotShrink
        return None

    def _with_condition(self, shown: Diagnosis, step: Step, needed: list[str]) -> Diagnosis:
        when = {name: in_words(name, shown.parts[name]) for name in sorted(needed) if name in shown.parts}
        details = frozenset(needed) - when.keys()
        as_yaml = self._as_yaml(shown, step, list(when))
        return replace(shown, shrinking=Shrinking.DONE, when=when, details=details, as_yaml=as_yaml)

    def _as_yaml(self, shown: Diagnosis, step: Step, conditions: list[str]) -> str:
        symptom, case, target = shown.symptom, self._case, self._target
        if symptom.basis is Basis.JOB:
            no_breach: Json = {"is": []}
            checks = step.expect.checks | {"breaches": no_breach}
            step = replace(step, expect=replace(step.expect, checks=checks))
        step = replace(step, delivery=self._tester.secrets.as_variables(case, step.delivery))
        case_id = "-".join([symptom.clause, "found", *conditions]).replace(".", "-")
        return as_case(case_id, symptom.clause, step, target.base, case.workers, target.pool.own_facts)
