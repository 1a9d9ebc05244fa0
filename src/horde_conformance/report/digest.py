"""A run's cases grouped, counted and worded, so that every report says the same of them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from ..results import WORST_FIRST, CaseResult, ClauseResult, Results, Status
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
    baseline_mark: str = ""  # "new" or "known", for failures in a run with a baseline.

    @property
    def first(self) -> CaseResult:
        return self.cases[0]

    @property
    def others(self) -> list[CaseResult]:
        return self.cases[1:]

    @property
    def failure_tone(self) -> str:
        """The tone for a group of failures. A known failure does not break the gate, so it is not red."""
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


def failures(results: Results) -> list[CaseGroup]:
    """Return the failures in the order of their clauses, except that known ones come last.

    The cases of one clause that fail for the same reason are one group, unless their `as_yaml` differs. Within a
    clause, the failures that have YAML to show, such as a generated case's, come last.
    """
    groups: dict[tuple[str, ...], CaseGroup] = {}
    for _, cases in by_clause(results):
        failing = [case for case in cases if results.fails(case)]
        for case in sorted(failing, key=lambda case: bool(case.as_yaml)):
            mark = baseline_mark(results, case)
            key = (mark, case.clause, case.reason, case.as_yaml)
            groups.setdefault(key, CaseGroup([], mark)).cases.append(case)
    return sorted(groups.values(), key=lambda group: group.baseline_mark == "known")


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
