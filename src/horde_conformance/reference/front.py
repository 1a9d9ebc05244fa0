"""The OpenAI-compatible front."""

import json
from collections.abc import AsyncIterator, Awaitable, Callable

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from . import completions
from .backend import ANONYMOUS, Backend, Job
from .refusal import Json, Refusal, json_response
from .screen import Chat, FrontScreen

Handler = Callable[[Request], Awaitable[Response]]


def event(data: Json) -> str:
    return f"data: {json.dumps(data)}\n\n"


class Front:
    def __init__(self, screen: FrontScreen, backend: Backend, latency: Callable[[], Awaitable[None]]) -> None:
        self.screen = screen
        self.backend = backend
        self.latency = latency

    def routes(self) -> list[Route]:
        return [
            self.route("POST", "/v1/chat/completions", self.chat),
            self.route("GET", "/v1/models", self.models),
            self.route("GET", "/healthz", self.health),
        ]

    def route(self, method: str, path: str, handler: Handler) -> Route:
        async def endpoint(request: Request) -> Response:
            try:
                with self.backend.limits.open_request():
                    await self.latency()
                    return await handler(request)
            except Refusal as refusal:
                return await self.refuse(refusal, request)

        route = Route(path, endpoint)
        route.methods = {method}  # Starlette would add HEAD to a GET.
        return route

    async def refuse(self, refusal: Refusal, request: Request) -> Response:
        return refusal.front_response()

    def key(self, request: Request) -> str:
        match request.headers.get("authorization", f"Bearer {ANONYMOUS}").split():
            case [scheme, token] if scheme.lower() == "bearer":
                return token
        raise Refusal(401, "InvalidAuthorizationHeader", None, "Send 'Authorization: Bearer <key>'.")

    async def health(self, request: Request) -> Response:
        return json_response({"status": "ok"})

    async def models(self, request: Request) -> Response:
        self.key(request)
        return json_response(self.model_list())

    def model_list(self) -> Json:
        names = dict.fromkeys(worker.model for worker in self.backend.workers)
        return {"object": "list", "data": [self.card(name) for name in names]}

    def card(self, model: str) -> Json:
        workers = self.backend.serving(model)
        return {
            "id": model,
            "object": "model",
            "created": 0,
            "owned_by": "reference",
            "context_length": max(worker.context for worker in workers),
            "top_provider": {"max_completion_tokens": 512},
            "supported_parameters": ["max_tokens", "temperature", "response_format", "tools", "tool_choice"],
            "x_horde": {"workers": len(workers)},
        }

    async def chat(self, request: Request) -> Response:
        key = self.key(request)
        chat = self.read(await request.body())
        self.check_colon(chat)
        return await self.serve(self.forward(chat), key)

    def read(self, raw: bytes) -> Chat:
        return self.screen.read(raw)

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

    async def serve(self, chat: Chat, key: str) -> Response:
        job = self.backend.create(chat, self.backend.quote(chat, key))
        self.backend.check_servable(job)
        if chat.body.get("stream"):
            return StreamingResponse(self.stream(job), media_type="text/event-stream")
        await self.backend.wait_for_worker(job)
        return json_response(self.completion(job))

    def completion(self, job: Job) -> Json:
        return completions.completion(job)

    async def stream(self, job: Job) -> AsyncIterator[str]:
        try:
            await self.backend.wait_for_worker(job)
        except Refusal as refusal:
            yield event(refusal.envelope())
        else:
            for chunk in completions.chunks(self.completion(job)):
                yield event(chunk)
        yield "data: [DONE]\n\n"
