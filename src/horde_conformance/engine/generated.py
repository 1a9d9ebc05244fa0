"""Runs a generated case: sends its examples up to the first failure."""

import asyncio
from dataclasses import replace
from typing import NamedTuple

from ..cases.overlay import Json, overlay
from ..cases.steps import Case
from ..cases.vocabulary import Vocabulary
from ..generate.as_case import as_item
from ..generate.kinds import control_for
from ..judge.finding import Finding
from ..judge.result import StepResult
from ..results import JUDGED, worst
from .drawing import Drawing
from .execute import Executor


class _Attempt(NamedTuple):
    example: Json  # What is laid over the base request, like a written case's `send`.
    result: StepResult

    @property
    def status(self) -> str:
        return self.result.finding.status


class Generated:
    def __init__(self, drawing: Drawing, vocabulary: Vocabulary, concurrency: int) -> None:
        self._drawing = drawing
        self._vocabulary = vocabulary
        self._concurrency = concurrency

    async def run(self, case: Case, executor: Executor) -> StepResult:
        assert case.generator
        drawn = await self._drawing.result()
        examples = drawn.examples[case.generator]
        if not examples:
            return StepResult(Finding("skip", "this front's options give no such example", applies=False))

        attempts = await self._until_one_fails(case, examples, executor)
        reported = _attempt_to_report(attempts)
        as_yaml = self._as_yaml(case, reported.example) if reported.status in ("fail", "warn") else ""
        judged = [attempt for attempt in attempts if attempt.status in JUDGED]
        return replace(reported.result, examples=len(judged), as_yaml=as_yaml)

    async def _until_one_fails(self, case: Case, examples: list[Json], executor: Executor) -> list[_Attempt]:
        """Send the examples up to the first batch in which one fails or is inconclusive.

        The batches begin at one and grow, since on a broken front each example of a batch may become a job.
        """
        attempts: list[_Attempt] = []
        while len(attempts) < len(examples):
            sent = len(attempts)
            batch = examples[sent : sent + min(sent + 1, self._concurrency)]
            attempts += await asyncio.gather(*(self._attempt(case, example, executor) for example in batch))
            if any(attempt.status in ("fail", "inconclusive") for attempt in attempts[sent:]):
                break
        return attempts

    async def _attempt(self, case: Case, example: Json, executor: Executor) -> _Attempt:
        [step] = case.steps
        valid = overlay(step.valid, {"stream": True} if example.get("stream") is True else {})
        control = overlay(valid, self._control(case, example) or {})
        step = replace(step, body=overlay(valid, example), controls=(control,), about_model="model" in example)
        return _Attempt(example, await executor.run(replace(case, steps=(step,))))

    def _control(self, case: Case, example: Json) -> Json | None:
        assert case.generator
        return control_for(case.generator, example, self._vocabulary)

    def _as_yaml(self, case: Case, example: Json) -> str:
        """Return the example as a written case."""
        fields = {
            "id": f"{case.id}-found",
            "clause": case.clause,
            "send": example,
            "controls": [self._control(case, example)],
            **(case.written or {}),
        }
        return as_item(fields)


def _attempt_to_report(attempts: list[_Attempt]) -> _Attempt:
    """Return the first attempt with the worst status, or the last if all pass. A skip is the least of all."""
    status = worst(attempt.result.finding.status for attempt in attempts)
    alike = [attempt for attempt in attempts if attempt.status == status]
    return alike[-1] if status == "pass" else alike[0]
