"""The pytest door."""

import sys
from pathlib import Path

import pytest
from harness import ROOT, spawn, suite

from horde_conformance import bundled
from horde_conformance.cases.loader import Suite


def pytest_run(*arguments, path=ROOT / "suites"):
    quiet = ("-q", "-p", "no:cacheprovider", "--rate=0", "--examples=0")
    return spawn(sys.executable, "-m", "pytest", path, *quiet, *arguments)


def test_each_case_is_an_item_and_collecting_needs_no_front():
    outcome = pytest_run("--collect-only")
    assert outcome.code == 0
    assert f"{len(Suite([bundled.SUITES]).cases)} tests collected" in outcome.text
    assert "colon-model.yaml::colon-suffix[free+stream:true]" in outcome.text


def test_both_doors_give_the_same_results(start, run):
    front = start("colon-first-entry")
    through_pytest, through_command = pytest_run(f"--front-url={front.url}"), run(front.url)
    assert through_pytest.code == through_command.code == 1
    for status in ("pass", "fail", "skip"):
        assert through_pytest.having(status) == through_command.having(status)
    assert through_pytest.results["run"]["selection"] == ""
    assert f"{len(through_command.having('fail'))} failed" in through_pytest.text.splitlines()[-1]
    assert "curl -sS" in through_pytest.text


def test_a_keyword_limits_what_is_sent(start):
    front = start()
    outcome = pytest_run(f"--front-url={front.url}", "-k", "only-ignore and streamed")
    assert (outcome.code, list(outcome.cases)) == (0, ["only-with-ignore-streamed"])
    assert not any(b"priority" in request.raw for request in front.seen)


def test_exit_first_stops_the_engine(start):
    front = start("colon-not-reserved", latency=0.1)
    outcome = pytest_run(f"--front-url={front.url}", "-x")
    assert outcome.code == 1
    assert len(front.seen) < 60


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        ([], 2, "no front to check"),
        (["--front-url=URL", "-k", "nothing-like-this"], 2, "nothing selected"),
        (["--front-url=URL", "--clause=chat-served"], 3, "every selected case was skipped"),
        (["--front-url=URL/wrong"], 3, "no model list"),
        (["--front-url=URL", "-n", "2"], 4, "--concurrency"),
    ],
)
def test_what_is_no_pass_is_not_zero(start, arguments, code, cause):
    front = start()
    outcome = pytest_run(*(argument.replace("URL", front.url) for argument in arguments))
    assert outcome.code == code
    assert cause in outcome.text
    assert not front.posts


def test_strict_and_the_baseline_apply(start):
    text = "cases: [{id: a, clause: unknown-key, send: {horde: {nope: 1}}, expect: refused, wire: {status: 422}}]"
    arguments = (f"--front-url={start().url}", "-p", "horde_conformance.plugin")
    path = suite(text)[1]
    assert pytest_run(*arguments, path=path).code == 0
    assert pytest_run(*arguments, "--strict", path=path).code == 1
    Path("known.yml").write_text("known_failures: [{case: a}]")
    outcome = pytest_run(*arguments, "--strict", "--baseline=known.yml", path=path)
    assert outcome.code == 0
    assert "1 xfailed" in outcome.text


def test_a_bad_case_file_gives_one_message():
    outcome = pytest_run("-p", "horde_conformance.plugin", path=suite("cases: [{id: a}]")[1])
    assert outcome.code == 2
    assert "cases.yaml:1: 'clause' is missing" in outcome.text
    assert "Traceback" not in outcome.text
