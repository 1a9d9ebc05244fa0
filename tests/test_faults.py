"""The harness against the reference front: faultless, and with each named fault."""

import pytest

from horde_conformance import bundled
from horde_conformance.cases.loader import Suite
from horde_conformance.reference.faults import FAULTS


def test_the_demo_passes_every_case(cli):
    outcome = cli("demo", "--strict")
    assert outcome.code == 0
    assert outcome.having("pass") == list(Suite([bundled.SUITES]).cases)
    assert all(option["accepted"] == option["honoured"] == "pass" for option in outcome.results["options"])
    assert len(outcome.results["options"]) == 12


def test_each_clause_has_cases_and_a_fault_or_says_why_not():
    suite = Suite([bundled.SUITES])
    testable = {clause.id for clause in suite.clauses.values() if not clause.unobservable}
    assert {case.clause for case in suite.cases.values()} == testable
    assert {fault.clause for fault in FAULTS.values()} == testable


@pytest.mark.faults
@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_fails_its_own_clause(cli, name):
    outcome = cli("demo", "--fault", name)
    assert outcome.code == 1
    assert outcome.clauses[FAULTS[name].clause] == "fail"
    assert outcome.results["run"]["jobs_created"] <= 30
