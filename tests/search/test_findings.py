"""A finding says only what was observed, one bug is one finding, and its case and its command show it again."""

import asyncio
import itertools
from types import SimpleNamespace

import pytest
import yaml

from horde_conformance.reference.faults import FAULTS
from horde_conformance.search.replay import Replay

from support import findings
from support.fronts import serves_everything
from support.harness import one_case, suite, sweep

# `tox -e findings` takes every fault. These are of different kinds, and one in twelve of all is added to them.
KINDS = ["colon-trailing", "ignore-accumulates", "options-swapped", "requeued-without-filters", "nan-accepted"]
NO_CAUSE = {"values-first", "one-error-type", "grow-to-largest"}  # They give only warnings.
TWO_CAUSES = {
    "calls-null",
    "chunks-reversed",
    "disconnect-ignored",
    "filters-any-of",
    "native-dry-run-queues",
    "operation-key-forgotten",
    "tools-unbounded",
}
SAMPLE = sorted({*KINDS, *list(FAULTS)[::12]} - NO_CAUSE - TWO_CAUSES)
PAIRS = [
    ("lists-equal", "lists-long"),
    ("ignore-dropped-models", "ignore-first-five"),
    ("only-dropped-stream", "only-dropped-tools"),
    ("colon-trailing", "dry-run-null"),
]


@pytest.fixture
def with_workers(start, check, keys):
    def with_workers(*faults, **options):
        front = start(*faults, empty=True, limits=options.get("heavy", False))
        return check(front, own_workers=True, **{"examples": 10} | options)

    return with_workers


def steps_of(cause):
    [case] = yaml.safe_load(cause.evidence.as_yaml)
    return case.get("steps", [case])


@pytest.mark.parametrize("fault", sweep(SAMPLE, quick=KINDS))
def test_a_fault_gives_one_cause_whose_case_and_command_show_it_again(with_workers, fault, tmp_path):
    assert findings.shortfalls(with_workers, fault, tmp_path) == []


@pytest.mark.parametrize("pair", sweep(PAIRS, quick=PAIRS[:2]), ids="+".join)
def test_two_independent_faults_give_two_causes(with_workers, pair, tmp_path):
    assert findings.causes_of_pair(with_workers, pair, tmp_path) == 2


@pytest.mark.parametrize("options", sweep([{"guarantees": True}, {}], quick=[{"guarantees": True}]))
def test_a_lost_horde_object_is_one_bug(start, check, options):
    results = check(start("horde-stripped"), examples=10, **options)
    [cause] = results.causes
    assert (cause.problem, cause.when) == ("The `horde` object is ignored", [])


def test_three_ways_to_let_an_unknown_key_through_are_three_bugs(start, check):
    front = start("unknown-key-null", "unknown-key-any-case", "unknown-key-abbreviated")
    assert [cause.clause for cause in check(front, guarantees=True, examples=10).causes] == ["unknown-key"] * 3


def test_a_value_that_the_bug_needs_is_named(start, check):
    [cause] = check(start("colon-trailing"), guarantees=True).causes
    assert cause.request["model"].endswith(":")
    assert cause.request["model"] in cause.heading

    [cause] = check(start("lists-long"), guarantees=True).causes
    longest = max(map(len, cause.request["horde"].values()))
    assert longest > 1
    assert f"{longest} items" in cause.heading


@pytest.mark.parametrize(
    ("fault", "circumstance"),
    [
        ("ignore-accumulates", "history"),
        ("filter-sticks", "history"),
        ("options-swapped", "concurrency"),
        ("requeued-without-filters", "worker"),
    ],
)
def test_a_bug_that_needs_more_than_its_request_names_the_circumstance(with_workers, fault, circumstance):
    [cause] = with_workers(fault, **findings.selection_for(fault)).causes
    assert cause.when == [circumstance]


@pytest.mark.parametrize("fault", ["ignore-honoured:user", "max-context-length:horde.conformance"])
def test_a_bug_that_a_case_with_steps_meets_first_is_not_put_down_to_those_steps(with_workers, fault):
    [cause] = with_workers(fault, clause="options-per-request").causes
    assert cause.when == [fault.partition(":")[2]]


def test_the_case_of_a_bug_that_follows_an_earlier_request_has_that_request(with_workers):
    [cause] = with_workers("ignore-accumulates", **findings.selection_for("ignore-accumulates")).causes
    earlier, *_, failing = steps_of(cause)
    assert "ignore" in earlier["send"]["horde"]
    assert "`horde.ignore`" in cause.heading
    assert earlier["send"] != failing.get("send")


def test_a_raw_request_that_is_let_through_once_is_not_put_down_to_its_spelling(start, check):
    turns = itertools.count()

    def lets_the_first_through(request):
        return serves_everything(request) if b"typo" in request.raw and next(turns) == 0 else None

    body = '{"model": "$model", "messages": [{"role": "user", "content": "Hi"}], "horde": {"typo":  1}}'
    _, path = one_case(f"raw: '{body}', expect: refused", "unknown-key")
    [cause] = check(start(gateway=lets_the_first_through), suite=path).causes
    assert (cause.tries, cause.when, cause.evidence.hint) == ((1, 4), [], "")


def test_the_case_of_a_bug_that_comes_and_goes_is_sent_often_enough_to_fail(start, check):
    turns = itertools.count()

    def old_replica(request):
        return serves_everything(request) if b"dry_run" in request.raw and next(turns) % 3 == 1 else None

    front = start(gateway=old_replica)
    [cause] = check(front, clause="public-dry-run").causes
    _, path = suite(f"cases:\n{cause.evidence.as_yaml}")
    assert [check(front, suite=path).exit_code for _ in range(3)] == [1] * 3
    assert check(start(), suite=path).exit_code == 0


@pytest.mark.parametrize("seed", sweep(range(4), quick=[0]))
def test_a_colon_check_that_is_skipped_beside_one_field_is_shrunk_to_that_field(start, check, seed):
    results = check(start("colon-model:messages.system"), clause="colon-model", examples=10, seed=seed)
    assert [(cause.when, cause.shrunk) for cause in results.causes] == [(["messages.system"], True)]


def test_a_bug_of_requests_at_once_names_each_lost_option_and_marks_no_job_guard(with_workers):
    [cause] = with_workers("options-swapped", **findings.selection_for("options-swapped")).causes
    assert "`horde.validated_backends`" in cause.heading and "`horde.include_reasoning`" in cause.heading
    assert cause.evidence.guard == ()


def test_a_colon_id_that_gets_404_with_another_code_is_headed_by_that_code(start, check):
    [cause] = check(start("colon-code-rewritten"), clause="colon-model").causes
    assert '"404"' in cause.heading


def test_tries_end_although_only_a_late_one_makes_a_job():
    pool = SimpleNamespace(has_own_workers=True)
    replay = Replay(SimpleNamespace(target=SimpleNamespace(pool=pool)), case=None, symptom=None)
    turns = itertools.count(2)

    async def fails_every_other_time(_steps):
        turn = next(turns)
        assert turn <= 20
        replay.has_made_jobs |= turn == 6
        return turn % 2 == 1

    replay.last_step_fails = fails_every_other_time
    assert asyncio.run(replay.tries_of_steps([])) == (3, 6)
