"""Keeps each case's result as it comes in, and at the end puts them together as the run's `Results`."""

from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from ..bugs import FailedRequest
from ..cases.steps import Case
from ..judge.answer import Answer
from ..judge.failure_modes import failure_mode
from ..judge.finding import Finding
from ..judge.result import TrialResult
from ..judge.symptoms import Basis, Rulebook
from ..judge.whole_run import can_fail_later, shows_wrong_jobs
from ..report.coverage import shows_whether_rule_holds
from ..results import JUDGED, CaseResult, CauseResult, Results, Run, Status, commonest_reason
from ..search.causes import Diagnosis, group
from ..search.reduction import undiagnosed
from . import summary
from .identity import Identities
from .option_table import option_results
from .plan import Plan
from .record import MAX_REASON, Recorder
from .record_cause import record_cause


class ResultStore:
    """A later result for a case replaces the earlier one. `on_result` is told of each."""

    def __init__(self, plan: Plan, rulebook: Rulebook, on_result: Callable[[CaseResult], None]) -> None:
        self.recorder = Recorder(plan)
        self.results: dict[str, CaseResult] = {}
        self.provisional: dict[str, tuple[Case, TrialResult]] = {}  # Passes that a late job would undo, by case id.
        self.tokens_with_wrong_jobs: set[str] = set()  # A case has failed on the jobs of these requests.
        self.failed_tokens: set[str] = set()  # The requests of the failed cases.
        self.found_in_passing: list[Diagnosis] = []
        self.identities = Identities(plan)
        self._reproductions: dict[str, list[FailedRequest]] = {}
        self._diagnoses: dict[str, list[Diagnosis]] = {}  # By case id.
        self._rows_that_held: dict[str, tuple[frozenset[str], ...]] = {}  # By the id of an explored case.
        self._rulebook = rulebook
        self._plan = plan
        self._cases = {case.id: case for case in plan.cases}
        self._on_result = on_result

    def add(self, case: Case, result: TrialResult, diagnoses: Sequence[Diagnosis] = ()) -> None:
        """Store a case's result. Diagnoses without a case id are of rules that its requests broke in passing."""
        if not case.is_drawn:
            self.identities.note_if_held(case, result)
        if can_fail_later(case, result):
            self.provisional[case.id] = case, result
        if result.answer and shows_wrong_jobs(result):
            self.tokens_with_wrong_jobs.add(result.answer.token)
        if result.rows_that_held:
            self._rows_that_held[case.id] = result.rows_that_held
        self.found_in_passing += [diagnosis for diagnosis in diagnoses if not diagnosis.case_id]
        own = [diagnosis for diagnosis in diagnoses if diagnosis.case_id]
        if result.finding.status == "fail":
            self.failed_tokens.update(each.token for each in (result.answer, *result.earlier_steps) if each)
            own = own or self._undiagnosed(case, result)
            self._diagnoses[case.id] = own
        self._set(self._record_of(case, result, own))

    def add_reproduction(self, case: Case, result: TrialResult, diagnoses: Sequence[Diagnosis]) -> None:
        """Store how a known bug's reproduction ended. If it fails and no case has its bug, the review reports it."""
        if result.finding.status in JUDGED:
            self._reproductions[case.id] = [self.identities.failure(case, each) for each in diagnoses if each.case_id]
        elif result.finding.status == "inconclusive":
            self.add_unplanned(case.clause, "reproduction", "A known bug's reproduction can be judged.", result)
        self.found_in_passing += [replace(diagnosis, case_id="") for diagnosis in diagnoses]

    def failures_of(self, case_id: str) -> list[FailedRequest]:
        """Return the requests with which the case has failed so far."""
        diagnoses = self._diagnoses.get(case_id, ())
        return [self.identities.failure(self._cases[case_id], diagnosis) for diagnosis in diagnoses]

    def add_unplanned(
        self, clause: str, label: str, title: str, result: TrialResult, diagnoses: Sequence[Diagnosis] = ()
    ) -> None:
        """Add a result that no written case stands for."""
        case = Case(f"{clause}[{label}]", clause, title, path=Path(), line=0, steps=(), needs=frozenset(), workers={})
        self._cases[case.id] = case
        self.add(case, result, [replace(diagnosis, case_id=case.id) for diagnosis in diagnoses])

    @property
    def diagnoses(self) -> list[Diagnosis]:
        """The diagnoses of the cases that stand as failed, in the order of their clauses."""
        diagnosed = [case for case in self._cases.values() if case.id in self._diagnoses]
        failed = [case for case in diagnosed if self.results[case.id].status == "fail"]
        clause_order = list(self._plan.catalogue.clauses)
        failed.sort(key=lambda case: clause_order.index(case.clause))
        return [diagnosis for case in failed for diagnosis in self._diagnoses[case.id]]

    def fill_gaps(self, status: Status, reason: str) -> None:
        """Give this result to every case that has none."""
        for case in self._cases.values():
            if case.id not in self.results:
                self.add(case, TrialResult(Finding(status, reason)))

    def withdraw(self, case_ids: Iterable[str], reason: str, control: Answer | None = None) -> None:
        """Make these cases inconclusive, because what they rested on has turned out to be unsound."""
        # What a worker was handed stands. An error that was met in passing is as unsound as the cases' own.
        self.found_in_passing = [each for each in self.found_in_passing if each.symptom.basis is Basis.JOB]
        for case_id in dict.fromkeys(case_ids):
            self.provisional.pop(case_id, None)
            if case_id in self.results and self.results[case_id].status != "skip":
                self._set(self.recorder.withdrawn(self.results[case_id], reason, control))

    def set_hint(self, case_id: str, hint: str) -> None:
        self._set(self.results[case_id].model_copy(update={"hint": hint}))

    def has_failed_case(self, clause: str) -> bool:
        return "fail" in self._statuses_of(clause)

    def has_passed_case(self, clause: str) -> bool:
        return not self._statuses_of(clause).isdisjoint(("pass", "warn"))

    def close(self, run: Run, why_cut_short: str) -> Results:
        """Return the results of the run. `why_cut_short` is empty unless cases were left unjudged by its end."""
        plan = self._plan
        if not run.ended_early:
            self._require_cases(plan.required_cases)
            for clause, flag in plan.required_clauses.items():
                self._require_clause(clause, flag)
        pairs = [(case, self.results[case.id]) for case in self._cases.values()]
        results = [result for _, result in pairs]
        checked, unchecked = summary.clause_results(plan, pairs)
        causes = self._causes()
        return Results(
            verdict=summary.verdict(results, plan.settings.strict, finished=not run.ended_early),
            reason=self.recorder.text(why_cut_short, MAX_REASON) or _why_inconclusive(results),
            run=run,
            clauses=checked,
            unchecked=unchecked,
            options=option_results(plan.catalogue, pairs, causes, self._rows_that_held, run.own_workers),
            not_selected=[case.id for case in plan.left_out],
            reproductions=self._reproductions,
            causes=causes,
            cases=results,
            exchanges=self.recorder.exchanges,
        )

    def _record_of(self, case: Case, result: TrialResult, diagnoses: list[Diagnosis]) -> CaseResult:
        clause = self._plan.catalogue.clauses[case.clause]
        record = self.recorder.case(case, clause, result, diagnoses[0] if diagnoses else None)
        if result.finding.status in ("fail", "warn"):
            findings = [diagnosis.first_seen.finding for diagnosis in diagnoses] or [result.finding]
            record.fails_as = tuple(sorted(set(map(failure_mode, findings))))
        return record

    def _undiagnosed(self, case: Case, result: TrialResult) -> list[Diagnosis]:
        symptoms = self._rulebook.of_result(case.clause, result)
        return [
            replace(undiagnosed(symptom, result, self.identities.base_request), case_id=case.id) for symptom in symptoms
        ]

    def _causes(self) -> list[CauseResult]:
        clause_order = list(self._plan.catalogue.clauses)
        causes = sorted(group(self.diagnoses), key=lambda cause: clause_order.index(cause.lead.symptom.clause))
        return [record_cause(cause, self._cases, self._plan, self.recorder, self.identities) for cause in causes]

    def _statuses_of(self, clause: str) -> set[Status]:
        return {result.status for result in self.results.values() if result.clause == clause}

    def _set(self, result: CaseResult) -> None:
        self.results[result.id] = result
        self._on_result(result)

    def _require_cases(self, case_ids: Container[str]) -> None:
        for result in list(self.results.values()):
            if result.id in case_ids and result.status == "skip":
                self._make_inconclusive(
                    result, f"--last-failed must judge it again, but it was skipped: {result.reason}"
                )

    def _require_clause(self, clause: str, flag: str) -> None:
        """Make the clause inconclusive unless one of its cases could have shown it broken."""
        results = [result for result in self.results.values() if result.clause == clause]
        if any(shows_whether_rule_holds(result) or result.status == "inconclusive" for result in results):
            return
        missed, why = _missed_cases(results)
        for result in missed:
            self._make_inconclusive(result, f"{flag} demands {clause}, but {why}")

    def _make_inconclusive(self, result: CaseResult, reason: str) -> None:
        self._set(result.model_copy(update={"status": "inconclusive", "reason": reason, "applies": True}))


def _missed_cases(results: list[CaseResult]) -> tuple[list[CaseResult], str]:
    """Of a clause without coverage, return the cases that should have given it, and why they did not."""
    skipped = [result for result in results if result.status == "skip"]
    if not skipped:
        return results, "no selected case could show it broken"
    missed = [result for result in skipped if result.decisive and result.applies] or skipped
    # A case that lacked no flag met an obstacle in the target, which no flag would remove.
    obstructed = [result for result in missed if not result.needs]
    return missed, f"it was skipped: {commonest_reason(obstructed or missed)}"


def _why_inconclusive(results: list[CaseResult]) -> str:
    """Return why a run that was not cut short is inconclusive, or "" if it is not."""
    if all(result.status == "skip" for result in results):
        return f"every selected case was skipped: {results[0].reason}"
    return commonest_reason([result for result in results if result.status == "inconclusive"])
