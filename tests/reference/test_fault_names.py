"""What `--fault` takes: several names at once, and names composed of a clause and fields."""

import httpx
import pytest

from horde_conformance import UsageError, reference_front
from horde_conformance.reference.deployment import Deployment
from horde_conformance.reference.faults import FAULTS, find_fault
from horde_conformance.reference.faults.beside import RULES
from horde_conformance.reference.faults.traits import FIELDS, Sent, body_as_sent
from horde_conformance.reference.schema import DEFAULTS
from horde_conformance.reference.workers import ALPHA, GAMMA, worker_id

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


# For each rule, the fields of a request that it refuses, or else an option that it honours.
REFUSED = {
    "unknown-key": {"horde": {"nope": 1}},
    "only-ignore": {"horde": {"only": [worker_id("1")], "ignore": [worker_id("2")]}},
    "colon-model": {"model": GAMMA},
    "public-dry-run": {"horde": {"dry_run": True}},
    "public-operation-key": {"horde": {"operation_key": worker_id("1")}},
    "openai-guards": {"horde": {"openai_guards": True}, "response_format": {"type": "json_object"}},
}
HONOURED = {
    "only-honoured": ("only", [worker_id("1")]),
    "ignore-honoured": ("ignore", [worker_id("1")]),
    "trusted-workers": ("trusted_workers", True),
    "validated-backends": ("validated_backends", True),
    "slow-workers": ("slow_workers", False),
    "max-context-length": ("max_context_length", 4096),
    "context-fit": ("context_fit", "reject"),
    "conformance": ("conformance", "best_effort"),
    "availability-mode": ("availability_mode", "fail_fast"),
    "max-kudos": ("max_kudos", 1000),
    "include-reasoning": ("include_reasoning", False),
}


@pytest.mark.parametrize("clause", REFUSED)
def test_a_composed_fault_skips_its_own_refusal_only_beside_all_its_fields(listen, clause):
    front = listen(*find_fault(f"{clause}:stream+seed").overrides)
    assert post(front, **REFUSED[clause], seed=0).is_client_error
    served = [name for name, fields in REFUSED.items() if post(front, **fields, seed=0, stream=True).is_success]
    assert served == [clause]
    assert len(front.jobs) == 1


@pytest.mark.parametrize("clause", HONOURED)
def test_a_composed_fault_loses_its_option_only_beside_all_its_fields(listen, clause):
    option, value = HONOURED[clause]
    front = listen(*find_fault(f"{clause}:stream+seed").overrides)
    post(front, horde={option: value}, stream=True, seed=None)
    post(front, horde={option: value}, stream=True, seed=0)
    assert [job.chat.options[option] for job in front.jobs] == [value, DEFAULTS[option]]
    assert RULES[clause].own_fields == (f"horde.{option}",)


def test_each_rule_is_tested_above():
    assert RULES.keys() == REFUSED.keys() | HONOURED.keys()


def test_composed_faults_see_the_body_as_it_was_sent(listen):
    first = find_fault("trusted-workers:horde.slow_workers")
    second = find_fault("slow-workers:horde.trusted_workers")
    front = listen(*first.overrides, *second.overrides)
    post(front, horde={"trusted_workers": True, "slow_workers": False})
    assert front.jobs[0].chat.options == DEFAULTS

    front = listen("stated-false-is-true", *find_fault("unknown-key:horde.trusted_workers").overrides)
    assert post(front, horde={"trusted_workers": False, "nope": 1}).status_code == 400


@pytest.mark.parametrize(
    ("body", "fields"),
    [
        (CHAT | {"stream": False, "tools": [], "seed": None, "horde": DEFAULTS}, []),
        ({"store": False, "horde": {"slow_workers": False}}, ["store", "horde.slow_workers"]),
        ({"messages": [{"role": "tool", "name": "a", "content": "a" * 16_000}]}, ["messages.tool", "messages.name"]),
        ({"messages": [{"content": "a" * 16_000}, {"content": "a"}]}, ["messages.long"]),
        ({"messages": [{"content": [{"text": "é"}]}]}, ["messages.parts", "messages.non-ascii"]),
        ({"messages": [7, {"role": [], "content": [None, {"text": 7}]}], "horde": [], "tools": 7}, ["messages.parts"]),
        ({"messages": "Hi", "horde": "only"}, []),
    ],
)
def test_the_fields_that_a_body_has(body, fields):
    assert [name for name, is_in in FIELDS.items() if is_in(Sent(body, b"", "", {}))] == fields


def test_a_body_that_is_no_object_counts_as_empty():
    for raw in (b"", b"[]", b"\xff", b"[" * 100_000):
        assert body_as_sent(raw) == {}


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("done-mising", "unknown fault 'done-mising'; did you mean 'done-missing'"),
        ("trusted-worker:seed", "unknown rule 'trusted-worker'; did you mean 'trusted-workers'"),
        ("trusted-workers:stream+sead", "unknown field 'sead'; did you mean 'seed'"),
        ("trusted-workers:", "unknown field ''; choose from stream, "),
    ],
)
def test_an_unknown_name_is_a_usage_error(name, message):
    with pytest.raises(UsageError, match=message), reference_front(name):
        pass


def test_the_list_of_faults_ends_with_the_composed_form(cli):
    assert "RULE:FIELD+FIELD" in cli("list", "--faults").text.splitlines()[-2]
