"""The four guarantees, and the whole ADR, on fronts that are not AI Horde's own."""

import json
import re
from pathlib import Path

import pytest
from starlette.responses import JSONResponse, Response

import horde_conformance
from horde_conformance.config.sources import read_settings
from horde_conformance.reference.backend import Backend
from horde_conformance.reference.overrides import after
from horde_conformance.reference.refusal import Refusal
from horde_conformance.reference.validation import FrontValidator

from support.fronts import COMPLETION, Recording, error, on_word
from support.harness import GUARANTEES, case_of, everything_written, having, one_case, suite
from support.plain_front import MODEL, plain_front


@pytest.fixture
def plain(network):
    """Serve the plain front in memory, behind an optional gateway. Gives its URL and its state."""

    def plain(*broken, gateway=None, **style):
        app = plain_front(*broken, **style)
        return network.serve(Recording(app, gateway)), app.state

    return plain


def guarantees(url, **options):
    return horde_conformance.run(url, guarantees=True, **{"rate": 0, "examples": 0} | options)


def statuses(results):
    return {clause.id: clause.status for clause in results.clauses}


def test_one_command_says_on_one_screen_that_they_hold(plain, cli):
    url, front = plain()
    outcome = cli("run", url, "--guarantees")
    assert (outcome.code, list(outcome.clauses), front.completions) == (0, GUARANTEES, 2)
    assert re.search(r"^The four guarantees hold: \d+ passed, \d+ skipped", outcome.text, re.MULTILINE)
    assert len(outcome.text.splitlines()) <= 24
    for said_once in ("WARN", "`models`", "Outside the selection"):
        assert outcome.text.count(said_once) == 1
    for name in ("report.html", "summary.md", "badge.svg"):
        assert "The four guarantees hold" in Path("reports", name).read_text(encoding="utf-8")
    assert not re.search("partly checked|partial run|\\d warned", outcome.text + everything_written())
    assert outcome.cases["unknown-key-with-models"]["status"] == "skip"


@pytest.mark.parametrize(
    ("style", "completions"),
    [({"any_model": True}, 4), ({"colon_first": True}, 8), ({"any_model": True, "colon_first": True}, 9)],
)
@pytest.mark.seeds
def test_they_hold_within_a_few_completions_where_fewer_job_guards_work(plain, style, completions):
    url, front = plain(**style)
    results = guarantees(url, examples=5)
    assert (results.exit_code, front.completions) == (0, completions)
    assert sum("`models`" in note for note in results.run.notes) == 1


@pytest.mark.parametrize("style", [{}, {"any_model": True, "colon_first": True}])
@pytest.mark.parametrize("broken", GUARANTEES)
def test_a_broken_guarantee_fails_alone_and_the_others_are_judged(plain, broken, style):
    url, front = plain(broken, **style)
    results = guarantees(url, examples=5 if style else 0)
    assert (results.exit_code, having(results, "inconclusive")) == (1, [])
    assert statuses(results) == dict.fromkeys(GUARANTEES, "warn") | {broken: "fail"}
    assert front.completions <= 22


def test_an_error_that_quotes_a_large_request_is_judged(plain):
    _, path = suite("""
        cases:
          - {id: a, clause: option-values, pad_to: 1100000, headers: {content-type: text/plain}, expect: {status: 422}}
    """)
    assert horde_conformance.run(plain()[0], suite=path, rate=0).exit_code == 0


def test_the_same_cases_fail_at_any_concurrency_and_a_larger_budget_sends_more(plain):
    def failures(**options):
        return having(guarantees(plain("public-dry-run", any_model=True, colon_first=True)[0], **options), "fail")

    one_at_a_time = failures(concurrency=1)
    assert failures(concurrency=16) == one_at_a_time
    assert len(one_at_a_time) == 6 < len(failures(max_jobs=100))  # A fifth of the budget.


def test_a_failure_gets_its_control_even_if_that_costs_a_job(plain):
    def wrong_in_streams(request):
        is_streamed_colon = request.body.get("stream") and ":" in request.body.get("model", "")
        return error(400, "bad_model") if is_streamed_colon else None

    results = guarantees(plain(any_model=True, gateway=wrong_in_streams)[0])
    assert "colon-suffix[free+stream:true]" in having(results, "fail")


def test_spend_judges_more_and_keeps_half_of_the_budget(plain):
    url, front = plain(any_model=True, colon_first=True)
    results = guarantees(url, spend=True, examples=5)
    assert (results.exit_code, 6 < front.completions <= 20) == (0, True)
    assert len(having(results, "skip")) < len(having(guarantees(url, examples=5), "skip"))


