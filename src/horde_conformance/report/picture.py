"""A run's results as every report shows them: by rule, and by bug."""

from functools import cached_property
from typing import NamedTuple

from ..results import Results
from ..support.text import listed
from .failures import Failure, failures_of
from .rules import Rule

_GRAVEST_GAP_FIRST = ("inconclusive", "unchecked", "partial", "inapplicable")


class Gap(NamedTuple):
    """Rules that were not checked in full, all for one reason."""

    advice: str  # What to run in order to check them, or else why they were not checked.
    rules: list[Rule]

    @property
    def subject(self) -> str:
        """Its rules in a few words."""
        title = f'"{self.rules[0].title}"'
        return title if len(self.rules) == 1 else f"{len(self.rules):,} rules, such as {title}"


class Picture:
    def __init__(self, results: Results) -> None:
        self.results = results

    @cached_property
    def rules(self) -> dict[str, Rule]:
        """Each rule by its id, the guarantees first."""
        clauses = sorted(self.results.all_clauses, key=lambda clause: (not clause.guarantee, clause.position))
        rules = {clause.id: Rule(clause, self.results.run.strict) for clause in clauses}
        for case in self.results.cases:
            rules[case.clause].cases.append(case)
        return rules

    @cached_property
    def suites(self) -> dict[str, list[Rule]]:
        """The rules under the title of their suite."""
        suites: dict[str, list[Rule]] = {}
        for rule in self.rules.values():
            suites.setdefault(rule.suite, []).append(rule)
        return suites

    @property
    def holding_in_partial_run(self) -> list[Rule]:
        """The rules that hold, if the run was partial and found nothing wrong. They are all that it can claim."""
        if not self.results.run.selection or self.results.verdict != "conformant":
            return []
        return [rule for rule in self.rules.values() if rule.state == "holds"]

    @cached_property
    def gaps(self) -> list[Gap]:
        """The rules that are neither shown to hold nor broken, in groups by what kept them from that."""
        open_rules = [rule for rule in self.rules.values() if rule.state in _GRAVEST_GAP_FIRST]
        groups: dict[str, list[Rule]] = {}
        for rule in sorted(open_rules, key=lambda rule: (not rule.cases, _GRAVEST_GAP_FIRST.index(rule.state))):
            groups.setdefault(self._advice(rule), []).append(rule)
        return [Gap(advice, rules) for advice, rules in groups.items()]

    def _advice(self, rule: Rule) -> str:
        if rule.state in ("partial", "unchecked") and rule.flags:
            return f"run with {listed(rule.flags)}"
        if self.results.run.ended_early and rule.obstacle == self.results.reason:
            return "the run ended early"
        return rule.obstacle

    @cached_property
    def failures(self) -> list[Failure]:
        """One for each bug."""
        return failures_of(self.results, self.rules)

    @cached_property
    def failures_by_case(self) -> dict[str, list[Failure]]:
        by_case: dict[str, list[Failure]] = {}
        for failure in self.failures:
            for case in failure.cases:
                by_case.setdefault(case.id, []).append(failure)
        return by_case

    @property
    def stored_earlier_runs(self) -> list["Picture"]:
        """The earlier runs with a failure. Only the results files of 0.6.0 and 0.7.0 embed earlier runs."""
        return [picture for picture in map(Picture, self.results.earlier) if picture.failures]
