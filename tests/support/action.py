"""Runs the shell steps of action.yml as a runner would."""

import os
import re
import sys
from pathlib import Path

import yaml

from .harness import ROOT, spawn

ACTION = yaml.safe_load((ROOT / "action.yml").read_text(encoding="utf-8"))
_EXPRESSION = re.compile(r"\$\{\{ (\S+) }}")


def run_step(name, context):
    """Run the step with this id. `context` has the values of expressions such as `inputs.url`."""
    return spawn(*step_command(name), env=step_environment(name, context))


def step_command(name):
    return ["bash", "-eo", "pipefail", "-c", _step(name)["run"]]


def step_environment(name, context):
    values = {f"inputs.{key}": spec.get("default", "") for key, spec in ACTION["inputs"].items()}
    values["steps.python.outputs.python-path"] = sys.executable
    values |= context
    environment = os.environ | {
        "RUNNER_TEMP": str(Path.cwd()),
        "GITHUB_ACTION_PATH": str(ROOT),
        "GITHUB_OUTPUT": "output",
        "GITHUB_STEP_SUMMARY": "job-summary",
    }
    for variable, text in _step(name)["env"].items():
        environment[variable] = _EXPRESSION.sub(lambda match: values[match[1]], text)
    return environment


def _step(name):
    [step] = [step for step in ACTION["runs"]["steps"] if step.get("id") == name]
    return step
