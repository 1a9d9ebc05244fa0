"""A finding, with the observations that it rests on."""

from dataclasses import dataclass, field
from typing import Self

from ..cases.steps import Step
from ..observation import Job, Observation
from .exceptions import CannotJudge
from .finding import Finding


@dataclass(eq=False)
class StepResult:
    finding: Finding
    seen: Observation | None = None
    controls: list[Observation] = field(default_factory=list)
    earlier: list[Observation] = field(default_factory=list)  # The steps before this one.
    step: Step | None = None  # As it was bound.
    hint: str = ""  # In place of the usual one.
    examples: int | None = None
    as_yaml: str = ""

    @classmethod
    def halted(cls, halt: CannotJudge) -> Self:
        return cls(Finding(halt.status, halt.reason, halt.cause), halt.seen)

    @property
    def holds(self) -> bool:
        return self.finding.status in ("pass", "warn")

    @property
    def observations(self) -> list[Observation]:
        return [*self.earlier, *filter(None, [self.seen]), *self.controls]

    @property
    def made_job(self) -> bool:
        """Whether a request of its own may have become a job. The base control belongs to the whole run."""
        return any(each.job is not Job.NO and not each.is_base_control for each in self.observations)
