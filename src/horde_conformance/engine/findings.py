"""How judging a request can end."""

from dataclasses import dataclass, field

from ..results import Status
from .reply import Reply


@dataclass
class Finding:
    status: Status
    reason: str = ""  # Free of the request's own details, so that like failures group.
    reply: Reply | None = None
    expected: str = ""
    controls: list[Reply] = field(default_factory=list)
    earlier: list[Reply] = field(default_factory=list)  # The steps before this one.
    examples: int | None = None
    as_yaml: str = ""


class NoVerdict(Exception):
    status: Status

    def __init__(self, reason: str, reply: Reply | None = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.reply = reply


class Unobservable(NoVerdict):
    """This target cannot show the rule."""

    status = "skip"


class Unjudged(NoVerdict):
    """The case should have been judged, and could not be."""

    status = "inconclusive"


class BudgetSpent(Unjudged):
    """No request that could become a job may be sent."""


class Deferred(Exception):
    """The case may cost a job, so it waits until those that cost none are judged."""


class Abort(Exception):
    """Nothing more can be judged: the run ends."""


def heard(reply: Reply) -> Reply:
    """`reply`, if it says anything about its request."""
    if reply.silence:
        raise Unjudged(reply.silence, reply)
    return reply
