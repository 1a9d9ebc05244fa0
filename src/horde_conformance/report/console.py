"""Results as lines for a terminal."""

import json
from collections.abc import Iterator
from pathlib import Path

from ..results import JUDGED, RESULTS_FILE, CaseResult, Change, Exchange, Gate, Results, Run
from ..text import and_more, clip, count, some
from . import digest, files, headline, warnings
from .curl import curl, prerequisites
from .terminal import Line

# What goes beyond these is left to the HTML report.
_MAX_EXPLAINED_FAILURES = 25
_MAX_REQUEST = 600  # Characters.
_MAX_YAML = 2000
_MAX_LISTED = 8  # Warnings, causes or case ids.

_CHANGE_TONES = {"regressed": "fail", "no longer judged": "inconclusive", "vanished": "warn", "fixed": "pass"}


def summary(results: Results, out: Path | None) -> Iterator[Line]:
    """Yield all that is printed after a run. `out` is where the reports are, if they could be written."""
    yield from _failure_lines(results, out)
    if any(case.status in JUDGED for case in results.cases):
        yield Line()
        yield from clause_lines(results)
    yield from warning_lines(results)
    yield from verdict(results, out)


def clause_lines(results: Results) -> Iterator[Line]:
    """Yield a table with a line for each clause."""
    strict = results.run.strict
    suites = digest.by_suite(results)
    id_width = max(len(clause.id) for clause in results.clauses)
    status_width = max(len(clause.status) for clause in results.clauses)
    for title, clauses in suites.items():
        if len(suites) > 1:
            yield Line(f"{title}:")
        for clause, cases in clauses:
            status = digest.counts_as(clause.status, strict).upper()
            detail = clause.reason if clause.status == "skip" else digest.status_counts(cases, strict)
            if clause.left_out:
                detail += f"; {clause.left_out:,} not selected"
            tone = digest.clause_label(clause, strict).tone
            yield Line(f"{status:{status_width}}  {clause.id:{id_width}}  {detail}", tone)


def warning_lines(results: Results) -> Iterator[Line]:
    groups = warnings.groups(results)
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


def case_lines(case: CaseResult, exchanges: list[Exchange]) -> Iterator[Line]:
    """Yield one case with all that was sent for it, as -v shows it."""
    heading = f"{case.status.upper()} {case.id}"
    if case.reason:
        heading += f": {case.reason}"
    yield Line(heading, case.status)
    for sent in case.sent:
        exchange = exchanges[sent.exchange]
        yield _field(sent.role, f"{exchange.method} {exchange.url} {clip(exchange.body or '', _MAX_REQUEST)}")
        for event in exchange.workers:
            yield _field("", event)
        yield _field("", f"-> {exchange.summary}")


def explain(case: CaseResult, rule: str, exchanges: list[Exchange], run: Run, out: Path | None) -> Iterator[Line]:
    """Yield the details of a failure: the rule, what was expected and what came, and how to send it again."""
    yield _field("case", f"{case.id} ({case.source})" if case.source else case.id)
    yield _field("rule", rule)
    if case.expected:
        yield _field("expected", case.expected)
    yield _field("got", digest.got(case))
    if case.hint:
        yield _field("likely", case.hint)
    for sent in case.requests:
        if sent.role == "step":
            yield from _curl_lines("first", exchanges, sent.exchange, run, out)
        else:
            yield from _replay_lines(exchanges, sent.exchange, run, out)
    if case.as_yaml and len(case.as_yaml) <= _MAX_YAML:
        origin = "" if case.seed is None else f"found with --seed {case.seed}; "
        yield _field("yaml", f"{origin}as an item of `cases`:")
        yield from map(Line, case.as_yaml.splitlines())


def cause_lines(results: Results) -> Iterator[Line]:
    """Yield one line for each thing that is broken."""
    return map(_heading, digest.failures(results)[:_MAX_EXPLAINED_FAILURES])


def verdict(results: Results, out: Path | None) -> Iterator[Line]:
    """Yield the closing lines: what was not judged, the verdict, the gate, the cost and the report's path."""
    run = results.run
    yield Line()
    yield from _unjudged_lines(results, out)
    if exploration := digest.exploration(results):
        yield Line(exploration)
    for note in run.notes:
        yield Line(f"Note: {note}")
    changes = [f"{number:,} {kind}" for kind, number in digest.change_counts(results).items()]
    if changes:
        yield Line(f"Since the last run: {', '.join(changes)}")
    yield from _headline_lines(results)
    if results.gate:
        yield Line(headline.gate_sentence(results))
        yield from _baseline_entry_lines(results.gate)
    model = f"Model {clip(run.model, 80)}; " if run.model else ""
    yield Line(f"{model}{digest.cost(results)}; {run.seconds:.1f} s")
    if out:
        yield _report_line(out)


