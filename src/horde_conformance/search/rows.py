"""Sends the rows of an exploration, and finds the values in them that this front does not take at all."""

import asyncio
import re
from dataclasses import replace

from ..cases.steps import Aim, Case, Step
from ..contract.bodies import Json, without
from ..contract.endpoints import FRONT
from ..contract.vocabulary import OTHER_MODEL
from ..front.lacks import OptionalPart
from ..judge.answer import Answer, Outcome
from ..judge.finding import Finding, Kind
from ..judge.result import TrialResult
from ..judge.wording import same_in_every_word
from ..support.tasks import SingleFlight
from .covering import Row
from .expected import step_that_sends
from .exploration import Exploration
from .factors import Level, Scope, body_with
from .http_parts import with_http_parts
from .minimise import minimise
from .tester import Tester
from .trial import PLAIN_ROW, ROW, ROW_WITH_OWN_CONTROLS

_KEPT_OUT = (301, 302, 307, 308, 401, 403, 413)  # A gateway may give these for a path, a sender, a header or a size.
_MAX_UNGUARDED_OBSTACLES = 10  # With more, the front's refusals cannot be told apart without jobs.
_HARMLESS_CAP = {"horde.max_kudos": 1000}


async def accepted_levels(levels: list[Level], case: Case, tester: Tester) -> list[Level]:
    """Return the levels that the front does not turn away in a plain, valid request.

    Many fronts take no compressed body, and a gateway may answer 500 without a key. Neither breaks a rule.
    """
    base = tester.target.base

    async def is_accepted(level: Level) -> bool:
        if level.needs or level.factor == OTHER_MODEL:  # It does not fit into a plain request.
            return True
        values = {level.factor: level.value}
        step = replace(step_that_sends(body_with(base, values), FRONT, base), aim=Aim.ACCEPTED)
        trial = tester.trial_for(case, with_http_parts(step, values), ROW)
        # In a valid row, an error that this value drew would be taken for a failure.
        is_in_valid_rows = level.scope is Scope.ALL_ROWS
        part = OptionalPart(level.factor, level.value, trial.request)
        return await tester.front.may_take(part, must_know=is_in_valid_rows)

    accepted = await asyncio.gather(*map(is_accepted, levels))
    return [level for level, is_taken in zip(levels, accepted, strict=True) if is_taken]


def is_obstructed(result: TrialResult) -> bool:
    """Return whether something in the row, other than the case's own rule, kept it from being judged."""
    if result.finding.status == "skip":
        was_not_sent = result.finding.kind is Kind.NO_GUARD and result.answer is None
        return not was_not_sent
    if result.finding.status != "inconclusive":
        return False
    control_was_turned_away = any(control.outcome in (Outcome.REFUSED, Outcome.CRASHED) for control in result.controls)
    return control_was_turned_away or any(answer.status in _KEPT_OUT for answer in result.answers)


