"""Runs a generated case: its examples in order, up to the first failure, which it shrinks."""

import asyncio
import json
import threading
from dataclasses import replace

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

_Attempt = tuple[Json, StepResult]  # An example, and how it was judged.


class Generated:
    def __init__(self, cases: list[Case], catalogue: Catalogue, settings: Settings) -> None:
        """Begins to draw the examples, beside the event loop."""
        self.cancelled = threading.Event()
        self._vocabulary = catalogue.vocabulary
        self._settings = settings
        generators = sorted({case.generator for case in cases if case.generator})
        self._examples = detached(asyncio.to_thread(self._draw, generators)) if generators else None

    def _draw(self, generators: list[Generator]) -> dict[Generator, list[Json]]:
        from ..generate import examples  # Imports Schemathesis, which is slow.

        return examples.draw(generators, self._vocabulary, self._settings.seed, self._settings.examples, self.cancelled)

    async def run(self, case: Case, executor: Executor) -> StepResult:
        assert case.generator and self._examples
        examples = (await asyncio.shield(self._examples))[case.generator]
        if not examples:
            return StepResult(Finding("skip", "this front's options give no such example"))
        attempts = await self._until_one_fails(case, examples, executor)
        send, judged = _attempt_to_report(attempts)
        if judged.finding.status == "fail":
            judged, send = await self._shrink(case, judged, send, executor)
        as_yaml = self._as_yaml(case, send) if judged.finding.status in ("fail", "warn") else ""
        judged_examples = sum(each.finding.status in JUDGED for _, each in attempts)
        return replace(judged, examples=judged_examples, as_yaml=as_yaml)

    async def _until_one_fails(self, case: Case, examples: list[Json], executor: Executor) -> list[_Attempt]:
        """Send the examples in growing batches, up to the first that fails or is inconclusive."""
        attempts: list[_Attempt] = []
        while len(attempts) < len(examples):
            done = len(attempts)
            batch = examples[done : done + min(done + 1, self._settings.concurrency)]
            results = await asyncio.gather(*(self._attempt(case, send, executor) for send in batch))
            for send, judged in zip(batch, results, strict=True):
                attempts.append((send, judged))
                if judged.finding.status in ("fail", "inconclusive"):
                    return attempts
        return attempts

    async def _attempt(self, case: Case, send: Json, executor: Executor) -> StepResult:
        [step] = case.steps
        valid = overlay(step.valid, {"stream": True} if send.get("stream") is True else {})
        control = overlay(valid, self._control(case, send) or {})
        example = replace(step, body=overlay(valid, send), controls=(control,), about_model="model" in send)
        return await executor.run(replace(case, steps=(example,)))

    def _control(self, case: Case, send: Json) -> Json | None:
        assert case.generator
        return control_for(case.generator, send, self._vocabulary)

    async def _shrink(self, case: Case, failure: StepResult, send: Json, executor: Executor) -> tuple[StepResult, Json]:
        shrinker, last = Shrinker(send, self._vocabulary), failure
        candidates = (each for each in shrinker.candidates() if self._control(case, each) is not None)
        for _, candidate in zip(range(SHRINK_ATTEMPTS), candidates, strict=False):
            if last.seen is None or last.made_job:  # A smaller example is not worth a job.
                break
            last = await self._attempt(case, candidate, executor)
            if (last.finding.status, last.finding.reason) == ("fail", failure.finding.reason):
                failure, shrinker.best = last, candidate
        return failure, shrinker.best

    def _as_yaml(self, case: Case, send: Json) -> str:
        """JSON values are YAML too, and mean the same under every schema."""
        fields = {
            "id": f"{case.id}-found",
            "clause": case.clause,
            "send": send,
            "controls": [self._control(case, send)],
        }
        return "  - " + "\n    ".join(
            f"{key}: {json.dumps(value)}" for key, value in (fields | (case.written or {})).items()
        )


def _attempt_to_report(attempts: list[_Attempt]) -> _Attempt:
    """The first with the worst status, or the last that passed. The case is a skip only if every example is."""
    status = worst(judged.finding.status for _, judged in attempts)
    alike = [attempt for attempt in attempts if attempt[1].finding.status == status]
    return alike[-1] if status == "pass" else alike[0]
