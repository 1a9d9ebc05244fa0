"""A shell line that sends a recorded request again."""

import re
import shlex
from pathlib import Path

from ..results import RESULTS_FILE, Exchange, Run
from ..support.text import printable

_LONGEST_INLINE_BODY = 2000  # Characters of body that a reader can still take in.

_VARIABLE = re.compile(r"(?:Bearer )?\$(\w+)", re.ASCII)
_CURL_WOULD_REWRITE = re.compile(r"[][{}]|/\.")  # curl expands brackets and braces, and resolves /./ and /../.
_HTTPS_URL = re.compile(r"https://([^/]+?)(:\d+)?(/.*)")  # Its host, its port and its path.
_NEEDS_OCTAL = re.compile(r"[^ -~]|\\")  # Anything but printable ASCII, and the backslash, which printf acts on.
_READ_BODY = 'import json,sys; sys.stdout.buffer.write(json.load(sys.stdin)["exchanges"][{index}]["body"].encode())'


def curl(exchanges: list[Exchange], index: int, run: Run, out: Path | None = None, output_flags: str = "-i") -> str:
    """Return a shell line that sends the request of one exchange again.

    `out` is the folder of the results file. If it is given, the line reads a long body from there.
    """
    exchange = exchanges[index]
    stored = (out / RESULTS_FILE, index) if out else None
    words = ["curl", "-sS", output_flags]
    if _CURL_WOULD_REWRITE.search(exchange.url):
        words += ["--globoff", "--path-as-is"]
    words += _method_words(exchange)
    words += _tls_words(run)
    words += _url_words(exchange, run)
    words += _header_words(exchange)
    command = " ".join(words)

    body = exchange.body
    if body is None:
        return command
    is_plain_text = body.isascii() and body.isprintable()
    if is_plain_text and not (has_long_body(exchange) or exchange.pad_to or exchange.gzip):
        return f"{command} --data-raw {_quote(body)}"
    return f"{_command_that_prints_body(exchange, stored)} | {command} --data-binary @-"


def has_long_body(exchange: Exchange) -> bool:
    """Return whether the body is too long to be read as part of a line."""
    return len(exchange.body or "") > _LONGEST_INLINE_BODY


def prerequisites(exchanges: list[Exchange], run: Run) -> list[str]:
    """Return a sentence for each thing that must be in place for the lines of these requests to work."""
    sentences = [f"Set {variable} to {secret} first." for variable, secret in _secrets_of(exchanges).items()]
    if run.own_workers and any(exchange.body for exchange in exchanges):
        command = f"horde-conformance workers --native-url {_quote(run.native_url or 'URL')}"
        sentences.append(f"Only our own workers serve its model. Start them first with: {command}")
    if run.serve_again:  # It ends in a command, so it comes last.
        sentences.append(f"That front has stopped; start it again with: {run.serve_again}")
    return sentences


def _secrets_of(exchanges: list[Exchange]) -> dict[str, str]:
    """Return each variable that the requests' headers name, with what it must hold."""
    secrets = {}
    for exchange in exchanges:
        for name, value in exchange.headers.items():
            if variable := _variable_in(value, exchange):
                is_key = value.startswith("Bearer ") or name == "apikey"
                secrets[variable] = "the key" if is_key else f"the value of the header {name}"
    return secrets


def _method_words(exchange: Exchange) -> list[str]:
    implied_method = "GET" if exchange.body is None else "POST"
    if exchange.method == implied_method:
        return []
    if exchange.method == "HEAD":
        return ["--head"]
    return ["-X", _quote(exchange.method)]


def _tls_words(run: Run) -> list[str]:
    paths = {"--cacert": run.ca_bundle, "--cert": run.client_cert, "--key": run.client_key}
    return [f"{flag} {_quote(path)}" for flag, path in paths.items() if path]


def _url_words(exchange: Exchange, run: Run) -> list[str]:
    url = exchange.url
    by_address = _HTTPS_URL.fullmatch(url)
    if by_address and run.tls_name and "Host" in exchange.headers:  # curl takes the TLS name from the URL alone.
        address, port, path = by_address.groups(default="")
        return ["--connect-to", _quote(f"::{address}:"), _quote(f"https://{run.tls_name}{port}{path}")]
    if not url.lower().startswith("http"):
        return ["--url", _quote(url)]  # Or curl could take it for a flag.
    return [_quote(url)]


def _header_words(exchange: Exchange) -> list[str]:
    words = []
    for name, value in exchange.headers.items():
        if _variable_in(value, exchange):
            words += ["-H", _header_with_variable(name, value)]
        elif (name, value) != ("Accept-Encoding", "identity"):  # curl asks for no compression anyway.
            header = f"{name}: {value}" if value else f"{name};"  # That is curl's way to send an empty header.
            words += ["-H", _quote(header)]
    if exchange.body is not None and "content-type" not in map(str.lower, exchange.headers):
        words += ["-H", "Content-Type:"]  # Or curl would add one.
    return words


def _header_with_variable(name: str, value: str) -> str:
    """Quote a header so that the shell expands the variable in its value, and nothing in its name."""
    if re.fullmatch(r"[\w-]+", name):
        return f'"{name}: {value}"'
    return _quote(f"{name}: ") + f'"{value}"'


def _variable_in(header_value: str, exchange: Exchange) -> str | None:
    """Return the name of the variable that stands for a secret in the header's value, if there is one."""
    match = _VARIABLE.fullmatch(header_value)
    if match is None:
        return None
    name = match[1]
    # Stored results from before 0.3.0 list no variables, and show one by its prefix alone.
    if name in exchange.variables or name.startswith("HORDE_"):
        return name
    return None


def _command_that_prints_body(exchange: Exchange, stored: tuple[Path, int] | None) -> str:
    """Return a shell command that writes the body's exact bytes, with its padding and its compression."""
    body = exchange.body or ""
    if stored and has_long_body(exchange):
        results_file, index = stored
        command = f"python3 -c {_quote(_READ_BODY.format(index=index))} < {_quote(str(results_file))}"
    else:  # printf is built into the shell, so no limit on the size of an argument applies.
        escaped = _NEEDS_OCTAL.sub(_octal_escapes, body)
        command = f"printf %b {_quote(escaped)}"
    padding = exchange.pad_to - len(body.encode(errors="replace"))
    if padding > 0:
        command = f"{{ printf %{padding}s; {command}; }}"  # Without an argument, %9s prints nine spaces.
    return f"{command} | gzip" if exchange.gzip else command


def _octal_escapes(match: re.Match[str]) -> str:
    return "".join(f"\\0{byte:03o}" for byte in match[0].encode(errors="replace"))


def _quote(text: str) -> str:
    return shlex.quote(printable(text))
