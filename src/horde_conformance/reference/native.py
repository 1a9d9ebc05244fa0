"""The native routes: chat jobs and the worker list."""

from collections.abc import Awaitable, Callable

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from . import completions
from .backend import Backend, Job, Quote
from .refusal import Refusal, json_response
from .screen import Chat, NativeScreen


class Native:
    def __init__(self, screen: NativeScreen, backend: Backend, latency: Callable[[], Awaitable[None]]) -> None:
        self.screen = screen
        self.backend = backend
        self.latency = latency
        self.operations: dict[tuple[str, str], Job] = {}

    def routes(self) -> list[Route]:
        return [
            self.route(["POST"], "/generate/chat/async", self.submit),
            self.route(["GET", "DELETE"], "/generate/chat/status/{id}", self.status),
            self.route(["GET"], "/workers", self.workers),
        ]

    def route(self, methods: list[str], path: str, handler: Callable[[Request], Awaitable[Response]]) -> Route:
        async def endpoint(request: Request) -> Response:
            await self.latency()
            try:
                return await handler(request)
            except Refusal as refusal:
                return refusal.native_response()

        return Route(f"/api/v2{path}", endpoint, methods=methods)

    async def workers(self, request: Request) -> Response:
        return json_response([worker.listing() for worker in self.backend.workers])

    async def submit(self, request: Request) -> Response:
        if not (key := request.headers.get("apikey")):
            raise Refusal(401, "InvalidAPIKey", None, "Send an apikey header.")
        chat = self.screen.read(await request.body())
        return self.accept(chat, self.backend.quote(chat, key), key)

    def accept(self, chat: Chat, quote: Quote, key: str) -> Response:
        if chat.options["dry_run"]:
            resolved = {"model": quote.model, "max_context_length": quote.fit.context}
            return json_response({"kudos": quote.kudos, "resolved": resolved})
        if first := self.replayed(chat, key):
            return json_response({"id": first.id, "kudos": first.quote.kudos})
        job = self.backend.create(chat, quote)
        if operation := chat.options["operation_key"]:
            self.operations[key, operation] = job
        return json_response({"id": job.id, "kudos": quote.kudos}, 202)

    def replayed(self, chat: Chat, key: str) -> Job | None:
        first = self.operations.get((key, chat.options["operation_key"]))
        if first and first.chat.body != chat.body:
            raise Refusal(400, "OperationKeyConflict", None, "This operation key belongs to another request.")
        return first

    async def status(self, request: Request) -> Response:
        if not (job := self.backend.jobs.get(request.path_params["id"])):
            raise Refusal(404, "RequestNotFound", None, "No such request.")
        job.cancelled |= request.method == "DELETE"
        workers = [job.worker] if job.worker else []
        generations = [{"message": completions.message(job), "worker_id": w.id, "model": w.model} for w in workers]
        state = {"done": bool(workers), "faulted": False, "context_adjustments": job.quote.fit.adjustments}
        return json_response(state | {"generations": generations})
