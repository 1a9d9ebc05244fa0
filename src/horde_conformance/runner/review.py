"""Holds the whole history against the rules once more when the run has ended, and stores what that shows."""

from collections import defaultdict
from collections.abc import Iterator

from ..cases.select import clause_ids
from ..cases.values import fill
from ..judge.answer import Answer, Outcome
from ..judge.finding import Finding
from ..judge.history import History
from ..judge.result import TrialResult
from ..judge.symptoms import Rulebook
from ..judge.whole_run import Violation, extra_job_violations, late_failure, never_served_violations, watched_tries
from ..results import is_unplanned
from ..search.causes import Diagnosis, group
from ..search.parts import body_parts
from ..search.reduction import undiagnosed
from ..search.target import Target
from .plan import Plan
from .store import ResultStore

_TITLE = "No answer of the run breaks the rule."
OWN_CASES_PASS = "This clause's own cases pass, so the rest of this request matters, or the front's replicas differ."


class Review:
    def __init__(self, plan: Plan, rulebook: Rulebook, history: History, target: Target, store: ResultStore) -> None:
        self._plan = plan
        self._rulebook = rulebook
        self._base_request = target.base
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
        self._add_breaches_of_model()
        for violation in never_served_violations(self._history, self._never_served):
            # The front did refuse this request. That it became a job all the same is the rule below.
            was_refused = violation.answer.outcome is Outcome.REFUSED
            is_bundled = bool(self._plan.catalogue.suite_of[violation.clause])
            if is_bundled and (was_refused or self._has_known_cause(violation.answer)):
                continue
            was_served = violation.answer.outcome is Outcome.SERVED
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

    def _add_breaches_of_model(self) -> None:
        """Store a result for each cause that no failed case has: one that was met in passing, or in a late job."""
        in_passing = list(self._store.found_in_passing)
        known_problems = {diagnosis.symptom.identity for diagnosis in (*self._store.diagnoses, *in_passing)}
        for answer in watched_tries(self._history):
            if answer.token in self._store.failed_tokens:
                continue
            for symptom in self._rulebook.of_answer(answer):
                if symptom.identity not in known_problems:
                    known_problems.add(symptom.identity)
                    in_passing.append(undiagnosed(symptom, TrialResult(Finding("fail"), answer), self._base_request))

        by_clause: dict[str, list[Diagnosis]] = defaultdict(list)
        for cause in group(self._store.diagnoses + in_passing):
            if not cause.fails_a_case:
                by_clause[cause.lead.symptom.clause] += cause.diagnoses
        for clause, diagnoses in by_clause.items():
            if self._counts(clause):
                self._store.add_unplanned(clause, "any-answer", _TITLE, diagnoses[0].result, diagnoses)
            else:
                self._broken_outside_selection.append(clause)

    def _has_known_cause(self, answer: Answer) -> bool:
        """Return whether the request has all that a known bug needs. A bug that skips one check may skip others."""
        parts = body_parts(answer.request or {}, self._base_request).keys()
        conditional = [diagnosis for diagnosis in self._store.diagnoses if diagnosis.when]
        return any({*known.when, *known.symptom.own_fields} <= parts for known in conditional)

    def _add(self, violation: Violation, hint: str = "") -> None:
        """Store a clause's first violation that no failed case accounts for. Outside the selection it is a note."""
        clause = violation.clause
        if self._is_accounted_for(violation) or clause in self._broken_outside_selection:
            return
        if self._counts(clause):
            result = TrialResult(violation.finding, violation.answer, hint=hint)
            self._store.add_unplanned(clause, "any-answer", _TITLE, result)
        else:
            self._broken_outside_selection.append(clause)

    def _is_accounted_for(self, violation: Violation) -> bool:
        """Return whether the violation would add nothing to the failures that its clause has already.

        For a bundled clause any failure will do, since the model finds its other bugs. A team's own clause has no
        model, so there the violating request must have all the parts of a known failure.
        """
        known = [each for each in self._store.diagnoses if each.symptom.clause == violation.clause]
        is_bundled = self._plan.catalogue.suite_of[violation.clause]
        has_stored_a_violation = any(is_unplanned(each.case_id) for each in known)
        if is_bundled or has_stored_a_violation:
            return self._store.has_failed_case(violation.clause)
        parts = body_parts(violation.answer.request or {}, self._base_request).keys()
        return any(each.parts.keys() <= parts for each in known)

    def _counts(self, clause: str) -> bool:
        if clause == self._built_in.one_job_per_request:
            # Every verdict about a job assumes that it was the request's only one, so this counts in any selection.
            return clause not in clause_ids(self._plan.catalogue, self._plan.settings.skip_clause)
        return self._plan.decides(clause)
