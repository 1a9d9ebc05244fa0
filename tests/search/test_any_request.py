"""The four guarantees are checked in every form of request that a client can send, and on every replica."""

import re

import pytest

import horde_conformance
from horde_conformance.reference.deployment import Deployment
from horde_conformance.reference.faults import find_fault
from horde_conformance.reference.faults.refusals import rejects
from horde_conformance.reference.faults.traits import FURTHER_TRAITS
from horde_conformance.reference.overrides import after
from horde_conformance.reference.validation import FrontValidator
from horde_conformance.reference.workers import ALPHA

from support.composed import PLAIN_BREAKS, draw_for_guarantees
from support.fronts import ColonFirst, Recording, balancer, error, hang_up, html, on_word, serves_everything
from support.harness import GUARANTEES, having, suite, sweep

UNKNOWN_KEYS = {"no_such_option", "constructor"}
BOTH_SUITES = ("builtin:adr", "builtin:front")


def causes(results):
    return [(cause.clause, cause.when) for cause in results.causes]


def explore(check, front, **options):
    return check(front, **{"examples": 10} | options)


def test_every_form_is_sent_with_a_guarantee_and_makes_no_job(start, check):
    front = start("lenient")
    results = explore(check, front, keyword="explore-unknown-key")
    rows = [request.sent for request in front.posts if UNKNOWN_KEYS & (request.body.get("horde") or {}).keys()]
    assert [name for name, has_form in FURTHER_TRAITS.items() if not any(map(has_form, rows))] == []
    assert (results.exit_code, front.jobs) == (0, [])
    assert results.run.connections == len({request.scope["client"] for request in front.seen}) >= 100


DRAWN = draw_for_guarantees(12, seed=1)


@pytest.mark.parametrize("fault", sweep(DRAWN, quick=DRAWN[:2]), ids=lambda fault: fault.name)
def test_a_drawn_fault_gives_one_cause_with_its_exact_condition(start, check, fault):
    assert causes(explore(check, start(fault.name), clause=fault.clause)) == [(fault.clause, fault.when)]


FORMS_OF_HTTP = ["chunked", "pad_to", "path=query", "gzip", "headers.content-type=text", "other_model"]


@pytest.mark.parametrize("trait", sweep(FORMS_OF_HTTP, quick=FORMS_OF_HTTP[:3]))
def test_a_form_is_named_and_its_case_shows_it_again(start, check, trait):
    front = start(f"public-dry-run:{trait}")
    results = explore(check, front, keyword="explore-dry-run", strength=1)
    assert causes(results) == [("public-dry-run", [trait.partition("=")[0]])]
    _, found = suite(f"cases:\n{results.causes[0].evidence.as_yaml}")
    assert check(front, suite=found).exit_code == 1
    assert check(start("lenient"), suite=found, strict=True).exit_code == 0


def test_a_reserved_name_needs_no_exploring(start, check):
    drops_prototype = after(FrontValidator, "admits", lambda admitted, key, *_: admitted or key == "__proto__")
    assert having(check(start(drops_prototype), clause="unknown-key"), "fail") == ["unknown-key-reserved[__proto__]"]


def test_a_front_that_refuses_both_extremes_still_gets_an_ordinary_value(start, check):
    picky = rejects("temperature", when=lambda body: body.get("temperature") in (0, 2))
    results = explore(check, start(picky, "unknown-key:temperature=ordinary"), keyword="explore-unknown-key")
    assert causes(results) == [("unknown-key", ["temperature"])]
    assert "`temperature: 0`, `temperature: 2`" in results.run.notes[0]


@pytest.mark.parametrize("fault", ["first-horde-checked", "first-model-checked"])
def test_a_repeated_key_is_one_cause_and_no_job(start, check, fault):
    front = start(fault)
    results = check(front, guarantees=True)
    assert ([cause.when for cause in results.causes], front.jobs) == ([["spelling"]], [])
    assert all("second-copy" in case for case in having(results, "fail"))


def test_a_repeated_key_adds_no_cause_to_a_rule_that_is_always_broken(start, check):
    assert causes(check(start("dry-run-public"), guarantees=True)) == [("public-dry-run", [])]


def test_a_repeated_key_is_not_sent_where_the_cap_does_not_stop_it(start, check):
    front = start("max-kudos-dropped")
    results = check(front, keyword="-copy", spend=True)
    assert having(results, "skip") == [case.id for case in results.cases]
    assert not any(request.raw.count(b'"horde"') > 1 for request in front.posts)


def test_a_suffix_that_is_cut_off_the_second_copy_is_found(start, check):
    def cuts_suffix(request):
        is_repeated = request.raw.count(b'"model": "') > 1
        if is_repeated and request.body["model"] == f"{ALPHA}:free":
            return error(400, "max_kudos_exceeded")
        return None

    results = check(start(gateway=cuts_suffix), clause="colon-model")
    assert having(results, "fail") == ["colon-suffix-in-second-copy"]
    assert causes(results) == [("colon-model", ["spelling"])]


