"""What every report says about a run, worded once."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from ..results import WORST_FIRST, CaseResult, ClauseResult, Results, Status
from ..text import count, some

STATUS_WORDS: dict[Status, str] = {
    "pass": "passed",
    "fail": "failed",
    "warn": "warned",
    "inconclusive": "inconclusive",
    "skip": "skipped",
}
SHOWN_WORDS = {
    "accepted": "accepted; no effect is checked",
    "forwarded": "reaches the backend",
    "honoured": "takes effect",
}

GUARANTEES_HOLD = "The four guarantees hold"

_GATES = {0: "holds", 1: "broken", 3: "undecided"}
_TONES = {"conformant": "pass", "nonconformant": "fail", "inconclusive": "inconclusive"}


@dataclass(frozen=True)
class Headline:
    label: str
    tone: str  # A status, or "partial". It agrees with the exit code.
    sentence: str


@dataclass(frozen=True)
class Group:
    """Cases that ended alike."""

    cases: list[CaseResult]
    mark: str = ""  # Against a baseline: "new" or "known".

    @property
    def first(self) -> CaseResult:
        return self.cases[0]


def headline(results: Results) -> Headline:
    partial, code = results.run.selection, results.exit_code
    label: str = results.verdict
    tone = _TONES[results.verdict]
    if only_guarantees_and_all_hold(results):
        label = GUARANTEES_HOLD
        sentences = ["No other rule was selected."]
        partial = ""  # The label claims no more than was selected.
    else:
        sentences = [guarantees_claim(results), _sentence(results)]
    if partial:
        label += " (partial run)"
        sentences.append(f"This is a partial run: {partial}.")
    if results.gate:
        label += f", gate {_GATES[code]}"
        tone = {0: "warn" if results.verdict == "nonconformant" else "pass", 1: "fail", 3: "inconclusive"}[code]
    return Headline(label, "partial" if partial and tone == "pass" else tone, " ".join(filter(None, sentences)))


def guarantees_claim(results: Results) -> str:
    """That the four guarantees hold, if the run showed that; otherwise empty."""
    if not _guarantees_hold(results):
        return ""
    claim = f"{GUARANTEES_HOLD} in the cases that ran" if _guarantee_cases_left_out(results) else GUARANTEES_HOLD
    return f"{claim}, but other rules do not." if results.verdict == "nonconformant" else f"{claim}."


def only_guarantees_and_all_hold(results: Results) -> bool:
    """Whether the run selected every case of the four guarantees and nothing else, and they hold."""
    only_those = len(results.clauses) == len(results.run.guarantees)
    return only_those and _guarantees_hold(results) and not _guarantee_cases_left_out(results)


def _guarantees_hold(results: Results) -> bool:
    run = results.run
    holding = {clause.id for clause in results.clauses if counts_as(clause.status, run.strict) == "pass"}
    return bool(run.guarantees) and holding.issuperset(run.guarantees) and not run.ended_early


def _guarantee_cases_left_out(results: Results) -> bool:
    return any(clause.partial for clause in results.clauses if clause.id in results.run.guarantees)


def _sentence(results: Results) -> str:
    counts = results.counts
    if results.verdict == "inconclusive":
        what = count(counts["inconclusive"], "case") if counts["pass"] or counts["warn"] else "this front"
        what = (
            f"could not judge {what}" if counts["inconclusive"] or not counts["pass"] else "could not finish its checks"
        )
        return f"The run {what}. This is not a pass."
    if results.verdict == "nonconformant":
        if broken := [clause.id for clause in results.clauses if clause.status == "fail"]:
            return f"The front violates {some(broken, 4)}."
        return f"No case failed, but --strict fails {count(counts['warn'], 'warning')}."
    if counts["skip"] or results.run.selection:
        return "Nothing failed." + f" {count(counts['skip'], 'case')} did not run." * bool(counts["skip"])
    return "Every case was judged, and none failed."


def counts_as(status: Status, strict: bool) -> Status:
    """A case with a warning has kept its rule, so it counts as passed, unless the run is `strict`."""
    return "pass" if status == "warn" and not strict else status


def totals(cases: Iterable[CaseResult], strict: bool) -> Counter[Status]:
    return Counter(counts_as(case.status, strict) for case in cases)


def tally(cases: Iterable[CaseResult], strict: bool) -> str:
    counts = totals(cases, strict)
    return ", ".join(f"{counts[status]:,} {STATUS_WORDS[status]}" for status in WORST_FIRST if counts[status])


def got(case: CaseResult) -> str:
    return f"{case.actual} ({case.got})" if case.actual and case.got not in case.actual else case.actual or case.got


def standing(clause: ClauseResult, strict: bool) -> tuple[str, str]:
    """A clause's tone and word. A pass on some of its cases is no pass of the clause."""
    if clause.partial and clause.status in ("pass", "warn"):
        return "partial", "partly checked"
    status = counts_as(clause.status, strict)
    return status, "not checked" if status == "skip" else status


