"""Several runs side by side: where they differ, and what could not be compared."""

from dataclasses import dataclass
from itertools import permutations
from pathlib import PurePath
from typing import NamedTuple

from ..results import JUDGED, RESULTS_FILE, CaseResult, Results, Run, Status, fails, is_unplanned
from .diff import Diff
from .failures import Failure
from .picture import Picture
from .rules import Rule

# For each pair of column numbers, the ids of the cases that `diff` says regress from the first run to the second.
_Regressed = dict[tuple[int, int], set[str]]


@dataclass(frozen=True)
class Column:
    """One run."""

    number: int
    name: str
    picture: Picture
    earlier_of_same_front: list["Column"]  # In time order.

    @property
    def results(self) -> Results:
        return self.picture.results


@dataclass(frozen=True)
class RuleCell:
    """One rule in one run."""

    column: Column
    rule: Rule | None  # None if the run's suites do not have it.
    judged: dict[str, Status]  # By case id.
    change: str  # "regressed" or "fixed", against the last run of the same front that judged the same cases.
    misses_cases: bool  # Whether another run judged a case that applies here, and this one did not.

    @property
    def failures(self) -> list[Failure]:
        clause_id = self.rule.clause.id if self.rule else None
        failures = self.column.picture.failures
        return [failure for failure in failures if any(case.clause == clause_id for case in failure.cases)]

    @property
    def example(self) -> CaseResult | None:
        """For a rule that is not broken, the case whose request tells most about its state."""
        cases = self.rule.cases if self.rule else []
        for status in ("inconclusive", "warn", "pass"):
            if alike := [case for case in cases if case.status == status]:
                return max(alike, key=lambda case: bool(case.sent))
        return None

    @property
    def why_cases_are_missed(self) -> str:
        if self.rule is None:
            return "its suite was not loaded"
        return self.rule.obstacle or "a case of another run is missing here, or does not apply"


@dataclass(frozen=True)
class RuleRow:
    """One rule across all the runs."""

    rule: Rule  # As one of the runs has it. Only its clause matters here.
    cells: list[RuleCell]
    differing_cases: list[str]  # The ids of those that fail in one run, and hold or show another bug in another.
    differs_in_warnings: bool  # Whether a case passes in one run, and warns in another.
    is_compared: bool  # Whether two runs judged one of its cases.

    @property
    def is_judged(self) -> bool:
        return any(cell.judged for cell in self.cells)


@dataclass(frozen=True)
class Gap:
    """Rules that could not be compared in full, because one run did not judge what another did."""

    column: Column
    reason: str
    rows: list[RuleRow]


class SideBySide:
    """The runs as columns, and their rules as rows. The runs of one front stand together, in time order."""

    def __init__(self, runs: list[tuple[str, Results]]) -> None:
        self.columns = _columns(runs)
        rules: dict[str, Rule] = {}
        for column in self.columns:
            rules |= {key: rule for key, rule in column.picture.rules.items() if rule.cases}
        in_order = sorted(rules.values(), key=lambda rule: not rule.clause.guarantee)
        regressed = {(one.number, other.number): _regressed(one, other) for one, other in permutations(self.columns, 2)}
        self.rows = [_row(rule, self.columns, regressed) for rule in in_order]

    @property
    def suites(self) -> dict[str, list[RuleRow]]:
        suites: dict[str, list[RuleRow]] = {}
        for row in self.rows:
            suites.setdefault(row.rule.suite, []).append(row)
        return suites

    @property
    def is_of_one_front(self) -> bool:
        return len(self.columns[-1].earlier_of_same_front) == len(self.columns) - 1

    @property
    def gaps(self) -> list[Gap]:
        gaps: dict[tuple[int, str], Gap] = {}
        for row in self.rows:
            for cell in [cell for cell in row.cells if cell.misses_cases]:
                reason = cell.why_cases_are_missed
                gaps.setdefault((cell.column.number, reason), Gap(cell.column, reason, [])).rows.append(row)
        return sorted(gaps.values(), key=lambda gap: gap.column.number)


class _NamedRun(NamedTuple):
    name: str
    results: Results


