"""The secrets that a case sends in its `key` and its `headers`."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ..contract.endpoints import ANONYMOUS_KEY
from ..errors import UsageError
from ..support.redaction import SHORTEST
from .steps import USUAL_DELIVERY, Case, Delivery, FromEnvironment, HeaderText
from .values import PLACEHOLDER

CASE_KEY_VARIABLE = "HORDE_CASE_KEY"

# These carry no credential. Any other header may, so its value is masked.
_PUBLIC_HEADERS = re.compile(
    r"(accept|content|access-control|if|x-forwarded)(-.*)?|cache-control|connection|expect|host|origin|range"
    r"|user-agent|client-agent|x-title|x-request-id|x-correlation-id|traceparent",
    re.IGNORECASE,
)
_QUERY_CREDENTIAL = re.compile(r"[?&][\w-]*(?:key|token|secret|password|signature)=([^&$]+)", re.IGNORECASE)


@dataclass(frozen=True)
class CaseSecret:
    """A key or a header's value that a case sends, and that reports must mask."""

    written: HeaderText
    variable: str  # Reports show this variable in its place.
    has_saved_value: bool = False  # Whether it holds a value from an earlier reply, known only as the case runs.


def header_variable(name: str) -> str:
    """Return the variable that stands for a header's value in reports."""
    return "HORDE_HEADER_" + re.sub(r"\W", "_", name.upper())


def is_public_header(name: str) -> bool:
    return _PUBLIC_HEADERS.fullmatch(name) is not None


def secrets_in(case: Case) -> Iterator[CaseSecret]:
    """Yield the secrets that a case sends. The bundled cases are published, so they have none."""
    credentials: list[tuple[HeaderText, str]] = []
    for step in case.steps:
        if step.delivery is not USUAL_DELIVERY:
            credentials += _credentials(step.delivery)
    if not credentials or case.ships_with_harness:
        return

    saved_names = _saved_names(case)
    for written, variable in credentials:
        if isinstance(written, FromEnvironment):
            yield CaseSecret(written, written.variable)
        elif saved_names.intersection(PLACEHOLDER.findall(written)):
            yield CaseSecret(written, variable, has_saved_value=True)
        elif any(len(part) >= SHORTEST for part in literal_parts(written)):
            yield CaseSecret(written, variable)


def _saved_names(case: Case) -> set[str]:
    names: set[str] = set()
    for step in case.steps:
        names.update(name for name, _ in step.save)
    return names


def credentials_in_paths(case: Case) -> Iterator[str]:
    """Yield the values in a query such as ?api_key=..., which a case has written into its `path`."""
    for step in case.steps:
        yield from _QUERY_CREDENTIAL.findall(step.path)


def literal_parts(written: str) -> list[str]:
    """Return the pieces of text between the placeholders of a key or a header."""
    pieces = [""]
    # The split gives text and placeholders' names in turn. The name "$" comes from $$, which is text.
    for index, piece in enumerate(PLACEHOLDER.split(written)):
        is_placeholder = index % 2 == 1 and piece != "$"
        if is_placeholder:
            pieces.append("")
        else:
            pieces[-1] += piece
    return [piece.strip() for piece in pieces]


def read_variable(case: Case, secret: FromEnvironment, environ: Mapping[str, str]) -> str:
    """Return the value of a case's variable. Raise UsageError if it is unset, or cannot stand in a header."""
    where = f"{case.path}:{case.line}: the variable {secret.variable}"
    value = environ.get(secret.variable, "").strip()
    if not value:
        raise UsageError(f"{where} is not set, or is empty")
    if not (value.isascii() and value.isprintable()):
        raise UsageError(f"{where} has a line break or another character that cannot stand in a header")
    return value


def _credentials(delivery: Delivery) -> Iterator[tuple[HeaderText, str]]:
    """Yield the key and the header values that may be secret, each with the variable that would stand for it."""
    if delivery.key and delivery.key != ANONYMOUS_KEY:
        yield delivery.key, CASE_KEY_VARIABLE
    for name, value in delivery.headers.items():
        if isinstance(value, FromEnvironment) or not is_public_header(name):
            yield value, header_variable(name)
