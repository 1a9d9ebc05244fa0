"""It never passes what it did not show, and never blames a front for what it could not judge."""

import json

import pytest
from starlette.responses import JSONResponse, RedirectResponse, Response

from horde_conformance.reference.backend import Backend
from horde_conformance.reference.faults import FAULTS
from horde_conformance.reference.front import Front
from horde_conformance.reference.overrides import around
from horde_conformance.reference.refusal import Refusal, bad_request
from horde_conformance.reference.workers import Worker

from support import fronts
from support.fronts import COMPLETION, chunk, error, html, on_post, on_word, stream
from support.harness import GUARANTEES, ONLY_GUARANTEES, one_case, suite


def test_a_default_run_creates_no_job_and_counts_its_skips(start, run):
    front = start()
    outcome = run(front.url, "--strict")
    assert outcome.code == 0
    assert not front.jobs
    assert outcome.results["run"]["requests"] == len(front.seen)
    assert outcome.clauses["trusted-workers"] == "skip"
    assert all(outcome.cases[name]["reason"] for name in outcome.having("skip"))
    assert f"{len(outcome.having('skip'))} skipped" in outcome.text


@pytest.mark.seeds
@pytest.mark.parametrize("order", [fronts.ColonFirst, fronts.ColonBeforeValues])
def test_another_order_of_checks_conforms_without_a_job(start, run, order):
    front = start(order)
    assert run(front.url, "--examples", 10, "-k", "not generated or valid-options or colon", "--strict").code == 0
    assert not front.jobs


@pytest.mark.parametrize("order", [fronts.ColonFirst, fronts.ColonBeforeValues])
def test_a_guard_that_hides_validation_passes_nothing(start, run, order):
    outcome = run(start(order, "truncate-refused").url, "--clause", "options-accepted")
    assert outcome.having("fail") == [
        f"option-default[context_fit{shape}]" for shape in ("", "+stream", "+models", "+tools")
    ]


STYLES = [fronts.Validates422, fronts.RenamesEveryCode, fronts.OneCodeForAll, fronts.LaxTyping]


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.seeds
def test_other_wire_details_are_warnings(start, run, style):
    front = start(style)
    outcome = run(front.url, "--examples", 10, "-k", "not (options.yaml and (stream or models or tools))")
    assert (outcome.code, outcome.results["verdict"]) == (0, "conformant")
    assert outcome.having("warn")
    assert not front.jobs
    assert run(front.url, "--strict", "--clause", "option-values").code == 1


@pytest.mark.parametrize("style", [None, fronts.RenamesEveryCode, fronts.OneCodeForAll])
def test_a_later_error_is_no_refusal_under_any_name(start, run, style):
    outcome = run(start("lists-combined", *filter(None, [style])).url, "--clause", "only-ignore")
    assert outcome.cases["only-with-ignore"]["status"] == "fail"
    assert "No worker has the id" in outcome.cases["only-with-ignore"]["got"]


def test_a_crash_on_a_malformed_body_is_a_warning(start, run):
    outcome = run(start(fronts.CrashesOnMalformed).url, "-k", "malformed")
    assert outcome.code == 0
    assert outcome.having("warn") == ["malformed-surrogate-key", "malformed-surrogate-value", "malformed-deep-nesting"]


def test_a_crash_on_a_well_formed_body_is_a_failure(start, run):
    front = start(gateway=on_word(b"nope", Response("Oops", 500)))
    assert run(front.url, *suite()).cases["plain"]["reason"] == "the front answered 500"


def test_an_envelope_that_breaks_the_contract_is_a_warning(start, run):
    front = start(gateway=on_word(b"nope", error(400, 400)))
    case = run(front.url, *suite()).cases["plain"]
    assert case["status"] == "warn"
    assert case["reason"].startswith("schema: error.code")


class RefusesValidRequestsLast(Backend):
    def check_cost(self, chat, quote):
        raise bad_request(None, "No.")


