"""What `--fault` takes: several names at once, and names composed of a clause and fields."""

import httpx
import pytest

from horde_conformance import reference_front
from horde_conformance.reference.deployment import Deployment
from horde_conformance.reference.faults import FAULTS
from horde_conformance.reference.workers import ALPHA

from support.harness import suite

CHAT = {"model": ALPHA, "messages": [{"role": "user", "content": "Hi"}]}


def post(front, **fields):
    return httpx.post(f"{front.url}/v1/chat/completions", json=CHAT | fields, verify=False)


def test_one_name_or_a_list_that_may_repeat_a_name():
    with reference_front("dry-run-public") as front:
        assert post(front, horde={"dry_run": True}).status_code == 200
        assert post(front, horde={"nope": 1}).status_code == 400
    with reference_front(["dry-run-public", "unknown-key-ignored", "dry-run-public"]) as front:
        assert post(front, horde={"dry_run": True, "nope": 1}).status_code == 200


def test_every_named_fault_fits_into_one_deployment():
    Deployment(*(override for fault in FAULTS.values() for override in fault.overrides))


@pytest.mark.parametrize(
    ("names", "fields"),
    [
        (["guards-ignored", "n-unchecked"], {"n": 2}),
        (["model-any-case", "model-trimmed"], {"model": f" {ALPHA.upper()} "}),
    ],
)
def test_overrides_of_one_method_stack_in_either_order(listen, names, fields):
    assert post(listen(*names), **fields).status_code == 200
    assert post(listen(*reversed(names)), **fields).status_code == 200


def test_faults_that_remember_keep_their_memories_apart(listen):
    front = listen("filter-sticks", "reasoning-switch-sticks", "trusted-dropped")
    post(front, horde={"validated_backends": True, "include_reasoning": False})
    post(front, horde={"trusted_workers": True})
    expected = {"validated_backends": True, "include_reasoning": False, "trusted_workers": False}
    assert expected.items() <= front.jobs[-1].chat.options.items()


def test_the_demo_names_each_fault_once(cli, network):
    faults = ["--fault", "unknown-key-ignored", "--fault", "done-missing", "--fault", "unknown-key-ignored"]
    run = cli("demo", *suite(), *faults, "--condition", "busy").results["run"]
    assert run["reference"].endswith("with the faults unknown-key-ignored, done-missing with the condition busy")
    assert run["serve_again"].endswith("--fault unknown-key-ignored --fault done-missing --condition busy")
