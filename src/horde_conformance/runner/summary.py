"""Sums the results of cases up: for each clause, and as the run's verdict."""

from collections import Counter, defaultdict

from ..cases.models import Clause
from ..cases.steps import Case
from ..report.coverage import coverage_of
from ..results import CaseResult, ClauseResult, Verdict, fails, worst
from .plan import Plan

Pair = tuple[Case, CaseResult]


def verdict(results: list[CaseResult], strict: bool, finished: bool) -> Verdict:
    if any(fails(result.status, strict) for result in results):
        return "nonconformant"
    all_judged_hold = worst(result.status for result in results) in ("pass", "warn")
    return "conformant" if finished and all_judged_hold else "inconclusive"


def clause_results(plan: Plan, pairs: list[Pair]) -> tuple[list[ClauseResult], list[ClauseResult]]:
    """Return the results of the clauses that had a selected case, and of those that had none."""
    by_clause: dict[str, list[Pair]] = defaultdict(list)
    for case, result in pairs:
        by_clause[case.clause].append((case, result))
    left_out = Counter(case.clause for case in plan.left_out)

    checked: list[ClauseResult] = []
    unchecked: list[ClauseResult] = []
    for position, clause in enumerate(plan.catalogue.clauses.values()):
        clause_result = _clause_result(plan, clause, by_clause[clause.id], left_out[clause.id])
        clause_result.position = position
        if by_clause[clause.id]:
            checked.append(clause_result)
        else:
            unchecked.append(clause_result)
    return checked, unchecked


def _clause_result(plan: Plan, clause: Clause, pairs: list[Pair], left_out: int) -> ClauseResult:
    catalogue, mask = plan.catalogue, plan.redact.own_text
    suite = catalogue.suites.get(catalogue.suite_of[clause.id])
    results = [result for _, result in pairs]
    status = worst(result.status for result in results)
    if results:
        reason = next(result.reason for result in results if result.status == status)
    else:
        reason = mask(_why_no_case(clause, left_out, suite.name if suite else ""))
    # If all the cases that were judged show less than the clause claims, the clause says so too.
    shown = {case.shows or clause.shows for case, result in pairs if result.status != "skip"}
    shows = shown.pop() if len(shown) == 1 else clause.shows
    suite_is_loaded_in_part = suite is not None and suite.name not in catalogue.whole_suites
    return ClauseResult(
        id=mask(clause.id),
        title=mask(clause.title),
        rule=mask(clause.rule),
        source=mask(clause.source),
        status=status,
        coverage=coverage_of(results, has_other_cases=left_out > 0 or suite_is_loaded_in_part),
        guarantee=clause.guarantee,
        shows=shows or "",
        reason=reason,
        suite=mask(suite.title) if suite else "Your own rules",
        left_out=left_out,
        partial=suite_is_loaded_in_part,
        observable=not clause.unobservable,
    )


def _why_no_case(clause: Clause, left_out: int, suite_name: str) -> str:
    if clause.unobservable:
        return f"Not observable. {clause.unobservable}"
    if left_out:
        return "not selected"
    if suite_name:
        return f"its cases are in {suite_name}, which was not loaded"
    return "it has no case"
