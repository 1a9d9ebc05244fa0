"""Requests, responses and server-sent events."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto


@dataclass(frozen=True, slots=True)
class Framing:
    """How a request travels. None of this changes what its body says."""

    pad_to: int = 0  # Spaces go before the body, up to this many bytes in all.
    gzip: bool = False
    chunked: bool = False
    stall: float = 0  # Seconds between the headers and the body.
    new_connection: bool = field(default=False, compare=False)  # On any connection it is the same request.


USUAL_FRAMING = Framing()


@dataclass(frozen=True, slots=True)
class HttpRequest:
    """An HTTP request, ready to be sent."""

    method: str
    url: str
    headers: dict[str, str]
    body: str | None = None
    framing: Framing = USUAL_FRAMING
    tls_name: str | None = None  # The name to ask for, and to expect in the certificate, in place of the URL's.


class Loss(Enum):
    """Why there is no whole response."""

    UNSENT = auto()  # The request surely never arrived.
    DROPPED = auto()  # The connection broke after it was sent.
    CUT_OFF = auto()  # We stopped reading, because it took too long or was too large.


@dataclass(slots=True)
class HttpResponse:
    """An HTTP response that was read to its end. If none came, `loss` says why."""

    status: int | None = None
    headers: dict[str, str] = field(default_factory=dict)
    text: str = ""
    seconds: float = 0
    loss: Loss | None = None
    problem: str = ""  # The loss in words.


def is_stream(text: str) -> bool:
    """Return whether a body reads as server-sent events, whatever its content type says."""
    return bool(re.match(r"\s*(data|event|id|retry|error)?:", text))


def events(text: str) -> Iterator[dict[str, str]]:
    """Yield the fields of each event, and each comment as the field `comment`, in the order of the stream.

    A library would drop the comments and the unknown fields.
    """
    lines = re.split(r"\r\n|\r|\n", text)
    lines.append("")  # A blank line ends an event, and the stream may lack the last one.
    event: dict[str, str] = {}
    for line in lines:
        if not line:
            if event:
                yield event
                event = {}
            continue
        name, _, value = line.partition(":")
        value = value.removeprefix(" ")
        if not name:
            yield {"comment": value}
        elif name in event:
            event[name] += f"\n{value}"
        else:
            event[name] = value