@pytest.mark.parametrize("field", ["stream", "tools", "models"])
def test_a_field_that_the_adrs_do_not_promise_skips_there_and_nowhere_else(start, check, field):
    front = start(gateway=lambda request: error(400, "Unsupported") if request.body.get(field) else None)
    results = check(front, clause="unknown-key,options-accepted")
    assert (results.exit_code, front.jobs) == (0, [])
    assert f"option[only+{field}]" in having(results, "skip")
    assert [note for note in results.run.notes if f"`{field}`" in note]
    own = suite(f"""
        clauses: [{{id: mine, title: Mine, rule: We take it.}}]
        cases: [{{id: a, clause: mine, send: {{horde: {{slow_workers: false}}}}, shapes: [{field}], expect: accepted}}]
    """)
    assert check(front, suite=own[1]).exit_code == 3


def test_a_field_that_a_team_writes_into_its_own_request_is_expected(start, run):
    front = start(gateway=on_word(b'"stream"', error(400, "Unsupported")))
    assert run(front.url, *one_case("send: {stream: true}, expect: served"), "--spend").having("fail") == ["a"]


def test_a_front_that_ignores_models_is_not_blamed_for_a_colon_there(plain):
    def default_model(request):
        if request.method == "POST" and request.body:
            request.raw = json.dumps({"model": MODEL} | request.body).encode()

    url, front = plain(gateway=default_model)
    results = guarantees(url)
    assert (results.exit_code, front.completions) == (0, 3)
    assert "does not read the request field `models`" in case_of(results, "colon-in-models-first[alone]").reason


def test_a_guard_that_stops_working_is_not_used_again(plain):
    def strips_beside_options(request):
        if request.body.get("horde") and "model" in request.body:
            request.raw = json.dumps(request.body | {"model": request.body["model"].partition(":")[0]}).encode()

    url, front = plain(gateway=strips_beside_options)
    results = guarantees(url, examples=5)
    assert statuses(results) == dict.fromkeys(GUARANTEES, "warn") | {"colon-model": "fail"}
    assert front.completions <= 25


@pytest.mark.parametrize(
    ("word", "answer", "code"),
    [
        (b'"dry_run"', error(403, None, "dry_run is for native callers"), 0),
        (b'"max_kudos": 1}', error(403, "too_expensive", param="horde.max_kudos"), 0),
        (b'"stream": true', error(501, None, "Not implemented"), 0),
        (b'"dry_run"', error(403, None, "Forbidden"), 3),
    ],
)
def test_a_501_or_a_403_that_names_the_option_is_a_refusal(plain, word, answer, code):
    results = guarantees(plain(gateway=on_word(word, answer))[0])
    assert (results.exit_code, statuses(results)["unknown-key"]) == (code, "warn")


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ({"detail": {"code": "model_not_found"}}, 0),
        ({"detail": {"error": {"code": "model_not_found"}}}, 0),
        ({"detail": "model_not_found"}, 0),
        ({"error": "model_not_found"}, 0),
        ({"detail": "Not Found"}, 1),
    ],
)
def test_the_colons_code_may_stand_where_fastapi_puts_it(plain, run, body, code):
    url, _ = plain(gateway=on_word(b":free", JSONResponse(body, 404)))
    assert run(url, "-k", "colon-with-options").code == code


def test_a_request_that_gets_through_fails_even_in_a_shape_that_is_otherwise_refused(start, check):
    def gateway(request):
        if not request.body.get("stream"):
            return None
        return JSONResponse(COMPLETION) if b"dry_run" in request.raw else error(400, "Unsupported")

    assert statuses(check(start(gateway=gateway), guarantees=True))["public-dry-run"] == "fail"


def test_an_option_that_the_front_lacks_is_a_note_unless_a_guarantee_needs_it(start, check):
    results = check(start("option-missing"), guarantees=True, examples=5)
    assert (results.exit_code, "unknown-key-among-all" in having(results, "skip")) == (0, True)
    assert [note for note in results.run.notes if "`horde.include_reasoning`" in note]
    for option in (b'"ignore"', b'"trusted_workers"', b'"horde"'):
        assert check(start(gateway=on_word(option, error(400, "BadRequest"))), guarantees=True).exit_code == 3


def test_a_guarantee_that_is_skipped_whole_is_no_pass(start, run):
    outcome = run(start().url, "--guarantees", "--without-option", "only")
    assert (outcome.code, "guarantees hold" in outcome.text) == (3, False)
    assert "add --suite builtin:adr" in run(start().url, "--guarantees", *suite()).text


@pytest.mark.parametrize(
    ("faults", "arguments", "claim"),
    [
        ([], ["--guarantees"], "The four guarantees hold in the cases that ran"),
        (["profile-prefix"], ["--clause", ",".join([*GUARANTEES, "no-profiles"])], "The four guarantees hold in"),
        (["dry-run-null"], ["--guarantees"], None),
        ([], ["--guarantees", "--skip-clause", "colon-model"], None),
    ],
)
def test_the_claim_is_made_only_as_far_as_it_was_shown(start, run, faults, arguments, claim):
    text = run(start(*faults).url, *arguments).text + everything_written()
    assert claim in text if claim else "guarantees hold" not in text


