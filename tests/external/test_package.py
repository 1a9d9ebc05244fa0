"""Installed outside the checkout, as users and the GitHub Action install it."""

import re
import shutil
import sys
import tempfile
import tomllib
import zipfile
from contextlib import chdir
from functools import partial
from pathlib import Path

import pytest

from horde_conformance.reference.deployment import serving

from support.action import run_step
from support.harness import GUARANTEES, ROOT, TRUSTED, UNTRUSTED, free_port, spawn
from support.plain_front import plain_front
from support.team import PROFILES, gate_with_profile

pytestmark = pytest.mark.package

BRIEFLY = ("--examples", 2, "--strength", 1)  # Enough to use every packaged file.


def check(command, front):
    assert spawn(command, "demo", "--suite", "builtin:front", "-k", "parameters.yaml").code == 0
    outcome = spawn(command, "run", front.url, "--rate", 0, *BRIEFLY)
    assert (outcome.code, outcome.clauses["public-dry-run"], outcome.results["run"]["selection"]) == (1, "fail", "")


def judge_the_guarantees(command):
    """On a front that was written from the ADR alone: as it is, and with each guarantee broken in turn."""
    for broken in (None, *GUARANTEES):
        app = plain_front(broken)
        with serving((app, 0)) as (url,):
            outcome = spawn(command, "run", url, "--guarantees", *(["--rate", 0, *BRIEFLY] if broken else []))
        failed = [clause for clause, status in outcome.clauses.items() if status not in ("pass", "warn")]
        assert (outcome.code, failed) == ((1, [broken]) if broken else (0, []))
        assert broken or ("The four guarantees hold" in outcome.text and app.state.completions <= 5)


def gate_with_the_example_folder(command, listen, profiles):
    """The whole nightly profile takes minutes on real sockets, so `tests/test_example_folder.py` runs it in memory."""
    shorter = {
        "staging": ["--clause", "unknown-key"],
        "production": ["--max-rate", 1000],
        "pull-request": [],
        "nightly": ["-k", "trusted-routes or healthz or old-client"],
    }
    assert shorter.keys() == PROFILES.keys()
    with chdir(tempfile.mkdtemp(dir=".")), pytest.MonkeyPatch.context() as patch:
        patch.setenv("HORDE_API_KEY", TRUSTED)
        patch.setenv("HORDE_SECOND_API_KEY", UNTRUSTED)
        for profile in profiles:
            options = ["--rate", 0, "--examples", 0, *shorter[profile]]
            gate_with_profile(profile, listen, partial(spawn, command), *options)


AMENDED_AND_DECLARED = """
options: {priority: {type: integer, minimum: 1, maximum: 9}}
clauses: [{id: our-colon, title: A colon is a 400, rule: A model id with a colon gets a 400., guarantee: true}]
cases: [{id: our-colon, clause: our-colon, send: {model: "$model:free"}, expect: {status: 400}}]
"""
TEAM_SETTINGS = """
suite = ["builtin:adr", "ours.yaml"]
skip-clause = ["colon-model"]
baseline = "known.yaml"
guarantees = true
clause = ["option-values"]
examples = 1
strength = 1
wait = 60
rate = 0
"""


def change(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def gate_the_example_front_by_plain_pytest(pytest_command):
    """With the manual's conftest.py, an amended rule, a declared option and a known bug."""
    conftest = re.search(r"```python\n(import subprocess.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)[1]
    with chdir(tempfile.mkdtemp(dir=".")):
        Path("conftest.py").write_text(conftest.replace("8000", str(free_port())))
        Path("ours.yaml").write_text(AMENDED_AND_DECLARED)
        Path("horde-conformance.toml").write_text(TEAM_SETTINGS)
        Path("known.yaml").write_text("known_failures: [{clause: public-dry-run}]")
        wire = Path(shutil.copytree(ROOT / "examples/front", "front"), "wire.py")
        change(wire, '404, "model_not_found"', '400, "no_colon"')
        change(wire, "    only: list", "    priority: int = Field(1, ge=1, le=9, exclude=True)\n    only: list")
        change(wire, "    only: list", "    dry_run: bool = Field(False, exclude=True)\n    only: list")
        outcome = spawn(pytest_command)
    assert (outcome.code, outcome.clauses["our-colon"], outcome.clauses["public-dry-run"]) == (0, "pass", "fail")
    assert outcome.cases["declared-invalid-priority"]["status"] == "pass"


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
            judge_the_guarantees("env/bin/horde-conformance")
        else:
            gate_the_example_front_by_plain_pytest(Path("env/bin/pytest").resolve())
        profiles = PROFILES if source == wheel else ["nightly"]  # That one reads every kind of packaged file.
        gate_with_the_example_folder(Path("env/bin/horde-conformance").resolve(), listen, profiles)
        assert spawn("env/bin/pip", "uninstall", "-qy", "horde-conformance").code == 0


def test_the_lower_bounds_install_together_and_work():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    pins = [re.match(r"[\w-]+>=[\w.]+", each)[0].replace(">=", "==") for each in project["dependencies"]]
    # The two flags only save time.
    assert spawn(sys.executable, "-m", "venv", "--without-pip", "env").code == 0
    assert spawn(sys.executable, "-m", "pip", "--python", "env", "install", "-q", "--no-compile", ROOT, *pins).code == 0
    assert spawn("env/bin/horde-conformance", "demo", "--guarantees").code == 0


def test_the_actions_install_step(listen):
    assert run_step("install", {}).code == 0
    check("horde-conformance/bin/horde-conformance", listen("dry-run-public"))
