import functools
import gc
import os
import threading
from contextlib import ExitStack, contextmanager

import pytest

import horde_conformance
from horde_conformance.cases.loader import Catalogue
from horde_conformance.cli import main
from horde_conformance.reference.conditions import CONDITIONS
from horde_conformance.reference.deployment import Deployment, serving
from horde_conformance.reference.faults import find_fault
from horde_conformance.runner import plan, session
from horde_conformance.runner.ending import INTERNAL_ERROR

from support.fronts import Live, Recording
from support.harness import TRUSTED, UNTRUSTED, Outcome
from support.network import Network

gc.set_threshold(50_000)

_bundled = functools.cache(Catalogue)


def _catalogue(names, missing, numbers, redact):
    if numbers or not all(name.startswith("builtin:") for name in names):
        return Catalogue(names, missing, numbers, redact)
    return _bundled(tuple(names), missing)


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    """Each test has its own folder and environment. The bundled suites are loaded once."""
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith(("HORDE_", "PYTEST_XDIST", "PYTHONDONTWRITE")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")  # For a pytest that a test starts.
    monkeypatch.setattr(plan, "Catalogue", _catalogue)


def _overrides_of(name_or_override):
    if not isinstance(name_or_override, str):
        return [name_or_override]
    if name_or_override in CONDITIONS:
        return [CONDITIONS[name_or_override].override]
    return find_fault(name_or_override).overrides


def _live(serve, *overrides, gateway=None, native_gateway=None, **options):
    deployment = Deployment(*(part for each in overrides for part in _overrides_of(each)), **options)
    front, native = Recording(deployment.front, gateway), Recording(deployment.native, native_gateway)
    url, native_url = serve(front, native)
    return Live(url, f"{native_url}/api", deployment, front.seen, native.seen)


@pytest.fixture
def network(monkeypatch):
    """Runs in this process use a network and a clock in memory. So does the demo."""
    network = Network()

    @contextmanager
    def running(self, *ports):
        yield network.serve(self.front), f"{network.serve(self.native)}/api"

    monkeypatch.setattr(session, "RUNTIME", network.runtime)
    monkeypatch.setattr(Deployment, "running", running)
    return network


@pytest.fixture
def start(network):
    """Start the reference in memory, with named faults, conditions or overrides, behind an optional gateway."""
    return functools.partial(_live, lambda *apps: [network.serve(app) for app in apps])


@pytest.fixture
def listen():
    """Like `start`, on real sockets."""
    servers = ExitStack()
    yield functools.partial(_live, lambda *apps: servers.enter_context(serving(*((app, 0) for app in apps))))
    threading.Thread(target=servers.close).start()  # uvicorn idles for a fifth of a second as it stops.


@pytest.fixture
def keys(monkeypatch):
    monkeypatch.setenv("HORDE_API_KEY", TRUSTED)
    monkeypatch.setenv("HORDE_SECOND_API_KEY", UNTRUSTED)


@pytest.fixture
def cli(capsys):
    def cli(*arguments, crashed=False):
        capsys.readouterr()
        try:
            code = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code
        return Outcome(code, "".join(capsys.readouterr()), crashed)

    return cli


@pytest.fixture
def run(cli):
    """`run`, unpaced and without generated cases unless the arguments say otherwise."""
    return lambda url, *arguments: cli("run", url, "--rate", 0, "--examples", 0, *arguments)


@pytest.fixture
def check():
    """Like `run`, through the API and so without reports."""

    def check(front, native=False, **options):
        native_url = front.native_url if native or options.get("spend") or options.get("own_workers") else None
        results = horde_conformance.run(front.url, native_url=native_url, **{"rate": 0, "examples": 0} | options)
        assert INTERNAL_ERROR not in results.reason
        return results

    return check
