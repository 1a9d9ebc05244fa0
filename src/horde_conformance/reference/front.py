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
from .status import by_model
from .validation import FrontValidator

MAX_BODY = 36 * 2**20
CHAT_PATH = "/v1/chat/completions"

Handler = Callable[[Request], Awaitable[Response]]


@dataclass
class _Endpoint:
    """Runs a handler and sends its response, or the refusal that it raised.

    It is an ASGI app because a plain Starlette handler returns before its stream is sent, and a chat request must count
    as open until then.
    """

    front: "Front"
    handler: Handler

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        with ExitStack() as stack:
            try:
                is_chat_request = request.method == "POST"
                if is_chat_request:
                    stack.enter_context(self.front.backend.limits.open_request())
                await asyncio.sleep(self.front.latency)
                response = await self.handler(request)
            except Refusal as refusal:
                response = self.front.refuse(refusal, request)
            await response(scope, receive, send)


async def _docs_page(request: Request) -> Response:
    return HTMLResponse("<title>The reference front</title><a href='openapi.json'>openapi.json</a>")


async def _redirect_to_docs(request: Request) -> Response:
    return RedirectResponse("/docs", 302)


class Front:
    """The routes of the OpenAI-compatible API. Its methods are small, so that a fault can override just one."""

    def __init__(self, validator: FrontValidator, backend: Backend, delivery: Delivery, latency: float) -> None:
        self.validator = validator
        self.backend = backend
        self.delivery = delivery
        self.latency = latency

    def routes(self) -> list[Route]:
        return [
            self.route("POST", CHAT_PATH, self.chat),
            self.route("GET", "/", _redirect_to_docs),
            self.route("GET", "/docs", _docs_page),
            self.route("GET", "/redoc", _docs_page),
            self.route("GET", "/healthz", self.health),
            self.route("GET", "/routing", self.routing),
            self.route("GET", "/openapi.json", self.openapi),
            self.route("GET", "/v1/models", self.models),
            self.route("GET", "/v1/models/{id:path}", self.model),
        ]

    def route(self, method: str, path: str, handler: Handler) -> Route:
        route = Route(path, _Endpoint(self, handler))
        route.methods = {method}  # Starlette would add HEAD to a GET.
        return route

    def cors(self) -> Json:
        """Return the keywords of the CORS middleware."""
        return {
            "allow_origins": ["*"],
            "allow_methods": ["GET", "POST", "OPTIONS"],
            "allow_headers": ["*"],
            "expose_headers": ["Retry-After", "x-should-retry"],
        }

    def middleware(self) -> list[Middleware]:
        return [Middleware(CORSMiddleware, **self.cors())]

    def refuse(self, refusal: Refusal, request: Request) -> Response:
        return json_response(self.envelope(refusal), refusal.status, refusal.headers)

    def envelope(self, refusal: Refusal) -> Json:
        return refusal.envelope()

    def key(self, request: Request) -> str:
        """Return the request's API key. A request without an Authorization header is anonymous."""
        header = request.headers.get("authorization")
        if header is None:
            return ANONYMOUS
        bearer = re.fullmatch(r"(?i:bearer) +(?P<key>[!-~]+)", header)
        if not bearer:
            raise Refusal(401, "InvalidAuthorizationHeader", None, "Send 'Authorization: Bearer <key>'.")
        return bearer["key"]

    async def health(self, request: Request) -> Response:
        state = {"live": True, "ready": True, "signal_subscribed": True, "inflight": self.backend.limits.open}
        return json_response(state)

    async def routing(self, request: Request) -> Response:
        """Show the routing table, except to a caller that came through a proxy."""
        if "x-forwarded-for" in request.headers:
            return json_response({"detail": "Not Found"}, 404)
        return json_response({"instances": [], "drain_agents": []})

    async def openapi(self, request: Request) -> Response:
        return json_response(self.document())

    def document(self) -> Json:
        """Return the front's OpenAPI document."""
        request_schema = ChatRequest.model_json_schema(ref_template="#/components/schemas/{model}")
        nested_schemas = request_schema.pop("$defs")
        request_body = {"content": {"application/json": {"schema": request_schema}}}
        responses = {"200": {"description": "An answer"}}
        return {
            "openapi": "3.1.0",
            "info": {"title": "Reference", "version": "1"},
            "paths": {
                CHAT_PATH: {"post": {"requestBody": request_body, "responses": responses}},
                "/v1/models": {"get": {"responses": responses}},
            },
            "components": {"schemas": nested_schemas},
        }

    async def models(self, request: Request) -> Response:
        self.key(request)  # Refuses a malformed header.
        return json_response(self.model_list())

    def model_list(self) -> Json:
        workers_by_model = by_model(self.backend.registry.online())
        cards = [self.delivery.replies.card(model, workers) for model, workers in workers_by_model.items()]
        return {"object": "list", "data": cards}

    async def model(self, request: Request) -> Response:
        self.key(request)  # Refuses a malformed header.
        model = request.path_params["id"]
        workers = self.backend.registry.online(model)
        if not workers:
            raise Refusal(404, "model_not_found", "model", "No such model is listed.")
        return json_response(self.delivery.replies.card(model, workers))

    async def chat(self, request: Request) -> Response:
        """Take a chat request the whole way: validate it, have the backend queue it, and deliver the reply."""
        key = self.key(request)
        chat = self.read(await self.body(request), request)
        return await self.serve(chat, key, request)

    def read(self, raw: bytes, request: Request) -> Chat:
        """Return the valid request in a raw body. Only a fault looks at who sent it."""
        return self.validator.read(raw)

    async def serve(self, chat: Chat, key: str, request: Request) -> Response:
        """Answer a request that has passed validation."""
        self.check_colon(chat)
        chat = self.forward(chat)
        quote = self.backend.quote(chat, key)
        job = self.backend.create(chat, quote, key)
        return await self.delivery.deliver(job, request)

    async def body(self, request: Request) -> bytes:
        """Return the request's body. One that is too large is read to its end, but not kept, and then refused."""
        chunks = []
        size = 0
        try:
            async with asyncio.timeout(30):
                async for chunk in request.stream():
                    size += len(chunk)
                    if size <= self.max_body():
                        chunks.append(chunk)
        except TimeoutError:
            raise Refusal(408, "RequestBodyTimeout", None, "The body took more than 30 s.") from None
        if size > self.max_body():
            raise Refusal(413, "RequestTooLarge", None, "The body is larger than 36 MiB.")
        body = b"".join(chunks)
        request.state.body = body  # For overrides of `refuse`, which cannot read the stream again.
        return body

    def max_body(self) -> int:
        return MAX_BODY

    def check_colon(self, chat: Chat) -> None:
        """Refuse a request that names a model id with a colon, whether or not a worker serves it."""
        for index, model in enumerate(chat.models):
            if self.reserved(model, index, chat):
                param = f"models[{index}]" if "models" in chat.body else "model"
                raise Refusal(404, "model_not_found", param, f"The model {model!r} does not exist.")

    def reserved(self, model: str, index: int, chat: Chat) -> bool:
        """Return whether the front keeps this id for itself. `index` is its place among the request's models."""
        return ":" in model

    def forward(self, chat: Chat) -> Chat:
        """Return the request as the backend receives it: unchanged, unless a fault overrides this."""
        return chat
