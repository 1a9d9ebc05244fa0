"""The example folder and workflows work as they are copied, and `list` knows what they cost."""

import re
import shutil
from functools import partial

import pytest
import yaml

from support.harness import ROOT, TRUSTED, UNTRUSTED, sweep
from support.team import PROFILES, gate_with_profile

WORKFLOWS = {path.name: yaml.safe_load(path.read_bytes()) for path in (ROOT / "examples").glob("github-*.yml")}


@pytest.mark.parametrize("profile", sweep(PROFILES, quick=["production", "pull-request"]))
def test_each_profile_is_green_within_a_deployments_limits_and_what_list_says(start, cli, keys, profile):
    front, results = gate_with_profile(profile, partial(start, limits=True, latency=0.05), cli)
    assert not front.deployment.limits.refusals
    cost = re.search(r"This run sends .*", cli("list", "--profile", profile).text)[0]
    most_jobs = re.search(r"--max-jobs (\d+)", cost)
    assert len(front.jobs) <= (int(most_jobs[1]) if most_jobs else 0)
    if least_time := re.search(r"requires (\d+) (s|minutes)", cost):
        assert results["run"]["seconds"] >= int(least_time[1]) * (1 if least_time[2] == "s" else 60)


@pytest.mark.parametrize("key", sweep([TRUSTED, UNTRUSTED], quick=[UNTRUSTED]))
def test_the_pull_request_profile_proves_routing_with_one_key_of_either_kind(start, cli, monkeypatch, key):
    monkeypatch.setenv("HORDE_API_KEY", key)
    front, results = gate_with_profile("pull-request", start, cli, "--examples", 0)
    passed = {case["id"].partition("[")[0] for case in results["cases"] if case["status"] == "pass"}
    assert {"only-routes", "ignore-routes", "validated-routes"} <= passed
    assert len(front.jobs) < 25


def test_the_pull_request_profile_is_red_on_a_routing_bug(start, cli, keys):
    shutil.copytree(ROOT / "examples/team", ".", dirs_exist_ok=True)
    front = start("ignore-unused", empty=True)
    outcome = cli("run", front.url, "--native-url", front.native_url, "--profile", "pull-request", "--examples", 0)
    assert (outcome.code, "FAIL ignore-honoured" in outcome.text) == (1, True)


def test_the_workflows_share_neither_a_concurrency_group_nor_a_key():
    groups, secrets = [], []
    for workflow in WORKFLOWS.values():
        concurrency = workflow["concurrency"]
        groups.append(concurrency if isinstance(concurrency, str) else concurrency["group"])
        secrets += set(re.findall(r"secrets\.(\w+)", str(workflow)))
    assert len(set(groups)) == len(groups) == 2
    assert len(set(secrets)) == len(secrets)


def test_each_step_has_a_key_if_its_profile_needs_one():
    for workflow in WORKFLOWS.values():
        for step in workflow["jobs"]["staging"]["steps"][1:]:
            assert PROFILES[step["with"]["profile"]].get("own-workers", False) == ("api-key" in step["with"])


def test_list_fits_one_screen_and_gives_the_total(cli):
    lines = cli("list").text.splitlines()
    assert len(lines) < 50
    assert max(map(len, lines)) <= 120
    assert re.search(r"none with a job. --rate alone requires \d\d s", lines[-3])
    assert re.search(r"With --own-workers .* \d{3} with jobs .* requires ", lines[-2])


def test_a_run_that_cannot_finish_at_its_max_rate_says_so_first(network, cli):
    assert "--deadline ends it after 1800 s" in cli("run", "http://127.0.0.1:9", "--max-rate", 0.1).text
    assert "--deadline" not in cli("run", "http://127.0.0.1:9", "--max-rate", 3).text
