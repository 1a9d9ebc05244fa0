"""The covering array and the search for the parts that matter, against brute force."""

import asyncio
from itertools import combinations, islice, product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from horde_conformance.contract.vocabulary import OTHER_FACTORS
from horde_conformance.search.conversation import FORMS
from horde_conformance.search.covering import CoveringArray, Goal, Space
from horde_conformance.search.factors import body_with
from horde_conformance.search.minimise import minimise
from horde_conformance.search.parts import body_parts, body_without

from support.pool import request

FACTORS = [[0, 1, 2], [3, 4], [5, 6, 7], [8, 9], [10, 11]]
NEEDS = {7: 4}
CONFLICTS = [frozenset([1, 9])]
QUICK = settings(max_examples=60, derandomize=True, deadline=None, database=None)


def array_of(goals, strength, seed, goals_shown=lambda levels: {"a"}):
    space = Space(FACTORS, NEEDS, CONFLICTS, frozenset([9, 11]), goals_shown)
    return CoveringArray(space, goals, strength, seed, candidates=2)


def is_valid(row):
    return not {1, 9} <= set(row) and (7 not in row or 4 in row)


def covered_by(rows, strength):
    return {combination for row in rows for combination in combinations(sorted(row), strength)}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("strength", [1, 2, 3])
def test_the_rows_are_valid_and_have_every_combination_that_a_valid_row_can(strength, seed):
    goal = Goal("a")
    rows = [row.levels for row in iter(array_of([goal], strength, seed).next_row, None)]
    assert all(len(row) == len(FACTORS) and is_valid(row) for row in rows)
    possible = covered_by(filter(is_valid, product(*FACTORS)), strength)
    assert covered_by(rows, strength) == possible
    assert goal.allowed == len(possible)


def test_goals_share_rows_and_count_only_those_that_show_them():
    goals = [Goal("a", anchor=9), Goal("b", anchor=11)]
    array = array_of(goals, 2, 0, lambda levels: {name for name, level in (("a", 9), ("b", 11)) if level in levels})
    rows = [row.levels for row in iter(array.next_row, None)]
    for anchor in (9, 11):
        possible = [row for row in product(*FACTORS) if is_valid(row) and anchor in row]
        assert covered_by([row for row in rows if anchor in row], 2) == covered_by(possible, 2)
    assert any({9, 11} <= row for row in rows)


def test_a_row_that_failed_has_covered_nothing_and_its_cause_is_gone_around():
    goal = Goal("a")
    array = array_of([goal], 2, 0)
    held = []
    while row := array.next_row():
        if {2, 6} <= row.levels:
            array.release(row, ["a"])
            array.forbid(frozenset([2, 6]))
        else:
            held.append(row.levels)
    assert covered_by(held, 2) == covered_by(filter(is_valid, product(*FACTORS)), 2) - {(2, 6)}


def test_the_rows_come_to_an_end_when_a_level_can_stand_beside_no_level_of_another_factor():
    goal = Goal("a", avoided=[frozenset([3, 8]), frozenset([4, 8])])
    rows = list(islice(iter(array_of([goal], 2, 0).next_row, None), 100))
    assert 0 < len(rows) < 100
    assert all(row.claims["a"] and 8 not in row.levels for row in rows)


@QUICK
@given(st.sets(st.integers(0, 29), max_size=3), st.sets(st.integers(0, 29), max_size=2))
def test_minimise_finds_just_the_needed_parts_whatever_the_guess(needed, guess):
    tries = []

    async def still_fails(kept):
        tries.append(kept)
        return set(map(str, needed)) <= kept

    found = asyncio.run(minimise([str(part) for part in range(30)], still_fails, [map(str, guess)]))
    assert sorted(found) == sorted(map(str, needed))
    assert len(tries) == len(set(tries)) <= 2 + 6 * len(needed)


def test_a_part_that_is_only_needed_by_another_is_no_condition():
    async def still_fails(kept):
        assert "tools" in kept or "tool_choice" not in kept
        return "tool_choice" in kept

    assert asyncio.run(minimise(["tools", "seed", "tool_choice"], still_fails)) == ["tool_choice"]


@QUICK
@given(st.sets(st.sampled_from(list(FORMS))))
def test_each_form_that_is_added_is_found_and_can_be_taken_out(forms):
    assert set(FORMS) < set(OTHER_FACTORS)
    forms |= {FORMS[name].needs for name in forms} - {""}
    base = request({})
    body = body_with(base, {name: True for name in FORMS if name in forms} | {"seed": 0, "horde.max_kudos": 5})
    parts = body_parts(body, base)
    assert parts.keys() == forms | {"seed", "horde.max_kudos"}
    assert body_without(body, parts, base) == base
    for name in forms - {FORMS[name].needs for name in forms} - {"messages.assistant"}:
        assert body_parts(body_without(body, [name], base), base).keys() == parts.keys() - {name}
