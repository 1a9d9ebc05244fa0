"""Named conditions: what a conforming deployment is like in real life. None may draw a failure."""

import asyncio
import gzip
import json
import random
from dataclasses import dataclass, replace
from typing import Any

from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from .backend import Backend
from .chat import Chat, text
from .front import CHAT_PATH, Front
from .jobs import Job, Quote
from .limits import Limits
from .overrides import after, edited
from .queue import Attempt, Queue
from .refusal import Json, Refusal, from_backend, json_response, no_worker
from .registry import Pop, Registry
from .simulated import Simulator
from .worker_api import WorkerApi
from .workers import ALPHA, LARGE, Account, Worker, worker_id


@dataclass(frozen=True)
class Condition:
    """Something that a conforming deployment meets, and the override that simulates it."""

    summary: str
    override: type


def _extra_workers(*extra: Worker) -> type:
    """Return an override that lists these workers before the usual ones. An empty pool stays empty."""

    class WithExtraWorkers(Registry):
        def __init__(self, workers: list[Worker]) -> None:
            if workers:
                copies = [replace(worker) for worker in extra]  # Deployments must not share a worker's state.
                workers = copies + workers
            super().__init__(workers)

    return WithExtraWorkers


def _changed_alpha_workers(**changes: Any) -> type:
    """Return an override that changes these fields in each worker of the model `ALPHA`."""

    def changed(worker: Worker) -> Worker:
        return replace(worker, **changes) if worker.model == ALPHA else worker

    class WithChangedWorkers(Registry):
        def __init__(self, workers: list[Worker]) -> None:
            super().__init__([changed(worker) for worker in workers])

    return WithChangedWorkers


async def _reset(scope: Scope, receive: Receive, send: Send) -> None:
    """Promise a body and send none, so that the server drops the connection."""
    await send({"type": "http.response.start", "status": 200, "headers": [(b"content-length", b"99")]})


def flaky(seed: int, share: float = 0.01) -> type:
    """Return an override under which a share of the chat requests get a 500, a 502 or a reset.

    A gateway answers them, so the front never reads them.
    """
    unavailable = Refusal(502, "HordeUnavailable", None, "No backend connects.")
    troubles: list[ASGIApp] = [
        PlainTextResponse("Internal Server Error", 500),
        HTMLResponse("<html><title>502 Bad Gateway</title></html>", 502),
        json_response(unavailable.envelope(), 502),
        _reset,
    ]

    def gateway(app: ASGIApp) -> ASGIApp:
        rng = random.Random(seed)

        async def call(scope: Scope, receive: Receive, send: Send) -> None:
            if scope["path"] == CHAT_PATH and rng.random() < share:
                trouble = rng.choice(troubles)
                await trouble(scope, receive, send)
            else:
                await app(scope, receive, send)

        return call

    return after(Front, "middleware", lambda middleware: [*middleware, Middleware(gateway)])


class Lenient(Front):
    """Takes a compressed body, a slash after its path, and `top_k`, as many gateways do."""

    def routes(self) -> list[Route]:
        return [*super().routes(), self.route("POST", f"{CHAT_PATH}/", self.chat)]

    async def body(self, request: Request) -> bytes:
        raw = await super().body(request)
        return gzip.decompress(raw) if request.headers.get("content-encoding") == "gzip" else raw

    def read(self, raw: bytes, request: Request) -> Chat:
        if b'"top_k"' in raw:
            raw = json.dumps(edited(self.validator.parse(raw), "top_k")).encode()
        return super().read(raw, request)


class _Busy(Backend):
    """Refuses every fail_fast request, as if the queue were seven minutes long."""

    def check_servable(self, job: Job) -> None:
        super().check_servable(job)
        if job.chat.options["availability_mode"] == "fail_fast":
            raise no_worker("queue_unavailable", "horde.availability_mode", wait=420)


class _Poor(Backend):
    """Treats every account as too poor for a long prompt, or for leaving out slow workers."""

    def check_cost(self, chat: Chat, quote: Quote) -> None:
        super().check_cost(chat, quote)
        needs_kudos_up_front = quote.fit.tokens > 4096 or not chat.options["slow_workers"]
        if not needs_kudos_up_front:
            return
        if not self.queue.eligible(Job(chat, quote, key="")):
            raise no_worker()  # Kudos would not help.
        raise from_backend(403, "KudosUpfront", "This request needs kudos up front.")


