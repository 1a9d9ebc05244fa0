"""Runs explored cases: sends the rows of a covering array, and goes around each cause that it finds."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace

from ..cases.overlay import Json, overlay
from ..cases.steps import Case, Probe
from ..cases.values import fill
from ..generate.covering import Row
from ..generate.exploration import Exploration, Setting
from ..generate.factors import all_factors
from ..judge.causes import Diagnosis, group
from ..judge.finding import Finding
from ..judge.result import StepResult
from ..judge.symptoms import Rulebook
from ..plan import Plan
from ..results import Explored
from .bind import Binding
from .diagnose import Diagnoser
from .drawing import Drawing
from .execute import Executor
from .rows import LeftOut, RowSender, is_obstructed
from .target import Target

Settle = Callable[[Case, StepResult, list[Diagnosis]], Awaitable[None]]

# A rule that is broken in more ways than this needs mending before more can be learnt.
MAX_CAUSES = 4
MAX_FAILED_ROWS = 24
MAX_UNJUDGED_ROWS = 2


class Explorer:
    """What the explorations of a run share."""

    def __init__(
        self, plan: Plan, rulebook: Rulebook, target: Target, executor: Executor, diagnoser: Diagnoser, drawing: Drawing
    ) -> None:
        self.plan = plan
        self.rulebook = rulebook
        self.diagnoser = diagnoser
        self.left_out = LeftOut()
        self._target = target
        self._executor = executor
        self._drawing = drawing

    async def run(self, cases: list[Case], settle: Settle) -> None:
        """Explore cases that share their rows. `settle` gets each one's result, and a failure as soon as it comes."""
        async with self._executor.declaring(cases[0]) as binding:
            exploration = await self._exploration_of(cases, binding)
            sender = RowSender(cases[0], exploration, self._executor, self.left_out)
            await _Search(self, cases, exploration, sender, settle).run()

    async def _exploration_of(self, cases: list[Case], binding: Binding) -> Exploration:
        catalogue, settings = self.plan.catalogue, self.plan.settings
        drawn = await self._drawing.result()
        setting = Setting(
            factors=all_factors(drawn.values, catalogue.vocabulary, settings),
            conflicts=catalogue.default_suite.never_together,
            vocabulary=catalogue.vocabulary,
            base=self._target.base,
            some_worker=self._target.value("worker"),
            strength=settings.strength,
            seed=settings.seed,
        )
        [written] = cases[0].steps
        step, _ = binding.bind_step(written)
        step = replace(step, valid=fill(step.valid, binding.lookup), probe=Probe.ROW_WITH_CONTROLS)
        variants = cases[0].variants or ({},)
        bodies: list[Json] = [fill(overlay(written.body or {}, variant), binding.lookup) for variant in variants]
        return Exploration(cases, step, bodies, self._target.pool.own_facts, setting)


@dataclass
class _Progress:
    """What the rows have shown of one case."""

    case: Case
    rows: int = 0  # Those that held.
    varied: set[str] = field(default_factory=set)  # The factors that one of those rows changed.
    held: StepResult | None = None  # The first row with a warning, or else the last that passed.
    diagnoses: list[Diagnosis] = field(default_factory=list)

    def add_held(self, result: StepResult, values: Json) -> None:
        self.varied.update(values)
        self.rows += 1
        if self.held is None or self.held.finding.status == "pass":
            self.held = result


