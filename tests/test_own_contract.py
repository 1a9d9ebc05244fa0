"""A team's own guarantees, amended rules, declared options and `never_served` checks."""

import json
from typing import Annotated, get_args

import pytest
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from horde_conformance.cases import glossary, models, patterns, values
from horde_conformance.contract.conversions import is_surely_invalid
from horde_conformance.reference.refusal import Refusal, bad_request
from horde_conformance.reference.validation import FrontValidator

from support.harness import GUARANTEES, case_of, having, suite, sweep

BOTH = ["builtin:adr", "cases.yaml"]


def own_rule(case="", keys="guarantee: true"):
    cases = f"cases: [{{id: a, clause: ours, {case}}}]" if case else ""
    suite(f"clauses: [{{id: ours, title: Ours, rule: It holds., {keys}}}]\n{cases}")


def ours_in(results):
    return next(clause for clause in (*results.clauses, *results.unchecked) if clause.id == "ours")


# Guarantees


@pytest.mark.parametrize(
    ("case", "code"),
    [
        ("send: {n: 2}, expect: refused", 0),
        ("send: {seed: 2}, expect: refused", 1),
        ("expect: served", 3),  # It needs --spend.
    ],
)
def test_a_teams_guarantee_is_run_and_required(start, check, case, code):
    own_rule(case)
    results = check(start(), suite=BOTH, guarantees=True, keyword="ours or escaped")
    assert (results.exit_code, results.run.guarantees) == (code, [*GUARANTEES, "ours"])


@pytest.mark.parametrize("keys", ["guarantee: true", "guarantee: true, never_served: [{status: 200}]"])
def test_a_guarantee_without_a_case_cannot_pass(network, cli, keys):
    own_rule(keys=keys)
    assert cli("demo", "--guarantees", "--suite", BOTH[0], "--suite", BOTH[1]).code == 2


# Amended rules


class ColonIsBadRequest(FrontValidator):
    def read(self, raw):
        chat = super().read(raw)
        if any(":" in model for model in chat.models):
            raise Refusal(400, "BadRequest", "model", "No variants here.")
        return chat


AMENDED = {
    "colon-is-400": (ColonIsBadRequest, "colon-model", "{model: '$model:free'}", "{status: 400}"),
    "colon-is-served": ("colon-suffix-stripped", "colon-model", "{model: '$model:free'}", "served"),
    "both-lists": ("lists-combined", "only-ignore", "{horde: {only: [$worker], ignore: [$other_worker]}}", "served"),
    "unknown-key": ("unknown-key-ignored", "unknown-key", "{horde: {no_such_option: 1}}", "served"),
    "dry-run": ("dry-run-public", "public-dry-run", "{horde: {dry_run: true}}", "accepted"),
}


def assert_conforms(results, skipped):
    assert (results.exit_code, having(results, "warn"), ours_in(results).coverage) == (0, [], "full")
    assert not [note for note in results.run.notes if skipped in note]


@pytest.mark.parametrize("name", AMENDED)
def test_an_amended_rule_passes_the_guarantees_without_a_job(start, check, name):
    fault, skipped, send, expect = AMENDED[name]
    own_rule(f"send: {send}, expect: {expect.replace('served', 'accepted')}")
    front = start(fault)
    assert_conforms(check(front, suite=BOTH, guarantees=True, skip_clause=skipped), skipped)
    assert front.jobs == []


@pytest.mark.parametrize("name", AMENDED)
def test_with_own_workers_nothing_is_held_against_the_skipped_rule(start, check, keys, name):
    fault, skipped, send, expect = AMENDED[name]
    own_rule(f"send: {send}, expect: {expect}")
    selection = "ours or front-refusal-queues or colon-queues or served-once"
    results = check(start(fault, empty=True), suite=BOTH, own_workers=True, skip_clause=skipped, keyword=selection)
    assert_conforms(results, skipped)
    assert {clause.coverage for clause in results.clauses} <= {"full", "partial"}
    assert not [case.id for case in results.cases if case.status == "skip" and case.applies]


def test_the_native_twin_of_a_skipped_rule_is_not_sent(start, check):
    results = check(start(), native=True, clause="native-vocabulary", skip_clause="unknown-key")
    assert (case_of(results, "unknown-key[native]").status, results.exit_code) == ("skip", 0)
    assert case_of(results, "only-with-ignore[native]").status == "pass"


