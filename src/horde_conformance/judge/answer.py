"""One request, and all that was seen of it by the client and by our own workers."""

from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import NamedTuple, Self

from ..contract import codes
from ..contract.bodies import Json
from ..contract.endpoints import Endpoint
from ..contract.messages import USUAL_FRAMING, Framing


class Outcome(Enum):
    """What kind of answer a request got."""

    SERVED = auto()  # A 2xx with what was asked for.
    MALFORMED = auto()  # A 2xx whose body no client could use.
    HIDDEN_ERROR = auto()  # An error under a 2xx status.
    REFUSED = auto()
    UNSERVED = auto()  # The front says that no worker takes it.
    CRASHED = auto()  # A 500, or a lost connection.
    HUNG = auto()  # Our workers were done with its job, and the front did not answer.
    ABANDONED = auto()  # We hung up, as the case asked.
    UNCLEAR = auto()  # The answer says nothing about the request: a timeout, a 429, a gateway's error.


class JobCreated(Enum):
    """Whether a request became a job."""

    NO = auto()
    YES = auto()
    PERHAPS = auto()


@dataclass(frozen=True, eq=False, slots=True, weakref_slot=True)
class Transcript:
    """A request and its response as a report shows them. Secrets in `headers` are already names of variables."""

    method: str
    url: str
    headers: dict[str, str]
    body: str | None
    framing: Framing = USUAL_FRAMING
    variables: tuple[str, ...] = ()  # The variables that `headers` name.
    sent_at: float = 0
    status: int | None = None
    response_headers: dict[str, str] = field(default_factory=dict)
    response: str = ""
    summary: str = ""
    seconds: float = 0
    workers: tuple[str, ...] = ()  # What our workers saw, one sentence for each thing.
    job: Json | None = None  # The payload that one of them was handed.


class HandOut(NamedTuple):
    """A job as one of our workers got it."""

    worker: Json  # The worker's facts at that moment.
    payload: Json  # Without the request's token.


@dataclass(frozen=True, eq=False, slots=True)
class Answer:
    """A classified response. It is immutable, so code that adds to it returns a copy."""

    endpoint: Endpoint
    outcome: Outcome
    job_created: JobCreated
    document: Json  # What a case's checks read. `cases.models.OBSERVED` lists its parts.
    transcript: Transcript
    problem: str = ""  # Why the outcome is UNCLEAR or MALFORMED.
    warning: str = ""  # What is wrong with the answer, although it can be judged.
    is_page: bool = False  # The body is HTML.
    was_cut_off: bool = False  # We stopped reading, because it took too long or was too large.
    choked_on_bad_json: bool = False  # The front crashed on a body that is malformed or nested very deeply.
    halted_by_guard: bool = False  # This is the answer to a job guard that we added.
    is_base_control: bool = False
    failed_tries: tuple["Answer", ...] = ()  # Earlier tries of the same request, which met trouble.

    # The rest is set only when our own workers watched the request.
    token: str = ""  # The request's name in the history.
    pool: tuple[Json, ...] = ()  # The facts of all our workers, as they were when it was answered.
    hand_outs: tuple[HandOut, ...] = ()
    # These two messages have the worker's signatures, which `document` leaves out.
    submitted: Json | None = None  # What the backend accepted from the worker.
    received: Json = field(default_factory=dict)  # What the client got.
    doubt: str = ""  # Why what our workers saw of it cannot be relied on.
    # How many events the request had in the history when its jobs were counted. None if they were not counted.
    events_seen: int | None = None

    @property
    def status(self) -> int | None:
        return self.transcript.status

    @property
    def code(self) -> str | None:
        code = self.document["code"]
        return code if isinstance(code, str) else None

    @property
    def meaning(self) -> str | None:
        """Upstream's code for this error, as the front gave it or as the run has learnt. None if that is not known."""
        meaning: str | None = self.document["meaning"]
        return meaning

    @property
    def post_validation_code(self) -> str | None:
        """Its meaning, if this is an error that comes only after validation."""
        return self.meaning if self.meaning in codes.AFTER_VALIDATION else None

    @property
    def is_in_own_words(self) -> bool:
        """Whether it is an error in JSON whose meaning is not known."""
        is_error = self.outcome is Outcome.HIDDEN_ERROR or (self.status or 0) >= 400
        return is_error and "reply" in self.document and self.meaning is None

    def understood_as(self, meaning: str) -> Self:
        """Return this error as one that means what upstream's code does."""
        answer = replace(self, document=self.document | {"meaning": meaning})
        if meaning in codes.UNSERVED:
            job_created = JobCreated.PERHAPS if self.job_created is JobCreated.NO else self.job_created
            return replace(answer, outcome=Outcome.UNSERVED, job_created=job_created, problem="")
        if meaning in codes.WORKER_TROUBLE:
            problem = f"the job's workers failed ({self.summary})"
            return replace(answer, outcome=Outcome.UNCLEAR, job_created=JobCreated.YES, problem=problem)
        outcome = Outcome.HIDDEN_ERROR if self.outcome is Outcome.HIDDEN_ERROR else Outcome.REFUSED
        return replace(answer, outcome=outcome, job_created=JobCreated.NO, problem="")

    @property
    def summary(self) -> str:
        return self.transcript.summary

    @property
    def request(self) -> Json | None:
        """The body that was sent, without its token. None for a raw body."""
        body: Json | None = self.document["request"]
        return body

    @property
    def was_watched(self) -> bool:
        """Whether our own workers were polling for its job."""
        return bool(self.token)

    @property
    def jobs_were_counted(self) -> bool:
        """Whether our workers looked for further jobs after the answer, because a case relies on there being none."""
        return self.events_seen is not None

    @property
    def is_trouble(self) -> bool:
        """Whether something went wrong on the way, so that this is no answer to the request."""
        return self.outcome in (Outcome.UNCLEAR, Outcome.CRASHED)

    @property
    def reached_backend(self) -> bool:
        """Whether the answer shows that the request counted against the backend's rate limit."""
        return self.job_created is JobCreated.YES or self.meaning in codes.BACKEND

    @property
    def passed_validation(self) -> bool:
        if self.halted_by_guard or self.post_validation_code:
            return True
        if self.outcome in (Outcome.SERVED, Outcome.MALFORMED, Outcome.HUNG) or self.meaning in codes.WORKER_TROUBLE:
            return True
        if self.outcome is Outcome.UNSERVED:
            # A front may give this code for a model without a worker before it validates. An error in its own words
            # has been shown to come later.
            return self.job_created is JobCreated.YES or codes.front_name(self.code) != codes.NO_WORKER
        return False

    @property
    def is_accepted(self) -> bool:
        """Whether it passed validation, and its messages fit the context."""
        return self.passed_validation and self.meaning != codes.TOO_LONG

    @property
    def is_refused_by_front(self) -> bool:
        """Whether the front's validation turned it down, and not a job guard or the backend."""
        return self.outcome is Outcome.REFUSED and not self.passed_validation and self.meaning not in codes.BACKEND
