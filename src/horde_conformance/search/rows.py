"""Sends the rows of an exploration, and finds the values in them that this front does not take at all."""

import re
from dataclasses import replace

from ..cases.steps import Aim, Case, Step
from ..contract.bodies import Json
from ..front.front import KEPT_OUT
from ..front.lacks import OptionalPart
from ..judge.answer import Answer, Outcome
from ..judge.finding import Finding, Kind
from ..judge.result import TrialResult
from ..judge.wording import same_in_every_word
from ..support.tasks import SingleFlight
from .covering import Row
from .exploration import Exploration
from .minimise import minimise
from .tester import Tester
from .trial import ROW, ROW_WITH_OWN_CONTROLS, TrialMaker


def is_obstructed(result: TrialResult) -> bool:
    """Return whether something in the row, other than the case's own rule, kept it from being judged."""
    if result.finding.status != "inconclusive":
        return result.finding.status == "skip" and result.finding.kind is not Kind.NO_GUARD
    control_was_refused = any(control.outcome is Outcome.REFUSED for control in result.controls)
    return control_was_refused or any(answer.status in KEPT_OUT for answer in result.answers)


class RowSender:
    def __init__(self, case: Case, exploration: Exploration, tester: Tester) -> None:
        self._case = case
        self._exploration = exploration
        self._tester = tester
        self._lacks = tester.front.lacks
        self._forbidden = 0  # How many of the combinations that the front lacks are kept out of these rows.
        self._plain_results = SingleFlight[TrialResult](lambda result: result.holds)

    async def try_other_senders(self) -> None:
        """A gateway may answer 500 to any request without a key, and that is no fault in the rule that is explored."""
        tester = self._tester
        maker = TrialMaker(self._case, tester.bind(self._case), tester.target, ROW_WITH_OWN_CONTROLS, attempt=0)
        for sender in self._exploration.values_for("sender"):
            trial = maker.trial(self._exploration.step_for({"sender": sender}, variant=0))
            await tester.front.accepts(OptionalPart("sender", sender, trial.controls[0]))

    def next_rows(self, number: int) -> list[Row]:
        """Return up to so many rows, without anything that the front is known not to take."""
        array = self._exploration.array
        for values in self._lacks.combinations[self._forbidden :]:
            if levels := self._exploration.levels_with(values):
                array.forbid(levels)
        self._forbidden = len(self._lacks.combinations)
        rows = [array.next_row() for _ in range(number)]
        return [row for row in rows if row]

    async def send(self, row: Row) -> TrialResult:
        return await self._send(self._exploration.values_of(row), self._exploration.variant_of(row))

    async def leave_out_obstacle(self, row: Row, result: TrialResult) -> bool:
        """Find the values that obstructed the row, and leave them out from now on. Return False if there are none."""
        values = self._exploration.values_of(row)
        variant = self._exploration.variant_of(row)

        async def is_still_obstructed(kept: frozenset[str]) -> bool:
            return is_obstructed(await self._send({name: values[name] for name in values if name in kept}, variant))

        if self._lacks.any_in(values):
            return True
        if not await is_still_obstructed(frozenset(values)):
            return False  # It was a passing trouble.
        said = " ".join([result.finding.reason, *(answer.summary for answer in result.answers)])
        words = re.findall(r"\w+", said)
        guesses = [[name] for name in values if name.removeprefix("horde.") in words]
        needed = await minimise(list(values), is_still_obstructed, guesses[:3])
        if needed:
            self._lacks.add({name: values[name] for name in needed})
        return bool(needed)

    async def _send(self, values: Json, variant: int) -> TrialResult:
        """A row gets controls of its own only if it draws a refusal that something else in it may have caused."""
        step = self._exploration.step_for(values, variant)
        result = await self._try_with_plain_controls(step)
        answer = result.answer
        is_refusal = answer is not None and answer.outcome is Outcome.REFUSED and not answer.halted_by_guard
        if answer is None or not (is_refusal and values):
            return result
        if await self._is_refusal_of_the_rule(step, result, answer, variant):
            return result
        is_its_own_control = step.body in step.controls
        backend_had_other_reason = step.aim is Aim.REFUSED and step.is_for_backend and answer.passed_validation
        if is_its_own_control or (backend_had_other_reason and not result.holds):
            return replace(result, finding=Finding("skip", f"the front refuses the row itself ({answer.summary})"))
        return await self._tester.try_step(self._case, step, ROW_WITH_OWN_CONTROLS)

    async def _try_with_plain_controls(self, step: Step) -> TrialResult:
        return await self._tester.try_step(self._case, self._exploration.with_plain_controls(step), ROW)

    async def _is_refusal_of_the_rule(self, step: Step, result: TrialResult, answer: Answer, variant: int) -> bool:
        """Return whether the refusal is specific, and word for word that of the case's request without any row."""
        if step.aim is not Aim.REFUSED or not result.holds:
            return False
        names_the_fault = any(name.removeprefix("horde.") in answer.summary for name in self._exploration.fixed_parts)
        if not (names_the_fault or step.expects_value("code", answer.code)):
            return False
        without_row = self._exploration.step_for({}, variant)
        plain = await self._plain_results.run(variant, lambda: self._try_with_plain_controls(without_row))
        if not (plain.holds and plain.answer):
            return False
        # Where the rule itself fixes the code, that is enough. The words may differ, as `model` does from `models[0]`.
        return bool(step.expect.stated("code")) or same_in_every_word(answer, plain.answer)
