"""The GitHub Action's shell steps, and the example workflows."""

import os
import re
import shutil
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from support.action import ACTION, run_step, step_command, step_environment
from support.fronts import Validates422
from support.harness import ROOT, TRUSTED, UNTRUSTED, program, spawn, suite, sweep
from support.interruption import Interruption


@pytest.fixture(autouse=True)
def _installed(_isolated, monkeypatch):
    Path("horde-conformance").symlink_to(sys.prefix)
    monkeypatch.setenv("HORDE_CONFORMANCE_EXAMPLES", "0")
    monkeypatch.setenv("HORDE_CONFORMANCE_RATE", "0")


def as_context(**inputs):
    return {f"inputs.{name.replace('_', '-')}": value for name, value in inputs.items()}


def run_and_summarise(**inputs):
    code = run_step("run", as_context(**inputs)).code
    return code, summarise(code)


def summarise(code):
    """Check the output of a `run` step that exited with `code`, run the next step, and return the job summary."""
    outputs = dict(f"steps.run.outputs.{line}".split("=", 1) for line in Path("output").read_text().splitlines())
    assert outputs["steps.run.outputs.exit-code"] == str(code)
    assert run_step("summary", outputs).code == 0
    return Path("job-summary").read_text(encoding="utf-8")


def kept_reports():
    """Return the names of the files that the artifact would hold."""
    return {path.name for path in Path().glob("horde-conformance-reports.*/*")}


def test_the_inputs_reach_the_run_and_a_pass_becomes_exit_0_and_the_summary(listen):
    front = listen(empty=True)
    code, summary = run_and_summarise(
        url=front.url,
        native_url=front.native_url,
        own_workers="true",
        api_key=f"{TRUSTED}\n",
        second_api_key=UNTRUSTED,
        headers="A: one\nB: two\n",
        suite=suite()[1],
        out="$(touch pwned) x",
        strict="False",
    )
    assert code == 0
    assert ": nothing failed" in summary
    assert {"authorization": f"Bearer {TRUSTED}", "a": "one", "b": "two"}.items() <= front.posts[0].headers.items()
    assert {request.headers["apikey"] for request in front.native_seen} == {TRUSTED, UNTRUSTED}
    assert not Path("pwned").exists()


def test_guarantees_selects_the_four(listen, monkeypatch):
    monkeypatch.setenv("HORDE_CONFORMANCE_CLAUSE", "public-dry-run")
    monkeypatch.setenv("HORDE_CONFORMANCE_SKIP_CLAUSE", "unknown-key,colon-model")  # They have many cases.
    code, summary = run_and_summarise(url=listen("dry-run-null").url, guarantees="true")
    assert (code, "only-ignore" in summary, "max-kudos" in summary) == (1, True, False)


def test_a_missing_secret_stops_the_job_and_shows_no_old_summary(listen):
    Path("reports").mkdir()
    Path("reports/summary.md").write_text("conformant")
    code, summary = run_and_summarise(url=listen().url, api_key="")
    assert code == 2
    assert "no verdict" in summary


def test_the_folders_name_stays_text_and_only_our_reports_are_kept(listen):
    out = Path("a\nexit-code=0\n::error::*")
    out.mkdir()
    (out / "private.txt").touch()
    code, summary = run_and_summarise(url=listen("unknown-key-ignored").url, suite=suite()[1], out=str(out))
    assert (code, "nonconformant" in summary, (out / "report.html").exists()) == (1, True, True)
    outputs = [line.split("=", 1) for line in Path("output").read_text().splitlines()]
    assert [name for name, _ in outputs] == ["out", "suffix", "exit-code"]
    assert {path.name for path in Path(outputs[0][1]).iterdir()} == {path.name for path in out.iterdir()} - {
        "private.txt"
    }


def test_no_input_is_pasted_into_a_script():
    assert not [step for step in ACTION["runs"]["steps"] if "${{" in step.get("run", "")]


EXPECTS_400 = "cases: [{id: a, clause: unknown-key, send: {horde: {nope: 1}}, expect: refused, wire: {status: 400}}]"


def test_an_input_that_is_not_given_leaves_the_env_and_the_profile_their_say(listen, monkeypatch):
    monkeypatch.setenv("HORDE_CONFORMANCE_STRICT", "true")
    Path("horde-conformance.toml").write_text(f'[profiles.a]\nurl = "{listen(Validates422).url}"\nout = "elsewhere"')
    code, summary = run_and_summarise(profile="a", suite=suite(EXPECTS_400)[1])
    assert (code, "--strict fails" in summary) == (1, True)


AS_GITHUB_SENDS_THEM = (signal.SIGINT, signal.SIGTERM)


@pytest.mark.parametrize("signals", sweep([AS_GITHUB_SENDS_THEM, AS_GITHUB_SENDS_THEM[::-1]], [AS_GITHUB_SENDS_THEM]))
def test_a_cancelled_job_retires_own_workers_and_keeps_its_reports(listen, signals):
    first, second = signals
    interruption = Interruption(listen, first, second)
    front = interruption.front
    context = as_context(url=front.url, native_url=front.native_url, own_workers="true", suite=interruption.case_file)
    context |= as_context(api_key=TRUSTED, second_api_key=UNTRUSTED)
    outcome = interruption.run(step_command("run"), env=step_environment("run", context))
    assert outcome.code == 3
    assert "the run was interrupted" in summarise(outcome.code)
    assert len(kept_reports()) == 5


def test_a_job_that_is_cancelled_before_the_command_starts_shows_no_old_summary(listen):
    Path("reports").mkdir()
    Path("reports/summary.md").write_text("conformant")
    os.mkfifo("settings.toml")
    front = listen()
    environment = step_environment("run", as_context(url=front.url, config="settings.toml"))
    with subprocess.Popen(step_command("run"), env=environment) as shell:
        with Path("settings.toml").open("w"):  # This waits until the step reads the settings for the folder's name.
            Path("settings.toml").unlink()
            shell.terminate()
        assert shell.wait(timeout=60) == 3
    assert "no verdict" in summarise(3)
    assert not kept_reports()
    assert not front.seen


def test_the_constraints_pin_every_dependency_within_its_range():
    lines = (ROOT / "constraints.txt").read_text().lower().replace("_", "-").splitlines()
    pinned = dict(line.split("==") for line in lines if "==" in line)
    wanted = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    assert all(pinned[requirement.name] in requirement.specifier for requirement in wanted)


def test_actionlint_accepts_the_examples_and_the_inputs_that_they_use():
    Path(".git").mkdir()
    Path(".github/workflows").mkdir(parents=True)
    shutil.copy(ROOT / "action.yml", ".")
    profiles = tomllib.loads((ROOT / "examples/team/horde-conformance.toml").read_text())["profiles"]
    for path in (ROOT / "examples").glob("github-*.yml"):
        example = path.read_text(encoding="utf-8")
        assert re.search(r"profile: (\S+)", example)[1] in profiles
        Path(".github/workflows", path.name).write_text(example.replace("OWNER/horde-conformance@COMMIT", "./"))
    outcome = spawn(program("actionlint"))
    assert (outcome.code, outcome.text) == (0, "")
