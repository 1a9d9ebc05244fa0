"""Every answer is evidence, and replicas may differ."""

import itertools

import pytest
from starlette.responses import JSONResponse

from horde_conformance.reference.overrides import after
from horde_conformance.reference.validation import FrontValidator

from support.fronts import COMPLETION, on_word, times
from support.harness import having, many, suite


def test_a_control_that_is_served_despite_its_cap_fails_the_caps_clause(start, check):
    front = start(gateway=times(1, on_word(b'"max_context_length": 512', JSONResponse(COMPLETION))))
    results = check(front, clause=["context-fit", "max-kudos"])
    assert (results.exit_code, having(results, "fail")) == (1, ["max-kudos[any-answer]"])
    assert not having(results, "inconclusive")
    assert next(option.honoured for option in results.options if option.name == "max_kudos") == "fail"


@pytest.mark.parametrize(
    "selection",
    [{"clause": "model-list"}, {"keyword": "dry-run-escaped"}, {"suite": "cases.yaml"}, {"guarantees": True}],
)
def test_a_violation_outside_the_selection_is_a_note(start, check, selection):
    suite()
    results = check(start("max-kudos-dropped"), **selection)
    assert (results.exit_code, "max-kudos" in [clause.id for clause in results.clauses]) == (0, False)
    assert any("Outside the selection, an answer broke max-kudos" in note for note in results.run.notes)


@pytest.mark.parametrize(
    ("selection", "code"), [({}, 1), ({"clause": "chat-served"}, 0), ({"skip_clause": "quiet"}, 0)]
)
def test_a_teams_clause_without_cases_is_selected_with_its_file(start, check, selection, code):
    suite("""
        clauses: [{id: quiet, title: Quiet, rule: It never answers., never_served: [{status: 200}]}]
        cases: [{id: a, clause: chat-served, expect: served}]
    """)
    front, options = start(), {"suite": "cases.yaml", "spend": True, "out": "reports"}
    assert check(front, **options, **selection).exit_code == code
    assert not code or check(front, **options, last_failed=True).exit_code == 1


def test_one_faulty_replica_is_named_with_the_count_of_tries(start, check):
    turn = itertools.cycle(range(10))
    front = start(after(FrontValidator, "admits", lambda known, key, *_: known or (key[0] == "k" and next(turn) == 5)))
    results = check(front, suite=many(30)[1])
    assert results.exit_code == 1
    [cause] = results.causes
    assert 1 < cause.tries.failed < cause.tries.sent == 20
    assert "replica" in cause.evidence.hint


def test_a_steady_fault_is_not_put_down_to_replicas_and_its_repeats_cost_no_job(start, check):
    front = start("unknown-key-ignored")
    results = check(front, suite=many(30)[1], concurrency=1)
    assert "replicas" not in str(results.cases)
    assert len(front.jobs) == 1
