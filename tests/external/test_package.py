"""Installed outside the checkout, as users and the GitHub Action install it."""

import sys
import zipfile
from pathlib import Path

import pytest

from support.action import run_step
from support.harness import ROOT, spawn
from support.team import gate_both_releases

pytestmark = pytest.mark.package


def check(command, front):
    assert spawn(command, "demo", "--suite", "builtin:front", "-k", "parameters.yaml").code == 0
    outcome = spawn(command, "run", front.url, "--rate", 0)
    assert (outcome.code, outcome.clauses["public-dry-run"], outcome.results["run"]["selection"]) == (1, "fail", "")


def test_from_a_wheel_and_from_a_git_url(listen):
    assert (
        spawn(sys.executable, "-m", "build", "--outdir", "dist", ROOT).code == 0
    )  # The wheel is built from the sdist.
    [wheel] = Path("dist").glob("*.whl")
    assert all(name.startswith("horde_conformance") for name in zipfile.ZipFile(wheel).namelist())
    assert spawn(sys.executable, "-m", "venv", "env").code == 0
    for source in (wheel, f"git+{ROOT.as_uri()}"):
        assert spawn("env/bin/pip", "install", "-q", source).code == 0
        check("env/bin/horde-conformance", listen("dry-run-public"))
        if source == wheel:
            gate_both_releases(
                listen, lambda *arguments: spawn(Path("env/bin/horde-conformance").resolve(), *arguments)
            )
        assert spawn("env/bin/pip", "uninstall", "-qy", "horde-conformance").code == 0


def test_the_actions_install_step(listen):
    assert run_step("install", {}).code == 0
    check("horde-conformance/bin/horde-conformance", listen("dry-run-public"))
