"""Generated cases catch faults, raise no false alarm, and are repeatable."""

import asyncio
import json
import random
import sys
from pathlib import Path

import jsonschema_rs
import pytest
import schemathesis

from horde_conformance.contract.bodies import without
from horde_conformance.contract.vocabulary import openapi
from horde_conformance.reference.faults import FAULTS
from horde_conformance.reference.front import Front
from horde_conformance.reference.overrides import after
from horde_conformance.reference.validation import FrontValidator

from support.composed import PLAIN_BREAKS
from support.fronts import serves_everything
from support.harness import COMMAND, GUARANTEES, ONLY_GUARANTEES, spawn, suite

GENERATED = ("-k", "generated", "--examples", 10)


@pytest.mark.parametrize("seed", [20, 1])
@pytest.mark.parametrize("fault", PLAIN_BREAKS.values())
def test_generated_cases_alone_catch_a_plain_break(start, run, fault, seed):
    outcome = run(start(fault).url, *GENERATED, "--seed", seed, "--clause", FAULTS[fault].clause)
    assert outcome.code == 1
    assert f"--seed {seed}" in outcome.text


UNFORESEEN = {
    "unknown-key": after(FrontValidator, "admits", lambda admitted, key, *_: admitted or "\u202e" in key),
    "colon-model": after(Front, "reserved", lambda reserved, model, *_: reserved and "@" not in model),
}


@pytest.mark.parametrize("clause", UNFORESEEN)
def test_they_catch_what_no_written_case_does_and_give_a_case_that_does(start, run, clause):
    front = start(UNFORESEEN[clause])
    assert run(front.url, "--clause", clause).code == 0
    outcome = run(front.url, *GENERATED, "--clause", clause)
    assert outcome.code == 1
    assert not front.jobs
    [found] = [case["as_yaml"] for case in outcome.cases.values()]
    assert found in outcome.text
    assert run(front.url, *suite(f"cases:\n{found}")).code == 1
    assert run(start().url, *suite(f"cases:\n{found}"), "--strict").code == 0


@pytest.mark.parametrize("seed", [20, *(pytest.param(seed, marks=pytest.mark.seeds) for seed in range(100, 105))])
def test_no_false_alarm_and_no_job(start, run, seed):
    front = start()
    examples = 10 if seed == 20 else 40
    outcome = run(front.url, "-k", "generated", "--examples", examples, "--seed", seed, "--strict")
    assert outcome.code == 0
    assert not front.jobs
    assert {(request.method, request.path) for request in front.seen} == {
        ("GET", "/v1/models"),
        ("GET", "/openapi.json"),
        ("POST", "/v1/chat/completions"),
    }
    unvaried_parts = {json.dumps(without(request.body, "horde", "model", "stream")) for request in front.posts}
    assert len(unvaried_parts) == 1


def test_a_seed_gives_the_same_requests_from_any_program_and_leaves_no_folder(listen, monkeypatch):
    """Hypothesis would draw the constants of the user's conftest.py."""
    Path("conftest.py").write_text(f"pytest_plugins = ['horde_conformance.plugin']\nNUMBERS = {list(range(500, 900))}")
    Path("temp").mkdir()
    monkeypatch.setenv("TMPDIR", "temp")

    def requests(*command, seed):
        front = listen()
        options = "--rate=0", "-k", "generated-dry-run or explore-dry-run", "--examples=100", f"--seed={seed}"
        assert spawn(*command, front.url, *options).code == 0
        return sorted(request.raw for request in front.posts)

    by_command = requests(*COMMAND, "run", seed=7)
    assert requests(sys.executable, "-m", "pytest", "--front-url", seed=7) == by_command
    assert requests(*COMMAND, "run", seed=8) != by_command
    assert not [*Path().glob(".hypothesis"), *Path("temp").iterdir()]


def test_what_is_sent_does_not_depend_on_when_the_answers_come(start, run):
    def requests(delays):
        front = start(gateway=lambda request: asyncio.sleep(delays.random()))
        assert run(front.url, "--guarantees", "--examples", 10, "--strength", 1).code == 0
        return sorted(request.raw for request in front.posts)

    assert requests(random.Random(1)) == requests(random.Random(2))


def test_more_examples_widen_the_search(start, run):
    def objects(examples):
        front = start()
        assert run(front.url, "--examples", examples, "-k", "generated-dry-run").code == 0
        return {json.dumps(request.body.get("horde"), sort_keys=True) for request in front.posts}

    assert len(objects(60)) > len(objects(20)) + 15


def test_without_a_guard_it_says_so_and_keeps_to_the_budget(start, run):
    front = start(gateway=serves_everything)
    outcome = run(front.url, *GENERATED, *ONLY_GUARANTEES, "--clause", "options-accepted", "--max-jobs", 20)
    assert [outcome.clauses[clause] for clause in GUARANTEES] == ["fail"] * 4
    assert len(front.posts) <= 20
    assert "--spend" in outcome.cases["generated-valid-options"]["needs"]


@pytest.mark.parametrize(
    ("body", "valid"),
    [
        ({"horde": {"only": ["a"], "ignore": None, "max_kudos": 5}}, True),
        ({"horde": {"priority": 1}}, False),
        ({"horde": {"only": ["a"], "ignore": ["b"]}}, False),
        ({"horde": {"dry_run": False}}, False),
        ({"model": "a:b"}, False),
    ],
)
def test_our_openapi_document_states_the_four_guarantees(body, valid):
    schema = {"$ref": "#/components/schemas/ChatRequest", "components": openapi()["components"]}
    assert jsonschema_rs.is_valid(schema, {"model": "a", "messages": [{"role": "user"}]} | body) == valid


def test_our_openapi_document_is_valid():
    schema = schemathesis.openapi.from_dict(openapi(), config=schemathesis.Config())
    schema.validate()
    assert len(list(schema.get_all_operations())) == 2
