"""A request, as the engine hands it to the client."""

import json
from dataclasses import dataclass, field
from typing import NoReturn, Self

from ..cases.models import Json, Route

CHAT_PATHS: dict[Route, str] = {"front": "/v1/chat/completions", "native": "/v2/generate/chat/async"}


@dataclass(frozen=True)
class Request:
    route: Route
    method: str
    path: str
    text: str | None = None
    body: Json | None = field(default=None, compare=False)  # None for a raw body.

    @classmethod
    def chat(cls, route: Route, body: Json) -> Self:
        return cls(route, "POST", CHAT_PATHS[route]).carrying(body)

    def carrying(self, body: Json) -> Self:
        return type(self)(self.route, self.method, self.path, json.dumps(body), body)

    @property
    def is_chat(self) -> bool:
        return self.method == "POST" and self.path == CHAT_PATHS[self.route]

    @property
    def may_create_job(self) -> bool:
        return self.method in ("POST", "PUT", "PATCH")

    @property
    def malformed(self) -> bool:
        """Whether the body is something that a JSON parser may fairly choke on."""

        def reject(constant: str) -> NoReturn:
            raise ValueError(constant)

        try:
            text = "null" if self.text is None else self.text
            json.dumps(json.loads(text, parse_constant=reject), ensure_ascii=False).encode()
        except (ValueError, RecursionError):
            return True
        return self.body is None and text.count("[") + text.count("{") > 1000
