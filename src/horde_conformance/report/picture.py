"""A run's results as every report shows them: by rule, and by bug."""

from functools import cached_property

from ..results import Results
from .failures import Failure, failures_of
from .rules import Rule, by_suite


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
        return by_suite(self.rules.values())

    @property
    def guarantees(self) -> list[Rule]:
        return [rule for rule in self.rules.values() if rule.clause.guarantee]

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
