"""A case, compiled: all that a run needs to know, with nothing left to infer."""

from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Any

from ..contract import codes
from ..contract.bodies import Json
from ..contract.calls import Spelling
from ..contract.endpoints import Endpoint
from ..contract.paths import root_of
from ..support import bundled
from .limits import MAX_COPIES
from .models import Checks, Explore, Generator, Need, OutcomeWord, Parallel, Script, Shows, Way, WorkerQueries


class Aim(Enum):
    """The kind of answer that a step is after. It decides how the step is sent and judged."""

    REFUSED = auto()
    ACCEPTED = auto()  # It passes validation. A job guard may halt it there.
    SERVED = auto()  # A worker answers it.
    UNSERVED = auto()  # It passes validation, but no worker takes the job.
    ANSWERED = auto()  # A 2xx that takes no job, as for a GET.
    ANY = auto()  # The rule allows any answer, so only `wire` says what to expect.

    @property
    def takes_job(self) -> bool:
        return self in (Aim.SERVED, Aim.UNSERVED)


@dataclass(frozen=True, slots=True)
class Expected:
    """An answer that a step describes: an outcome, checks on the observation, or both."""

    outcome: OutcomeWord | None
    checks: Checks  # By their paths in the observation.

    def stated(self, path: str) -> list[Any]:
        """Return the values that a check names as allowed at `path`, other than null."""
        check = self.checks.get(path, {})
        choices = check.get("in")
        values = choices if isinstance(choices, list) else [check.get("is")]
        return [value for value in values if value is not None]

    def below(self, root: str) -> Checks:
        """Return the checks on one part of the observation, such as `worker`."""
        return {path: check for path, check in self.checks.items() if root_of(path) == root}


@dataclass(frozen=True, slots=True)
class FromEnvironment:
    """A value that a case takes from an environment variable, written `{$env: NAME}`."""

    variable: str


HeaderText = str | FromEnvironment  # A key or a header's value, as a case gives it.


@dataclass(frozen=True, slots=True)
class Delivery:
    """What is unusual about how a request is sent or served."""

    headers: dict[str, HeaderText] = field(default_factory=dict)
    key: HeaderText | None = None
    pad_to: int | str | None = None
    gzip: bool = False
    chunked: bool = False
    stall: float = 0
    new_connection: bool = False
    spelling: Spelling | None = None
    parallel: Parallel | None = None
    together: list[Json] = field(default_factory=list)  # Whole bodies.
    same_prompt: bool = False
    abandon: str | None = None
    first: list[str] = field(default_factory=list)
    answers: list[Script] = field(default_factory=list)

    @property
    def directs_workers(self) -> bool:
        """Whether it says which worker is offered the job, or what happens to the job. Only own workers allow that."""
        return bool(self.first or self.answers or self.abandon or self.together or self.same_prompt)

    @property
    def gives_job_back(self) -> bool:
        """Whether the worker faults the job on some try."""
        return any(script.fault for script in self.answers)

    @property
    def max_copies(self) -> int:
        """The most copies of the request that are sent at once."""
        if self.parallel is None:
            return 1 + len(self.together)
        if isinstance(self.parallel.count, str):  # A placeholder, which is not filled in yet.
            return MAX_COPIES
        return self.parallel.count


USUAL_DELIVERY = Delivery()


