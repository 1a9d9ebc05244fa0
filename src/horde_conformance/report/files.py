"""The output folder. It holds one whole set of reports, or none, and no other file in it is touched.

As a run begins, the last results move into `runs/`, and their reports are deleted. So a run that is killed leaves no
old verdict in place, and loses nothing.
"""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from ..errors import ReportError, UsageError
from ..results import RESULTS_FILE, Results, read_results
from ..support.writing import check_writable, write_files, writing
from . import html
from .junit import junit
from .markdown import markdown
from .ownership import is_ours, refuse_foreign
from .runs import MAX_KEPT, RUNS, kept_runs, latest_results, place_in_runs

REPORT = "report.html"
COMPARISON = "comparison.html"
DEMO = "demo"

_RENDERERS = {REPORT: html.report_page, "junit.xml": junit, "summary.md": markdown, "badge.svg": html.badge}
_REPORT_SET = (RESULTS_FILE, *_RENDERERS)


def folder_for_demo(out: Path) -> Path:
    """Return `out`, or a folder inside it if the demo would replace the results of a real run there."""
    while _is_real_run(latest_results(out)):
        out = out / DEMO
    return out


class Folder:
    """An output folder. It is locked while one command writes to it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._results_file = path / RESULTS_FILE
        self._lock_descriptor: int | None = None

    def begin(self) -> None:
        """Lock the folder, and clear it for a new run."""
        reports = [self.path / name for name in _REPORT_SET]
        refuse_foreign(reports, UsageError)
        self._acquire()
        try:
            with writing(self.path, UsageError):
                self._move_results_into_runs()
                for path in reports:
                    path.unlink(missing_ok=True)
        except UsageError:
            self._release()
            raise

    def finish(self, results: Results) -> None:
        """Write the results and their reports, and unlock the folder."""
        try:
            self._write({self._results_file: _as_json(results), **self._reports(results)})
        finally:
            self._release()

    def abandon(self) -> None:
        """Clear the folder for a run that was interrupted before it began."""
        with suppress(UsageError):
            self.begin()
            self._release()

    def render(self, results: Results, source: Path) -> Path:
        """Write the reports of `results`, which were read from `source`, and return the page's path."""
        results_file = self._results_file
        if _read_if_possible(results_file) == results:
            self._write_under_lock(self._reports(results))
            return self.path / REPORT
        is_run_of_this_folder = source.parent.resolve() == (self.path / RUNS).resolve()
        if _is_real_run(results_file) and not is_run_of_this_folder:
            raise UsageError(f"{results_file} holds another run, so it is left alone; choose another folder with --out")
        self.begin()
        self.finish(results)
        return self.path / REPORT

    def compare(self, runs: list[tuple[str, Results]]) -> Path:
        """Write a page that compares the named runs, and return its path. It never replaces a run's own report."""
        holds_a_run = self._results_file.exists()
        page = self.path / (COMPARISON if holds_a_run else REPORT)
        self._write_under_lock({page: html.comparison_page(runs)})
        return page

    def _reports(self, results: Results) -> dict[Path, Iterable[str]]:
        return {self.path / name: render(results) for name, render in _RENDERERS.items()}

    def _write_under_lock(self, contents: dict[Path, Iterable[str]]) -> None:
        self._acquire()
        try:
            self._write(contents)
        finally:
            self._release()

    def _write(self, contents: dict[Path, Iterable[str]]) -> None:
        refuse_foreign(contents, ReportError)  # Another tool may have written one while the run lasted.
        write_files(contents)

    def _move_results_into_runs(self) -> None:
        """Keep `results.json`, if there is one. The oldest runs make room for it."""
        if not self._results_file.exists():
            return
        check_writable(self.path / RUNS)
        older = [path for path in kept_runs(self.path) if is_ours(path)]
        self._results_file.replace(place_in_runs(self._results_file))
        room_for_older = MAX_KEPT - 1
        for path in older[:-room_for_older]:
            path.unlink()

    def _acquire(self) -> None:
        """Create the folder and lock it, where the system has locks. Raise UsageError if another run holds it."""
        check_writable(self.path)
        if sys.platform != "win32":
            import fcntl

            self._lock_descriptor = os.open(self.path, os.O_RDONLY)
            try:
                fcntl.flock(self._lock_descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                self._release()
                raise UsageError(f"another run is writing to {self.path}; give this one its own --out") from None
            except OSError:  # This file system has no locks.
                pass

    def _release(self) -> None:
        if self._lock_descriptor is not None:
            os.close(self._lock_descriptor)
            self._lock_descriptor = None


def _is_real_run(path: Path | None) -> bool:
    """Return whether `path` has results other than the demo's. Results that cannot be read count as real."""
    if path is None or not is_ours(path):
        return False
    results = _read_if_possible(path)
    return results is None or results.run.reference is None


def _read_if_possible(path: Path) -> Results | None:
    try:
        return read_results(path)
    except UsageError:
        return None


def _as_json(results: Results) -> Iterator[str]:
    """Yield `results.json` in pieces, a line for each case and exchange, so a large run is never in memory twice."""
    long_lists = ("options", "cases", "exchanges")
    other_fields = results.model_dump_json(indent=1, exclude=set(long_lists))
    yield other_fields.removesuffix("\n}")  # The object stays open for the long lists.
    for name in long_lists:
        yield f',\n "{name}": ['
        for index, item in enumerate(getattr(results, name)):
            separator = "," if index else ""
            yield f"{separator}\n  {item.model_dump_json()}"
        yield "\n ]"
    yield "\n}\n"
