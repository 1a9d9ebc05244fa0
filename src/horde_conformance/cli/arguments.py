"""The command line."""

import argparse
import os
from collections.abc import Container, Sequence
from pathlib import Path
from typing import NoReturn, TypeAlias

from .. import __version__
from ..config.settings import KEY_VARIABLE, NAMES, SECOND_KEY_VARIABLE, SHORT_FLAGS, Use, flag, names_with, options
from ..errors import Error
from ..report.terminal import Line, show
from ..support.redaction import Redactor
from ..support.signals import Signals, raise_keyboard_interrupt
from ..support.text import log_safe

_EXIT_CODES = "exit codes: 0 conformant, 1 nonconformant, 2 bad usage, 3 inconclusive"
_OTHER_SOURCES = (
    "Each flag but -k and --update-baseline can be set in a variable: --max-jobs is HORDE_CONFORMANCE_MAX_JOBS, and a "
    "repeatable flag has one value on each line. In the settings file, the key is max-jobs. Flags win over variables, "
    "variables over the profile, and the profile over the rest of the file."
)

_Subparsers: TypeAlias = "argparse._SubParsersAction[_Parser]"


def dispatch(argv: Sequence[str] | None, signals: Signals) -> int:
    """Run the command that `argv` names, and return its exit code."""
    arguments = vars(_parse(argv))
    from .commands import COMMANDS  # It is slow to import, and --help does without it.

    name = arguments.pop("command")
    command = COMMANDS[name]
    try:
        if name in ("run", "demo", "workers"):  # These have to clean up after a signal.
            return command(signals, **arguments)
        signals.forward_to(raise_keyboard_interrupt)
        return command(**arguments)
    except Error as error:
        show([Line(f"error: {_without_keys(str(error))}")], errors=True)
        return 2
    except KeyboardInterrupt:
        signals.hold()
        show([Line("interrupted")], errors=True)
        return 3


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    """Parse the command line. Of unknown arguments, argparse would repeat the values, and one may be a secret."""
    parser = _parser()
    arguments, unknown_words = parser.parse_known_args(argv)
    for word in unknown_words:
        if word.startswith("-"):
            name, _, _ = word.partition("=")
            parser.error(f"unknown flag {name}")
    if unknown_words:
        parser.error("too many arguments; is a quote missing?")
    return arguments


def _without_keys(text: str) -> str:
    keys = [os.environ.get(name, "").strip() for name in (KEY_VARIABLE, SECOND_KEY_VARIABLE)]
    return Redactor(keys=keys).server_text(text)


class _Parser(argparse.ArgumentParser):
    """A parser whose error messages hold no API key, and no command to a CI runner."""

    def error(self, message: str) -> NoReturn:
        super().error(log_safe(_without_keys(message)))

    def format_help(self) -> str:
        """Head the flags "flags". To our users, an option is a key of the `horde` object."""
        return super().format_help().replace("options:", "flags:", 1)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="horde-conformance",
        description="Checks a deployed AI Horde chat front against ADR 0020 and ADR 0021.",
        epilog=_EXIT_CODES,
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    _add_run(subparsers)
    _add_demo(subparsers)
    _add_serve(subparsers)
    _add_workers(subparsers)
    _add_list(subparsers)
    _add_command(subparsers, "schema", "print the JSON Schema of case files")
    _add_report(subparsers)
    _add_diff(subparsers)
    return parser


def _add_run(subparsers: _Subparsers) -> None:
    epilog = (
        f"The key comes from {KEY_VARIABLE}; unset means anonymous, and empty is an error. {SECOND_KEY_VARIABLE} adds "
        f"a second account for --own-workers. {_OTHER_SOURCES} The {_EXIT_CODES}."
    )
    parser = _add_command(subparsers, "run", "check a deployed front", epilog)
    parser.add_argument(
        "url", nargs="?", metavar="URL", help="the front (default: $HORDE_CONFORMANCE_URL, or the settings file)"
    )
    _add_settings(parser, NAMES)


