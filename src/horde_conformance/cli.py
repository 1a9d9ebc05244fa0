"""The command line."""

import argparse
import io
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from . import __version__, commands
from .errors import UsageError
from .settings import flag, options
from .text import printable

_EXIT_CODES = "exit codes: 0 conformant, 1 nonconformant, 2 bad usage, 3 inconclusive"
_FIXED_IN_DEMO = ("native_url", "header", "ca_bundle")


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace", line_buffering=True)
    parser = _parser()
    parsed, unknown = parser.parse_known_args(argv)
    if unknown:  # argparse would repeat the values, and one may be a secret.
        names = [word.partition("=")[0] for word in unknown if word.startswith("-")]
        parser.error(printable(f"unknown option {names[0]}") if names else "too many arguments; is a quote missing?")
    arguments = vars(parsed)
    terminate = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return int(arguments.pop("command")(**arguments))
    except UsageError as error:
        print(f"error: {printable(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 3
    except BrokenPipeError:  # As under `| head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 3
    finally:
        signal.signal(signal.SIGTERM, terminate)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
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

    key = "The key comes from HORDE_API_KEY; unset means anonymous."
    run = command("run", commands.run, "check a deployed front", f"{key} The {_EXIT_CODES}.")
    run.add_argument("url", nargs="?", metavar="URL", help="the front (default: $HORDE_CONFORMANCE_URL)")
    demo = command("demo", commands.demo, "check the embedded reference front with every suite")
    serve = command("serve", commands.serve, "serve the reference front on 127.0.0.1")
    for subparser in (demo, serve):
        subparser.add_argument("--fault", metavar="NAME", help="break the front in this way; see list --faults")
    for subparser in (run, demo):
        subparser.add_argument(
            "-k", dest="keyword", metavar="EXPR", help="select by id, clause or file, as pytest does"
        )
        for name, arguments in options():
            if subparser is run or name not in _FIXED_IN_DEMO:
                subparser.add_argument(flag(name), **arguments)

    serve.add_argument("--port", type=int, default=8000, metavar="N", help="0 picks a free one (default: 8000)")
    serve.add_argument("--native-port", type=int, default=0, metavar="N", help="(default: a free one)")
    serve.add_argument("--limits", action="store_true", help="enforce a deployment's rate and capacity limits")
    serve.add_argument("--latency", type=float, default=0, metavar="S", help="delay every answer")

    listing = command("list", commands.list_clauses, "show the clauses, their cases, and what each needs and costs")
    listing.add_argument("--suite", action="append", type=Path, metavar="PATH", help="in place of the bundled suites")
    listing.add_argument("--clause", action="append", metavar="ID", help="show only this clause; repeatable")
    listing.add_argument("--faults", action="store_true", help="show the reference front's faults instead")
    command("schema", commands.schema, "print the JSON Schema of case files")

    report = command("report", commands.report, "render saved results again; several give one comparison page")
    report.add_argument("paths", nargs="+", type=Path, metavar="RESULTS.json")
    report.add_argument("--out", type=Path, default=Path("reports"), metavar="DIR", help="(default: reports)")
    diff = command("diff", commands.diff, "compare two runs case by case; exit 1 on a regression")
    diff.add_argument("old", type=Path, metavar="OLD.json")
    diff.add_argument("new", type=Path, metavar="NEW.json")
    return parser
