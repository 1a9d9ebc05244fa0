"""Case files: what they mean, and how they are refused."""

import copy
import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from horde_conformance.cases.loader import Catalogue
from horde_conformance.cases.overlay import overlay
from horde_conformance.cases.select import select
from horde_conformance.cases.values import fill, literal
from horde_conformance.errors import UsageError
from horde_conformance.support.yamlfile import MAX_MEBIBYTES, YamlFile

from support.harness import PLAIN, ROOT, many, suite

HEAD = "cases:\n  - id: a\n    clause: unknown-key\n"
REFUSED = HEAD + "    expect: refused\n    "
QUICK = settings(
    derandomize=True, database=None, max_examples=100, deadline=None, suppress_health_check=list(HealthCheck)
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text("a$ {:#é\n"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("abc<", max_size=2), inner, max_size=3),
    max_leaves=12,
)
MAPPINGS = st.dictionaries(st.sampled_from("abc"), JSON)


def read(content):
    """Return the data of a YAML file with this text, or with these bytes."""
    Path("file.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
    return YamlFile(Path("file.yaml")).data


def load(text):
    """Return the catalogue of a case file with this text."""
    return Catalogue([Path(suite(text)[1])])


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("[no, on, yes, off]", ["no", "on", "yes", "off"]),
        ("12:30", "12:30"),
        ("2026-01-01", "2026-01-01"),
        ("1_000", "1_000"),
        ("=", "="),
        ("1e3", 1000.0),
        ("010", 10),
        ("[0x10, 0o10]", [16, 8]),
        ("[True, FALSE, ~, Null]", [True, False, None, None]),
        ("['1', !!str 1]", ["1", "1"]),
        ('"\\ud800"', "\ud800"),
        ("{1: a, true: b}", {"1": "a", "true": "b"}),
        ("{x: 1, <<: [{x: 2, y: 2}, {y: 3, z: 3}], z: 4}", {"x": 1, "y": 2, "z": 4}),
    ],
)
def test_values_follow_the_core_schema(text, value):
    assert repr(read(f"key: {text}")["key"]) == repr(value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_as_editors_save_it(encoding, newline):
    text = "---\n# é\na: |\n  one\n  two\nb: é  \n\n---\n"
    assert read(text.replace("\n", newline).encode(encoding)) == {"a": "one\ntwo\n", "b": "é"}


def test_a_folder_gives_its_case_files_once():
    Path("more/deep").mkdir(parents=True)
    for number, name in enumerate(["a.yml", "deep/b.YAML", "._a.yml", "c.yaml.bak"]):
        suite(PLAIN.replace("plain", f"case{number}"), f"more/{name}")
    assert list(Catalogue([Path("more"), Path("more/a.yml")]).cases) == ["case0", "case1"]


# Each anchor holds the one before it: nine times in BOMB, and one level deeper in CHAIN.
BOMB = "anchors:\n  - &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"  - &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)
CHAIN = "anchors:\n  - &a0 [x]\n" + "".join(f"  - &a{n} [*a{n - 1}]\n" for n in range(1, 2000))
AXES = ", ".join(f"k{n}: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]" for n in range(9))


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("", 1, "empty"),
        ("# nothing\n", 1, "empty"),
        ("cases: []", 1, "at least 1 item"),
        ("- id: a", 1, "expected a mapping"),
        ("case: []", 1, "did you mean 'cases'"),
        (HEAD, 2, "'expect' is missing"),
        (HEAD + "    expect: refused\n    expect: accepted", 5, "appears twice (first on line 4)"),
        (HEAD + "    expcet: refused", 4, "did you mean 'expect'"),
        (HEAD + "    expect: refuse", 4, "did you mean 'refused'"),
        (HEAD + "    expect:\n      staus: 404", 5, "did you mean 'status'"),
        (HEAD + "    expect: {reply: {id: {presnt: true}}}", 4, "did you mean 'present'"),
        (HEAD + "    expect: {}", 4, "could not fail"),
        (HEAD + "    expect: any", 2, "could not fail"),
        (HEAD + "    expect: {outcome: accepted, status: 200}", 4, "stands alone"),
        (HEAD.replace("unknown-key", "unknown-keys") + "    expect: refused", 3, "did you mean 'unknown-key'"),
        (HEAD + "    expect: refused\n    send:\n      model: $modle", 6, "did you mean '$model'"),
        (HEAD + "    expect: refused\n    send: {models: [$omit]}", 5, "'$omit'"),
        (HEAD + "    expect: refused\n    raw: x\n    send: {a: 1}", 2, "need a JSON body"),
        (HEAD + "    expect: refused\n    path: http://elsewhere", 5, "path"),
        (HEAD + "    expect: refused\n    generate: valid-options", 4, "does not fit"),
        (HEAD + "    expect: refused\n    steps: [{expect: refused}]", 2, "cannot stand beside"),
        (HEAD + "    steps: [{expect: served, unless: [{w: {}}]}]", 2, "could send nothing"),
        (HEAD + "    steps: [&s {expect: served}, {<<: *s, unless: [{}], save: {a: id}}]", 2, "beside 'unless'"),
        (HEAD + "    expect: refused\n    matrix: {stream: [true, true]}", 2, "already used"),
        (HEAD + "    expect: refused\n" + HEAD[7:] + "    expect: refused", 5, "already used at cases.yaml:2"),
        (HEAD + "    expect: refused\n    send: {a: .nan}", 5, "no number that JSON can hold"),
        (HEAD + "    expect: refused\n    send: !!python/object:os.system {}", 5, "not supported"),
        (HEAD + "    send: &a {b: *a}", 4, "no complete anchor"),
        (HEAD + "\texpect: refused", 4, "there is a tab here"),
        (HEAD.replace("id: ", "id:\xa0"), 3, "no-break space"),
        (f"```yaml\n{PLAIN}```", 1, "Markdown fence"),
        (HEAD + "    expect: {reply: {id: {type: null}}}", 4, "'type' has no value"),
        (HEAD + "    expect: {reply: {id: {present: null}}}", 4, "'present' has no value"),
        (HEAD + "    expect: {reply: {id: {not_in: []}}}", 4, "would show nothing"),
        (HEAD + "    expect: {reply: {id: {matches: '('}}}", 4, "not a regular expression"),
        (HEAD + "    expect: any\n    wire: any", 2, "could not fail"),
        (HEAD + "    expect: {outcome: refused, worker: {trusted: true}}", 4, "could not fail"),
        (HEAD + "    expect: {outcome: unserved, worker: {trusted: true}}", 4, "could not fail"),
        (HEAD + "    expect: refused\n    wire: {job: {n: 1}}", 5, "could not fail"),
        (HEAD + "    route: native\n    expect: {param: horde}", 5, "names no param"),
        (HEAD + "    expect: served\n    stop: cap", 5, "keeps the request from being served"),
        (HEAD + "    expect: accepted\n    stop: cap\n    send: {horde: {max_kudos: 9}}", 5, "cannot have their own"),
        (HEAD + "    expect: served\n    workers: {w: {count: none}}\n    send: {user: $w}", 6, "unknown value '$w'"),
        (HEAD + "    expect: served\n    workers: no-such-pool", 2, "unknown pool"),
        (HEAD + "    expect: refused\n    shapes: [streem]", 5, "did you mean 'stream'"),
        (HEAD + "    expect: refused\n    answers: [{}]", 4, "served or unserved"),
        (HEAD + "    expect: {observed: {jbos: 0}}", 4, "did you mean 'jobs'"),
        (HEAD + "    expect: refused\n    send: {user: {$repaet: a, times: 2}}", 5, "did you mean '$repeat'"),
        (HEAD + "    expect: refused\n    send: {user: {$repeat: a}}", 5, "$repeat and times"),
        (HEAD + "    expect: refused\n    send: {user: {$at: reply.id}}", 5, "$at stands in a check"),
        (HEAD + "    expect: refused\n    header: {}", 5, "did you mean 'headers'"),
        (HEAD + "    expect: refused\n    cookies: {}", 5, "choose from send"),
        (HEAD + "    expect: {reply: {'choices[0.id': 1}}", 4, "cannot read the path 'choices[0.id'"),
        (HEAD + "    expect: {reply: {'choices[].id': {exists: false}}}", 4, "cannot read the path"),
        (HEAD + "    expect: {reply: {$.id: {exists: false}}}", 4, "no leading $"),
        (HEAD + "    expect: {reply: {id: {not: {$at: ''}}}}", 4, "cannot read the path"),
        (HEAD + "    expect: refused\n    matrix: {'models[0]': [a]}", 5, "not items of a list"),
        (HEAD + "    expect: {reply: {id: {at_least: many}}}", 4, "at_least: Input should be"),
        (HEAD + "    expect: {reply: {id: {matches: '(a{1000}){1000}'}}}", 4, "more than 100,000 repeats"),
        (HEAD + "    expect: {reply: {id: {matches: 'a{99999999999}'}}}", 4, "not a regular expression"),
        (REFUSED + "parallel: {count: 65}", 5, "count: write a whole number from 2 to 64"),
        (REFUSED + "pad_to: 10MB", 5, "pad_to: write a whole number from 1 to 67108864"),
        (REFUSED + "workers: {w: {count: 0}}", 5, "count: Input should be greater"),
        (REFUSED + "send: {$repeat: {k$n: 1}, times: 2}", 5, "not in place of the request"),
        (HEAD + "    expect: {reply: {id: {$join: [a, {$at: reply.id}]}}}", 4, "cannot be joined or repeated"),
        ("clauses:\n- {id: a, title: a, rule: a, never_served: [{text: $modle}]}", 2, "did you mean '$model'"),
        (REFUSED + "matrix: {messages.0.content: [a]}", 5, "not items of a list"),
        (REFUSED + "parallel: {count: 2, at_least: 5}", 5, "could not be met"),
        (HEAD + "    expect: {reply: {/choices/0: {exists: false}}}", 4, "no leading $ or /"),
        (HEAD + "    expect: {reply: {id: {length: {at_most: x}}}}", 4, "length"),
        (HEAD + "    expect: {status: 400, observed: {status: 404}}", 4, "status is checked twice with 'is'"),
        (HEAD + "    expect: [400, 422]", 4, "write a status as {status: [400, 422]}"),
        (HEAD + "    expect: {jobs: 1}", 4, "as in observed: {jobs: ...}"),
        (HEAD + "    expect: {events: {*.id: 1}}", 4, "a * without quotes"),
        (HEAD + "    expect: {status: []}", 4, "or a list of them such as [400, 422]"),
        (HEAD + "    expect: {status: [400, '4xx']}", 4, "write a number from 100 to 599"),
        (HEAD + "    expect: {status: 4000}", 4, "write a number from 100 to 599"),
        (HEAD + "    expect: {code: []}", 4, "could not pass"),
        (HEAD + "    expect: 400", 4, "write a status as {status: 400}"),
        ("options: {dry_run: {type: boolean}}", 1, "already defined"),
        ("options:\n  priority: {type: word}", 2, "not a JSON Schema"),
        ("options:\n  priority: {type: string, pattern: ^x}", 2, "give `enum`, `type` or `examples`"),
        (HEAD + "    expect: refused\n    title:", 5, "'title' has no value"),
        (PLAIN + "---\n" + PLAIN, 4, "second YAML document"),
        pytest.param(HEAD + f"    expect: refused\n    matrix: {{{AXES}}}", 2, "1,000,000,000 cases", id="matrix"),
        pytest.param(HEAD + "    send: " + "[" * 70 + "]" * 70, 4, "64 levels", id="deep"),
        pytest.param(HEAD + "    send: " + "[" * 100_000, 4, "nest", id="endless"),
        pytest.param(CHAIN, 64, "64 levels", id="deep-by-alias"),
        pytest.param(BOMB, 8, "aliases expand", id="bomb"),
    ],
)
def test_a_bad_file_is_refused_with_its_line_and_cause(cli, text, line, cause):
    outcome = cli("run", "http://127.0.0.1:9", *suite(text))
    assert outcome.code == 2
    assert f"cases.yaml:{line}: " in outcome.text
    assert cause in outcome.text


