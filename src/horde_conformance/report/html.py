"""Results as self-contained pages, and the badge."""

import re
from collections import Counter
from functools import cache, partial
from pathlib import Path

import jinja2
from markupsafe import Markup

from ..results import ClauseResult, Results
from ..text import clip, count, printable
from . import digest
from .curl import curl

_GLYPHS = {"pass": "✓", "fail": "✕", "warn": "!", "inconclusive": "?", "skip": "\u2013", "partial": "◐"}


def report_page(results: Results) -> str:
    return (
        _environment()
        .get_template("report.html")
        .render(r=results, curl=partial(curl, ca_bundle=results.run.ca_bundle))
    )


def comparison_page(runs: list[tuple[str, Results]]) -> str:
    clauses: dict[str, ClauseResult] = {c.id: c for _, results in runs for c in results.clauses}
    cells = [{clause.id: (clause, cases) for clause, cases in digest.by_clause(results)} for _, results in runs]
    rows = [
        (clause, len({column[clause.id][0].status if clause.id in column else "skip" for column in cells}) > 1)
        for clause in sorted(clauses.values(), key=lambda clause: not clause.guarantee)
    ]
    return _environment().get_template("comparison.html").render(runs=runs, rows=rows, cells=cells)


def badge(results: Results) -> str:
    head, skipped = digest.headline(results), results.counts["skip"]
    label = f"{head.label}, {skipped:,} skipped" if skipped and head.tone == "pass" else head.label
    return _environment().get_template("badge.svg").render(label=label, tone=head.tone)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        finalize=_visible,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals |= {"digest": digest, "glyphs": _GLYPHS, "count": count, "Counter": Counter}
    environment.filters |= {"anchor": _anchor, "clip": clip, "when": _when}
    return environment


def _visible(value: object) -> object:
    return printable(value, keep="\n\t") if isinstance(value, str) and not isinstance(value, Markup) else value


def _when(started: str) -> str:
    return started.replace("T", " ").replace("+00:00", " UTC")


def _anchor(name: str) -> str:
    """A distinct fragment for each name, stable between runs."""
    return re.sub(r"[^A-Za-z0-9_-]", lambda found: f".{ord(found[0]):x}.", name)