def test_a_front_that_breaks_the_amended_rule_has_a_bug_of_that_rule_alone(start, check):
    own_rule("send: {model: '$model:free'}, expect: {status: 400}")
    results = check(start("colon-suffix-stripped"), suite=BOTH, skip_clause="colon-model", keyword="ours")
    [bug] = results.causes
    assert (bug.clause, "--skip-clause colon-model" in bug.command) == ("ours", True)


@pytest.mark.parametrize(
    ("faults", "status"),
    [([], "pass"), (["slow-dropped"], "skip"), (["slow-dropped", "reasoning-switch-dropped"], "fail")],
)
def test_a_case_that_sets_the_option_of_a_skipped_rule_fails_only_for_another_rule(start, check, keys, faults, status):
    front = start(*faults, empty=True)
    results = check(front, own_workers=True, skip_clause="slow-workers", keyword="all-options-hold")
    assert case_of(results, "all-options-hold[only]").status == status
    assert "slow-workers" not in [cause.clause for cause in results.causes]


def test_a_refusal_that_needs_the_option_of_a_skipped_rule_is_not_demanded(start, check, keys):
    front = start("context-fit-dropped", empty=True)
    assert check(front, own_workers=True, clause="max-context-length", skip_clause="context-fit").exit_code == 0


def test_defining_one_of_our_rules_again_names_the_way_to_amend_it(cli):
    outcome = cli("list", *suite("clauses: [{id: colon-model, title: Ours, rule: It is 400.}]"))
    assert (outcome.code, "--skip-clause colon-model" in outcome.text) == (2, True)


def test_a_rule_of_a_suite_that_is_not_loaded_names_that_suite(cli):
    outcome = cli("list", "--clause", "params.features")
    assert (outcome.code, "--suite builtin:front" in outcome.text) == (2, True)


# Declared options


class Limits(BaseModel):
    model_config = ConfigDict(extra="forbid")
    tries: Annotated[int, Field(ge=1, le=3)] = 1
    eager: bool = False


class LooseLimits(Limits):
    tries: int = 1


class Plan(BaseModel):
    limits: Limits = Limits()


class LoosePlan(BaseModel):
    limits: LooseLimits = LooseLimits()


# For each option: the type that is declared, and one that misses a part of it.
OPTIONS = {
    "least": (Annotated[int, Field(ge=1, le=600)], Annotated[int, Field(le=600)]),
    "most": (Annotated[int, Field(ge=1, le=600)], Annotated[int, Field(ge=1)]),
    "step": (Annotated[float, Field(gt=0, multiple_of=0.5)], float),
    "zone": (Annotated[str, Field(pattern="^[a-z]+$", min_length=1)], Annotated[str, Field(min_length=1)]),
    "label": (Annotated[str, Field(max_length=5)], str),
    "ports": (list[int], list),
    "limits": (Limits, LooseLimits),
    "plan": (Plan, LoosePlan),  # Its schema has `$defs`.
}


def with_options(types):
    """Return a validator that checks these options as pydantic's lax mode does, and reads null as omitted."""
    adapters = {name: TypeAdapter(each | None) for name, each in types.items()}

    class HasOptions(FrontValidator):
        def admits(self, key, value, body):
            return key in adapters or super().admits(key, value, body)

        def wrong_values(self, body):
            yield from super().wrong_values(body)
            for name in adapters.keys() & body.get("horde", {}).keys():
                try:
                    adapters[name].validate_python(body["horde"][name])
                except ValidationError:
                    yield bad_request(f"horde.{name}", "Not valid.")

    return HasOptions


@pytest.mark.parametrize("loose", sweep([[], list(OPTIONS), *([name] for name in OPTIONS)], quick=[[], list(OPTIONS)]))
def test_a_declared_option_is_checked_against_its_whole_schema(start, check, loose):
    suite(json.dumps({"options": {name: TypeAdapter(types[0]).json_schema() for name, types in OPTIONS.items()}}))
    front = start(with_options({name: types[name in loose] for name, types in OPTIONS.items()}))
    results = check(front, suite="cases.yaml", examples=3, clause="option-values")
    assert {case.id: case.status for case in results.cases} == {
        f"declared-invalid-{name}": "fail" if name in loose else "pass" for name in OPTIONS
    }
    assert (len(results.causes), front.jobs) == (len(loose), [])


