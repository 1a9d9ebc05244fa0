"""Several runs side by side."""

from dataclasses import dataclass

from ..results import JUDGED, CaseResult, ClauseResult, Results
from . import digest


@dataclass(frozen=True)
class Row:
    clause: ClauseResult
    cells: list[tuple[ClauseResult, list[CaseResult]] | None]  # For each run.
    differing: list[str]  # The cases that two runs judged, and judged differently.
    cases: dict[str, list[CaseResult | None]]  # Those, and any other that fails or warns: each run's result.


def by_suite(runs: list[Results]) -> dict[str, list[Row]]:
    columns = [{clause.id: (clause, cases) for clause, cases in digest.by_clause(results)} for results in runs]
    clauses = {name: cell[0] for column in columns for name, cell in column.items()}
    suites: dict[str, list[Row]] = {}
    for clause in sorted(clauses.values(), key=lambda clause: not clause.guarantee):
        cells = [column.get(clause.id) for column in columns]
        by_id = [{case.id: case for case in (cell[1] if cell else ())} for cell in cells]
        results = {name: [each.get(name) for each in by_id] for column in by_id for name in column}
        judged = {name: {c.status for c in each if c and c.status in JUDGED} for name, each in results.items()}
        differing = [name for name, statuses in judged.items() if len(statuses) > 1]
        shown = dict.fromkeys([*differing, *(name for name, statuses in judged.items() if statuses - {"pass"})])
        suites.setdefault(clause.suite or "Clauses", []).append(
            Row(clause, cells, differing, {name: results[name] for name in shown})
        )
    return suites
