"""The Python API, and the names that were released."""

import asyncio
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import horde_conformance
from horde_conformance import Error, UsageError, reference_front, run
from horde_conformance.api import Options
from horde_conformance.cases.loader import Catalogue
from horde_conformance.config.settings import flag, options
from horde_conformance.reference.faults import FAULTS

from support.harness import RELEASED, ROOT, spawn, suite
from support.interruption import Interruption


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
    assert results.counts == {"pass": 1}
    assert horde_conformance.read_results(Path("out/results.json")) == results


def test_it_runs_outside_the_main_thread(start):
    with ThreadPoolExecutor() as pool:
        assert pool.submit(run, start().url, suite=suite()[1]).result().exit_code == 0


RUN_BESIDE_HYPOTHESIS = """
import os, sys
from hypothesis import configuration, settings
from horde_conformance import run

def state():
    home = configuration.storage_directory().path
    return repr(settings()), settings.get_current_profile_name(), home, dict(os.environ)

settings.register_profile("mine", max_examples=7)
settings.load_profile("mine")
configuration.set_hypothesis_home_dir("their-home")
before = state()
results = run(sys.argv[1], keyword="generated-both-lists", examples=2, rate=0)
assert results.cases[0].examples
assert state() == before
"""


def test_it_leaves_the_callers_hypothesis_settings_profile_and_home_alone(listen):
    assert spawn(sys.executable, "-c", RUN_BESIDE_HYPOTHESIS, listen().url).code == 0
    assert [path for path in Path().rglob("*") if path != Path("their-home")] == []


RUN_WITH_OWN_WORKERS = """
import signal, sys
from horde_conformance import run

signal.signal(signal.SIGHUP, signal.SIG_DFL)
url, native_url, case_file = sys.argv[1:]
run(url, native_url=native_url, own_workers=True, suite=case_file, rate=0, out="reports")
"""


def test_a_signal_ends_the_process_only_once_own_workers_are_retired(listen, keys):
    interruption = Interruption(listen, first=signal.SIGTERM, second=signal.SIGHUP)
    front = interruption.front
    command = [sys.executable, "-c", RUN_WITH_OWN_WORKERS, front.url, front.native_url, interruption.case_file]
    outcome = interruption.run(command)
    assert (outcome.code, outcome.text) == (-signal.SIGTERM, "")
    assert outcome.results["verdict"] == "inconclusive"
    assert "SIGTERM" in outcome.results["reason"]


@pytest.fixture
def set_handler():
    """Set the handler of SIGINT or SIGTERM for this test."""
    previous_handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    yield signal.signal
    for number, handler in previous_handlers.items():
        signal.signal(number, handler)


@pytest.fixture
def signalling_front(listen):
    """Start a front that answers no POST, but at the first one sends these signals to this process."""
    test_is_over = threading.Event()

    def start_front(*numbers):
        unsent = list(numbers)

        async def gateway(request):
            if request.method != "POST":
                return
            while unsent:
                signal.pthread_kill(threading.main_thread().ident, unsent.pop(0))
            await asyncio.to_thread(test_is_over.wait, 60)

        return listen(gateway=gateway)

    yield start_front
    test_is_over.set()


def test_the_callers_handlers_are_back_and_each_is_called_once_the_reports_are_written(set_handler, signalling_front):
    calls = []

    def own_handler(number, frame):
        calls.append((number, Path("out/results.json").exists()))

    set_handler(signal.SIGINT, signal.default_int_handler)
    set_handler(signal.SIGTERM, own_handler)
    front = signalling_front(signal.SIGINT, signal.SIGTERM)
    with pytest.raises(KeyboardInterrupt):
        run(front.url, suite=suite()[1], rate=0, out="out")
    assert calls == [(signal.SIGTERM, True)]
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert signal.getsignal(signal.SIGTERM) is own_handler


def test_an_event_loops_handler_is_called_once_and_the_results_are_returned(set_handler, signalling_front):
    front = signalling_front(signal.SIGTERM)
    calls = []

    async def service():
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, calls.append, "stop")
        results = run(front.url, suite=suite()[1], rate=0)
        await asyncio.sleep(0.01)
        return results

    assert (asyncio.run(service()).verdict, calls) == ("inconclusive", ["stop"])


def test_an_ignored_signal_stays_ignored(start, set_handler):
    set_handler(signal.SIGTERM, signal.SIG_IGN)
    front = start(gateway=lambda request: signal.raise_signal(signal.SIGTERM))
    assert run(front.url, suite=suite()[1]).exit_code == 0
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_IGN


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [({"max_job": 1}, "did you mean 'max_jobs'"), ({"rate": -1}, "--rate"), ({"suite": "no"}, "No such file")],
)
def test_bad_usage_raises(network, keywords, cause):
    with pytest.raises(UsageError, match=cause) as caught:
        run("http://127.0.0.1:9", **keywords)
    assert isinstance(caught.value, Error)


@pytest.mark.parametrize("keyword", ["url", "api_key", "second_api_key", *Options.__annotations__])
@pytest.mark.parametrize("value", [object(), [None], [["a"]]], ids=["object", "none in a list", "nested"])
def test_an_argument_of_the_wrong_type_is_named(network, keyword, value):
    with pytest.raises(UsageError, match=rf"^{keyword}\b"):
        run(**{"url": "http://127.0.0.1:9", keyword: value})


@pytest.mark.parametrize("keywords", [{"rate": True}, {"clause": {"a": 1}}, {"baseline": "a\0"}, {"api_key": " "}])
def test_an_argument_that_would_be_misread_is_named(network, keywords):
    with pytest.raises(UsageError, match=rf"^{min(keywords)}\b"):
        run("http://127.0.0.1:9", **keywords)


def test_every_option_is_a_keyword_and_every_public_name_exists():
    assert set(Options.__annotations__) == {name for name, _ in options()} - {"verbose"} | {"keyword"}
    assert all(getattr(horde_conformance, name) for name in horde_conformance.__all__)


def test_the_released_options_faults_and_cases_keep_their_names():
    assert set(RELEASED["options"]) <= {flag(name) for name, _ in options()}
    assert RELEASED["faults"].items() <= {name: fault.clause for name, fault in FAULTS.items()}.items()
    cases = Catalogue([ROOT / "suites"]).cases
    assert RELEASED["cases"].items() <= {name: case.clause for name, case in cases.items()}.items()
    assert all(cases[name].path.name == RELEASED["files"][name.partition("[")[0]] for name in RELEASED["cases"])
