"""Runs explored cases: sends the rows of a covering array, and goes around each cause that it finds."""

import asyncio
import json
from dataclasses import dataclass, field, replace

from ..cases.overlay import overlay
from ..cases.steps import Aim, Case, Probe
from ..cases.values import fill
from ..contract import rules
from ..contract.bodies import Json
from ..front.outages import OutageWatch
from ..judge.exceptions import Skip
from ..judge.finding import Finding
from ..judge.result import TrialResult
from ..judge.symptoms import Basis, Rulebook, Symptom
from ..results import Explored
from ..runner.plan import Plan
from ..runner.store import ResultStore
from .bind import Binding
from .causes import Diagnosis, Shrinking
from .covering import Row
from .diagnose import Diagnoser
from .drawing import Drawing
from .execute import Executor
from .exploration import Common, Exploration
from .factors import all_factors
from .rows import LeftOut, RowSender, is_obstructed
from .target import Target

MAX_FAILED_ROWS = 60  # A rule that is broken in so many rows needs mending before more can be learnt.
MAX_UNJUDGED_ROWS = 3

_KEPT_FROM_EXPLORING = "another failure kept it from being explored"


@dataclass
class Explorer:
    """What the explorations of a run share."""

    plan: Plan
    rulebook: Rulebook
    target: Target
    executor: Executor
    diagnoser: Diagnoser
    drawing: Drawing
    outages: OutageWatch
    store: ResultStore
    left_out: LeftOut = field(default_factory=LeftOut)
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock)  # One at a time, so each knows what the others found.

    async def run(self, cases: list[Case]) -> None:
        """Explore cases that share their rows, and store their results. A failure is stored as soon as it comes."""
        async with self._turn, self.executor.declaring(cases[0]) as binding:
            exploration = await self._exploration_of(cases, binding)
            if cases[0].steps[0].aim is Aim.ACCEPTED:
                await self.diagnoser.wait_until_idle()  # It may be about to find where the colon is missed.
                self._avoid_broken_colon_guard(exploration)
            sender = RowSender(cases[0], exploration, self.executor, self.left_out)
            await _Search(self, cases, exploration, sender).run()

    def _avoid_broken_colon_guard(self, exploration: Exploration) -> None:
        """A valid row is halted by a colon in its model id. Where the front misses that, it would reach the backend."""
        for known in self.diagnoser.known:
            if known.symptom.rule == rules.COLON and known.shrinking is Shrinking.DONE and not known.details:
                if not known.when:
                    raise Skip("this front does not refuse a colon id, so exploring would reach the backend")
                for levels in exploration.levels_with_parts(known.when):
                    exploration.array.forbid(levels)

    async def _exploration_of(self, cases: list[Case], binding: Binding) -> Exploration:
        catalogue, settings = self.plan.catalogue, self.plan.settings
        drawn = await self.drawing.result()
        common = Common(
            factors=all_factors(drawn.values, catalogue.vocabulary, settings),
            conflicts=catalogue.default_suite.never_together,
            vocabulary=catalogue.vocabulary,
            base=self.target.base,
            some_worker=self.target.value("worker"),
            strength=settings.strength,
            seed=settings.seed,
        )
        [written] = cases[0].steps
        step, _ = binding.bind_step(written)
        step = replace(step, valid=fill(step.valid, binding.lookup), probe=Probe.ROW_WITH_CONTROLS)
        bodies: list[Json] = [fill(overlay(written.body or {}, each), binding.lookup) for each in _variants(cases[0])]
        return Exploration(cases, step, bodies, self.target.pool.own_facts, common)


@dataclass
class _Progress:
    """What the rows have shown of one case."""

    case: Case
    rows: list[frozenset[str]] = field(default_factory=list)  # Those that held, as the factors that each set.
    covered: int = 0  # The combinations in them.
    varied: set[str] = field(default_factory=set)  # The factors that one of those rows changed.
    held: TrialResult | None = None  # The first row with a warning, or else the last that passed.
    diagnoses: list[Diagnosis] = field(default_factory=list)

    def add_held(self, result: TrialResult, values: Json, combinations: int) -> None:
        self.covered += combinations
        self.varied.update(values)
        self.rows.append(frozenset(name for name, value in values.items() if value is not None))
        if self.held is None or self.held.finding.status == "pass":
            self.held = result


