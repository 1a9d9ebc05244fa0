"""The native routes for chat jobs."""

import asyncio
from collections.abc import Awaitable, Callable

from pydantic import ValidationError
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from .backend import Backend
from .chat import Chat
from .jobs import Job, Quote
from .refusal import Refusal, from_backend, json_response
from .validation import NativeValidator


def native_route(methods: str, path: str, handler: Callable[[Request], Awaitable[Response]], latency: float) -> Route:
    async def endpoint(request: Request) -> Response:
        await asyncio.sleep(latency)
        try:
            return await handler(request)
        except Refusal as refusal:
            return refusal.native_response()
        except ValidationError as failure:
            errors = {".".join(map(str, error["loc"])): error["msg"] for error in failure.errors()}
            return json_response({"message": "Input payload validation failed", "errors": errors}, 400)

    return Route(f"/api/v2{path}", endpoint, methods=methods.split())


class Native:
    def __init__(self, validator: NativeValidator, backend: Backend) -> None:
        self.validator = validator
        self.backend = backend
        self.operations: dict[tuple[str, str], Job] = {}

    def routes(self, latency: float) -> list[Route]:
        return [
            native_route("POST", "/generate/chat/async", self.submit, latency),
            native_route("GET DELETE", "/generate/chat/status/{id}", self.status, latency),
        ]

    async def submit(self, request: Request) -> Response:
        if not (key := request.headers.get("apikey")):
            raise from_backend(401, "InvalidAPIKey", "Send an apikey header.")
        chat = self.validator.read(await request.body())
        return self.accept(chat, self.backend.quote(chat, key), key)

    def accept(self, chat: Chat, quote: Quote, key: str) -> Response:
        if chat.options["dry_run"]:
            resolved = {"model": quote.models[0], "max_context_length": quote.fit.context}
            return json_response({"kudos": quote.kudos, "resolved": resolved})
        if first := self.replayed(chat, key):
            return json_response({"id": first.id, "kudos": first.quote.kudos})
        job = self.backend.create(chat, quote, key)
        if operation := chat.options["operation_key"]:
            self.operations[key, operation] = job
        self.backend.simulator.work(job)
        return json_response({"id": job.id, "kudos": quote.kudos}, 202)

    def replayed(self, chat: Chat, key: str) -> Job | None:
        first = self.operations.get((key, chat.options["operation_key"]))
        if first and first.chat.body != chat.body:
            raise from_backend(400, "OperationKeyConflict", "This operation key belongs to another request.")
        return first

    async def status(self, request: Request) -> Response:
        if not (job := self.backend.queue.jobs.get(request.path_params["id"])):
            raise from_backend(404, "RequestNotFound", "No such request.")
        if request.method == "DELETE":
            self.backend.queue.cancel(job)
        done = [(job.reply, job.worker)] if job.reply and job.worker else []
        generations = [{"message": reply["message"], "worker_id": w.id, "model": w.model} for reply, w in done]
        state = {"done": bool(done), "faulted": bool(job.error), "context_adjustments": job.quote.fit.adjustments}
        return json_response(state | {"generations": generations})
