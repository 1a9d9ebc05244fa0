"""From the results of cases to those of clauses and options, and the verdict."""

from collections import defaultdict
from collections.abc import Iterable

from ..cases.expansion import Case
from ..cases.models import Clause
from ..cases.overlay import overlay
from ..results import CaseResult, ClauseResult, OptionResult, Status, Verdict, worst
from ..text import encodable


def clause_results(clauses: Iterable[Clause], cases: list[CaseResult]) -> tuple[list[ClauseResult], list[ClauseResult]]:
    """The clauses that had a selected case, and those that had none."""
    by_clause = defaultdict(list)
    for case in cases:
        by_clause[case.clause].append(case)
    checked: list[ClauseResult] = []
    unchecked: list[ClauseResult] = []
    for clause in clauses:
        words = {name: encodable(getattr(clause, name) or "") for name in ("id", "title", "rule", "source", "shows")}
        own = by_clause[words["id"]]
        status = worst(case.status for case in own)
        if own:
            reason = next(case.reason for case in own if case.status == status)
        else:
            reason = f"Not observable. {encodable(clause.unobservable)}" if clause.unobservable else "not selected"
        result = ClauseResult(**words, guarantee=clause.guarantee, status=status, reason=reason)
        (checked if own else unchecked).append(result)
    return checked, unchecked


def option_results(
    clauses: Iterable[Clause], checked: list[ClauseResult], cases: Iterable[tuple[Case, CaseResult]]
) -> list[OptionResult]:
    """An option is accepted by the cases that send it alone, and honoured by the clause that says so."""
    accepted: dict[str, list[Status]] = defaultdict(list)
    for case, result in cases:
        if case.route == "front" and case.spec.expect and case.spec.expect.outcome == "accepted":
            send = overlay({}, case.spec.send, *case.layers)
            if list(send) == ["horde"] and isinstance(send["horde"], dict) and len(send["horde"]) == 1:
                accepted[next(iter(send["horde"]))].append(result.status)
    statuses = {clause.id: clause.status for clause in checked}
    return [
        OptionResult(name=name, accepted=worst(accepted[name]), honoured=statuses.get(c.id, "skip"), clause=c.id)
        for c in clauses
        for name in c.honours
    ]


def verdict(cases: list[CaseResult], strict: bool) -> Verdict:
    status = worst(case.status for case in cases)
    if status == "fail" or (strict and any(case.status == "warn" for case in cases)):
        return "nonconformant"
    return "conformant" if status in ("pass", "warn") else "inconclusive"
