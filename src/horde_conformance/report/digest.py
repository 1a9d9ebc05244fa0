"""What every report says about a run, worded once."""

from collections import Counter
from dataclasses import dataclass

from ..results import WORST_FIRST, CaseResult, ClauseResult, Results, Status
from ..text import count

STATUS_WORDS: dict[Status, str] = {
    "pass": "passed",
    "fail": "failed",
    "warn": "warned",
    "inconclusive": "inconclusive",
    "skip": "skipped",
}


@dataclass(frozen=True)
class Headline:
    label: str
    tone: str  # A status, or "partial".
    sentence: str


@dataclass(frozen=True)
class Group:
    """Cases that ended alike."""

    cases: list[CaseResult]

    @property
    def first(self) -> CaseResult:
        return self.cases[0]


def headline(results: Results) -> Headline:
    counts, selection = results.counts, results.run.selection
    if results.verdict == "inconclusive":
        what = count(counts["inconclusive"], "case") if counts["pass"] or counts["warn"] else "this front"
        return Headline("inconclusive", "inconclusive", f"The run could not judge {what}. This is not a pass.")
    if results.verdict == "nonconformant":
        broken = [clause.id for clause in results.clauses if clause.status == "fail"]
        if not broken:
            return Headline(
                "nonconformant", "fail", f"The ADRs hold, but --strict fails {count(counts['warn'], 'warning')}."
            )
        named = ", ".join(broken[:4]) + (f" and {count(len(broken) - 4, 'more clause')}" if broken[4:] else "")
        return Headline("nonconformant", "fail", f"The front violates {named}.")
    if selection:
        return Headline(
            "conformant (partial run)", "partial", f"Nothing failed, but this is no full pass: {selection}."
        )
    if counts["skip"]:
        return Headline("conformant", "pass", f"Nothing failed. {count(counts['skip'], 'case')} did not run.")
    return Headline("conformant", "pass", "Every case was judged, and none failed.")


def tally(cases: list[CaseResult]) -> str:
    counts = Counter(case.status for case in cases)
    return ", ".join(f"{counts[status]:,} {STATUS_WORDS[status]}" for status in WORST_FIRST if counts[status])


def by_clause(results: Results) -> list[tuple[ClauseResult, list[CaseResult]]]:
    cases: dict[str, list[CaseResult]] = {clause.id: [] for clause in results.clauses}
    for case in results.cases:
        cases[case.clause].append(case)
    return [(clause, cases[clause.id]) for clause in results.clauses]


def guarantees(results: Results) -> list[ClauseResult]:
    return [clause for clause in (*results.clauses, *results.unchecked) if clause.guarantee]


def failures(results: Results) -> list[Group]:
    """In the catalogue's order; written cases of one clause that fail for one reason are one group."""
    groups: dict[tuple[str, str, str], Group] = {}
    for _, cases in by_clause(results):
        for case in sorted(filter(results.fails, cases), key=lambda case: bool(case.as_yaml)):
            groups.setdefault((case.clause, case.reason, case.as_yaml), Group([])).cases.append(case)
    return list(groups.values())


def alike(results: Results, status: Status) -> list[Group]:
    """The cases with a status that do not fail the run, by reason, the commonest first."""
    groups: dict[str, Group] = {}
    for case in results.cases:
        if case.status == status and not results.fails(case):
            groups.setdefault(case.reason, Group([])).cases.append(case)
    return sorted(groups.values(), key=lambda group: -len(group.cases))


def cost(results: Results) -> str:
    run = results.run
    unsure = f" and {run.jobs_uncertain} more possible" if run.jobs_uncertain else ""
    return f"{count(run.requests, 'request')} sent, {count(run.jobs_created, 'job')} created{unsure}"


def gate_lines(results: Results) -> list[str]:
    if (gate := results.gate) is None:
        return []
    state = {0: "passes", 1: "is broken", 3: "does not pass, since an inconclusive case is never excused"}
    tolerated = f"{count(len(gate.known), 'known failure')} {'written to' if gate.updated else 'in'} {gate.baseline}"
    return [
        f"The gate {state[results.exit_code]}: {tolerated}, {len(gate.new):,} new.",
        *(f"Not in the baseline: {case}" for case in gate.new),
        *(f"Remove from the baseline: {case} ({why})" for case, why in gate.stale.items()),
    ]
