"""A front with more options than the ADR, or fewer."""

import json

import pytest

from horde_conformance.contract.vocabulary import Vocabulary, valid_values
from horde_conformance.reference.backend import Backend
from horde_conformance.reference.faults.refusals import overlooks, rejects
from horde_conformance.reference.overrides import after
from horde_conformance.reference.refusal import bad_request
from horde_conformance.reference.validation import FrontValidator

from support.harness import GUARANTEES, case_of, having, suite, sweep
from support.team import NEWER, HasPriority, gate_both_releases

DECLARED = "options: {priority: {enum: [low, high]}}"


def lacking(option):
    return after(FrontValidator, "admits", lambda known, key, *_: known and key != option)


@pytest.mark.seeds
def test_the_example_folder_gates_two_releases(start, cli):
    gate_both_releases(start, cli, "--examples", 0)


@pytest.mark.parametrize(
    ("fault", "failed"),
    [
        (
            rejects("horde.priority", lambda body: "high" in str(body) and body.get("stream")),
            "declared-priority[high+stream]",
        ),
        (overlooks("horde.priority"), "declared-choice-priority[no_such_choice]"),
    ],
)
def test_a_declared_option_is_checked_as_a_bundled_one_is(start, check, fault, failed):
    assert failed in having(check(start(HasPriority, fault), suite=suite(DECLARED)[1]), "fail")


def test_it_is_generated_too_and_is_no_cases_unknown_key(start, check):
    front = start(HasPriority)
    results = check(
        front, suite=["builtin:adr", suite(DECLARED)[1]], examples=3, keyword="unknown-key or valid-options"
    )
    assert results.exit_code == 0
    assert {json.dumps(r.body["horde"]["priority"]) for r in front.posts if "priority" in r.body.get("horde", {})} == {
        '"low"',
        '"high"',
    }


def test_drift_warns_and_shows_the_entry_that_ends_it(start, run):
    selection = ("-k", "option-range or declared")
    outcome = run(start(*NEWER).url, *selection)
    assert (outcome.code, outcome.having("warn")) == (0, ["options-accepted[drift]"])
    entry = outcome.cases["options-accepted[drift]"]["as_yaml"]
    assert entry == 'options:\n  "priority": {"enum": ["low", "high"]}'
    assert entry in outcome.text
    assert run(start(*NEWER).url, *selection, "--suite", "builtin:adr", *suite(entry), "--strict").code == 0


@pytest.mark.parametrize("option", sweep(Vocabulary().offered, quick=["only", "max_kudos", "trusted_workers"]))
def test_every_other_case_does_without_a_missing_option(start, check, option):
    front, few = start(lacking(option)), option not in ("max_kudos", "include_reasoning")
    selection = (
        {"keyword": "not (shaped or tools or spelling or borrowed or malformed or option-values)"} if few else {}
    )
    results = check(front, without_option=option, strict=True, **selection)
    assert results.exit_code == 0
    assert len(front.jobs) == (2 if option == "max_kudos" else 0)  # The base control, and the closing one.
    assert not [
        request
        for request in front.posts
        if f'"{option}"'.encode() in request.raw
        and b"horde" in request.raw
        and option in (request.body.get("horde") or {})
    ]
    assert (
        case_of(results, f"option[{option}{'-grow' * (option == 'context_fit')}]").reason
        == f"this front has no {option} (--without-option)"
    )
    assert case_of(results, "unknown-key-among-all").status == "pass"
    statuses = {clause.id: clause.status for clause in results.clauses}
    assert all(
        statuses[name] == "pass" for name in GUARANTEES if not (name == "only-ignore" and option in ("only", "ignore"))
    )


@pytest.mark.parametrize("option", ["include_reasoning", "max_kudos"])
def test_an_option_that_is_refused_everywhere_is_named_once(start, run, option):
    front = start(lacking(option))
    assert run(front.url, "--guarantees").text.count(f"--without-option {option}") == 1
    assert len(front.jobs) == (2 if option == "max_kudos" else 0)


@pytest.mark.parametrize(
    ("schema", "values"),
    [
        ({"type": "boolean"}, [True, False]),
        ({"type": "integer", "minimum": 2, "maximum": 9}, [2, 9]),
        ({"type": "array", "items": {"enum": ["eu"]}}, [["eu"]]),
        ({"anyOf": [{"enum": ["a"]}, {"type": "null"}], "default": None}, ["a"]),
        ({"type": "string", "pattern": "^x", "examples": ["xy"]}, ["xy"]),
    ],
)
def test_the_values_that_a_schema_gives(schema, values):
    assert valid_values(schema) == values


@pytest.mark.parametrize("option", ["only", "ignore"])
def test_a_list_that_only_the_backend_refuses_fails_where_real_workers_are_known(start, check, option):
    class RefusesList(Backend):
        def quote(self, chat, key):
            if chat.options[option]:
                raise bad_request(None, "Not supported.")
            return super().quote(chat, key)

    results = check(start(RefusesList), native=True, keyword="lists-reach-backend")
    assert having(results, "fail") == [f"lists-reach-backend[{option}]"]
