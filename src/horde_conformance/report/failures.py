"""What is broken: one entry for each bug, however many cases it fails."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from ..results import CaseResult, CauseResult, Exchange, Gate, Results, Tries
from ..support.text import count
from .found import bugs_in
from .rules import Rule

_LONGEST_HEADING = 240
_NO_REASON = "No reason is given."

BaselineMark = Literal["new", "known", ""]


@dataclass
class Failure:
    """One bug, with the cases that it fails."""

    rule: Rule
    cases: list[CaseResult]
    source: Results  # `evidence` refers to its exchanges.
    cause: CauseResult | None  # A warning under --strict has none, nor has a case in a file from before 0.5.0.
    baseline_mark: BaselineMark = ""
    baseline_reason: str = ""  # Only if the baseline excuses all of it.
    number: int = 0  # Its place in the report, from 1.

    @property
    def evidence(self) -> CaseResult:
        """The smallest request that shows it, with its answer."""
        return self.cause.evidence if self.cause and self.cause.evidence else self.cases[0]

    @property
    def requests(self) -> list[Exchange]:
        """The exchanges of `evidence`, without its controls. The one that shows the failure comes last."""
        return requests_of(self.evidence, self.source.exchanges)

    @property
    def heading(self) -> str:
        """What is wrong, and on which condition, in one sentence."""
        sentence = (self.cause.heading or self.cause.summary) if self.cause else ""
        shortened = textwrap.shorten(sentence or self.cases[0].reason, _LONGEST_HEADING, placeholder=" ...")
        return shortened or self.rule.title

    @property
    def condition(self) -> str:
        return self.cause.condition if self.cause else ""

    @property
    def seen(self) -> str:
        """What happened to the smallest request, in words."""
        return self.cause.seen if self.cause else ""

    @property
    def tries(self) -> Tries | None:
        return self.cause.tries if self.cause else None

    @property
    def needs_history(self) -> bool:
        """Whether it shows only after the steps of `evidence`."""
        return self.cause is not None and "history" in self.cause.when

    @property
    def needs_concurrency(self) -> bool:
        """Whether it shows only while the steps of `evidence` are open."""
        return self.cause is not None and "concurrency" in self.cause.when

    @property
    def command(self) -> str:
        return self.cause.command if self.cause and self.cause.command else self.cases[0].command

    @property
    def other_clause_ids(self) -> list[str]:
        """The other clauses whose cases it fails."""
        return list(dict.fromkeys(case.clause for case in self.cases if case.clause != self.rule.clause.id))

    @property
    def extent(self) -> str:
        """How much it fails, as in "5 cases" or "230 cases of 11 rules"."""
        cases = count(len(self.cases), "case")
        rules = len({case.clause for case in self.cases})
        return f"{cases} of {rules:,} rules" if rules > 1 else cases

    @property
    def tone(self) -> str:
        """A known bug does not break the gate, so it is not red."""
        return "warn" if self.baseline_mark == "known" else "fail"

    @property
    def label(self) -> str:
        return f"{self.baseline_mark} bug" if self.baseline_mark else "bug"


def requests_of(case: CaseResult, exchanges: list[Exchange]) -> list[Exchange]:
    return [exchanges[sent.exchange] for sent in case.requests]


def failures_of(results: Results, rules: dict[str, Rule]) -> list[Failure]:
    """Return the run's failures. Those that the baseline excuses come last."""
    failures = list(_failures_in_run(results, rules))
    if results.gate:
        for index, failure in enumerate(failures):
            _mark(failure, results.gate, results.gate.known_causes.get(index))
    failures.sort(key=lambda failure: failure.baseline_mark == "known")
    for number, failure in enumerate(failures, start=1):
        failure.number = number
    return failures


def baseline_mark(gate: Gate | None, case: CaseResult) -> BaselineMark:
    """Return whether a failing case is listed in the baseline, or breaks the gate."""
    if gate is None:
        return ""
    if case.id in gate.known:
        return "known"
    return "new" if case.id in gate.new else ""


def baseline_reasons(gate: Gate | None, cases: list[CaseResult]) -> str:
    """Return the reasons that the baseline gives for these failing cases, or nothing if it lists none of them."""
    known = gate.known | gate.known_earlier if gate else {}
    reasons = dict.fromkeys(known[case.id] for case in cases if case.id in known)
    if not reasons:
        return ""
    return " ".join(reasons).strip() or _NO_REASON


def _failures_in_run(results: Results, rules: dict[str, Rule]) -> Iterator[Failure]:
    """Yield a failure for each cause, in their order, and then for the cases that failed without one."""
    cases = {case.id: case for case in results.cases}
    for cause in results.causes:
        its_cases = [cases[case_id] for case_id in cause.cases]
        # It goes under a rule that counts as broken, which is one of whose cases it fails.
        clause = cause.clause if any(case.clause == cause.clause for case in its_cases) else its_cases[0].clause
        yield Failure(rules[clause], its_cases, results, cause)

    with_cause = {case_id for cause in results.causes for case_id in cause.cases}
    for found in bugs_in(results, results.run.strict):
        if its_cases := [cases[case_id] for case_id in found.case_ids if case_id not in with_cause]:
            yield Failure(rules[its_cases[0].clause], its_cases, results, cause=None)


def _mark(failure: Failure, gate: Gate, reason_for_cause: str | None) -> None:
    """Mark the failure as known or new. It may be known although one of its cases also shows a new bug."""
    if reason_for_cause is not None:
        failure.baseline_mark, failure.baseline_reason = "known", reason_for_cause or _NO_REASON
    elif all(case.id in gate.known for case in failure.cases):
        failure.baseline_mark, failure.baseline_reason = "known", baseline_reasons(gate, failure.cases)
    else:
        failure.baseline_mark = "new"
