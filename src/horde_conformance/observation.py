"""One request and all that was seen of it, at both ends."""

from dataclasses import dataclass, field
from enum import Enum, auto

from . import codes
from .cases.overlay import Json
from .endpoints import Endpoint


class Outcome(Enum):
    SERVED = auto()  # A 2xx with what was asked for.
    MALFORMED = auto()  # A 2xx whose body no client could use.
    HIDDEN_ERROR = auto()  # An error under a 2xx.
    REFUSED = auto()
    UNSERVED = auto()  # No worker takes it.
    CRASHED = auto()  # A 500, or a lost connection.
    ABANDONED = auto()  # We hung up, as the case asked.
    UNCLEAR = auto()  # It says nothing about the request.


class Job(Enum):
    """Whether the request made a job."""

    NO = auto()
    YES = auto()
    PERHAPS = auto()


@dataclass(eq=False, slots=True, weakref_slot=True)
class Transcript:
    """What a report shows of it. Secrets in `headers` are already variables."""

    method: str
    url: str
    headers: dict[str, str]
    body: str | None
    pad_to: int = 0
    variables: tuple[str, ...] = ()  # Those that `headers` name.
    status: int | None = None
    response_headers: dict[str, str] = field(default_factory=dict)
    response: str = ""
    summary: str = ""
    seconds: float = 0
    sent_at: float = 0
    workers: list[str] = field(default_factory=list)  # What our workers saw, in order.
    job: Json | None = None


@dataclass(slots=True)
class Observation:
    endpoint: Endpoint
    outcome: Outcome
    job: Job
    document: Json  # What checks read; `cases.steps.OBSERVED` names its parts.
    transcript: Transcript
    problem: str = ""  # Why it is unclear or malformed.
    oddity: str = ""  # What is wrong with it although it can be judged.
    page: bool = False  # The body is HTML.
    cut_off: bool = False  # We gave up on its time or its size.
    bad_json: bool = False  # The request's body is something that a parser may fairly choke on.
    later: str | None = None  # Upstream's code, if this error, under any name, comes only after validation.
    guarded: bool = False  # It is the answer to a job guard that we added.
    is_base_control: bool = False
    earlier: tuple[Transcript, ...] = ()  # The tries before this one, which met trouble.

    @property
    def status(self) -> int | None:
        return self.transcript.status

    @property
    def code(self) -> str | None:
        return code if isinstance(code := self.document["code"], str) else None

    @property
    def summary(self) -> str:
        return self.transcript.summary

    @property
    def is_trouble(self) -> bool:
        """Whether it is no answer to the request."""
        return self.outcome in (Outcome.UNCLEAR, Outcome.CRASHED)

    @property
    def passed_validation(self) -> bool:
        # A front may say that the model has no worker before it validates.
        queued = self.outcome is Outcome.UNSERVED and (self.job is Job.YES or self.code != codes.NO_WORKER)
        answered = self.outcome in (Outcome.SERVED, Outcome.MALFORMED) or self.code in codes.WORKER_TROUBLE
        return self.guarded or bool(self.later) or queued or answered

    @property
    def is_accepted(self) -> bool:
        """Whether it passed validation, and its messages fit."""
        return self.passed_validation and self.later != codes.TOO_LONG

    @property
    def is_refused_by_front(self) -> bool:
        """Whether validation turned it down, and neither a job guard nor the backend."""
        return self.outcome is Outcome.REFUSED and not self.passed_validation and self.code not in codes.BACKEND