def differences(old: Results, new: Results, changes: list[Change]) -> Iterator[Line]:
    """Yield what the command `diff` prints."""
    yield Line(f"Verdict: {headline.headline(old).label} -> {headline.headline(new).label}")
    for change in changes:
        text = f"{change.kind:17} {change.id}: {change.old or 'absent'} -> {change.new or 'absent'}"
        yield Line(text, _CHANGE_TONES.get(change.kind, ""))
    if not changes:
        yield Line("No case changed.")


def _failure_lines(results: Results, out: Path | None) -> Iterator[Line]:
    failures = digest.failures(results)
    for failure in failures[:_MAX_EXPLAINED_FAILURES]:
        yield Line()
        yield _heading(failure)
        if failure.cause and failure.cause.request is not None:
            request = clip(json.dumps(failure.cause.request, ensure_ascii=False), _MAX_REQUEST)
            yield _field("smallest" if failure.cause.shrunk else "request", request)
        if failure.command:
            yield _field("again", failure.command)
        yield from explain(failure.evidence, failure.clause.rule, results.exchanges, results.run, out)
        if others := [case.id for case in failure.cases if case.id != failure.evidence.id]:
            yield _field("also", some(others, _MAX_LISTED))
    unexplained = len(failures) - _MAX_EXPLAINED_FAILURES
    if unexplained > 0:
        yield Line(f"The report explains {count(unexplained, 'more failure')}.", "fail")


def _heading(failure: digest.Failure) -> Line:
    mark = f" ({failure.baseline_mark})" if failure.baseline_mark else ""
    return Line(f"{failure.cases[0].status.upper()}{mark} {failure.clause.id}: {failure.summary}", failure.tone)


def _replay_lines(exchanges: list[Exchange], index: int, run: Run, out: Path | None) -> Iterator[Line]:
    """Yield the curl line for an exchange, and what must be in place for it to work."""
    yield from _curl_lines("replay", exchanges, index, run, out)
    for sentence in prerequisites(exchanges[index], run):
        yield _field("", sentence)


def _curl_lines(label: str, exchanges: list[Exchange], index: int, run: Run, out: Path | None) -> Iterator[Line]:
    """Yield what our workers saw of an exchange, and its curl line."""
    exchange = exchanges[index]
    for event in exchange.workers:
        yield _field("workers", event)
    stored = (out / RESULTS_FILE, index) if out else None
    yield _field(label, curl(exchange, run, stored))


def _unjudged_lines(results: Results, out: Path | None) -> Iterator[Line]:
    """Yield why the run could not judge, and then each other cause of inconclusive cases."""
    if results.reason:
        yield Line(f"Could not judge: {results.reason}", "inconclusive")
    if results.run.ended_at is not None:
        yield from _replay_lines(results.exchanges, results.run.ended_at, results.run, out)
    groups = digest.by_reason(results, "inconclusive")
    other_causes = [group for group in groups if group.first.reason != results.reason]
    for group in other_causes[:_MAX_LISTED]:
        case = group.first
        yield Line(f"Could not judge {case.id}{and_more(len(group.others))}: {case.reason}", "inconclusive")


def _headline_lines(results: Results) -> Iterator[Line]:
    head = headline.headline(results)
    counts = digest.status_counts(results.cases, results.run.strict)
    if headline.only_guarantees_and_all_hold(results):
        yield Line(f"{head.label}: {counts}. {head.sentence}", head.tone)
        return
    if claim := headline.guarantees_claim(results):
        yield Line(claim)
    if results.run.selection:
        yield Line(f"A partial run: {results.run.selection}.")
    yield Line(f"{head.label.upper()}: {counts}", head.tone)


def _baseline_entry_lines(gate: Gate) -> Iterator[Line]:
    for case_id in gate.new:
        yield Line(f"Not in the baseline: {case_id}")
    for case_id, why in gate.stale.items():
        yield Line(f"Remove from the baseline: {case_id} ({why})")
    for case_id, why in gate.removed.items():
        yield Line(f"Removed from the baseline: {case_id} ({why})")


def _report_line(out: Path) -> Line:
    text = f"Report: {out / files.REPORT}"
    full_run_report = out / files.FULL_RUN / files.REPORT
    if full_run_report.exists():
        text += f" (the last full run's is {full_run_report})"
    return Line(text)


def _field(name: str, value: str) -> Line:
    return Line(f"  {name:9}{value}")
