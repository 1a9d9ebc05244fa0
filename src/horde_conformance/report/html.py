"""Results as self-contained pages, and the badge."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from markupsafe import Markup

from ..results import Results
from ..text import clip, count, printable
from . import comparison, curl, digest, headline, request_view, warnings

if TYPE_CHECKING:
    import jinja2

_GLYPHS = {"pass": "✓", "fail": "✕", "warn": "!", "inconclusive": "?", "skip": "\u2013", "partial": "◐"}


def prepare() -> None:
    """Compile the templates. That takes a while, which is better spent as a run waits for the network."""
    environment = _environment()
    for name in environment.list_templates():
        if name != "comparison.html":  # A run does not need it.
            environment.get_template(name)


def report_page(results: Results) -> Iterator[str]:
    return _environment().get_template("report.html").generate(results=results)


def comparison_page(runs: list[tuple[str, Results]]) -> Iterator[str]:
    suites = comparison.by_suite([results for _, results in runs])
    return _environment().get_template("comparison.html").generate(runs=runs, suites=suites)


def badge(results: Results) -> Iterator[str]:
    head = headline.headline(results)
    label = head.label
    skipped = results.counts["skip"]
    if skipped and head.tone == "pass":
        label += f", {skipped:,} skipped"
    if results.gate and results.gate.stale and results.exit_code == 1:
        label += f": remove {len(results.gate.stale):,} from the baseline"
    return _environment().get_template("badge.svg").generate(label=label, tone=head.tone)


@cache
def _environment() -> "jinja2.Environment":
    import jinja2  # It is slow to import, and not every command needs it.

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        finalize=_printable_value,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals |= {
        "digest": digest,
        "headline": headline,
        "warning_groups": warnings.groups,
        "curl": curl,
        "request_view": request_view,
        "glyphs": _GLYPHS,
        "count": count,
    }
    environment.filters |= {"anchor": _anchor, "clip": clip, "readable_time": _readable_time, "zip": zip}
    return environment


def _printable_value(value: object) -> object:
    """Spell out the control characters in any text that a template prints. Markup has been through this already."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return printable(value, keep="\n\t")
    return value


def _readable_time(iso_time: str) -> str:
    return iso_time.replace("T", " ").replace("+00:00", " UTC")


def _anchor(name: str) -> str:
    """Return a URL fragment that is distinct for each name, and stable between runs."""
    return re.sub(r"[^A-Za-z0-9_-]", lambda match: f".{ord(match[0]):x}.", name)