class _Search:
    """One exploration under way."""

    def __init__(
        self, explorer: Explorer, cases: list[Case], exploration: Exploration, sender: RowSender, settle: Settle
    ) -> None:
        self._explorer = explorer
        self._exploration = exploration
        self._array = exploration.array
        self._sender = sender
        self._settle = settle
        self._first_case = cases[0]
        self._progress = {case.id: _Progress(case) for case in cases}
        self._other_diagnoses: list[Diagnosis] = []  # Of rules that none of these cases is about.
        self._failed_rows = 0
        self._unjudged_rows = 0
        self._why_stopped: StepResult | None = None

    async def run(self) -> None:
        await self._send_next_row()  # It goes alone, since on a broken front every row may become a job.
        while self._has_work():
            async with asyncio.TaskGroup() as tasks:
                for _ in range(self._explorer.plan.settings.concurrency):
                    tasks.create_task(self._send_rows())
        for progress in self._progress.values():
            await self._report(progress)

    def _has_work(self) -> bool:
        return self._why_stopped is None and any(goal.missing for goal in self._array.goals.values())

    async def _send_rows(self) -> None:
        while self._has_work():
            await self._send_next_row()

    async def _send_next_row(self) -> None:
        self._sender.forbid_what_is_left_out()
        row = self._array.next_row()
        if row is None:
            return
        result = await self._sender.send(row)
        diagnoses = await self._diagnose(result)
        broken = [await self._record(diagnosis) for diagnosis in diagnoses]
        if result.holds:
            self._after_row_that_held(row, result, diagnoses, broken)
            return
        self._array.release(row, row.claims)
        if diagnoses:
            self._after_failed_row(row, diagnoses)
        elif not (is_obstructed(result) and await self._sender.leave_out_obstacle(row, result)):
            self._after_unjudged_row(result)

    async def _diagnose(self, result: StepResult) -> list[Diagnosis]:
        explorer, case = self._explorer, self._first_case
        fixed = self._exploration.fixed_parts or ["model"]
        symptoms = explorer.rulebook.of_result(case.clause, result)
        return [await explorer.diagnoser.diagnose(case, symptom, result, fixed) for symptom in symptoms]

    async def _record(self, diagnosis: Diagnosis) -> str | None:
        """Return the id of the case that the diagnosis fails, or None if it is about some other rule."""
        for case_id, progress in self._progress.items():
            if progress.case.clause == diagnosis.symptom.clause:
                is_first_failure = not progress.diagnoses
                progress.diagnoses.append(replace(diagnosis, case_id=case_id))
                if len(group(progress.diagnoses)) >= MAX_CAUSES:
                    self._array.give_up(case_id)
                if is_first_failure:
                    await self._report(progress)
                return case_id
        self._other_diagnoses.append(diagnosis)
        return None

    def _after_row_that_held(
        self, row: Row, result: StepResult, diagnoses: list[Diagnosis], broken: list[str | None]
    ) -> None:
        """The model may still have found one rule broken. The row then counts for the others."""
        for diagnosis, case_id in zip(diagnoses, broken, strict=True):
            if case_id:
                self._array.goals[case_id].avoided += self._exploration.ways_to_meet(diagnosis, row)
        self._array.release(row, {case_id for case_id in broken if case_id})
        for case_id in row.claims.keys() - broken:
            self._progress[case_id].add_held(result, self._exploration.values_of(row))

    def _after_failed_row(self, row: Row, diagnoses: list[Diagnosis]) -> None:
        """Keep later rows away from each cause. One that any row may meet ends the search."""
        self._failed_rows += 1
        for diagnosis in diagnoses:
            ways = self._exploration.ways_to_meet(diagnosis, row)
            if self._failed_rows >= MAX_FAILED_ROWS or frozenset() in ways:
                reason = f"another failure kept it from being explored: {diagnosis.symptom.problem}"
                self._why_stopped = StepResult(Finding("inconclusive", reason))
            for levels in ways:
                self._array.forbid(levels)

    def _after_unjudged_row(self, result: StepResult) -> None:
        self._unjudged_rows += 1
        if self._unjudged_rows >= MAX_UNJUDGED_ROWS or result.finding.status == "skip":
            self._why_stopped = result

    async def _report(self, progress: _Progress) -> None:
        goal = self._array.goals[progress.case.id]
        explored = Explored(
            strength=self._explorer.plan.settings.strength,
            factors=[name for name in self._exploration.factor_names if name in progress.varied],
            allowed=goal.allowed,
            covered=goal.covered if progress.rows else 0,
            rows=progress.rows,
        )
        others, self._other_diagnoses = self._other_diagnoses, []
        result = replace(self._result_of(progress, goal.allowed), explored=explored)
        await self._settle(progress.case, result, progress.diagnoses + others)

    def _result_of(self, progress: _Progress, allowed: int) -> StepResult:
        if progress.diagnoses:
            return progress.diagnoses[0].result
        is_unfinished = bool(self._array.goals[progress.case.id].missing)
        if self._why_stopped and is_unfinished:
            return self._why_stopped
        if progress.held:
            return progress.held
        if not allowed:
            return StepResult(Finding("skip", "the pool cannot show it: no worker is excluded by this option alone"))
        if self._failed_rows:
            return StepResult(Finding("inconclusive", "another failure kept it from being explored"))
        return StepResult(Finding("skip", "this front does not take what the case needs; see the notes"))
