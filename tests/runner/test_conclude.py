"""`conclude` as a table: what finally stands for each finding, without any request being sent."""

from dataclasses import replace

import pytest

from horde_conformance.config.settings import Settings
from horde_conformance.judge.finding import Finding
from horde_conformance.judge.history import History, RequestSent
from horde_conformance.judge.result import TrialResult
from horde_conformance.results import Run
from horde_conformance.runner.conclude import conclude
from horde_conformance.runner.ending import Ending, Withdrawal
from horde_conformance.runner.ledger import Ledger
from horde_conformance.runner.plan import plan
from horde_conformance.search.source import CaseFinding

from support.events import answered_with, handed
from support.harness import many
from support.observe import envelope, observe

REFUSAL = observe(400, envelope("BadRequest"))
OUTAGE = Ending("the front went away"), [Withdrawal(frozenset(["c0"]), "the front went away", observe(502, text="x"))]
DEADLINE = Ending("the deadline came"), []
FIRST_FAILURE = Ending("-x ended it", status="skip"), []
FINISHED = None, []


def ledger_with(statuses, answer=REFUSAL, **settings):
    """Return a plan of two cases, and a ledger with findings of these statuses for the first of them."""
    planned = plan(Settings(url="http://127.0.0.1:1", suite=[many(2)[1]], **settings))
    ledger = Ledger(planned, on_result=lambda *_: None)
    for case, status in zip(planned.cases, statuses.split(), strict=False):
        ledger.add(CaseFinding(case, TrialResult(Finding(status, "why"), answer)))
    return planned, ledger


@pytest.mark.parametrize(
    ("found", "end", "settings", "concluded", "verdict"),
    [
        ("pass pass", FINISHED, {}, "pass pass", "conformant"),
        ("pass fail", FINISHED, {}, "pass fail", "nonconformant"),
        ("pass warn", FINISHED, {"strict": True}, "pass warn", "nonconformant"),
        ("skip skip", FINISHED, {}, "skip skip", "inconclusive"),
        ("skip skip", FINISHED, {"require_clause": ["unknown-key"]}, "inconclusive inconclusive", "inconclusive"),
        ("pass skip", FINISHED, {"require_clause": ["unknown-key"]}, "pass skip", "conformant"),
        ("pass", DEADLINE, {}, "pass inconclusive", "inconclusive"),
        ("pass pass", DEADLINE, {}, "pass pass", "inconclusive"),
        ("fail", FIRST_FAILURE, {}, "fail skip", "nonconformant"),
        ("pass pass", OUTAGE, {}, "inconclusive pass", "inconclusive"),
        ("fail pass", OUTAGE, {}, "inconclusive pass", "inconclusive"),
        ("skip fail", OUTAGE, {}, "skip fail", "nonconformant"),
    ],
)
def test_what_finally_stands(found, end, settings, concluded, verdict):
    planned, ledger = ledger_with(found, **settings)
    results = conclude(planned, ledger, History(), Run(strict=planned.settings.strict), *end)
    assert ([case.status for case in results.cases], results.verdict) == (concluded.split(), verdict)
    assert len(results.causes) == concluded.count("fail")


def test_a_late_job_fails_a_case_that_had_passed_and_nothing_in_the_ledger_changes():
    answer = replace(REFUSAL, token="r", events_seen=2)
    history = History([RequestSent("r"), answered_with("r", answer), handed("r", "A", trusted=False)])
    planned, ledger = ledger_with("pass skip", answer)
    exchanges_before = list(ledger.recorder.exchanges)

    results = conclude(planned, ledger, history, Run(), *FINISHED)
    assert [case.status for case in results.cases] == ["fail", "skip"]
    assert (ledger.cases["c0"].record.status, ledger.recorder.exchanges) == ("pass", exchanges_before)
    assert conclude(planned, ledger, history, Run(), *FINISHED) == results