def _columns(runs: list[tuple[str, Results]]) -> list[Column]:
    names = _short_names([path for path, _ in runs])
    named_runs = [_NamedRun(name, results) for name, (_, results) in zip(names, runs, strict=True)]
    columns: list[Column] = []
    for front in _by_front(named_runs):
        first = len(columns)
        for name, results in sorted(front, key=lambda named: named.results.run.started):
            picture = Picture(results)
            columns.append(Column(len(columns) + 1, name, picture, earlier_of_same_front=columns[first:]))
    return columns


def _by_front(runs: list[_NamedRun]) -> list[list[_NamedRun]]:
    fronts: list[list[_NamedRun]] = []
    for named in runs:
        for front in fronts:
            if _is_same_front(front[0].results.run, named.results.run):
                front.append(named)
                break
        else:
            fronts.append([named])
    return fronts


def _is_same_front(run: Run, other: Run) -> bool:
    both_are_demos = bool(run.reference and other.reference)  # The embedded front has a new port each time.
    return both_are_demos or run.target == other.target


def _short_names(paths: list[str]) -> list[str]:
    """Return the paths without the folders that all of them share, and without the usual file name."""
    all_parts = []
    for path in map(PurePath, paths):
        has_usual_name = path.name == RESULTS_FILE and len(path.parts) > 1
        all_parts.append(path.parent.parts if has_usual_name else path.parts)
    while all(len(parts) > 1 and parts[0] == all_parts[0][0] for parts in all_parts):
        all_parts = [parts[1:] for parts in all_parts]
    return [str(PurePath(*parts)) for parts in all_parts]


def _regressed(one: Column, other: Column) -> set[str]:
    return {change.id for change in Diff(one.results, other.results).changes if change.kind == "regressed"}


def _row(rule: Rule, columns: list[Column], regressed: _Regressed) -> RuleRow:
    rules = {column.number: column.picture.rules.get(rule.clause.id) for column in columns}
    judged = {number: _judged_cases(its_rule) for number, its_rule in rules.items()}
    statuses: dict[str, list[Status]] = {}  # By case id: its status in each run that judged it.
    for of_one_run in judged.values():
        for case_id, status in of_one_run.items():
            statuses.setdefault(case_id, []).append(status)

    cells = []
    for column in columns:
        its_rule = rules[column.number]
        change = _change(column, judged, regressed)
        cells.append(RuleCell(column, its_rule, judged[column.number], change, _misses_cases(its_rule, statuses)))
    differing: set[str] = set()
    for (first, _), case_ids in regressed.items():
        if judged[first]:  # A run that judged nothing of this rule differs from no other.
            differing |= case_ids
    return RuleRow(
        rule,
        cells,
        differing_cases=[case_id for case_id in statuses if case_id in differing],
        differs_in_warnings=any("pass" in each and "warn" in each for each in statuses.values()),
        is_compared=any(len(each) > 1 for each in statuses.values()),
    )


def _judged_cases(rule: Rule | None) -> dict[str, Status]:
    """Return the status of each judged case. Under --strict, a warning counts as a failure."""
    if rule is None:
        return {}
    judged = [case for case in rule.cases if case.status in JUDGED]
    return {case.id: "fail" if fails(case.status, rule.strict) else case.status for case in judged}


def _misses_cases(rule: Rule | None, statuses_in_all_runs: dict[str, list[Status]]) -> bool:
    judged = _judged_cases(rule)
    not_applicable = {case.id for case in rule.cases if not case.applies} if rule else set()
    for case_id, statuses in statuses_in_all_runs.items():
        is_no_loss = case_id in not_applicable and "fail" not in statuses
        is_judged = case_id in judged or (is_unplanned(case_id) and bool(judged))
        if not (is_judged or is_no_loss):
            return True
    return False


def _change(column: Column, judged: dict[int, dict[str, Status]], regressed: _Regressed) -> str:
    """Compare each case of one rule with the last run of the same front that judged it."""
    now = judged[column.number]
    judged_in: dict[str, int] = {}  # For each case id, the number of the last column that judged it.
    for earlier in column.earlier_of_same_front:
        judged_in |= dict.fromkeys(judged[earlier.number], earlier.number)
    if any(case_id in regressed[number, column.number] for case_id, number in judged_in.items()):
        return "regressed"
    failed = [case_id for case_id, number in judged_in.items() if judged[number][case_id] == "fail"]
    failed_before = {case_id for case_id in failed if not is_unplanned(case_id)}
    all_were_judged_again = bool(failed_before) and failed_before <= now.keys()
    return "fixed" if all_were_judged_again and "fail" not in now.values() else ""
