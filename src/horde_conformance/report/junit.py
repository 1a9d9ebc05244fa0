"""Results as JUnit XML: a suite for each clause, a testcase for each case."""

from xml.etree import ElementTree as xml

from ..results import CaseResult, Results
from ..text import printable
from . import digest
from .curl import INLINE, curl

_TAGS = {"inconclusive": "error", "skip": "skipped", "warn": "system-out"}


def junit(results: Results) -> str:
    root = xml.Element("testsuites", _totals(results, results.cases), name="horde-conformance")
    for clause, cases in digest.by_clause(results):
        name = printable(clause.id)
        suite = xml.SubElement(root, "testsuite", _totals(results, cases), name=name)
        for case in cases:
            exchanges = [results.exchanges[sent.exchange] for sent in case.requests]
            seconds = f"{sum(exchange.seconds for exchange in exchanges):.3f}"
            element = xml.SubElement(suite, "testcase", classname=name, name=printable(case.id), time=seconds)
            if not (tag := "failure" if results.fails(case) else _TAGS.get(case.status)):
                continue
            known = "known failure: " if results.gate and case.id in results.gate.known else ""
            detail = xml.SubElement(
                element, tag, {} if tag == "system-out" else {"message": printable(known + case.reason)}
            )
            fields = {case.status: case.reason, "rule": clause.rule, "expected": case.expected, "got": case.got}
            lines = [f"{label}: {value}" for label, value in (fields | {"likely": case.hint}).items() if value]
            lines += [curl(each, results.run.ca_bundle) for each in exchanges if len(each.body or "") <= INLINE]
            detail.text = "\n".join(map(printable, [*lines, *case.as_yaml.splitlines()]))
    xml.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{xml.tostring(root, encoding="unicode")}\n'


def _totals(results: Results, cases: list[CaseResult]) -> dict[str, str]:
    return {
        "tests": str(len(cases)),
        "failures": str(sum(map(results.fails, cases))),
        "errors": str(sum(case.status == "inconclusive" for case in cases)),
        "skipped": str(sum(case.status == "skip" for case in cases)),
    }
