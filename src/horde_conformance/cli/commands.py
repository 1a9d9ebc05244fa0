"""What each command does. Each returns its exit code."""

import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ..api import ReferenceFront, reference_front
from ..cases.loader import Catalogue
from ..cases.models import CaseFile
from ..cases.select import split_names
from ..cases.suites import DEFAULT
from ..config.settings import Settings, Use, names_with
from ..config.sources import read_settings
from ..errors import UsageError
from ..report import files
from ..report.console_diff import differences
from ..report.diff import Diff, loses_coverage
from ..report.terminal import Line, show
from ..results import read_results
from ..runner.plan import plan
from ..support.signals import Signals
from .check import check_front
from .listing import describe
from .workers import workers


def run(signals: Signals, **options: Any) -> int:
    return check_front(read_settings(options, os.environ), signals)


def demo(signals: Signals, fault: list[str] | None, condition: str | None, **options: Any) -> int:
    """Check the embedded reference front. The environment is not read: a real key or setting has no place here."""
    settings = read_settings(options | {"url": ""}, environ={}, find_file=False)
    if settings.update_baseline:
        raise UsageError("--update-baseline: the demo checks the reference front, so it cannot speak for your own")
    # The embedded front enforces rate limits only with --heavy. Otherwise the demo is paced only if --rate is given.
    is_paced = settings.heavy or options["rate"]
    if not is_paced:
        settings = settings.model_copy(update={"rate": 0})
    faults = list(dict.fromkeys(fault or ()))  # Each name once, in the order given.
    with reference_front(faults, condition=condition, empty=settings.own_workers, limits=settings.heavy) as front:
        return check_front(_aim_at_reference(settings, front, faults, condition), signals)


def _aim_at_reference(settings: Settings, front: ReferenceFront, faults: list[str], condition: str | None) -> Settings:
    """Return `settings` with the embedded front as their target."""
    assert settings.out is not None
    update = {name: Settings.model_fields[name].default for name in names_with(Use.REAL_FRONT)}
    update |= {
        "url": front.url,
        "native_url": front.native_url,
        "out": files.folder_for_demo(settings.out),
        "spend": True,
        "reference": _describe_reference(faults, condition),
        "serve_again": _serve_command(front, faults, condition),
        "demo_command": f"horde-conformance demo{_fault_options(faults, condition)}",
    }
    if settings.own_workers:
        update |= {"key": front.api_key, "second_key": front.second_api_key}
    return settings.model_copy(update=update)


def _describe_reference(faults: list[str], condition: str | None) -> str:
    description = "the reference front"
    if faults:
        noun = "fault" if len(faults) == 1 else "faults"
        description += f" with the {noun} {', '.join(faults)}"
    if condition:
        description += f" with the condition {condition}"
    return description


def _serve_command(front: ReferenceFront, faults: list[str], condition: str | None) -> str:
    """Return the command that serves the same front on the same ports."""
    port = urlsplit(front.url).port
    native_port = urlsplit(front.native_url).port
    return f"horde-conformance serve --port {port} --native-port {native_port}{_fault_options(faults, condition)}"


def _fault_options(faults: list[str], condition: str | None) -> str:
    options = [f" --fault {fault}" for fault in faults]
    if condition:
        options.append(f" --condition {condition}")
    return "".join(options)


def serve(**options: Any) -> int:
    with suppress(KeyboardInterrupt), reference_front(**options) as front:
        lines = [
            Line(f"Serving the reference front at {front.url}"),
            Line(f"Its native API is {front.native_url}"),
            Line("Stop it with Ctrl-C."),
        ]
        show(lines)
        while True:
            time.sleep(1)
    return 0


def list_(faults: bool, conditions: bool, **options: Any) -> int:
    if faults:
        _list_faults(options)
    elif conditions:
        _list_conditions()
    else:
        _list_clauses(options)
    return 0


def _list_faults(options: dict[str, Any]) -> None:
    from ..reference.faults import FAULTS

    clauses = split_names(options["clause"] or ())
    if options["guarantees"]:
        clauses += Catalogue([DEFAULT]).guarantees
    faults = list(FAULTS.values())
    if clauses:
        faults = [fault for fault in faults if fault.clause in clauses]
    show(Line(f"{fault.name:34}{fault.clause:26}{fault.summary}") for fault in faults)
    note_on_composed_faults = [
        "",
        "--fault RULE:FIELD+FIELD loses a rule only in requests with all those fields: trusted-workers:stream+seed.",
        "A FIELD is a request's, such as seed; an option, such as horde.max_kudos; or a form, such as messages.system.",
    ]
    show(map(Line, note_on_composed_faults))


def _list_conditions() -> None:
    from ..reference.conditions import CONDITIONS

    show(Line(f"{name:18}{condition.summary}") for name, condition in CONDITIONS.items())


def _list_clauses(options: dict[str, Any]) -> None:
    planned = plan(read_settings(options | {"url": "", "last_failed": False}, os.environ))
    show(map(Line, describe(planned)))


def schema() -> int:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    text = json.dumps(dialect | CaseFile.model_json_schema(), indent=1)
    show(map(Line, text.splitlines()))
    return 0


def report(paths: list[Path], out: Path) -> int:
    folder = files.Folder(out)
    if len(paths) == 1:
        page = folder.render(read_results(paths[0]), paths[0])
    else:
        page = folder.compare([(str(path), read_results(path)) for path in paths])
    show([Line(f"Report: {page}")])
    return 0


def diff(old: Path, new: Path, require_coverage: bool, verbose: bool) -> int:
    compared = Diff(read_results(old), read_results(new))
    show(differences(compared, verbose))
    if compared.new_bugs:
        return 1
    if require_coverage and any(loses_coverage(change) for change in compared.changes):
        return 1
    return 0


COMMANDS: dict[str, Callable[..., int]] = {
    "run": run,
    "demo": demo,
    "serve": serve,
    "workers": workers,
    "list": list_,
    "schema": schema,
    "report": report,
    "diff": diff,
}
