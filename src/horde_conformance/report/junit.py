"""Results as JUnit XML: a suite for each clause, a testcase for each case."""

from collections.abc import Iterator
from xml.etree import ElementTree as xml

from ..results import CaseResult, Results
from ..text import printable
from . import digest
from .curl import INLINE, curl

_TAGS = {"inconclusive": "error", "skip": "skipped", "warn": "system-out"}


def junit(results: Results) -> Iterator[str]:
    root = xml.Element("testsuites", _totals(results, results.cases), name="horde-conformance")
    del root.attrib["skipped"]  # Jenkins's schema has it on a suite alone.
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
            fields = {case.status: case.reason, "rule": clause.rule, "expected": case.expected, "got": digest.got(case)}
            lines = [f"{label}: {value}" for label, value in (fields | {"likely": case.hint}).items() if value]
            lines += [curl(each, results.run) for each in exchanges if len(each.body or "") <= INLINE]
            detail.text = "\n".join(map(printable, [*lines, *case.as_yaml.splitlines()]))
    if (
        results.reason and not results.counts["inconclusive"]
    ):  # The run as a whole could not judge, though no case says so.
        suite = xml.SubElement(root, "testsuite", name="run", tests="1", failures="0", errors="1", skipped="0")
        xml.SubElement(
            xml.SubElement(suite, "testcase", classname="run", name="run"), "error", message=printable(results.reason)
        )
        root.attrib |= {"tests": str(len(results.cases) + 1), "errors": "1"}
    xml.indent(root)
    yield f'<?xml version="1.0" encoding="utf-8"?>\n{xml.tostring(root, encoding="unicode")}\n'


def _totals(results: Results, cases: list[CaseResult]) -> dict[str, str]:
    return {
        "tests": str(len(cases)),
        "failures": str(sum(map(results.fails, cases))),
        "errors": str(sum(case.status == "inconclusive" for case in cases)),
        "skipped": str(sum(case.status == "skip" for case in cases)),
    }
