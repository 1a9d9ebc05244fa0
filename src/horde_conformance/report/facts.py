"""What is known of a failure, as labelled facts. The console, `summary.md` and `junit.xml` all list these."""

from collections.abc import Iterator
from typing import NamedTuple

from ..results import CaseResult, Exchange
from ..support.text import clip, some
from . import digest, request_view
from .failures import Failure

_MAX_TEXT = 600  # Characters of a request or of an answer.
_MAX_IDS = 3


class Fact(NamedTuple):
    label: str
    text: str
    is_literal: bool = False  # Whether it quotes a request, an answer or an id. If not, it is prose.


def of_bug(failure: Failure) -> list[Fact]:
    """Return when the bug shows, its evidence, and what it fails."""
    step_label = "at once" if failure.needs_concurrency else "earlier"
    facts = [
        Fact("when", failure.condition),
        *_finding(failure.evidence, failure.rule.clause.rule, failure.seen),
        *_requests(failure.evidence, failure.source.exchanges, step_label),
        Fact("fails", some(list(map(id_and_source, failure.cases)), _MAX_IDS), is_literal=True),
        Fact("also in", some(failure.other_clause_ids, _MAX_IDS), is_literal=True),
    ]
    return [fact for fact in facts if fact.text]


def of_case(case: CaseResult, rule: str, exchanges: list[Exchange]) -> list[Fact]:
    """Return what the case expected, what came, and what it sent."""
    facts = [*_finding(case, rule), *_requests(case, exchanges, step_label="earlier")]
    return [fact for fact in facts if fact.text]


def id_and_source(case: CaseResult) -> str:
    return f"{case.id} ({case.source})" if case.source else case.id


def _finding(case: CaseResult, rule: str, seen: str = "") -> Iterator[Fact]:
    yield Fact("rule", rule)
    yield Fact("expected", case.expected, is_literal=True)
    yield Fact("got", clip("; ".join(digest.observed(case, seen)), _MAX_TEXT), is_literal=True)
    yield Fact("likely", case.hint)


def _requests(case: CaseResult, exchanges: list[Exchange], step_label: str) -> Iterator[Fact]:
    """Yield the steps, and then the request with the headers that matter and what our workers saw of it."""
    for sent in case.requests:
        exchange = exchanges[sent.exchange]
        label = step_label if sent.role == "step" else "request"
        yield Fact(label, clip(request_view.brief(exchange), _MAX_TEXT), is_literal=True)
        if sent.role == "request":
            for row in request_view.header_rows(exchange, case.headers):
                yield Fact("header", row.text, is_literal=True)
            for event in exchange.workers:
                yield Fact("workers", event)
