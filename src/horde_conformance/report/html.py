"""Results as self-contained pages, and the badge."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from markupsafe import Markup

from ..results import Results
from ..text import clip, count, printable
from . import comparison, curl, digest, request_view, warnings

if TYPE_CHECKING:
    import jinja2

_GLYPHS = {"pass": "✓", "fail": "✕", "warn": "!", "inconclusive": "?", "skip": "\u2013", "partial": "◐"}


def prepare() -> None:
    """Compile the templates. That takes a while, which is better spent as a run waits for the network."""
    for name in _environment().list_templates(filter_func=lambda name: name != "comparison.html"):
        _environment().get_template(name)


def report_page(results: Results) -> Iterator[str]:
    return _environment().get_template("report.html").generate(r=results)


def comparison_page(runs: list[tuple[str, Results]]) -> Iterator[str]:
    suites = comparison.by_suite([results for _, results in runs])
    return _environment().get_template("comparison.html").generate(runs=runs, suites=suites)


def badge(results: Results) -> Iterator[str]:
    head, skipped = digest.headline(results), results.counts["skip"]
    label = f"{head.label}, {skipped:,} skipped" if skipped and head.tone == "pass" else head.label
    if results.gate and results.gate.stale and results.exit_code == 1:
        label += f": remove {len(results.gate.stale):,} from the baseline"
    return _environment().get_template("badge.svg").generate(label=label, tone=head.tone)


@cache
def _environment() -> "jinja2.Environment":
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        finalize=_visible,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals |= {
        "digest": digest,
        "warning_groups": warnings.groups,
        "curl": curl,
        "rows": request_view.rows,
        "brief": request_view.brief,
        "glyphs": _GLYPHS,
        "count": count,
    }
    environment.filters |= {"anchor": _anchor, "clip": clip, "when": _when, "zip": zip}
    return environment


def _visible(value: object) -> object:
    return printable(value, keep="\n\t") if isinstance(value, str) and not isinstance(value, Markup) else value


def _when(started: str) -> str:
    return started.replace("T", " ").replace("+00:00", " UTC")


def _anchor(name: str) -> str:
    """A distinct fragment for each name, stable between runs."""
    return re.sub(r"[^A-Za-z0-9_-]", lambda found: f".{ord(found[0]):x}.", name)
