"""The native routes for chat jobs, which are all that a front needs.

They give only the finished reply. Upstream's own front gets the text through Redis, while the worker writes it.
"""

import asyncio
from collections.abc import Awaitable, Callable

from pydantic import ValidationError
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from .backend import Backend
from .chat import Chat
from .jobs import Job, Quote
from .refusal import Refusal, bad_request, from_backend, json_response
from .status import job_status, model_statuses
from .validation import NativeValidator


def native_route(methods: str, path: str, handler: Callable[[Request], Awaitable[Response]], latency: float) -> Route:
    """Return a route under /api/v2 that answers errors in the native form. Spaces separate the `methods`."""

    async def endpoint(request: Request) -> Response:
        await asyncio.sleep(latency)
        try:
            return await handler(request)
        except Refusal as refusal:
            return refusal.native_response()
        except ValidationError as failure:
            return _invalid_payload(failure)

    return Route(f"/api/v2{path}", endpoint, methods=methods.split())


def _invalid_payload(failure: ValidationError) -> Response:
    errors = {}
    for error in failure.errors():
        path = ".".join(str(part) for part in error["loc"])
        errors[path] = error["msg"]
    return json_response({"message": "Input payload validation failed", "errors": errors}, 400)


class Native:
    """The asynchronous chat API: a client submits a request, and then polls for its status."""

    def __init__(self, validator: NativeValidator, backend: Backend) -> None:
        self.validator = validator
        self.backend = backend
        self.operations: dict[tuple[str, str], Job] = {}  # By API key and operation key.

    def routes(self, latency: float) -> list[Route]:
        return [
            native_route("POST", "/generate/chat/async", self.submit, latency),
            native_route("GET DELETE", "/generate/chat/status/{id}", self.status, latency),
            native_route("GET", "/status/models", self.models, latency),
        ]

    async def submit(self, request: Request) -> Response:
        key = request.headers.get("apikey")
        if not key:
            raise from_backend(401, "InvalidAPIKey", "Send an apikey header.")
        chat = self.validator.read(await request.body())
        quote = self.backend.quote(chat, key)
        return self.accept(chat, quote, key)

    def accept(self, chat: Chat, quote: Quote, key: str) -> Response:
        """Queue an admitted request and answer 202. A dry run or a replay queues nothing, and gets a 200."""
        if chat.options["dry_run"]:
            resolved = {"model": quote.models[0], "max_context_length": quote.fit.context}
            return json_response({"kudos": quote.kudos, "resolved": resolved})

        earlier_job = self.replayed(chat, key)
        if earlier_job:
            return json_response({"id": earlier_job.id, "kudos": earlier_job.quote.kudos})

        job = self.backend.create(chat, quote, key)
        operation_key = chat.options["operation_key"]
        if operation_key:
            self.operations[key, operation_key] = job
        self.backend.simulator.work(job)
        return json_response({"id": job.id, "kudos": quote.kudos}, 202)

    def replayed(self, chat: Chat, key: str) -> Job | None:
        """Return the job that this account made with the same operation key, if any. Refuse if the bodies differ."""
        earlier_job = self.operations.get((key, chat.options["operation_key"]))
        if earlier_job and earlier_job.chat.body != chat.body:
            raise from_backend(400, "OperationKeyConflict", "This operation key belongs to another request.")
        return earlier_job

    async def status(self, request: Request) -> Response:
        """Report on a job. A DELETE then cancels it."""
        job = self.backend.queue.jobs.get(request.path_params["id"])
        if not job:
            raise from_backend(404, "RequestNotFound", "No such request.")
        response = json_response(job_status(job, self.backend))
        if request.method == "DELETE":
            self.backend.queue.cancel(job)
        return response

    async def models(self, request: Request) -> Response:
        with_chat = request.query_params.get("chat", "").lower() == "true"
        is_for_text = request.query_params.get("type") == "text"  # Upstream lists image models by default.
        if with_chat and not is_for_text:
            raise bad_request(None, "chat=true needs type=text.")
        workers = self.backend.registry.online() if is_for_text else []
        return json_response(model_statuses(workers, with_chat))