@pytest.mark.parametrize(
    "front", [{"gateway": on_post(error(400, "UnsupportedChatParameter"))}, {"override": RefusesValidRequestsLast}]
)
def test_a_front_that_refuses_everything_passes_nothing(start, run, front):
    outcome = run(start(*filter(None, [front.get("override")]), gateway=front.get("gateway")).url)
    assert outcome.code == 3
    assert not outcome.having("pass") + outcome.having("warn") + outcome.having("fail")
    assert "a plain, valid request is not accepted" in outcome.text


def test_a_failed_control_makes_its_case_inconclusive(start, run):
    front = start(gateway=on_word(b'"ignore"', error(400, "BadRequest")))
    case = run(front.url, "--clause", "only-ignore").cases["only-with-ignore"]
    assert case["status"] == "inconclusive"
    assert "its control was not accepted" in case["reason"]


def test_a_front_that_refuses_every_stream_passes_no_streamed_case(start, run):
    front = start(gateway=lambda request: error(400, "BadRequest") if request.body.get("stream") else None)
    outcome = run(front.url, "-k", "unknown-key-streamed")
    assert (outcome.code, outcome.having("skip")) == (3, ["unknown-key-streamed"])


def test_identical_controls_are_sent_once(start, run):
    front = start()
    run(front.url, "--clause", "unknown-key")
    assert (
        sum(request.body.get("horde") == {"trusted_workers": False} for request in front.posts) == 3
    )  # One for each shape.


@pytest.mark.parametrize(
    ("gateway", "cause"),
    [
        (lambda request: html(502), "a gateway could not reach the front"),
        (on_post(html(502)), "a gateway could not reach the front"),
        (lambda request: html(200), "sign-in page"),
        (on_post(html(200)), "sign-in page"),
        (lambda request: html(403), "access was denied"),
        (lambda request: html(404), "no model list"),
        (lambda request: html(401, {"WWW-Authenticate": "Basic realm=x"}), "a proxy before the front wants Basic"),
        (on_post(html(400, {"Server": "nginx"})), "a gateway answers with its own page"),
        (on_post(error(503, "no_eligible_worker")), "no online worker"),
        (on_post(Response("Oops", 500)), "a plain, valid request is not accepted"),
        (lambda request: RedirectResponse("/elsewhere"), "redirects to /elsewhere"),
    ],
)
def test_a_target_that_cannot_be_judged_gives_one_message(start, run, gateway, cause):
    front = start(gateway=gateway)
    outcome = run(front.url)
    assert (outcome.code, outcome.results["verdict"]) == (3, "inconclusive")
    assert outcome.text.count(cause) == outcome.text.count("Could not judge") == 1
    assert not outcome.having("pass") + outcome.having("fail")
    assert len(front.seen) < 20
    assert "/elsewhere" not in [request.path for request in front.seen]


def test_a_front_that_is_down(run, network):
    outcome = run("http://127.0.0.1:9")
    assert outcome.code == 3
    assert outcome.text.count("connection refused") == 1
    assert "curl -sS -i http://127.0.0.1:9/v1/models" in outcome.text


@pytest.mark.parametrize("selection", [[], ["--clause", "unknown-key"], ["--clause", "model-list"]])
def test_a_wrong_key_is_noticed_whatever_is_selected(start, run, monkeypatch, selection):
    monkeypatch.setenv("HORDE_API_KEY", "wrong-key")
    outcome = run(start().url, *selection)
    assert outcome.code == 3
    assert outcome.text.count("the key was rejected") == 1
    assert not outcome.having("pass")


def test_an_unknown_model_is_named(start, run):
    outcome = run(start().url, "--model", "nope")
    assert outcome.code == 3
    assert "the model nope is unknown" in outcome.text


