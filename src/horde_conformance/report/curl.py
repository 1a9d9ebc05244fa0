"""A shell line that sends a recorded request again."""

import re
import shlex
from pathlib import Path

from ..results import Exchange
from ..text import printable

INLINE = 2000  # Characters of body that a reader can still take in.

_VARIABLE = re.compile(r"(Bearer )?\$HORDE_\w+", re.ASCII)
_READ_BODY = 'import json,sys; sys.stdout.buffer.write(json.load(sys.stdin)["exchanges"][{}]["body"].encode())'


def curl(exchange: Exchange, ca_bundle: str | Path | None = None, stored: tuple[Path, int] | None = None) -> str:
    """A long body is read from `stored`, a results file and the exchange's index, if that is given."""
    words = ["curl", "-sS", "-i"]
    if re.search(r"[][{}]|/\.", exchange.url):
        words += ["--globoff", "--path-as-is"]
    if exchange.method != ("GET" if exchange.body is None else "POST"):
        words += ["--head"] if exchange.method == "HEAD" else ["-X", _quote(exchange.method)]
    words += ["--cacert", _quote(str(ca_bundle))] if ca_bundle else []
    words.append(_quote(exchange.url) if exchange.url.lower().startswith("http") else f"--url {_quote(exchange.url)}")
    for name, value in exchange.headers.items():
        if _VARIABLE.fullmatch(value):
            header = f'"{name}: {value}"' if re.fullmatch(r"[\w-]+", name) else f'{_quote(f"{name}: ")}"{value}"'
            words += ["-H", header]
        elif name != "Accept-Encoding":
            words += ["-H", _quote(f"{name}: {value}")]

    line, body = " ".join(words), exchange.body
    if body is None:
        return line
    if len(body) <= INLINE and body.isascii() and body.isprintable():
        return f"{line} --data-raw {_quote(body)}"
    if stored and len(body) > INLINE:
        source = f"python3 -c {_quote(_READ_BODY.format(stored[1]))} < {_quote(str(stored[0]))}"
    else:  # printf is built into the shell, so no limit on the size of an argument applies.
        octal = re.sub(
            r"[^ -\[\]-~]", lambda c: "".join(f"\\0{byte:03o}" for byte in c[0].encode(errors="replace")), body
        )
        source = f"printf %b {_quote(octal)}"
    return f"{source} | {line} --data-binary @-"


def _quote(text: str) -> str:
    return shlex.quote(printable(text))
