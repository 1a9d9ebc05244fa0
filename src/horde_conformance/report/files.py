"""The output folder. It holds one run's whole set of reports, or none."""

import os
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import ReportError, UsageError
from ..results import RESULTS_FILE, Results
from . import html
from .diff import Earlier
from .junit import junit
from .markdown import markdown

REPORT = "report.html"
COMPARISON = "comparison.html"
FULL_RUN = "full-run"

_RENDERERS = {REPORT: html.report_page, "junit.xml": junit, "summary.md": markdown, "badge.svg": html.badge}
_SET = (RESULTS_FILE, *_RENDERERS)


@contextmanager
def _writing(path: Path, error: type[UsageError | ReportError]) -> Iterator[None]:
    try:
        yield
    except OSError as cause:
        raise error(f"cannot write to {path}: {cause.strerror}") from None


def check_writable(folder: Path) -> None:
    with _writing(folder, UsageError):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()


def write_files(contents: Mapping[Path, Iterable[str]]) -> None:
    """All of them, or none: each is written in full before any takes its name."""
    drafts = {path: path.with_name(f".{path.name}.{os.getpid()}.tmp") for path in contents}
    try:
        for path, draft in drafts.items():
            with _writing(path, ReportError), draft.open("w", encoding="utf-8", errors="backslashreplace") as file:
                file.writelines(contents[path])
        for path, draft in drafts.items():
            with _writing(path, ReportError):
                draft.replace(path)
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock: int | None = None

    def begin(self, narrowed: bool, partial: bool) -> Earlier | None:
        """Take the folder, and give what it held of the last run. No old verdict stays, should the run be killed.

        The last full run's reports outlive a smaller run, in a folder of their own.
        """
        self._take()
        previous, kept = Earlier.read(self.path / RESULTS_FILE), self.path / FULL_RUN
        keep = previous and not previous.run.narrowed and (narrowed or (partial and not previous.run.selection))
        with _writing(self.path, UsageError):
            if keep or not (narrowed or partial):
                _remove(kept)
            for name in _SET if keep else ():
                kept.mkdir(exist_ok=True)
                with suppress(FileNotFoundError):
                    (self.path / name).replace(kept / name)
            for name in _SET:
                (self.path / name).unlink(missing_ok=True)
        return previous

    def finish(self, results: Results) -> None:
        try:
            write_files({self.path / RESULTS_FILE: _as_json(results)} | self._reports(results))
        finally:
            self._release()

    def abandon(self) -> None:
        """The run that was to replace the reports was interrupted before it began."""
        with suppress(UsageError):
            self.begin(narrowed=False, partial=False)
            self._release()

    def render(self, results: Results, source: Path) -> Path:
        self._take()
        if (own := self.path / RESULTS_FILE).exists() and own.samefile(source):
            try:
                write_files(self._reports(results))
            finally:
                self._release()
        else:
            self.finish(results)
        return self.path / REPORT

    def compare(self, runs: list[tuple[str, Results]]) -> Path:
        check_writable(self.path)
        page = self.path / (COMPARISON if (self.path / RESULTS_FILE).exists() else REPORT)
        write_files({page: html.comparison_page(runs)})
        return page

    def _reports(self, results: Results) -> dict[Path, Iterable[str]]:
        return {self.path / name: render(results) for name, render in _RENDERERS.items()}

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


def _remove(folder: Path) -> None:
    for name in _SET if folder.is_dir() else ():
        (folder / name).unlink(missing_ok=True)
    with suppress(OSError):
        folder.rmdir()


def _as_json(results: Results) -> Iterator[str]:
    """A line for each case and exchange, so that a large run is never in memory twice."""
    yield results.model_dump_json(indent=1, exclude={"cases", "exchanges"}).removesuffix("\n}")
    for name, items in (("cases", results.cases), ("exchanges", results.exchanges)):
        yield f',\n "{name}": ['
        yield from (f"{',' if index else ''}\n  {item.model_dump_json()}" for index, item in enumerate(items))
        yield "\n ]"
    yield "\n}\n"
