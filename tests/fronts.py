"""Fronts for the tests: a recording gateway, and conforming fronts that differ from the reference."""

import inspect
import json
from dataclasses import dataclass, replace
from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from horde_conformance.reference.backend import Backend
from horde_conformance.reference.front import Front
from horde_conformance.reference.refusal import Refusal
from horde_conformance.reference.screen import Chat, FrontScreen

COMPLETION = {
    "id": "1",
    "object": "chat.completion",
    "model": "m",
    "choices": [{"index": 0, "message": {"role": "assistant", "content": "Hi"}, "finish_reason": "stop"}],
}


@dataclass
class Seen:
    method: str
    path: str
    headers: dict
    raw: bytes
    scope: dict

    @property
    def body(self):
        try:
            body = json.loads(self.raw)
        except (ValueError, RecursionError):
            return {}
        return body if isinstance(body, dict) else {}


@dataclass
class Live:
    url: str
    native_url: str
    backend: Backend
    seen: list
    native_seen: list

    @property
    def posts(self):
        return [request for request in self.seen if request.method == "POST"]

    @property
    def spending(self):
        return "--native-url", self.native_url, "--spend"


class Recording:
    """Records each request, and lets `gateway` answer it in the front's place."""

    def __init__(self, app, gateway=None):
        self.app, self.gateway, self.seen = app, gateway, []

    async def __call__(self, scope, receive, send):
        request = Request(scope, receive)
        seen = Seen(request.method, scope["path"], dict(request.headers), await request.body(), scope)
        self.seen.append(seen)
        answer = self.gateway(seen) if self.gateway else None
        answer = await answer if inspect.isawaitable(answer) else answer
        pending = [{"type": "http.request", "body": seen.raw}]

        async def again():
            return pending.pop() if pending else await receive()

        await (answer or self.app)(scope, again, send)


def error(status, code, message="No.", headers=None):
    envelope = {"error": {"message": message, "type": "invalid_request_error", "param": None, "code": code}}
    return Response(json.dumps(envelope), status, headers, "application/json")


def html(status, headers=None):
    return Response("<html><body>Sign in</body></html>", status, headers, "text/html")


def on_post(answer):
    return lambda request: answer if request.method == "POST" else None


def on_word(word, answer):
    return lambda request: answer if word in request.raw else None


serves_everything = on_post(JSONResponse(COMPLETION))


class ColonFirst(Front):
    def read(self, raw):
        body = self.screen.parse(raw)
        names = body.get("models") or [body.get("model")]
        self.check_colon(Chat(body, [name for name in names if isinstance(name, str)], {}))
        return super().read(raw)


class ColonBeforeValues(FrontScreen):
    """Unknown keys, then the colon, then the values."""

    def check_sampling(self, body):
        if ":" in str(body.get("model")):
            raise Refusal(404, "model_not_found", "model", "No.")
        super().check_sampling(body)


class Validates422(Front):
    async def refuse(self, refusal, request):
        ours = refusal.code in ("BadRequest", "UnsupportedChatParameter", "ChatRequestConflict")
        return (replace(refusal, status=422, code="validation_error") if ours else refusal).front_response()


class RenamesEveryCode(Front):
    async def refuse(self, refusal, request):
        renamed = replace(refusal, code=f"e_{refusal.code.lower()}")
        return (refusal if refusal.code == "model_not_found" else renamed).front_response()


class OneCodeForAll(Front):
    """Only the message tells one error from another."""

    async def refuse(self, refusal, request):
        same = replace(refusal, status=400, code="invalid", param=None)
        return (refusal if refusal.code == "model_not_found" else same).front_response()


class LaxTyping(FrontScreen):
    def options(self, body):
        horde: Any = body.get("horde")
        for key, value in list(horde.items()) if isinstance(horde, dict) else ():
            if key in ("trusted_workers", "validated_backends") and value in ("true", 1):
                horde[key] = True
            if key == "max_context_length" and value in ("1024", 1024.0):
                horde[key] = 1024
        return super().options(body)


class CrashesOnMalformed(FrontScreen):
    """As upstream does."""

    def parse(self, raw):
        if b"\\ud800" in raw or b"[[[[[[" in raw:
            raise Refusal(500, "InternalError", None, "Oops.")
        return super().parse(raw)
