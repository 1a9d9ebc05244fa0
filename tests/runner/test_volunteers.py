"""Cases that spend: what a pool can show, and what happens when it changes."""

from dataclasses import replace

import pytest

from horde_conformance.reference.backend import Backend
from horde_conformance.reference.overrides import around
from horde_conformance.reference.routing import Router
from horde_conformance.reference.simulated import Simulator
from horde_conformance.reference.workers import BETA

from support.fronts import CrashesOnMalformed
from support.harness import one_case, suite, sweep


def test_the_whole_suite_fits_the_budget_and_cancels_its_native_jobs(start, run):
    front = start()
    outcome = run(front.url, *front.spending)
    assert outcome.code == 0
    assert outcome.results["run"]["jobs_created"] == len(front.jobs) <= 30
    native = [job for job in front.jobs if job.chat.options["operation_key"]]
    assert [job.cancelled for job in native] == [True]


def test_it_fits_beside_upstreams_crashes_on_malformed_bodies(start, run):
    front = start(CrashesOnMalformed)
    outcome = run(front.url, *front.spending, "--max-jobs", 28, "-k", "not option")
    assert (outcome.code, outcome.results["run"]["jobs_uncertain"]) == (0, 0)


def test_the_native_route_alone_costs_no_job(start, run):
    front = start()
    outcome = run(front.url, "--native-url", front.native_url)
    assert (outcome.code, outcome.clauses["native-vocabulary"]) == (0, "pass")
    assert not front.jobs


@pytest.mark.parametrize("fault", ["native-dry-run-queues", "native-unknown-key", "operation-key-forgotten"])
def test_native_jobs_that_a_fault_creates_are_cancelled_too(start, run, fault):
    front = start(fault)
    assert run(front.url, *front.spending, "-k", "native and not only").code == 1
    assert front.jobs
    assert all(job.cancelled for job in front.jobs)


def test_a_wrong_native_url_leaves_the_front_judged(start, run):
    front = start()
    outcome = run(front.url, "--native-url", f"{front.url}/api")
    assert outcome.code == 3
    assert (outcome.clauses["unknown-key"], outcome.clauses["native-vocabulary"]) == ("pass", "inconclusive")


def test_a_uniform_pool_skips_the_filters_even_on_a_front_that_drops_them(start, run):
    front = start("trusted-dropped")
    front.workers[:] = [front.workers[0]]
    outcome = run(front.url, *front.spending)
    assert outcome.code == 0
    for clause in ("trusted-workers", "validated-backends", "slow-workers", "only-honoured"):
        assert outcome.clauses[clause] == "skip"
    assert "cannot show it" in outcome.cases["trusted-workers"]["reason"]


def test_a_model_without_reasoning_or_with_a_guarantor_skips(start, run):
    front = start()
    outcome = run(front.url, *front.spending, "--model", BETA, "-k", "reasoning or conformance")
    assert (outcome.clauses["include-reasoning"], outcome.clauses["conformance"]) == ("skip", "skip")


def _willing(simulator, job):
    return [worker for worker in simulator.queue.registry.workers if simulator.queue.router.offers(worker, job)]


# With a filter dropped, an unpinned request still goes to a worker that qualifies.
PrefersTheBest = around(Simulator, "pick", lambda pick, job: next(iter(_willing(pick.__self__, job)), None))


@pytest.mark.parametrize(
    ("fault", "clause"),
    [("trusted-dropped", "trusted-workers"), ("slow-dropped", "slow-workers"), ("ignore-unused", "ignore-honoured")],
)
def test_a_lucky_pick_does_not_pass(start, run, fault, clause):
    front = start(fault, PrefersTheBest)
    assert run(front.url, *front.spending, "--clause", clause).code == 1


def two_workers(front, **second):
    first = replace(front.workers[0], trusted=False)
    front.workers[:] = [first, replace(first, id=front.workers[1].id, **second)]