def test_a_front_that_takes_any_model_is_not_blamed_for_the_copy_that_it_reads(start, check):
    front = start(gateway=on_word(b'"no-such-model"', error(400, "max_kudos_exceeded")))
    assert having(check(front, keyword="colon-suffix-in-second-copy"), "skip") == ["colon-suffix-in-second-copy"]


def test_a_check_that_is_skipped_for_the_tested_model_alone_is_found(start, check):
    def skips_check(request):
        has_condition = request.body.get("model") == ALPHA and request.body.get("seed") is not None
        return error(400, "max_kudos_exceeded") if has_condition and b'"max_kudos"' in request.raw else None

    results = explore(check, start(gateway=skips_check), keyword="explore-dry-run")
    assert causes(results) == [("public-dry-run", ["other_model", "seed"])]


@pytest.mark.parametrize("max_bytes", sweep([2048, 6000, 8192, 10_000], quick=[6000]))
def test_a_limit_on_size_costs_few_requests_and_few_pairs(start, check, max_bytes):
    front = start(gateway=lambda request: html(413) if len(request.raw) > max_bytes else None)
    results = explore(check, front, keyword="explore-dry-run")
    [case] = results.cases
    assert (case.status, case.explored.covered > 0.95 * case.explored.allowed) == ("pass", True)
    assert len(front.seen) < 1000


def test_a_firewall_may_refuse_a_suspicious_name(start, check):
    def firewall(request):
        return html(403) if re.search(rb'"\$\w+":|constructor|__proto__', request.raw) else None

    assert explore(check, start(gateway=firewall), clause="unknown-key", strength=1).exit_code == 0


@pytest.mark.parametrize("answer", [error(415, "Unsupported"), hang_up], ids=["refuses", "hangs-up"])
def test_an_explored_case_in_a_form_that_the_front_does_not_take_shows_nothing(start, check, answer):
    front = start(gateway=lambda request: answer if "content-encoding" in request.headers else None)
    case = "{id: a, clause: public-dry-run, explore: true, gzip: true, send: {horde: {dry_run: true}}, expect: refused}"
    _, path = suite(f"cases: [{case}]")
    assert having(explore(check, front, suite=path), "inconclusive") == ["a"]


def behind_balancer(network, odd_replica, replicas, seed, **options):
    url = network.serve(balancer(Deployment().front, odd_replica, replicas, seed))
    return horde_conformance.run(url, rate=0, seed=seed, **options)


@pytest.mark.parametrize("clause", sweep(GUARANTEES, quick=["only-ignore"]))
def test_a_guarantee_that_one_replica_in_twenty_lacks_is_broken(network, clause):
    old = Deployment(*find_fault(PLAIN_BREAKS[clause]).overrides).front
    results = behind_balancer(network, old, replicas=20, seed=1, clause=clause)
    assert (results.exit_code, causes(results)) == (1, [(clause, [])])


def test_replicas_may_check_in_different_orders(network):
    results = behind_balancer(network, Deployment(ColonFirst).front, replicas=10, seed=1, clause="public-dry-run")
    assert results.exit_code == 0


def test_a_replica_that_crashes_on_both_lists_breaks_that_rule(network):
    def crashes(request):
        return error(500, "Oops") if {"only", "ignore"} <= request.body.get("horde", {}).keys() else None

    results = behind_balancer(network, Recording(Deployment().front, crashes), 3, seed=1, clause="only-ignore")
    assert (results.exit_code, causes(results)) == (1, [("only-ignore", [])])


def test_a_replica_that_crashes_on_everything_breaks_no_rule(network):
    down = Recording(Deployment().front, lambda request: error(500, "Oops") if request.method == "POST" else None)
    results = behind_balancer(network, down, 3, seed=1, clause="only-ignore")
    assert results.exit_code != 1


@pytest.mark.parametrize("options", [{"guarantees": True}, {"suite": BOTH_SUITES}], ids=["guarantees", "both-suites"])
def test_on_a_front_that_serves_everything_every_job_is_small(start, check, options):
    front = start(gateway=serves_everything)
    explore(check, front, max_jobs=5000, **options)
    chats = [request for request in front.posts if b'"messages"' in request.raw]
    assert len(chats) > 100
    assert [request.headers["x-conformance-case"] for request in chats if not is_small(request)] == []


def is_small(request):
    limits = [request.body.get(name) for name in ("max_tokens", "max_completion_tokens")]
    is_limited_raw_text = not request.body and b'"max_tokens": 16,' in request.raw
    has_small_limit = is_limited_raw_text or any(limit in range(1, 513) for limit in limits)
    fetches_url = b'"url": "http' in request.raw
    return has_small_limit and len(str(request.body.get("messages"))) < 8000 and not fetches_url
