"""A call to an endpoint, and the request that it becomes with this run's URLs and credentials."""

import json
import re
from dataclasses import dataclass, field, replace
from typing import Self

from .. import __version__
from ..cases.overlay import OMIT, Json
from ..endpoints import Endpoint
from ..net.messages import Request
from ..settings import Settings


@dataclass(frozen=True, slots=True)
class Call:
    endpoint: Endpoint
    method: str
    path: str
    text: str | None = None
    body: Json | None = field(default=None, compare=False)  # None for a raw body.
    headers: tuple[tuple[str, str], ...] = ()
    key: str | None = field(default=None, repr=False)  # In place of the run's.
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


def address(call: Call, settings: Settings) -> tuple[Request, dict[str, str]]:
    """The request, and its headers as a report shows them: each secret is a shell variable's name."""
    endpoint, key = call.endpoint, call.key or settings.key or call.endpoint.anonymous_key
    name, form = endpoint.key_header
    # Each header's value, and what to show in its place.
    headers: list[tuple[str, str, str | None]] = [
        ("User-Agent", f"horde-conformance/{__version__}", None),
        ("Accept-Encoding", "identity", None),
        (*endpoint.agent_header, None),
    ]
    if key and key != OMIT:
        variable = next((variable for variable, secret in settings.keys.items() if secret == key), None)
        headers.append((name, form.format(key), variable and form.format(f"${variable}")))
    if call.text is not None:
        headers.append(("Content-Type", "application/json", None))
    for name, value in settings.headers.items():
        headers.append((name, value, "$HORDE_HEADER_" + re.sub(r"\W", "_", name.upper())))
    headers += [(name, value, None) for name, value in call.headers]

    final = [each for each in {each[0].lower(): each for each in headers}.values() if each[1] != OMIT]
    url = getattr(settings, endpoint.setting) + call.path
    request = Request(call.method, url, {name: value for name, value, _ in final}, call.text, call.pad_to, call.stall)
    return request, {name: shown or value for name, value, shown in final}