def test_another_encoding_and_an_oversized_file_are_named():
    with pytest.raises(UsageError, match=r"file.yaml:2: .*save the file as UTF-8"):
        read("a: 1\nb: café au lait\n".encode("cp1252"))
    with pytest.raises(UsageError, match="larger than 32 MiB"):
        read(b"#" * (MAX_MEBIBYTES * 2**20 + 1))


def test_thousands_of_cases_load():
    assert len(Catalogue([Path(many(3000)[1])]).cases) == 3000


def test_ids_of_variants_and_matrix_cells():
    text = HEAD + '    expect: refused\n    variants: {x: {}}\n    matrix: {stream: [true], horde.k: [word, "1", 1]}'
    assert list(load(text).cases) == [f"a[x+stream:true+horde.k:{label}]" for label in ("word", '"1"', "1")]


@pytest.mark.parametrize(
    ("keyword", "ids"),
    [
        ("C1", ["c1"]),
        ("c1 or c2", ["c1", "c2"]),
        ("unknown-key and not (c0 or c1)", ["c2"]),
        ("cases.yaml", ["c0", "c1", "c2"]),
    ],
)
def test_keywords(keyword, ids):
    assert [case.id for case in select(Catalogue([Path(many(3)[1])]), ["unknown-key"], keyword)] == ids


