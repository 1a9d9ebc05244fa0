"""The output folder. It holds one whole set of reports, or none, and no other file in it is touched.

As a run begins, the last results are renamed `set-aside.json`, and their reports are deleted. So a run that is killed
leaves no old verdict in place, and loses nothing. That file goes once the new results hold what it knew.
"""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from ..errors import ReportError, UsageError
from ..results import JUDGED, RESULTS_FILE, SET_ASIDE_FILE, PastRun, Results, read_results
from . import html
from .junit import junit
from .markdown import markdown
from .memory import IsObsolete, cases_to_keep, is_same_front, only_cases, remember
from .outline import Outline
from .ownership import first_foreign, foreign_message, is_real_run, refuse_foreign
from .writing import check_writable, write_files, writing

REPORT = "report.html"
COMPARISON = "comparison.html"
DEMO = "demo"

_RENDERERS = {REPORT: html.report_page, "junit.xml": junit, "summary.md": markdown, "badge.svg": html.badge}
_REPORT_SET = (RESULTS_FILE, *_RENDERERS)
_KILLED_RUN = PastRun(verdict="inconclusive", reason="it was ended before it could write its reports")


def folder_for_demo(out: Path) -> Path:
    """Return `out`, or a folder inside it if the demo would replace the results of a real run there."""
    while is_real_run(out / RESULTS_FILE) or is_real_run(out / SET_ASIDE_FILE):
        out = out / DEMO
    return out


class Folder:
    """An output folder. It is locked while one command writes to it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.keeps_other_results = False  # Whether the set-aside results stay, since they are not of this front.
        self._results_file = path / RESULTS_FILE
        self._set_aside = path / SET_ASIDE_FILE
        self._lock_descriptor: int | None = None
        self._had_no_results = False
        self._previous: Outline | None = None

    def begin(self) -> None:
        """Lock the folder, clear it for a new run, and read what the last run knew."""
        self._lock_and_set_aside()
        self._previous = self._read_outline()

    def add_earlier_runs(self, results: Results, is_obsolete: IsObsolete) -> None:
        """Add to `results` what the folder knew of the same front."""
        previous = self._previous
        if previous is None or not is_same_front(previous.run, results.run):
            is_demo = previous is not None and previous.run.reference is not None
            self.keeps_other_results = self._set_aside.exists() and not is_demo
            return
        earlier = self._read_cases(cases_to_keep(previous, results, is_obsolete))
        if earlier is None:
            self.keeps_other_results = True
            return
        remember(previous, results, earlier)
        if self._had_no_results:  # A run had set them aside, and written no others.
            results.past_runs.insert(0, _KILLED_RUN)

    def finish(self, results: Results) -> None:
        """Write the results and their reports, and unlock the folder."""
        try:
            self._write({self._results_file: _as_json(results), **self._reports(results)})
            if not self.keeps_other_results:
                with writing(self.path, ReportError):
                    self._set_aside.unlink(missing_ok=True)
        finally:
            self._release()

    def abandon(self) -> None:
        """Set the old results aside, since the run that was to replace them was interrupted before it began."""
        with suppress(UsageError):
            self._lock_and_set_aside()
            self._release()

    def render(self, results: Results, source: Path) -> Path:
        """Write the reports of `results`, which were read from `source`, and return the page's path."""
        results_file = self._results_file
        contents = self._reports(results)
        source_is_here = results_file.exists() and results_file.samefile(source)
        if not source_is_here:
            if is_real_run(results_file) and _read_if_possible(results_file) != results:
                raise UsageError(
                    f"{results_file} holds another run, so it is left alone; choose another folder with --out"
                )
            contents[results_file] = _as_json(results)
        self._write_under_lock(contents)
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
        if foreign := first_foreign(contents):  # Another tool may have written it while the run lasted.
            raise ReportError(foreign_message(foreign))
        write_files(contents)

    def _lock_and_set_aside(self) -> None:
        """Lock the folder, set its results aside, and delete their reports."""
        reports = [self.path / name for name in _REPORT_SET]
        refuse_foreign([*reports, self._set_aside])
        self._acquire()
        self._had_no_results = not self._results_file.exists()
        with writing(self.path, UsageError):
            if self._is_worth_setting_aside():
                self._results_file.replace(self._set_aside)
            for path in reports:
                path.unlink(missing_ok=True)

    def _is_worth_setting_aside(self) -> bool:
        """Results that know nothing, as after a mistyped URL, do not displace those that are set aside already."""
        if not self._results_file.exists():
            return False
        if not self._set_aside.exists():
            return True
        results = Outline.read(self._results_file)
        if results is None:
            return False
        return bool(results.history) or any(case.status in JUDGED for case in results.cases)

    def _read_outline(self) -> Outline | None:
        outline = Outline.read(self._set_aside)
        if outline and _is_from_old_release(outline):
            whole = self._read_whole()
            return Outline.model_validate(whole.model_dump()) if whole else None
        return outline

    def _read_cases(self, ids_by_run: list[set[str]]) -> list[Results] | None:
        """Read these cases of the set-aside runs, with their evidence. Return None if that is damaged."""
        if not any(ids_by_run):
            return []
        whole = self._read_whole()
        if whole is None:
            return None
        runs = [whole, *whole.earlier]
        return [only_cases(run, ids) for run, ids in zip(runs, ids_by_run, strict=False) if ids]

    def _read_whole(self) -> Results | None:
        whole = _read_if_possible(self._set_aside)
        if whole and _is_from_old_release(whole):
            full_run = _read_if_possible(self.path / "full-run" / RESULTS_FILE)
            if full_run and is_same_front(full_run.run, whole.run):
                standing = {case.id for case in full_run.cases if whole.history.get(case.id) == case.status}
                whole.earlier = [only_cases(full_run, standing)]
        return whole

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


def _is_from_old_release(results: Results | Outline) -> bool:
    """Before 0.6.0, `history` had only statuses, and their evidence was in the sub-folder `full-run`."""
    return bool(results.history) and not results.earlier


def _read_if_possible(path: Path) -> Results | None:
    try:
        return read_results(path)
    except UsageError:
        return None


def _as_json(results: Results) -> Iterator[str]:
    """Yield `results.json` in pieces, a line for each case and exchange, so a large run is never in memory twice."""
    long_lists = ("options", "cases", "exchanges", "earlier")
    other_fields = results.model_dump_json(indent=1, exclude=set(long_lists))
    yield other_fields.removesuffix("\n}")  # The object stays open for the long lists.
    for name in long_lists:
        yield f',\n "{name}": ['
        for index, item in enumerate(getattr(results, name)):
            separator = "," if index else ""
            yield f"{separator}\n  {item.model_dump_json()}"
        yield "\n ]"
    yield "\n}\n"
