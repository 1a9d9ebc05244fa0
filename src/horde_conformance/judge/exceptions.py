"""What can keep a case, or the whole run, from being judged."""

from ..results import Status
from .answer import Answer
from .finding import Finding, Kind


class Interruption(Exception):
    """A reason to stop, with the answer that shows it, if there is one."""

    def __init__(self, reason: str, answer: Answer | None = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.answer = answer


class AbortRun(Interruption):
    """Nothing more can be judged, so the run ends."""


class CannotJudge(Interruption):
    """This case cannot be judged. The run goes on."""

    status: Status = "inconclusive"
    kind: Kind | None = None
    needs: tuple[str, ...] = ()
    applies = True

    @property
    def finding(self) -> Finding:
        return Finding(self.status, self.reason, self.kind, needs=self.needs, applies=self.applies)


class Skip(CannotJudge):
    """This target cannot show the rule."""

    status = "skip"


class NotApplicable(Skip):
    """The case is about something that this front does not have, or another case does its work."""

    applies = False


class NeedsFlags(Skip):
    """The case would run with these flags."""

    def __init__(self, *flags: str, reason: str = "") -> None:
        super().__init__(reason or f"needs {' and '.join(flags)}")
        self.needs = flags


class NeedsGeneration(Skip):
    """Only a real generation could show that a request is accepted, and the run has none to spare."""

    kind = Kind.NO_GUARD

    def __init__(self, need: str, is_flag: bool = True) -> None:
        super().__init__(f"{Kind.NO_GUARD.value}, so it needs {need}")
        self.needs = (need,) if is_flag else ()


class Inconclusive(CannotJudge):
    """The case should have been judged, and could not be."""


class BudgetSpent(Inconclusive):
    """No request that could become a job may be sent."""