def test_what_a_case_sends(start, run):
    front = start()
    text = """
        cases:
          - id: a
            clause: unknown-key
            send:
              max_tokens: $omit
              messages: [{role: user, content: "{ a { b } } ${x} $$model $5"}]
              horde: {nope: null, only: [$worker], price: $$omit}
            variants: {v: {horde: {only: [x], more: "$model!"}}}
            expect: {status: 400, reply: {error.message: "{ a { b } }"}}
    """
    outcome = run(front.url, *suite(text))
    assert front.posts[0].body == {
        "model": "koboldcpp/alpha-8b",
        "messages": [{"role": "user", "content": "{ a { b } } ${x} $model $5"}],
        "horde": {"nope": None, "only": ["x"], "price": "$omit", "more": "koboldcpp/alpha-8b!"},
    }
    assert 'error.message: expected "{ a { b } }"' in outcome.text


@QUICK
@given(JSON)
def test_json_reads_as_itself(value):
    assert repr(read(json.dumps({"key": value}))["key"]) == repr(value)


@QUICK
@given(st.integers(0, len(PLAIN)), st.integers(0, 6), st.text(":-[]{}&*!|>'\"#\n\t $<,?%a1\0", max_size=4))
def test_a_damaged_file_loads_or_names_its_line(place, cut, text):
    try:
        assert load(PLAIN[:place] + text + PLAIN[place + cut :]).cases
    except UsageError as error:
        assert str(error).split(":")[1].isdecimal()


