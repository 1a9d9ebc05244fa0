"""The native routes for workers and their owners."""

from typing import Literal

from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from .limits import Limits
from .native import native_route
from .queue import Attempt, Queue
from .refusal import Json, from_backend, json_response
from .registry import Pop
from .schema import Call
from .workers import Account, Worker

MAX_TOKENS = 10_000_000


class AssistantMessage(BaseModel):
    """A worker's whole reply."""

    role: Literal["assistant"] = "assistant"
    content: str | None = None
    reasoning_content: str | None = None
    tool_calls: list[Call] | None = None


class Submit(BaseModel):
    """The body with which a worker hands in a reply, or gives a job up."""

    id: str
    model_id: str
    state: Literal["ok", "faulted"] = "ok"
    message: AssistantMessage | None = None
    finish_reason: Literal["stop", "length", "content_filter", "tool_calls"] | None = None
    native_finish_reason: str | None = Field(None, max_length=32)
    prompt_tokens: int | None = Field(None, ge=0, le=MAX_TOKENS)
    completion_tokens: int | None = Field(None, ge=0, le=MAX_TOKENS)
    reasoning_tokens: int | None = Field(None, ge=0, le=MAX_TOKENS)
    generation: str | None = None  # Only a prompt job has one.


class Delta(BaseModel):
    """A piece of a streamed reply. Reasoning alone goes with an empty `content`."""

    content: str
    reasoning_content: str | None = None


class Progress(BaseModel):
    """The body with which a worker posts the next piece of a streamed reply."""

    id: str
    seq: int = Field(ge=1)
    delta: Delta


class Change(BaseModel):
    """The body with which an owner puts a worker into maintenance, or takes it out."""

    maintenance: bool


class WorkerApi:
    """The routes on which workers poll and answer, and on which anyone looks them up or their owners change them."""

    def __init__(self, queue: Queue, limits: Limits) -> None:
        self.queue = queue
        self.registry = queue.registry
        self.limits = limits

    def routes(self, latency: float) -> list[Route]:
        return [
            native_route("POST", "/generate/text/pop", self.pop, latency),
            native_route("POST", "/generate/text/submit", self.submit, latency),
            native_route("POST", "/generate/text/progress", self.progress, latency),
            native_route("GET", "/find_user", self.user, latency),
            native_route("GET", "/workers", self.workers, latency),
            native_route("GET", "/workers/name/{name}", self.look_up, latency),
            native_route("GET", "/workers/{id}", self.look_up, latency),
            native_route("PUT DELETE", "/workers/{id}", self.change, latency),
        ]

    def _account(self, request: Request) -> Account:
        return self.registry.account(request.headers.get("apikey"))

    async def user(self, request: Request) -> Response:
        account = self._account(request)
        return json_response({"id": account.id, "username": f"account#{account.id}", "trusted": account.trusted})

    async def workers(self, request: Request) -> Response:
        self.limits.count("look-up")
        return json_response([self.details(worker) for worker in self.registry.workers])

    async def look_up(self, request: Request) -> Response:
        """Show one worker, found by its id or its name: whichever the route's path has."""
        self.limits.count("look-up")
        [(field, value)] = request.path_params.items()
        worker = self.registry.find(field, value)
        return json_response(self.details(worker))

    def details(self, worker: Worker) -> Json:
        return worker.details()

    async def change(self, request: Request) -> Response:
        """Set a worker's maintenance mode on a PUT, or delete the worker."""
        self.limits.count("change")
        worker = self.registry.find("id", request.path_params["id"])
        self.registry.check_owner(worker, self._account(request))
        if request.method == "PUT":
            change = Change.model_validate_json(await request.body())
            worker.maintenance = change.maintenance
            return json_response({"maintenance": worker.maintenance})
        return self._delete(worker)

    def _delete(self, worker: Worker) -> Response:
        """Delete the worker, unless any job names it. A finished job counts too, since the queue keeps them all."""
        for job in self.queue.jobs.values():
            if job.worker is worker or worker.id in job.chat.listed_workers:
                raise from_backend(423, "Locked", "A stored request names this worker.")
        self.registry.workers.remove(worker)
        return json_response({"deleted_id": worker.id, "deleted_name": worker.name})

    async def pop(self, request: Request) -> Response:
        self.limits.count("work")
        pop = Pop.model_validate_json(await request.body())
        worker = self.registry.check_in(pop, self._account(request))
        offer = self.offer(worker)
        if worker.maintenance and not offer["id"]:
            raise from_backend(403, "WorkerMaintenance", "This worker is in maintenance.")
        return json_response(offer)

    def offer(self, worker: Worker) -> Json:
        """Return the answer to a worker's pop: a job if one is waiting for it, and otherwise a null id."""
        unused_fields: Json = {"skipped": {}, "messages": [], "softprompt": None, "extra_source_images": []}
        attempt = self.queue.pop(worker)
        if attempt is None:
            return {**unused_fields, "id": None, "ids": [], "payload": {"n": 1}, "model": None}
        return {
            **unused_fields,
            "id": attempt.id,
            "ids": [attempt.id],
            "payload": self.queue.router.payload(worker, attempt.job),
            "model": worker.model,
            "ttl": 150,
            "chat": True,
        }

    def _attempt(self, attempt_id: str, request: Request) -> Attempt:
        """Count a worker's request, and return the attempt that it names, which must be the caller's own."""
        self.limits.count("work")
        attempt = self.queue.attempts.get(attempt_id)
        if attempt is None:
            raise from_backend(404, "InvalidJobID", "No such job.")
        self.registry.check_owner(attempt.worker, self._account(request))
        return attempt

    async def submit(self, request: Request) -> Response:
        submit = Submit.model_validate_json(await request.body())
        attempt = self._attempt(submit.id, request)
        if attempt.closed:
            code = "DuplicateGen" if attempt.job.reply else "AbortedGen"
            raise from_backend(400, code, "This job is closed.")
        if submit.state == "faulted":
            self.queue.fault(attempt)
            return json_response({"reward": 0})
        if not (submit.message and submit.finish_reason) or submit.generation is not None:
            raise from_backend(400, "ChatSubmitInvalid", "A reply has a message, a finish_reason and no generation.")
        self.queue.submit(attempt, submit.model_dump(exclude_none=True))
        return json_response({"reward": 1})

    async def progress(self, request: Request) -> Response:
        post = Progress.model_validate_json(await request.body())
        delta = {key: piece for key, piece in post.delta if piece}
        if not delta:
            raise from_backend(400, "BadRequest", "The delta is empty.")
        attempt = self._attempt(post.id, request)
        return json_response(self.queue.post(attempt, post.seq, delta))
