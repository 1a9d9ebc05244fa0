"""Fronts that have not copied upstream's words, and backends that are as awkward as upstream's."""

import asyncio
import json
from dataclasses import replace

import pytest
from starlette.responses import JSONResponse, Response

from horde_conformance.judge.reasoning import reasoning_beside
from horde_conformance.reference import delivery
from horde_conformance.reference.backend import Backend
from horde_conformance.reference.delivery import Delivery
from horde_conformance.reference.faults import FAULTS
from horde_conformance.reference.front import Front
from horde_conformance.reference.overrides import after, around, edited
from horde_conformance.reference.refusal import Refusal
from horde_conformance.reference.replies import Replies
from horde_conformance.reference.rules import json_is_asked_for

from support.fronts import error, html, on_word, times
from support.harness import case_of, having, one_case, partly_in_ci, sweep
from support.renamed import VOCABULARIES, renamed

pytestmark = pytest.mark.usefixtures("keys")

MODES = {"default": {}, "spend": {"spend": True}, "own-workers": {"own_workers": True}}
ADR_FAULTS = [name for name, fault in FAULTS.items() if "." not in fault.clause]
EXCEPTIONS = {
    ("cap-only-at-one", "default"),  # Without the native route, only upstream's `kudos_estimate` tells a price.
    ("seventh-options-lost", "spend"),  # It strikes by the count of requests, so a few jobs find it only by chance.
}


@pytest.fixture
def run_in(start, check):
    def run_in(mode, *overrides, gateway=None, **options):
        return check(start(*overrides, gateway=gateway, empty=mode == "own-workers"), **MODES[mode], **options)

    return run_in


def statuses(results):
    return {clause.id: clause.status for clause in results.clauses}


@pytest.mark.parametrize("words", sweep(VOCABULARIES, quick=["own-codes"]))
@pytest.mark.parametrize("mode", MODES)
def test_the_sound_reference_conforms_in_any_words(run_in, mode, words):
    results = run_in(mode, renamed(words), examples=0 if words == "own-codes" else 10)
    assert (results.exit_code, having(results, "inconclusive")) == (0, [])
    if mode != "default":
        assert {case.reason for case in results.cases if case.status == "skip" and "routes" in case.id} <= {
            "needs --own-workers",
            "own workers explore this rule instead",
        }


QUICK_FAULTS = ["fail-fast-dropped", "trusted-served-late"]
OTHER_FAULTS = [name for name in ADR_FAULTS if name not in QUICK_FAULTS]


@pytest.mark.parametrize("name", [*QUICK_FAULTS, *partly_in_ci(OTHER_FAULTS, in_ci=OTHER_FAULTS[::2])])
def test_renaming_changes_no_exit_code_under_a_fault(run_in, name):
    """The vocabularies take turns, and each fault is run in every mode."""
    for turn, mode in enumerate(MODES, ADR_FAULTS.index(name)):
        words = list(VOCABULARIES)[turn % len(VOCABULARIES)]
        options = {"clause": FAULTS[name].clause, "examples": 10 * (mode == "own-workers"), "exit_first": True}
        usual = run_in(mode, name, **options).exit_code
        assert run_in(mode, renamed(words), name, **options).exit_code == usual or (name, mode) in EXCEPTIONS


@pytest.mark.seeds
@pytest.mark.parametrize(
    ("mode", "variation"),
    [
        ("default", "sound"),
        ("own-workers", "own-codes"),
        *(pytest.param("own-workers", each, marks=pytest.mark.long) for each in ("sound", "poor", "fail-fast-dropped")),
    ],
)
def test_each_clause_has_the_same_status_alone_as_in_a_whole_run(run_in, mode, variation):
    overrides = {"sound": [], "own-codes": [renamed("own-codes")]}.get(variation, [variation])
    whole = statuses(run_in(mode, *overrides, examples=10))
    alone = {clause: statuses(run_in(mode, *overrides, examples=10, clause=clause))[clause] for clause in whole}
    assert alone == whole


# Waiting, by the clock.


class NeverFailsFast(Backend):
    def check_servable(self, job):
        super().check_servable(replace(job, chat=job.chat.with_options({"availability_mode": "wait"})))


def _one_code_for_both_modes(refuse, refusal, request):
    is_fail_fast = refusal.code == "queue_unavailable"
    return refuse(replace(refusal, code="no_eligible_worker", param=None) if is_fail_fast else refusal, request)