def test_a_model_that_vanishes_is_not_blamed_on_the_front(start, run):
    class Vanishing(Backend):
        asked = 0

        def models(self, chat):
            self.asked += 1
            if self.asked > 1:
                raise Refusal(404, "UnknownChatModel", "model", "Gone.")
            return super().models(chat)

    outcome = run(start(Vanishing).url, "--clause", "context-fit")
    assert outcome.code == 3
    assert not outcome.having("fail")


def test_a_fault_of_the_harness_is_not_blamed_on_the_front(start, cli, monkeypatch):
    monkeypatch.setattr("horde_conformance.judge.schemas.difference", lambda *_: 1 / 0)
    outcome = cli("run", start().url, *suite(), crashed=True)
    assert outcome.code == 3
    assert "horde-conformance itself" in outcome.text


def test_a_run_that_skips_everything_is_no_pass(start, run):
    front = start()
    assert run(front.url, "--clause", "chat-served").code == 3
    assert not front.seen


def test_a_violation_wins_over_inconclusive(start, run):
    front = start("dry-run-public", gateway=on_word(b"priority", html(403)))
    outcome = run(front.url, *ONLY_GUARANTEES)
    assert outcome.code == 1
    assert (outcome.clauses["unknown-key"], outcome.clauses["public-dry-run"]) == ("inconclusive", "fail")


@pytest.mark.parametrize("answer", [JSONResponse(None), JSONResponse([]), error(200, "BadRequest")])
def test_a_200_is_never_a_refusal(start, run, answer):
    outcome = run(start(gateway=on_post(answer)).url)
    assert [outcome.clauses[clause] for clause in GUARANTEES] == ["fail"] * 4


@pytest.mark.parametrize("code", ["404", 404])
def test_a_rewritten_code_fails_and_shows_both(start, run, code):
    front = start(gateway=lambda request: error(404, code) if ":" in request.body.get("model", "") else None)
    outcome = run(front.url, "-k", "colon-suffix")
    assert outcome.code == 1
    assert f'expected "model_not_found", got {code!r}'.replace("'", '"') in outcome.text
    assert "replaces the error code" in outcome.text


def test_a_stripped_object_gets_its_hint(start, run):
    assert "strips the horde object" in run(start("horde-stripped").url).cases["unknown-key"]["hint"]


def test_a_refusal_as_an_event_shows_the_event(start, run):
    case = run(start("refusal-as-event").url, "-k", "streamed").cases["unknown-key-streamed"]
    assert case["status"] == "fail"
    assert "200 an error event UnsupportedChatParameter" in case["got"]


def test_a_colon_in_the_fifth_entry_is_tried_where_the_front_has_the_models(start, run):
    class ChecksThree(Front):
        def reserved(self, model, index, chat):
            return index < 3 and super().reserved(model, index, chat)

    front = start(ChecksThree)
    front.workers[:0] = [Worker(name, name) for name in ("delta", "epsilon")]
    assert run(front.url, "--clause", "colon-model").having("fail") == ["colon-in-models-later[last]"]


def test_the_best_served_model_without_a_colon_is_chosen(start, run):
    cards = [{"id": name, "x_horde": {"workers": n}} for name, n in [("a", 1), ("beta-12b", 3), ("gamma:7b", 9)]]
    front = start(gateway=lambda request: JSONResponse({"data": cards}) if request.method == "GET" else None)
    assert run(front.url, *suite()).results["run"]["model"] == "beta-12b"


def test_a_refusal_for_the_shape_is_not_taken_for_the_rules(start, run):
    keys = "send: {horde: {nope: 1}}, shapes: {serial: {parallel_tool_calls: false}}, expect: refused"
    outcome = run(start("unknown-key-ignored").url, *one_case(keys, "unknown-key"))
    assert outcome.having("inconclusive") == ["a[serial]"]


