"""The secrets that a case sends in its `key` and its `headers`."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from .. import bundled
from ..endpoints import ANONYMOUS_KEY
from ..errors import UsageError
from ..redaction import SHORTEST
from .overlay import OMIT
from .steps import USUAL, Case, Delivery, FromEnvironment, HeaderText
from .values import DISCOVERED, PLACEHOLDER

KEY_VARIABLE = "HORDE_CASE_KEY"

# These carry no credential. Any other header may, so its value is masked.
_PUBLIC_HEADERS = re.compile(
    r"(accept|content|access-control|if|x-forwarded)(-.*)?|cache-control|connection|expect|host|origin|range"
    r"|(http-)?referer|user-agent|client-agent|x-title|x-request-id|x-correlation-id|traceparent",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class CaseSecret:
    written: HeaderText
    variable: str  # Reports show this variable in its place.


def header_variable(name: str) -> str:
    return "HORDE_HEADER_" + re.sub(r"\W", "_", name.upper())


def secrets_in(case: Case) -> Iterator[CaseSecret]:
    """The bundled cases are published, so they have none."""
    deliveries = [step.delivery for step in case.steps if step.delivery is not USUAL]
    if deliveries and not case.path.resolve().is_relative_to(bundled.SUITES):
        for delivery in deliveries:
            yield from _secrets_in(delivery)


def literal_parts(written: str) -> list[str]:
    """The text of a key or a header without its placeholders, in pieces."""
    pieces = [""]
    for index, piece in enumerate(PLACEHOLDER.split(written)):
        is_placeholder = index % 2 == 1 and piece != "$"
        if is_placeholder:
            pieces.append("")
        else:
            pieces[-1] += piece
    return [piece.strip() for piece in pieces]


def has_saved_value(written: str) -> bool:
    """Whether it takes a value from an earlier step's reply, which may be a token."""
    return any(name != "$" and name not in DISCOVERED for name in PLACEHOLDER.findall(written))


def read_variable(case: Case, secret: FromEnvironment, environ: Mapping[str, str]) -> str:
    where = f"{case.path}:{case.line}: the variable {secret.variable}"
    value = environ.get(secret.variable, "").strip()
    if not value:
        raise UsageError(f"{where} is not set, or is empty")
    if not (value.isascii() and value.isprintable()):
        raise UsageError(f"{where} has a line break or another character that cannot stand in a header")
    return value


def _secrets_in(delivery: Delivery) -> Iterator[CaseSecret]:
    if isinstance(delivery.key, FromEnvironment):
        yield CaseSecret(delivery.key, delivery.key.variable)
    elif delivery.key and _may_be_secret(delivery.key):
        yield CaseSecret(delivery.key, KEY_VARIABLE)
    for name, value in delivery.headers.items():
        if isinstance(value, FromEnvironment):
            yield CaseSecret(value, value.variable)
        elif not _PUBLIC_HEADERS.fullmatch(name) and _may_be_secret(value):
            yield CaseSecret(value, header_variable(name))


def _may_be_secret(written: str) -> bool:
    if written in (OMIT, ANONYMOUS_KEY):
        return False
    return has_saved_value(written) or any(len(part) >= SHORTEST for part in literal_parts(written))