def _slow_fail_fast(seconds):
    class Slow(Delivery):
        async def deliver(self, job, request):
            if job.chat.options["availability_mode"] == "fail_fast" and not self.queue.eligible(job):
                await asyncio.sleep(seconds)
            return await super().deliver(job, request)

    return Slow


@pytest.mark.parametrize("mode", ["spend", "own-workers"])
@pytest.mark.parametrize(
    ("overrides", "patience", "failed"),
    [
        ([around(Front, "refuse", _one_code_for_both_modes), _slow_fail_fast(0.05)], 12, []),
        ([_slow_fail_fast(2)], 20, []),
        ([_slow_fail_fast(1)], 2, []),
        ([_slow_fail_fast(12)], 12, ["fail-fast"]),
        ([_slow_fail_fast(12)], 20, ["fail-fast"]),
        ([renamed("own-codes"), NeverFailsFast], 12, ["fail-fast"]),
        ([renamed("all-4xx"), "fail-fast-by-default"], 12, ["wait-by-default"]),
        ([], 0.01, ["wait-by-default"]),
    ],
)
def test_fail_fast_is_judged_by_the_clock(run_in, monkeypatch, mode, overrides, patience, failed):
    monkeypatch.setattr(delivery, "PATIENCE", patience)
    results = run_in(mode, *overrides, clause="availability-mode", keyword="not (shaped or stated)")
    assert (having(results, "fail"), having(results, "inconclusive")) == (failed, [])


def test_one_hiccup_is_no_wait(run_in, monkeypatch):
    async def hiccup(request):
        options = request.body.get("horde", {})
        if "ignore" in options and "availability_mode" not in options:
            await asyncio.sleep(0.15)

    monkeypatch.setattr(delivery, "PATIENCE", 0.01)
    assert having(run_in("spend", gateway=hiccup, keyword="wait-by-default"), "fail") == ["wait-by-default"]


def test_a_front_may_wait_for_ever(run_in):
    never_gives_up = around(Delivery, "nobody_came", lambda original, job: None)
    assert run_in("own-workers", never_gives_up, clause="availability-mode").exit_code == 0
    assert case_of(run_in("spend", never_gives_up, clause="availability-mode"), "fail-fast").status == "pass"
    results = run_in("own-workers", never_gives_up, NeverFailsFast, clause="availability-mode", keyword="not shaped")
    assert having(results, "fail") == ["fail-fast"]


@pytest.mark.parametrize("words", [[], [renamed("own-codes")]])
def test_a_poor_account_is_not_blamed_on_the_front(run_in, words):
    results = run_in(
        "own-workers", *words, "poor", clause="availability-mode,slow-workers,options-combine", examples=10
    )
    assert (results.exit_code, "funded key" in case_of(results, "all-options-hold[only]").reason) == (0, True)


# Errors that only look like "no worker".


def test_an_outage_in_own_words_is_not_taken_for_a_lack_of_workers(start, check):
    def is_down_from_the_first_exclusion(request):
        went_down.append(bool(any(went_down) or request.body.get("horde", {}).get("ignore")))
        return error(503, "backend_down") if went_down[-1] else None

    went_down = []
    front = start(empty=True, gateway=is_down_from_the_first_exclusion)
    results = check(front, own_workers=True, keyword="ignore-everyone")
    assert (results.exit_code, having(results, "pass")) == (3, [])


def test_a_passing_error_in_own_words_does_not_hide_a_lost_filter(run_in):
    overloaded = times(2, lambda request: error(503, "overloaded") if b'"ignore"' in request.raw else None)
    results = run_in("own-workers", "ignore-unused", gateway=overloaded, keyword="ignore-everyone")
    assert having(results, "fail") == ["ignore-everyone"]


@pytest.mark.parametrize("word", [b'"horde": null', b'"max_kudos": null'])
def test_a_refusal_is_not_taken_for_a_lack_of_workers_because_the_cap_replaces_its_cause(run_in, word):
    results = run_in("own-workers", gateway=on_word(word, error(400, "no_nulls")), keyword="unset-is-default")
    assert (results.exit_code, len(having(results, "skip"))) == (0, 1)


