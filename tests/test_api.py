"""The Python API, and the names that were released."""

import asyncio
from pathlib import Path

import pytest

import horde_conformance
from horde_conformance import Error, UsageError, reference_front, run
from horde_conformance.api import Options
from horde_conformance.cases.loader import Catalogue
from horde_conformance.config.settings import flag, options
from horde_conformance.reference.faults import FAULTS

from support.harness import RELEASED, ROOT


def test_it_runs_inside_an_event_loop_and_leaves_no_trace(capsys, monkeypatch):
    monkeypatch.setenv("HORDE_CONFORMANCE_OUT", "elsewhere")

    async def notebook():
        with reference_front(fault="lists-combined") as front:
            return run(front.url, native_url=front.native_url, rate=0, examples=0, clause="only-ignore")

    results = asyncio.run(notebook())
    assert (results.verdict, results.exit_code) == ("nonconformant", 1)
    assert (capsys.readouterr(), list(Path().iterdir())) == (("", ""), [])


def test_it_writes_reports_with_out_and_takes_the_references_keys(network):
    with reference_front(empty=True) as front:
        keys = {"api_key": front.api_key, "second_api_key": front.second_api_key}
        results = run(
            front.url, native_url=front.native_url, own_workers=True, keyword="trusted-routes", out=Path("out"), **keys
        )
    assert results.counts == {"pass": 8}
    assert horde_conformance.read_results(Path("out/results.json")) == results


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [({"max_job": 1}, "did you mean 'max_jobs'"), ({"rate": -1}, "--rate"), ({"suite": "no"}, "No such file")],
)
def test_bad_usage_raises(network, keywords, cause):
    with pytest.raises(UsageError, match=cause) as caught:
        run("http://127.0.0.1:9", **keywords)
    assert isinstance(caught.value, Error)


def test_every_option_is_a_keyword_and_every_public_name_exists():
    assert set(Options.__annotations__) == {name for name, _ in options()} - {"verbose"} | {"keyword"}
    assert all(getattr(horde_conformance, name) for name in horde_conformance.__all__)


def test_the_released_options_faults_and_cases_keep_their_names():
    assert set(RELEASED["options"]) <= {flag(name) for name, _ in options()}
    assert RELEASED["faults"].items() <= {name: fault.clause for name, fault in FAULTS.items()}.items()
    cases = Catalogue([ROOT / "suites"]).cases
    assert RELEASED["cases"].items() <= {name: case.clause for name, case in cases.items()}.items()
    assert all(cases[name].path.name == RELEASED["files"][name.partition("[")[0]] for name in RELEASED["cases"])