class _Earning(Registry):
    """Pays every account 20 kudos every 6 s, as its workers would. A later job can then overtake an earlier one."""

    def balance(self, key: str) -> float:
        return 20 * (asyncio.get_running_loop().time() // 6)


class _UnsafeAddress(Registry):
    def register(self, pop: Pop, account: Account) -> Worker:
        if not account.trusted:
            raise from_backend(403, "UnsafeIP", "An untrusted account cannot run a worker from this address.")
        return super().register(pop, account)


class _LosingWorkers(Simulator):
    """After every sixth job, removes the worker that served it."""

    def work(self, job: Job) -> None:
        super().work(job)
        if len(self.queue.jobs) % 6 == 0 and job.worker:
            self.queue.registry.workers.remove(job.worker)


class _GainingWorkers(Simulator):
    """Adds a worker of another model after each job."""

    def work(self, job: Job) -> None:
        super().work(job)
        self.queue.registry.workers.append(Worker(f"newcomer-{len(self.queue.jobs)}", "newcomer-7b"))


class _FailingWorkers(Simulator):
    """Faults every streamed job."""

    def answer(self, attempt: Attempt) -> None:
        if attempt.job.chat.body.get("stream"):
            raise Refusal(500, "Crashed", None, "The worker failed.")
        super().answer(attempt)


class _RealTokens(Simulator):
    """Counts tokens more like a tokenizer than the backend's estimate does, and faults a prompt that overflows."""

    def answer(self, attempt: Attempt) -> None:
        fit = attempt.job.quote.fit
        prompt = " ".join(text(message) for message in fit.messages)
        words = len(prompt.split())
        punctuation = prompt.count(",") + prompt.count(".")
        message_overhead = 4 * len(fit.messages)
        if words + punctuation + message_overhead > fit.context:
            raise Refusal(400, "Overflow", None, "The prompt does not fit.")
        super().answer(attempt)


class _Cached(WorkerApi):
    """Keeps each worker's details for 30 s."""

    def __init__(self, queue: Queue, limits: Limits) -> None:
        super().__init__(queue, limits)
        self._cached_details: dict[str, Json] = {}
        self._cached_at: dict[str, float] = {}

    def details(self, worker: Worker) -> Json:
        now = asyncio.get_running_loop().time()
        is_fresh = worker.id in self._cached_at and now - self._cached_at[worker.id] <= 30
        if not is_fresh:
            self._cached_details[worker.id] = super().details(worker)
            self._cached_at[worker.id] = now
        return self._cached_details[worker.id]


_MORE_ALPHA_WORKERS = [Worker(worker_id(digit), ALPHA) for digit in "bcde"]
_IDLE_WORKERS = (
    Worker("0-paused", ALPHA, paused=True),
    Worker("0-safe-for-work", ALPHA, nsfw=False),
    Worker("0-no-guarantee", ALPHA, features=frozenset({"tools"})),
    Worker("0-small", ALPHA, context=1024),
)

CONDITIONS = {
    "busy": Condition("has a long queue, so it refuses every fail_fast request", _Busy),
    "flaky": Condition("answers one chat request in a hundred with a 500, a 502 or a reset", flaky(seed=1)),
    "quantised": Condition(
        "has a model id that ends in a quantisation suffix",
        _changed_alpha_workers(model=f"{ALPHA}-IQ4_XS"),
    ),
    "poor": Condition("wants kudos up front for a long prompt or a fast worker", _Poor),
    "earning": Condition("pays its accounts every 6 s, which reorders their jobs", _Earning),
    "unsafe-address": Condition("takes no untrusted worker from this address, as on a CI runner", _UnsafeAddress),
    "losing-workers": Condition("loses the worker of every sixth job", _LosingWorkers),
    "gaining-workers": Condition("gains a worker of another model with each job", _GainingWorkers),
    "failing-workers": Condition("has workers that fail after a stream has begun", _FailingWorkers),
    "real-tokens": Condition("has workers that count real tokens, and fail a job that overflows", _RealTokens),
    "idle-workers": Condition("lists workers that never take the request", _extra_workers(*_IDLE_WORKERS)),
    "crowded": Condition("has nine workers of one model", _extra_workers(*_MORE_ALPHA_WORKERS)),
    "openai-name": Condition("has a worker that registered gpt-4o", _extra_workers(Worker(worker_id("b"), "gpt-4o"))),
    "near-the-bar": Condition(
        "has a large model at 4.2 tokens a second, which is not slow for its size",
        _changed_alpha_workers(model=LARGE, speed=4.2),
    ),
    "forked-bridge": Condition(
        "has a worker on a fork of a validated bridge",
        _extra_workers(Worker("0-fork", ALPHA, agent="AI Horde Worker~x:1:x")),
    ),
    "lenient": Condition("takes a compressed body, a slash after its path, and top_k", Lenient),
    "cached": Condition("shows a worker's details as they were up to 30 s ago", _Cached),
}
