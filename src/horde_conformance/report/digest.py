"""A run's cases grouped, counted and worded, so that every report says the same of them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from ..results import WORST_FIRST, CaseResult, CauseResult, ClauseResult, Explored, Results, Status
from ..text import count

UNTITLED_SUITE = "Clauses"
STATUS_WORDS: dict[Status, str] = {
    "pass": "passed",
    "fail": "failed",
    "warn": "warned",
    "inconclusive": "inconclusive",
    "skip": "skipped",
}
# What a pass proves, for each value of `ClauseResult.shows`.
SHOWS_WORDS = {
    "accepted": "accepted; no effect is checked",
    "forwarded": "reaches the backend",
    "honoured": "takes effect",
}


class ClauseCases(NamedTuple):
    """A clause with its cases in one run."""

    clause: ClauseResult
    cases: list[CaseResult]


class ClauseLabel(NamedTuple):
    """How a report shows a clause's status."""

    tone: str  # A status or "partial", which gives the colour.
    word: str


@dataclass(frozen=True)
class CaseGroup:
    """Cases that ended alike. A report explains the first, and names or counts the others."""

    cases: list[CaseResult]

    @property
    def first(self) -> CaseResult:
        return self.cases[0]

    @property
    def others(self) -> list[CaseResult]:
        return self.cases[1:]


@dataclass(frozen=True)
class Failure:
    """One thing that is broken, with the cases that it fails."""

    clause: ClauseResult
    summary: str
    cases: list[CaseResult]
    baseline_mark: str  # "new" or "known", in a run with a baseline.
    cause: CauseResult | None = None

    @property
    def evidence(self) -> CaseResult:
        """The smallest request that shows it, with its answer."""
        return self.cause.evidence if self.cause and self.cause.evidence else self.cases[0]

    @property
    def command(self) -> str:
        return self.cause.command if self.cause else ""

    @property
    def tone(self) -> str:
        """A known failure does not break the gate, so it is not red."""
        return "warn" if self.baseline_mark == "known" else "fail"


def counts_as(status: Status, strict: bool) -> Status:
    """Return the status to count. A case with a warning has kept its rule, so it passes unless the run is `strict`."""
    return "pass" if status == "warn" and not strict else status


def totals(cases: Iterable[CaseResult], strict: bool) -> Counter[Status]:
    return Counter(counts_as(case.status, strict) for case in cases)


def status_counts(cases: Iterable[CaseResult], strict: bool) -> str:
    """Return the totals in words, the worst status first, as in "2 failed, 40 passed"."""
    counts = totals(cases, strict)
    return ", ".join(f"{counts[status]:,} {STATUS_WORDS[status]}" for status in WORST_FIRST if counts[status])


def got(case: CaseResult) -> str:
    """Return what differed from the expectation, followed by the answer if that adds anything."""
    if not case.actual:
        return case.got
    if case.got in case.actual:
        return case.actual
    return f"{case.actual} ({case.got})"


def clause_label(clause: ClauseResult, strict: bool) -> ClauseLabel:
    """Return how to show a clause's status. A pass on only some of its cases is not shown as a pass."""
    if clause.partial and clause.status in ("pass", "warn"):
        return ClauseLabel(tone="partial", word="partly checked")
    if clause.status == "skip":
        return ClauseLabel(tone="skip", word="not checked")
    status = counts_as(clause.status, strict)
    return ClauseLabel(tone=status, word=status)


def by_clause(results: Results) -> list[ClauseCases]:
    cases: dict[str, list[CaseResult]] = {clause.id: [] for clause in results.clauses}
    for case in results.cases:
        cases[case.clause].append(case)
    return [ClauseCases(clause, cases[clause.id]) for clause in results.clauses]


def by_suite(results: Results) -> dict[str, list[ClauseCases]]:
    """Return the clauses with their cases, under the title of their suite."""
    suites: dict[str, list[ClauseCases]] = {}
    for clause_cases in by_clause(results):
        suites.setdefault(clause_cases.clause.suite or UNTITLED_SUITE, []).append(clause_cases)
    return suites


