"""A front that goes bad after its controls were accepted is neither passed nor blamed."""

import asyncio
import sys
from itertools import count
from pathlib import Path

import pytest
from starlette.responses import Response

from support.fronts import error, hang_up, html, on_word, times
from support.harness import many, spawn, sweep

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
@pytest.mark.parametrize("after", sweep([30, 150], quick=[30]))
def test_an_outage_is_inconclusive(start, run, answer, after):
    outcome = run(start(gateway=outage(answer, after)).url)
    assert outcome.code == 3
    assert not outcome.having("fail") + outcome.having("warn")
    assert outcome.text.count(CAUSE) == 1


def test_an_outage_that_ends_before_the_run_is_noticed(start, run):
    outcome = run(start(gateway=outage(error(400, 400), 100, 170)).url)
    assert outcome.code == 3
    assert not outcome.having("fail") + outcome.having("warn")


def test_refusals_that_look_right_do_not_pass(start, run):
    outcome = run(start(gateway=outage(error(400, "UnsupportedChatParameter"), 10)).url, *many(30))
    assert (outcome.code, outcome.having("pass")) == (3, [])
    control = outcome.results["exchanges"][outcome.cases["c29"]["sent"][-1]["exchange"]]
    assert "UnsupportedChatParameter" in control["summary"]


def test_under_pytest_too(listen):
    front = listen(gateway=outage(error(400, "UnsupportedChatParameter"), 10))
    arguments = (
        many(30)[1],
        "-p",
        "horde_conformance.plugin",
        "-p",
        "no:schemathesis",
        f"--front-url={front.url}",
        "--rate=0",
    )
    outcome = spawn(sys.executable, "-m", "pytest", *arguments)
    assert outcome.code == 3
    assert CAUSE in outcome.text


def test_a_violation_shown_before_the_outage_stands(start, run):
    outcome = run(start("dry-run-public", gateway=outage(error(400, 400), 60)).url)
    assert (outcome.code, outcome.clauses["public-dry-run"]) == (1, "fail")


@pytest.mark.parametrize(("answer", "code"), [(html(502), 3), (error(400, "Draining"), 0)])
def test_the_closing_control_must_get_an_answer(start, run, answer, code):
    sent = run(start().url, *many(5)).results["run"]["requests"]
    front = start(gateway=outage(answer, sent - 1))
    assert run(front.url, *many(5)).code == code
    assert len(front.seen) >= sent


@pytest.mark.parametrize("limit", ["--timeout", "--deadline"])
def test_a_run_whose_closing_control_is_cut_short_is_not_conformant(start, run, limit):
    sent, requests = run(start().url, *many(10)).results["run"]["requests"], count(1)

    async def stalls_last(request):
        await asyncio.sleep(100 * (next(requests) >= sent))

    outcome = run(start(gateway=stalls_last).url, *many(10), limit, 5, "--baseline", "known.yaml", "--update-baseline")
    assert (outcome.code, outcome.results["verdict"]) == (3, "inconclusive")
    assert not Path("known.yaml").exists()
    assert "<error " in Path("reports/junit.xml").read_text()


def test_the_last_worker_leaving_ends_the_run_with_that_cause_and_no_job(start, run):
    def leaves(request):
        for worker in front.workers if len(front.seen) > 40 else ():
            worker.maintenance = True

    front = start(gateway=leaves)
    outcome = run(front.url)
    assert (outcome.code, outcome.having("fail"), outcome.results["run"]["jobs_created"]) == (3, [], 0)
    assert "last worker left" in outcome.results["reason"]


@pytest.mark.parametrize("answer", [Response("Oops", 500), html(502), error(502, "HordeUnavailable"), hang_up])
def test_passing_trouble_is_repeated_and_warns(start, run, answer):
    outcome = run(start(gateway=times(1, on_word(b'"k3"', answer))).url, *many(5))
    assert (outcome.code, outcome.having("warn")) == (0, ["c3"])
    assert "1 of 2 tries met trouble" in outcome.text


@pytest.mark.parametrize("word", [b'"max_kudos": 1}', b":guard", b"no_such_fit"])
def test_trouble_on_a_guards_first_use_costs_no_job_and_no_case(start, run, word):
    front, selection = start(gateway=times(1, on_word(word, Response("Oops", 500)))), ("-k", "fit- or defaults")
    outcome = run(front.url, *selection)
    assert "1 request met a 5xx" in outcome.text
    assert outcome.having("pass") == run(start().url, *selection).having("pass")
    assert not front.jobs


@pytest.mark.parametrize(("answer", "status"), [(hang_up, "fail"), (html(502), "inconclusive")])
def test_trouble_that_repeats_is_the_fronts_only_if_it_comes_from_the_front(start, run, answer, status):
    assert run(start(gateway=on_word(b'"k3"', answer)).url, *many(5)).having(status) == ["c3"]


@pytest.mark.seeds
@pytest.mark.parametrize("fault", ["colon-suffix-stripped", "choice-unchecked"])
def test_a_run_whose_failures_take_the_spare_jobs_still_finishes(start, check, fault):
    results = check(
        start(fault), spend=True, examples=10, skip_clause=["unknown-key", "options-accepted", "native-vocabulary"]
    )
    assert (results.verdict, results.complete) == ("nonconformant", True)
