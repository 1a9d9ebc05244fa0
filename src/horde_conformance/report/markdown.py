"""Results as Markdown, for a job summary or a pull request."""

import html
import re
from collections.abc import Iterator

from ..results import Exchange, Gate, Results, Run
from ..text import and_more, count, printable
from . import digest, headline, warnings
from .curl import curl, has_long_body, prerequisites

# These keep the text within the size of a pull request comment.
_MAX_GROUPS = 10  # Groups of failures, of warnings or of skipped cases.
_MAX_BASELINE_ENTRIES = 100

_PUNCTUATION = re.compile(r"[\\`*_\[\]|~$#!]")
_INSIDE_LINK_OR_MENTION = re.compile(r"(?=://)|(?<=@)|(?<=www)(?=\.)")
_ICONS = {"pass": "✅", "fail": "❌", "warn": "⚠️", "inconclusive": "❓", "skip": "⏭️", "partial": "☑️"}


def markdown(results: Results) -> Iterator[str]:
    """Yield the text of `summary.md`."""
    for section in (_overview, _failures, _clause_tables, _skips, _warnings):
        for line in section(results):
            yield f"{line}\n"


def _overview(results: Results) -> Iterator[str]:
    run = results.run
    head = headline.headline(results)
    yield f"## {_ICONS[head.tone]} horde-conformance: {head.label}\n"
    yield f"{_text(head.sentence)} {digest.status_counts(results.cases, run.strict)}.\n"
    if results.reason:
        yield f"**Could not judge:** {_code(results.reason)} {_text(run.advice)}\n"
    if run.ended_at is not None:
        yield from _replay(results.exchanges[run.ended_at], run)
    if results.gate:
        yield f"{_text(headline.gate_sentence(results))}\n"
        yield from _gate_lists(results.gate)
    if exploration := digest.exploration(results):
        yield f"{exploration}\n"
    for note in run.notes:
        yield f"{_text(note)}\n"
    model = f", model {_code(run.model)}" if run.model else ""
    yield f"Target {_code(run.reference or run.target)}{model}, seed {run.seed}: {digest.cost(results)}.\n"


def _gate_lists(gate: Gate) -> Iterator[str]:
    yield from _list("Not in the baseline", [_code(case_id) for case_id in gate.new], _MAX_BASELINE_ENTRIES)
    for title, entries in (("Remove from the baseline", gate.stale), ("Removed from the baseline", gate.removed)):
        items = [f"{_code(case_id)} ({_text(why)})" for case_id, why in entries.items()]
        yield from _list(title, items, _MAX_BASELINE_ENTRIES)


def _failures(results: Results) -> Iterator[str]:
    groups = digest.failures(results)
    for group in groups[:_MAX_GROUPS]:
        yield from _failure(group, results)
    if len(groups) > _MAX_GROUPS:
        yield f"The HTML report has {count(len(groups) - _MAX_GROUPS, 'more failure')}.\n"


def _failure(failure: digest.Failure, results: Results) -> Iterator[str]:
    case = failure.evidence
    mark = f" ({failure.baseline_mark})" if failure.baseline_mark else ""
    yield f"### {_ICONS[failure.tone]} {_code(case.id)}{and_more(len(failure.cases) - 1)}{mark}\n"
    fields = {
        "Problem": failure.summary,
        "Expected": case.expected,
        "Got": digest.got(case),
        "Likely": case.hint,
        "Again": failure.command,
    }
    for label, value in fields.items():
        if value:
            yield f"- {label}: {_code(value)}"
    yield ""
    for sent in case.sent:
        if sent.role == "request":
            yield from _replay(results.exchanges[sent.exchange], results.run)


def _clause_tables(results: Results) -> Iterator[str]:
    strict = results.run.strict
    for suite, clauses in digest.by_suite(results).items():
        yield f"### {_text(suite)}\n"
        yield "| Clause | Status | Cases |"
        yield "|---|---|---|"
        for clause, cases in clauses:
            title = _text(clause.title or clause.id)
            if clause.guarantee:
                title = f"**{title}**"
            clause_id = _code(clause.id).replace("|", r"\|")  # In a table, even a code span needs this escape.
            tone, word = digest.clause_label(clause, strict)
            yield f"| {title} ({clause_id}) | {_ICONS[tone]} {word} | {digest.status_counts(cases, strict)} |"
        yield ""


def _skips(results: Results) -> Iterator[str]:
    groups = digest.by_reason(results, "skip")
    items = [f"{count(len(group.cases), 'case')}: {_code(group.first.reason)}" for group in groups]
    yield from _list("Not checked", items, _MAX_GROUPS)


def _warnings(results: Results) -> Iterator[str]:
    items = [f"{count(len(group.cases), 'case')}: {_code(group.text)}" for group in warnings.groups(results)]
    yield from _list("Warnings, which break no rule", items, _MAX_GROUPS)


def _list(title: str, items: list[str], limit: int) -> Iterator[str]:
    """Yield a titled list of at most `limit` items, or nothing if there are none."""
    if not items:
        return
    yield f"**{title}**\n"
    for item in items[:limit]:
        yield f"- {item}"
    if len(items) > limit:
        yield f"- and {len(items) - limit:,} more, in the HTML report"
    yield ""


def _replay(exchange: Exchange, run: Run) -> Iterator[str]:
    if has_long_body(exchange):
        return
    yield f"```sh\n{curl(exchange, run)}\n```\n"  # The command is one line, so it cannot close the fence.
    for sentence in prerequisites(exchange, run):
        yield f"{_text(sentence)}\n"


def _text(text: str) -> str:
    """Escape `text` so that GitHub shows it as it is."""
    escaped = html.escape(printable(text), quote=False)
    escaped = _PUNCTUATION.sub(r"\\\g<0>", escaped)
    # An empty comment inside a URL or an @name keeps GitHub from turning it into a link or a mention.
    return _INSIDE_LINK_OR_MENTION.sub("<!-- -->", escaped)


def _code(text: str) -> str:
    """Return a code span, which can hold any text between more backticks than the text has in a row."""
    longest_run = max((len(run) for run in re.findall("`+", text)), default=0)
    fence = "`" * (longest_run + 1)
    return f"{fence} {printable(text)} {fence}"
