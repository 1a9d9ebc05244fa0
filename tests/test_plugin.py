"""The pytest plugin."""

import re
import signal
import sys
from pathlib import Path

import pytest

from horde_conformance.cases.loader import Catalogue
from horde_conformance.support import bundled

from support.harness import ROOT, Outcome, suite
from support.interruption import Interruption

PLUGIN = ("-p", "horde_conformance.plugin")  # Outside a clone, no conftest.py loads it.
QUIET = ("-q", "-p", "no:cacheprovider", "-p", "no:unraisableexception", "--rate=0", "--examples=0")


@pytest.fixture
def pytest_run(capsys):
    """A pytest session inside this one, which saves starting Python."""

    def pytest_run(*arguments, path=ROOT / "suites"):
        code = pytest.main([str(path), *QUIET, *arguments])
        return Outcome(code, "".join(capsys.readouterr()))

    return pytest_run


def test_each_case_is_an_item_and_collecting_needs_no_front(pytest_run):
    outcome = pytest_run("--collect-only")
    assert outcome.code == 0
    assert f"{len(Catalogue([bundled.SUITES]).cases)} tests collected" in outcome.text
    assert "colon-model.yaml::colon-suffix[free+stream:true]" in outcome.text


def test_the_command_and_pytest_give_the_same_results(pytest_run, start, run):
    front = start("colon-first-entry")
    selection = ("--clause=colon-model", "--clause=chat-served")
    through_pytest = pytest_run(f"--front-url={front.url}", *selection)
    through_command = run(front.url, *selection)
    assert through_pytest.code == through_command.code == 1
    for status in ("pass", "fail", "skip"):
        assert through_pytest.having(status) == through_command.having(status)
    assert through_pytest.results["run"]["selection"] == through_command.results["run"]["selection"]
    assert f"{len(through_command.having('fail'))} failed" in through_pytest.text.splitlines()[-1]
    assert "curl -sS" in through_pytest.text


def test_a_keyword_limits_what_is_sent(pytest_run, start):
    front = start()
    outcome = pytest_run(f"--front-url={front.url}", "-k", "only-ignore and streamed")
    assert (outcome.code, list(outcome.cases)) == (0, ["only-with-ignore-streamed"])
    assert not any(b"priority" in request.raw for request in front.seen)


@pytest.mark.parametrize(("option", "failed"), [("-x", 1), ("--maxfail=2", 2), ("--stepwise", 1)])
def test_an_option_that_stops_at_a_failure_stops_the_sending(listen, capsys, option, failed):
    front = listen("unknown-key-ignored", "lists-combined", latency=0.05)  # Their files are not the first.
    code = pytest.main([*PLUGIN, "-q", "--rate=0", "--examples=0", f"--front-url={front.url}", option])
    assert code in (1, 2)
    assert capsys.readouterr().out.splitlines()[-1].startswith(f"{failed} failed")
    assert len(front.seen) < 150


FREE_AND_SPENDING = """
cases:
  - {id: free, clause: unknown-key, send: {horde: {nope: 1}}, expect: refused}
  - {id: spending, clause: chat-served, send: {}, expect: served}
"""


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        ([], 2, "no front to check"),
        (["--front-url=URL", "-k", "nothing-like-this"], 5, "deselected"),
        (["--front-url=URL", "--clause=chat-served"], 3, "every selected case was skipped"),
        (["--front-url=URL/wrong"], 3, "no model list"),
        (["--front-url=URL", "-p", "xdist.plugin", "-n", "2"], 4, "--concurrency"),
    ],
)
def test_what_is_no_pass_is_not_zero(pytest_run, start, arguments, code, cause):
    front = start()
    arguments = [argument.replace("URL", front.url) for argument in arguments]
    outcome = pytest_run(*arguments, *PLUGIN, path=suite(FREE_AND_SPENDING)[1])
    assert outcome.code == code
    assert cause in outcome.text
    assert not front.posts


def test_strict_and_the_baseline_apply(pytest_run, start):
    text = "cases: [{id: a, clause: unknown-key, send: {horde: {nope: 1}}, expect: refused, wire: {status: 422}}]"
    arguments = (f"--front-url={start().url}", *PLUGIN)
    path = suite(text)[1]
    assert pytest_run(*arguments, path=path).code == 0
    assert pytest_run(*arguments, "--strict", path=path).code == 1
    Path("known.yml").write_text("known_failures: [{case: a}]")
    outcome = pytest_run(*arguments, "--strict", "--baseline=known.yml", path=path)
    assert outcome.code == 0
    assert "1 xfailed" in outcome.text


