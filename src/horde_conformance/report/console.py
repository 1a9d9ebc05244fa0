"""Results as lines for a terminal."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from ..results import Results
from ..support.text import clip, count, some
from . import digest, files, headline, warnings
from .console_failures import failure_lines, heading, replay_lines
from .curl import curl
from .picture import Picture
from .rules import Rule, tally_in_words
from .terminal import Line

_MAX_LISTED = 6  # Warnings, reasons or rules. What goes beyond is left to the HTML report.


def summary(results: Results, out: Path | None, verbose: bool) -> Iterator[Line]:
    """Yield all that the command prints after a run. `out` is where the reports are, if they could be written."""
    yield from failure_lines(Picture(results).failures, out)
    yield Line()
    yield from short_summary(results, out, verbose)


def short_summary(results: Results, out: Path | None, verbose: bool) -> Iterator[Line]:
    """Yield the same without explaining each bug, for pytest, which has explained the failed cases already."""
    picture = Picture(results)
    if verbose:
        yield from _rule_table(picture)
    yield from _warning_lines(results, verbose)
    yield from _run_lines(results)
    yield Line()
    yield from _unjudged_lines(results, out)
    yield from _verdict_lines(picture)
    yield from _gap_lines(picture)
    yield from _gate_lines(results)
    if out:
        yield Line(f"Report: {out / files.REPORT}")
    yield from map(heading, picture.failures)


def _rule_table(picture: Picture) -> Iterator[Line]:
    """Yield a line for each rule that had a selected case."""
    selected = [rule for rule in picture.rules.values() if rule.cases]
    id_width = max((len(rule.clause.id) for rule in selected), default=0)
    state_width = max((len(rule.wording.label) for rule in selected), default=0)
    for rule in selected:
        state = rule.wording.label.upper()
        yield Line(f"{state:{state_width}}  {rule.clause.id:{id_width}}  {_details(rule)}", rule.wording.tone)
    yield Line()


def _details(rule: Rule) -> str:
    if rule.state in ("unchecked", "inapplicable"):
        return f"{rule.title}: {rule.obstacle}"
    details = f"{rule.title}: {rule.counts}"
    if rule.state == "partial" and rule.gaps:
        details += f" ({rule.obstacle})"
    if rule.unchecked_paths:
        details += f"; not checked {rule.unchecked_paths}"
    return details


def _warning_lines(results: Results, verbose: bool) -> Iterator[Line]:
    """Yield the warnings. Unless `verbose`, all the differences from upstream share one line."""
    groups = warnings.groups(results.cases, results.run.strict)
    if not verbose:
        if differing := {case.id for group in groups if group.is_difference for case in group.cases}:
            cases = count(len(differing), "case")
            yield Line(f"WARN Answers differ from AI Horde's own in {cases}, but break no rule. -v says how.", "warn")
        groups = [group for group in groups if not group.is_difference]
    shown = groups if verbose else groups[:_MAX_LISTED]
    for group in shown:
        yield Line(f"WARN {group.text} ({some([case.id for case in group.cases], 1)})", "warn")
        yield from map(Line, group.remedy.splitlines())
    if len(groups) > len(shown):
        yield Line(f"-v lists {count(len(groups) - len(shown), 'more warning')}.", "warn")


def _run_lines(results: Results) -> Iterator[Line]:
    run = results.run
    for note in run.notes:
        yield Line(f"Note: {note}")
    model = f"Model {clip(run.model, 80)}; " if run.model else ""
    yield Line(f"{model}{digest.cost(run)}; {digest.duration(run)}")


def _unjudged_lines(results: Results, out: Path | None) -> Iterator[Line]:
    """Yield why the run could not judge, and then each other reason for inconclusive cases."""
    run = results.run
    if results.reason:
        yield Line(f"Could not judge: {results.reason}", "inconclusive")
    if run.ended_at is not None:
        yield from replay_lines(
            [curl(results.exchanges, run.ended_at, run, out)], [results.exchanges[run.ended_at]], run
        )
    ids_by_reason = defaultdict(list)
    for case in results.cases:
        if case.status == "inconclusive" and case.reason != results.reason:
            ids_by_reason[case.reason].append(case.id)
    commonest_first = sorted(ids_by_reason.items(), key=lambda item: len(item[1]), reverse=True)
    for reason, ids in commonest_first[:_MAX_LISTED]:
        yield Line(f"Could not judge {some(ids, 1)}: {reason}", "inconclusive")
    if len(commonest_first) > _MAX_LISTED:
        yield Line(f"The report has {count(len(commonest_first) - _MAX_LISTED, 'more reason')}.", "inconclusive")


def _verdict_lines(picture: Picture) -> Iterator[Line]:
    results = picture.results
    head = headline.headline(picture)
    label = head.label if head.is_about_guarantees_alone else head.label.upper()
    yield Line(f"{label}: {digest.status_counts(results.cases, results.run.strict)}", head.tone)
    if head.sentence:
        yield Line(head.sentence)
    yield Line(f"{tally_in_words(picture.rules.values())}.")
    if holding := [rule.clause.id for rule in picture.holding_in_partial_run]:
        yield Line(f"Shown to hold: {some(holding, _MAX_LISTED)}")


def _gap_lines(picture: Picture) -> Iterator[Line]:
    gaps = [gap for gap in picture.gaps if gap.rules[0].state != "inconclusive"]  # Those have their lines already.
    if not gaps or picture.results.run.ended_early:
        return
    yield Line("Not checked, or only in part:")
    for gap in gaps[:_MAX_LISTED]:
        yield Line(f"  {gap.subject}: {gap.advice}")
    if len(gaps) > _MAX_LISTED:
        yield Line(f"  The report has {count(len(gaps) - _MAX_LISTED, 'more reason')}.")


def _gate_lines(results: Results) -> Iterator[Line]:
    if results.gate:
        yield Line(headline.gate_sentence(results))
    for title, items in digest.gate_lists(results.gate).items():
        for name, remark in items.items():
            yield Line(f"{title}: {name} ({remark})" if remark else f"{title}: {name}")
