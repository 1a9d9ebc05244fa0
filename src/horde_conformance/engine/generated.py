"""Runs a generated case: sends its examples up to the first failure, and then looks for a smaller one."""

import asyncio
import json
import threading
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from ..cases.loader import Catalogue
from ..cases.models import Generator
from ..cases.overlay import Json, overlay
from ..cases.steps import Case
from ..config.settings import Settings
from ..generate.kinds import control_for
from ..generate.shrink import Shrinker
from ..judge.finding import Finding
from ..judge.result import StepResult
from ..results import JUDGED, worst
from ..tasks import detached
from .execute import Executor

SHRINK_ATTEMPTS = 24


class _Attempt(NamedTuple):
    example: Json  # What is laid over the base request, like a written case's `send`.
    result: StepResult

    @property
    def status(self) -> str:
        return self.result.finding.status


class Generated:
    def __init__(self, cases: list[Case], catalogue: Catalogue, settings: Settings) -> None:
        """Begin to draw the examples in a thread, so that the written cases can go meanwhile."""
        self._cancelled = threading.Event()
        self._vocabulary = catalogue.vocabulary
        self._settings = settings
        generators = sorted({case.generator for case in cases if case.generator})
        self._drawing = detached(asyncio.to_thread(self._draw, generators)) if generators else None

    def cancel(self) -> None:
        self._cancelled.set()

    async def run(self, case: Case, executor: Executor) -> StepResult:
        assert case.generator and self._drawing
        examples_by_generator = await asyncio.shield(self._drawing)
        examples = examples_by_generator[case.generator]
        if not examples:
            return StepResult(Finding("skip", "this front's options give no such example"))

        attempts = await self._until_one_fails(case, examples, executor)
        reported = _attempt_to_report(attempts)
        if reported.status == "fail":
            reported = await self._shrink(case, reported, executor)
        as_yaml = self._as_yaml(case, reported.example) if reported.status in ("fail", "warn") else ""
        judged = [attempt for attempt in attempts if attempt.status in JUDGED]
        return replace(reported.result, examples=len(judged), as_yaml=as_yaml)

    def _draw(self, generators: list[Generator]) -> dict[Generator, list[Json]]:
        from ..generate import examples  # Imports Schemathesis, which is slow.

        settings = self._settings
        return examples.draw(generators, self._vocabulary, settings.seed, settings.examples, self._cancelled)

    async def _until_one_fails(self, case: Case, examples: list[Json], executor: Executor) -> list[_Attempt]:
        """Send the examples up to the first batch in which one fails or is inconclusive.

        The batches begin at one and grow, since on a broken front each example of a batch may become a job.
        """
        attempts: list[_Attempt] = []
        while len(attempts) < len(examples):
            sent = len(attempts)
            batch = examples[sent : sent + min(sent + 1, self._settings.concurrency)]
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

    async def _shrink(self, case: Case, failure: _Attempt, executor: Executor) -> _Attempt:
        """Return the smallest example found that fails for the same reason."""
        shrinker = Shrinker(failure.example, self._vocabulary)
        candidates = (example for example in shrinker.candidates() if self._control(case, example) is not None)
        latest = failure
        for candidate in islice(candidates, SHRINK_ATTEMPTS):
            if latest.result.observation is None or latest.result.made_job:  # A smaller example is not worth a job.
                break
            latest = await self._attempt(case, candidate, executor)
            if latest.status == "fail" and latest.result.finding.reason == failure.result.finding.reason:
                failure = latest
                shrinker.best = candidate
        return failure

    def _control(self, case: Case, example: Json) -> Json | None:
        assert case.generator
        return control_for(case.generator, example, self._vocabulary)

    def _as_yaml(self, case: Case, example: Json) -> str:
        """Return the example as a written case. Its values are JSON, which means the same in every version of YAML."""
        fields = {
            "id": f"{case.id}-found",
            "clause": case.clause,
            "send": example,
            "controls": [self._control(case, example)],
            **(case.written or {}),
        }
        lines = [f"{key}: {json.dumps(value)}" for key, value in fields.items()]
        return "  - " + "\n    ".join(lines)


def _attempt_to_report(attempts: list[_Attempt]) -> _Attempt:
    """Return the first attempt with the worst status, or the last if all pass. A skip is the least of all."""
    status = worst(attempt.result.finding.status for attempt in attempts)
    alike = [attempt for attempt in attempts if attempt.status == status]
    return alike[-1] if status == "pass" else alike[0]
