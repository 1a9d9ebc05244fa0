"""The command line."""

import argparse
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from .. import __version__
from ..config.settings import KEY_VARIABLE, SECOND_KEY_VARIABLE, SHORT_FLAGS, flag, options
from ..errors import Error
from ..redaction import Redactor
from ..report.terminal import Line, show
from ..signals import Signals
from ..text import log_safe
from . import commands

_EXIT_CODES = "exit codes: 0 conformant, 1 nonconformant, 2 bad usage, 3 inconclusive"
_IN_LIST = ("config", "profile", "suite", "guarantees", "clause", "skip_clause", "without_option")


def dispatch(argv: Sequence[str] | None, signals: Signals) -> int:
    parser = _parser()
    parsed, unknown = parser.parse_known_args(argv)
    if unknown:  # argparse would repeat the values, and one may be a secret.
        names = [word.partition("=")[0] for word in unknown if word.startswith("-")]
        parser.error(f"unknown option {names[0]}" if names else "too many arguments; is a quote missing?")
    arguments = vars(parsed)
    command = arguments.pop("command")
    try:
        if command in (commands.run, commands.demo):
            return int(command(signals, **arguments))
        signals.send_to()
        return int(command(**arguments))
    except Error as error:
        show([Line(f"error: {_without_keys(str(error))}")], errors=True)
        return 2
    except KeyboardInterrupt:
        signals.hold()
        show([Line("interrupted")], errors=True)
        return 3


def _without_keys(text: str) -> str:
    keys = [os.environ.get(name, "").strip() for name in (KEY_VARIABLE, SECOND_KEY_VARIABLE)]
    return Redactor(keys=keys).server_text(text)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(log_safe(_without_keys(message)))


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="horde-conformance",
        description="Checks a deployed AI Horde chat front against ADR 0020 and ADR 0021.",
        epilog=_EXIT_CODES,
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, function: object, summary: str, epilog: str = "") -> argparse.ArgumentParser:
        subparser = subparsers.add_parser(name, help=summary, description=summary, epilog=epilog, allow_abbrev=False)
        subparser.set_defaults(command=function)
        return subparser

    key = f"The key comes from {KEY_VARIABLE}; unset means anonymous. {SECOND_KEY_VARIABLE} adds a second account."
    run = command("run", commands.run, "check a deployed front", f"{key} The {_EXIT_CODES}.")
    run.add_argument(
        "url", nargs="?", metavar="URL", help="the front (default: $HORDE_CONFORMANCE_URL, or the settings file)"
    )
    demo = command("demo", commands.demo, "check the embedded reference front")
    serve = command("serve", commands.serve, "serve the reference front on 127.0.0.1")
    listing = command("list", commands.list_clauses, "show the clauses, their cases, and what each needs and costs")
    for subparser in (demo, serve):
        subparser.add_argument("--fault", metavar="NAME", help="break the front in this way; see list --faults")
        subparser.add_argument(
            "--condition", metavar="NAME", help="let it conform under this strain; see list --conditions"
        )
    for subparser in (run, demo, listing):
        subparser.add_argument(
            "-k", dest="keyword", metavar="EXPR", help="select by id, clause or file, as pytest does"
        )
    for name, arguments in options():
        for subparser in [run] + [demo] * (name not in commands.FIXED_IN_DEMO) + [listing] * (name in _IN_LIST):
            subparser.add_argument(*filter(None, [SHORT_FLAGS.get(name), flag(name)]), **arguments)

    serve.add_argument("--port", type=int, default=8000, metavar="N", help="0 picks a free one (default: 8000)")
    serve.add_argument("--native-port", type=int, default=0, metavar="N", help="(default: a free one)")
    serve.add_argument("--empty", action="store_true", help="have no worker, for a run with --own-workers")
    serve.add_argument("--limits", action="store_true", help="enforce a deployment's rate and capacity limits")
    serve.add_argument("--latency", type=float, default=0, metavar="S", help="delay every answer")
    listing.add_argument("--faults", action="store_true", help="show the reference front's faults instead")
    listing.add_argument("--conditions", action="store_true", help="show the reference front's conditions instead")
    command("schema", commands.schema, "print the JSON Schema of case files")

    report = command("report", commands.report, "render saved results again; several give one comparison page")
    report.add_argument("paths", nargs="+", type=Path, metavar="RESULTS.json")
    report.add_argument("--out", type=Path, default=Path("reports"), metavar="DIR", help="(default: reports)")
    diff = command("diff", commands.diff, "compare two runs case by case; exit 1 on a regression")
    diff.add_argument("old", type=Path, metavar="OLD.json")
    diff.add_argument("new", type=Path, metavar="NEW.json")
    diff.add_argument(
        "--require-coverage", action="store_true", help="also exit 1 if a case that was judged no longer is"
    )
    return parser
