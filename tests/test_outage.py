"""A front that goes bad after its controls were accepted is neither passed nor blamed."""

import sys
from itertools import count

import pytest
from fronts import error, html
from harness import many, spawn
from starlette.responses import Response

CAUSE = "stopped accepting a plain, valid request"


def outage(answer, start, end=float("inf")):
    requests = count()
    return lambda request: answer if start <= next(requests) < end else None


@pytest.mark.parametrize(
    "answer",
    [
        error(400, "UnsupportedChatParameter"),
        error(400, 400),
        error(404, "model_not_found"),
        error(200, "BadRequest"),
        html(404),
        Response("Oops", 500),
    ],
)
@pytest.mark.parametrize("after", [30, 200])
def test_an_outage_is_inconclusive(start, run, answer, after):
    outcome = run(start(gateway=outage(answer, after)).url)
    assert outcome.code == 3
    assert not outcome.having("fail") + outcome.having("warn")
    assert outcome.text.count(CAUSE) == 1


def test_an_outage_that_ends_before_the_run_is_noticed(start, run):
    outcome = run(start(gateway=outage(error(400, 400), 100, 150)).url)
    assert outcome.code == 3
    assert not outcome.having("fail") + outcome.having("warn")


def test_refusals_that_look_right_do_not_pass(start, run):
    outcome = run(start(gateway=outage(error(400, "UnsupportedChatParameter"), 10)).url, *many(30))
    assert (outcome.code, outcome.having("pass")) == (3, [])
    control = outcome.results["exchanges"][outcome.cases["c29"]["sent"][-1]["exchange"]]
    assert "UnsupportedChatParameter" in control["summary"]


def test_under_pytest_too(start):
    front = start(gateway=outage(error(400, "UnsupportedChatParameter"), 10))
    arguments = (many(30)[1], "-p", "horde_conformance.plugin", f"--front-url={front.url}", "--rate=1")
    outcome = spawn(sys.executable, "-m", "pytest", *arguments)
    assert outcome.code == 3
    assert CAUSE in outcome.text


def test_a_violation_shown_before_the_outage_stands(start, run):
    outcome = run(start("dry-run-public", gateway=outage(error(400, 400), 60)).url)
    assert (outcome.code, outcome.clauses["public-dry-run"]) == (1, "fail")


@pytest.mark.parametrize("answer", [html(502), error(400, "Draining")])
def test_an_outage_after_the_last_case_changes_nothing(start, run, answer):
    sent = run(start().url, *many(5)).results["run"]["requests"]
    front = start(gateway=outage(answer, sent - 1))
    assert run(front.url, *many(5)).code == 0
    assert len(front.seen) >= sent
