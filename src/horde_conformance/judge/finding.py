"""A finding: what one answer shows about one step."""

from dataclasses import dataclass
from enum import Enum, auto

from ..results import Difference, Status
from .match import Mismatch


class Kind(Enum):
    """The reasons for a finding that other code acts on."""

    NOT_REFUSED = "the request was not refused"
    HIDDEN_ERROR = "the error came under a 2xx status, where a client takes it for a reply"
    WRONGLY_REFUSED = "a valid request was refused"
    NOT_SERVED = "the request was not served"
    WRONGLY_SERVED = "the request was served"
    HANDED_OUT = "a worker was handed the job, although the answer said that none takes it"
    FORBIDDEN_JOB = "a request that must not be served became a job"
    CRASH = "the front crashed on every try"
    HUNG = "the front did not answer after the job was over"
    MISMATCH = "a check was not met"
    NO_WORKER = "no worker took the job"
    NO_GUARD = "this request or its control could become a job on this front"


class Control(Enum):
    """What must also be shown before a finding counts."""

    NONE = auto()
    BASE = auto()  # The base request is accepted.
    ACCEPTED = auto()  # Each of the step's controls is accepted.
    SERVED = auto()  # Each is served.
    SERVED_NOW = auto()  # Each is served when it is sent again now, so the worker is still there.
    PASSED_OVER_CAN_SERVE = auto()  # Each own worker that was passed over gets the request without its options.


@dataclass(frozen=True, slots=True)
class Finding:
    """The status of a step, and why. It counts only once its `control` has been sent and holds."""

    status: Status
    reason: str = ""  # Without the request's own details, so that reports can group like failures.
    kind: Kind | None = None
    control: Control = Control.NONE
    expected: str = ""  # With `actual`: the difference, in the same terms.
    actual: str = ""
    unmet: tuple[Mismatch, ...] = ()  # The checks that a failure rests on.
    differences: tuple[Difference, ...] = ()  # From upstream's answer, where the rule holds.
    needs: tuple[str, ...] = ()  # For a skip: the flags with which the step would run.
    applies: bool = True  # False for a skip that leaves nothing unchecked on this front.
