"""Shares out the job budget on a front where the kudos cap does not halt a request.

There, each control that no other guard halts is a real generation, and so is each request that the front fails to
refuse. Without these rules one clause would spend the whole budget, and leave the others unjudged.
"""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import AbstractAsyncContextManager, nullcontext

from ..cases.steps import Aim, Case
from ..contract.bodies import Json
from ..contract.calls import Call
from ..front.base_control import BaseControl
from ..front.budget import Budget
from ..judge.exceptions import NeedsGeneration
from ..judge.finding import Finding, Kind
from ..judge.result import TrialResult
from ..results import MORE_JOBS
from ..support.text import count

_SHARES = 10  # A failing clause may spend one of this many parts of the budget.
_SHARE_IS_USED = "its clause has failed already, and has used its share of --max-jobs"


class Rationing:
    def __init__(self, cases: list[Case], base: BaseControl, budget: Budget, may_spend: bool) -> None:
        self.may_spend = may_spend  # --spend or --own-workers.
        self._base = base
        self._budget = budget
        self._first_cases: dict[str, Case] = {}  # By clause.
        for case in cases:
            if not (case.is_drawn or case.jobs):
                self._first_cases.setdefault(case.clause, case)
        self._first_controls = [control for case in self._first_cases.values() for control in _controls(case)]
        self._allowed: set[Call] = set()  # The controls that --spend has paid for. Each costs a job only once.
        self._jobs_of_failures = Counter[str]()  # By clause.
        self._plainly_holding: set[str] = set()  # Clauses whose first case has held.
        self._cut_short: set[str] = set()  # Clauses that have used their share.
        self._unguarded_skips = 0
        self._turns = defaultdict[str, asyncio.Lock](asyncio.Lock)

    def is_first(self, case: Case) -> bool:
        """Return whether it is the first case of its clause, and so the plainest."""
        first = self._first_cases.get(case.clause)
        return first is not None and first.id == case.id

    def claim_generation(self, case: Case, call: Call) -> None:
        """Raise NeedsGeneration unless a real generation may show that `call`, of `case`, is accepted.

        A clause's first case and a reproduction may have one. Others need --spend, and half of the budget left.
        """
        if self.is_first(case) or case.is_reproduction or case.jobs or self._shares_first_controls(case):
            return
        if not self.may_spend:
            raise NeedsGeneration("--spend")
        if call not in self._allowed and self._is_half_spent:
            raise NeedsGeneration(MORE_JOBS)
        self._allowed.add(call)

    def turn(self, case: Case) -> AbstractAsyncContextManager[object]:
        """Let a clause's cases go one at a time, so that its share ends at the same case in every run."""
        return self._turns[case.clause] if self._is_rationed(case) else nullcontext()

    def skip_for(self, case: Case) -> TrialResult | None:
        """Return a skip if the failures of the case's clause have used its share of the budget.

        If the clause's first case holds, the bug is a narrow one. Its other cases may then show more, and are sent
        while half of the budget is left.
        """
        if case.clause in self._plainly_holding and not self._is_half_spent:
            return None
        share = max(1, self._budget.limit // _SHARES)
        if not self._is_rationed(case) or self._jobs_of_failures[case.clause] < share:
            return None
        self._cut_short.add(case.clause)
        return TrialResult(Finding("skip", _SHARE_IS_USED, needs=(MORE_JOBS,)))

    def record(self, case: Case, result: TrialResult) -> None:
        """Count what the case has cost."""
        if result.finding.status == "fail" and result.made_job:
            earlier_tries = result.answer.failed_tries if result.answer else ()
            self._jobs_of_failures[case.clause] += 1 + len(earlier_tries)
        if result.holds and self.is_first(case):
            self._plainly_holding.add(case.clause)
        if result.finding.kind is Kind.NO_GUARD and self._base.makes_job:
            self._unguarded_skips += 1

    def notes(self) -> Iterator[str]:
        if clauses := ", ".join(sorted(self._cut_short)):
            yield f"The rest of {clauses} was skipped, since each failure costs a job. A larger --max-jobs sends more."
        if self._unguarded_skips:
            flag = "A larger --max-jobs" if self.may_spend else "--spend"
            cases = count(self._unguarded_skips, "skipped case")
            yield f"No job guard works for {cases}, so each would cost a job. {flag} sends more."

    @property
    def _is_half_spent(self) -> bool:
        return self._budget.left <= self._budget.limit // 2

    def _is_rationed(self, case: Case) -> bool:
        """A case that is meant to make a job has its place in the budget already."""
        return not self._base.is_capped and not case.jobs

    def _shares_first_controls(self, case: Case) -> bool:
        """Equal controls are sent once, so such a refusal costs nothing more."""
        only_refusals = all(step.aim is Aim.REFUSED for step in case.steps)
        return only_refusals and all(control in self._first_controls for control in _controls(case))


def _controls(case: Case) -> list[Json]:
    return [control for step in case.steps for control in step.controls]
