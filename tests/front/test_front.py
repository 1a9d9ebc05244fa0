"""`Front` as tables: how each kind of request reaches each kind of front, and how many jobs that costs."""

import asyncio
from dataclasses import replace

import pytest

from horde_conformance.config.settings import Settings
from horde_conformance.contract.calls import Call
from horde_conformance.contract.endpoints import FRONT
from horde_conformance.contract.vocabulary import Vocabulary
from horde_conformance.front.base_control import ValidRequests
from horde_conformance.front.budget import Priority
from horde_conformance.front.client import Client
from horde_conformance.front.front import Front
from horde_conformance.front.lacks import OptionalPart
from horde_conformance.front.limits import Purpose
from horde_conformance.front.request import SHARED, Depth, Guarding, Request
from horde_conformance.judge.exceptions import NeedsGeneration
from horde_conformance.reference.workers import ALPHA
from horde_conformance.runner.session import transport_for

from support import fronts
from support.fronts import error, on_word

BASE = {"model": ALPHA, "messages": [{"role": "user", "content": "Say hello."}], "max_tokens": 16}
VALID = ValidRequests(BASE, [BASE, BASE | {"stream": True}], ALPHA, [], True, Vocabulary())

NO_CAP = "max-kudos-dropped"
ANY_MODEL = "model-substituted"
IGNORES_KEYS = "unknown-key-ignored"


def valid(depth=Depth.FRONT, priority=Priority.OPTIONAL, **fields):
    return Request(Call.chat(FRONT, BASE | fields), Purpose.JOB, Guarding.ALWAYS, depth, priority, share=SHARED)


def invalid(guarding, key="nope"):
    call = Call.chat(FRONT, BASE | {"horde": {key: 1}})
    return Request(call, Purpose.FRONT, guarding, Depth.FRONT, Priority.REFUSAL, refused_by="unknown-key")


@pytest.fixture
def use(network):
    """Give a `Front` for the live reference to an async function, once its base control is sent."""

    def use(live, work):
        async def main():
            settings = Settings(url=live.url, rate=0)
            front = Front(Client(settings, transport_for(settings), max_jobs=30), VALID)
            await front.base_control(FRONT)
            return await work(front)

        with asyncio.Runner(loop_factory=network.runtime.new_loop) as runner:
            return runner.run(main())

    return use


async def outcome_of(front, request):
    """Return whether the request passed validation, and which guard it last went with."""
    try:
        answer = await front.send(request)
    except NeedsGeneration:
        return "skipped"
    guards = {":guard": "the colon", ".absent": "an unknown model", '"max_kudos": 1}': "the cap"}
    guard = next((name for text, name in guards.items() if text in answer.transcript.body), "no guard")
    return f"{'passed' if answer.passed_validation else 'refused'} with {guard}"


OPTION, OWN_CAP = {"slow_workers": False}, {"max_kudos": 1000}


@pytest.mark.parametrize(
    ("styles", "request_", "outcome", "jobs"),
    [
        ([], valid(horde=OPTION), "passed with the colon", 0),
        ([], valid(Depth.FIELDS, seed=1), "passed with the cap", 0),
        ([], valid(Depth.FIELDS, horde=OWN_CAP), "passed with an unknown model", 0),
        ([], valid(Depth.ALL, Priority.BASIC, horde=OWN_CAP), "skipped", 0),
        ([], valid(Depth.ALL, Priority.NEEDED, horde=OWN_CAP), "passed with no guard", 1),
        ([], invalid(Guarding.NEVER), "refused with no guard", 0),
        ([], invalid(Guarding.AFTER_A_JOB), "refused with no guard", 0),
        ([], invalid(Guarding.ALWAYS), "refused with the colon", 0),
        ([fronts.ColonFirst], valid(horde=OPTION), "passed with the cap", 0),
        ([fronts.ColonFirst], invalid(Guarding.ALWAYS), "refused with the cap", 0),
        ([fronts.OneCodeForAll], valid(Depth.FIELDS, seed=1), "passed with the cap", 0),
        ([fronts.OneCodeForAll], valid(Depth.FIELDS, horde={"only": ["nobody-1"]}), "passed with the cap", 0),
        (["colon-suffix-stripped"], valid(horde=OPTION), "passed with the cap", 0),
        (["colon-streamed"], valid(stream=True), "passed with the cap", 0),
        (["truncate-refused"], valid(horde={"context_fit": "truncate_oldest"}), "refused with the colon", 0),
        ([IGNORES_KEYS], invalid(Guarding.ALWAYS), "passed with the cap", 0),
        ([IGNORES_KEYS], invalid(Guarding.AFTER_A_JOB), "passed with no guard", 1),
        # Here the base control is a job too. So is each guard that is tried and does not hold.
        ([NO_CAP], valid(horde=OPTION), "passed with the colon", 1),
        ([NO_CAP], valid(Depth.FIELDS, seed=1), "passed with an unknown model", 1),
        ([NO_CAP, ANY_MODEL], valid(Depth.FIELDS, seed=1), "skipped", 2),
        ([NO_CAP, ANY_MODEL], valid(Depth.FIELDS, Priority.BASIC, seed=1), "passed with no guard", 3),
        ([NO_CAP, IGNORES_KEYS], invalid(Guarding.ALWAYS), "passed with an unknown model", 2),
    ],
)
def test_how_a_request_is_sent_and_what_it_costs(start, use, styles, request_, outcome, jobs):
    live = start(*styles)
    assert use(live, lambda front: outcome_of(front, request_)) == outcome
    assert len(live.jobs) == jobs


