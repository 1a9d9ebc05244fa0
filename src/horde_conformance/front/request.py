"""A request, with how it may be sent. Its maker decides that, so nothing in this package asks where it came from."""

from collections.abc import Hashable
from dataclasses import dataclass
from enum import Enum, IntEnum, auto

from ..contract.calls import NO_PLAN, Call, PollPlan
from .budget import Priority
from .limits import Purpose

SHARED = "shared"  # A `share` under which equal calls are sent once in the whole run.


class Guarding(Enum):
    """When a request is sent with a job guard, if one works."""

    NEVER = auto()
    AFTER_A_JOB = auto()  # Once another request that its clause must refuse has become a job.
    ALWAYS = auto()


class Depth(IntEnum):
    """The checks that a request is meant to meet. No job guard may halt it before them."""

    FRONT = auto()  # The front's own validation.
    FIELDS = auto()  # Also the backend's validation of the request's fields.
    ALL = auto()  # Also the checks that depend on the model, such as that of the context.


@dataclass(frozen=True, slots=True)
class Request:
    call: Call
    purpose: Purpose  # How far a conforming front takes it if it has no guard.
    guarding: Guarding = Guarding.NEVER
    depth: Depth = Depth.ALL
    priority: Priority = Priority.NEEDED  # Its claim to a job, if no guard halts it.
    refused_by: str = ""  # The clause that says that it must be refused, if one does.
    keeps_model: bool = False  # No job guard may change its model id, since a gateway may check each model apart.
    share: Hashable = None  # Equal calls with an equal share are sent once, and get the same answer.
    plan: PollPlan = NO_PLAN
    expected_statuses: tuple[int, ...] = ()  # An answer with one of these is never repeated as trouble.
