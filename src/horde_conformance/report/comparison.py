"""Several runs side by side."""

from dataclasses import dataclass

from ..results import JUDGED, CaseResult, ClauseResult, Results
from . import digest
from .digest import ClauseCases


@dataclass(frozen=True)
class Row:
    """One clause across all the runs.

    `cells`, and each list in `cases`, has an item for each run. It is None if that run lacks the clause or the case.
    """

    clause: ClauseResult
    cells: list[ClauseCases | None]
    differs: bool  # Whether two runs judged one of its cases, and judged it differently.
    cases: dict[str, list[CaseResult | None]]  # By id: the cases that differ, then any other that fails or warns.


def by_suite(runs: list[Results]) -> dict[str, list[Row]]:
    """Return a row for each clause that any run has, under its suite's title. The guarantees come first."""
    clauses: dict[str, ClauseResult] = {}
    columns: list[dict[str, ClauseCases]] = []
    for results in runs:
        clauses |= {clause.id: clause for clause in results.clauses}
        columns.append({cell.clause.id: cell for cell in digest.by_clause(results)})

    suites: dict[str, list[Row]] = {}
    for clause in sorted(clauses.values(), key=lambda clause: not clause.guarantee):
        cells = [column.get(clause.id) for column in columns]
        suites.setdefault(clause.suite or digest.UNTITLED_SUITE, []).append(_row(clause, cells))
    return suites


def _row(clause: ClauseResult, cells: list[ClauseCases | None]) -> Row:
    differing = {}
    failing_alike = {}
    for case_id, case_results in _results_by_case(cells).items():
        statuses = {case.status for case in case_results if case and case.status in JUDGED}
        if len(statuses) > 1:
            differing[case_id] = case_results
        elif "fail" in statuses or "warn" in statuses:
            failing_alike[case_id] = case_results
    return Row(clause, cells, differs=bool(differing), cases=differing | failing_alike)


def _results_by_case(cells: list[ClauseCases | None]) -> dict[str, list[CaseResult | None]]:
    """Return each run's result for each case of one clause."""
    by_case: dict[str, list[CaseResult | None]] = {}
    for run_index, cell in enumerate(cells):
        if cell is None:
            continue
        for case in cell.cases:
            if case.id not in by_case:
                by_case[case.id] = [None] * len(cells)
            by_case[case.id][run_index] = case
    return by_case