@pytest.mark.parametrize(
    ("styles", "guarding", "jobs", "skipped"),
    [
        ([IGNORES_KEYS], Guarding.AFTER_A_JOB, 1, 0),
        ([IGNORES_KEYS], Guarding.NEVER, 6, 14),
        (["unknown-key-streamed"], Guarding.AFTER_A_JOB, 0, 0),
        ([IGNORES_KEYS, NO_CAP], Guarding.AFTER_A_JOB, 3, 0),
    ],
)
def test_twenty_requests_of_one_broken_clause_cost_few_jobs(start, use, styles, guarding, jobs, skipped):
    async def send_all(front):
        return [await outcome_of(front, invalid(guarding, f"key{number}")) for number in range(20)]

    live = start(*styles)
    assert (use(live, send_all).count("skipped"), len(live.jobs)) == (skipped, jobs)


def test_a_request_that_has_been_paid_for_is_shared_whatever_its_priority(start, use):
    request = valid(Depth.ALL, Priority.NEEDED, horde=OWN_CAP)

    async def send_twice(front):
        return [await outcome_of(front, each) for each in (request, replace(request, priority=Priority.NEVER))]

    live = start()
    assert (use(live, send_twice), len(live.jobs)) == (["passed with no guard"] * 2, 1)


@pytest.mark.parametrize(
    ("fault", "depth", "afterwards"),
    [
        ("colon-model:seed", Depth.FRONT, "passed with the cap"),
        ("max-kudos:seed", Depth.FIELDS, "passed with an unknown model"),
        ("max-kudos:seed", Depth.ALL, "skipped"),
    ],
)
def test_a_guard_that_lets_a_request_through_is_not_used_again(start, use, fault, depth, afterwards):
    async def send_three(front):
        return [await outcome_of(front, valid(depth, seed=seed)) for seed in range(3)]

    live = start(fault)
    assert use(live, send_three)[1:] == [afterwards] * 2
    assert len(live.jobs) <= 1


@pytest.mark.parametrize(
    ("gateway", "accepted"),
    [
        (None, True),
        (on_word(b'"seed"', error(400, "Unsupported")), False),
        (on_word(b'"seed"', error(408, "Slow")), True),
    ],
)
def test_whether_the_front_takes_a_part(start, use, gateway, accepted):
    async def ask(front):
        return await front.accepts(OptionalPart("seed", 1, valid(Depth.FIELDS, seed=1))), front.lacks.combinations

    live = start(gateway=gateway)
    assert use(live, ask) == (accepted, [] if accepted else [{"seed": 1}])
    assert not live.jobs


@pytest.mark.parametrize(("status", "taken"), [(None, True), (307, False), (404, False), (413, False), (500, False)])
def test_a_form_is_tried_without_reaching_the_backend(start, use, status, taken):
    async def ask(front):
        return await front.may_take(OptionalPart("seed", 1, valid(seed=1)), must_know=False)

    live = start(gateway=status and on_word(b'"seed"', error(status, "No")))
    assert use(live, ask) == taken
    assert live.deployment.limits.admitted["chat"] == 1  # The base control.


def test_a_front_that_refuses_everything_for_a_while_lacks_nothing(start, use):
    outage = []

    async def ask(front):
        await front.send(valid(Depth.FIELDS, seed=2))
        outage.append(error(400, "Draining"))
        return await front.accepts(OptionalPart("seed", 1, valid(Depth.FIELDS, seed=1)))

    assert use(start(gateway=lambda request: outage[0] if outage else None), ask)
