"""A failure or a case in full, as lines for a terminal."""

from collections.abc import Iterator
from pathlib import Path

from ..results import CaseResult, Exchange, Run
from ..support.text import clip, count
from . import facts, replay
from .curl import prerequisites
from .failures import Failure, requests_of
from .terminal import Line

# What goes beyond these is left to the HTML report.
_MAX_EXPLAINED_FAILURES = 25
_MAX_REQUEST = 600  # Characters.
_MAX_SUMMARY = 240
_MAX_YAML = 2000


def failure_lines(failures: list[Failure], out: Path | None) -> Iterator[Line]:
    """Explain each bug that the run found."""
    for failure in failures[:_MAX_EXPLAINED_FAILURES]:
        yield Line()
        yield heading(failure)
        yield from _details(failure, out)
    unexplained = len(failures) - _MAX_EXPLAINED_FAILURES
    if unexplained > 0:
        yield Line(f"The report explains {count(unexplained, 'more bug')}.", "fail")


def heading(failure: Failure) -> Line:
    mark = f" ({failure.baseline_mark})" if failure.baseline_mark else ""
    others = f" and {count(len(failure.other_clause_ids), 'more rule')}" if failure.other_clause_ids else ""
    status = failure.cases[0].status.upper()
    return Line(f"{status}{mark} {failure.rule.clause.id}{others}: {failure.heading}", failure.tone)


def found(case: CaseResult) -> Line:
    """Return the line that announces a failure while the run goes on."""
    return Line(f"Failed: {case.id}: {clip(case.reason, _MAX_SUMMARY)}", "fail")


def case_lines(case: CaseResult, exchanges: list[Exchange]) -> Iterator[Line]:
    """Yield one case with all that was sent for it, as -v shows it."""
    first_line = f"{case.status.upper()} {case.id}"
    if case.reason:
        first_line += f": {case.reason}"
    yield Line(first_line, case.status)
    for sent in case.sent:
        exchange = exchanges[sent.exchange]
        yield _field(sent.role, f"{exchange.method} {exchange.url} {clip(exchange.body or '', _MAX_REQUEST)}")
        for event in exchange.workers:
            yield _field("", event)
        accepted = " (accepted, then halted by a job guard)" if sent.halted_by_guard else ""
        yield _field("", f"-> {exchange.summary}{accepted}")


def explain(case: CaseResult, rule: str, exchanges: list[Exchange], run: Run, out: Path | None) -> Iterator[Line]:
    """Yield the details of a failed case: the rule, what was expected and what came, and how to send it again."""
    yield _field("case", facts.id_and_source(case))
    for fact in facts.of_case(case, rule, exchanges):
        yield _field(fact.label, fact.text)
    if case.requests:
        lines = replay.curl_lines(case, exchanges, run, out=out)
        yield from replay_lines(lines, requests_of(case, exchanges), run)
    yield from _yaml_lines(case)


def replay_lines(curl_lines: list[str], requests: list[Exchange], run: Run) -> Iterator[Line]:
    """Yield the curl lines of `requests`, and what must be in place for them to work."""
    *steps, last = curl_lines
    for step in steps:
        yield _field("first", step)
    yield _field("replay", last)
    for sentence in prerequisites(requests, run):
        yield _field("", sentence)


def _details(failure: Failure, out: Path | None) -> Iterator[Line]:
    case, exchanges, run = failure.evidence, failure.source.exchanges, failure.source.run
    for fact in facts.of_bug(failure):
        yield _field(fact.label, fact.text)
    if failure.command:
        yield _field("again", failure.command)
        for sentence in replay.command_needs(run):
            yield _field("", sentence)
    if replay.offers_curl(failure):
        yield from replay_lines(replay.curl_lines(case, exchanges, run, failure.tries, out), failure.requests, run)
    yield from _yaml_lines(case)


def _yaml_lines(case: CaseResult) -> Iterator[Line]:
    if case.as_yaml and len(case.as_yaml) <= _MAX_YAML:
        origin = "" if case.seed is None else f"found with --seed {case.seed}; "
        yield _field("yaml", f"{origin}as an item of `cases`:")
        yield from map(Line, case.as_yaml.splitlines())


def _field(name: str, value: str) -> Line:
    return Line(f"  {name:9}{value}")
