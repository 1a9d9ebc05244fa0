"""Each operator, with a value that meets it and one that does not."""

import pytest

from horde_conformance.cases.operators import OPERATORS, HeaderValue
from horde_conformance.cases.values import ObservedField
from horde_conformance.contract.paths import MISSING, values_at
from horde_conformance.judge.drift import unknown_options
from horde_conformance.judge.match import meets, mismatches

TABLE = [
    ("is", {"a": [True]}, {"a": [True]}, {"a": [1]}),
    ("is", None, None, MISSING),
    ("is", False, HeaderValue("false"), "false"),
    ("is", ObservedField("other"), 3, 4),
    ("is", ObservedField("absent"), ..., MISSING),
    ("not", [1], [True], [1]),
    ("in", [1, "a"], "a", True),
    ("in", [[True]], [True], [1]),
    ("not_in", ["a"], MISSING, "a"),
    ("present", True, 0, ""),
    ("exists", True, None, MISSING),
    ("type", "number", 1.5, True),
    ("type", "integer", 1, 1.0),
    ("at_least", 2, HeaderValue("2"), "2"),
    ("at_most", ObservedField("other"), 3, 3.5),
    ("sum_of", [ObservedField("other"), 1], 4, 3),
    ("has", {"a": True}, [{"a": True, "b": 2}], [{"a": 1}]),
    ("contains", "ell", "Hello", "Help"),
    ("contains", ["a", "b"], ["b", "c", "a"], ["a"]),
    ("lacks", ["a", "b"], "c", "cb"),
    ("lacks", "a", [], MISSING),
    ("matches", "^a+$", "aa", 1),
    ("matches", "^x{e}$", "x{e}", "zzz"),
    ("matches", "^/v1/{id}{2}|[{]{,1}q$", "/v1/{id}}", "/v1/id"),
    ("matches", r"^(?:a){64}-(?:b){64}-(?:c){64}\{123456\}$", f"{'a' * 64}-{'b' * 64}-{'c' * 64}{{123456}}", "a"),
    ("length", 2, "ab", 2),
    ("length", {"at_least": 1, "at_most": 2}, [0], [0, 0, 0]),
    ("keys_in", ["a", "b"], {"a": 1}, {"c": 1}),
    ("in_order", ["a", "b.c"], [{"a": 1}, {}, {"b": {"c": 1}}], [{"a": 1}, {"b": {"c": 1}}, {"a": 1}]),
    ("in_order", ["a", "b"], [{"a": 1}, {"b": 1}], [{"a": 1}]),
]


@pytest.mark.parametrize(("name", "operand", "good", "bad"), TABLE)
def test_an_operator(name, operand, good, bad):
    def holds(value):
        return meets({"x": {name: operand}}, {"other": 3} | ({} if value is MISSING else {"x": value}))

    assert good is ... or holds(good)
    assert not holds(bad)


def test_the_table_has_every_operator():
    assert {row[0] for row in TABLE} == set(OPERATORS)


@pytest.mark.parametrize(
    ("path", "values"),
    [("a.-1", [3]), ("a.*", [1, 2, 3]), ("a.1:", [2, 3]), ("a.:-2", [1]), ("a.3", [MISSING]), ("b.*.c", [MISSING])],
)
def test_a_path(path, values):
    assert values_at({"a": [1, 2, 3], "b": []}, path) == values


def test_a_mismatch_shows_both_sides_in_the_same_terms():
    assert [str(each) for each in mismatches({"a": {"length": 2}}, {"a": [1]})] == [
        "a: expected of length 2, got length 1"
    ]


def test_an_openapi_document_that_runs_in_circles_is_read():
    loop = {"$ref": "#/components/Body"}
    body = {"allOf": [loop, loop], "properties": {"horde": {"anyOf": [loop, {"properties": {"new": loop}}]}}}
    operation = {"post": {"requestBody": {"content": {"application/json": {"schema": loop}}}}}
    document = {"paths": {"/v1/chat/completions": operation}, "components": {"Body": body}}
    assert "new" in unknown_options(document, {"horde"})
    assert unknown_options([], ()) == unknown_options({"paths": {"/v1/chat/completions": 1}}, ()) == {}


def test_a_schema_whose_name_has_a_dot_is_found():
    body = {"properties": {"horde": {"properties": {"new": {}}}}}
    operation = {"post": {"requestBody": {"content": {"application/json": {"schema": {"$ref": "#/schemas/api.Body"}}}}}}
    document = {"paths": {"/v1/chat/completions": operation}, "schemas": {"api.Body": body}}
    assert unknown_options(document, ()) == {"new": {}}
