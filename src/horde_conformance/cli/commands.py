"""What each command does. Each returns its exit code."""

import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ..api import ReferenceFront, reference_front
from ..cases.listing import describe
from ..cases.loader import Catalogue
from ..cases.models import CaseFile
from ..cases.select import split_names
from ..cases.suites import DEFAULT
from ..config.settings import Settings
from ..config.sources import read_settings
from ..errors import UsageError
from ..plan import plan
from ..report import console, files, html
from ..report.diff import LOST, changes
from ..report.progress import Progress
from ..report.terminal import Line, show
from ..results import read_results
from ..session import Session
from ..signals import Signals

FIXED_IN_DEMO = ("native_url", "header", "allow_http", "ca_bundle", "client_cert", "client_key")


def run(signals: Signals, **given: Any) -> int:
    return _check(read_settings(given, os.environ), signals)


def demo(signals: Signals, fault: str | None, condition: str | None, **given: Any) -> int:
    """No setting or key is read from the environment: a real one has no place here."""
    asked = read_settings(given | {"url": ""}, {}, find_file=False)
    assert asked.out is not None
    if asked.update_baseline:
        raise UsageError("--update-baseline: the demo checks the reference front, so it cannot speak for your own")
    fault_and_condition = {kind: name for kind, name in (("fault", fault), ("condition", condition)) if name}
    with reference_front(fault, condition=condition, empty=asked.own_workers, limits=asked.heavy) as front:
        fixed = {name: Settings.model_fields[name].default for name in FIXED_IN_DEMO} | {
            "url": front.url,
            "native_url": front.native_url,
            "out": files.folder_for_demo(asked.out),
            "spend": True,
            "reference": _describe_reference(fault_and_condition),
            "serve_again": _serve_command(front, fault_and_condition),
            "rate": asked.rate if asked.heavy or given["rate"] else 0,
        }
        keys = {"key": front.api_key, "second_key": front.second_api_key} if asked.own_workers else {}
        return _check(asked.model_copy(update=fixed | keys), signals)


def _describe_reference(fault_and_condition: dict[str, str]) -> str:
    additions = [f"with the {kind} {name}" for kind, name in fault_and_condition.items()]
    return " ".join(["the embedded reference front", *additions])


def _serve_command(front: ReferenceFront, fault_and_condition: dict[str, str]) -> str:
    ports = f"--port {urlsplit(front.url).port} --native-port {urlsplit(front.native_url).port}"
    return " ".join(
        ["horde-conformance serve", ports, *(f"--{kind} {name}" for kind, name in fault_and_condition.items())]
    )


def serve(**options: Any) -> int:
    with suppress(KeyboardInterrupt), reference_front(**options) as front:
        show(
            map(
                Line,
                [
                    f"Serving the reference front at {front.url}",
                    f"Its native route is {front.native_url}",
                    "Stop it with Ctrl-C.",
                ],
            )
        )
        while True:
            time.sleep(1)
    return 0


def list_clauses(faults: bool, conditions: bool, **given: Any) -> int:
    if faults:
        _list_faults(given)
    elif conditions:
        from ..reference.conditions import CONDITIONS

        show(Line(f"{name:18}{each.summary}") for name, each in CONDITIONS.items())
    else:
        planned = plan(read_settings(given | {"url": "", "last_failed": False}, os.environ))
        clauses = planned.clauses
        if planned.settings.keyword:
            with_cases = {case.clause for case in planned.cases}
            clauses = [clause for clause in clauses if clause in with_cases]
        show(map(Line, describe(planned.catalogue, planned.cases, clauses)))
    return 0


def _list_faults(given: dict[str, Any]) -> None:
    from ..reference.faults import FAULTS

    wanted = split_names(given["clause"] or ())
    if given["guarantees"]:
        wanted += Catalogue([DEFAULT]).guarantees
    chosen = [each for each in FAULTS.values() if each.clause in wanted or not wanted]
    show(Line(f"{each.name:34}{each.clause:26}{each.summary}") for each in chosen)


def schema() -> int:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    show(map(Line, json.dumps(dialect | CaseFile.model_json_schema(), indent=1).splitlines()))
    return 0


def report(paths: list[Path], out: Path) -> int:
    runs = [(str(path), read_results(path)) for path in paths]
    folder = files.Folder(out)
    page = folder.render(runs[0][1], paths[0]) if len(runs) == 1 else folder.compare(runs)
    show([Line(f"Report: {page}")])
    return 0


def diff(old: Path, new: Path, require_coverage: bool) -> int:
    before, after = read_results(old), read_results(new)
    found = changes(before, after)
    show(console.differences(before, after, found))
    lost = any(change.kind in LOST and change.old not in ("skip", "inconclusive") for change in found)
    return int(any(change.kind == "regressed" for change in found) or (require_coverage and lost))


def _check(settings: Settings, signals: Signals) -> int:
    assert settings.out is not None
    try:
        signals.send_to()
        session = Session(plan(settings))
        signals.hold()
    except KeyboardInterrupt:
        signals.hold()
        files.Folder(settings.out).abandon()
        raise
    session.start()
    signals.send_to(lambda name: session.interrupt(f"the run was interrupted ({name})"))
    profile = f", profile {settings.profile}" if settings.profile else ""
    opening = [f"warning: {caution}" for caution in session.cautions()]
    opening += [f"Settings from {settings.settings_file}{profile}"] * bool(settings.settings_file)
    show(map(Line, [*opening, f"Checking {settings.reference or session.plan.shown_url}"]), errors=True)

    progress = Progress(len(session.plan.cases))
    for arrived, result in enumerate(session.results(patience=0.2)):
        if arrived == 20:  # By now the engine mostly waits.
            html.prepare()
        if result and settings.verbose:
            show(console.case_lines(result, session.exchanges))
        elif not settings.verbose:
            progress.add(result)
    progress.end()
    show(console.summary(session.finish(), None if session.write_error else settings.out))
    if session.write_error:
        show([Line(f"error: {session.write_error}")], errors=True)
    return session.exit_code()
