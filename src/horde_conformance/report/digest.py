"""Counts and facts of a run in words, so that every report says the same of them."""

from collections import Counter
from collections.abc import Iterable

from ..results import WORST_FIRST, CaseResult, Explored, Gate, Results, Run, Status
from ..support.text import count, listed

_SPECIFICATION = (
    "AI Horde's ADR 0020 and ADR 0021: a client chooses service behaviour through the `horde` object in the request "
    "body, never through the base URL"
)
STATUS_WORDS: dict[Status, str] = {
    "pass": "passed",
    "fail": "failed",
    "warn": "warned",
    "inconclusive": "inconclusive",
    "skip": "skipped",
}


def status_counts(cases: Iterable[CaseResult], strict: bool) -> str:
    """Return the totals in words, as in "2 failed, 40 passed". A warning counts as a pass unless `strict`."""
    counts = Counter(case.status for case in cases)
    if not strict:
        counts["pass"] += counts.pop("warn", 0)
    return ", ".join(f"{counts[status]:,} {STATUS_WORDS[status]}" for status in WORST_FIRST if counts[status])


def observed(case: CaseResult, seen: str = "") -> list[str]:
    """Return `seen`, and the case's `actual` and `got`, without any that another repeats."""
    if seen == case.reason and case.actual:
        seen = ""
    statements = list(dict.fromkeys(text for text in (seen, case.actual, case.got) if text))
    return [text for text in statements if not any(text != other and text in other for other in statements)]


def about(results: Results) -> dict[str, str]:
    """Return what there is to know about a run besides its bugs, by label."""
    run = results.run
    rows = {
        "Specification": _SPECIFICATION,
        "Suites run": _suites_in_words(run, loaded=True),
        "Not run": _suites_in_words(run, loaded=False),
        "Model": run.model,
        "Workers": "the harness's own" if run.own_workers else "",
        "Native route": run.native_url,
        "Cases": status_counts(results.cases, run.strict),
        "Explored": exploration(results),
        "Cost": cost(run),
        "Duration": duration(run),
        "Harness": f"{run.harness}, seed {run.seed}{', strict' if run.strict else ''}",
        "Settings": run.settings_file,
    }
    return {label: value for label, value in rows.items() if value}


def _suites_in_words(run: Run, loaded: bool) -> str:
    """Name the suites that the run loaded, or those that it did not, with the flag that adds each."""
    names = []
    for suite in run.suites:
        if suite.loaded == loaded:
            name = suite.name if loaded else f"--suite {suite.name}"
            names.append(f"{suite.title} ({name})" if suite.title else name)
    return listed(names)


def readable_time(iso_time: str) -> str:
    return iso_time.replace("T", " ").replace("+00:00", " UTC") or "an unknown time"


def gate_lists(gate: Gate | None) -> dict[str, dict[str, str]]:
    """Return the gate's lists that are not empty, by their titles. Each has a remark for every case or entry."""
    if gate is None:
        return {}
    lists = {
        "Not in the baseline": {case_id: gate.changed.get(case_id, "") for case_id in gate.new},
        "Remove from the baseline": gate.stale,
        "Removed from the baseline": gate.removed,
        "Added to the baseline": gate.added,
    }
    return {title: items for title, items in lists.items() if items}


def exploration(results: Results) -> str:
    """Return a sentence on how much the explored cases covered, or nothing if none ran."""
    explored = [case.explored for case in results.cases if case.explored and case.explored.allowed]
    covered = sum(each.covered for each in explored)
    if not covered:
        return ""
    allowed = sum(each.allowed for each in explored)
    factors = {name for each in explored for name in each.factors}
    share = f"all {allowed:,}" if covered == allowed else f"{covered:,} of {allowed:,}"
    combinations = f"{combinations_in_words(explored[0])} of {count(len(factors), 'request field')}"
    return f"Exploring covered {share} allowed {combinations}, in {count(len(explored), 'case')}."


def combinations_in_words(explored: Explored) -> str:
    return {1: "values", 2: "pairs of values"}.get(explored.strength, "triples of values")


def cost(run: Run) -> str:
    """Return, in words, how many requests the run sent, on how many connections, and how many jobs they created."""
    text = f"{count(run.requests, 'request')} sent"
    if run.connections:
        text += f" on {count(run.connections, 'connection')}"
    if run.jobs_uncertain:
        most = count(run.jobs_created + run.jobs_uncertain, "job")
        return f"{text}, {run.jobs_created:,} to {most} created (an error may hide a job)"
    return f"{text}, {count(run.jobs_created, 'job')} created"


def duration(run: Run) -> str:
    """Return how long the run took, and for how much of that it slowed itself down."""
    text = f"{run.seconds:,.1f} s"
    if run.max_rate:
        text += f" at --max-rate {run.max_rate:g}"
    if run.paced_seconds >= 1:
        text += f", {min(run.paced_seconds, run.seconds):,.0f} s of it slowed to --rate {run.rate:g}"
    return text