@dataclass(frozen=True, slots=True)
class Step:
    """One request of a compiled case, with its controls and the answers that it expects."""

    aim: Aim
    endpoint: Endpoint
    method: str
    path: str
    body: Json | None  # The base request, overlaid with the shape and with what the case sends.
    raw: str | None
    valid: Json  # The base request and the shape.
    controls: tuple[Json, ...]  # `valid` with each control's overlay.
    expect: Expected
    wire: tuple[Expected, ...] = ()  # Upstream answers with one of these. Any other answer is a warning.
    given: tuple[Expected, ...] = ()  # The answer must meet one of these, or the case is skipped.
    otherwise: str = ""  # The reason for that skip.
    has_controls: bool = False  # Whether the case wrote any.
    may_be_refused: bool = False  # Whether the case says `or_refused`.
    capped: bool = False  # Whether the case says `stop: cap`.
    about_model: bool = False  # It may name a model other than the tested one.
    other_model: str = ""  # Once it is filled in: the value of the factor of that name, if it has one.
    shaped: bool = False  # Whether `valid` has a shape, or is streamed.
    delivery: Delivery = USUAL_DELIVERY
    save: tuple[tuple[str, str], ...] = ()  # Names for later steps, each with a path into the reply.
    unless: tuple[WorkerQueries, ...] = ()  # The step is left out where the pool fits one of these.

    @property
    def is_chat(self) -> bool:
        return self.method == "POST" and self.endpoint.is_chat_path(self.path)

    @property
    def expectations(self) -> tuple[Expected, ...]:
        return self.expect, *self.wire, *self.given

    def expects_value(self, part: str, value: object) -> bool:
        """Return whether any of the step's expectations states this value for `status` or `code`."""
        return any(value in expectation.stated(part) for expectation in self.expectations)

    def has_check_on(self, part: str) -> bool:
        """Return whether one of its expectations reads this part of the observation."""
        return any(expected.below(part) for expected in self.expectations)

    @property
    def expected_statuses(self) -> tuple[int, ...]:
        """The statuses that the step expects. A request that gets one is not repeated, even for a 429 or a 5xx."""
        if self.aim not in (Aim.REFUSED, Aim.ANY):
            return ()
        return tuple(status for expectation in self.expectations for status in expectation.stated("status"))

    @property
    def is_for_backend(self) -> bool:
        """Whether a conforming front passes the request on to the backend."""
        if self.capped or self.aim.takes_job:
            return True
        expected_codes = [code for expectation in (self.expect, *self.wire) for code in expectation.stated("code")]
        return any(isinstance(code, str) and code in codes.BACKEND for code in expected_codes)

    @property
    def tests_an_effect(self) -> bool:
        """Whether what it expects may depend on what its options do, and not only on their being valid."""
        return self.is_for_backend and self.aim is not Aim.ACCEPTED

    @property
    def jobs(self) -> int:
        """The most jobs that the step creates on a conforming front."""
        if not self.aim.takes_job:
            return 0
        jobs = self.delivery.max_copies
        if self.aim is Aim.UNSERVED:  # Each control is served, to show that a worker was there.
            jobs += len(self.controls)
        return jobs


@dataclass(frozen=True, slots=True)
class Case:
    """One case that a run can select: a case as written, with one variant, one matrix cell and one shape."""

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
    about: tuple[str, ...] = ()  # A generated case sends only the examples that set one of these options, if any.
    explore: Explore | None = None
    variants: tuple[Json, ...] = ()  # An explored case keeps its variants, which are one more factor.
    written: Json | None = None  # A generated case keeps its `expect` and `wire` as the file has them.
    # Whether a team wrote every field of the request. If so, the case is not skipped when the front refuses one.
    is_literal: bool = False
    is_reproduction: bool = False  # Whether it is in no suite, and is sent to see if a known bug is still there.
    skip: str = ""  # Why it cannot run, whatever the target.
    applies: bool = True  # False if it is skipped because it needs an option of --without-option.

    @property
    def jobs(self) -> int:
        """The most jobs that it creates on a conforming front."""
        return sum(step.jobs for step in self.steps)

    @property
    def ships_with_harness(self) -> bool:
        """Whether it comes with the harness, and so was written for a front that follows every rule of the ADRs."""
        return self.path.resolve().is_relative_to(bundled.SUITES)

    @property
    def has_simultaneous_requests(self) -> bool:
        return any(step.delivery.max_copies > 1 for step in self.steps)

    @property
    def markers(self) -> int:
        """The marker jobs that own workers may add: one for each step in which it matters who polls first."""
        return sum(1 for step in self.steps if step.delivery.first or step.expect.below("worker"))

    @property
    def is_for_backend(self) -> bool:
        """Whether any step reaches the backend, either through the front or directly on a native route."""
        return any(step.is_for_backend or step.endpoint.is_backend for step in self.steps)
