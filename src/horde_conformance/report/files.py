"""The output folder. It holds one run's whole set of reports, or none, and no other file in it is touched.

A smaller run does not destroy the reports of a fuller one: they move to the sub-folder `full-run`. Runs come in three
sizes, from the fullest down:

- A full run checks the whole bundled suite.
- A partial run that is not narrowed checks all that it loaded, but that is less, as with another --suite.
- A narrowed run has a flag such as -k or -x, which leaves out cases of its own suites.
"""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from ..errors import ReportError, UsageError
from ..results import RESULTS_FILE, Results, read_results
from . import html
from .diff import Earlier
from .junit import junit
from .markdown import markdown
from .ownership import first_foreign, foreign_message, holds_real_run, refuse_foreign
from .writing import check_writable, write_files, writing

REPORT = "report.html"
COMPARISON = "comparison.html"
FULL_RUN = "full-run"
DEMO = "demo"

_RENDERERS = {REPORT: html.report_page, "junit.xml": junit, "summary.md": markdown, "badge.svg": html.badge}
_REPORT_SET = (RESULTS_FILE, *_RENDERERS)


def folder_for_demo(out: Path) -> Path:
    """Return `out`, or a folder inside it if the demo would replace the results of a real run there."""
    while holds_real_run(out) or holds_real_run(out / FULL_RUN):
        out = out / DEMO
    return out


class Folder:
    """An output folder. It is locked while one command writes to it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._full_run = path / FULL_RUN
        self._lock_descriptor: int | None = None

    def begin(self, narrowed: bool, partial: bool) -> Earlier | None:
        """Lock the folder, clear it for a new run, and return what it held of the last run.

        The old reports go at once, so that no old verdict stays if the new run is killed.
        `narrowed` and `partial` give the size of the new run, as the module's docstring describes it.
        """
        refuse_foreign([*_report_paths(self.path), *_report_paths(self._full_run)])
        self._acquire()
        previous = Earlier.read(self.path / RESULTS_FILE)
        with writing(self.path, UsageError):
            is_full_run = not (narrowed or partial)
            if is_full_run:
                self._remove_full_run()
            elif previous and self._is_worth_keeping(previous, new_run_is_narrowed=narrowed):
                self._move_to_full_run()
            _remove_reports(self.path)
        return previous

    def finish(self, results: Results) -> None:
        """Write the results and their reports, and unlock the folder."""
        contents = {self.path / RESULTS_FILE: _as_json(results), **self._reports(results)}
        self._write_and_release(contents)

    def abandon(self) -> None:
        """Remove the old reports, since the run that was to replace them was interrupted before it began.

        Its size is not known, so it counts as the smallest, and a fuller run's reports move to the sub-folder.
        """
        with suppress(UsageError):
            self.begin(narrowed=True, partial=True)
            self._release()

    def render(self, results: Results, source: Path) -> Path:
        """Write the reports of `results`, which were read from `source`, and return the page's path."""
        results_file = self.path / RESULTS_FILE
        contents = self._reports(results)
        source_is_here = results_file.exists() and results_file.samefile(source)
        if not source_is_here:
            if holds_real_run(self.path) and not _holds_same_results(results_file, results):
                raise UsageError(
                    f"{results_file} holds another run, so it is left alone; choose another folder with --out"
                )
            contents[results_file] = _as_json(results)
        self._acquire()
        self._write_and_release(contents)
        return self.path / REPORT

    def compare(self, runs: list[tuple[str, Results]]) -> Path:
        """Write a page that compares the named runs, and return its path. It never replaces a run's own report."""
        holds_a_run = (self.path / RESULTS_FILE).exists()
        page = self.path / (COMPARISON if holds_a_run else REPORT)
        self._acquire()
        self._write_and_release({page: html.comparison_page(runs)})
        return page

    def _reports(self, results: Results) -> dict[Path, Iterable[str]]:
        return {self.path / name: render(results) for name, render in _RENDERERS.items()}

    def _write_and_release(self, contents: dict[Path, Iterable[str]]) -> None:
        try:
            if foreign := first_foreign(contents):  # Another tool may have written it while the run lasted.
                raise ReportError(foreign_message(foreign))
            write_files(contents)
        finally:
            self._release()

    def _is_worth_keeping(self, previous: Earlier, new_run_is_narrowed: bool) -> bool:
        """Return whether the previous run belongs in the full run's folder, given that the new run is not full."""
        if previous.run.narrowed:
            return False
        previous_was_full = not previous.run.selection
        if previous_was_full:
            return True
        # It was of the middle size, so it outlives only a narrowed run, and never displaces a full one.
        return new_run_is_narrowed and not self._keeps_full_run()

    def _keeps_full_run(self) -> bool:
        """Return whether the run in the full run's folder is really full, and not of the middle size."""
        kept = Earlier.read(self._full_run / RESULTS_FILE)
        return kept is not None and not kept.run.selection

    def _move_to_full_run(self) -> None:
        self._remove_full_run()
        self._full_run.mkdir(exist_ok=True)
        for name in _REPORT_SET:
            with suppress(FileNotFoundError):
                (self.path / name).replace(self._full_run / name)

    def _remove_full_run(self) -> None:
        if self._full_run.is_dir():
            _remove_reports(self._full_run)
            with suppress(OSError):  # It stays if it has other files.
                self._full_run.rmdir()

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


def _holds_same_results(path: Path, results: Results) -> bool:
    try:
        return read_results(path) == results
    except UsageError:
        return False


def _report_paths(folder: Path) -> list[Path]:
    return [folder / name for name in _REPORT_SET]


def _remove_reports(folder: Path) -> None:
    for path in _report_paths(folder):
        path.unlink(missing_ok=True)


def _as_json(results: Results) -> Iterator[str]:
    """Yield `results.json` in pieces, a line for each case and exchange, so a large run is never in memory twice."""
    other_fields = results.model_dump_json(indent=1, exclude={"cases", "exchanges"})
    yield other_fields.removesuffix("\n}")  # The object stays open for the two long lists.
    for name, items in (("cases", results.cases), ("exchanges", results.exchanges)):
        yield f',\n "{name}": ['
        for index, item in enumerate(items):
            separator = "," if index else ""
            yield f"{separator}\n  {item.model_dump_json()}"
        yield "\n ]"
    yield "\n}\n"
