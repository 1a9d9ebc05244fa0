"""The trials of an explored case: the rows of a covering array, which goes around each cause that it finds."""

import asyncio
import json
from collections import deque
from dataclasses import dataclass, field, replace

from ..cases.loader import Catalogue
from ..cases.overlay import overlay
from ..cases.steps import Aim, Case, Step
from ..cases.values import fill
from ..config.settings import Settings
from ..contract.bodies import Json
from ..judge.finding import Finding
from ..judge.result import TrialResult
from ..judge.symptoms import Basis, Symptom
from ..results import Explored
from .bind import Binding
from .causes import Diagnosis, Shrinking
from .covering import Levels, Row
from .diagnose import Diagnoser
from .drawing import Drawing
from .exploration import Common, Exploration, scope_of
from .factors import Level, Scope, body_levels, form_levels
from .rows import RowSender, accepted_levels, is_obstructed
from .source import CaseFinding, Held, Source
from .tester import Tester

# A rule that is broken in so many rows needs mending before more can be learnt. A bug that any option triggers
# fails about 100 rows: one for each variant and each value of an option.
MAX_FAILED_ROWS = 150
MAX_UNJUDGED_ROWS = 3

_KEPT_FROM_EXPLORING = "another failure kept it from being explored"


@dataclass
class _Shown:
    """What the rows have shown of one case."""

    case: Case
    rows: list[frozenset[str]] = field(default_factory=list)  # Those that held, as the factors that each set.
    held: list[tuple[Levels, Held]] = field(default_factory=list)  # Each with the levels of its row.
    covered: int = 0  # The combinations in them.
    varied: set[str] = field(default_factory=set)  # The factors that one of those rows changed.
    result: TrialResult | None = None  # The first row with a warning, or else the last that passed.
    diagnoses: list[Diagnosis] = field(default_factory=list)

    def add_row(self, result: TrialResult, values: Json, combinations: int) -> None:
        self.covered += combinations
        self.varied.update(values)
        self.rows.append(frozenset(name for name, value in values.items() if value is not None))
        if self.result is None or self.result.finding.status == "pass":
            self.result = result


