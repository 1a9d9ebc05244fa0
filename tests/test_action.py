"""The GitHub Action's shell steps, and the example workflow."""

import shutil
import sys
from pathlib import Path

import pytest
from action import ACTION, run_step
from harness import ROOT, program, spawn


@pytest.fixture(autouse=True)
def _installed(_isolated, monkeypatch):
    Path("horde-conformance").symlink_to(sys.prefix)
    monkeypatch.setenv("HORDE_CONFORMANCE_CLAUSE", "public-dry-run")
    monkeypatch.setenv("HORDE_CONFORMANCE_EXAMPLES", "0")
    monkeypatch.setenv("HORDE_CONFORMANCE_RATE", "0")


def run_and_summarise(**inputs):
    context = {f"inputs.{name.replace('_', '-')}": value for name, value in inputs.items()}
    code = run_step("run", context).code
    assert Path("output").read_text() == f"exit-code={code}\n"
    assert run_step("summary", context | {"steps.run.outputs.exit-code": str(code)}).code == 0
    return code, Path("job-summary").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("faults", "code", "verdict"), [([], 0, ": conformant"), (["dry-run-public"], 1, "nonconformant")]
)
def test_the_verdict_becomes_the_exit_code_and_the_summary(start, faults, code, verdict):
    front = start(*faults)
    inputs = {"api_key": "a-long-key\n", "headers": "A: one\nB: two\n", "out": "$(touch pwned) x", "strict": "False"}
    result, summary = run_and_summarise(url=front.url, **inputs)
    assert result == code
    assert verdict in summary
    assert {"authorization": "Bearer a-long-key", "a": "one", "b": "two"}.items() <= front.seen[0].headers.items()
    assert not Path("pwned").exists()


def test_a_missing_secret_stops_the_job_and_shows_no_old_summary(start):
    Path("reports").mkdir()
    Path("reports/summary.md").write_text("conformant")
    code, summary = run_and_summarise(url=start().url, api_key="")
    assert code == 2
    assert "no verdict" in summary


def test_no_input_is_pasted_into_a_script():
    assert not [step for step in ACTION["runs"]["steps"] if "${{" in step.get("run", "")]


def test_actionlint_accepts_the_example_and_the_inputs_that_it_uses():
    example = (ROOT / "examples/github-workflow.yml").read_text(encoding="utf-8")
    Path(".git").mkdir()
    Path(".github/workflows").mkdir(parents=True)
    shutil.copy(ROOT / "action.yml", ".")
    Path(".github/workflows/remote.yml").write_text(example)
    local = example.replace("OWNER/horde-conformance@main", "./").replace("# baseline", "baseline")
    Path(".github/workflows/local.yml").write_text(local)
    outcome = spawn(program("actionlint"))
    assert (outcome.code, outcome.text) == (0, "")
