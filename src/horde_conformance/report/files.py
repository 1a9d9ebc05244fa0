"""The output folder."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import UsageError
from ..results import Results
from .html import badge, comparison_page, report_page
from .junit import junit
from .markdown import markdown

RESULTS = "results.json"
REPORT = "report.html"
_RENDERERS = {REPORT: report_page, "junit.xml": junit, "summary.md": markdown, "badge.svg": badge}


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(f"cannot write to {path}: {error.strerror}") from None


def write_atomically(path: Path, text: str) -> None:
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    with _writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_text(text, encoding="utf-8", errors="backslashreplace")
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def clear(out: Path) -> None:
    """Remove an earlier run's reports, so that a killed run leaves no old verdict, and show that `out` is writable."""
    write_atomically(out / RESULTS, "")
    with _writing(out):
        for name in (RESULTS, *_RENDERERS):
            (out / name).unlink(missing_ok=True)


def write_run(results: Results, out: Path) -> None:
    write_atomically(out / RESULTS, results.model_dump_json(indent=1) + "\n")
    write_reports(results, out)


def write_reports(results: Results, out: Path) -> None:
    for name, render in _RENDERERS.items():
        write_atomically(out / name, render(results))


def write_comparison(runs: list[tuple[str, Results]], out: Path) -> None:
    write_atomically(out / REPORT, comparison_page(runs))
