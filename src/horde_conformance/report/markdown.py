"""Results as Markdown, for a job summary or a pull request."""

import html
import re
from collections.abc import Iterator

from ..results import Exchange, Results, Run
from ..support.text import clip, count, printable, some, split_code
from . import digest, headline, replay, request_view, warnings
from .curl import curl, has_long_body, prerequisites
from .failures import Failure
from .picture import Picture
from .rules import Rule, by_obstacle, tally_in_words

# These keep the text within the size of a pull request comment.
_MAX_GROUPS = 10  # Failures, or groups of warnings or of unchecked rules.
_MAX_TITLES = 30
_MAX_BASELINE_ENTRIES = 100
_MAX_REQUEST = 600  # Characters.

_PUNCTUATION = re.compile(r"[\\`*_\[\]|~$#!]")
_INSIDE_LINK_OR_MENTION = re.compile(r"(?=://)|(?<=@)|(?<=www)(?=\.)")
_ICONS = {"pass": "✅", "fail": "❌", "warn": "⚠️", "inconclusive": "❓", "skip": "⏭️", "partial": "◐"}


def markdown(results: Results) -> Iterator[str]:
    """Yield the text of `summary.md`. Each of our own terms is explained after the section that first uses it."""
    picture = Picture(results)
    explained: set[str] = set()
    for section in (_overview, _failures, _unchecked, _warnings, _rule_tables):
        text = "".join(f"{line}\n" for line in section(picture))
        yield text
        for definition in digest.definitions_for(text):
            if definition not in explained:
                explained.add(definition)
                yield f"_{definition}_\n\n"


def _overview(picture: Picture) -> Iterator[str]:
    results, run = picture.results, picture.results.run
    head = headline.headline(picture)
    yield f"## {_ICONS[head.tone]} horde-conformance: {head.label}\n"
    if head.sentence:
        yield f"{_text(head.sentence)}\n"
    counts = digest.status_counts(results.cases, run.strict)
    yield f"{tally_in_words(picture.rules.values())}. Cases: {counts}.\n"
    if results.reason:
        yield f"**Could not judge:** {_code(results.reason)}. {_text(run.advice)}\n"
    if run.ended_at is not None:
        yield from _replay(results.exchanges[run.ended_at], run)
    if results.gate:
        yield f"{_text(headline.gate_sentence(results))}\n"
    for title, items in digest.gate_lists(results.gate).items():
        lines = [f"{_code(name)} ({_prose(remark)})" if remark else _code(name) for name, remark in items.items()]
        yield from _list(title, lines, _MAX_BASELINE_ENTRIES)
    for note in run.notes:
        yield f"{_prose(note)}\n"
    yield from _facts(results)


def _facts(results: Results) -> Iterator[str]:
    run = results.run
    model = f", model {_code(run.model)}" if run.model else ""
    facts = {
        "Specification": _prose(digest.SPECIFICATION),
        "Suites run": _text(digest.suites_in_words(run, loaded=True)),
        "Not run": _text(digest.suites_in_words(run, loaded=False)),
        "Target": f"{_code(run.reference or run.target)}{model}",
        "Time": _text(f"{digest.readable_time(run.started)}; {digest.duration(run)}"),
        "Harness": _text(f"{run.harness}, seed {run.seed}; {digest.cost(run)}. {digest.exploration(results)}"),
    }
    yield from _fields(facts)


def _failures(picture: Picture) -> Iterator[str]:
    for failure in picture.failures[:_MAX_GROUPS]:
        yield from _failure(failure)
    if len(picture.failures) > _MAX_GROUPS:
        yield f"The HTML report has {count(len(picture.failures) - _MAX_GROUPS, 'more failure')}.\n"


