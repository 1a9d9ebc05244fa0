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


class Said(BaseModel):
    role: Literal["assistant"] = "assistant"
    content: str | None = None
    reasoning_content: str | None = None
    tool_calls: list[Call] | None = None


class Submit(BaseModel):
    id: str
    model_id: str
    state: Literal["ok", "faulted"] = "ok"
    message: Said | None = None
    finish_reason: Literal["stop", "length", "content_filter", "tool_calls"] | None = None
    native_finish_reason: str | None = Field(None, max_length=32)
    prompt_tokens: int | None = Field(None, ge=0)
    completion_tokens: int | None = Field(None, ge=0)
    reasoning_tokens: int | None = Field(None, ge=0)


class Progress(BaseModel):
    id: str
    seq: int = Field(ge=1)
    delta: Said


class Change(BaseModel):
    maintenance: bool


class WorkerApi:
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
        self.limits.count("look-up")
        [(field, value)] = request.path_params.items()
        return json_response(self.details(self.registry.find(field, value)))

    def details(self, worker: Worker) -> Json:
        return worker.details()

    async def change(self, request: Request) -> Response:
        self.limits.count("change")
        worker = self.registry.owned(self.registry.find("id", request.path_params["id"]), self._account(request))
        if request.method == "PUT":
            worker.maintenance = Change.model_validate_json(await request.body()).maintenance
            return json_response({"maintenance": worker.maintenance})
        for job in self.queue.jobs.values():
            if job.worker is worker or worker.id in (job.chat.options["only"] or job.chat.options["ignore"] or ()):
                raise from_backend(423, "Locked", "A stored request names this worker.")
        self.registry.workers.remove(worker)
        return json_response({"deleted_id": worker.id, "deleted_name": worker.name})

    async def pop(self, request: Request) -> Response:
        self.limits.count("work")
        worker = self.registry.check_in(Pop.model_validate_json(await request.body()), self._account(request))
        if worker.maintenance:
            raise from_backend(403, "WorkerMaintenance", "This worker is in maintenance.")
        return json_response(self.offer(worker))

    def offer(self, worker: Worker) -> Json:
        empty: Json = {"skipped": {}, "messages": [], "softprompt": None, "extra_source_images": []}
        if not (attempt := self.queue.pop(worker)):
            return empty | {"id": None, "ids": [], "payload": {"n": 1}, "model": None}
        job = {"id": attempt.id, "ids": [attempt.id], "payload": self.queue.router.payload(worker, attempt.job)}
        return empty | job | {"model": worker.model, "ttl": 150, "chat": True}

    def _attempt(self, id: str, request: Request) -> Attempt:
        self.limits.count("work")
        if not (attempt := self.queue.attempts.get(id)):
            raise from_backend(404, "InvalidJobID", "No such job.")
        self.registry.owned(attempt.worker, self._account(request))
        return attempt

    async def submit(self, request: Request) -> Response:
        submit = Submit.model_validate_json(await request.body())
        attempt = self._attempt(submit.id, request)
        if attempt.closed:
            raise from_backend(400, "DuplicateGen" if attempt.job.reply else "AbortedGen", "This job is closed.")
        if submit.state == "faulted":
            self.queue.fault(attempt)
            return json_response({"reward": 0})
        if not (submit.message and submit.finish_reason):
            raise from_backend(400, "ChatSubmitInvalid", "A reply has a message and a finish_reason.")
        self.queue.submit(attempt, submit.model_dump(exclude_none=True))
        return json_response({"reward": 1})

    async def progress(self, request: Request) -> Response:
        post = Progress.model_validate_json(await request.body())
        if not (delta := post.delta.model_dump(include={"content", "reasoning_content"}, exclude_none=True)):
            raise from_backend(400, "BadRequest", "The delta is empty.")
        return json_response(self.queue.post(self._attempt(post.id, request), post.seq, delta))
