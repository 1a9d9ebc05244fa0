"""The job budget: how many jobs the run has made, and whether a request may make another.

On a broken front any request can become a job. So every chat request counts against `--max-jobs` until its answer
shows that it made none, and it counts again if one of our workers is handed it after all.
"""

import asyncio
from collections import Counter
from enum import Enum, auto

from ..judge.exceptions import BudgetSpent, NeedsGeneration
from ..judge.history import History, RequestEvent
from ..judge.jobs import JobCount, count_jobs
from ..results import MORE_JOBS
from ..support.text import count

RESERVE = 10  # Looking further into a failure leaves so many jobs for the rules that have not been judged.


class Priority(Enum):
    """A request's claim to a job, where no guard halts it. `JobBudget.why_not` says what each allows."""

    NEEDED = auto()  # It is meant to make a job, or it is the control of a failure.
    BASIC = auto()  # A valid request without which its clause could not be judged at all.
    OPTIONAL = auto()  # Any other valid request.
    REFUSAL = auto()  # It must be refused, so it makes a job only on a broken front.
    SHRINKING = auto()  # A smaller form of a request that has failed.
    NEVER = auto()  # One of so many valid requests that none is worth a job.


class JobBudget:
    def __init__(self, limit: int, history: History, may_spend: bool) -> None:
        """`may_spend` says whether the run has --spend or --own-workers."""
        self.limit = limit
        self._history = history
        self._may_spend = may_spend
        self._events_read = 0
        self._by_token: dict[str, JobCount] = {}
        self._total = JobCount()
        self._an_answer_came = asyncio.Event()
        self._for_shrinking = 0
        self._by_clause = Counter[str]()
        self._clauses_with_jobs: set[str] = set()

    def why_not(self, priority: Priority, clause: str, base_makes_job: bool) -> NeedsGeneration | None:
        """Return the skip for a request that may not spend a job, or None if it may.

        `clause` is the one that says that it must be refused. A run whose base control makes no job makes none unasked.
        """
        match priority:
            case Priority.BASIC if not (self._may_spend or base_makes_job):
                return NeedsGeneration("--spend")
            case Priority.OPTIONAL if not self._may_spend:
                return NeedsGeneration("--spend")
            case Priority.OPTIONAL if self.left <= self.limit // 2:
                return NeedsGeneration(MORE_JOBS)
            case Priority.REFUSAL if self.has_cost_a_job(clause) and self._is_used_up(self._by_clause[clause], 1 / 5):
                return NeedsGeneration(MORE_JOBS)
            case Priority.SHRINKING if self._is_used_up(self._for_shrinking, 1 / 3):
                return NeedsGeneration(MORE_JOBS)
            case Priority.NEVER:
                return NeedsGeneration("a front that heeds max_kudos", is_flag=False)
        return None

    def charge(self, priority: Priority, clause: str, jobs: int) -> None:
        """Put the jobs of a request down to shrinking, or else to the clause that should have refused it."""
        if clause:
            self._clauses_with_jobs.add(clause)
        if priority is Priority.SHRINKING:
            self._for_shrinking += jobs
        else:
            self._by_clause[clause] += jobs

    def count_hidden_jobs(self, answers: int) -> None:
        """Count answers that the history has as refusals, and that may hide a job after all."""
        self._total = self._total._replace(uncertain=self._total.uncertain + answers)

    def has_cost_a_job(self, clause: str) -> bool:
        """Return whether a request that this clause must refuse has become a job."""
        return clause in self._clauses_with_jobs

    @property
    def is_low(self) -> bool:
        return self.left <= RESERVE

    def _is_used_up(self, spent: int, share_of_budget: float) -> bool:
        return spent >= self.limit * share_of_budget or self.is_low

    @property
    def spent(self) -> JobCount:
        """The jobs of the whole run. Only the tokens with new events are counted again."""
        new_events = self._history.since(self._events_read)
        self._events_read += len(new_events)
        for token in {event.token for event in new_events if isinstance(event, RequestEvent)}:
            before = self._by_token.get(token, JobCount())
            after = count_jobs(self._history.about(token))
            self._by_token[token] = after
            self._total = JobCount(
                created=self._total.created + after.created - before.created,
                uncertain=self._total.uncertain + after.uncertain - before.uncertain,
                unanswered=self._total.unanswered + after.unanswered - before.unanswered,
            )
        return self._total

    @property
    def left(self) -> int:
        return self.limit - sum(self.spent)

    async def wait_for_room(self) -> None:
        """Wait while open requests may yet free a place. Raise BudgetSpent if none is freed."""
        while self.left < 1 and self.spent.unanswered:
            self._an_answer_came.clear()
            await self._an_answer_came.wait()
        self.check_room()

    def wake_waiters(self) -> None:
        self._an_answer_came.set()

    def check_room(self) -> None:
        """Raise BudgetSpent unless one more request may be sent now."""
        if self.left >= 1:
            return
        reason = f"the budget of {count(self.limit, 'job')} is spent"
        if self.spent.uncertain:
            reason += f" ({self.spent.uncertain} by errors that may hide a job)"
        raise BudgetSpent(f"{reason}, and any chat request could become one; raise --max-jobs")
