"""A source of trials: what a case sends, and what it makes of the results."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from ..cases.limits import CaseError
from ..cases.steps import Aim, Case, Step
from ..contract.bodies import Json
from ..judge.body import readings
from ..judge.exceptions import CannotJudge, Inconclusive
from ..judge.result import TrialResult
from ..judge.symptoms import Rulebook, body_of
from ..results import Explored, Status
from .causes import Diagnosis
from .circumstances import circumstances_of
from .diagnose import Diagnoser
from .parts import parts_of
from .reduction import undiagnosed
from .tester import Tester, not_judged

NO_MODEL = "the front lists no model that it would serve; wait for a worker, or bring some with --own-workers"


class Held(NamedTuple):
    """A request for which its case's rule held. It shows where a bug of that rule ends."""

    parts: Json
    sample: str


@dataclass(frozen=True, slots=True)
class CaseFinding:
    """What the trials of one case have shown."""

    case: Case
    result: TrialResult  # That of the trial which stands for the case.
    diagnoses: tuple[Diagnosis, ...] = ()  # Those without a case id are of other rules, which it broke in passing.
    held: tuple[Held, ...] = ()
    examples: int | None = None  # How many were judged.
    explored: Explored | None = None
    rows: tuple[frozenset[str], ...] = ()  # For each explored row that held, the factors that it set.
    unfinished: str = ""  # If it failed: why it could not go on to look for other bugs.
    seconds: float = 0  # How long the case took, with its controls, its shrinking and its waits.

    @property
    def status(self) -> Status:
        return self.result.finding.status

    @property
    def has_failed(self) -> bool:
        return self.status == "fail"

    @property
    def own_diagnoses(self) -> tuple[Diagnosis, ...]:
        return tuple(diagnosis for diagnosis in self.diagnoses if diagnosis.case_id)

    @property
    def in_passing(self) -> tuple[Diagnosis, ...]:
        return tuple(diagnosis for diagnosis in self.diagnoses if not diagnosis.case_id)

    def with_diagnoses(self, rulebook: Rulebook, base: Json) -> Self:
        """Return this finding. If it is a failure that was not diagnosed, add what its result shows as it is."""
        if self.own_diagnoses or not self.has_failed:
            return self
        symptoms = rulebook.of_result(self.case.clause, self.result)
        as_seen = [replace(undiagnosed(symptom, self.result, base), case_id=self.case.id) for symptom in symptoms]
        return replace(self, diagnoses=(*self.diagnoses, *as_seen))


class Source(ABC):
    """The trials of one case, or of several cases that share them."""

    def __init__(self, cases: list[Case], tester: Tester, diagnoser: Diagnoser) -> None:
        self.cases = cases
        self.case = cases[0]
        self.tester = tester
        self.diagnoser = diagnoser
        self.obstacle: TrialResult | None = None  # Why the trials ended before they were all sent.

    async def run(self) -> None:
        """Send the trials, and diagnose each one that fails. Raise AbortRun if the run cannot go on."""
        try:
            for step in self.case.steps:
                self.require_model_for(step)
            await self.send_trials()
        except (CannotJudge, CaseError) as error:
            self.obstacle = not_judged(self.case, error)

    @abstractmethod
    async def send_trials(self) -> None: ...

    @abstractmethod
    def findings(self) -> list[CaseFinding]:
        """Return a finding for each case. If `run` was cut short, only the failures among them count."""

    def held_in(self, result: TrialResult) -> list[Held]:
        """Return the result's request if its rule held, and otherwise nothing."""
        step = result.step
        if not (result.holds and step) or step.aim is Aim.ANY:
            return []
        if len(readings(step.raw or "")) > 1:  # The front may have read the valid copy of a repeated key.
            return []
        parts = parts_of(replace(step, body=body_of(step)), self.tester.target.base)
        return [Held(parts | circumstances_of(result), result.sample)]

    def require_model_for(self, step: Step) -> None:
        if (step.is_for_backend or step.about_model) and not self.tester.target.has_model:
            raise Inconclusive(NO_MODEL)

    async def with_errors_examined(self, result: TrialResult) -> TrialResult:
        """Return what `result` comes to, once it is known whether any request would have met its errors.

        Raise Outage if they are those of a front that now refuses everything.
        """
        await self.tester.front.outages.check([case.id for case in self.cases], result)
        return await self.tester.with_crash_tested(self.case, result)
