"""Results as Markdown, for a job summary or a pull request."""

import html
import re
from collections.abc import Iterator

from ..results import Results
from ..support.text import count, printable, split_code
from . import digest, facts, headline, replay, warnings
from .curl import curl, has_long_body, prerequisites
from .failures import Failure
from .picture import Picture
from .rules import Rule, tally_in_words

# What goes beyond these is left to the HTML report.
_MAX_GROUPS = 10  # Failures, or groups of warnings or of unchecked rules.
_MAX_ONE_LINE_ITEMS = 100

_PUNCTUATION = re.compile(r"[\\`*_\[\]|~$#!]")
_INSIDE_LINK_OR_MENTION = re.compile(r"(?=://)|(?<=@)|(?<=www)(?=\.)")
_ICONS = {"pass": "✅", "fail": "❌", "warn": "⚠️", "inconclusive": "❓", "skip": "⏭️", "partial": "◐"}


def markdown(results: Results) -> Iterator[str]:
    """Yield the text of `summary.md`. What decides whether to ship comes first."""
    picture = Picture(results)
    for section in (_verdict, _findings, _ending, _gate_lists, _failures, _warnings, _rule_tables, _about):
        for line in section(picture):
            yield f"{line}\n"


def _verdict(picture: Picture) -> Iterator[str]:
    results, run = picture.results, picture.results.run
    head = headline.headline(picture)
    yield f"## {_ICONS[head.tone]} horde-conformance: {head.label}\n"
    yield f"{_code(run.reference or run.target)}, {_text(digest.readable_time(run.started))}\n"
    if head.sentence:
        yield f"{_text(head.sentence)}\n"
    yield f"{tally_in_words(picture.rules.values())}.\n"
    if results.reason:
        yield f"**Could not judge:** {_code(results.reason)}. {_text(run.advice)}\n"
    if results.gate:
        yield f"{_text(headline.gate_sentence(results))}\n"


def _findings(picture: Picture) -> Iterator[str]:
    """Yield a line for each bug, for each gap, and for each rule that a partial run showed to hold."""
    yield from _list("What is broken", list(map(_failure_title, picture.failures)), _MAX_ONE_LINE_ITEMS)
    gaps = [f"{_text(gap.subject)}: {_prose(gap.advice)}" for gap in picture.gaps]
    yield from _list("What was not checked, or only in part", gaps, _MAX_GROUPS)
    yield from _list("What holds", [_text(rule.title) for rule in picture.holding_in_partial_run], _MAX_ONE_LINE_ITEMS)


def _ending(picture: Picture) -> Iterator[str]:
    exchanges, run = picture.results.exchanges, picture.results.run
    if run.ended_at is not None and not has_long_body(exchanges[run.ended_at]):
        yield "**The request at which the run ended**\n"
        yield from _commands([curl(exchanges, run.ended_at, run)], prerequisites([exchanges[run.ended_at]], run))


def _gate_lists(picture: Picture) -> Iterator[str]:
    for title, items in digest.gate_lists(picture.results.gate).items():
        lines = [f"{_code(name)} ({_prose(remark)})" if remark else _code(name) for name, remark in items.items()]
        yield from _list(title, lines, _MAX_ONE_LINE_ITEMS)


def _failures(picture: Picture) -> Iterator[str]:
    for failure in picture.failures[:_MAX_GROUPS]:
        yield from _failure(failure)
    if len(picture.failures) > _MAX_GROUPS:
        yield f"The HTML report explains {count(len(picture.failures) - _MAX_GROUPS, 'more bug')}.\n"


def _failure_title(failure: Failure) -> str:
    return f"{_ICONS[failure.tone]} {failure.label.capitalize()} {failure.number}: {_prose(failure.heading)}"


def _failure(failure: Failure) -> Iterator[str]:
    exchanges, run = failure.source.exchanges, failure.source.run
    yield f"### {_failure_title(failure)}\n"
    for fact in facts.of_bug(failure):
        yield f"- {fact.label.capitalize()}: {_code(fact.text) if fact.is_literal else _prose(fact.text)}"
    yield ""
    if failure.command:
        yield from _commands([failure.command], replay.command_needs(run))
    if replay.offers_curl(failure) and not any(map(has_long_body, failure.requests)):
        lines = replay.curl_lines(failure.evidence, exchanges, run, failure.tries)
        yield from _commands(lines, prerequisites(failure.requests, run))


def _warnings(picture: Picture) -> Iterator[str]:
    groups = warnings.groups(picture.results.cases, picture.results.run.strict)
    items = [f"{count(len(group.cases), 'case')}: {_code(group.text)}" for group in groups]
    yield from _list("Warnings, which break no rule", items, _MAX_GROUPS)


def _rule_tables(picture: Picture) -> Iterator[str]:
    """Yield a table for each suite, of the rules that have a result."""
    for suite, rules in picture.suites.items():
        if with_cases := [rule for rule in rules if rule.cases]:
            yield f"### {_text(suite)}\n"
            yield "| Rule | State | Cases |"
            yield "|---|---|---|"
            yield from map(_rule_row, with_cases)
            yield ""


def _rule_row(rule: Rule) -> str:
    title = f"**{_text(rule.title)}**" if rule.clause.guarantee else _text(rule.title)
    clause_id = _code(rule.clause.id).replace("|", r"\|")  # In a table, even a code span needs this escape.
    cases = rule.counts
    if rule.unchecked_paths:
        cases += f"; not checked {_prose(rule.unchecked_paths)}"
    return f"| {title} ({clause_id}) | {_ICONS[rule.wording.tone]} {rule.wording.label} | {cases} |"


def _about(picture: Picture) -> Iterator[str]:
    yield "### About this run\n"
    for note in picture.results.run.notes:
        yield f"{_prose(note)}\n"
    for label, text in digest.about(picture.results).items():
        yield f"- {label}: {_prose(text)}"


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


def _commands(lines: list[str], needs: list[str]) -> Iterator[str]:
    script = "\n".join(map(printable, lines))
    fence = _backticks_around(script, at_least=3)
    yield f"{fence}sh\n{script}\n{fence}\n"
    if needs:
        yield f"{_text(' '.join(needs))}\n"


def _prose(text: str) -> str:
    """Escape `text`, but keep what it has between backticks as code."""
    return "".join(_code(piece) if is_code else _text(piece) for piece, is_code in split_code(text))


def _text(text: str) -> str:
    """Escape `text` so that GitHub shows it as it is."""
    escaped = html.escape(printable(text), quote=False)
    escaped = _PUNCTUATION.sub(r"\\\g<0>", escaped)
    # An empty comment inside a URL or an @name keeps GitHub from turning it into a link or a mention.
    return _INSIDE_LINK_OR_MENTION.sub("<!-- -->", escaped)


def _code(text: str) -> str:
    if not text:
        return ""
    fence = _backticks_around(text, at_least=1)
    return f"{fence} {printable(text)} {fence}"


def _backticks_around(text: str, at_least: int) -> str:
    """Code can hold any text, between more backticks than the text has in a row."""
    longest_run = max((len(run) for run in re.findall("`+", text)), default=0)
    return "`" * max(longest_run + 1, at_least)
