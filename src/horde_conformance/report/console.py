"""Results as lines for a terminal."""

from collections.abc import Iterator, Sized
from pathlib import Path

from ..results import RESULTS_FILE, CaseResult, Change, Exchange, Results, Run
from ..text import clip, count, some
from . import digest, files, warnings
from .curl import curl, prerequisites
from .terminal import Line

SHOWN = 8  # Warnings, causes and case ids, before the rest is left to the HTML report.
EXPLAINED = 25  # Failures.


def summary(results: Results, out: Path | None) -> Iterator[Line]:
    """`out` is where the reports are, if they could be written."""
    if any(case.status not in ("inconclusive", "skip") for case in results.cases):
        yield Line()
        yield from clause_lines(results)
    rules, failures = {clause.id: clause.rule for clause in results.clauses}, digest.failures(results)
    for group in failures[:EXPLAINED]:
        first, mark = group.first, f" ({group.mark})" if group.mark else ""
        yield Line()
        yield Line(
            f"{first.status.upper()}{mark} {first.clause}: {first.reason}", "warn" if group.mark == "known" else "fail"
        )
        yield from explain(first, rules[first.clause], results.exchanges, results.run, out)
        if group.cases[1:]:
            yield _field("also", some([case.id for case in group.cases[1:]], SHOWN))
    if failures[EXPLAINED:]:
        yield Line(f"The report explains {count(len(failures) - EXPLAINED, 'more failure')}.", "fail")
    yield from warning_lines(results)
    yield from verdict(results, out)


def clause_lines(results: Results) -> Iterator[Line]:
    strict, suites = results.run.strict, digest.by_suite(results)
    width = max(len(clause.id) for clause in results.clauses)
    room = max(len(clause.status) for clause in results.clauses)
    for title, clauses in suites.items():
        if len(suites) > 1:
            yield Line(f"{title}:")
        for clause, cases in clauses:
            status = digest.counts_as(clause.status, strict).upper()
            detail = clause.reason if clause.status == "skip" else digest.tally(cases, strict)
            left_out = f"; {clause.left_out:,} not selected" if clause.left_out else ""
            tone, _ = digest.standing(clause, strict)
            yield Line(f"{status:{room}}  {clause.id:{width}}  {detail}{left_out}", tone)


def warning_lines(results: Results) -> Iterator[Line]:
    groups = warnings.groups(results)
    if not groups:
        return
    yield Line()
    yield Line("Warnings. No rule is broken here, but AI Horde's own front answers otherwise:")
    for group in groups[:SHOWN]:
        first = group.cases[0]
        yield Line(f"WARN {group.text} ({first.id}{_more(group.cases, 1)})", "warn")
        if first.examples is None:  # An undeclared option comes with the lines that declare it.
            yield from map(Line, first.as_yaml.splitlines())
    if len(groups) > SHOWN:
        yield Line(f"The report has {count(len(groups) - SHOWN, 'more warning')}.", "warn")


def case_lines(case: CaseResult, exchanges: list[Exchange]) -> Iterator[Line]:
    """One case with all that was sent for it."""
    yield Line(f"{case.status.upper()} {case.id}{': ' if case.reason else ''}{case.reason}", case.status)
    for sent in case.sent:
        exchange = exchanges[sent.exchange]
        yield _field(sent.role, f"{exchange.method} {exchange.url} {clip(exchange.body or '', 600)}")
        yield from (_field("", line) for line in (*exchange.workers, f"-> {exchange.summary}"))


def explain(case: CaseResult, rule: str, exchanges: list[Exchange], run: Run, out: Path | None) -> Iterator[Line]:
    yield _field("case", f"{case.id} ({case.source})" if case.source else case.id)
    yield _field("rule", rule)
    yield _field("expected", case.expected)
    yield _field("got", digest.got(case))
    if case.hint:
        yield _field("likely", case.hint)
    for sent in case.requests:
        yield from _replay("first" if sent.role == "step" else "replay", exchanges, sent.exchange, run, out)
    if case.as_yaml and case.examples is not None:
        yield _field("found", f"at example {case.examples} of --seed {case.seed}; as a written case:")
    yield from map(Line, case.as_yaml.splitlines())


def _replay(label: str, exchanges: list[Exchange], index: int, run: Run, out: Path | None) -> Iterator[Line]:
    yield from (_field("workers", line) for line in exchanges[index].workers)
    yield _field(label, curl(exchanges[index], run, (out / RESULTS_FILE, index) if out else None))
    yield from (_field("", line) for line in prerequisites(exchanges[index], run) if label == "replay")


def verdict(results: Results, out: Path | None) -> Iterator[Line]:
    run, gate = results.run, results.gate
    yield Line()
    if results.reason:
        yield Line(f"Could not judge: {results.reason}", "inconclusive")
    if run.ended_at is not None:
        yield from _replay("replay", results.exchanges, run.ended_at, run, out)
    for group in [each for each in digest.alike(results, "inconclusive") if each.first.reason != results.reason][
        :SHOWN
    ]:
        yield Line(f"Could not judge {group.first.id}{_more(group.cases, 1)}: {group.first.reason}", "inconclusive")
    yield from (Line(f"Note: {note}") for note in run.notes)
    if kinds := digest.changes(results):
        yield Line(f"Since the last run: {', '.join(f'{number:,} {kind}' for kind, number in kinds.items())}")
    yield from _conclusion(results)
    if gate:
        yield Line(digest.gate_sentence(results))
        yield from (Line(f"Not in the baseline: {case}") for case in gate.new)
        yield from (Line(f"Remove from the baseline: {case} ({why})") for case, why in gate.stale.items())
        yield from (Line(f"Removed from the baseline: {case} ({why})") for case, why in gate.removed.items())
    model = f"Model {clip(run.model, 80)}; " if run.model else ""
    yield Line(f"{model}{digest.cost(results)}; {run.seconds:.1f} s")
    if out:
        kept = out / files.FULL_RUN / files.REPORT
        yield Line(f"Report: {out / files.REPORT}" + (f" (the last full run's is {kept})" if kept.exists() else ""))


def _conclusion(results: Results) -> Iterator[Line]:
    head, tally = digest.headline(results), digest.tally(results.cases, results.run.strict)
    if digest.only_guarantees_and_all_hold(results):
        yield Line(f"{head.label}: {tally}. {head.sentence}", head.tone)
        return
    if claim := digest.guarantees_claim(results):
        yield Line(claim)
    if results.run.selection:
        yield Line(f"A partial run: {results.run.selection}.")
    yield Line(f"{head.label.upper()}: {tally}", head.tone)


def differences(old: Results, new: Results, changes: list[Change]) -> Iterator[Line]:
    tones = {"regressed": "fail", "no longer judged": "inconclusive", "vanished": "warn", "fixed": "pass"}
    yield Line(f"Verdict: {digest.headline(old).label} -> {digest.headline(new).label}")
    for change in changes:
        text = f"{change.kind:17} {change.id}: {change.old or 'absent'} -> {change.new or 'absent'}"
        yield Line(text, tones.get(change.kind, ""))
    if not changes:
        yield Line("No case changed.")


def _field(name: str, value: str) -> Line:
    return Line(f"  {name:9}{value}")


def _more(items: Sized, shown: int) -> str:
    return f" and {len(items) - shown:,} more" if len(items) > shown else ""
