"""A call to an endpoint, and the request that it becomes with this run's URLs and credentials."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Self

from . import __version__
from .cases.overlay import OMIT, Json
from .cases.secrets import header_variable
from .config.settings import Settings
from .endpoints import Endpoint
from .net.messages import Request
from .observation import Transcript


@dataclass(frozen=True, slots=True)
class Header:
    name: str
    value: str = field(repr=False)
    variable: str | None = None  # If the value has a secret: the variable that reports show in its place.
    form: str = "{}"  # How the value stands in the header, such as "Bearer {}".

    @property
    def sent(self) -> str:
        return self.form.format(self.value)

    @property
    def shown(self) -> str:
        return self.form.format(f"${self.variable}") if self.variable else self.sent


@dataclass(frozen=True, slots=True)
class Call:
    endpoint: Endpoint
    method: str
    path: str
    text: str | None = None
    body: Json | None = field(default=None, compare=False)  # None for a raw body.
    headers: tuple[Header, ...] = ()
    key: str | None = field(default=None, repr=False)  # In place of the run's.
    key_variable: str | None = None
    pad_to: int = 0
    stall: float = 0

    @classmethod
    def chat(cls, endpoint: Endpoint, body: Json) -> Self:
        return cls(endpoint, "POST", endpoint.chat_path, json.dumps(body), body)

    def carrying(self, body: Json) -> Self:
        return replace(self, text=json.dumps(body), body=body)

    @property
    def is_chat(self) -> bool:
        return self.method == "POST" and self.path == self.endpoint.chat_path

    @property
    def may_create_job(self) -> bool:
        return self.endpoint.creates_jobs and self.method in ("POST", "PUT", "PATCH")


def address(call: Call, settings: Settings) -> tuple[Request, Transcript]:
    """The request, and the start of its transcript, in whose headers each secret is the name of a variable."""
    by_name = {header.name.lower(): header for header in _headers(call, settings)}
    headers = [header for header in by_name.values() if header.value != OMIT]
    url = getattr(settings, call.endpoint.setting) + call.path
    request = Request(call.method, url, {h.name: h.sent for h in headers}, call.text, call.pad_to, call.stall)
    transcript = Transcript(call.method, url, {h.name: h.shown for h in headers}, call.text, call.pad_to)
    transcript.variables = tuple(header.variable for header in headers if header.variable)
    return request, transcript


def _headers(call: Call, settings: Settings) -> Iterator[Header]:
    """A later header replaces an earlier one of the same name."""
    endpoint = call.endpoint
    yield Header("User-Agent", f"horde-conformance/{__version__}")
    yield Header("Accept-Encoding", "identity")
    yield Header(*endpoint.agent_header)
    key = call.key or settings.key or endpoint.anonymous_key
    if key and key != OMIT:
        variables = {value: variable for variable, value in settings.keys.items()}
        name, form = endpoint.key_header
        yield Header(name, key, variables.get(key, call.key_variable), form)
    if call.text is not None:
        yield Header("Content-Type", "application/json")
    for name, value in settings.headers.items():
        yield Header(name, value, header_variable(name))
    yield from call.headers
