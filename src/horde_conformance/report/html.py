"""Results as self-contained pages, and the badge."""

import hashlib
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from markupsafe import Markup

from ..results import Results
from ..support.text import clip, count, printable, sentence_case, split_code
from . import curl, digest, failures, headline, options, replay, request_view, rules, warnings
from .comparison import SideBySide
from .picture import Picture

if TYPE_CHECKING:
    import jinja2

_GLYPHS = {"pass": "✓", "fail": "✕", "warn": "!", "inconclusive": "?", "skip": "\u2013", "partial": "◐"}


def prepare() -> None:
    """Compile the templates. That takes a while, which is better spent as a run waits for the network."""
    environment = _environment()
    for name in environment.list_templates():
        if not name.startswith("comparison."):  # A run does not need it.
            environment.get_template(name)


def report_page(results: Results) -> Iterator[str]:
    return _environment().get_template("report.html").generate(picture=Picture(results))


def comparison_page(runs: list[tuple[str, Results]]) -> Iterator[str]:
    return _environment().get_template("comparison.html").generate(table=SideBySide(runs))


def badge(results: Results) -> Iterator[str]:
    picture = Picture(results)
    head = headline.headline(picture)
    label = head.label
    if head.tone == "partial" and not results.run.selection:
        tally = rules.tally(picture.rules.values())
        label += f": {tally.get('holds', 0):,} of {count(sum(tally.values()), 'rule')} shown to hold"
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
        "count": count,
        "curl": curl,
        "digest": digest,
        "failures": failures,
        "glyphs": _GLYPHS,
        "headline": headline,
        "options": options,
        "replay": replay,
        "request_view": request_view,
        "rules": rules,
        "warnings": warnings,
    }
    environment.filters |= {
        "anchor": _anchor,
        "clip": clip,
        "prose": _prose,
        "readable_time": digest.readable_time,
        "sentence": _sentence,
        "sentence_case": sentence_case,
    }
    return environment


def _printable_value(value: object) -> object:
    """Spell out the control characters in any text that a template prints. Markup has been through this already."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return printable(value, keep="\n\t")
    return value


def _prose(text: str) -> Markup:
    """Escape `text`, and show what it has between backticks as code."""
    pieces = split_code(printable(text))
    return Markup().join(Markup("<code>{}</code>").format(piece) if is_code else piece for piece, is_code in pieces)


def _sentence(text: str) -> Markup:
    """Return a reason as a sentence of prose, with a capital and one full stop."""
    return _prose(f"{sentence_case(text).rstrip('.')}.")


def _anchor(name: str) -> str:
    """Return a URL fragment that is distinct for each name, stable between runs, and safe from a chat's markup."""
    words = "-".join(re.findall("[A-Za-z0-9]+", name))
    if words and words == name:
        return name
    checksum = hashlib.sha256(name.encode(errors="backslashreplace")).hexdigest()[:8]
    return f"{words}.{checksum}".lstrip(".")
