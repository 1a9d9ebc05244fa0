"""Runs the shell steps of action.yml as a runner would."""

import os
import re
import sys
from pathlib import Path

import yaml

from .harness import ROOT, spawn

ACTION = yaml.safe_load((ROOT / "action.yml").read_text(encoding="utf-8"))


def run_step(name, context):
    [step] = [step for step in ACTION["runs"]["steps"] if step.get("id") == name]
    context = {"steps.python.outputs.python-path": sys.executable} | context
    context = {f"inputs.{key}": spec.get("default", "") for key, spec in ACTION["inputs"].items()} | context
    own = {key: re.sub(r"\$\{\{ (\S+) }}", lambda found: context[found[1]], text) for key, text in step["env"].items()}
    runner = {
        "RUNNER_TEMP": str(Path.cwd()),
        "GITHUB_ACTION_PATH": str(ROOT),
        "GITHUB_OUTPUT": "output",
        "GITHUB_STEP_SUMMARY": "job-summary",
    }
    return spawn("bash", "-eo", "pipefail", "-c", step["run"], env=os.environ | runner | own)