@pytest.mark.parametrize("second", [{"trusted": True}, {"agent": "Home Bridge:1:x"}, {"speed": 1.0}, {}])
def test_a_lucky_streak_does_not_pass_only_in_a_small_pool(start, run, second):
    class Lucky(Simulator):
        """Its first eight picks happen to be the named worker, wherever that one is eligible."""

        def pick(self, job):
            named, only = len(self.queue.jobs) <= 8, job.chat.options["only"] or ()
            return max(_willing(self, job), key=lambda worker: (worker.id in only) == named, default=None)

    front = start("only-unused", Lucky)
    two_workers(front, **second)
    assert run(front.url, *front.spending, "--clause", "only-honoured").code == 1


@pytest.mark.parametrize("size", sweep([2, 6], quick=[6]))
@pytest.mark.parametrize("trusted", [True, False])
def test_a_uniform_pool_fits_the_budget(start, run, size, trusted):
    front = start()
    alike = replace(front.workers[0], trusted=trusted)
    front.workers[:] = [replace(alike, id=worker.id) for worker in front.workers[:size]]
    outcome = run(front.url, *front.spending)
    assert (outcome.code, outcome.clauses["only-honoured"]) == (0, "pass")


@pytest.mark.parametrize("listed", [True, False])
@pytest.mark.parametrize("after", [0, 1, 3, 8])
def test_a_worker_that_leaves_is_never_a_failure(start, run, after, listed):
    class Leaving(Simulator):
        def work(self, job):
            super().work(job)
            for worker in [each for each in front.workers if each.id[0] in "12" and len(front.jobs) > after]:
                worker.paused, worker.maintenance = True, not listed

    front = start(Leaving)
    outcome = run(front.url, *front.spending, "-k", "workers.yaml")
    assert not outcome.having("fail")
    assert len(outcome.having("pass")) > 5


def test_a_worker_that_joins_is_never_a_failure(start, run):
    class Joining(Backend):
        def create(self, *arguments):
            front.workers.append(replace(front.workers[0], id=f"new-{len(front.workers)}"))
            return super().create(*arguments)

    front = start(Joining)
    del front.workers[1:]
    assert run(front.url, *front.spending, "-k", "ignore-everyone").having("inconclusive") == ["ignore-everyone"]


def test_a_case_that_expects_a_reply_waits_for_spend(start, run):
    front = start()
    cases = suite("cases: [{id: a, clause: chat-served, expect: {status: 200}}]")
    assert run(front.url, *cases).cases["a"]["reason"] == "needs --spend"
    assert not front.jobs
    assert run(front.url, *cases, "--spend").code == 0


def test_six_workers_on_a_backend_that_keeps_five_ids_fail_one_case_for_each_list(start, run):
    front = start("crowded", "only-first-five", "ignore-first-five")
    outcome = run(front.url, *front.spending, "-k", "workers.yaml or availability")
    assert outcome.having("fail") == ["only-sixth", "ignore-beyond-five"]
    assert {"fail-fast", "wait-by-default"} <= set(outcome.having("pass"))


def test_a_larger_budget_buys_the_other_shapes(start, run):
    front, selection = start("trusted-dropped-tools"), ("--clause", "trusted-workers")
    small = run(front.url, *front.spending, *selection, "--max-jobs", 5)
    assert (small.code, "needs a larger --max-jobs" in str(small.cases)) == (0, True)
    assert run(front.url, *front.spending, *selection).code == 1


def test_a_pool_without_tools_skips_that_shape(start, run):
    front = start()
    for worker in front.workers:
        worker.features -= {"tools"}
    outcome = run(front.url, *front.spending, "-k", "tools and (excludes or reasoning or option)")
    assert (outcome.code, outcome.having("warn")) == (0, [])


def test_a_front_on_which_no_pin_works_is_no_skip(start, run):
    front = start(around(Router, "passes", lambda passes, worker, options: not options["only"]))
    assert run(front.url, *front.spending, "-k", "only-pins or served-streamed").having("inconclusive") == ["only-pins"]


def test_a_value_inside_where_is_filled(start, run):
    front = start()
    case = one_case(
        "workers: {w: {where: {models: {has: $model}}}}, send: {horde: {only: [$w]}}, expect: {worker: {id: $w}}"
    )
    assert run(front.url, *front.spending, *case).having("pass") == ["a"]