class _Search:
    """One exploration under way."""

    def __init__(self, explorer: Explorer, cases: list[Case], exploration: Exploration, sender: RowSender) -> None:
        self._explorer = explorer
        self._exploration = exploration
        self._array = exploration.array
        self._sender = sender
        self._first_case = cases[0]
        self._progress = {case.id: _Progress(case) for case in cases}
        self._failed_rows = 0
        self._unjudged_rows = 0
        self._why_stopped: TrialResult | None = None

    async def run(self) -> None:
        await self._send_next_row()  # It goes alone, since on a broken front every row may become a job.
        while self._has_work():  # A row that fails gives its combinations back, perhaps after the others are done.
            async with asyncio.TaskGroup() as tasks:
                # One task more than there are slots, so that a row is ready whenever a slot is free.
                for _ in range(self._explorer.plan.settings.concurrency + 1):
                    tasks.create_task(self._send_rows())
        for progress in self._progress.values():
            await self._explorer.outages.check(progress.case, self._result_of(progress))
            self._store(progress)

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
        variant = _variants(self._first_case)[self._exploration.variant_of(row)]
        result = replace(await self._sender.send(row), sample=json.dumps(variant))
        if result.finding.status == "fail":
            await self._explorer.outages.check(self._first_case, result)
        symptoms = self._explorer.rulebook.of_result(self._first_case.clause, result)
        diagnoses = [await self._diagnose(symptom, result) for symptom in symptoms]
        if result.holds:
            self._after_row_that_held(row, result, diagnoses)
            return
        self._array.release(row, row.claims)
        if diagnoses:
            self._after_failed_row(row, diagnoses)
        elif not (is_obstructed(result) and await self._sender.leave_out_obstacle(row, result)):
            self._after_unjudged_row(result)

    async def _diagnose(self, symptom: Symptom, result: TrialResult) -> Diagnosis:
        """Return the diagnosis, with the id of the case that it fails if there is one."""
        case = self._first_case
        own_parts = self._exploration.fixed_parts if symptom.clause == case.clause else None
        diagnosis = self._explorer.diagnoser.as_seen(case, symptom, result)
        try:
            diagnosis = await self._explorer.diagnoser.diagnose(case, symptom, result, own_parts)
        finally:  # A failure stands even if the run ends while it is being shrunk.
            diagnosis = replace(diagnosis, case_id=self._case_failed_by(diagnosis))
            self._record(diagnosis)
        return diagnosis

    def _case_failed_by(self, diagnosis: Diagnosis) -> str:
        """A case fails if its rule is broken, or if it takes the case's own option to make a valid request fail."""
        for case_id, progress in self._progress.items():
            if progress.case.clause == diagnosis.symptom.clause:
                return case_id
        if diagnosis.symptom.basis is Basis.VALID and diagnosis.shrinking is Shrinking.DONE:
            for case_id, progress in self._progress.items():
                if not self._exploration.own_parts(progress.case).isdisjoint(diagnosis.when):
                    return case_id
        return ""

    def _record(self, diagnosis: Diagnosis) -> None:
        if not diagnosis.case_id:
            self._explorer.store.found_in_passing.append(diagnosis)
            return
        progress = self._progress[diagnosis.case_id]
        progress.diagnoses.append(diagnosis)
        self._store(progress)

    def _after_row_that_held(self, row: Row, result: TrialResult, diagnoses: list[Diagnosis]) -> None:
        """The model may still have found one rule broken. The row then counts for the others."""
        failed_case_ids = set()
        for diagnosis in diagnoses:
            if diagnosis.case_id:
                failed_case_ids.add(diagnosis.case_id)
                goal = self._array.goals[diagnosis.case_id]
                goal.avoided.append(self._exploration.levels_that_trigger(diagnosis, row))
        self._array.release(row, failed_case_ids)
        for case_id in row.claims.keys() - failed_case_ids:
            progress = self._progress[case_id]
            progress.add_held(result, self._exploration.values_of(row), len(row.claims[case_id]))
            self._explorer.store.identities.note_if_held(progress.case, result)
        if failed_case_ids:
            self._count_failed_row(diagnoses[0])

    def _after_failed_row(self, row: Row, diagnoses: list[Diagnosis]) -> None:
        """Keep later rows away from each cause."""
        for diagnosis in diagnoses:
            levels = self._exploration.levels_that_trigger(diagnosis, row)
            any_row_triggers_it = not levels
            if any_row_triggers_it:
                self._stop_for(diagnosis)
            self._array.forbid(levels)
        self._count_failed_row(diagnoses[0])

    def _count_failed_row(self, diagnosis: Diagnosis) -> None:
        self._failed_rows += 1
        if self._failed_rows >= MAX_FAILED_ROWS:
            self._stop_for(diagnosis)

    def _stop_for(self, diagnosis: Diagnosis) -> None:
        self._why_stopped = TrialResult(Finding("inconclusive", f"{_KEPT_FROM_EXPLORING}: {diagnosis.symptom.problem}"))

    def _after_unjudged_row(self, result: TrialResult) -> None:
        self._unjudged_rows += 1
        if self._unjudged_rows >= MAX_UNJUDGED_ROWS or result.finding.status == "skip":
            self._why_stopped = result

    def _store(self, progress: _Progress) -> None:
        goal = self._array.goals[progress.case.id]
        explored = Explored(
            strength=self._explorer.plan.settings.strength,
            factors=[name for name in self._exploration.factor_names if name in progress.varied],
            allowed=goal.allowed,
            covered=progress.covered,
            rows=len(progress.rows),
        )
        result = replace(self._result_of(progress), explored=explored, rows_that_held=tuple(progress.rows))
        self._explorer.store.add(progress.case, result, progress.diagnoses)

    def _why_unfinished(self, progress: _Progress) -> str:
        """Return why rows were left that might have shown another bug, or "" if none was."""
        shrinking = {diagnosis.shrinking for diagnosis in progress.diagnoses}
        if Shrinking.UNSTEADY in shrinking:
            return "its failure comes and goes"
        if not progress.rows:
            return ""  # No row held, so the rest would show the same bug.
        if Shrinking.NOT_DONE in shrinking:
            return "its failing request could not be shrunk"
        has_rows_left = self._array.goals[progress.case.id].missing
        return self._why_stopped.finding.reason if self._why_stopped and has_rows_left else ""

    def _result_of(self, progress: _Progress) -> TrialResult:
        goal = self._array.goals[progress.case.id]
        if progress.diagnoses:
            return replace(progress.diagnoses[0].result, unfinished=self._why_unfinished(progress))
        if self._why_stopped and goal.missing:
            return self._why_stopped
        if progress.held:
            return progress.held
        if not goal.allowed:
            return TrialResult(
                Finding("skip", "the pool cannot show it: no request would fail without this rule alone")
            )
        if self._failed_rows:
            return TrialResult(Finding("inconclusive", _KEPT_FROM_EXPLORING))
        return TrialResult(Finding("skip", "this front does not take what the case needs; see the notes"))


def _variants(case: Case) -> tuple[Json, ...]:
    """A case without variants is explored as if it had one that changes nothing."""
    return case.variants or ({},)
