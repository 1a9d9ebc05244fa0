"""What --guarantees, --require-clause and --last-failed demand. A skip is not enough for those."""

from ..report.coverage import shows_whether_rule_holds
from ..results import CaseResult, commonest_reason
from .plan import Plan


def with_requirements(records: list[CaseResult], plan: Plan) -> list[CaseResult]:
    """Return the records, with those inconclusive that the run had to judge and did not."""
    reasons: dict[str, str] = {}  # By case id.
    for clause, flag in plan.required_clauses.items():
        missed, why = _missed_cases([record for record in records if record.clause == clause])
        reasons |= {record.id: f"{flag} demands {clause}, but {why}" for record in missed}
    for record in records:
        if record.id in plan.required_cases and record.status == "skip":
            reasons[record.id] = f"--last-failed must judge it again, but it was skipped: {record.reason}"
    return [_inconclusive(record, reasons[record.id]) if record.id in reasons else record for record in records]


def _missed_cases(records: list[CaseResult]) -> tuple[list[CaseResult], str]:
    """If no case of a clause could have shown it broken, return those that should have, and why they did not."""
    if any(shows_whether_rule_holds(record) or record.status == "inconclusive" for record in records):
        return [], ""
    skipped = [record for record in records if record.status == "skip"]
    if not skipped:
        return records, "no selected case could show it broken"
    missed = [record for record in skipped if record.decisive and record.applies] or skipped
    # A case that lacked no flag met an obstacle in the target, which no flag would remove.
    obstructed = [record for record in missed if not record.needs]
    return missed, f"it was skipped: {commonest_reason(obstructed or missed)}"


def _inconclusive(record: CaseResult, reason: str) -> CaseResult:
    return record.model_copy(update={"status": "inconclusive", "reason": reason, "applies": True})
