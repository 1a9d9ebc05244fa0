"""Results as Markdown, for a job summary or a pull request."""

import html
import re
from collections.abc import Iterator

from ..results import Results
from ..text import count, printable
from . import digest
from .curl import INLINE, curl

SHOWN = 10  # Keeps the text within the size of a pull request comment.

_ICONS = {"pass": "✅", "fail": "❌", "warn": "⚠️", "inconclusive": "❓", "skip": "⏭️", "partial": "☑️"}


def markdown(results: Results) -> str:
    return "\n".join(_lines(results)) + "\n"


def _lines(results: Results) -> Iterator[str]:
    head, run = digest.headline(results), results.run
    yield f"## {_ICONS[head.tone]} horde-conformance: {head.label}\n"
    yield f"{_text(head.sentence)} {digest.tally(results.cases)}.\n"
    if results.reason:
        yield f"**Could not judge:** {_code(results.reason)}\n"
    for line in (*digest.gate_lines(results)[: SHOWN + 1], *run.notes):
        yield f"{_text(line)}\n"
    model = f", model {_code(run.model)}" if run.model else ""
    yield f"Target {_code(run.reference or run.target)}{model}, seed {run.seed}: {digest.cost(results)}.\n"

    yield "| Clause | Status | Cases |\n|---|---|---|"
    for clause, cases in digest.by_clause(results):
        title = _text(clause.title or clause.id)
        name = f"**{title}**" if clause.guarantee else title
        yield f"| {name} ({_code(clause.id)}) | {_ICONS[clause.status]} {clause.status} | {digest.tally(cases)} |"

    failures = digest.failures(results)
    for group in failures[:SHOWN]:
        case = group.first
        alike = f" and {len(group.cases) - 1:,} more" if group.cases[1:] else ""
        yield f"\n### {_ICONS['fail']} {_code(case.id)}{alike}\n"
        fields = {"Problem": case.reason, "Expected": case.expected, "Got": case.got, "Likely": case.hint}
        yield from (f"- {label}: {_code(value)}" for label, value in fields.items() if value)
        for exchange in (results.exchanges[sent.exchange] for sent in case.sent if sent.role == "request"):
            if len(exchange.body or "") <= INLINE:
                yield f"\n```sh\n{curl(exchange, run.ca_bundle)}\n```"  # One line, so it cannot close the fence.
    if failures[SHOWN:]:
        yield f"\nThe HTML report has {count(len(failures) - SHOWN, 'more failure')}."
    if skips := digest.alike(results, "skip"):
        yield "\n### Not checked\n"
        yield from (f"- {count(len(group.cases), 'case')}: {_code(group.first.reason)}" for group in skips[:SHOWN])


def _text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]|~$#!]", r"\\\g<0>", html.escape(printable(text), quote=False))


def _code(text: str) -> str:
    """Inside a code element, a forge makes no link or mention."""
    return f"<code>{_text(text)}</code>"
