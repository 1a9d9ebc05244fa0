"""What users stored with an earlier release opens whole."""

import json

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


@pytest.mark.parametrize("release", ["format-1", "0.2.0"])
def test_results_open_and_render(cli, release):
    assert cli("report", STORED / release / "results.json").code == 0
    assert "The ticket is open." in everything_written()


def test_results_of_0_2_0_lose_nothing():
    path = STORED / "0.2.0/results.json"
    assert is_part_of(json.loads(path.read_bytes()), read_results(path).model_dump(mode="json"))


@pytest.mark.parametrize(("release", "fault"), [("format-1", "lists-combined"), ("0.2.0", "dry-run-null")])
def test_cases_and_a_baseline_give_the_stored_results_again(cli, network, release, fault):
    folder = STORED / release
    files = "--suite", folder / "cases.yaml", "--baseline", folder / "baseline.yaml"
    assert cli("demo", "--own-workers", "--fault", fault, *files).code == 0
    assert "No case changed" in cli("diff", folder / "results.json", "reports/results.json").text
