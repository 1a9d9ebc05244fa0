"""The harness against the reference: faultless, with each named fault, and under each condition."""

import pytest

from horde_conformance.cases.loader import Catalogue
from horde_conformance.contract.vocabulary import Vocabulary
from horde_conformance.reference.conditions import CONDITIONS, flaky
from horde_conformance.reference.faults import FAULTS

from support.harness import RELEASED, having, sweep

BOTH = ("builtin:adr", "builtin:front")
HEAVY = ("errors.rate-limit", "limits.body", "limits.inflight")
# These differ from upstream's source, and from no document. They are warnings.
IN_SOURCE_ONLY = {name for name, fault in FAULTS.items() if fault.clause in ("errors.type", "errors.order")}
IN_SOURCE_ONLY.add("grow-to-largest")


def test_the_demo_passes_every_released_case(cli, network):
    outcome = cli("demo", "--strict")
    assert outcome.code == 0
    assert set(RELEASED["cases"]) <= set(outcome.having("pass"))
    options = outcome.results["options"]
    assert {option["name"] for option in options if option["accepted"] == "pass"} == set(Vocabulary().offered)
    assert {option["honoured"] for option in options if option["clause"] != "options-accepted"} == {"pass"}


@pytest.mark.seeds
def test_with_own_workers_it_passes_both_suites(cli, network):
    outcome = cli("demo", "--own-workers", "--suite", BOTH[0], "--suite", BOTH[1], "--heavy", "--strict")
    assert outcome.code == 0
    skipped = [name for name in outcome.having("skip") if "explore this rule" not in outcome.cases[name]["reason"]]
    assert skipped == ["explore-trusted-workers-unserved", "conformance"]  # They need a poorer pool.


@pytest.mark.seeds
def test_with_own_workers_it_passes_the_front_suite(start, check, keys):
    results = check(start(empty=True), own_workers=True, suite="builtin:front", strict=True)
    assert results.exit_code == 0


def test_the_front_suite_creates_no_job_unasked(start, check):
    front = start(limits=True)
    assert check(front, suite="builtin:front", native=True, rate=1.4, strict=True).exit_code == 0
    assert not (front.jobs or front.deployment.limits.refusals)


def test_each_clause_has_cases_and_a_fault_or_says_why_not():
    catalogue = Catalogue(BOTH)
    testable = {clause.id for clause in catalogue.clauses.values() if not clause.unobservable}
    assert {case.clause for case in catalogue.cases.values()} == testable
    assert {fault.clause for fault in FAULTS.values()} == testable
    assert list(catalogue.suite_of.values()).count("builtin:front") == 89


def catch(start, check, name, *conditions):
    clause = FAULTS[name].clause
    heavy, explores = clause in HEAVY, "." not in clause  # The front suite has a written case for each of its faults.
    front = start(name, *conditions, empty=True, limits=heavy)
    options = {"heavy": heavy, "rate": 1.4 * heavy, "examples": 10 * explores, "strict": name in IN_SOURCE_ONLY}
    results = check(front, own_workers=True, suite=BOTH, clause=clause, exit_first=True, **options)
    assert {each.id: each.status for each in results.clauses}[clause] == ("warn" if name in IN_SOURCE_ONLY else "fail")
    assert results.exit_code == 1
    assert len(front.jobs) <= results.run.max_jobs
    assert not any(account.suspicion for account in front.deployment.registry.accounts.values())


# One for each clause of the ADRs, and one for each group of the front's clauses, such as `stream.*`.
QUICK_FAULTS = {fault.clause.partition(".")[0]: name for name, fault in FAULTS.items()}.values()


@pytest.mark.parametrize("name", sweep(FAULTS, quick=QUICK_FAULTS))
def test_a_fault_fails_its_own_clause(start, check, keys, name):
    catch(start, check, name)


@pytest.mark.parametrize("name", RELEASED["faults"])
def test_a_released_fault_is_caught_on_volunteers_too(start, check, name):
    front = start(name)
    results = check(front, spend=True, clause=RELEASED["faults"][name], examples=10, exit_first=True)
    assert RELEASED["faults"][name] in [clause.id for clause in results.clauses if clause.status == "fail"]
    assert len(front.jobs) <= 30


# What a condition may keep from being judged on volunteers. Under any other the run is conformant.
HINDERING = {"busy": "queue", "flaky": "budget", "losing-workers": "", "failing-workers": "workers failed"}


@pytest.mark.parametrize("name", sweep(CONDITIONS, quick=["busy", "losing-workers", "idle-workers"]))
def test_no_condition_draws_a_failure(start, check, name):
    front = start(name)
    results = check(front, spend=True, skip_clause=["unknown-key", "option-values", "native-vocabulary"])
    assert not having(results, "fail")
    assert results.exit_code == 0 or (name in HINDERING and HINDERING[name] in results.reason)
    assert results.run.jobs_created == len(front.jobs) <= 30


@pytest.mark.parametrize("seed", sweep(range(20), quick=[0]))
def test_a_default_run_on_a_flaky_front_passes_without_a_job(start, check, seed):
    front = start(flaky(seed), limits=True)
    results = check(front, rate=1.4, examples=10, strength=1)
    assert (results.exit_code, front.jobs) == (0, [])
    assert any("met a 5xx" in note for note in results.run.notes)


@pytest.mark.seeds
@pytest.mark.parametrize(("seed", "name"), list(enumerate(QUICK_FAULTS)))
def test_a_fault_is_caught_on_a_flaky_front_too(start, check, keys, seed, name):
    catch(start, check, name, flaky(seed))


def test_an_error_that_never_came_is_not_blamed_for_its_form(start, check):
    results = check(start("temperature-unchecked"), suite="builtin:front")
    failed = [clause.id for clause in results.clauses if clause.status == "fail"]
    assert failed == ["params.temperature-range", "params.types"]  # It takes any value there.
