"""The example folder and workflows work as they are copied, and `list` knows what they cost."""

import re
import shutil
from functools import partial

import pytest
import yaml

from horde_conformance.config.sources import read_settings
from horde_conformance.estimate import estimate
from horde_conformance.plan import plan

from support.harness import ROOT, TRUSTED, UNTRUSTED, sweep
from support.team import PROFILES, gate_with_profile

WORKFLOWS = {path.name: yaml.safe_load(path.read_bytes()) for path in (ROOT / "examples").glob("github-*.yml")}


@pytest.mark.parametrize("profile", sweep(PROFILES, quick=["production", "pull-request"]))
def test_each_profile_is_green_within_a_deployments_limits_and_costs_about_what_list_says(start, cli, keys, profile):
    front, results = gate_with_profile(profile, partial(start, limits=True, latency=0.05), cli)
    assert not front.deployment.limits.refusals
    expected = estimate(plan(read_settings({"profile": profile, "url": ""}, environ={})))
    assert expected.seconds == pytest.approx(results["run"]["seconds"], rel=0.4)
    assert expected.jobs == pytest.approx(len(front.jobs), rel=0.2, abs=10)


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
    assert re.search(r"no jobs in total, and about \d\d s", lines[-3])
    assert re.search(r"With --own-workers .* about \d{3} jobs in total, and about \d minutes", lines[-2])


def test_a_run_that_cannot_finish_at_its_max_rate_says_so_first(network, cli):
    assert "--deadline ends it after 1800 s" in cli("run", "http://127.0.0.1:9", "--max-rate", 0.3).text
    assert "--deadline" not in cli("run", "http://127.0.0.1:9", "--max-rate", 3).text
