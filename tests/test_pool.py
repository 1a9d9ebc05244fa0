"""Cases that spend: what a pool can show, and what happens when it changes."""

from dataclasses import replace

import pytest
from fronts import CrashesOnMalformed
from harness import suite

from horde_conformance.engine.pool import Pool
from horde_conformance.reference.backend import Backend
from horde_conformance.reference.pool import ALPHA, BETA


def test_the_whole_suite_fits_the_budget_and_cancels_its_native_jobs(start, run):
    front = start()
    outcome = run(front.url, *front.spending)
    assert outcome.code == 0
    assert outcome.results["run"]["jobs_created"] == len(front.backend.jobs) <= 30
    native = [job for job in front.backend.jobs.values() if job.chat.options["operation_key"]]
    assert [job.cancelled for job in native] == [True]


def test_it_fits_beside_upstreams_crashes_on_malformed_bodies(start, run):
    front = start(CrashesOnMalformed)
    outcome = run(front.url, *front.spending, "--max-jobs", 28)
    assert (outcome.code, outcome.results["run"]["jobs_uncertain"]) == (0, 0)


def test_the_native_route_alone_costs_no_job(start, run):
    front = start()
    outcome = run(front.url, "--native-url", front.native_url)
    assert (outcome.code, outcome.clauses["native-vocabulary"]) == (0, "pass")
    assert not front.backend.jobs


@pytest.mark.parametrize("fault", ["native-dry-run-queues", "native-unknown-key", "operation-key-forgotten"])
def test_native_jobs_that_a_fault_creates_are_cancelled_too(start, run, fault):
    front = start(fault)
    assert run(front.url, *front.spending, "-k", "native and not only").code == 1
    assert front.backend.jobs
    assert all(job.cancelled for job in front.backend.jobs.values())


def test_a_wrong_native_url_leaves_the_front_judged(start, run):
    front = start()
    outcome = run(front.url, "--native-url", f"{front.url}/api")
    assert outcome.code == 3
    assert (outcome.clauses["unknown-key"], outcome.clauses["native-vocabulary"]) == ("pass", "inconclusive")


def test_a_uniform_pool_skips_the_filters_even_on_a_front_that_drops_them(start, run):
    front = start("trusted-dropped")
    front.backend.workers = [front.backend.workers[0]]
    outcome = run(front.url, *front.spending)
    assert outcome.code == 0
    for clause in ("trusted-workers", "validated-backends", "slow-workers", "only-honoured"):
        assert outcome.clauses[clause] == "skip"
    assert "cannot show it" in outcome.cases["trusted-workers"]["reason"]


def test_a_model_without_reasoning_or_with_a_guarantor_skips(start, run):
    front = start()
    outcome = run(front.url, *front.spending, "--model", BETA, "-k", "reasoning or conformance")
    assert (outcome.clauses["include-reasoning"], outcome.clauses["conformance"]) == ("skip", "skip")


class PrefersTheBest(Backend):
    """With a filter dropped, an unpinned request still goes to a worker that qualifies."""

    def create(self, chat, quote):
        job = super().create(chat, quote)
        job.worker = next((worker for worker in self.capable(job) if self.chosen(worker, chat)), None)
        return job


@pytest.mark.parametrize(
    ("fault", "clause"),
    [("trusted-dropped", "trusted-workers"), ("slow-dropped", "slow-workers"), ("ignore-unused", "ignore-honoured")],
)
def test_a_lucky_pick_does_not_pass(start, run, fault, clause):
    front = start(fault, PrefersTheBest)
    assert run(front.url, *front.spending, "--clause", clause).code == 1


def two_workers(front, **second):
    first = replace(front.backend.workers[0], trusted=False)
    front.backend.workers = [first, replace(first, id=front.backend.workers[1].id, **second)]


@pytest.mark.parametrize("second", [{"trusted": True}, {"bridge": "Home Bridge"}, {"speed": 1.0}, {}])
def test_a_lucky_streak_does_not_pass_only_in_a_small_pool(start, run, second):
    class Lucky(Backend):
        """Its first eight picks happen to be the named worker, wherever that one is eligible."""

        def create(self, chat, quote):
            job = super().create(chat, quote)
            eligible = [worker for worker in self.capable(job) if self.chosen(worker, chat)]
            named = len(self.jobs) <= 8
            job.worker = max(eligible, key=lambda w: (w.id in (chat.options["only"] or ())) == named, default=None)
            return job

    front = start("only-unused", Lucky)
    two_workers(front, **second)
    assert run(front.url, *front.spending, "--clause", "only-honoured").code == 1


@pytest.mark.parametrize("size", [2, 6])
@pytest.mark.parametrize("trusted", [True, False])
def test_a_uniform_pool_fits_the_budget(start, run, size, trusted):
    front = start()
    alike = replace(front.backend.workers[0], trusted=trusted)
    front.backend.workers = [replace(alike, id=worker.id) for worker in front.backend.workers[:size]]
    outcome = run(front.url, *front.spending)
    assert (outcome.code, outcome.clauses["only-honoured"]) == (0, "pass")


@pytest.mark.parametrize("listed", [True, False])
@pytest.mark.parametrize("after", [0, 1, 3, 8])
def test_a_worker_that_leaves_is_never_a_failure(start, run, after, listed):
    class Leaving(Backend):
        def chosen(self, worker, chat):
            gone = len(self.jobs) >= after and worker.id[0] in "12"
            if gone and not listed:
                self.workers = [each for each in self.workers if each.id[0] not in "12"]
            return not gone and super().chosen(worker, chat)

    front = start(Leaving)
    outcome = run(front.url, *front.spending, "-k", "workers.yaml")
    assert not outcome.having("fail")
    assert outcome.code == 3 or after > 1  # A later leaver may have served all that it was needed for.


def test_a_worker_that_joins_is_never_a_failure(start, run):
    class Joining(Backend):
        def create(self, chat, quote):
            self.workers.append(replace(self.workers[0], id=f"new-{len(self.workers)}"))
            return super().create(chat, quote)

    front = start(Joining)
    assert run(front.url, *front.spending, "-k", "ignore-everyone").having("inconclusive") == ["ignore-everyone"]


def test_a_case_that_expects_a_reply_waits_for_spend(start, run):
    front = start()
    cases = suite("cases: [{id: a, clause: chat-served, expect: {status: 200}}]")
    assert run(front.url, *cases).cases["a"]["reason"] == "needs --spend"
    assert not front.backend.jobs
    assert run(front.url, *cases, "--spend").code == 0


@pytest.mark.parametrize(
    ("model", "entry", "fact", "value"),
    [
        (ALPHA, {"performance": "4.9 tokens per second"}, "slow", True),
        ("big-70b", {"performance": "4.9 tokens per second"}, "slow", None),
        ("mix-8x7b", {"performance": "4 tokens per second"}, "slow", None),
        ("big-70b", {"performance": "2.9 tokens per second"}, "slow", True),
        (ALPHA, {"performance": "No requests fulfilled yet"}, "slow", None),
        (ALPHA, {"bridge_agent": "AI Horde Worker~fork:24:x"}, "validated", True),
        (ALPHA, {"bridge_agent": "AI Horde Worker Plus:1:x"}, "validated", False),
        (ALPHA, {"chat": {"features": {"tools": True, "images": False}}}, "features", ["tools"]),
    ],
)
def test_facts_about_a_worker(model, entry, fact, value):
    assert Pool([{"id": "w", "models": [model], **entry}], model).workers[0][fact] == value