@QUICK
@given(MAPPINGS, MAPPINGS)
def test_an_overlay_merges_mappings_replaces_the_rest_and_changes_no_argument(base, layer):
    before = copy.deepcopy((base, layer))
    merged = overlay(base, layer)
    assert (base, layer) == before
    assert overlay(merged, layer) == merged
    assert list(merged) == list(base | layer)
    for key, value in (base | layer).items():
        if isinstance(value, dict) and isinstance(base.get(key), dict):
            assert merged[key].keys() == base[key].keys() | value.keys()
        else:
            assert merged[key] == value


@QUICK
@given(JSON)
def test_a_literal_survives_filling(value):
    assert fill(literal(value), pytest.fail) == value


def test_a_shape_goes_into_the_request_and_each_control_and_plain_adds_no_label():
    text = HEAD + "    expect: refused\n    send: {horde: {a: 1}}\n    controls: [{}, {user: u}]\n"
    cases = load(text + "    shapes: {plain: {}, serial: {parallel_tool_calls: false}}").cases
    assert list(cases) == ["a", "a[serial]"]
    [step] = cases["a[serial]"].steps
    assert [body.get("parallel_tool_calls") for body in (step.body, *step.controls)] == [False] * 3
    assert ["horde" in body for body in (step.body, *step.controls)] == [True, False, False]


@pytest.mark.parametrize(
    ("keys", "needs"),
    [
        ("expect: refused", set()),
        ("expect: {status: 200}", {"spend"}),
        ("expect: {status: [200, 400]}", {"spend"}),
        ("expect: {status: [400, 422]}", set()),
        ("expect: served, given: {any_of: [{worker: {trusted: true}}], otherwise: x}", {"spend", "native"}),
        ("expect: served, wire: {worker: {trusted: true}}", {"spend", "native"}),
        ("expect: {job: {n: 1}}", {"spend", "own-workers"}),
        ("expect: {outcome: refused, observed: {jobs: 0}}", {"own-workers"}),
    ],
)
def test_needs_follow_from_the_case(keys, needs):
    assert load(f"cases: [{{id: a, clause: chat-served, {keys}}}]").cases["a"].needs == needs


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ({"$repeat": "ab", "times": 2}, "abab"),
        ([0, {"$repeat": ["$n", "x$n"], "times": 2}], [0, 0, "x0", 1, "x1"]),
        ({"$repeat": {"k$n": 1}, "times": 2}, {"k0": 1, "k1": 1}),
        ({"$join": ["a", {"$repeat": "b", "times": 2}]}, "abb"),
        ({"$repeat": {"$repeat": "ab", "times": 2}, "times": 2}, "abababab"),
        ({"$repeat": {"$repeat": ["$n"], "times": 2}, "times": 2}, [0, 1, 0, 1]),
        ({"$repeat": {"$join": ["a", "$n"]}, "times": 2}, "a0a1"),
        ({"$repeat": "$n,", "times": 3}, "0,1,2,"),
        ({"$repeat": ["a"], "times": 0}, []),
        ({"$$repeat": 1, "$ref": "#"}, {"$repeat": 1, "$ref": "#"}),
        ({"horde": {"$repeat": 1}}, {"horde": {"$repeat": 1}}),
    ],
)
def test_directives(written, value):
    assert fill(written, pytest.fail) == value


def test_an_opt_in_suite_runs_only_when_it_is_named():
    adr = set(Catalogue([ROOT / "suites"]).cases)
    front = set(Catalogue([ROOT / "suites/front"]).cases)
    assert not adr & front
    assert set(Catalogue(["builtin:adr", "builtin:front"]).cases) == adr | front
    with pytest.raises(UsageError, match="did you mean 'builtin:front'"):
        Catalogue(["builtin:frnt"])


def test_a_directive_replaces_the_one_below_it():
    joined = {"user": {"$join": ["a"]}}
    repeated = {"user": {"$repeat": "b", "times": 2}}
    assert fill(overlay(joined, repeated), pytest.fail) == {"user": "bb"}