def test_under_strict_a_difference_withdraws_the_claim(plain, run):
    outcome = run(plain()[0], "--guarantees", "--strict")
    assert (outcome.code, "guarantees hold" in outcome.text, " warned" in outcome.text) == (1, False, True)


def test_clauses_may_be_given_with_commas_and_an_id_may_have_one(start, run, cli):
    assert list(run(start().url, "--clause", "model-list, no-profiles,").clauses) == ["model-list", "no-profiles"]
    own = suite("""
        clauses: [{id: "a,b", title: Mine, rule: It is refused.}]
        cases: [{id: a, clause: "a,b", send: {n: 2}, expect: refused}]
    """)
    assert run(start().url, *own, "--clause", "a,b").code == 0
    assert re.findall(r"^(\S+): ", cli("list", "--guarantees").text, re.MULTILINE) == GUARANTEES


@pytest.mark.parametrize(
    ("file", "given", "selection"),
    [
        ('clause = "model-list"', {"guarantees": True}, (True, ())),
        ("guarantees = true", {"clause": ["model-list"]}, (False, ("model-list",))),
        ("", {"guarantees": True, "clause": ["model-list"]}, (True, ("model-list",))),
    ],
)
def test_a_selection_on_the_command_line_replaces_the_files(file, given, selection):
    Path("horde-conformance.toml").write_text(file)
    settings = read_settings(given, {})
    assert (settings.guarantees, settings.clause) == selection


def test_the_whole_adr_fails_the_plain_front_only_for_options_without_effect(plain):
    results = horde_conformance.run(plain()[0], rate=0, examples=0)
    failed = {clause for clause, status in statuses(results).items() if status == "fail"}
    assert failed == {"option-values", "lists-forwarded", "openai-guards", "max-kudos", "options-combine"}
    assert not having(results, "inconclusive")
    assert not [case for case in having(results, "fail") if "ignore" in case]


def _without_unknown_ids(body, raw):
    horde = body.get("horde")
    if isinstance(horde, dict) and isinstance(horde.get("ignore"), list) and "only" not in horde:
        horde["ignore"] = [each for each in horde["ignore"] if not str(each).endswith("dead")] or None
    return body


def test_serving_an_unknown_id_in_ignore_is_a_warning(start, check):
    front = start(after(FrontValidator, "parse", _without_unknown_ids))
    results = check(front, clause="lists-forwarded")
    assert (results.exit_code, "list-forwarded[ignore]" in having(results, "warn"), front.jobs) == (0, True, [])


def test_a_front_need_not_refuse_an_unknown_id_in_only_if_nobody_serves_it(start, check):
    class Waits(Backend):
        def quote(self, chat, key):
            if str(chat.options["only"]).endswith("dead']"):
                raise Refusal(503, "no_eligible_worker", None, "Nobody came.")
            return super().quote(chat, key)

    assert check(start(Waits), clause="lists-forwarded").exit_code == 0


def test_a_crash_where_the_rule_is_silent_is_a_warning(start, run):
    front = start(gateway=on_word(b"nope", Response("Oops", 500)))
    assert run(front.url, *one_case("send: {user: nope}, expect: any, wire: {status: 400}")).having("warn") == ["a"]


ROUTES = ("no-profiles", "no-other-routes")


def test_a_probe_of_another_route_carries_nothing_to_serve_and_still_finds_a_relay(start, check):
    front = start(gateway=lambda request: error(400, None) if request.path.startswith("/openai/v1") else None)
    results = check(front, clause=ROUTES)
    assert having(results, "fail") == ["profile-none"]
    assert "The route exists" in case_of(results, "profile-none").hint
    assert {request.raw for request in front.posts if request.path != "/v1/chat/completions"} == {b"{}"}


@pytest.mark.parametrize(
    ("path", "answer", "status"),
    [
        ("/v1/completions", error(404, "model_not_found"), "fail"),
        ("/v1/completions", error(405, None), "warn"),
        ("/v1/(completions|no-such-route)", error(400, None), "skip"),
    ],
)
def test_a_route_exists_if_it_answers_otherwise_than_a_missing_one(start, run, path, answer, status):
    front = start(gateway=lambda request: answer if re.fullmatch(path, request.path) else None)
    assert run(front.url, "-k", "route-completions").having(status) == ["route-completions"]


@pytest.mark.parametrize("choices", [[], [{"index": 0, "delta": {}, "finish_reason": ""}]])
def test_an_extra_chunk_with_empty_fields_is_a_warning(plain, run, choices):
    url, _ = plain(extra_chunk={"id": "", "object": "", "model": "", "created": 0, "choices": choices})
    outcome = run(url, "--clause", "chat-served", "--spend")
    assert (outcome.code, outcome.having("warn")) == (0, ["served-streamed"])


def test_a_422_is_summed_up_without_the_request_that_it_repeats(plain, run):
    case = run(plain()[0], *suite()).cases["plain"]
    assert case["got"] == "422: body.horde.nope: Extra inputs are not permitted"
