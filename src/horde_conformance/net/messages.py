"""Requests, responses and server-sent events."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto


@dataclass(frozen=True, slots=True)
class Request:
    method: str
    url: str
    headers: dict[str, str]
    body: str | None = None
    pad_to: int = 0  # Spaces follow the body up to this many bytes.
    stall: float = 0  # Seconds between the headers and the body.


class Loss(Enum):
    """Why there is no whole response."""

    UNSENT = auto()  # The request surely never arrived.
    DROPPED = auto()  # The connection broke after it was sent.
    CUT_OFF = auto()  # We gave up on its time or its size.


@dataclass(slots=True)
class Response:
    status: int | None = None
    headers: dict[str, str] = field(default_factory=dict)
    text: str = ""
    seconds: float = 0
    loss: Loss | None = None
    problem: str = ""  # The loss in words.


def is_stream(text: str) -> bool:
    """By what it is, whatever its content type says."""
    return bool(re.match(r"\s*(data|event|id|retry|error)?:", text))


def events(text: str) -> Iterator[dict[str, str]]:
    """Each event's fields, and each comment as `comment`, in order. Libraries drop comments and unknown fields."""
    event: dict[str, str] = {}
    for line in [*re.split(r"\r\n|\r|\n", text), ""]:
        name, _, value = line.partition(":")
        value = value.removeprefix(" ")
        if name:
            event[name] = f"{event[name]}\n{value}" if name in event else value
        elif line:
            yield {"comment": value}
        elif event:
            yield event
            event = {}