def _failure(failure: Failure) -> Iterator[str]:
    run = failure.source.run
    yield f"### {_ICONS[failure.tone]} {failure.label.capitalize()}: {_prose(failure.heading)}\n"
    yield from _fields(_facts_of_failure(failure))
    if failure.command:
        yield from _command(failure.command, replay.command_needs(run))
    if replay.curl_shows(failure):
        for exchange in failure.requests:
            yield from _replay(exchange, run)


def _facts_of_failure(failure: Failure) -> dict[str, str]:
    case = failure.evidence
    facts = {"Rule": _text(f"{failure.rule.title}. {failure.rule.clause.rule}")}
    facts["Seen"] = _prose(clip(failure.seen, _MAX_REQUEST))
    facts["Cases"] = some([_code(each.id) for each in failure.cases], 3)
    if failure.requests:
        request = failure.requests[-1]
        facts["Request"] = _code(clip(request_view.brief(request), _MAX_REQUEST))
        facts["Headers"] = ", ".join(_code(row.text) for row in request_view.header_rows(request, case.headers))
    if case.expected:
        facts["Expected"] = _code(case.expected)
    if got := digest.got(case):
        facts["Got"] = _code(got)
    facts["Likely cause"] = _prose(case.hint)
    return facts


def _unchecked(picture: Picture) -> Iterator[str]:
    items = []
    for obstacle, rules in by_obstacle(picture.rules.values()).items():
        titles = [_text(rule.title) + (" (in part)" if rule.state == "partial" else "") for rule in rules]
        more = f"; and {len(titles) - _MAX_TITLES:,} more" if len(titles) > _MAX_TITLES else ""
        items.append(f"{_code(obstacle)}: {'; '.join(titles[:_MAX_TITLES])}{more}")
    yield from _list("Not checked", items, _MAX_GROUPS)


def _warnings(picture: Picture) -> Iterator[str]:
    groups = warnings.groups(picture.results.cases, picture.results.run.strict)
    items = [f"{count(len(group.cases), 'case')}: {_code(group.text)}" for group in groups]
    yield from _list("Warnings, which break no rule", items, _MAX_GROUPS)


def _rule_tables(picture: Picture) -> Iterator[str]:
    """Yield a table for each suite, of the rules that have a result."""
    for suite, rules in picture.suites.items():
        if with_cases := [rule for rule in rules if rule.cases]:
            yield f"### {_text(suite)}\n"
            yield f"{tally_in_words(rules)}.\n"
            yield "| Rule | State | Cases |"
            yield "|---|---|---|"
            yield from map(_rule_row, with_cases)
            yield ""


def _rule_row(rule: Rule) -> str:
    title = f"**{_text(rule.title)}**" if rule.clause.guarantee else _text(rule.title)
    clause_id = _code(rule.clause.id).replace("|", r"\|")  # In a table, even a code span needs this escape.
    cases = rule.counts
    if rule.state == "partial" and rule.unchecked_paths:
        cases += f"; not checked {_prose(rule.unchecked_paths)}"
    return f"| {title} ({clause_id}) | {_ICONS[rule.wording.tone]} {rule.wording.label} | {cases} |"


def _fields(fields: dict[str, str]) -> Iterator[str]:
    """Yield a list of the fields that are not empty. Their values are Markdown already."""
    for label, value in fields.items():
        if value:
            yield f"- {label}: {value}"
    yield ""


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
    if not has_long_body(exchange):
        yield from _command(curl(exchange, run), prerequisites(exchange, run))


def _command(command: str, needs: list[str]) -> Iterator[str]:
    fence = _backticks_around(command, at_least=3)
    yield f"{fence}sh\n{printable(command)}\n{fence}\n"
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
    fence = _backticks_around(text, at_least=1)
    return f"{fence} {printable(text)} {fence}"


def _backticks_around(text: str, at_least: int) -> str:
    """Code can hold any text, between more backticks than the text has in a row."""
    longest_run = max((len(run) for run in re.findall("`+", text)), default=0)
    return "`" * max(longest_run + 1, at_least)