class ExploredSource(Source):
    """A few rows are open at once, and they are learnt from in order. So what is sent does not depend on timing."""

    _exploration: Exploration

    def __init__(
        self,
        cases: list[Case],
        tester: Tester,
        diagnoser: Diagnoser,
        drawing: Drawing,
        catalogue: Catalogue,
        settings: Settings,
    ) -> None:
        super().__init__(cases, tester, diagnoser)
        self._drawing = drawing
        self._catalogue = catalogue
        self._settings = settings
        self._variants = self.case.variants or ({},)
        self._shown: dict[str, _Shown] = {}  # By case id. It is empty until the exploration has begun.
        self._in_passing: list[Diagnosis] = []
        self._triggers: list[Levels] = []  # The combinations of levels that are known to trigger a failure.
        self._failed_rows = 0
        self._unjudged_rows = 0

    async def send_trials(self) -> None:
        async with self.tester.declaring(self.case) as binding:
            self._exploration = await self._exploration_with(binding)
            self._shown = {case.id: _Shown(case) for case in self.cases}
            sender = RowSender(self.case, self._exploration, self.tester)
            if self.case.steps[0].aim is Aim.REFUSED:
                await self._send_plain_rows(sender)
            await self._send_rows(sender)

    def findings(self) -> list[CaseFinding]:
        if not self._shown:
            return [CaseFinding(case, self.obstacle) for case in self.cases if self.obstacle]
        first, *others = map(self._finding, self._shown.values())
        return [replace(first, diagnoses=(*first.diagnoses, *self._in_passing)), *others]

    async def _send_plain_rows(self, sender: RowSender) -> None:
        """Stop if every plain row fails. On such a front the other rows could become large jobs."""
        for row in self._exploration.plain_rows():
            if self.obstacle is None:
                await self._learn_from(row, await sender.send(row), sender)
        if self._failed_rows == len(self._variants):
            self._stop_for([*self._in_passing, *self._shown[self.case.id].diagnoses][-1])

    async def _send_rows(self, sender: RowSender) -> None:
        open_rows: deque[tuple[Row, asyncio.Task[TrialResult]]] = deque()
        at_once = 1  # On a broken front, every open row may become a job.
        try:
            while True:
                if self.obstacle is None:
                    for row in sender.next_rows(at_once - len(open_rows)):
                        open_rows.append((row, asyncio.create_task(sender.send(row))))
                if not open_rows:
                    return
                row, sending = open_rows.popleft()
                await self._learn_from(row, await sending, sender)
                at_once = self._settings.concurrency + 1  # One stands ready for the next free slot.
        finally:
            for _, sending in open_rows:
                sending.cancel()

    async def _levels_for(self, step: Step) -> list[Level]:
        catalogue, target, scope = self._catalogue, self.tester.target, scope_of(step)
        models = [target.model, *target.other_models] if target.has_model else []
        in_body = body_levels(await self._drawing.values(), catalogue.vocabulary, models)
        if step.tests_an_effect:  # If an option's rule is skipped, its effect on this front is unknown.
            unknown = {f"horde.{rule}" for rule in self.tester.rulebook.skipped_checks}
            in_body = [level for level in in_body if level.factor not in unknown]
        trusted = [level for level in in_body if level.scope < Scope.REFUSALS]
        doubtful = [level for level in in_body if level.scope is Scope.REFUSALS]
        doubtful += form_levels(catalogue.default_suite.forms, self._settings)
        accepted = await accepted_levels([level for level in doubtful if level.scope <= scope], self.case, self.tester)
        # A level that another needs beside it must be its factor's last, and those are among the trusted.
        return accepted + [level for level in trusted if level.scope <= scope]

    async def _exploration_with(self, binding: Binding) -> Exploration:
        catalogue, target = self._catalogue, self.tester.target
        [step] = self.case.steps
        common = Common(
            levels=await self._levels_for(step),
            conflicts=catalogue.default_suite.never_together,
            vocabulary=catalogue.vocabulary,
            base=target.base,
            some_worker=target.value("worker"),
            strength=self._settings.strength,
            seed=self._settings.seed,
        )
        bodies = [fill(overlay(step.body or {}, variant), binding.lookup) for variant in self._variants]
        return Exploration(self.cases, binding.fill(step), bodies, target.pool.own_facts, common)

    async def _learn_from(self, row: Row, result: TrialResult, sender: RowSender) -> None:
        result = replace(result, sample=json.dumps(self._variants[self._exploration.variant_of(row)]))
        result = await self.with_errors_examined(result)
        symptoms = self.tester.rulebook.of_result(self.case.clause, result)
        diagnoses = [await self._diagnose(symptom, result) for symptom in symptoms]
        if result.holds:
            self._after_row_that_held(row, result, diagnoses)
            return
        self._exploration.array.release(row, row.claims)
        if diagnoses:
            self._after_failed_row(row, diagnoses)
        elif not (is_obstructed(result) and await sender.leave_out_obstacle(row, result)):
            self._after_unjudged_row(result)

    async def _diagnose(self, symptom: Symptom, result: TrialResult) -> Diagnosis:
        """Return the diagnosis, with the id of the case that it fails if there is one."""
        own_parts = self._exploration.fixed_parts if symptom.clause == self.case.clause else None
        diagnosis = self.diagnoser.as_seen(self.case, symptom, result)
        try:
            diagnosis = await self.diagnoser.diagnose(self.case, symptom, result, own_parts)
        finally:  # A failure stands even if the run ends while it is being shrunk.
            diagnosis = replace(diagnosis, case_id=self._case_failed_by(diagnosis))
            (self._shown[diagnosis.case_id].diagnoses if diagnosis.case_id else self._in_passing).append(diagnosis)
        return diagnosis

    def _case_failed_by(self, diagnosis: Diagnosis) -> str:
        """A case fails if its rule is broken, or if it takes the case's own option to make a valid request fail."""
        for case in self.cases:
            if case.clause == diagnosis.symptom.clause:
                return case.id
        if diagnosis.symptom.basis is Basis.VALID and diagnosis.shrinking is Shrinking.DONE:
            for case in self.cases:
                if not self._exploration.own_parts(case).isdisjoint(diagnosis.when):
                    return case.id
        return ""

    def _after_row_that_held(self, row: Row, result: TrialResult, diagnoses: list[Diagnosis]) -> None:
        """What our workers saw of it may still break one case's rule. The row then counts for the other cases."""
        array = self._exploration.array
        failed_case_ids = set()
        for diagnosis in diagnoses:
            if diagnosis.case_id:
                failed_case_ids.add(diagnosis.case_id)
                array.goals[diagnosis.case_id].avoided.append(self._exploration.levels_that_trigger(diagnosis, row))
        array.release(row, failed_case_ids)
        for case_id in row.claims.keys() - failed_case_ids:
            self._shown[case_id].add_row(result, self._exploration.values_of(row), len(row.claims[case_id]))
            self._shown[case_id].held += [(row.levels, held) for held in self.held_in(result)]
        if failed_case_ids:
            self._count_failed_row(diagnoses[0])

    def _after_failed_row(self, row: Row, diagnoses: list[Diagnosis]) -> None:
        """Keep later rows away from each cause."""
        for diagnosis in diagnoses:
            levels = self._exploration.levels_that_trigger(diagnosis, row)
            any_row_triggers_it = not levels
            if any_row_triggers_it:
                self._stop_for(diagnosis)
            else:
                self._triggers.append(levels)
                self._exploration.array.forbid(levels)
        self._count_failed_row(diagnoses[0])

    def _count_failed_row(self, diagnosis: Diagnosis) -> None:
        self._failed_rows += 1
        if self._failed_rows >= MAX_FAILED_ROWS:
            self._stop_for(diagnosis)

    def _stop_for(self, diagnosis: Diagnosis) -> None:
        self.obstacle = TrialResult(Finding("inconclusive", f"{_KEPT_FROM_EXPLORING}: {diagnosis.symptom.problem}"))

    def _after_unjudged_row(self, result: TrialResult) -> None:
        self._unjudged_rows += 1
        if self._unjudged_rows >= MAX_UNJUDGED_ROWS or result.finding.status == "skip":
            self.obstacle = result

    def _finding(self, shown: _Shown) -> CaseFinding:
        explored = Explored(
            strength=self._settings.strength,
            factors=[name for name in self._exploration.factor_names if name in shown.varied],
            allowed=self._exploration.array.goals[shown.case.id].allowed,
            covered=shown.covered,
            rows=len(shown.rows),
        )
        return CaseFinding(
            shown.case,
            self._result_for_case(shown),
            tuple(shown.diagnoses),
            self._held_without_trigger(shown),
            explored=explored,
            rows=tuple(shown.rows),
            unfinished=self._why_unfinished(shown) if shown.diagnoses else "",
        )

    def _held_without_trigger(self, shown: _Shown) -> tuple[Held, ...]:
        """Leave out rows that held although they have a trigger. They escaped by accident, and do not narrow a bug."""
        return tuple(held for levels, held in shown.held if not any(trigger <= levels for trigger in self._triggers))

    def _result_for_case(self, shown: _Shown) -> TrialResult:
        goal = self._exploration.array.goals[shown.case.id]
        if shown.diagnoses:
            return shown.diagnoses[0].result
        if self.obstacle and goal.missing:
            return self.obstacle
        if shown.result:
            return shown.result
        if not goal.allowed:
            return TrialResult(
                Finding("skip", "the pool cannot show it: no request would fail without this rule alone")
            )
        if self._failed_rows:
            return TrialResult(Finding("inconclusive", _KEPT_FROM_EXPLORING))
        return TrialResult(Finding("skip", "this front does not take what the case needs; see the notes"))

    def _why_unfinished(self, shown: _Shown) -> str:
        """Return why rows were left that might have shown another bug, or "" if none was."""
        shrinking = {diagnosis.shrinking for diagnosis in shown.diagnoses}
        if Shrinking.UNSTEADY in shrinking:
            return "its failure comes and goes"
        if Shrinking.NOT_DONE in shrinking:
            return "its failing request could not be shrunk"
        if not (shown.rows or self._unjudged_rows):
            return ""  # Every row failed, so the rest would show the same bug.
        has_rows_left = self._exploration.array.goals[shown.case.id].missing
        return self.obstacle.finding.reason if self.obstacle and has_rows_left else ""
