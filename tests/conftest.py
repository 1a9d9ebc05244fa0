import os
from contextlib import ExitStack

import pytest
from fronts import Live, Recording
from harness import Outcome

from horde_conformance.cli import main
from horde_conformance.reference.deployment import Deployment, serving
from horde_conformance.reference.faults import FAULTS


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith(("HORDE_", "PYTEST_XDIST")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture
def start():
    """Start the reference deployment on loopback, with named faults or overrides, behind an optional gateway."""
    with ExitStack() as stack:

        def start(*overrides, gateway=None, **options):
            deployment = Deployment(*(FAULTS[o].override if isinstance(o, str) else o for o in overrides), **options)
            front, native = Recording(deployment.front, gateway), Recording(deployment.native)
            url, native_url = (stack.enter_context(serving(app)) for app in (front, native))
            return Live(url, f"{native_url}/api", deployment.backend, front.seen, native.seen)

        yield start


@pytest.fixture
def cli(capsys):
    def cli(*arguments):
        capsys.readouterr()
        try:
            code = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code
        return Outcome(code, "".join(capsys.readouterr()))

    return cli


@pytest.fixture
def run(cli):
    """`run`, unpaced and without generated cases unless the arguments say otherwise."""
    return lambda url, *arguments: cli("run", url, "--rate", 0, "--examples", 0, *arguments)
