"""Runs a generated case: sends its examples, and diagnoses each one that fails."""

import asyncio
import json
from dataclasses import dataclass, replace
from typing import NamedTuple

from ..cases.overlay import overlay
from ..cases.steps import Case
from ..contract.bodies import Json
from ..front.outages import OutageWatch
from ..judge.finding import Finding
from ..judge.result import TrialResult
from ..results import JUDGED, Status, worst
from ..runner.plan import Plan
from ..runner.store import ResultStore
from .as_case import as_item
from .causes import Diagnosis
from .diagnose import Diagnoser
from .drawing import Drawing
from .example_controls import control_for
from .execute import Executor
from .rationing import Rationing

_NO_EXAMPLES = Finding("skip", "this front's options give no such example", applies=False)


class _Attempt(NamedTuple):
    example: Json  # What is laid over the base request, like a written case's `send`.
    result: TrialResult

    @property
    def status(self) -> Status:
        return self.result.finding.status


@dataclass
class Generated:
    plan: Plan
    drawing: Drawing
    executor: Executor
    diagnoser: Diagnoser
    rationing: Rationing
    outages: OutageWatch
    store: ResultStore

    async def run(self, case: Case) -> None:
        """Send the case's examples, and store its result."""
        assert case.generator
        examples = (await self.drawing.result()).examples[case.generator]
        if not examples:
            self.store.add(case, TrialResult(_NO_EXAMPLES))
            return

        attempts: list[_Attempt] = []
        diagnoses: list[Diagnosis] = []
        try:
            while len(attempts) < len(examples) and self._is_worth_going_on(case, attempts, diagnoses):
                batch = await self._send_next_batch(case, examples, attempts)
                for attempt in batch:
                    await self.outages.check(case, attempt.result)
                    attempts.append(attempt)
                    self.rationing.record(case, attempt.result)
                    diagnoses += await self.diagnoser.of_case(case, attempt.result)
        except BaseException:  # A failure stands even if the run ends before the other examples are sent.
            if any(attempt.status == "fail" for attempt in attempts):
                self.store.add(case, self._result_of(attempts, diagnoses), diagnoses)
            raise
        self.store.add(case, self._result_of(attempts, diagnoses), diagnoses)

    def _is_worth_going_on(self, case: Case, attempts: list[_Attempt], diagnoses: list[Diagnosis]) -> bool:
        if not attempts:
            return True
        of_this_case = [diagnosis for diagnosis in diagnoses if diagnosis.case_id]
        every_example_would_fail = any(diagnosis.is_unconditional for diagnosis in of_this_case)
        met_trouble = any(attempt.status == "inconclusive" for attempt in attempts[-self.plan.settings.concurrency :])
        return not (every_example_would_fail or met_trouble or self.rationing.skip_for(case))

    async def _send_next_batch(self, case: Case, examples: list[Json], attempts: list[_Attempt]) -> list[_Attempt]:
        """The batches begin at one and grow, since on a broken front each example of a batch may become a job."""
        sent = len(attempts)
        batch = examples[sent : sent + min(sent + 1, self.plan.settings.concurrency)]
        return await asyncio.gather(*(self._attempt(case, example) for example in batch))

    async def _attempt(self, case: Case, example: Json) -> _Attempt:
        [step] = case.steps
        valid = overlay(step.valid, {"stream": True} if example.get("stream") is True else {})
        control = overlay(valid, self._control(case, example) or {})
        step = replace(step, body=overlay(valid, example), controls=(control,), about_model="model" in example)
        result = await self.executor.run(replace(case, steps=(step,)))
        result = replace(result, sample=json.dumps(example))
        self.store.identities.note_if_held(case, result)
        if result.finding.status in ("fail", "warn"):
            result = replace(result, as_yaml=self._as_yaml(case, example))
        return _Attempt(example, result)

    def _result_of(self, attempts: list[_Attempt], diagnoses: list[Diagnosis]) -> TrialResult:
        """Return that of the first attempt with the worst status, or of the last if all pass."""
        status = worst(attempt.status for attempt in attempts)
        alike = [attempt.result for attempt in attempts if attempt.status == status]
        result = alike[-1] if status == "pass" else alike[0]
        if status == "fail":
            # Nobody wrote the example, so its smaller form can stand for it.
            smallest = next((each.result for each in diagnoses if each.case_id), result)
            troubles = [attempt.result.finding.reason for attempt in attempts if attempt.status == "inconclusive"]
            result = replace(smallest, as_yaml=result.as_yaml, unfinished=troubles[0] if troubles else "")
        return replace(result, examples=sum(attempt.status in JUDGED for attempt in attempts))

    def _control(self, case: Case, example: Json) -> Json | None:
        assert case.generator
        return control_for(case.generator, example, self.plan.catalogue.vocabulary)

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