@pytest.mark.parametrize("words", VOCABULARIES)
def test_no_worker_for_a_request_that_got_past_the_front_is_no_refusal(start, check, words):
    """The front takes `only` with `ignore` if both name the same worker. Nobody may serve that."""
    front = start(renamed(words), "lists-equal")
    results = check(front, spend=True, keyword="only-with-ignore-lists")
    assert having(results, "fail") == ["only-with-ignore-lists[same-id]"]
    assert len(front.jobs) == results.run.jobs_created + results.run.jobs_uncertain


def test_a_slow_refusal_in_own_words_is_still_a_refusal(start, check):
    async def slow_to_refuse(request):
        await asyncio.sleep(2 * ({"only", "ignore"} <= set(request.body.get("horde", {}))))

    front = start(renamed("all-4xx"), gateway=slow_to_refuse)
    results = check(front, spend=True, keyword="only-with-ignore-lists")
    assert (results.exit_code, set(results.counts), front.jobs) == (0, {"warn"}, [])


def test_one_code_for_all_of_the_backends_refusals_is_enough(run_in):
    def one_code(refuse, refusal, request):
        is_from_backend = "rc" in refusal.metadata
        return refuse(Refusal(400, "backend_refused", None, refusal.message) if is_from_backend else refusal, request)

    assert run_in("own-workers", around(Front, "refuse", one_code), keyword="not routing.yaml").exit_code == 0


@pytest.mark.parametrize(("status", "options"), [(403, {}), (409, {}), (409, {"without_option": "max_kudos"})])
def test_jobs_behind_a_4xx_count_against_the_budget(start, check, status, options):
    def no_worker(refuse, refusal, request):
        is_unserved = refusal.status == 503
        return refuse(Refusal(status, "nobody", None, "No.", {"retry_after": 9}) if is_unserved else refusal, request)

    front = start(around(Front, "refuse", no_worker))
    results = check(front, spend=True, clause="availability-mode", **options)
    assert (results.exit_code, case_of(results, "fail-fast").status) == (0, "warn")
    assert len(front.jobs) == results.run.jobs_created + results.run.jobs_uncertain


def test_a_cap_that_does_not_speak_of_kudos_costs_one_job(start, check):
    def too_dear(refuse, refusal, request):
        return refuse(Refusal(402, "too_dear", None, "No.") if "kudos" in refusal.code else refusal, request)

    front = start(around(Front, "refuse", too_dear))
    results = check(front, clause="context-fit,unknown-key")
    assert (results.exit_code, len(front.jobs)) == (0, 1)
    assert {"fit-reject-does-not-grow", "unknown-key-in-second-copy"} <= {
        *having(results, "pass"),
        *having(results, "warn"),
    }


def test_a_rule_that_the_front_leaves_to_the_backend_keeps_within_its_rate(start, check):
    class ChecksJsonGuard(Backend):
        def check_workers(self, chat):
            for refusal in json_is_asked_for(chat.body):
                raise refusal
            super().check_workers(chat)

    front = start("guards-ignored", ChecksJsonGuard, limits=True)
    results = check(front, clause="openai-guards", rate=1.4, examples=10)
    assert (results.exit_code, front.deployment.limits.refusals) == (0, {})


# A job that is over.


class IgnoresFaults(Delivery):
    async def wait(self, job):
        try:
            await super().wait(job)
        except Refusal:
            await asyncio.Event().wait()


def test_a_front_that_hangs_after_its_job_has_faulted_fails_within_seconds(run_in, network):
    results = run_in("own-workers", IgnoresFaults, keyword="failed-job-stays-failed")
    assert (results.exit_code, having(results, "fail")) == (1, ["failed-job-stays-failed"])
    assert network.now < 45


@pytest.mark.parametrize("seconds", [15, 25])
def test_a_front_that_is_slow_to_notice_a_reply_is_not_said_to_hang(run_in, seconds):
    class LooksNowAndThen(Delivery):
        async def wait(self, job):
            await asyncio.sleep(seconds)
            await super().wait(job)

    assert run_in("own-workers", LooksNowAndThen, keyword="served-once or failed-job-stays").exit_code == 0


# Extension fields.


def _without_x_horde(completion, job):
    return completion if job.chat.body.get("stream") else edited(completion, "x_horde")


WITHOUT_X_HORDE = after(Replies, "completion", _without_x_horde)


