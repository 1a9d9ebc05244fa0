"""The fixture horde_front_url. Each session is a process of its own, since it imports a conftest.py."""

import sys
from pathlib import Path

import pytest

from support.harness import spawn, suite, sweep

STARTS_A_FRONT = """
import pathlib
import pytest
from horde_conformance import reference_front

@pytest.fixture(scope="session")
def fault():
    return {fault!r}

@pytest.fixture(scope="session")
def horde_front_url(fault):
    with reference_front(fault, latency={latency}) as front:
        with open("started", "a") as log:
            print(front.url, file=log)
        yield front.url
        assert pathlib.Path("reports/results.json").exists()  # The run has ended before its front stops.
"""
OWN_TEST = "def test_own(horde_front_url):\n    assert horde_front_url.startswith('http://127.0.0.1:')\n"
FEW = "--clause=model-list"


def session(*arguments):
    options = ("-q", "-p", "horde_conformance.plugin", "-p", "no:cacheprovider", "-Werror", "--rate=0", "--examples=0")
    return spawn(sys.executable, "-m", "pytest", *options, *arguments)


def write_conftest(folder=".", text=None, fault=None, latency=0):
    Path(folder).mkdir(parents=True, exist_ok=True)
    Path(folder, "conftest.py").write_text(text or STARTS_A_FRONT.format(fault=fault, latency=latency))


@pytest.mark.parametrize("folder", sweep([".", "tests", "a/b"], quick=["tests"]))
def test_the_run_begins_after_the_fixture_and_shares_its_front_with_other_tests(folder):
    write_conftest(folder)
    Path(folder, "test_own.py").write_text(OWN_TEST)
    Path("horde-conformance.toml").write_text('url = "http://127.0.0.1:9"\nheader = "X-Access: for-another-front"')
    outcome = session(FEW)
    assert outcome.code == 0
    assert Path("started").read_text().split() == [outcome.results["run"]["target"]]
    assert f"{len(outcome.cases) + 1} passed" in outcome.text
    assert "X-Access" not in outcome.results["exchanges"][0]["headers"]


@pytest.mark.parametrize("folder", sweep([".", "tests"], quick=["tests"]))
def test_it_serves_named_case_files_too_and_a_failure_fails_the_session(folder):
    write_conftest(folder, fault="unknown-key-ignored")
    outcome = session(f"--suite={suite()[1]}")
    assert (outcome.code, outcome.having("fail")) == (1, ["plain"])


def test_an_early_end_stops_the_run_before_the_front():
    write_conftest(fault="colon-not-reserved", latency=0.05)
    outcome = session("-x", "--clause=colon-model")
    assert (outcome.code, "error" in outcome.text.splitlines()[-1]) == (1, False)
    assert outcome.results["run"]["ended_early"]
    assert outcome.having("inconclusive") == []


def test_the_option_outweighs_the_fixture(listen):
    write_conftest()
    assert session(FEW, f"--front-url={listen().url}").code == 0
    assert not Path("started").exists()


def test_the_fixture_may_be_in_a_test_module():
    Path("test_own.py").write_text(STARTS_A_FRONT.format(fault=None, latency=0) + OWN_TEST)
    outcome = session(FEW)
    assert (outcome.code, outcome.clauses) == (0, {"model-list": "pass"})


def test_a_single_test_does_not_bring_the_suite():
    write_conftest()
    Path("test_own.py").write_text("def test_own(): pass")
    assert "1 passed" in session("test_own.py::test_own").text
    assert not Path("started").exists()


@pytest.mark.parametrize(("selection", "code"), [(FEW, 0), ("--guarantees", 3)])
def test_a_fixture_that_skips_fails_only_a_session_that_requires_its_cases(selection, code):
    write_conftest(text=f"import pytest\n{BAD_FIXTURES['no Docker']}")
    Path("test_own.py").write_text("def test_own(): pass")
    outcome = session(selection, "-rs")
    assert (outcome.code, "no Docker" in outcome.text) == (code, True)


BAD_FIXTURES = {
    "it did not start": '@pytest.fixture(scope="session")\ndef horde_front_url(): raise OSError("it did not start")',
    "not NoneType": '@pytest.fixture(scope="session", name="horde_front_url")\ndef front(): pass',
    "no Docker": '@pytest.fixture(scope="session")\ndef horde_front_url(): pytest.skip("no Docker")',
    "ScopeMismatch": '@pytest.fixture\ndef horde_front_url(): return "http://127.0.0.1:9"',
    "needs a scheme": '@pytest.fixture(scope="session")\ndef horde_front_url(): return "127.0.0.1:9"',
}


@pytest.mark.parametrize("cause", sweep(BAD_FIXTURES, quick=["it did not start"]))
def test_a_fixture_that_gives_no_url_ends_the_session_and_blames_no_front(cause):
    write_conftest(text=f"import pytest\n{BAD_FIXTURES[cause]}")
    outcome = session()
    assert outcome.code in (2, 3)
    assert cause in outcome.text
