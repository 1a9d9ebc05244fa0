"""Turns the findings and the history of a run into its `Results`. This sends nothing, and changes no argument."""

from collections.abc import Iterator
from dataclasses import replace

from ..judge.finding import Finding
from ..judge.history import History
from ..judge.result import TrialResult
from ..judge.whole_run import can_fail_later, late_failure
from ..results import JUDGED, CaseResult, CauseResult, Results, Run, commonest_reason
from ..search.grouping import group
from ..search.option_table import option_results
from ..search.source import CaseFinding
from . import summary
from .ending import Ending, Withdrawal
from .identity import Identities
from .ledger import Ledger, Recorded, unplanned_case
from .plan import Plan
from .record import MAX_REASON, Recorder
from .record_cause import record_cause
from .required import with_requirements
from .review import Review, diagnoses_in


def conclude(
    plan: Plan, ledger: Ledger, history: History, run: Run, ending: Ending | None, withdrawals: list[Withdrawal]
) -> Results:
    recorder = ledger.recorder.copy()
    recorded = _standing(ledger, history, withdrawals, recorder)
    review = Review(plan, ledger, history, [finding for finding, _ in recorded.values()], bool(withdrawals))
    for finding in (*_unjudged_reproductions(ledger), *review.findings(), *_left_by(ending, plan, ledger)):
        recorded[finding.case.id] = Recorded(finding, recorder.case(finding))

    in_order = [recorded[case_id] for case_id in dict.fromkeys([*(case.id for case in plan.cases), *recorded])]
    findings = [finding for finding, _ in in_order]
    records = [record for _, record in in_order]
    if ending is None:
        records = with_requirements(records, plan)
    pairs = [(finding.case, record) for finding, record in zip(findings, records, strict=True)]
    causes = _causes(plan, ledger, findings, recorder)
    checked, unchecked = summary.clause_results(plan, pairs)
    rows = {finding.case.id: finding.rows for finding in findings}
    judged_reproductions = [each for each in ledger.reproductions if each.status in JUDGED]
    return Results(
        verdict=summary.verdict(records, plan.settings.strict, finished=ending is None),
        reason=recorder.text(_why_incomplete(ending, records), MAX_REASON),
        run=_with_ending(run, ending, list(review.notes()), recorder),
        clauses=checked,
        unchecked=unchecked,
        options=option_results(plan.catalogue, pairs, causes, rows, run.own_workers),
        not_selected=[case.id for case in plan.left_out],
        reproductions={finding.case.id: ledger.failures_of(finding) for finding in judged_reproductions},
        causes=causes,
        cases=records,
        exchanges=recorder.exchanges,
    )


def _standing(
    ledger: Ledger, history: History, withdrawals: list[Withdrawal], recorder: Recorder
) -> dict[str, Recorded]:
    """Return what stands for each case of the ledger, in view of what happened after it ended."""
    standing = {}
    for case_id, (finding, record) in ledger.cases.items():
        withdrawal = next((each for each in withdrawals if case_id in each.case_ids), None)
        if withdrawal and record.status != "skip":
            unjudged = TrialResult(Finding("inconclusive", withdrawal.reason))
            finding = replace(finding, result=unjudged, diagnoses=finding.in_passing)
            record = recorder.withdrawn(record, withdrawal.reason, withdrawal.control)
        elif can_fail_later(finding.case, finding.result) and (failure := late_failure(finding.result, history)):
            finding = replace(finding, result=failure).with_diagnoses(ledger.rulebook, ledger.base_request)
            record = recorder.case(finding)
        standing[case_id] = Recorded(finding, record)
    return standing


def _unjudged_reproductions(ledger: Ledger) -> Iterator[CaseFinding]:
    for finding in ledger.reproductions:
        if finding.status == "inconclusive":
            case = unplanned_case(finding.case.clause, "reproduction", "A known bug's reproduction can be judged.")
            yield CaseFinding(case, finding.result)


def _left_by(ending: Ending | None, plan: Plan, ledger: Ledger) -> list[CaseFinding]:
    """Return a finding for each case that the run did not get to."""
    if ending is None:
        return []
    result = TrialResult(Finding(ending.status, ending.reason))
    return [CaseFinding(case, result) for case in plan.cases if case.id not in ledger.cases]


def _causes(plan: Plan, ledger: Ledger, findings: list[CaseFinding], recorder: Recorder) -> list[CauseResult]:
    clause_order = list(plan.catalogue.clauses)
    causes = group(diagnoses_in(findings, clause_order))
    causes.sort(key=lambda cause: clause_order.index(cause.lead.symptom.clause))
    cases = {finding.case.id: finding.case for finding in findings}
    identities = Identities(plan, ledger.base_request, findings)
    return [record_cause(cause, cases, plan, recorder, identities) for cause in causes]


def _with_ending(run: Run, ending: Ending | None, notes: list[str], recorder: Recorder) -> Run:
    run = run.model_copy(update={"notes": [*run.notes, *map(recorder.text, notes)], "ended_early": ending is not None})
    if ending is None:
        return run
    if not ending.is_unwanted:
        return run.model_copy(
            update={"narrowed": True, "selection": run.selection or "-x ended it at the first failure"}
        )
    return run.model_copy(update={"advice": ending.advice, "ended_at": ending.at and recorder.exchange(ending.at)})


def _why_incomplete(ending: Ending | None, records: list[CaseResult]) -> str:
    """Return what kept the run from judging everything, or "" if nothing did."""
    if ending and ending.is_unwanted:
        return ending.reason
    if all(record.status == "skip" for record in records):
        return f"every selected case was skipped: {records[0].reason}"
    return commonest_reason([record for record in records if record.status == "inconclusive"])
