"""Fronts for the tests: a recording gateway, and conforming fronts that differ from the reference."""

import gzip
import inspect
import json
import random
from dataclasses import dataclass, replace

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from horde_conformance.reference.chat import Chat
from horde_conformance.reference.deployment import Deployment
from horde_conformance.reference.faults.traits import Sent
from horde_conformance.reference.front import Front
from horde_conformance.reference.overrides import after, around
from horde_conformance.reference.refusal import Refusal
from horde_conformance.reference.validation import FrontValidator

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
        raw = gzip.decompress(self.raw) if self.headers.get("content-encoding") == "gzip" else self.raw
        try:
            body = json.loads(raw)
        except (ValueError, RecursionError):
            return {}
        return body if isinstance(body, dict) else {}

    @property
    def sent(self):
        query = self.scope["query_string"].decode()
        return Sent(self.body, self.raw, f"{self.path}?{query}" if query else self.path, self.headers)


@dataclass
class Live:
    url: str
    native_url: str
    deployment: Deployment
    seen: list
    native_seen: list

    @property
    def posts(self):
        return [request for request in self.seen if request.method == "POST"]

    @property
    def jobs(self):
        """By the server's count."""
        return list(self.deployment.queue.jobs.values())

    @property
    def workers(self):
        return self.deployment.registry.workers

    @property
    def own(self):
        return "--native-url", self.native_url, "--own-workers"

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


def balancer(usual, odd, replicas, seed):
    """An app that picks one of so many replicas for each connection. One of them is `odd`."""
    rng, chosen = random.Random(seed), {}

    async def app(scope, receive, send):
        if scope["client"] not in chosen:
            chosen[scope["client"]] = rng.choice([odd, *[usual] * (replicas - 1)])
        await chosen[scope["client"]](scope, receive, send)

    return app


def error(status, code, message="No.", headers=None, **more):
    envelope = {"error": {"message": message, "type": "invalid_request_error", "param": None, "code": code, **more}}
    return Response(json.dumps(envelope), status, headers, "application/json")


def html(status, headers=None):
    return Response("<html><title>Sign in</title></html>", status, headers, "text/html")


def on_post(answer):
    return lambda request: answer if request.method == "POST" else None


def on_word(word, answer):
    return lambda request: answer if word in request.raw else None


serves_everything = on_post(JSONResponse(COMPLETION))


def stream(*events, media_type="text/event-stream"):
    return Response(
        "".join(f"data: {e if isinstance(e, str) else json.dumps(e)}\n\n" for e in events), media_type=media_type
    )


def chunk(delta, finish_reason=None):
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    return {"id": "1", "object": "chat.completion.chunk", "choices": [choice]}


async def hang_up(scope, receive, send):
    await send({"type": "http.response.start", "status": 200, "headers": [(b"content-length", b"99")]})


def times(number, gateway):
    """Let `gateway` answer only that often."""
    left = [number]

    def limited(request):
        answer = gateway(request) if left[0] else None
        left[0] -= answer is not None
        return answer

    return limited


def _colon_in(body):
    names = body["models"] if isinstance(body.get("models"), list) else [body.get("model")]
    chat = Chat(body, [name for name in names if isinstance(name, str)], {})
    Front.check_colon(Front.__new__(Front), chat)


def _colon_before(method):
    return around(FrontValidator, method, lambda original, body: _colon_in(body) or original(body))


ColonFirst, ColonBeforeValues = _colon_before("problems"), _colon_before("wrong_values")


def _renaming(rename):
    """The one code that the ADR fixes stays."""
    return around(
        Front, "refuse", lambda refuse, r, request: refuse(r if r.code == "model_not_found" else rename(r), request)
    )


_OURS = ("BadRequest", "UnsupportedChatParameter", "ChatRequestConflict")
Validates422 = _renaming(lambda r: replace(r, status=422, code="validation_error") if r.code in _OURS else r)
RenamesEveryCode = _renaming(lambda r: replace(r, code=f"e_{r.code.lower()}"))
OneCodeForAll = _renaming(lambda r: replace(r, status=400, code="invalid", param=None))  # Only the message differs.


def _coerced(body, raw):
    horde = body.get("horde")
    for key, value in list(horde.items()) if isinstance(horde, dict) else ():
        if key in ("trusted_workers", "validated_backends") and value in ("true", 1):
            horde[key] = True
        if key == "max_context_length" and value in ("1024", 1024.0):
            horde[key] = 1024
    return body


LaxTyping = after(FrontValidator, "parse", _coerced)


class CrashesOnMalformed(FrontValidator):
    """As upstream does."""

    def parse(self, raw):
        if b"\\ud800" in raw or b"[[[[[[" in raw:
            raise Refusal(500, "InternalError", None, "Oops.")
        return super().parse(raw)


def answer_lost(app, status=502):
    """A gateway's answer that lets the request take effect in `app`, and then gives an error in place of its answer."""

    async def discard(message):
        pass

    async def respond(scope, receive, send):
        await app(scope, receive, discard)
        await html(status)(scope, receive, send)

    return respond
