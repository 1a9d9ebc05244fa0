"""Results as JUnit XML: a suite for each clause, a testcase for each case."""

from collections.abc import Iterator
from xml.etree import ElementTree as xml

from ..results import CaseResult, ClauseResult, Results
from ..support.text import printable
from . import facts
from .curl import curl, has_long_body
from .failures import requests_of
from .replay import works_alone

_MESSAGE_TAGS = {"inconclusive": "error", "skip": "skipped"}


def junit(results: Results) -> Iterator[str]:
    """Yield the text of `junit.xml`."""
    root = xml.Element("testsuites", _totals(results, results.cases), name="horde-conformance")
    del root.attrib["skipped"]  # Jenkins's schema allows it on <testsuite>, but not on <testsuites>.
    cases_by_clause: dict[str, list[CaseResult]] = {clause.id: [] for clause in results.clauses}
    for case in results.cases:
        cases_by_clause[case.clause].append(case)
    for clause in results.clauses:
        cases = cases_by_clause[clause.id]
        suite = xml.SubElement(root, "testsuite", _totals(results, cases), name=printable(clause.id))
        for case in cases:
            suite.append(_testcase(results, clause, case))
    if results.reason and not results.counts["inconclusive"]:
        _add_error_of_run(root, results)
    xml.indent(root)
    yield f'<?xml version="1.0" encoding="utf-8"?>\n{xml.tostring(root, encoding="unicode")}\n'


def _testcase(results: Results, clause: ClauseResult, case: CaseResult) -> xml.Element:
    seconds = case.seconds or sum(exchange.seconds for exchange in requests_of(case, results.exchanges))
    testcase = xml.Element("testcase", classname=printable(clause.id), name=printable(case.id), time=f"{seconds:.3f}")
    if case.status == "pass":
        return testcase

    if results.fails(case):
        detail = xml.SubElement(testcase, "failure", message=_message(results, case))
    elif case.status == "warn":
        detail = xml.SubElement(testcase, "system-out")
    else:
        detail = xml.SubElement(testcase, _MESSAGE_TAGS[case.status], message=_message(results, case))
    detail.text = _explanation(results, clause, case)
    return testcase


def _message(results: Results, case: CaseResult) -> str:
    if results.gate and case.id in results.gate.known:
        return printable(f"known bug: {case.reason}")
    return printable(case.reason)


def _explanation(results: Results, clause: ClauseResult, case: CaseResult) -> str:
    lines = [f"{case.status}: {case.reason}"]
    lines += [f"{fact.label}: {fact.text}" for fact in facts.of_case(case, clause.rule, results.exchanges)]
    if case.command:
        lines.append(f"again: {case.command}")
    for sent in case.requests:
        exchange = results.exchanges[sent.exchange]
        if works_alone(exchange, results.run) and not has_long_body(exchange):
            lines.append(curl(results.exchanges, sent.exchange, results.run))
    lines += case.as_yaml.splitlines()
    return "\n".join(map(printable, lines))


def _add_error_of_run(root: xml.Element, results: Results) -> None:
    """Add a testcase that says why the run as a whole could not judge, for when no case says so."""
    suite = xml.SubElement(root, "testsuite", name="run", tests="1", failures="0", errors="1", skipped="0")
    testcase = xml.SubElement(suite, "testcase", classname="run", name="run")
    xml.SubElement(testcase, "error", message=printable(results.reason))
    root.set("tests", str(len(results.cases) + 1))
    root.set("errors", "1")


def _totals(results: Results, cases: list[CaseResult]) -> dict[str, str]:
    statuses = [case.status for case in cases]
    failures = [case for case in cases if results.fails(case)]
    return {
        "tests": str(len(cases)),
        "failures": str(len(failures)),
        "errors": str(statuses.count("inconclusive")),
        "skipped": str(statuses.count("skip")),
    }
