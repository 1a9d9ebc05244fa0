"""Holds the whole history against the rules once more when the run has ended, and stores what that shows."""

from collections.abc import Iterator

from ..cases.select import clause_ids
from ..cases.values import fill
from ..history import History
from ..judge.result import StepResult
from ..judge.whole_run import Violation, extra_job_violations, late_failure, never_served_violations
from ..observation import Outcome
from ..plan import Plan
from .store import ResultStore
from .target import Target

OWN_CASES_PASS = "This clause's own cases pass, so the rest of this request matters, or the front's replicas differ."


class Review:
    def __init__(self, plan: Plan, history: History, target: Target, store: ResultStore) -> None:
        self._plan = plan
        self._history = history
        self._store = store
        self._built_in = plan.catalogue.default_suite.built_in
        self._never_served = [
            (clause.id, fill(checks, target.value))
            for clause in plan.catalogue.clauses.values()
            for checks in clause.never_served
        ]
        self._broken_outside_selection: list[str] = []

    def run(self) -> None:
        for case, result in list(self._store.provisional.values()):
            if failure := late_failure(result, self._history):
                self._store.add(case, failure)
        for violation in never_served_violations(self._history, self._never_served):
            was_served = violation.observation.outcome is Outcome.SERVED
            only_this_was_served = was_served and self._store.has_passed_case(violation.clause)
            self._add(violation, OWN_CASES_PASS if only_this_was_served else "")
        for violation in extra_job_violations(self._history, self._built_in):
            if violation.token not in self._store.tokens_with_wrong_jobs:
                self._add(violation)

    def notes(self) -> Iterator[str]:
        if broken := self._broken_outside_selection:
            yield (
                f"Outside the selection, an answer broke {', '.join(broken)}. "
                f"To let that count, add --clause {','.join(broken)}."
            )

    def _add(self, violation: Violation, hint: str = "") -> None:
        """Store the first violation of a clause that has not failed yet. Outside the selection it is only a note."""
        clause = violation.clause
        if self._store.has_failed_case(clause) or clause in self._broken_outside_selection:
            return
        if self._counts(clause):
            result = StepResult(violation.finding, violation.observation, hint=hint)
            self._store.add_unplanned(clause, "any-answer", "No answer of the run breaks the rule.", result)
        else:
            self._broken_outside_selection.append(clause)

    def _counts(self, clause: str) -> bool:
        if clause == self._built_in.one_job_per_request:
            # Every verdict about a job assumes that it was the request's only one, so this counts in any selection.
            return clause not in clause_ids(self._plan.catalogue, self._plan.settings.skip_clause)
        return self._plan.decides(clause)