def by_reason(results: Results, status: Status) -> list[CaseGroup]:
    """Group by their reason the cases that have `status` and do not fail the run. The largest group comes first."""
    groups: dict[str, CaseGroup] = {}
    for case in results.cases:
        if case.status == status and not results.fails(case):
            groups.setdefault(case.reason, CaseGroup([])).cases.append(case)
    return sorted(groups.values(), key=lambda group: len(group.cases), reverse=True)


def guarantees(results: Results) -> list[ClauseResult]:
    """Return the clauses that are guarantees, whether or not the run checked them."""
    return [clause for clause in (*results.clauses, *results.unchecked) if clause.guarantee]


def baseline_mark(results: Results, case: CaseResult) -> str:
    """Return "known" or "new" for a failure in a run with a baseline, and nothing for any other case."""
    if results.gate is None or not results.fails(case):
        return ""
    return "known" if case.id in results.gate.known else "new"


def failures(results: Results) -> list[Failure]:
    """Return one entry for each cause, in the order of their clauses, except that known ones come last.

    A warning under --strict has no cause, nor has any case in a file from before 0.5.0. Those are grouped by reason.
    """
    cases = {case.id: case for case in results.cases}
    clauses = {clause.id: clause for clause in (*results.clauses, *results.unchecked)}
    entries = []
    for cause in results.causes:
        its_cases = [cases[case_id] for case_id in cause.cases]
        clause = clauses.get(cause.clause) or clauses[its_cases[0].clause]
        mark = _mark_of_all(results, its_cases)
        entries.append(Failure(clause, cause.summary or its_cases[0].reason, its_cases, mark, cause))

    explained = {case_id for cause in results.causes for case_id in cause.cases}
    by_reason: dict[tuple[str, ...], Failure] = {}
    for clause, its_cases in by_clause(results):
        for case in its_cases:
            if results.fails(case) and case.id not in explained:
                mark = baseline_mark(results, case)
                key = (mark, case.clause, case.reason, case.as_yaml)
                by_reason.setdefault(key, Failure(clause, case.reason, [], mark)).cases.append(case)
    return sorted([*entries, *by_reason.values()], key=lambda failure: failure.baseline_mark == "known")


def _mark_of_all(results: Results, cases: list[CaseResult]) -> str:
    marks = {baseline_mark(results, case) for case in cases}
    return "new" if "new" in marks else marks.pop()


def exploration(results: Results) -> str:
    """Return a sentence on how much the explored cases covered, or nothing if none ran."""
    explored = [case.explored for case in results.cases if case.explored and case.explored.allowed]
    if not explored:
        return ""
    covered = sum(each.covered for each in explored)
    allowed = sum(each.allowed for each in explored)
    factors = {name for each in explored for name in each.factors}
    share = f"all {allowed:,}" if covered == allowed else f"{covered:,} of {allowed:,}"
    if not covered:
        return ""
    combinations = f"{combinations_in_words(explored[0])} of {count(len(factors), 'factor')}"
    return f"Exploring covered {share} allowed {combinations}, in {count(len(explored), 'case')}."


def combinations_in_words(explored: Explored) -> str:
    return {1: "values", 2: "pairs of values"}.get(explored.strength, "triples of values")


def cost(results: Results) -> str:
    """Return, in words, how many requests the run sent and how many jobs they created."""
    run = results.run
    text = f"{count(run.requests, 'request')} sent, {count(run.jobs_created, 'job')} created"
    if run.jobs_uncertain:
        text += f"; for {count(run.jobs_uncertain, 'request')}, the answer does not say whether it made one"
    return text


def change_counts(results: Results) -> Counter[str]:
    """Count the changes since the last run, by their kind."""
    if results.previous is None:
        return Counter()
    return Counter(change.kind for change in results.previous.changes)
