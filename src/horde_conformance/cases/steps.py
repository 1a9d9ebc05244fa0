"""A case, compiled: all that the engine needs to know, with nothing left to infer."""

from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Any

from .. import codes
from ..endpoints import Endpoint
from .limits import MAX_COPIES
from .models import Checks, Generator, Need, Outcome, Parallel, Script, Shows, Way, WorkerQueries
from .overlay import Json
from .paths import root_of

# The parts of an observation that a check can name, with what it takes to see each.
OBSERVED: dict[str, Need | None] = {
    **dict.fromkeys(("request", "status", "headers", "text", "reply", "code", "param", "seconds")),
    **dict.fromkeys(("events", "comments", "stream")),
    "worker": "native",
    **dict.fromkeys(("job", "jobs", "passed_over", "progress", "submits"), "own-workers"),
}


class Aim(Enum):
    """The kind of answer that a step is after. It decides how the step is sent and judged."""

    REFUSED = auto()
    ACCEPTED = auto()
    SERVED = auto()
    UNSERVED = auto()
    ANSWERED = auto()  # A 2xx that takes no job, as for a GET.
    ANY = auto()

    @property
    def takes_job(self) -> bool:
        return self in (Aim.SERVED, Aim.UNSERVED)


@dataclass(frozen=True, slots=True)
class Expected:
    outcome: Outcome | None
    checks: Checks  # By their paths in the observation.

    def stated(self, path: str) -> Any:
        """The one value that it allows at `path`, if any."""
        return self.checks.get(path, {}).get("is")

    def below(self, root: str) -> Checks:
        return {path: check for path, check in self.checks.items() if root_of(path) == root}


@dataclass(frozen=True, slots=True)
class FromEnvironment:
    """`{$env: NAME}`."""

    variable: str


HeaderText = str | FromEnvironment  # A key or a header's value, as a case gives it.


@dataclass(frozen=True, slots=True)
class Delivery:
    """What is unusual about how a request is sent or served."""

    headers: dict[str, HeaderText] = field(default_factory=dict)
    key: HeaderText | None = None
    pad_to: int | str | None = None
    stall: float = 0
    parallel: Parallel | None = None
    abandon: str | None = None
    first: list[str] = field(default_factory=list)
    answers: list[Script] = field(default_factory=list)


USUAL = Delivery()


@dataclass(frozen=True, slots=True)
class Step:
    aim: Aim
    endpoint: Endpoint
    method: str
    path: str
    body: Json | None  # The base request, the shape and the fault.
    raw: str | None
    valid: Json  # The base request and the shape.
    controls: tuple[Json, ...]  # Those two, with each control's overlay.
    expect: Expected
    wire: tuple[Expected, ...] = ()  # Any one of these.
    given: tuple[Expected, ...] = ()  # Likewise.
    otherwise: str = ""
    has_controls: bool = False  # Whether the case wrote any.
    capped: bool = False
    about_model: bool = False  # It may name a model other than the tested one.
    shaped: bool = False
    delivery: Delivery = USUAL
    save: tuple[tuple[str, str], ...] = ()
    unless: tuple[WorkerQueries, ...] = ()

    @property
    def expectations(self) -> tuple[Expected, ...]:
        return self.expect, *self.wire, *self.given

    def names(self, part: str, value: object) -> bool:
        """Whether the step reckons with this `status` or `code`."""
        return value is not None and any(each.stated(part) == value for each in self.expectations)

    @property
    def expected_statuses(self) -> list[int]:
        """The statuses that it is after. A 429 or a 5xx among them is an answer, and is not sent again."""
        return [each.stated("status") for each in self.expectations if self.aim in (Aim.REFUSED, Aim.ANY)]

    @property
    def is_for_backend(self) -> bool:
        """Whether a conforming front passes it on."""
        wanted = [each.stated("code") for each in (self.expect, *self.wire)]
        return self.capped or self.aim.takes_job or any(isinstance(c, str) and c in codes.BACKEND for c in wanted)

    @property
    def jobs(self) -> int:
        copies = self.delivery.parallel.count if self.delivery.parallel else 1
        own = self.aim.takes_job * (copies if isinstance(copies, int) else MAX_COPIES)
        return own + len(self.controls) * (self.aim is Aim.UNSERVED)


@dataclass(frozen=True, slots=True)
class Case:
    id: str
    clause: str
    title: str
    path: Path
    line: int
    steps: tuple[Step, ...]
    needs: frozenset[Need]
    workers: WorkerQueries
    ways: tuple[Way, ...] = ()
    shape: str = "plain"
    shows: Shows | None = None
    alone: bool = False
    generator: Generator | None = None
    written: Json | None = None  # Of a generated case: its expectations as the file has them.
    # A team has written out its request, so whatever that needs is expected of the front, and is no reason to skip.
    is_literal: bool = False
    skip: str = ""  # Why it cannot run, whatever the target.

    @property
    def jobs(self) -> int:
        """The most jobs that it creates on a conforming front."""
        return sum(step.jobs for step in self.steps)

    @property
    def is_for_backend(self) -> bool:
        return any(step.is_for_backend or step.endpoint.is_backend for step in self.steps)

    @property
    def needs_model(self) -> bool:
        """Whether it could not be judged on a front without workers."""
        named = any(step.is_for_backend or step.about_model for step in self.steps)
        return named or self.generator == "colon-ids"
