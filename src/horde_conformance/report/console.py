"""Results as lines for a terminal."""

from collections.abc import Iterator
from pathlib import Path

from ..results import JUDGED, Results
from ..support.text import and_more, clip, count, listed
from . import digest, files, headline, warnings
from .console_failures import failure_lines, heading, replay_lines
from .picture import Picture
from .rules import Rule, State, by_obstacle, by_suite, tally_in_words
from .terminal import Line

_MAX_LISTED = 8  # Warnings, reasons or case ids. What goes beyond is left to the HTML report.
_MAX_HEADINGS = 25

_STATE_WORDS: dict[State, str] = {
    "broken": "FAIL",
    "inconclusive": "INCONCLUSIVE",
    "holds": "PASS",
    "partial": "PARTLY CHECKED",
    "unchecked": "NOT CHECKED",
    "inapplicable": "DOES NOT APPLY",
    "unobservable": "NOT OBSERVABLE",
}


def summary(results: Results, out: Path | None) -> Iterator[Line]:
    """Yield all that the command prints after a run. `out` is where the reports are, if they could be written."""
    picture = Picture(results)
    yield from failure_lines(picture, out)
    yield from _outcome_lines(picture, out)


def short_summary(results: Results, out: Path | None) -> Iterator[Line]:
    """Yield the same with one line for each failure, for pytest, which has explained the failed cases already."""
    picture = Picture(results)
    yield from map(heading, picture.failures[:_MAX_HEADINGS])
    yield from _outcome_lines(picture, out)


def _outcome_lines(picture: Picture, out: Path | None) -> Iterator[Line]:
    results = picture.results
    judged_nothing = not any(case.status in JUDGED for case in results.cases)
    if not (judged_nothing and results.run.ended_early):  # Every line would repeat the one reason.
        yield Line()
        yield from _rule_table(picture)
    yield from _warning_lines(results)
    yield Line()
    yield from _unjudged_lines(results, out)
    yield from _note_lines(results)
    yield from _verdict_lines(picture)
    run = results.run
    model = f"Model {clip(run.model, 80)}; " if run.model else ""
    yield Line(f"{model}{digest.cost(run)}; {digest.duration(run)}")
    if out:
        yield Line(f"Report: {out / files.REPORT}")


def _rule_table(picture: Picture) -> Iterator[Line]:
    """Yield a line for each rule that had a selected case."""
    selected = [rule for rule in picture.rules.values() if rule.cases]
    id_width = max((len(rule.clause.id) for rule in selected), default=0)
    state_width = max((len(_STATE_WORDS[rule.state]) for rule in selected), default=0)
    suites = by_suite(selected)
    for title, rules in suites.items():
        if len(suites) > 1:
            yield Line(f"{title}:")
        for rule in rules:
            state = _STATE_WORDS[rule.state]
            yield Line(f"{state:{state_width}}  {rule.clause.id:{id_width}}  {_details(rule)}", rule.wording.tone)


def _details(rule: Rule) -> str:
    if rule.state in ("unchecked", "inapplicable"):
        return f"{rule.title}: {rule.obstacle}"
    details = f"{rule.title}: {rule.counts}"
    if rule.state == "partial" and rule.gaps:
        details += f" ({rule.obstacle})"
        if rule.unchecked_paths:
            details += f"; not checked {rule.unchecked_paths}"
    return details


def _warning_lines(results: Results) -> Iterator[Line]:
    groups = warnings.groups(results.cases, results.run.strict)
    if not groups:
        return
    yield Line()
    yield Line("Warnings. No rule is broken here, but AI Horde's own front answers otherwise:")
    for group in groups[:_MAX_LISTED]:
        first, *others = group.cases
        yield Line(f"WARN {group.text} ({first.id}{and_more(len(others))})", "warn")
        # A warning about an undeclared option has YAML that declares it. A generated case's YAML is left to the report.
        is_generated = first.seed is not None
        if not is_generated:
            yield from map(Line, first.as_yaml.splitlines())
    if len(groups) > _MAX_LISTED:
        yield Line(f"The report has {count(len(groups) - _MAX_LISTED, 'more warning')}.", "warn")


def _unjudged_lines(results: Results, out: Path | None) -> Iterator[Line]:
    """Yield why the run could not judge, and then each other reason for inconclusive cases."""
    if results.reason:
        yield Line(f"Could not judge: {results.reason}", "inconclusive")
    if results.run.ended_at is not None:
        yield from replay_lines(results.exchanges, results.run.ended_at, results.run, out)
    groups = digest.by_reason(results.cases, "inconclusive")
    other_groups = [group for group in groups if group[0].reason != results.reason]
    for first, *others in other_groups[:_MAX_LISTED]:
        yield Line(f"Could not judge {first.id}{and_more(len(others))}: {first.reason}", "inconclusive")


def _note_lines(results: Results) -> Iterator[Line]:
    if exploration := digest.exploration(results):
        yield Line(exploration)
    for note in results.run.notes:
        yield Line(f"Note: {note}")


def _verdict_lines(picture: Picture) -> Iterator[Line]:
    results = picture.results
    head = headline.headline(picture)
    counts = digest.status_counts(results.cases, results.run.strict)
    if head.is_about_guarantees_alone:
        yield Line(f"{head.label}: {counts}. {head.sentence}", head.tone)
    else:
        yield Line(f"{head.label.upper()}: {counts}", head.tone)
        if head.sentence:
            yield Line(head.sentence)
        yield from _coverage_lines(picture)
    if results.gate:
        yield Line(headline.gate_sentence(results))
    for title, items in digest.gate_lists(results.gate).items():
        for name, remark in items.items():
            yield Line(f"{title}: {name} ({remark})" if remark else f"{title}: {name}")


def _coverage_lines(picture: Picture) -> Iterator[Line]:
    rules = picture.rules.values()
    yield Line(f"{tally_in_words(rules)}.")
    with_flags = by_obstacle(rule for rule in rules if rule.needs_flags)
    remedies = [f"{listed(alike[0].flags)} for {count(len(alike), 'rule')}" for alike in with_flags.values()]
    if remedies and picture.results.verdict != "inconclusive":
        yield Line(f"To check more, add {'; '.join(remedies)}.")
