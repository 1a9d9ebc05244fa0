"""The findings of a run, as they come in. They are only ever appended: `conclude` decides what finally stands."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..bugs import FailedRequest
from ..cases.steps import Case
from ..cases.values import Lookup
from ..contract.bodies import Json
from ..judge.result import TrialResult
from ..judge.symptoms import Rulebook
from ..judge.whole_run import can_fail_later
from ..results import CaseResult
from ..search.source import CaseFinding
from ..search.target import Target
from .identity import failed_request
from .plan import Plan
from .record import Recorder

OnResult = Callable[[CaseResult, list[FailedRequest]], None]


class Recorded(NamedTuple):
    """A finding, with its masked form for `results.json`."""

    finding: CaseFinding
    record: CaseResult


class Ledger:
    def __init__(self, plan: Plan, on_result: OnResult) -> None:
        """`on_result` gets each case's record as it comes, with the requests that failed."""
        self.recorder = Recorder(plan)
        self.rulebook = Rulebook(plan.catalogue, plan.skipped_clauses)
        self.cases: dict[str, Recorded] = {}
        self.reproductions: list[CaseFinding] = []
        # These two are known once the front has been discovered.
        self.base_request: Json = {}
        self.lookup: Lookup | None = None  # Gives the front's values, such as `$model`.
        self._plan = plan
        self._on_result = on_result

    def take_values_from(self, target: Target) -> None:
        self.base_request = target.base
        self.recorder.model = target.model if target.has_model else None
        self.lookup = target.value

    def add(self, finding: CaseFinding) -> None:
        finding = finding.with_diagnoses(self.rulebook, self.base_request)
        if finding.case.is_reproduction:
            self.reproductions.append(finding)
            return
        assert finding.case.id not in self.cases
        record = self.recorder.case(finding)
        if not (finding.has_failed or can_fail_later(finding.case, finding.result)):
            finding = replace(finding, result=TrialResult(finding.result.finding))  # Answers take much memory.
        self.cases[finding.case.id] = Recorded(finding, record)
        self._on_result(record, self.failures_of(finding))

    def failures_of(self, finding: CaseFinding) -> list[FailedRequest]:
        redact = self._plan.redact
        return [failed_request(finding.case, each, self.base_request, redact) for each in finding.own_diagnoses]

    def has_failed_case(self, clause: str) -> bool:
        return any(finding.has_failed and finding.case.clause == clause for finding, _ in self.cases.values())


def unplanned_case(clause: str, label: str, title: str) -> Case:
    """Return the case under which the harness reports something that no written case stands for."""
    return Case(f"{clause}[{label}]", clause, title, path=Path(), line=0, steps=(), needs=frozenset(), workers={})