class RowSender:
    def __init__(self, case: Case, exploration: Exploration, tester: Tester) -> None:
        self._case = case
        self._exploration = exploration
        self._tester = tester
        self._lacks = tester.front.lacks
        self._forbidden = 0  # How many of the combinations that the front lacks are kept out of these rows.
        self._unguarded_obstacles = 0
        self._plain_results = SingleFlight[TrialResult](lambda result: result.holds)

    def next_rows(self, number: int) -> list[Row]:
        """Return up to so many rows, without anything that the front is known not to take."""
        for values in self._lacks.combinations[self._forbidden :]:
            self._exploration.leave_out(values)
        self._forbidden = len(self._lacks.combinations)
        rows = [self._exploration.array.next_row() for _ in range(number)]
        return [row for row in rows if row]

    async def send(self, row: Row) -> TrialResult:
        values, variant = self._exploration.values_of(row), self._exploration.variant_of(row)
        result = await self._send(values, variant)
        has_failed_beside_cap = result.finding.status == "fail" and not self._case.steps[0].about_model
        if OTHER_MODEL in values and has_failed_beside_cap and not result.made_job:
            # A row that keeps its model id has the kudos cap as its guard. That may be the cause, so try a cap alone.
            with_cap_alone = await self._send(without(values, OTHER_MODEL) | _HARMLESS_CAP, variant)
            if with_cap_alone.finding.status == "fail":
                return with_cap_alone
        return result

    async def leave_out_obstacle(self, row: Row, result: TrialResult) -> bool:
        """Find the values that obstructed the row, and leave them out from now on. Return False if there are none."""
        values = self._exploration.values_of(row)
        variant = self._exploration.variant_of(row)

        async def is_still_obstructed(kept: frozenset[str]) -> bool:
            return is_obstructed(await self._send({name: values[name] for name in values if name in kept}, variant))

        if self._lacks.any_in(values):
            return True
        if self._unguarded_obstacles == _MAX_UNGUARDED_OBSTACLES:
            return False
        if not await is_still_obstructed(frozenset(values)):
            return False  # It was a passing trouble.
        said = " ".join([result.finding.reason, *(answer.summary for answer in result.answers)])
        words = re.findall(r"\w+", said)
        guesses = [[name] for name in values if name.removeprefix("horde.") in words]
        needed = await minimise(self._largest_first(values), is_still_obstructed, guesses[:3])
        obstacle = {name: values[name] for name in sorted(needed)}
        if not obstacle:
            return False
        if len(obstacle) > 2:  # A limit on size turns countless combinations away, so the largest value has to go.
            largest = self._largest_first(obstacle)[0]
            self._exploration.leave_out({largest: values[largest]})
        if result.finding.kind is Kind.NO_GUARD:  # No control could be sent, so the front may well take these values.
            self._exploration.leave_out(obstacle)
            self._unguarded_obstacles += 1
        else:
            self._lacks.add(obstacle)
        return True

    def _largest_first(self, values: Json) -> list[str]:
        def size_of_body_with(name: str) -> int:
            return len(str(self._exploration.step_for({name: values[name]}, variant=0).body))

        return sorted(values, key=size_of_body_with, reverse=True)

    async def _send(self, values: Json, variant: int) -> TrialResult:
        """A row gets controls of its own only if it draws an error that something else in it may have caused."""
        if not values:
            return await self._plain_result(variant)
        step = self._exploration.step_for(values, variant)
        result = await self._tester.try_step(self._case, self._exploration.with_plain_controls(step), ROW)
        answer = result.answer
        if answer is None or not _is_error_to_explain(step, answer):
            return result
        if await self._is_refusal_of_the_rule(step, result, answer, variant):
            return replace(result, step=step)
        is_its_own_control = step.body in step.controls
        backend_had_other_reason = step.aim is Aim.REFUSED and step.is_for_backend and answer.passed_validation
        if is_its_own_control or (backend_had_other_reason and not result.holds):
            reason = f"the front refuses this combination of fields ({answer.summary})"
            return replace(result, finding=Finding("skip", reason))
        return await self._tester.judge_again(self._tester.trial_for(self._case, step, ROW_WITH_OWN_CONTROLS), answer)

    async def _plain_result(self, variant: int) -> TrialResult:
        step = self._exploration.step_for({}, variant)
        return await self._plain_results.run(variant, lambda: self._tester.try_step(self._case, step, PLAIN_ROW))

    async def _is_refusal_of_the_rule(self, step: Step, result: TrialResult, answer: Answer, variant: int) -> bool:
        """Return whether the refusal is specific, and word for word that of the case's request without any row."""
        if step.aim is not Aim.REFUSED or not result.holds:
            return False
        names_the_fault = any(name.removeprefix("horde.") in answer.summary for name in self._exploration.fixed_parts)
        if not (names_the_fault or step.expects_value("code", answer.code)):
            return False
        plain = await self._plain_result(variant)
        if not (plain.holds and plain.answer):
            return False
        # Where the rule itself fixes the code, that is enough. The words may differ, as `model` does from `models[0]`.
        return bool(step.expect.stated("code")) or same_in_every_word(answer, plain.answer)


def _is_error_to_explain(step: Step, answer: Answer) -> bool:
    """A crash on a valid request is a failure whatever caused it. A crash in place of a refusal may not be."""
    if answer.outcome is Outcome.CRASHED:
        return step.aim is Aim.REFUSED
    return answer.outcome is Outcome.REFUSED and not answer.halted_by_guard
