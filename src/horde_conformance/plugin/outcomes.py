"""Turns the result of a case into pytest's outcome for its item."""

import warnings

import pytest

from ..cases.steps import Case
from ..report.console_failures import explain
from ..results import CaseResult
from ..runner.session import Session
from ..support.text import log_safe


class WireWarning(UserWarning):
    """The rule holds, but a detail differs from AI Horde's own front."""

    __module__ = "horde_conformance.plugin"  # The name by which users filter it.


def report_outcome(case: Case, result: CaseResult, session: Session) -> None:
    """Skip, fail or xfail the running item as `result` says. Return if the item passes, with or without a warning."""
    settings = session.plan.settings
    reason = log_safe(result.reason)
    if result.status == "pass":
        return
    if result.status == "skip":
        pytest.skip(reason)
    if result.status == "inconclusive":
        pytest.fail(f"inconclusive: {reason}", pytrace=False)
    if result.status == "warn" and not settings.strict:
        warnings.warn(WireWarning(reason), stacklevel=1)
        return
    if session.is_known_failure(result):
        pytest.xfail(f"in the baseline: {reason}")
    pytest.fail("\n".join([reason, *_explanation(case, result, session)]), pytrace=False)


def _explanation(case: Case, result: CaseResult, session: Session) -> list[str]:
    """Return the lines with which the command explains a failure: the rule, what came, and how to replay it."""
    plan = session.plan
    rule = plan.redact.own_text(plan.catalogue.clauses[case.clause].rule)
    lines = explain(result, rule, session.exchanges, session.planned_run, plan.settings.out)
    again = [log_safe(f"  again    {result.command}")] if plan.settings.own_workers else []  # curl cannot show it then.
    return [line.text for line in lines] + again
