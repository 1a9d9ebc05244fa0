"""A reply, and what it says before any case is held against it."""

import json
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import Any

from ..cases.models import Json
from .codes import NOBODY_CODES, front_name
from .request import Request

_SILENCES = {
    401: "the key was rejected; check HORDE_API_KEY",
    403: "access was denied; check the key and any --header",
    407: "a proxy wants credentials",
    408: "the server timed out",
    413: "the body is above a size limit",
    429: "the target is throttling",
    503: "the target is unavailable or throttling",
}


def parse_json(text: str) -> tuple[bool, Any]:
    try:
        return True, json.loads(text)
    except (ValueError, RecursionError):
        return False, None


class Kind(Enum):
    SERVED = auto()  # 2xx without an error.
    BURIED = auto()  # An error under 2xx.
    REFUSED = auto()
    CRASHED = auto()
    SILENT = auto()  # It says nothing about the request.


@dataclass(eq=False)
class Reply:
    request: Request
    status: int | None = None
    headers: dict[str, str] = field(default_factory=dict)
    text: str = ""
    events: list[str] | None = None  # The data of each server-sent event.
    seconds: float = 0
    trouble: str = ""  # Why there is no whole answer.
    delivered: bool = True  # False if the request surely never arrived.
    dropped: bool = False  # The connection broke after it was sent.

    @cached_property
    def _parsed(self) -> tuple[bool, Any]:
        return parse_json(self.text) if self.events is None else (True, _assemble(self.events))

    @property
    def is_json(self) -> bool:
        return self._parsed[0]

    @property
    def data(self) -> Any:
        """The JSON body; for a stream, its chunks joined into the shape of a completion."""
        return self._parsed[1]

    @cached_property
    def error(self) -> Json | None:
        data = self.data if isinstance(self.data, dict) else {}
        if error := data.get("error"):
            return error if isinstance(error, dict) else {"message": error}
        if "rc" in data or ((self.status or 0) >= 400 and data):
            return {"code": data.get("rc", data.get("code")), "message": data.get("message", data.get("detail"))}
        return None

    def detail(self, name: str) -> Any:
        return (self.error or {}).get(name)

    @property
    def code(self) -> str | None:
        return front_name(self.detail("code"))

    @cached_property
    def kind(self) -> Kind:
        if self.status is None or self.silence:
            return Kind.SILENT
        if self.status < 300:
            return Kind.BURIED if self.error else Kind.SERVED
        return Kind.CRASHED if self.status == 500 else Kind.REFUSED

    @property
    def silence(self) -> str | None:
        """Why this reply says nothing about its request, if that is so."""
        status = self.status
        if status is None:
            return self.trouble
        if 300 <= status < 400:
            return f"{status}: the target redirects to {self.headers.get('location', 'nowhere')}; that is not followed"
        if self.nobody and status in (403, 503):
            cause = "no online worker can serve the request"
        elif self.code == "KudosUpfront":
            cause = "the account has too few kudos for this request"
        elif status < 300 and not self.is_json and self.request.method in ("GET", "POST"):
            cause = "the answer is not JSON: a sign-in page, or the wrong URL"
        elif status in _SILENCES or (status > 500 and (status != 501 or self.request.is_chat)):
            cause = _SILENCES.get(status, "a gateway could not reach the front")
        else:
            return None
        return f"{cause} ({self.summary})"

    @property
    def nobody(self) -> bool:
        """Whether the answer is that no worker takes the job."""
        return self.code in NOBODY_CODES or (self.status == 503 and self.detail("param") == "horde.availability_mode")

    @property
    def throttled(self) -> bool:
        """Whether a limiter turned the request away unread."""
        at_capacity = self.status == 503 and (self.code == "FrontAtCapacity" or not self.is_json)
        return self.status == 429 or at_capacity

    @property
    def native_job(self) -> str | None:
        submitted = self.request.route == "native" and self.request.may_create_job and self.kind is Kind.SERVED
        job = self.data.get("id") if submitted and isinstance(self.data, dict) else None
        return None if job is None else str(job)

    @property
    def summary(self) -> str:
        if self.status is None:
            return self.trouble
        if self.error:
            code, param, message = self.detail("code"), self.detail("param"), self.detail("message")
            where = "an error event" if self.events is not None else "an error" if self.status < 300 else ""
            parts = (self.status, where, code is not None and code, param and f"on {param}")
            return " ".join(str(part) for part in parts if part) + (f": {message}" if message else "")
        if self.events is not None:
            return f"{self.status}, a stream of {len(self.events)} events"
        if isinstance(self.data, dict) and self.data.get("choices"):
            return f"{self.status}, a completion"
        if "html" in self.headers.get("content-type", "") or self.text.lstrip().startswith("<"):
            return f"{self.status}, an HTML page"
        return f"{self.status} {self.text.strip()}" if self.text.strip() else f"{self.status}, an empty body"


def _assemble(events: list[str]) -> Json:
    whole: Json = {}
    message: Json = {}
    finish = None
    for _, chunk in map(parse_json, events):
        if not isinstance(chunk, dict):
            continue
        whole |= {key: value for key, value in chunk.items() if value is not None}
        match chunk.get("choices"):
            case [dict(choice), *_]:
                finish = choice.get("finish_reason") or finish
                delta = choice.get("delta")
                for key, part in delta.items() if isinstance(delta, dict) else ():
                    if isinstance(part, str):
                        message[key] = part if key == "role" else message.get(key, "") + part
    return whole | {"choices": [{"message": message, "finish_reason": finish}], "done": events[-1:] == ["[DONE]"]}
