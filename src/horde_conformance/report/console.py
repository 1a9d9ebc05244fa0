"""Results as lines for a terminal."""

import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sized
from pathlib import Path

from ..results import CaseResult, Change, Exchange, Results
from ..text import clip, count, printable
from . import digest, files
from .curl import curl

SHOWN = 8  # Warnings, causes and case ids, before the rest is left to the HTML report.

_COLOURS = {"pass": "32", "fail": "1;31", "warn": "33", "inconclusive": "1;35", "skip": "2", "partial": "1;36"}


class Line:
    """One line, safe to print whatever it was made from."""

    def __init__(self, text: str = "", tone: str = "") -> None:
        self.text = printable(text).replace("##[", "##''[")  # A CI log would obey that. A shell drops the quotes.
        self.tone = tone


def show(lines: Iterable[Line]) -> None:
    coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    for line in lines:
        print(f"\x1b[{_COLOURS[line.tone]}m{line.text}\x1b[0m" if coloured and line.tone else line.text)


def summary(results: Results, out: Path) -> Iterator[Line]:
    if any(case.status not in ("inconclusive", "skip") for case in results.cases):
        yield Line()
        yield from clause_lines(results)
    rules = {clause.id: clause.rule for clause in results.clauses}
    for group in digest.failures(results):
        first, others = group.first, [case.id for case in group.cases[1:]]
        yield Line()
        yield Line(f"{first.status.upper()} {first.clause}: {first.reason}", "fail")
        yield from explain(first, rules[first.clause], results.exchanges, results.run.ca_bundle, out)
        if others:
            yield _field("also", ", ".join(others[:SHOWN]) + _more(others))
    if warnings := digest.alike(results, "warn"):
        yield Line()
        for group in warnings[:SHOWN]:
            yield Line(
                f"WARN {count(len(group.cases), 'case')}, such as {group.first.id}: {group.first.reason}", "warn"
            )
        yield from [Line(f"WARN{_more(warnings)}", "warn")] if warnings[SHOWN:] else []
    yield from verdict(results, out)


def clause_lines(results: Results) -> Iterator[Line]:
    width = max(len(clause.id) for clause in results.clauses)
    room = max(len(clause.status) for clause in results.clauses)
    for clause, cases in digest.by_clause(results):
        detail = clause.reason if clause.status == "skip" else digest.tally(cases)
        shown = f" ({clause.shows})" if clause.shows and clause.status in ("pass", "warn") else ""
        yield Line(f"{clause.status.upper():{room}}  {clause.id:{width}}  {detail}{shown}", clause.status)


def explain(
    case: CaseResult, rule: str, exchanges: list[Exchange], ca_bundle: str | Path | None, out: Path
) -> Iterator[Line]:
    yield _field("case", f"{case.id} ({case.source})")
    yield _field("rule", rule)
    yield _field("expected", case.expected)
    yield _field("got", case.got)
    if case.hint:
        yield _field("likely", case.hint)
    for sent in case.requests:
        line = curl(exchanges[sent.exchange], ca_bundle, (out / files.RESULTS, sent.exchange))
        yield _field("first" if sent.role == "step" else "replay", line)
    if case.as_yaml:
        yield _field("found", f"at example {case.examples} of --seed {case.seed}; as a written case:")
        yield from (Line(line) for line in case.as_yaml.splitlines())


def verdict(results: Results, out: Path) -> Iterator[Line]:
    head = digest.headline(results)
    yield Line()
    causes = [group for group in digest.alike(results, "inconclusive") if group.first.reason != results.reason]
    if results.reason:
        yield Line(f"Could not judge: {results.reason}", "inconclusive")
    for group in causes[:SHOWN]:
        yield Line(f"Could not judge {group.first.id}{_more(group.cases, 1)}: {group.first.reason}", "inconclusive")
    yield from (Line(f"Note: {note}") for note in results.run.notes)
    if results.previous and (kinds := Counter(change.kind for change in results.previous.changes)):
        yield Line(f"Since the last run: {', '.join(f'{number} {kind}' for kind, number in kinds.items())}")
    yield Line(f"{head.label.upper()}: {digest.tally(results.cases)}", head.tone)
    yield from map(Line, digest.gate_lines(results))
    model = f"Model {clip(results.run.model, 80)}; " if results.run.model else ""
    yield Line(f"{model}{digest.cost(results)}; {results.run.seconds:.1f} s")
    yield Line(f"Report: {out / files.REPORT}")


def differences(old: Results, new: Results, changes: list[Change]) -> Iterator[Line]:
    tones = {"regressed": "fail", "no longer judged": "inconclusive", "vanished": "warn", "fixed": "pass"}
    yield Line(f"Verdict: {digest.headline(old).label} -> {digest.headline(new).label}")
    for change in changes:
        text = f"{change.kind:17} {change.id}: {change.old or 'absent'} -> {change.new or 'absent'}"
        yield Line(text, tones.get(change.kind, ""))
    if not changes:
        yield Line("No case changed.")


def _field(name: str, value: str) -> Line:
    return Line(f"  {name:9}{value}")


def _more(items: Sized, shown: int = SHOWN) -> str:
    return f" and {len(items) - shown:,} more" if len(items) > shown else ""