def by_clause(results: Results) -> list[tuple[ClauseResult, list[CaseResult]]]:
    cases: dict[str, list[CaseResult]] = {clause.id: [] for clause in results.clauses}
    for case in results.cases:
        cases[case.clause].append(case)
    return [(clause, cases[clause.id]) for clause in results.clauses]


def by_suite(results: Results) -> dict[str, list[tuple[ClauseResult, list[CaseResult]]]]:
    suites: dict[str, list[tuple[ClauseResult, list[CaseResult]]]] = {}
    for clause, cases in by_clause(results):
        suites.setdefault(clause.suite or "Clauses", []).append((clause, cases))
    return suites


def guarantees(results: Results) -> list[ClauseResult]:
    return [clause for clause in (*results.clauses, *results.unchecked) if clause.guarantee]


def mark(results: Results, case: CaseResult) -> str:
    return "" if not (results.gate and results.fails(case)) else "known" if case.id in results.gate.known else "new"


def failures(results: Results) -> list[Group]:
    """New ones first, then in the catalogue's order. Written cases of one clause that fail alike are one group."""
    groups: dict[tuple[str, ...], Group] = {}
    for _, cases in by_clause(results):
        for case in sorted(filter(results.fails, cases), key=lambda case: bool(case.as_yaml)):
            key = (kind := mark(results, case), case.clause, case.reason, case.as_yaml)
            groups.setdefault(key, Group([], kind)).cases.append(case)
    return sorted(groups.values(), key=lambda group: group.mark == "known")


def alike(results: Results, status: Status) -> list[Group]:
    """The cases with a status that do not fail the run, by reason, the commonest first."""
    groups: dict[str, Group] = {}
    for case in results.cases:
        if case.status == status and not results.fails(case):
            groups.setdefault(case.reason, Group([])).cases.append(case)
    return sorted(groups.values(), key=lambda group: -len(group.cases))


def cost(results: Results) -> str:
    run = results.run
    unclear = count(run.jobs_uncertain, "request")
    unsure = f"; for {unclear}, the answer does not say whether it made one" if run.jobs_uncertain else ""
    return f"{count(run.requests, 'request')} sent, {count(run.jobs_created, 'job')} created{unsure}"


def gate_sentence(results: Results) -> str:
    if (gate := results.gate) is None:
        return ""
    state = {0: "holds", 1: "is broken", 3: "is undecided, since a baseline excuses nothing that was not judged"}
    entries = len(gate.known) + len(gate.stale) if gate.entries is None else gate.entries
    listed = f"{gate.baseline} {'was written, and lists' if gate.updated else 'lists'} {count(entries, 'case')}"
    found = [f"{len(gate.known):,} failed as listed", f"{count(len(gate.new), 'failure')} not listed"]
    found += [f"{len(gate.stale):,} to remove"] * bool(gate.stale)
    unwritten = f" The baseline was not written: {gate.not_written}." if gate.not_written else ""
    return f"The gate {state[results.exit_code]}. {listed}: {', '.join(found)}.{unwritten}"


def changes(results: Results) -> Counter[str]:
    return Counter(change.kind for change in results.previous.changes) if results.previous else Counter()
