"""Results as Markdown, for a job summary or a pull request."""

import html
import re
from collections.abc import Iterator

from ..results import Exchange, Results, Run
from ..text import count, printable
from . import digest, warnings
from .curl import INLINE, curl, prerequisites

# These keep the text within the size of a pull request comment.
SHOWN = 10
LISTED = 100

_PIPE = r"\|"
_ICONS = {"pass": "✅", "fail": "❌", "warn": "⚠️", "inconclusive": "❓", "skip": "⏭️", "partial": "☑️"}


def markdown(results: Results) -> Iterator[str]:
    for part in (_head, _failures, _clauses, _warnings):
        yield from (f"{line}\n" for line in part(results))


def _head(results: Results) -> Iterator[str]:
    head, run = digest.headline(results), results.run
    yield f"## {_ICONS[head.tone]} horde-conformance: {head.label}\n"
    yield f"{_text(head.sentence)} {digest.tally(results.cases, run.strict)}.\n"
    if results.reason:
        yield f"**Could not judge:** {_code(results.reason)} {_text(run.advice)}\n"
    if run.ended_at is not None:
        yield from _replay(results.exchanges[run.ended_at], run)
    if gate := results.gate:
        yield f"{_text(digest.gate_sentence(results))}\n"
        yield from _list("Not in the baseline", [_code(case) for case in gate.new])
        for title, entries in (("Remove from the baseline", gate.stale), ("Removed from the baseline", gate.removed)):
            yield from _list(title, [f"{_code(case)} ({_text(why)})" for case, why in entries.items()])
    yield from (f"{_text(note)}\n" for note in run.notes)
    model = f", model {_code(run.model)}" if run.model else ""
    yield f"Target {_code(run.reference or run.target)}{model}, seed {run.seed}: {digest.cost(results)}.\n"


def _failures(results: Results) -> Iterator[str]:
    failures = digest.failures(results)
    for group in failures[:SHOWN]:
        case, mark = group.first, f" ({group.mark})" if group.mark else ""
        alike = f" and {len(group.cases) - 1:,} more" if group.cases[1:] else ""
        yield f"### {_ICONS['warn' if group.mark == 'known' else 'fail']} {_code(case.id)}{alike}{mark}\n"
        fields = {"Problem": case.reason, "Expected": case.expected, "Got": digest.got(case), "Likely": case.hint}
        yield from (f"- {label}: {_code(value)}" for label, value in fields.items() if value)
        yield ""
        for sent in (each for each in case.sent if each.role == "request"):
            yield from _replay(results.exchanges[sent.exchange], results.run)
    if failures[SHOWN:]:
        yield f"The HTML report has {count(len(failures) - SHOWN, 'more failure')}.\n"


def _clauses(results: Results) -> Iterator[str]:
    for suite, clauses in digest.by_suite(results).items():
        yield f"### {_text(suite)}\n\n| Clause | Status | Cases |\n|---|---|---|"
        for clause, cases in clauses:
            title, tally = _text(clause.title or clause.id), digest.tally(cases, results.run.strict)
            tone, word = digest.standing(clause, results.run.strict)
            name = f"**{title}**" if clause.guarantee else title
            yield f"| {name} ({_code(clause.id).replace('|', _PIPE)}) | {_ICONS[tone]} {word} | {tally} |"
        yield ""
    skips = [
        f"{count(len(group.cases), 'case')}: {_code(group.first.reason)}" for group in digest.alike(results, "skip")
    ]
    yield from _list("Not checked", skips, SHOWN)


def _warnings(results: Results) -> Iterator[str]:
    items = [f"{count(len(group.cases), 'case')}: {_code(group.text)}" for group in warnings.groups(results)]
    yield from _list("Warnings, which break no rule", items, SHOWN)


def _list(title: str, items: list[str], shown: int = LISTED) -> Iterator[str]:
    if items:
        yield f"**{title}**\n"
        yield from (f"- {item}" for item in items[:shown])
        yield f"- and {len(items) - shown:,} more, in the HTML report\n" if items[shown:] else ""


def _replay(exchange: Exchange, run: Run) -> Iterator[str]:
    if len(exchange.body or "") <= INLINE:
        yield f"```sh\n{curl(exchange, run)}\n```\n"  # One line, so it cannot close the fence.
        yield from (f"{_text(line)}\n" for line in prerequisites(exchange, run))


def _text(text: str) -> str:
    """An empty comment keeps GitHub from making a link or a mention of what stands around it."""
    escaped = re.sub(r"[\\`*_\[\]|~$#!]", r"\\\g<0>", html.escape(printable(text), quote=False))
    return re.sub(r"(?=://)|(?<=@)|(?<=www)(?=\.)", "<!-- -->", escaped)


def _code(text: str) -> str:
    """A code span holds any text, between more backticks than it has in a row. In a table, a pipe needs its escape."""
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {printable(text)} {fence}"
