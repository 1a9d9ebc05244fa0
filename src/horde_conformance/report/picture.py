"""All that is known of a front: a run's results, filled in with what earlier runs into its folder had judged."""

from functools import cached_property

from ..results import JUDGED, CaseResult, ClauseResult, Results
from .failures import Failure, failures_of
from .rules import Entry, Rule, by_suite


class Picture:
    """The result that stands for each case, and the rules and failures that follow from those."""

    def __init__(self, results: Results, with_earlier_runs: bool = True) -> None:
        self.results = results
        self.runs = [results, *results.earlier] if with_earlier_runs else [results]  # The latest comes first.
        self.entries = {case.id: Entry(case, results, is_earlier=False) for case in results.cases}
        self._judged_before: list[Entry] = []
        for earlier in self.runs[1:]:
            for case in earlier.cases:
                self._add_earlier(Entry(case, earlier, is_earlier=True))

    @cached_property
    def this_run(self) -> "Picture":
        """The picture that the run gives by itself. Its verdict and its exit code are about this one."""
        return self if len(self.runs) == 1 else Picture(self.results, with_earlier_runs=False)

    @cached_property
    def rules(self) -> dict[str, Rule]:
        """Each rule by its id."""
        rules: dict[str, Rule] = {}
        for run in self.runs:
            for clause in run.all_clauses:
                if clause.id not in rules:
                    rules[clause.id] = Rule(clause, self.results.run.strict)
        for entry in self.entries.values():
            rules[entry.case.clause].entries.append(entry)
        for entry in self._judged_before:
            rules[entry.case.clause].judged_before.append(entry)
        for rule in rules.values():
            self._note_what_is_missing(rule)
        return {rule.clause.id: rule for rule in sorted(rules.values(), key=_place_in_report)}

    @cached_property
    def suites(self) -> dict[str, list[Rule]]:
        """The rules under the title of their suite."""
        return by_suite(self.rules.values())

    @property
    def guarantees(self) -> list[Rule]:
        return [rule for rule in self.rules.values() if rule.clause.guarantee]

    @property
    def cases(self) -> list[CaseResult]:
        return [entry.case for entry in self.entries.values()]

    @cached_property
    def failures(self) -> list[Failure]:
        """One for each bug."""
        return failures_of(self.runs, self.entries, self.rules)

    @cached_property
    def failures_by_case(self) -> dict[str, list[Failure]]:
        by_case: dict[str, list[Failure]] = {}
        for failure in self.failures:
            for entry in failure.entries:
                by_case.setdefault(entry.case.id, []).append(failure)
        return by_case

    @property
    def rests_on_earlier_runs(self) -> bool:
        return any(entry.is_earlier and entry.case.status in JUDGED for entry in self.entries.values())

    def _add_earlier(self, entry: Entry) -> None:
        """An earlier failure always stands. An earlier pass stands only for a case that this run did not try."""
        current = self.entries.get(entry.case.id)
        if current is None or self.results.fails(entry.case) or self._was_not_tried(current.case):
            self.entries[entry.case.id] = entry
        else:
            self._judged_before.append(entry)

    def _was_not_tried(self, case: CaseResult) -> bool:
        """Return whether the run skipped the case for want of a flag, or because -x had ended it."""
        return case.status == "skip" and (bool(case.needs) or self.results.run.ended_early)

    def _note_what_is_missing(self, rule: Rule) -> None:
        """Go by the latest run that loaded the rule's whole suite, or else by the latest that has the rule."""
        versions = [(run, clause) for run in self.runs if (clause := _find_clause(run, rule.clause.id))]
        with_whole_suite = [(run, clause) for run, clause in versions if not clause.partial]
        run, clause = (with_whole_suite or versions)[0]
        rule.lacks_files = clause.partial
        if clause.left_out:
            known_from_other_runs = {case.id for case in rule.cases}.intersection(run.not_selected)
            rule.left_out = max(clause.left_out - len(known_from_other_runs), 0)


def _place_in_report(rule: Rule) -> tuple[bool, int]:
    return not rule.clause.guarantee, rule.clause.position


def _find_clause(results: Results, clause_id: str) -> ClauseResult | None:
    return next((clause for clause in results.all_clauses if clause.id == clause_id), None)