def test_a_bad_case_file_gives_one_message(pytest_run):
    outcome = pytest_run(*PLUGIN, path=suite("cases: [{id: a}]")[1])
    assert outcome.code == 2
    assert "cases.yaml:1: 'clause' is missing" in outcome.text
    assert "Traceback" not in outcome.text


def test_outside_a_clone_a_url_brings_the_bundled_suites_and_variables_select(pytest_run, start, monkeypatch):
    Path("test_beside_the_suites.py").write_text("def test_own(): pass")
    monkeypatch.setenv("HORDE_CONFORMANCE_CLAUSE", "no-profiles")
    outcome = pytest_run(*PLUGIN, f"--front-url={start('profile-prefix').url}", path=".")
    assert outcome.code == 1
    assert "2 failed, 7 passed" in outcome.text
    assert "builtin:adr/routes.yaml" in outcome.text


def test_the_suite_variable_names_the_cases(pytest_run, start, monkeypatch):
    monkeypatch.setenv("HORDE_CONFORMANCE_SUITE", suite()[1])
    assert list(pytest_run(f"--front-url={start().url}").cases) == ["plain"]


OWN_TESTS = """
import pytest
from horde_conformance import run

@pytest.mark.parametrize("horde_reference_front", ["unknown-key-ignored"], indirect=True)
def test_own(horde_reference_front):
    assert run(horde_reference_front.url, suite="cases.yaml", rate=0).exit_code == 1
"""


def test_without_a_url_case_files_skip_and_other_tests_run(pytest_run):
    Path("test_with_the_fixture.py").write_text(OWN_TESTS)
    outcome = pytest_run(suite()[1], *PLUGIN, "-rs", path="test_with_the_fixture.py")
    assert outcome.code == 0
    assert "1 passed, 1 skipped" in outcome.text
    assert "no front to check" in outcome.text


def test_a_second_signal_does_not_cut_the_clean_up_short(listen, keys):
    interruption = Interruption(listen, first=signal.SIGTERM, second=signal.SIGINT)
    front = interruption.front
    command = [sys.executable, "-m", "pytest", interruption.case_file, *PLUGIN, *QUIET]
    outcome = interruption.run([*command, f"--front-url={front.url}", *front.own])
    assert (outcome.code, outcome.results["verdict"]) == (3, "inconclusive")


def test_an_explored_case_with_a_known_and_a_new_bug_fails(pytest_run, start):
    arguments = ("--baseline=known.yml", "--examples=1", "--strength=1", "-k", "explore-only-ignore")
    old = f"--front-url={start('lists-with-tools').url}"
    assert pytest_run(old, *arguments, "--update-baseline").code == 0
    assert "1 xfailed" in pytest_run(old, *arguments).text
    outcome = pytest_run(f"--front-url={start('lists-with-tools', 'only-ignore:seed').url}", *arguments)
    assert (outcome.code, "1 failed" in outcome.text.splitlines()[-1]) == (1, True)


def test_addopts_cannot_update_the_baseline(pytest_run, start, monkeypatch):
    arguments = (f"--front-url={start().url}", "--baseline=known.yml", "-k", "dry-run-escaped")
    monkeypatch.setenv("PYTEST_ADDOPTS", "--update-baseline")
    assert (pytest_run(*arguments).code, Path("known.yml").exists()) == (2, False)
    monkeypatch.delenv("PYTEST_ADDOPTS")
    assert (pytest_run(*arguments, "--update-baseline").code, Path("known.yml").exists()) == (0, True)


COMMANDS = """
clauses: [{id: "::error::c", title: "::error::t", rule: "::error::r ##[error]r"}]
anchors: [&case {clause: "::error::c", send: {horde: {a: 1}}, expect: refused}]
cases:
  - {<<: *case, id: "::error::x", send: {}, controls: [{user: a}]}
  - {<<: *case, id: "error::y ##[error]y ##vso[task.y]", wire: {status: 422}}
  - {<<: *case, id: " ::error::z", given: {any_of: [served], otherwise: "::error::w ##[error]w"}}
"""


def test_no_line_is_a_command_to_a_ci_runner(pytest_run, cli, run, start):
    path, url = suite(COMMANDS)[1], start().url
    Path("root").mkdir()
    outside_the_root = (*PLUGIN, "--rootdir=root", f"--front-url={url}")
    outcomes = [
        cli("list", "--suite", path),
        run(url, "--suite", path, "-v"),
        pytest_run(*outside_the_root, "-vv", "-rA", path=path),
        pytest_run(*outside_the_root, "--collect-only", path=path),
    ]
    for outcome in outcomes:
        assert "error::y" in outcome.text
        assert not re.search(r"^\s*::|##\w*\[", outcome.text, re.MULTILINE)
