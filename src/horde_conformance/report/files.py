"""The output folder. It holds one run's whole set of reports, or none, and no other file in it is touched."""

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
_SET = (RESULTS_FILE, *_RENDERERS)


def folder_for_demo(out: Path) -> Path:
    """`out`, or a folder inside it if the demo would replace the results of a real run there."""
    while holds_real_run(out) or holds_real_run(out / FULL_RUN):
        out = out / DEMO
    return out


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._full_run = path / FULL_RUN
        self._lock: int | None = None

    def begin(self, narrowed: bool, partial: bool) -> Earlier | None:
        """Take the folder, and give what it held of the last run. No old verdict stays, should the run be killed.

        `partial` is whether the new run leaves out anything of the bundled suite, as one with another --suite does.
        `narrowed` is whether a flag such as -k or -x leaves out cases of its own suites. The last full run's reports
        outlive a smaller run, in a folder of their own.
        """
        refuse_foreign([*_set_in(self.path), *_set_in(self._full_run)])
        self._take()
        previous = Earlier.read(self.path / RESULTS_FILE)
        with writing(self.path, UsageError):
            if previous and _is_fuller(previous, narrowed, partial) and not self._has_fuller_than(previous):
                self._move_to_full_run()
            elif not (narrowed or partial):
                self._remove_full_run()
            _remove_set(self.path)
        return previous

    def finish(self, results: Results) -> None:
        self._write_and_release({self.path / RESULTS_FILE: _as_json(results)} | self._reports(results))

    def abandon(self) -> None:
        """The run that was to replace the reports was interrupted before it began."""
        with suppress(UsageError):
            self.begin(narrowed=False, partial=False)
            self._release()

    def render(self, results: Results, source: Path) -> Path:
        """Write the reports of `results`, which were read from `source`, and give the page's path."""
        own = self.path / RESULTS_FILE
        contents = self._reports(results)
        if not (own.exists() and own.samefile(source)):
            if holds_real_run(self.path) and not _has_results(own, results):
                raise UsageError(f"{own} holds another run, so it is left alone; choose another folder with --out")
            contents[own] = _as_json(results)
        self._take()
        self._write_and_release(contents)
        return self.path / REPORT

    def compare(self, runs: list[tuple[str, Results]]) -> Path:
        page = self.path / (COMPARISON if (self.path / RESULTS_FILE).exists() else REPORT)
        self._take()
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

    def _has_fuller_than(self, previous: Earlier) -> bool:
        """Whether the run that is kept already was of the whole suite, and `previous` was not."""
        kept = Earlier.read(self._full_run / RESULTS_FILE) if previous.run.selection else None
        return kept is not None and not kept.run.selection

    def _move_to_full_run(self) -> None:
        self._remove_full_run()
        self._full_run.mkdir(exist_ok=True)
        for name in _SET:
            with suppress(FileNotFoundError):
                (self.path / name).replace(self._full_run / name)

    def _remove_full_run(self) -> None:
        if self._full_run.is_dir():
            _remove_set(self._full_run)
            with suppress(OSError):  # It stays if it has other files.
                self._full_run.rmdir()

    def _take(self) -> None:
        check_writable(self.path)
        if sys.platform != "win32":
            import fcntl

            self._lock = os.open(self.path, os.O_RDONLY)
            try:
                fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                self._release()
                raise UsageError(f"another run is writing to {self.path}; give this one its own --out") from None
            except OSError:  # This file system has no locks.
                pass

    def _release(self) -> None:
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None


def _is_fuller(previous: Earlier, narrowed: bool, partial: bool) -> bool:
    """Whether the previous run covered more than a run that is `narrowed` or `partial` will."""
    if previous.run.narrowed:
        return False
    return narrowed or (partial and not previous.run.selection)


def _has_results(path: Path, results: Results) -> bool:
    try:
        return read_results(path) == results
    except UsageError:
        return False


def _set_in(folder: Path) -> list[Path]:
    return [folder / name for name in _SET]


def _remove_set(folder: Path) -> None:
    for path in _set_in(folder):
        path.unlink(missing_ok=True)


def _as_json(results: Results) -> Iterator[str]:
    """A line for each case and exchange, so that a large run is never in memory twice."""
    yield results.model_dump_json(indent=1, exclude={"cases", "exchanges"}).removesuffix("\n}")
    for name, items in (("cases", results.cases), ("exchanges", results.exchanges)):
        yield f',\n "{name}": ['
        yield from (f"{',' if index else ''}\n  {item.model_dump_json()}" for index, item in enumerate(items))
        yield "\n ]"
    yield "\n}\n"