@pytest.mark.parametrize(
    ("schema", "invalid", "convertible"),
    [
        ({"type": "integer", "minimum": 1, "maximum": 600}, [0, 601, "601", "a", 1.5, {}], ["5", 5.0, True, None]),
        ({"type": "boolean"}, [2, "maybe"], [0, "yes", "False"]),
        ({"type": "string", "maxLength": 2}, ["abc", 100, []], [7]),
        ({"type": "array", "items": {"type": "integer"}}, [["a"], [{}]], [["5", "5"], [None], 5]),
        ({"properties": {"a": {"type": "integer"}}, "required": ["a"]}, [{}, {"a": None}], [{"a": "1"}]),
        ({"properties": {"a": {"type": "integer"}}}, [{"a": "b"}], [{"a": None}]),
    ],
)
def test_a_value_that_a_front_may_convert_need_not_be_refused(schema, invalid, convertible):
    assert [value for value in invalid + convertible if is_surely_invalid(schema, value)] == invalid


# never_served


@pytest.mark.parametrize(
    ("checks", "status", "code"),
    [
        ("{request.model: $other_model}", "skip", 0),
        ("{request.model: $above_model}", "inconclusive", 3),
        ("{reply.choices.message: {exists: false}}", "inconclusive", 3),  # The path lacks an index.
        ("{text: {matches: choices}}", "inconclusive", 3),  # The search takes too long.
    ],
)
def test_a_never_served_that_cannot_be_checked_leaves_the_rest_of_the_run(
    start, check, monkeypatch, checks, status, code
):
    monkeypatch.setattr(patterns, "SEARCH_SECONDS", 0)

    def run(other_checks):
        suite(f"""
            clauses:
              - {{id: ours, title: Ours, rule: It holds., never_served: [{checks}]}}
              - {{id: other, title: Other, rule: It holds., never_served: [{other_checks}]}}
            cases: [{{id: a, clause: chat-served, expect: served}}]
        """)
        front = start()
        front.workers[:] = [worker for worker in front.workers if worker.model == front.workers[0].model]
        return check(front, suite="cases.yaml", spend=True)

    results = run("{status: 201}")
    assert (results.exit_code, results.run.ended_early, case_of(results, "a").status) == (code, False, "pass")
    assert (ours_in(results).status, ours_in(results).coverage) == (status, "none")
    assert having(run("{status: 200}"), "fail") == ["other[any-answer]"]


def test_last_failed_repeats_the_run_whose_never_served_was_not_judged(start, run):
    cases = suite("""
        clauses: [{id: ours, title: Ours, rule: It holds., never_served: [{request.model: $above_model}]}]
        cases: [{id: a, clause: chat-served, expect: served}]
    """)
    url = start().url
    assert run(url, *cases, "--spend").code == 3
    assert run(url, "--spend", "--last-failed").having("pass") == ["a"]


# The schema as the format's reference


def test_every_key_of_the_schema_has_a_description():
    schema = models.CaseFile.model_json_schema()
    for name, definition in {"": schema, **schema["$defs"]}.items():
        described = {name: definition, **definition["properties"]}
        assert [key for key, each in described.items() if not each.get("description")] == []


@pytest.mark.parametrize(
    ("meanings", "words"),
    [
        (glossary.OUTCOMES, get_args(models.OutcomeWord)),
        (glossary.NEEDS, get_args(models.Need)),
        (glossary.SHOWS, get_args(models.Shows)),
        (glossary.GENERATORS, get_args(models.Generator)),
        (glossary.SPELLINGS, get_args(models.Spelling)),
        (glossary.PARTS, models.OBSERVED),
        (glossary.VALUES, [f"${name}" for name in values.DISCOVERED]),
        (glossary.DIRECTIVES, values.DIRECTIVES),
    ],
)
def test_the_schema_explains_every_word(meanings, words):
    schema = json.dumps(models.CaseFile.model_json_schema())
    assert set(words) <= {key.lstrip("{").partition(":")[0] for key in meanings}
    assert all(f"`{key}`: " in schema for key in meanings)
