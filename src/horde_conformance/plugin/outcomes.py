"""Turns the results of a run into pytest's outcomes."""

import warnings
from collections import defaultdict
from collections.abc import Iterator

import pytest

from ..report.console_failures import explain
from ..results import CaseResult, Results, Status
from ..runner.session import Session
from ..support.text import log_safe, some


class WireWarning(UserWarning):
    """The rule holds, but a detail differs from AI Horde's own front."""

    __module__ = "horde_conformance.plugin"  # The name by which users filter it.


class Outcomes:
    """Gives each case's test its outcome, and remembers what the tests have shown."""

    def __init__(self, run: Session) -> None:
        self.has_failed = False  # Whether a test has shown a broken rule that the baseline does not excuse.
        self._run = run
        self._shown: dict[str, Status] = {}  # By case id.
        self._has_warned = False

    def report(self, result: CaseResult) -> None:
        """Skip, fail or xfail the running test as `result` says. Return if it passes."""
        self._shown[result.id] = result.status
        reason = log_safe(result.reason)
        if result.status == "pass":
            return
        if result.status == "skip":
            pytest.skip(reason)
        if result.status == "inconclusive":
            pytest.fail(f"inconclusive: {reason}", pytrace=False)
        if result.status == "warn" and not self._run.plan.settings.strict:
            self._warn_once(reason)
            return
        if self._run.is_known_failure(result):
            pytest.xfail(f"in the baseline: {reason}")
        self.has_failed = True
        pytest.fail("\n".join([reason, *self._explanation(result)]), pytrace=False)

    def unshown_problems(self) -> Iterator[str]:
        """Yield, as lines, what would fail the command and has failed no test. Wait for the run's end."""
        results = self._run.finish()
        unshown = [case for case in results.cases if self._shown.get(case.id) != case.status]
        unexcused = unexcused_failures(results)
        for case in unshown:
            if case.id in unexcused:
                yield log_safe(f"{case.clause}: {case.reason}")
                yield from self._explanation(case)
        lines = [*_unjudged(unshown), *_of_the_baseline(results)]
        has_inconclusive_case = any(case.status == "inconclusive" for case in results.cases)
        if results.reason and not has_inconclusive_case:
            lines.append(f"inconclusive: {results.reason}")
        if self._run.write_error:
            lines.append(f"error: {self._run.write_error}")
        yield from map(log_safe, lines)

    def _warn_once(self, reason: str) -> None:
        """A front with errors of its own draws a warning in most cases, and pytest would print each."""
        if not self._has_warned:
            self._has_warned = True
            warnings.warn(WireWarning(f"{reason}. The report has the warnings of all cases."), stacklevel=1)

    def _explanation(self, result: CaseResult) -> list[str]:
        """Return the lines with which the command explains a failure: the rule, what came, and how to replay it."""
        run, plan = self._run, self._run.plan
        clause = plan.catalogue.clauses.get(result.clause)  # None if a secret was masked in the id.
        rule = plan.redact.own_text(clause.rule) if clause else ""
        lines = [line.text for line in explain(result, rule, run.exchanges, run.planned_run, plan.settings.out)]
        if plan.settings.own_workers:  # curl cannot show it then.
            lines.append(log_safe(f"  again    {result.command}"))
        return lines


def unexcused_failures(results: Results) -> set[str]:
    """Return the ids of the failed cases that no baseline excuses."""
    if results.gate:
        return set(results.gate.new)
    return {case.id for case in results.cases if results.fails(case)}


def _unjudged(cases: list[CaseResult]) -> Iterator[str]:
    ids_by_reason = defaultdict(list)
    for case in cases:
        if case.status == "inconclusive":
            ids_by_reason[case.reason].append(case.id)
    for reason, ids in ids_by_reason.items():
        yield f"inconclusive: {reason} ({some(ids, 3)})"


def _of_the_baseline(results: Results) -> Iterator[str]:
    if results.gate:
        for name, why in results.gate.stale.items():
            yield f"the baseline's entry is stale, so remove it or run with --update-baseline: {name} ({why})"
        for case_id, why in results.gate.unfinished.items():
            yield f"inconclusive: a known bug kept {case_id} from looking for other bugs ({why})"
