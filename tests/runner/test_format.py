"""What the case format can say, each with a front on which it holds and one on which it does not."""

import pytest
from starlette.responses import JSONResponse

from support.fronts import Validates422, chunk, error, on_word, stream
from support.harness import one_case


def test_a_header_and_a_key_go_with_their_own_request_and_not_with_its_control(start, run, monkeypatch):
    monkeypatch.setenv("HORDE_API_KEY", "the-usual-key")
    front = start()
    case = one_case("headers: {X-Mine: $model, X-Title: $omit}, key: other, send: {n: 2}, expect: refused")
    assert run(front.url, *case).code == 0
    sent = [(r.headers["authorization"], r.headers.get("x-mine"), "x-title" in r.headers) for r in front.posts]
    sent.remove(("Bearer other", "koboldcpp/alpha-8b", False))
    assert set(sent) == {("Bearer the-usual-key", None, True)}


def test_an_expected_429_is_an_answer(start, run):
    case = one_case("send: {horde: {max_kudos: 1}}, parallel: {count: 4, at_least: 2}, expect: {status: 429}")
    front = start(limits=True)
    assert run(front.url, *case, "--rate", 1).having("pass") == ["a"]
    assert run(start().url, *case).having("fail") == ["a"]


def test_every_parallel_copy_must_hold_by_default(start, run):
    case = one_case(
        "send: {model: '$model:x'}, stall: 1, parallel: {count: 6}, expect: {status: 404}, wire: {status: 503}"
    )
    assert run(start().url, *case).code == 0
    assert run(start(limits=True).url, *case).code == 1


PIECES = [
    {"index": 0, "id": "a", "type": "function", "function": {"name": "greet", "arguments": '{"wo'}},
    {"index": 1, "id": "b", "type": "function", "function": {"name": "wave", "arguments": "{}"}},
    {"index": 0, "function": {"arguments": 'rd": 1}'}},
]


@pytest.mark.parametrize(
    ("check", "status"),
    [
        ("""choices.0.message.tool_calls.0.function: {is: {name: greet, arguments: '{"word": 1}'}}""", "pass"),
        ("choices.0.message.tool_calls: {length: 2}", "pass"),
        ("choices.0.message.tool_calls: {present: false}", "fail"),
    ],
)
def test_streamed_calls_are_joined_by_their_index(start, run, check, status):
    answer = stream(*(chunk({"tool_calls": [piece]}) for piece in PIECES), chunk({}, "tool_calls"), "[DONE]")
    case = one_case(f"send: {{stream: true}}, expect: {{reply: {{{check}}}}}")
    assert run(start(gateway=on_word(b'"stream"', answer)).url, *case, "--spend").having(status) == ["a"]


@pytest.mark.parametrize(("setting", "status"), [([], "pass"), (["--deployment", "max_messages=512"], "fail")])
def test_a_deployments_setting_moves_the_boundary(start, run, setting, status):
    outcome = run(start().url, "--suite", "builtin:front", "-k", "too-many-messages", *setting)
    assert outcome.having(status) == ["too-many-messages"]


@pytest.mark.parametrize(
    ("expect", "status"),
    [
        ("reply: {'choices[0].message.content': {exists: false}}", "fail"),
        ("reply: {'choices[-1].message.role': assistant, 'choices[*].index': 0, 'choices[0:1].index': 0}", "pass"),
        ("""reply: {'choices[0]["message"][role]': assistant}""", "pass"),
        ("reply: {choices.message.content: {exists: false}}", "inconclusive"),
        ("reply: {'choices[0,1]': {exists: false}}", "inconclusive"),
        ("reply: {usage.*: {exists: false}}", "fail"),
        ("observed: {headers.Content-Type: {exists: false}}", "fail"),
        ("reply: {id: {matches: $max_messages}, choices: {in_order: [$max_messages, a]}}", "fail"),
        ("observed: {'reply[choices][0]': {exists: false}}", "fail"),
        ("reply: {choices.0.index: {not: {$at: 'reply.choices[0].index'}}}", "fail"),
    ],
)
def test_a_path_names_what_it_seems_to_name(start, run, expect, status):
    assert run(start().url, *one_case(f"expect: {{{expect}}}"), "--spend").having(status) == ["a"]


