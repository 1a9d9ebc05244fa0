"""What users stored with an earlier release opens whole."""

import json
from pathlib import Path

import pytest

from horde_conformance import read_results

from support.harness import ROOT, everything_written

STORED = ROOT / "tests/stored"


def is_part_of(old, new):
    """Return whether `new` has everything that `old` has. It may have more keys."""
    if isinstance(old, dict):
        return all(is_part_of(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(is_part_of, old, new))
    return old == new


@pytest.mark.parametrize("release", ["format-1", "0.2.0", "0.7.0"])
def test_results_open_and_render(cli, release):
    assert cli("report", STORED / release / "results.json").code == 0
    assert "The ticket is open." in everything_written()


@pytest.mark.parametrize("release", ["0.2.0", "0.7.0"])
def test_results_lose_nothing(release):
    path = STORED / release / "results.json"
    assert is_part_of(json.loads(path.read_bytes()), read_results(path).model_dump(mode="json"))


@pytest.mark.parametrize(("release", "fault"), [("format-1", "lists-combined"), ("0.2.0", "dry-run-null")])
def test_cases_and_a_baseline_give_the_stored_results_again(cli, network, release, fault):
    folder = STORED / release
    files = "--suite", folder / "cases.yaml", "--baseline", folder / "baseline.yaml"
    assert cli("demo", "--own-workers", "--fault", fault, *files).code == 0
    assert "No case changed" in cli("diff", folder / "results.json", "reports/results.json").text


def test_the_page_of_0_7_0_lists_the_failures_that_its_folder_remembered(cli):
    cli("report", STORED / "0.7.0/results.json")
    page = Path("reports/report.html").read_text(encoding="utf-8")
    assert all(case in page for case in ("colon-listed[stream:true]", "explore-only-ignore"))


def test_the_baseline_of_0_7_0_excuses_its_two_bugs(cli, network):
    faults = "--fault", "colon-streamed", "--fault", "lists-with-tools"
    assert cli("demo", "--guarantees", *faults, "--baseline", STORED / "0.7.0/baseline.yaml").code == 0