@pytest.mark.parametrize(("faults", "status"), [([], "warn"), (["truncation-unrecorded"], "fail")])
def test_the_record_of_a_truncation_is_read_at_the_backend(run_in, faults, status):
    results = run_in("own-workers", WITHOUT_X_HORDE, *faults, clause="truncation-recorded")
    assert statuses(results) == {"truncation-recorded": status}


@pytest.mark.parametrize(("faults", "status"), [([], "skip"), (["trusted-dropped"], "fail")])
def test_a_reply_that_names_no_volunteer_shows_only_that_somebody_served(run_in, faults, status):
    assert (
        case_of(run_in("spend", WITHOUT_X_HORDE, *faults, clause="trusted-workers"), "trusted-workers").status == status
    )


@pytest.mark.parametrize(
    ("fields", "reasoning"),
    [
        ({"thinking": "Hm."}, "Hm."),
        ({"reasoning_content": "", "notes": [{"text": "A greeting is due."}]}, "A greeting is due."),
        ({"worker_name": "Big Bob", "refusal": "I will not do that."}, ""),
    ],
)
def test_reasoning_is_found_in_any_added_field(fields, reasoning):
    assert reasoning_beside({"choices": [{"message": {"content": "Here is my reply.", **fields}}]}) == reasoning


# Gateways.


def test_a_refusal_that_the_rule_leaves_open_needs_its_field_to_be_taken(start, check):
    front = start(gateway=lambda request: error(400, "no_model") if "models" in request.body else None)
    assert case_of(check(front, clause="lists-forwarded"), "list-forwarded-shaped[ignore+models]").status == "skip"


@pytest.mark.parametrize("answer", [Response(), html(200), JSONResponse({"status": "ok"})])
def test_a_gateway_that_answers_any_path_breaks_no_rule(start, check, answer):
    known_paths = ("/v1/chat/completions", "/v1/models")
    front = start(gateway=lambda request: None if request.path in known_paths else answer)
    results = check(front, clause="no-profiles,no-other-routes,model-list")
    assert statuses(results) == {"model-list": "pass", "no-profiles": "skip", "no-other-routes": "skip"}
    assert "gateway" in case_of(results, "route-completions").reason


@pytest.mark.parametrize("words", [[], [renamed("all-4xx")]])
@pytest.mark.parametrize("dropped", [{"models"}, {"models", "horde"}])
def test_a_gateway_that_puts_its_own_model_in_place_of_models_is_not_blamed_for_a_colon(start, check, words, dropped):
    def gateway(request):
        if request.body and not dropped.isdisjoint(request.body):
            kept = {key: value for key, value in request.body.items() if key not in dropped}
            request.raw = json.dumps({"model": "gpt-3.5-turbo"} | kept).encode()

    results = check(start(*words, gateway=gateway), clause="colon-model")
    assert (having(results, "fail"), case_of(results, "colon-in-models-first[alone]").status) == ([], "skip")


@pytest.mark.parametrize("answer", [Response("Oops", 500), error(502, "backend_down")])
@pytest.mark.parametrize("options", [{"model": "beta-12b"}, {"own_workers": True}])
def test_a_run_that_knows_its_model_needs_no_list(start, check, answer, options):
    front = start(gateway=lambda request: answer if request.path == "/v1/models" else None)
    assert check(front, clause="only-ignore", **options).exit_code == 0


def test_a_bare_array_is_no_model_list(run_in):
    results = run_in("default", after(Front, "model_list", lambda listing: listing["data"]))
    assert {clause for clause, status in statuses(results).items() if status == "fail"} == {"model-list"}
    assert not having(results, "inconclusive")


def test_a_403_for_a_key_that_was_accepted_names_the_rate(start, check):
    front = start(gateway=lambda request: html(403) if len(front.seen) > 100 else None)
    results = check(front)
    reasons = {results.reason, *(case.reason for case in results.cases if case.status == "inconclusive")}
    assert results.exit_code == 3
    assert all("--max-rate" in reason and "check the key" not in reason for reason in reasons)


def test_a_403_with_retry_after_is_waited_out(start, check):
    front = start(gateway=times(2, lambda request: html(403, {"Retry-After": "1"}) if b"nope" in request.raw else None))
    assert check(front, suite=one_case("send: {horde: {nope: 1}}, expect: refused")[1]).counts == {"pass": 1}
