"""A failure or a case in full, as lines for a terminal."""

import json
from collections.abc import Iterator
from pathlib import Path

from ..results import RESULTS_FILE, CaseResult, Exchange, Run
from ..support.text import clip, count, some
from . import digest, replay, request_view
from .curl import curl, prerequisites
from .failures import Failure
from .picture import Picture
from .terminal import Line

# What goes beyond these is left to the HTML report.
_MAX_EXPLAINED_FAILURES = 25
_MAX_REQUEST = 600  # Characters.
_MAX_SUMMARY = 240
_MAX_YAML = 2000
_MAX_CASE_IDS = 8


def failure_lines(picture: Picture, out: Path | None) -> Iterator[Line]:
    """Explain each bug that the run found, and then define the terms that were used."""
    failures = picture.failures
    lines = []
    for failure in failures[:_MAX_EXPLAINED_FAILURES]:
        lines += [Line(), heading(failure), *_details(failure, out)]
    yield from lines
    unexplained = len(failures) - _MAX_EXPLAINED_FAILURES
    if unexplained > 0:
        yield Line(f"The report explains {count(unexplained, 'more failure')}.", "fail")
    if definitions := digest.definitions_for(" ".join(line.text for line in lines)):
        yield Line()
        yield from map(Line, definitions)


def heading(failure: Failure) -> Line:
    mark = f" ({failure.baseline_mark})" if failure.baseline_mark else ""
    text = failure.summary if len(failure.summary) <= _MAX_SUMMARY else failure.heading
    return Line(f"{failure.cases[0].status.upper()}{mark} {failure.rule.clause.id}: {text}", failure.tone)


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


def explain(
    case: CaseResult, rule: str, exchanges: list[Exchange], run: Run, out: Path | None, with_curl: bool = True
) -> Iterator[Line]:
    """Yield the details of a failed case: the rule, what was expected and what came, and how to send it again."""
    yield _field("case", f"{case.id} ({case.source})" if case.source else case.id)
    yield _field("rule", rule)
    if case.expected:
        yield _field("expected", case.expected)
    yield _field("got", digest.got(case))
    if case.hint:
        yield _field("likely", case.hint)
    for sent in case.requests:
        yield from _exchange_lines(exchanges[sent.exchange], case.headers if sent.role == "request" else ())
        if with_curl and sent.role == "step":
            yield _field("first", _curl_line(exchanges, sent.exchange, run, out))
        elif with_curl:
            yield from replay_lines(exchanges, sent.exchange, run, out)
    if case.as_yaml and len(case.as_yaml) <= _MAX_YAML:
        origin = "" if case.seed is None else f"found with --seed {case.seed}; "
        yield _field("yaml", f"{origin}as an item of `cases`:")
        yield from map(Line, case.as_yaml.splitlines())


def replay_lines(exchanges: list[Exchange], index: int, run: Run, out: Path | None) -> Iterator[Line]:
    """Yield the curl line for an exchange, and what must be in place for it to work."""
    yield _field("replay", _curl_line(exchanges, index, run, out))
    for sentence in prerequisites(exchanges[index], run):
        yield _field("", sentence)


def _details(failure: Failure, out: Path | None) -> Iterator[Line]:
    cause, source = failure.cause, failure.source
    if cause and cause.request is not None:
        request = clip(json.dumps(cause.request, ensure_ascii=False), _MAX_REQUEST)
        yield _field("smallest" if cause.shrunk else "request", request)
    if failure.command:
        yield _field("again", failure.command)
        for sentence in replay.command_needs(source.run):
            yield _field("", sentence)
    with_curl = replay.curl_shows(failure) or not failure.command
    yield from explain(failure.evidence, failure.rule.clause.rule, source.exchanges, source.run, out, with_curl)
    if others := [case.id for case in failure.cases if case.id != failure.evidence.id]:
        yield _field("also", some(others, _MAX_CASE_IDS))


def _exchange_lines(exchange: Exchange, header_names: tuple[str, ...]) -> Iterator[Line]:
    """Yield the request headers that matter to the case, and what our workers saw."""
    for row in request_view.header_rows(exchange, header_names):
        yield _field("header", row.text)
    for event in exchange.workers:
        yield _field("workers", event)


def _curl_line(exchanges: list[Exchange], index: int, run: Run, out: Path | None) -> str:
    stored = (out / RESULTS_FILE, index) if out else None
    return curl(exchanges[index], run, stored)


def _field(name: str, value: str) -> Line:
    return Line(f"  {name:9}{value}")