@pytest.mark.parametrize(
    ("answer", "status", "words"),
    [
        (stream(), "fail", "the stream has no chunk"),
        (stream("[DONE]"), "fail", "the stream has no chunk"),
        (stream('{"id": "1", "cho'), "fail", "no JSON object"),
        (stream(chunk({"content": "Hi"}), "[DONE]"), "fail", "before its finish chunk"),
        (JSONResponse({"result": "Hi"}), "fail", "no completion"),
        (
            Response(json.dumps(COMPLETION), media_type="text/event-stream"),
            "fail",
            "no stream (Content-Type: text/event-stream)",
        ),
        (stream(chunk({}, "stop"), media_type="application/json"), "warn", "its Content-Type is application/json"),
        (Response('error: {"message": "Out of memory"}\n\n', media_type="text/event-stream"), "fail", "Out of memory"),
        (stream(chunk({"content": "H"}), {"error": {"code": "ChatStreamDiverged"}}), "inconclusive", "workers failed"),
    ],
)
def test_a_stream_is_judged_by_what_it_is(start, run, answer, status, words):
    outcome = run(
        start(gateway=on_word(b'"stream"', answer)).url, *one_case("send: {stream: true}, expect: served"), "--spend"
    )
    case = outcome.cases["a"]
    assert (case["status"], words in case["reason"] + case["got"]) == (status, True)


def test_a_hint_needs_its_evidence(start, run):
    outcome = run(start(gateway=on_word(b":free", JSONResponse(None))).url, "-k", "colon-with-options")
    assert [(case["status"], case["hint"]) for case in outcome.cases.values()] == [("fail", "")] * 2


def test_a_gateway_that_replaces_one_error_is_named(start, run):
    page = around(
        Front,
        "refuse",
        lambda refuse, r, request: html(404, {"Server": "nginx"}) if r.status == 404 else refuse(r, request),
    )
    front = start(page)
    assert "a gateway (nginx)" in run(front.url, "-k", "colon-escaped").cases["colon-escaped"]["hint"]
    assert not front.jobs


NO_MODEL = ("--clause", "unknown-key", "--clause", "only-ignore", "--clause", "public-dry-run")


def test_without_a_model_it_judges_what_needs_none_and_names_the_way_on(start, run):
    outcome = run(start(empty=True).url, "--examples", 10)
    assert outcome.code == 3
    assert {"unknown-key", "only-with-ignore", "dry-run", "generated-dry-run"} <= set(outcome.having("pass"))
    assert not outcome.having("fail") + outcome.having("warn")
    assert outcome.clauses["colon-model"] == "inconclusive"
    assert "--own-workers" in outcome.results["reason"]
    assert run(start(empty=True).url, "-k", "dry-run-value").code == 3


@pytest.mark.parametrize("fault", ["unknown-key-ignored", "lists-combined", "dry-run-public", "horde-stripped"])
def test_without_a_model_a_violation_still_fails(start, run, fault):
    outcome = run(start(fault, empty=True).url, *NO_MODEL)
    assert (outcome.code, outcome.clauses[FAULTS[fault].clause]) == (1, "fail")


@pytest.mark.parametrize("listing", [None, {"models": []}, {"data": [{"id": "a:b"}, 7]}])
def test_a_model_list_of_another_shape_fails_its_clause(start, run, listing):
    front = start(gateway=lambda request: JSONResponse(listing) if request.method == "GET" else None)
    assert run(front.url, "--clause", "model-list").having("fail") == ["model-list-shape"]


def test_a_required_clause_may_not_be_skipped(start, run):
    front, selection = start(), ("--clause", "chat-served", "--clause", "model-list", "--require-clause", "chat-served")
    outcome = run(front.url, *selection)
    assert outcome.code == 3
    assert "--require-clause demands chat-served, but it was skipped: needs --spend" in outcome.text
    assert run(front.url, *selection, "--spend").code == 0
    assert run(front.url, "--skip-clause", "chat-served", "--require-clause", "chat-served").code == 2
