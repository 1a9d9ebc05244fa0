"""The result of a step, and which of several results stands for a case."""

from dataclasses import dataclass, replace
from typing import Self

from ..cases.steps import Step
from ..results import WORST_FIRST, Tries
from .answer import Answer, JobCreated
from .exceptions import CannotJudge
from .finding import Finding


@dataclass(frozen=True, eq=False)
class TrialResult:
    """A finding, with the answers that it rests on. A case's result is that of its decisive step."""

    finding: Finding
    answer: Answer | None = None
    controls: tuple[Answer, ...] = ()
    earlier_steps: tuple[Answer, ...] = ()
    later_steps: tuple[Answer, ...] = ()  # Only a step that warned has any, and reports do not show them.
    step: Step | None = None  # With its values filled in.
    steps: tuple[Step, ...] = ()  # For a written case: those that were sent up to `step`, as the case has them.
    hint: str = ""  # In place of the usual one.
    sample: str = ""  # For a request that the harness made up: which example or variant of its case it is.
    as_yaml: str = ""  # What the user can paste into a case file.
    tries: Tries | None = None  # For a failure that is known to come and go.

    @classmethod
    def not_judged(cls, error: CannotJudge) -> Self:
        return cls(error.finding, error.answer)

    @property
    def holds(self) -> bool:
        return self.finding.status in ("pass", "warn")

    @property
    def answers(self) -> list[Answer]:
        own = [self.answer] if self.answer else []
        return [*self.earlier_steps, *own, *self.later_steps, *self.controls]

    @property
    def doubt(self) -> str:
        """Why what our own workers saw cannot be relied on for this result; "" if it can."""
        for answer in self.answers:
            if answer.doubt:
                return answer.doubt
        return ""

    @property
    def made_job(self) -> bool:
        """Whether a request of its own may have become a job. The base control belongs to the whole run."""
        own = [answer for answer in self.answers if not answer.is_base_control]
        return any(answer.job_created is not JobCreated.NO for answer in own)


def result_of_case(steps: list[TrialResult]) -> TrialResult:
    """Return the result that stands for a case: the step that did not hold, or else the first warning, or the last."""
    decisive = steps[-1]
    warnings = [step for step in steps if step.finding.status == "warn"]
    if decisive.holds and warnings:
        decisive = warnings[0]
    if len(steps) == 1:
        return decisive
    index = steps.index(decisive)
    return replace(
        decisive,
        earlier_steps=_answers(steps[:index]) + decisive.earlier_steps,
        later_steps=_answers(steps[index + 1 :]),
    )


def result_of_copies(copies: list[TrialResult], at_least: int | None) -> TrialResult:
    """Return the result that decides a parallel step. `at_least` of its copies must hold; None means all.

    If enough hold, it is the worst of the best `at_least` copies. Otherwise it is the worst of all.
    """
    best_first = sorted(copies, key=_rank, reverse=True)
    weakest_that_counts = best_first[:at_least][-1]
    return weakest_that_counts if weakest_that_counts.holds else best_first[-1]


def _rank(result: TrialResult) -> tuple[bool, int]:
    return result.holds, WORST_FIRST.index(result.finding.status)


def _answers(steps: list[TrialResult]) -> tuple[Answer, ...]:
    return tuple(step.answer for step in steps if step.answer)
