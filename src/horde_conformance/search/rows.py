"""Sends the rows of an exploration, and finds the values in them that this front does not take at all."""

import asyncio
import re
from collections.abc import Container, Iterator
from dataclasses import replace

from ..cases.steps import Aim, Case, Step
from ..contract.bodies import Json
from ..front.wording import same_in_every_word
from ..judge.answer import Answer, Outcome
from ..judge.finding import Finding, Kind
from ..judge.result import TrialResult
from ..support.tasks import SingleFlight
from ..support.text import some
from .covering import Row
from .execute import Executor
from .exploration import Exploration
from .minimise import minimise
from .parts import in_words

_KEPT_OUT = (401, 403, 413)  # A gateway may give these for a sender, a header or a size.


def is_obstructed(result: TrialResult) -> bool:
    """Return whether something in the row, other than the case's own rule, kept it from being judged."""
    if result.finding.status != "inconclusive":
        return result.finding.status == "skip"
    control_was_refused = any(control.outcome is Outcome.REFUSED for control in result.controls)
    return control_was_refused or any(answer.status in _KEPT_OUT for answer in result.answers)


class LeftOut:
    """The values, alone or together, that this front does not take. The ADRs do not require them."""

    def __init__(self) -> None:
        self.combinations: list[Json] = []
        self.turn = asyncio.Lock()
        self.crashing_senders = SingleFlight[bool]()

    def notes(self, noted_already: Container[str]) -> Iterator[str]:
        names = {name for values in self.combinations if len(values) == 1 for name in values}
        alone = sorted(name for name in names if name not in noted_already)
        together = sorted({_in_words(values) for values in self.combinations if len(values) > 1})
        if listed := [f"`{name}`" for name in alone] + together:
            yield f"Exploring left out what this front refuses in any request: {some(listed, 16)}."


class RowSender:
    def __init__(self, case: Case, exploration: Exploration, executor: Executor, left_out: LeftOut) -> None:
        self._case = case
        self._exploration = exploration
        self._executor = executor
        self._left_out = left_out
        self._forbidden = 0  # How many of the left-out combinations this exploration knows.
        self._plain_results = SingleFlight[TrialResult](lambda result: result.holds)

    def forbid_what_is_left_out(self) -> None:
        for values in self._left_out.combinations[self._forbidden :]:
            if levels := self._exploration.levels_with(values):
                self._exploration.array.forbid(levels)
        self._forbidden = len(self._left_out.combinations)

    async def send(self, row: Row) -> TrialResult:
        return await self._send(self._exploration.values_of(row), self._exploration.variant_of(row))

    async def leave_out_obstacle(self, row: Row, result: TrialResult) -> bool:
        """Find the values that obstructed the row, and leave them out from now on. Return False if there are none."""
        values = self._exploration.values_of(row)
        variant = self._exploration.variant_of(row)

        async def is_still_obstructed(kept: frozenset[str]) -> bool:
            return is_obstructed(await self._send({name: values[name] for name in values if name in kept}, variant))

        async with self._left_out.turn:
            if any(_has_all(values, known) for known in self._left_out.combinations):
                return True
            if not await is_still_obstructed(frozenset(values)):
                return False  # It was a passing trouble.
            said = " ".join([result.finding.reason, *(answer.summary for answer in result.answers)])
            words = re.findall(r"\w+", said)
            guesses = [[name] for name in values if name.removeprefix("horde.") in words]
            needed = await minimise(list(values), is_still_obstructed, guesses[:3])
            if needed:
                self._left_out.combinations.append({name: values[name] for name in needed})
            return bool(needed)

    async def _send(self, values: Json, variant: int) -> TrialResult:
        """A row gets controls of its own only if it draws a refusal that something else in it may have caused."""
        step = self._exploration.step_for(values, variant)
        result = await self._executor.probe(self._case, self._exploration.with_plain_controls(step))
        if result.finding.kind is Kind.CRASH and await self._sender_always_crashes(values):
            return replace(result, finding=Finding("skip", "the front crashes on any request from this sender"))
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
        return await self._executor.probe(self._case, step)

    async def _sender_always_crashes(self, values: Json) -> bool:
        """Return whether even a valid request from this row's sender crashes. If so, later rows leave the sender out.

        A gateway may answer 500 to any request without a key, and that is no fault in the refusal that is explored.
        """
        if "sender" not in values or self._case.steps[0].aim is not Aim.REFUSED:
            return False
        sender = {"sender": values["sender"]}

        async def try_sender_alone() -> bool:
            alone = await self._executor.probe(self._case, self._exploration.step_for(sender, 0))
            crashes = any(control.outcome is Outcome.CRASHED for control in alone.controls)
            if crashes:
                self._left_out.combinations.append(sender)
            return crashes

        return await self._left_out.crashing_senders.run(values["sender"], try_sender_alone)

    async def _is_refusal_of_the_rule(self, step: Step, result: TrialResult, answer: Answer, variant: int) -> bool:
        """Return whether the refusal is specific, and word for word that of the case's request without any row."""
        if step.aim is not Aim.REFUSED or not result.holds:
            return False
        names_the_fault = any(name.removeprefix("horde.") in answer.summary for name in self._exploration.fixed_parts)
        if not (names_the_fault or step.expects_value("code", answer.code)):
            return False
        without_row = self._exploration.with_plain_controls(self._exploration.step_for({}, variant))
        plain = await self._plain_results.run(variant, lambda: self._executor.probe(self._case, without_row))
        if not (plain.holds and plain.answer):
            return False
        # Where the rule itself fixes the code, that is enough. The words may differ, as `model` does from `models[0]`.
        return bool(step.expect.stated("code")) or same_in_every_word(answer, plain.answer)


def _has_all(values: Json, known: Json) -> bool:
    return all(name in values and repr(values[name]) == repr(value) for name, value in known.items())


def _in_words(values: Json) -> str:
    return " beside ".join(in_words(name, value) for name, value in values.items())
