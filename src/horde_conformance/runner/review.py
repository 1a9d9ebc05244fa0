"""Checks the whole history against the rules, and finds the violations that no failed case accounts for."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from ..cases.limits import CaseError
from ..cases.values import fill
from ..judge.answer import Answer, Outcome
from ..judge.exceptions import CannotJudge
from ..judge.finding import Finding
from ..judge.history import History
from ..judge.result import TrialResult
from ..judge.symptoms import Basis
from ..judge.whole_run import (
    Violation,
    extra_job_violations,
    jobs_through_the_front,
    never_served_violations,
    watched_tries,
)
from ..search.causes import Diagnosis
from ..search.grouping import group
from ..search.parts import body_parts
from ..search.reduction import undiagnosed
from ..search.source import CaseFinding
from ..search.tester import not_judged
from .ledger import Ledger, unplanned_case
from .plan import Plan

_TITLE = "No answer of the run breaks the rule."

_Obstacle = CannotJudge | CaseError | RecursionError


def diagnoses_in(findings: list[CaseFinding], clause_order: list[str]) -> list[Diagnosis]:
    """Return the diagnoses of the failed cases, in the order of their clauses."""
    failed = [finding for finding in findings if finding.has_failed]
    failed.sort(key=lambda finding: clause_order.index(finding.case.clause))
    return [diagnosis for finding in failed for diagnosis in finding.own_diagnoses]


class Review:
    def __init__(
        self, plan: Plan, ledger: Ledger, history: History, of_cases: list[CaseFinding], errors_are_unsound: bool
    ) -> None:
        """With `errors_are_unsound`, as after an outage, a failure met in passing counts only if our workers saw it."""
        self._plan = plan
        self._ledger = ledger
        self._history = history
        self._of_cases = of_cases
        self._errors_are_unsound = errors_are_unsound
        self._built_in = plan.catalogue.default_suite.built_in
        self._failed = [finding for finding in of_cases if finding.has_failed]
        self._new: list[CaseFinding] = []
        self._broken_outside_selection: list[str] = []

    def findings(self) -> list[CaseFinding]:
        """Return at most one finding for each clause. Call this once, and before `notes`."""
        self._add_failures_met_in_passing()
        unjudged = self._check_never_served()
        judged_answers = [each.result.answer for each in self._failed if each.result.answer]
        judged_tokens = {answer.token for answer in judged_answers if answer.jobs_were_counted}
        for violation in extra_job_violations(self._history, self._built_in):
            if violation.token not in judged_tokens:
                self._add_violation(violation)
        broken = {finding.case.clause for finding in self._new}
        return self._new + [finding for clause, finding in unjudged.items() if clause not in broken]

    def notes(self) -> Iterator[str]:
        if broken := self._broken_outside_selection:
            yield (
                f"Outside the selection, an answer broke {', '.join(broken)}. "
                f"To let that count, add --clause {','.join(broken)}."
            )

    @property
    def _diagnoses(self) -> list[Diagnosis]:
        return diagnoses_in(self._failed + self._new, list(self._plan.catalogue.clauses))

    def _add_failures_met_in_passing(self) -> None:
        by_clause: dict[str, list[Diagnosis]] = defaultdict(list)
        for cause in group(self._diagnoses + self._met_in_passing()):
            if not cause.fails_a_case:
                clause = next(filter(self._counts, cause.clauses), cause.lead.symptom.clause)
                by_clause[clause] += sorted(cause.diagnoses, key=lambda each: each.symptom.clause != clause)
        for clause, diagnoses in by_clause.items():
            self._add(clause, diagnoses[0].result, diagnoses)

    def _met_in_passing(self) -> list[Diagnosis]:
        """Return what is wrong with requests that failed no case: controls, reproductions and late jobs."""
        found = [diagnosis for finding in self._of_cases for diagnosis in finding.in_passing]
        found += [replace(each, case_id="") for finding in self._ledger.reproductions for each in finding.diagnoses]
        if self._errors_are_unsound:
            found = [diagnosis for diagnosis in found if diagnosis.symptom.basis is Basis.JOB]

        known = {diagnosis.symptom.identity for diagnosis in (*self._diagnoses, *found)}
        for answer in self._jobs_of_no_failed_case():
            for symptom in self._ledger.rulebook.of_answer(answer):
                if symptom.identity not in known:
                    known.add(symptom.identity)
                    found.append(undiagnosed(symptom, TrialResult(Finding("fail"), answer), self._ledger.base_request))
        return found

    def _jobs_of_no_failed_case(self) -> list[Answer]:
        results = [finding.result for finding in self._failed]
        failed_tokens = {answer.token for each in results for answer in (each.answer, *each.earlier_steps) if answer}
        return [answer for answer in watched_tries(self._history) if answer.token not in failed_tokens]

    def _check_never_served(self) -> dict[str, CaseFinding]:
        """Hold each `never_served` against the run's jobs. Return, by clause, why one of them could not be."""
        unjudged: dict[str, CaseFinding] = {}
        for clause, error in self._add_forbidden_jobs():
            if not self._counts(clause):
                continue
            finding = _unjudged(clause, error)
            outweighs_a_skip = finding.status == "inconclusive"
            if outweighs_a_skip or clause not in unjudged:
                unjudged[clause] = finding
        return unjudged

    def _add_forbidden_jobs(self) -> list[tuple[str, _Obstacle]]:
        """Add each job that meets a `never_served`. Return the errors that kept any from being checked, by clause."""
        lookup = self._ledger.lookup
        if lookup is None:
            return []  # The run ended before it had sent a request.
        jobs = list(jobs_through_the_front(self._history))
        errors: list[tuple[str, _Obstacle]] = []
        for clause in self._plan.catalogue.clauses.values():
            for checks in clause.never_served:
                try:
                    for violation in never_served_violations(jobs, clause.id, fill(checks, lookup)):
                        self._add_forbidden_job(violation)
                except (CannotJudge, CaseError, RecursionError) as error:
                    errors.append((clause.id, error))
        return errors

    def _add_forbidden_job(self, violation: Violation) -> None:
        """Add a job that meets a clause's `never_served`."""
        is_bundled = self._plan.catalogue.is_bundled(violation.clause)
        if not (is_bundled and self._has_other_explanation(violation)):
            self._add_violation(violation)

    def _has_other_explanation(self, violation: Violation) -> bool:
        # A job behind a refusal breaks another rule, which `extra_job_violations` reports.
        was_refused = violation.answer.outcome is Outcome.REFUSED
        return was_refused or self._has_known_cause(violation.answer) or self._rests_on_skipped_rule(violation)

    def _rests_on_skipped_rule(self, violation: Violation) -> bool:
        """Return whether the job may come from what the front does in place of a skipped rule.

        That never excuses serving a request that another rule must refuse.
        """
        if self._plan.catalogue.clauses[violation.clause].shows == "refused":
            return False
        rulebook, body = self._ledger.rulebook, violation.answer.request or {}
        return bool(rulebook.skipped_refusal_of(body, is_native=False) or rulebook.skipped_effect_in(body))

    def _has_known_cause(self, answer: Answer) -> bool:
        """Return whether the request has all that a known bug needs. A bug that skips one check may skip others."""
        parts = body_parts(answer.request or {}, self._ledger.base_request).keys()
        conditional = [diagnosis for diagnosis in self._diagnoses if diagnosis.when]
        return any({*known.when, *known.symptom.own_fields} <= parts for known in conditional)

    def _add_violation(self, violation: Violation) -> None:
        if not (self._is_accounted_for(violation) or violation.clause in self._broken_outside_selection):
            self._add(violation.clause, TrialResult(violation.finding, violation.answer), diagnoses=[])

    def _add(self, clause: str, result: TrialResult, diagnoses: list[Diagnosis]) -> None:
        """Add a failure of the clause. Outside the selection, that is only a note, and if it is skipped, nothing."""
        if clause in self._plan.skipped_clauses:
            return
        if not self._counts(clause):
            self._broken_outside_selection.append(clause)
            return
        case = unplanned_case(clause, "any-answer", _TITLE)
        finding = CaseFinding(case, result, tuple(replace(diagnosis, case_id=case.id) for diagnosis in diagnoses))
        self._new.append(finding.with_diagnoses(self._ledger.rulebook, self._ledger.base_request))

    def _is_accounted_for(self, violation: Violation) -> bool:
        """Return whether the violation would add nothing to the failures that its clause has already.

        For a bundled clause any failure will do, since `breaches` finds its other bugs. A team's own clause has no such
        checks, so there the violating request must have all the parts of a known failure.
        """
        clause = violation.clause
        if any(finding.case.clause == clause for finding in self._new):
            return True
        if self._plan.catalogue.is_bundled(clause):
            return any(finding.case.clause == clause for finding in self._failed)
        parts = body_parts(violation.answer.request or {}, self._ledger.base_request).keys()
        return any(each.symptom.clause == clause and each.parts.keys() <= parts for each in self._diagnoses)

    def _counts(self, clause: str) -> bool:
        if clause == self._built_in.one_job_per_request:
            # Every verdict about a job assumes that it was the request's only one, so this counts in any selection.
            return clause not in self._plan.skipped_clauses
        return self._plan.decides(clause)


def _unjudged(clause: str, error: _Obstacle) -> CaseFinding:
    """As in a team's case, a value that the front lacks is a skip, and a check that cannot be run is inconclusive."""
    case = replace(unplanned_case(clause, "any-answer", _TITLE), is_literal=True)
    finding = not_judged(case, error).finding
    return CaseFinding(case, TrialResult(replace(finding, reason=f"`never_served` was not checked: {finding.reason}")))
