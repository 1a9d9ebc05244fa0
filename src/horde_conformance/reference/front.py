"""The OpenAI-compatible front."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from dataclasses import dataclass

from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from .backend import Backend
from .chat import Chat
from .delivery import Delivery
from .refusal import Json, Refusal, json_response
from .registry import ANONYMOUS
from .schema import ChatRequest
from .validation import FrontValidator

MAX_BODY = 36 * 2**20
CHAT_PATH = "/v1/chat/completions"

Handler = Callable[[Request], Awaitable[Response]]


@dataclass
class _Endpoint:
    """An ASGI endpoint, so that a chat request keeps its place among the open ones until its stream ends."""

    front: "Front"
    handler: Handler

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        with ExitStack() as stack:
            try:
                if request.method == "POST":
                    stack.enter_context(self.front.backend.limits.open_request())
                await asyncio.sleep(self.front.latency)
                response = await self.handler(request)
            except Refusal as refusal:
                response = self.front.refuse(refusal, request)
            await response(scope, receive, send)


class Front:
    def __init__(self, validator: FrontValidator, backend: Backend, delivery: Delivery, latency: float) -> None:
        self.validator = validator
        self.backend = backend
        self.delivery = delivery
        self.latency = latency

    def routes(self) -> list[Route]:
        async def page(request: Request) -> Response:
            return HTMLResponse("<title>The reference front</title><a href='openapi.json'>openapi.json</a>")

        async def root(request: Request) -> Response:
            return RedirectResponse("/docs", 302)

        pages = {"/": root, "/docs": page, "/redoc": page, "/healthz": self.health, "/routing": self.routing}
        pages |= {"/openapi.json": self.openapi, "/v1/models": self.models, "/v1/models/{id:path}": self.model}
        return [self.route("POST", CHAT_PATH, self.chat), *(self.route("GET", *each) for each in pages.items())]

    def route(self, method: str, path: str, handler: Handler) -> Route:
        route = Route(path, _Endpoint(self, handler))
        route.methods = {method}  # Starlette would add HEAD to a GET.
        return route

    def cors(self) -> Json:
        allowed = {"allow_origins": ["*"], "allow_methods": ["GET", "POST", "OPTIONS"], "allow_headers": ["*"]}
        return allowed | {"expose_headers": ["Retry-After", "x-should-retry"]}

    def middleware(self) -> list[Middleware]:
        return [Middleware(CORSMiddleware, **self.cors())]

    def refuse(self, refusal: Refusal, request: Request) -> Response:
        return json_response(self.envelope(refusal), refusal.status, refusal.headers)

    def envelope(self, refusal: Refusal) -> Json:
        return refusal.envelope()

    def key(self, request: Request) -> str:
        if found := re.fullmatch(r"(?i:bearer) +([!-~]+)", request.headers.get("authorization", f"Bearer {ANONYMOUS}")):
            return found[1]
        raise Refusal(401, "InvalidAuthorizationHeader", None, "Send 'Authorization: Bearer <key>'.")

    async def health(self, request: Request) -> Response:
        state = {"live": True, "ready": True, "signal_subscribed": True, "inflight": self.backend.limits.open}
        return json_response(state)

    async def routing(self, request: Request) -> Response:
        hidden = "x-forwarded-for" in request.headers
        return (
            json_response({"detail": "Not Found"}, 404)
            if hidden
            else json_response({"instances": [], "drain_agents": []})
        )

    async def openapi(self, request: Request) -> Response:
        return json_response(self.document())

    def document(self) -> Json:
        schema = ChatRequest.model_json_schema(ref_template="#/components/schemas/{model}")
        components, answers = {"schemas": schema.pop("$defs")}, {"responses": {"200": {"description": "An answer"}}}
        chat = {"requestBody": {"content": {"application/json": {"schema": schema}}}, **answers}
        paths = {CHAT_PATH: {"post": chat}, "/v1/models": {"get": answers}}
        return {
            "openapi": "3.1.0",
            "info": {"title": "Reference", "version": "1"},
            "paths": paths,
            "components": components,
        }

    async def models(self, request: Request) -> Response:
        self.key(request)
        return json_response(self.model_list())

    def model_list(self) -> Json:
        online = self.backend.registry.online
        names = dict.fromkeys(worker.model for worker in online())
        return {"object": "list", "data": [self.delivery.replies.card(name, online(name)) for name in names]}

    async def model(self, request: Request) -> Response:
        self.key(request)
        if workers := self.backend.registry.online(name := request.path_params["id"]):
            return json_response(self.delivery.replies.card(name, workers))
        raise Refusal(404, "model_not_found", "model", "No such model is listed.")

    async def chat(self, request: Request) -> Response:
        key = self.key(request)
        chat = self.validator.read(await self.body(request))
        self.check_colon(chat)
        chat = self.forward(chat)
        return await self.delivery.deliver(self.backend.create(chat, self.backend.quote(chat, key), key), request)

    async def body(self, request: Request) -> bytes:
        chunks, size = [], 0
        try:
            async with asyncio.timeout(30):
                async for chunk in request.stream():
                    size += len(chunk)
                    chunks += [chunk] if size <= self.max_body() else []
        except TimeoutError:
            raise Refusal(408, "RequestBodyTimeout", None, "The body took more than 30 s.") from None
        if size > self.max_body():
            raise Refusal(413, "RequestTooLarge", None, "The body is larger than 36 MiB.")
        request.state.body = b"".join(chunks)
        return bytes(request.state.body)

    def max_body(self) -> int:
        return MAX_BODY

    def check_colon(self, chat: Chat) -> None:
        for index, model in enumerate(chat.models):
            if self.reserved(model, index, chat):
                param = f"models[{index}]" if "models" in chat.body else "model"
                raise Refusal(404, "model_not_found", param, f"The model {model!r} does not exist.")

    def reserved(self, model: str, index: int, chat: Chat) -> bool:
        return ":" in model

    def forward(self, chat: Chat) -> Chat:
        """The request as the backend receives it."""
        return chat