def _add_demo(subparsers: _Subparsers) -> None:
    epilog = (
        "It runs as if with --native-url, --spend and --rate 0. If --out has a real run's reports, it writes to the "
        "subfolder demo. It reads no variables, and a settings file only with --config or --profile."
    )
    parser = _add_command(subparsers, "demo", "check the reference front", epilog)
    _add_fault_and_condition(parser)
    _add_settings(parser, [name for name in NAMES if name not in names_with(Use.REAL_FRONT)])


def _add_serve(subparsers: _Subparsers) -> None:
    parser = _add_command(subparsers, "serve", "serve the reference front on 127.0.0.1")
    _add_fault_and_condition(parser)
    parser.add_argument(
        "--port", type=int, default=8000, metavar="N", help="the front's port; 0 picks a free one (default: 8000)"
    )
    parser.add_argument(
        "--native-port",
        type=int,
        default=0,
        metavar="N",
        help="the port of the backend's native API (default: a free one)",
    )
    parser.add_argument("--empty", action="store_true", help="have no worker, for a run with --own-workers")
    parser.add_argument("--limits", action="store_true", help="enforce a deployment's rate and capacity limits")
    parser.add_argument(
        "--latency", type=float, default=0, metavar="S", help="seconds by which to delay every answer (default: 0)"
    )


def _add_workers(subparsers: _Subparsers) -> None:
    summary = "keep our own workers serving, so that any client can use a front that has no GPU"
    epilog = f"The keys come from {KEY_VARIABLE} and, optionally, {SECOND_KEY_VARIABLE}."
    parser = _add_command(subparsers, "workers", summary, epilog)
    parser.add_argument("--delete", action="store_true", help="delete the workers that earlier runs left, and exit")
    _add_settings(parser, names_with(Use.WORKERS))


def _add_list(subparsers: _Subparsers) -> None:
    summary = "show the rules, and what a run of them costs; -v adds their text and cases"
    parser = _add_command(subparsers, "list", summary)
    _add_settings(parser, names_with(Use.LIST))
    parser.add_argument("--faults", action="store_true", help="show the reference front's faults instead")
    parser.add_argument("--conditions", action="store_true", help="show the reference front's conditions instead")


def _add_report(subparsers: _Subparsers) -> None:
    summary = "render saved results again; several give one comparison page"
    parser = _add_command(subparsers, "report", summary)
    parser.add_argument("paths", nargs="+", type=Path, metavar="RESULTS.json", help="the results of a run")
    parser.add_argument(
        "--out", type=Path, default=Path("reports"), metavar="DIR", help="the folder for the reports (default: reports)"
    )


def _add_diff(subparsers: _Subparsers) -> None:
    parser = _add_command(subparsers, "diff", "compare two runs; exit 1 if the second has a new bug")
    parser.add_argument("old", type=Path, metavar="OLD.json", help="the results of the earlier run")
    parser.add_argument("new", type=Path, metavar="NEW.json", help="the results of the later run")
    parser.add_argument(
        "--require-coverage", action="store_true", help="also exit 1 if a case that was judged no longer is"
    )
    parser.add_argument("-v", "--verbose", action="store_true", help="give every changed case a line of its own")


def _add_command(subparsers: _Subparsers, name: str, summary: str, epilog: str = "") -> argparse.ArgumentParser:
    parser = subparsers.add_parser(name, help=summary, description=summary, epilog=epilog, allow_abbrev=False)
    parser.set_defaults(command=name)
    return parser


def _add_fault_and_condition(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--fault", action="append", metavar="NAME", help="break the front in this way (repeatable); see list --faults"
    )
    parser.add_argument("--condition", metavar="NAME", help="let it conform under this strain; see list --conditions")


def _add_settings(parser: argparse.ArgumentParser, names: Container[str]) -> None:
    """Add the flag of each setting in `names`, and -k if they select cases."""
    if "clause" in names:
        description = "select cases by a part of their id, their rule's id or their file's name, with and, or and not"
        parser.add_argument("-k", dest="keyword", metavar="EXPR", help=description)
    for name, arguments in options():
        if name not in names:
            continue
        if name in SHORT_FLAGS:
            parser.add_argument(SHORT_FLAGS[name], flag(name), **arguments)
        else:
            parser.add_argument(flag(name), **arguments)
