"""Installed outside the checkout, as users and the GitHub Action install it."""

import sys
import zipfile
from pathlib import Path

import pytest
from action import run_step
from harness import ROOT, spawn

pytestmark = pytest.mark.package


def check(command, front):
    assert spawn(command, "demo").code == 0
    outcome = spawn(command, "run", front.url, "--rate", 0, "--examples", 0)
    assert (outcome.code, outcome.clauses["public-dry-run"], outcome.results["run"]["selection"]) == (1, "fail", "")


def test_from_a_wheel_and_from_a_git_url(start):
    assert (
        spawn(sys.executable, "-m", "build", "--outdir", "dist", ROOT).code == 0
    )  # The wheel is built from the sdist.
    [wheel] = Path("dist").glob("*.whl")
    assert all(name.startswith("horde_conformance") for name in zipfile.ZipFile(wheel).namelist())
    assert spawn(sys.executable, "-m", "venv", "env").code == 0
    for source in (wheel, f"git+{ROOT.as_uri()}"):
        assert spawn("env/bin/pip", "install", "-q", source).code == 0
        check("env/bin/horde-conformance", start("dry-run-public"))
        assert spawn("env/bin/pip", "uninstall", "-qy", "horde-conformance").code == 0


def test_the_actions_install_step(start):
    assert run_step("install", {"steps.python.outputs.python-path": sys.executable}).code == 0
    check("horde-conformance/bin/horde-conformance", start("dry-run-public"))
