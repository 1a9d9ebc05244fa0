"""Turns the result of a case into pytest's outcome for its item."""

import warnings

import pytest

from ..cases.steps import Case
from ..config.settings import Settings
from ..report.console_failures import explain
from ..results import CaseResult, Run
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
    lines = explain(result, rule, session.exchanges, _run_so_far(plan.settings), plan.settings.out)
    again = [log_safe(f"  again    {result.command}")] if plan.settings.own_workers else []  # curl cannot show it then.
    return [line.text for line in lines] + again


def _run_so_far(settings: Settings) -> Run:
    """Return as much of the run's description as a replay needs. The whole exists only when the run is over."""
    fields: dict[str, object] = {"own_workers": settings.own_workers, "tls_name": settings.tls_name}
    for name in ("ca_bundle", "client_cert", "client_key"):
        path = getattr(settings, name)
        if path:
            fields[name] = str(path)
    return Run.model_validate(fields)
