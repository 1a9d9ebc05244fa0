"""The results of a run as they come in, and as a whole."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path

from ..cases.steps import Case
from ..judge.finding import Finding
from ..judge.result import StepResult
from ..observation import Observation
from ..plan import Plan
from ..results import CaseResult, Results, Run, Status
from . import summary
from .record import REASON, Recorder


class ResultStore:
    def __init__(self, plan: Plan, on_result: Callable[[CaseResult], None]) -> None:
        self.recorder = Recorder(plan.redact, plan.settings.seed)
        self.results: dict[str, CaseResult] = {}
        self._plan = plan
        self._cases = list(plan.cases)
        self._on_result = on_result

    def add(self, case: Case, judged: StepResult) -> None:
        self._set(self.recorder.case(case, self._plan.catalogue.clauses[case.clause], judged))

    def add_unplanned(self, clause: str, label: str, title: str, judged: StepResult) -> None:
        """A result that no written case stands for."""
        self._cases.append(case := Case(f"{clause}[{label}]", clause, title, Path(), 0, (), frozenset(), {}))
        self.add(case, judged)

    def fill(self, status: Status, reason: str) -> None:
        """Give every case that has no result this one."""
        for case in self._cases:
            if case.id not in self.results:
                self.add(case, StepResult(Finding(status, reason)))

    def withdraw(self, cases: list[str], reason: str, control: Observation) -> None:
        for name in self.results.keys() & cases:
            self._set(self.recorder.withdrawn(self.results[name], reason, control))

    def amend(self, case: str, hint: str) -> None:
        self._set(self.results[case].model_copy(update={"hint": hint}))

    def _set(self, result: CaseResult) -> None:
        self.results[result.id] = result
        self._on_result(result)

    def failed_clauses(self) -> set[str]:
        return {result.clause for result in self.results.values() if result.status == "fail"}

    def has_passed_case(self, clause: str) -> bool:
        return any(each.clause == clause and each.status in ("pass", "warn") for each in self.results.values())

    def _require(self, clause: str, flag: str) -> None:
        """Make the cases of a required clause inconclusive if every one of them was skipped."""
        results = [self.results[case.id] for case in self._plan.cases if case.clause == clause]
        if any(result.status != "skip" for result in results):
            return
        for result in results:
            reason = f"{flag} demands {clause}, but it was skipped: {result.reason}"
            self._set(result.model_copy(update={"status": "inconclusive", "reason": reason}))

    def close(self, run: Run, ending: str) -> Results:
        plan, text = self._plan, self.recorder.text
        if not ending:
            for clause, flag in plan.required_clauses.items():
                self._require(clause, flag)
        pairs = [(case, self.results[case.id]) for case in self._cases]
        cases = [result for _, result in pairs]
        checked, unchecked = summary.clause_results(plan, pairs)
        reasons = Counter(case.reason for case in cases if case.status == "inconclusive")
        if all(case.status == "skip" for case in cases):
            reasons[f"every selected case was skipped: {cases[0].reason}"] = 1
        return Results(
            verdict=summary.verdict(cases, plan.settings.strict, not run.ended_early),
            reason=text(ending, REASON) or next((why for why, _ in reasons.most_common(1)), ""),
            run=run,
            clauses=checked,
            unchecked=unchecked,
            options=summary.option_results(plan.catalogue, pairs, run.own_workers),
            not_selected=[case.id for case in plan.left_out],
            cases=cases,
            exchanges=self.recorder.exchanges,
        )
