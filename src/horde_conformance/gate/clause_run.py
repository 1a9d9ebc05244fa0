"""What one run showed of one clause, in the terms that a baseline's entries need."""

from ..coverage import is_gap, shows_whether_rule_holds
from ..results import JUDGED, MORE_EXAMPLES, Results


class ClauseRun:
    def __init__(self, results: Results, clause: str) -> None:
        self.clause = clause
        self.cases = [case for case in results.cases if case.clause == clause]
        self.failing = [case for case in self.cases if results.fails(case)]
        self.passing = [case for case in self.cases if case.status in JUDGED and not results.fails(case)]
        # Whether the selection, such as -k or another --suite, left out some of the clause's cases.
        self.is_narrowed = any(each.id == clause and (each.left_out or each.partial) for each in results.all_clauses)

    @property
    def is_whole(self) -> bool:
        """Whether the run judged each written case of the clause that applies to the front."""
        has_gap = any(is_gap(case) and case.needs != (MORE_EXAMPLES,) for case in self.cases)
        return any(map(shows_whether_rule_holds, self.cases)) and not has_gap and not self.is_narrowed