@pytest.mark.parametrize(
    ("pattern", "message", "status"),
    [
        (r"^(\w+ ?)+$", "This sentence has more than enough words to keep a backtracking search busy!", "fail"),
        (r"^(a|aa)+$", "a" * 90 + "!", "inconclusive"),
    ],
)
def test_a_pattern_that_backtracks_ends(start, run, monkeypatch, pattern, message, status):
    monkeypatch.setattr("horde_conformance.cases.patterns.SEARCH_SECONDS", 0.05)
    front = start(gateway=on_word(b"nope", error(400, "BadRequest", message)))
    case = one_case(
        f"send: {{user: nope}}, expect: {{status: 400, reply: {{error.message: {{matches: '{pattern}'}}}}}}"
    )
    assert run(front.url, *case).having(status) == ["a"]


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ("send: {messages: {$repeat: $long_history, times: 100000}}", "more than 64 MiB"),
        ("send: {user: {$repeat: $model, times: 60000000}}", "more than 64 MiB"),
        ("send: {user: {$repeat: {$repeat: a, times: 9000}, times: 9000}}", "more than 64 MiB"),
        ("send: {a: &a {$repeat: a, times: 40000000}, b: *a}", "more than 64 MiB"),
        ("send: {user: {$repeat: $n, times: 9000000}}", "more than 64 MiB"),
        ("raw: " + "$deep_array" * 2000, "more than 64 MiB"),
        ("pad_to: 67108864, parallel: {count: 64}", "more than 256 MiB"),
        ("parallel: {count: $size}", "count: this comes to 1,000,000,000 copies"),
        ("pad_to: $size", "pad_to: this comes to 1,000,000,000 bytes"),
    ],
)
def test_a_case_above_a_limit_is_not_sent(start, run, step, cause):
    front = start(gateway=lambda request: JSONResponse({"size": 10**9}) if request.path == "/size" else None)
    first = "{method: GET, path: /size, expect: {status: 200}, save: {size: size}}"
    case = run(front.url, *one_case(f"steps: [{first}, {{{step}, expect: refused}}]")).cases["a"]
    assert all(len(request.raw) < 1000 for request in front.posts)
    assert (case["status"], cause in case["reason"]) == ("inconclusive", True)


def test_a_bundled_case_that_a_deployment_setting_makes_too_large_is_skipped(start, run):
    arguments = (
        "--suite",
        "builtin:front",
        "--deployment",
        "max_text_bytes=99999999",
        "--heavy",
        "-k",
        "limits.yaml and text",
    )
    cases = run(start().url, *arguments).cases.values()
    assert {(case["status"], "more than 64 MiB" in case["reason"]) for case in cases} == {("skip", True)}


def test_the_time_limit_holds_for_all_the_values_at_a_path_together(start, run, monkeypatch):
    monkeypatch.setattr("horde_conformance.cases.patterns.SEARCH_SECONDS", 0.05)
    send = "send: {user: {$repeat: ['aaaaaaaaaaaaaaaaaaaaaa!'], times: 5000}}"
    case = one_case(f"{send}, expect: {{status: 400, observed: {{request.user.*: {{matches: '^(a|aa)+$|!'}}}}}}")
    assert run(start().url, *case).having("inconclusive") == ["a"]


UNKNOWN_KEY = "send: {horde: {nope: 1}}"


@pytest.mark.parametrize(
    ("front", "text", "status"),
    [
        ((), f"{UNKNOWN_KEY}, expect: {{status: [400, 422]}}", "pass"),
        ((Validates422,), f"{UNKNOWN_KEY}, expect: {{status: [400, 422], code: [x, validation_error]}}", "pass"),
        ((Validates422,), f"{UNKNOWN_KEY}, expect: {{status: [400, 404]}}", "fail"),
        ((), f"{UNKNOWN_KEY}, expect: {{code: [x, y]}}", "fail"),
        (("unknown-key-ignored",), f"{UNKNOWN_KEY}, expect: {{status: [400, 422]}}", "fail"),
        ((Validates422,), f"{UNKNOWN_KEY}, expect: refused, wire: {{status: [400, 404]}}", "warn"),
        ((), "send: {horde: {max_kudos: 1}}, expect: {code: [x, max_kudos_exceeded]}", "pass"),
        ((), "route: native, send: {horde: {max_kudos: 1}}, expect: {code: [x, ChatKudosCapExceeded]}", "pass"),
        ((), "key: wrong-key, send: {horde: {max_kudos: 1}}, expect: {status: [401, 403]}", "pass"),
        ((), "method: GET, path: /nowhere, expect: {status: [200, 404]}", "pass"),
        ((), "method: GET, path: /healthz, expect: {status: [200, 404]}", "pass"),
        ((), "method: GET, path: /healthz, expect: {status: [204, 404]}", "fail"),
    ],
)
def test_status_and_code_take_a_list(start, run, front, text, status):
    front = start(*front)
    outcome = run(front.url, "--native-url", front.native_url, *one_case(text, "unknown-key"))
    assert outcome.cases["a"]["status"] == status


def test_a_case_that_means_the_backends_refusal_is_told_to_name_it(start, run):
    outcome = run(start().url, *one_case("send: {horde: {max_kudos: 1}}, expect: refused", "max-kudos"))
    assert "name it: expect: {code: max_kudos_exceeded}" in outcome.text


def test_a_failure_on_another_path_is_reported_under_its_own_clause(start, run):
    outcome = run(start().url, "--spend", *one_case("path: /v1/models, expect: {status: 200}", "model-list"))
    assert [cause["clause"] for cause in outcome.results["causes"]] == ["model-list"]
