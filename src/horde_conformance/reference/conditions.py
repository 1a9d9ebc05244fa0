"""Named conditions: what a conforming deployment is like in real life. None may draw a failure."""

import asyncio
import random
from dataclasses import dataclass, replace

from starlette.middleware import Middleware
from starlette.responses import HTMLResponse, PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from .backend import Backend
from .chat import Chat, text
from .front import CHAT_PATH, Front
from .jobs import Job, Quote
from .overrides import after
from .queue import Attempt
from .refusal import Json, Refusal, from_backend, json_response, no_worker
from .registry import Registry
from .simulated import Simulator
from .worker_api import WorkerApi
from .workers import ALPHA, Worker, worker_id


@dataclass(frozen=True)
class Condition:
    summary: str
    override: type


def _pool(summary: str, *more: Worker, **changes: object) -> Condition:
    """The usual workers, with `changes` to those of the first model, and some more."""

    class Changed(Registry):
        def __init__(self, workers: list[Worker]) -> None:
            usual = [replace(each, **changes) if each.model == ALPHA else each for each in workers]  # type: ignore[arg-type]
            super().__init__([*map(replace, more), *usual] if workers else [])

    return Condition(summary, Changed)


async def _reset(scope: Scope, receive: Receive, send: Send) -> None:
    await send({"type": "http.response.start", "status": 200, "headers": [(b"content-length", b"99")]})


def flaky(seed: int, share: float = 0.01) -> type:
    """A share of the chat requests meets trouble before the front reads them."""
    unavailable = json_response(Refusal(502, "HordeUnavailable", None, "No backend connects.").envelope(), 502)
    page = HTMLResponse("<html><title>502 Bad Gateway</title></html>", 502)
    troubles: list[ASGIApp] = [PlainTextResponse("Internal Server Error", 500), page, unavailable, _reset]

    def gateway(app: ASGIApp) -> ASGIApp:
        dice = random.Random(seed)

        async def call(scope: Scope, receive: Receive, send: Send) -> None:
            unlucky = scope["path"] == CHAT_PATH and dice.random() < share
            await (dice.choice(troubles) if unlucky else app)(scope, receive, send)

        return call

    return after(Front, "middleware", lambda middleware: [*middleware, Middleware(gateway)])


class _Busy(Backend):
    def check_servable(self, job: Job) -> None:
        super().check_servable(job)
        if job.chat.options["availability_mode"] == "fail_fast":
            raise no_worker("queue_unavailable", "horde.availability_mode", wait=420)


class _Poor(Backend):
    def check_cost(self, chat: Chat, quote: Quote) -> None:
        super().check_cost(chat, quote)
        if quote.fit.tokens > 4096 or not chat.options["slow_workers"]:
            raise from_backend(403, "KudosUpfront", "This request needs kudos up front.")


class _LosingWorkers(Simulator):
    def work(self, job: Job) -> None:
        super().work(job)
        if len(self.queue.jobs) % 6 == 0 and job.worker:
            self.queue.registry.workers.remove(job.worker)


class _GainingWorkers(Simulator):
    def work(self, job: Job) -> None:
        super().work(job)
        self.queue.registry.workers.append(Worker(f"newcomer-{len(self.queue.jobs)}", "newcomer-7b"))


class _FailingWorkers(Simulator):
    def answer(self, attempt: Attempt) -> None:
        if attempt.job.chat.body.get("stream"):
            raise Refusal(500, "Crashed", None, "The worker failed.")
        super().answer(attempt)


class _RealTokens(Simulator):
    def answer(self, attempt: Attempt) -> None:
        fit = attempt.job.quote.fit
        words = " ".join(map(text, fit.messages))
        if len(words.split()) + words.count(",") + words.count(".") + 4 * len(fit.messages) > fit.context:
            raise Refusal(400, "Overflow", None, "The prompt does not fit.")
        super().answer(attempt)


class _Cached(WorkerApi):
    """A worker's details are 30 s old."""

    def details(self, worker: Worker) -> Json:
        seen: dict[str, tuple[float, Json]] = vars(self).setdefault("seen", {})
        now = asyncio.get_running_loop().time()
        if worker.id not in seen or now - seen[worker.id][0] > 30:
            seen[worker.id] = now, super().details(worker)
        return seen[worker.id][1]


_IDLE = (
    Worker("0-paused", ALPHA, paused=True),
    Worker("0-safe-for-work", ALPHA, nsfw=False),
    Worker("0-no-guarantee", ALPHA, features=frozenset({"tools"})),
    Worker("0-small", ALPHA, context=1024),
)

CONDITIONS = {
    "busy": Condition("has a long queue, so it refuses every fail_fast request", _Busy),
    "flaky": Condition("answers one chat request in a hundred with a 500, a 502 or a reset", flaky(seed=1)),
    "quantised": _pool("has a model id that ends in a quantisation suffix", model=f"{ALPHA}-IQ4_XS"),
    "poor": Condition("wants kudos up front for a long prompt or a fast worker", _Poor),
    "losing-workers": Condition("loses the worker of every sixth job", _LosingWorkers),
    "gaining-workers": Condition("gains a worker of another model with each job", _GainingWorkers),
    "failing-workers": Condition("has workers that fail after a stream has begun", _FailingWorkers),
    "real-tokens": Condition("has workers that count real tokens, and fault what overflows", _RealTokens),
    "idle-workers": _pool("lists workers that never take the request", *_IDLE),
    "crowded": _pool("has nine workers of one model", *(Worker(worker_id(digit), ALPHA) for digit in "bcde")),
    "openai-name": _pool("has a worker that registered gpt-4o", Worker(worker_id("b"), "gpt-4o")),
    "near-the-bar": _pool("has a 13B model at 4.5 tokens a second", model="koboldcpp/alpha-13b", speed=4.5),
    "forked-bridge": _pool(
        "has a worker on a fork of a validated bridge", Worker("0-fork", ALPHA, agent="AI Horde Worker~x:1:x")
    ),
    "cached": Condition("shows a worker's details as they were up to 30 s ago", _Cached),
}
