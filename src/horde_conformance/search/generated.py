"""The trials of a generated case: its drawn examples."""

import asyncio
import json
from dataclasses import replace

from ..cases.overlay import overlay
from ..cases.steps import Case, Step
from ..contract.bodies import Json, horde_of
from ..judge.finding import Finding
from ..judge.result import TrialResult
from ..results import JUDGED, worst
from .as_case import as_item
from .causes import Diagnosis
from .diagnose import Diagnoser
from .drawing import Drawing
from .example_controls import control_for
from .source import CaseFinding, Source
from .tester import Tester
from .trial import EXAMPLE

_NO_EXAMPLES = TrialResult(Finding("skip", "this front's options give no such example", applies=False))


class GeneratedSource(Source):
    """An example is laid over the base request, like a written case's `send`."""

    def __init__(self, case: Case, tester: Tester, diagnoser: Diagnoser, drawing: Drawing, batch_size: int) -> None:
        super().__init__([case], tester, diagnoser)
        assert case.generator
        self._generator = case.generator
        self._drawing = drawing
        self._batch_size = batch_size
        self._results: list[TrialResult] = []
        self._diagnoses: list[Diagnosis] = []

    async def send_trials(self) -> None:
        examples = await self._drawing.examples(self._generator)
        if self.case.about:
            examples = [example for example in examples if horde_of(example).keys() & set(self.case.about)]
        while len(self._results) < len(examples) and self._is_worth_going_on():
            sent = len(self._results)
            size = self._batch_size if sent else 1  # On a broken front, every example of a batch may become a job.
            for tried in await asyncio.gather(*map(self._try, examples[sent : sent + size])):
                result = await self.with_errors_examined(tried)
                self._results.append(result)
                self._diagnoses += await self.diagnoser.of_result(self.case, result)

    def findings(self) -> list[CaseFinding]:
        results = [*self._results, self.obstacle] if self.obstacle else self._results
        if not results:
            return [CaseFinding(self.case, _NO_EXAMPLES)]
        troubles = [result.finding.reason for result in results if result.finding.status == "inconclusive"]
        finding = CaseFinding(
            self.case,
            self._result_for_case(results),
            tuple(self._diagnoses),
            held=tuple(held for result in results for held in self.held_in(result)),
            examples=sum(result.finding.status in JUDGED for result in results),
        )
        return [replace(finding, unfinished=troubles[0]) if finding.has_failed and troubles else finding]

    def _is_worth_going_on(self) -> bool:
        every_example_would_fail = any(each.case_id and each.is_unconditional for each in self._diagnoses)
        met_trouble = any(result.finding.status == "inconclusive" for result in self._results[-self._batch_size :])
        return not (every_example_would_fail or met_trouble)

    async def _try(self, example: Json) -> TrialResult:
        step = self._step_for(example)
        self.require_model_for(step)
        result = await self.tester.try_step(self.case, self.tester.bind(self.case).fill(step), EXAMPLE)
        as_yaml = self._as_yaml(example) if result.finding.status in ("fail", "warn") else ""
        return replace(result, sample=json.dumps(example), as_yaml=as_yaml)

    def _step_for(self, example: Json) -> Step:
        [step] = self.case.steps
        valid = overlay(step.valid, {"stream": True} if example.get("stream") is True else {})
        control = overlay(valid, self._control(example) or {})
        return replace(step, body=overlay(valid, example), controls=(control,), about_model="model" in example)

    def _result_for_case(self, results: list[TrialResult]) -> TrialResult:
        """Return the first with the worst status, or the last if all pass."""
        status = worst(result.finding.status for result in results)
        alike = [result for result in results if result.finding.status == status]
        if status != "fail":
            return alike[-1] if status == "pass" else alike[0]
        # Nobody wrote the example, so its smaller form can stand for it.
        smallest = next((each.result for each in self._diagnoses if each.case_id), alike[0])
        return replace(smallest, as_yaml=alike[0].as_yaml)

    def _control(self, example: Json) -> Json | None:
        return control_for(self._generator, example, self.tester.target.vocabulary)

    def _as_yaml(self, example: Json) -> str:
        """Return the example as a written case."""
        fields = {
            "id": f"{self.case.id}-found",
            "clause": self.case.clause,
            "send": example,
            "controls": [self._control(example)],
            **(self.case.written or {}),
        }
        return as_item(fields)
