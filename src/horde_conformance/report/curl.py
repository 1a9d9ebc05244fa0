"""A shell line that sends a recorded request again."""

import re
import shlex
from pathlib import Path

from ..results import Exchange, Run
from ..text import printable

INLINE = 2000  # Characters of body that a reader can still take in.

_VARIABLE = re.compile(r"(?:Bearer )?\$(\w+)", re.ASCII)
_READ_BODY = 'import json,sys; sys.stdout.buffer.write(json.load(sys.stdin)["exchanges"][{}]["body"].encode())'


def curl(exchange: Exchange, run: Run, stored: tuple[Path, int] | None = None) -> str:
    """A long body is read from `stored`, a results file and the exchange's index, if that is given."""
    words = ["curl", "-sS", "-i"]
    if re.search(r"[][{}]|/\.", exchange.url):
        words += ["--globoff", "--path-as-is"]
    if exchange.method != ("GET" if exchange.body is None else "POST"):
        words += ["--head"] if exchange.method == "HEAD" else ["-X", _quote(exchange.method)]
    for option, path in {"--cacert": run.ca_bundle, "--cert": run.client_cert, "--key": run.client_key}.items():
        words += [option, _quote(path)] if path else []
    words.append(_quote(exchange.url) if exchange.url.lower().startswith("http") else f"--url {_quote(exchange.url)}")
    for name, value in exchange.headers.items():
        if _variable_in(value, exchange):
            header = f'"{name}: {value}"' if re.fullmatch(r"[\w-]+", name) else f'{_quote(f"{name}: ")}"{value}"'
            words += ["-H", header]
        elif name != "Accept-Encoding":
            words += ["-H", _quote(f"{name}: {value}" if value else f"{name};")]

    line, body = " ".join(words), exchange.body
    if body is None:
        return line
    if len(body) <= INLINE and body.isascii() and body.isprintable() and not exchange.pad_to:
        return f"{line} --data-raw {_quote(body)}"
    if stored and len(body) > INLINE:
        source = f"python3 -c {_quote(_READ_BODY.format(stored[1]))} < {_quote(str(stored[0]))}"
    else:  # printf is built into the shell, so no limit on the size of an argument applies.
        octal = re.sub(
            r"[^ -\[\]-~]", lambda c: "".join(f"\\0{byte:03o}" for byte in c[0].encode(errors="replace")), body
        )
        source = f"printf %b {_quote(octal)}"
    if (spaces := exchange.pad_to - len(body.encode(errors="replace"))) > 0:
        source = f"{{ {source}; printf %{spaces}s; }}"
    return f"{source} | {line} --data-binary @-"


def prerequisites(exchange: Exchange, run: Run) -> list[str]:
    """What must be in place for the line to work."""
    needs = []
    for name, value in exchange.headers.items():
        if variable := _variable_in(value, exchange):
            is_key = value.startswith("Bearer ") or name == "apikey"
            needs.append(f"Set {variable} to {'the key' if is_key else f'the value of the header {name}'} first.")
    if run.serve_again:
        needs.append(f"That front has stopped; start it again with: {run.serve_again}")
    if run.own_workers:
        needs.append("Its model is served only during a run with --own-workers; select this case with -k.")
    return needs


def _variable_in(value: str, exchange: Exchange) -> str | None:
    """The variable that stands for a header's secret. Stored results from before 0.3.0 show it by its prefix alone."""
    found = _VARIABLE.fullmatch(value)
    if found and (found[1] in exchange.variables or found[1].startswith("HORDE_")):
        return found[1]
    return None


def _quote(text: str) -> str:
    return shlex.quote(printable(text))
