"""However long a front takes to queue a request, own workers give no false pass and no false failure."""

import asyncio

import pytest

from horde_conformance.reference.delivery import Delivery
from horde_conformance.reference.front import Front
from horde_conformance.reference.jobs import Job
from horde_conformance.reference.queue import Queue

from support.fronts import answer_lost, times
from support.harness import case_of, having, one_case, suite, sweep

pytestmark = pytest.mark.usefixtures("keys")

POP_LATENCY = 0.05
# In steps of less than a pop's latency, so that some request is queued between any two polls of a round.
DELAYS = [*(round(step * 0.04, 2) for step in range(76)), 4, 7, 20]
QUICK_DELAYS = [0, 0.12, 0.2, 0.28, 0.36, 1.52, 7]


# The two kinds of case in which it matters who polls first, each unstreamed and streamed.
def exclusions():
    case = """id: excluded, clause: trusted-workers, shapes: [plain, stream], send: {horde: {trusted_workers: true}},
        expect: {worker: {trusted: true}}"""
    return suite(f"cases: [{{{case}}}]")[1]


PREFERENCES = "only-later-id and not (models or tools)"


def slow_to_admit(delay):
    """The front takes this long before it looks at a request."""

    class Slow(Front):
        async def chat(self, request):
            await asyncio.sleep(delay)
            return await super().chat(request)

    return Slow


def slow_to_queue(delay):
    """The front admits a request at once, and even begins its stream, but the job joins the queue only later."""

    class Slow(Queue):
        def add(self, job: Job):
            is_from_the_front = len(job.chat.options["only"] or ()) != 1
            if is_from_the_front:
                asyncio.get_running_loop().call_later(delay, super().add, job)
            else:
                super().add(job)

    return Slow


@pytest.mark.parametrize("slow", [slow_to_admit, slow_to_queue])
@pytest.mark.parametrize("delay", sweep(DELAYS, quick=QUICK_DELAYS))
def test_the_verdict_is_the_same_at_any_delay(start, check, slow, delay):
    faulty = start("trusted-at-admission", slow(delay), empty=True, latency=POP_LATENCY)
    assert check(faulty, own_workers=True, suite=exclusions()).counts == {"fail": 2}

    faultless = start(slow(delay), empty=True, latency=POP_LATENCY)
    excluded = check(faultless, own_workers=True, suite=exclusions())
    preferred = check(faultless, own_workers=True, keyword=PREFERENCES)
    assert (excluded.counts, preferred.counts) == ({"pass": 2}, {"pass": 1})
    assert excluded.run.jobs_created + preferred.run.jobs_created == len(faultless.jobs)


@pytest.mark.parametrize("delay", [0.25, 2])
def test_a_slow_front_soon_stops_costing_extra_markers(start, check, delay):
    quick = check(start(empty=True), own_workers=True, clause="trusted-workers")
    slow = check(
        start(slow_to_admit(delay), empty=True, latency=POP_LATENCY), own_workers=True, clause="trusted-workers"
    )
    assert slow.counts == quick.counts
    assert slow.run.jobs_created <= quick.run.jobs_created + 6


def test_a_worker_that_polled_too_early_and_then_took_the_job_was_not_passed_over(start, check):
    _, path = one_case("workers: {w: {}}, first: [$w], expect: {worker: {id: $w}, observed: {passed_over: []}}")
    results = check(start(slow_to_admit(0.4), empty=True), own_workers=True, suite=path)
    case = case_of(results, "a")
    [sentence] = results.exchanges[case.sent[0].exchange].workers
    assert (case.status, "was handed" in sentence) == ("pass", True)


class NewestFirst(Queue):
    def pop(self, worker):
        offered = [job for job in self.jobs.values() if job.waiting and self.router.offers(worker, job)]
        return self.hand(offered[-1], worker) if offered else None


@pytest.mark.parametrize("lost_polls", [0, 1])
def test_without_an_ordered_queue_an_exclusion_is_not_passed(start, check, lost_polls):
    def loses_a_poll_of_the_order_check(request):
        two_are_waiting = len([job for job in front.jobs if job.waiting]) == 2
        return answer_lost(front.deployment.native) if request.path.endswith("/pop") and two_are_waiting else None

    front = start(NewestFirst, empty=True, native_gateway=times(lost_polls, loses_a_poll_of_the_order_check))
    results = check(front, own_workers=True, suite=exclusions())
    assert len(having(results, "inconclusive")) == 2
    assert "in the order that they came" in results.reason


@pytest.mark.parametrize(("delay", "patience"), [(0, 3), (4, 4), (4, 10), (12, 20), (30, 20)])
def test_a_front_that_gives_up_on_a_job_that_nobody_takes_is_not_blamed(start, check, delay, patience):
    class Impatient(Delivery):
        async def wait(self, job):
            began = waiting_since.setdefault(job.id, asyncio.get_running_loop().time())
            await super().wait(job)
            if job.waiting and asyncio.get_running_loop().time() - began > patience:
                self.nobody_came(job)

    waiting_since = {}
    front = start(Impatient, slow_to_admit(delay), empty=True, latency=POP_LATENCY)
    assert check(front, own_workers=True, suite=exclusions(), timeout=100).counts == {"pass": 2}


@pytest.mark.parametrize("latency", [0, POP_LATENCY])
def test_a_job_for_nobody_is_offered_to_everyone_however_busy_the_workers_are(start, check, latency):
    results = check(
        start("trusted-at-admission", empty=True, latency=latency), own_workers=True, keyword="trusted- and wait"
    )
    assert not [name for name in having(results, "pass") if name.startswith("trusted-excludes")]
