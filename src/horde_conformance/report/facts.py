"""What is known of a failure, as labelled facts. The console, `summary.md` and `junit.xml` all list these."""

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
    step_label = "at once" if failure.needs_concurrency else "first"
    facts = [Fact("when", failure.condition)]
    facts += of_case(failure.evidence, failure.rule.clause.rule, failure.source.exchanges, failure.seen)
    for sent, exchange in zip(failure.evidence.requests, failure.requests, strict=True):
        label = step_label if sent.role == "step" else "request"
        facts.append(Fact(label, clip(request_view.brief(exchange), _MAX_TEXT), is_literal=True))
    facts.append(Fact("fails", some(list(map(id_and_source, failure.cases)), _MAX_IDS), is_literal=True))
    facts.append(Fact("also in", some(failure.other_clause_ids, _MAX_IDS), is_literal=True))
    return [fact for fact in facts if fact.text]


def of_case(case: CaseResult, rule: str, exchanges: list[Exchange], seen: str = "") -> list[Fact]:
    """Return what the case expected and what came. `seen` is the same in plainer words, if there are any."""
    facts = [
        Fact("rule", rule),
        Fact("expected", case.expected, is_literal=True),
        Fact("got", clip("; ".join(digest.observed(case, seen)), _MAX_TEXT), is_literal=True),
        Fact("likely", case.hint),
    ]
    for request in [exchanges[sent.exchange] for sent in case.sent if sent.role == "request"]:
        facts += [Fact("header", row.text, is_literal=True) for row in request_view.header_rows(request, case.headers)]
        facts += [Fact("workers", event) for event in request.workers]
    return [fact for fact in facts if fact.text]


def id_and_source(case: CaseResult) -> str:
    return f"{case.id} ({case.source})" if case.source else case.id
