"""One rule as the reports show it: whether it holds, and what of it was not checked."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from ..results import (
    EXPLORED,
    JUDGED,
    MORE_JOBS,
    NATIVE_ROUTE,
    CaseResult,
    ClauseResult,
    Coverage,
    commonest_reason,
    fails,
)
from ..support.text import count, listed
from .coverage import coverage_of, is_gap
from .digest import status_counts

State = Literal["broken", "inconclusive", "holds", "partial", "unchecked", "inapplicable", "unobservable"]


class Wording(NamedTuple):
    """How a state is shown."""

    tone: str  # A status or "partial", which gives the colour.
    label: str
    said_of_one: str  # It completes "1 rule ...".
    said_of_many: str


# Reports count the rules in this order.
STATES: dict[State, Wording] = {
    "broken": Wording("fail", "broken", "is broken", "are broken"),
    "inconclusive": Wording("inconclusive", "inconclusive", "could not be judged", "could not be judged"),
    "holds": Wording("pass", "holds", "holds", "hold"),
    "partial": Wording("partial", "partly checked", "is partly checked", "are partly checked"),
    "unchecked": Wording("skip", "not checked", "was not checked", "were not checked"),
    "inapplicable": Wording("skip", "does not apply", "does not apply", "do not apply"),
    "unobservable": Wording("skip", "not observable", "is not observable", "are not observable"),
}

_OWN_WORKERS = "--own-workers"
_IMPLIED_BY_OWN_WORKERS = ("--native-url", "--spend", MORE_JOBS)
_PATH_WORDS = {
    "stream": "in a stream",
    "models": "with a `models` list",
    "tools": "with `tools`",
    NATIVE_ROUTE: "on the native route",
    EXPLORED: "beside other request fields",
}


@dataclass
class Rule:
    """A clause, with the results of its cases."""

    clause: ClauseResult
    strict: bool
    cases: list[CaseResult] = field(default_factory=list)

    @property
    def title(self) -> str:
        return self.clause.title or self.clause.id

    @property
    def suite(self) -> str:
        return self.clause.suite or "Untitled suite"

    @cached_property
    def coverage(self) -> Coverage:
        return coverage_of(self.cases, has_other_cases=self.clause.left_out > 0 or self.clause.partial)

    @cached_property
    def state(self) -> State:
        if any(fails(case.status, self.strict) for case in self.cases):
            return "broken"
        if any(case.status == "inconclusive" for case in self.cases):
            return "inconclusive"
        if self.coverage == "full":
            return "holds"
        if self.coverage == "partial":
            return "partial"
        if not self.clause.observable:
            return "unobservable"
        none_applies = bool(self.cases) and not any(case.applies for case in self.cases)
        return "inapplicable" if none_applies and not self.clause.left_out else "unchecked"

    @property
    def wording(self) -> Wording:
        return STATES[self.state]

    @property
    def counts(self) -> str:
        """Its cases in words, as in "2 failed, 40 passed, 7 not selected"."""
        applicable = [case for case in self.cases if case.applies]
        counts = [status_counts(applicable, self.strict)] if applicable else []
        if others := len(self.cases) - len(applicable):
            counts.append(f"{others:,} not applicable")
        if self.clause.left_out:
            counts.append(f"{self.clause.left_out:,} not selected")
        return ", ".join(counts)

    @cached_property
    def gaps(self) -> list[CaseResult]:
        """The cases that apply to the front and were not judged."""
        return [case for case in self.cases if is_gap(case)]

    @property
    def flags(self) -> list[str]:
        """The flags with which the skipped cases would run."""
        flags = list(dict.fromkeys(flag for case in self.gaps for flag in case.needs))
        if _OWN_WORKERS in flags:
            flags = [flag for flag in flags if flag not in _IMPLIED_BY_OWN_WORKERS]
        return sorted(flags)

    @property
    def obstacle(self) -> str:
        """The main reason why it was not checked in full, or nothing if it was."""
        inconclusive = [case for case in self.gaps if case.status == "inconclusive"]
        if inconclusive:
            return commonest_reason(inconclusive)
        if self.flags:
            return f"needs {listed(self.flags)}"
        if self.gaps:
            return commonest_reason([case for case in self.gaps if case.decisive] or self.gaps)
        if not self.cases or self.state == "inapplicable":
            return self.clause.reason
        if self.clause.left_out:
            return "some of its cases were not selected"
        if self.clause.partial:
            return "the rest of its suite was not loaded"
        if self.coverage == "none":
            return "the cases that were judged would not fail if it were broken"
        return ""

    @property
    def unchecked_paths(self) -> str:
        """Of a partly checked rule: the kinds of request that no case covered, as in "in a stream or with `tools`"."""
        if self.state != "partial":
            return ""
        checked: set[str] = set()
        for case in self.cases:
            if case.status in JUDGED and case.decisive:
                checked.update(case.paths)
                checked.update(case.explored.factors if case.explored else ())
        missed = {path for case in self.gaps for path in case.paths} - checked
        return listed([words for path, words in _PATH_WORDS.items() if path in missed], "or")


def tally(rules: Iterable[Rule]) -> dict[State, int]:
    """Count the rules in each state. Those that no client can observe are not counted."""
    counts = Counter[State](rule.state for rule in rules if rule.state != "unobservable")
    return {state: counts[state] for state in STATES if counts[state]}


def tally_in_words(rules: Iterable[Rule]) -> str:
    """Return the count as in "11 rules hold, 7 are partly checked and 19 were not checked"."""
    parts: list[str] = []
    for state, number in tally(rules).items():
        wording = STATES[state]
        subject = f"{number:,}" if parts else count(number, "rule")
        parts.append(f"{subject} {wording.said_of_one if number == 1 else wording.said_of_many}")
    return listed(parts) or "No rule can be observed"
