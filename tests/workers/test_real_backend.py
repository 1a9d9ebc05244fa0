"""Our workers against what upstream's backend does, and a simple one would not."""

import asyncio

import pytest

from horde_conformance.reference.registry import Registry

from support.fronts import error
from support.harness import case_of, having, sweep

pytestmark = pytest.mark.usefixtures("keys")

ROUTING = "only-honoured,ignore-honoured,trusted-workers,validated-backends,slow-workers"


@pytest.mark.parametrize("faults", [[], ["reasoning-relayed"], ["last-piece-lost"]])
def test_a_refused_progress_post_forbids_a_pass(start, check, faults):
    def refuses_posts(request):
        return error(400, "BadRequest") if request.path.endswith("/progress") else None

    front = start(*faults, empty=True, native_gateway=refuses_posts)
    results = check(front, own_workers=True, keyword="(reasoning-nowhere or reasoning-shown) and stream")
    assert results.counts == {"inconclusive": 2}


def paid_every(seconds):
    class Earning(Registry):
        def balance(self, key):
            return 20 * (asyncio.get_running_loop().time() // seconds)

    return Earning


@pytest.mark.parametrize("rate", sweep([0, 1.4], quick=[0]))
@pytest.mark.parametrize(("seconds", "times_as_long"), [(6, 2), pytest.param(3, 3, marks=pytest.mark.seeds)])
def test_income_changes_no_verdict_and_delays_the_run_within_a_bound(start, check, seconds, times_as_long, rate):
    options = {"own_workers": True, "clause": ROUTING, "rate": rate, "examples": 10}
    usual = check(start(empty=True), **options)
    earning = check(start(paid_every(seconds), empty=True), **options)
    assert earning.counts == usual.counts
    assert earning.run.seconds < times_as_long * usual.run.seconds
    faulty = check(start("trusted-at-admission", paid_every(seconds), empty=True), **options)
    assert {cause.clause for cause in faulty.causes} == {"trusted-workers"}


@pytest.mark.parametrize("first_paid_job", range(3, 10))
def test_one_payout_spoils_nothing(start, check, first_paid_job):
    """The first jobs warm the workers up, the next two check the queue's order, and then comes a marker."""

    class PaidOnce(Registry):
        def balance(self, key):
            return 20 * (len(front.jobs) >= first_paid_job)

    front = start(PaidOnce, empty=True)
    assert set(check(front, own_workers=True, keyword="trusted-routes or slow-routes").counts) == {"pass"}


def test_the_run_goes_on_without_a_worker_that_is_refused_for_its_address(start, check):
    results = check(start("unsafe-address", empty=True), own_workers=True, clause="trusted-workers,slow-workers")
    assert (results.exit_code, case_of(results, "slow-workers").status) == (0, "pass")
    assert "trusted-workers" in having(results, "skip")
    assert [note for note in results.run.notes if "UnsafeIP" in note]


def test_a_worker_in_maintenance_that_takes_a_leftover_job_is_woken(start, check):
    front = start(empty=True)
    assert check(front, own_workers=True, keyword="served-once").exit_code == 0
    leftover = front.jobs[-1]
    leftover.worker = leftover.reply = None
    assert check(front, own_workers=True, keyword="served-once").exit_code == 0
    assert leftover.reply
