"""What each command does. Each returns its exit code."""

import json
import os
import signal
import sys
import time
from collections.abc import Iterator
from concurrent.futures import wait
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from . import bundled
from .cases.listing import describe_suite
from .cases.loader import Suite
from .cases.models import CaseFile
from .cases.selection import select
from .errors import UsageError
from .report import console, files
from .report.diff import changes
from .report.progress import Progress
from .results import read_results
from .session import Session
from .settings import Settings, read_settings
from .text import printable, unknown


def run(**given: Any) -> int:
    return _check(read_settings(given, os.environ))


def demo(fault: str | None, **given: Any) -> int:
    """The environment is not read: a real key or URL has no place here."""
    with _reference(fault) as (url, native_url):
        reference = "the embedded reference front" + (f" with the fault {fault}" if fault else "")
        fixed = {"url": url, "native_url": native_url, "reference": reference, "spend": True}
        return _check(read_settings(given | fixed | {"rate": given["rate"] or 0}, {}))


def serve(fault: str | None, port: int, native_port: int, limits: bool, latency: float) -> int:
    with suppress(KeyboardInterrupt), _reference(fault, port, native_port, limits, latency) as (url, native_url):
        print(f"Serving the reference front at {url}\nIts native route is {native_url}\nStop it with Ctrl-C.")
        while True:
            time.sleep(1)
    return 0


def list_clauses(suite: list[Path] | None, clause: list[str] | None, faults: bool) -> int:
    if faults:
        from .reference.faults import FAULTS

        lines = [f"{f.name:28}{f.clause:22}{f.summary}" for f in FAULTS.values() if not clause or f.clause in clause]
    else:
        lines = list(describe_suite(Suite(suite or [bundled.SUITES]), clause or ()))
    print("\n".join(map(printable, lines)))
    return 0


def schema() -> int:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    print(json.dumps(dialect | CaseFile.model_json_schema(), indent=1))
    return 0


def report(paths: list[Path], out: Path) -> int:
    runs = [(str(path), read_results(path)) for path in paths]
    if len(runs) == 1:
        files.write_reports(runs[0][1], out)
    else:
        files.write_comparison(runs, out)
    print(f"Report: {printable(str(out / files.REPORT))}")
    return 0


def diff(old: Path, new: Path) -> int:
    before, after = read_results(old), read_results(new)
    found = changes(before, after)
    console.show(console.differences(before, after, found))
    return int(any(change.kind == "regressed" for change in found))


def _check(settings: Settings) -> int:
    try:
        suite = Suite(settings.suite or [bundled.SUITES])
        cases = select(suite, settings.clause, settings.skip_clause, settings.keyword)
    except KeyboardInterrupt:
        files.clear(settings.out)
        raise
    progress = Progress(len(cases))
    session = Session(settings, suite, cases, progress.add)
    for caution in settings.cautions():
        print(f"warning: {caution}", file=sys.stderr)
    with _interrupting(session):
        session.start()
        print(printable(f"Checking {settings.reference or settings.url}"), file=sys.stderr)
        while not wait([session.outcome], timeout=0.2).done:
            progress.show()
        progress.end()
        results = session.finish()
    with suppress(BrokenPipeError):  # A closed pipe must not change the exit code.
        console.show(console.summary(results, settings.out))
    return results.exit_code


@contextmanager
def _interrupting(session: Session) -> Iterator[None]:
    """Let a signal end the run in order, with its reports written."""

    def interrupt(number: int, frame: object) -> None:
        session.interrupt(f"the run was interrupted ({signal.Signals(number).name})")

    with ExitStack() as stack:
        for number in (signal.SIGINT, signal.SIGTERM):
            stack.callback(signal.signal, number, signal.signal(number, interrupt))
        yield


@contextmanager
def _reference(
    fault: str | None, port: int = 0, native_port: int = 0, limits: bool = False, latency: float = 0
) -> Iterator[tuple[str, str]]:
    from .reference.deployment import Deployment  # `run` has no use for a web server.
    from .reference.faults import FAULTS

    if fault is not None and fault not in FAULTS:
        raise UsageError(unknown("fault", fault, FAULTS))
    deployment = Deployment(*(FAULTS[fault].overrides if fault else ()), limits=limits, latency=latency)
    with ExitStack() as stack:
        try:
            urls = stack.enter_context(deployment.running(port, native_port))
        except (OSError, OverflowError) as error:
            raise UsageError(f"cannot listen: {error}") from None
        yield urls
