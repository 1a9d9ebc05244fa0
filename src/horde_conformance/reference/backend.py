"""The service behind both routes: it quotes requests, creates jobs and picks their workers."""

import asyncio
import uuid
from dataclasses import dataclass

from . import context
from .limits import Limits
from .pool import Worker, mixed_pool
from .refusal import Refusal, bad_request
from .screen import Chat

ANONYMOUS = "0000000000"
REJECTED_KEYS = ("not-a-key", "wrong-key")  # Any other key is an account.
PATIENCE = 0.3  # Seconds that `wait` waits for a worker; a deployment waits 20.


@dataclass
class Quote:
    model: str
    fit: context.Fit
    kudos: int


@dataclass
class Job:
    id: str
    chat: Chat
    quote: Quote
    worker: Worker | None = None
    cancelled: bool = False


class Backend:
    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.workers = mixed_pool()
        self.jobs: dict[str, Job] = {}

    def quote(self, chat: Chat, key: str) -> Quote:
        self.limits.enter_backend()
        if key in REJECTED_KEYS:
            raise Refusal(401, "InvalidAPIKey", None, "No account has this key.")
        self.check_workers(chat)
        model = self.model(chat)
        fit = self.fit(chat, model)
        quote = Quote(model, fit, kudos=2 + chat.max_tokens // 16 + fit.context // 2048)
        self.check_cap(chat, quote)
        return quote

    def check_workers(self, chat: Chat) -> None:
        registered = {worker.id for worker in self.workers}
        for listed in chat.options["only"] or chat.options["ignore"] or ():
            if listed not in registered:
                raise Refusal(404, "WorkerNotFound", None, f"No worker has the id {listed}.")

    def model(self, chat: Chat) -> str:
        found = [self.find_model(name) for name in chat.models]
        if None in found:
            param = f"models[{found.index(None)}]" if "models" in chat.body else "model"
            raise Refusal(404, "UnknownChatModel", param, "No such model.")
        return str(found[0])

    def find_model(self, name: str) -> str | None:
        return name if self.serving(name) else None

    def serving(self, model: str) -> list[Worker]:
        return [worker for worker in self.workers if worker.model == model]

    def fit(self, chat: Chat, model: str) -> context.Fit:
        start = chat.options["max_context_length"] or 2048
        if not 80 <= start <= 1_048_576:
            raise bad_request("horde.max_context_length", "A context has 80 to 1048576 tokens.")
        largest = max(worker.context for worker in self.serving(model))
        return context.fit(chat.body["messages"], chat.max_tokens, chat.options["context_fit"], start, largest)

    def check_cap(self, chat: Chat, quote: Quote) -> None:
        if quote.kudos > (chat.options["max_kudos"] or quote.kudos):
            raise Refusal(400, "max_kudos_exceeded", "horde.max_kudos", f"The request costs {quote.kudos} kudos.")

    def create(self, chat: Chat, quote: Quote) -> Job:
        job = Job(str(uuid.uuid4()), chat, quote)
        eligible = [worker for worker in self.capable(job) if self.chosen(worker, chat)]
        job.worker = eligible[len(self.jobs) % len(eligible)] if eligible else None
        self.jobs[job.id] = job
        return job

    def capable(self, job: Job) -> list[Worker]:
        needed = self.features(job.chat)
        return [
            worker
            for worker in self.serving(job.quote.model)
            if needed <= set(worker.features) and worker.context >= job.quote.fit.context
        ]

    def features(self, chat: Chat) -> set[str]:
        if not chat.body.get("tools"):
            return set()
        forced = chat.body.get("tool_choice") not in (None, "auto", "none")
        return {"tools", "tool_choice_enforced"} if forced and chat.options["conformance"] == "strict" else {"tools"}

    def chosen(self, worker: Worker, chat: Chat) -> bool:
        options = chat.options
        return bool(
            worker.id in (options["only"] or [worker.id])
            and worker.id not in (options["ignore"] or [])
            and (worker.trusted or not options["trusted_workers"])
            and (worker.validated or not options["validated_backends"])
            and (worker.speed >= 5 or options["slow_workers"])
        )

    def check_servable(self, job: Job) -> None:
        """Raise what is known at once about a job that nobody can take."""
        if all(worker.context < job.quote.fit.context for worker in self.serving(job.quote.model)):
            raise Refusal(400, "no_worker_supports_limit", "horde.max_context_length", "No worker has that context.")
        if not self.capable(job):
            raise Refusal(404, "no_worker_supports_features", None, "No worker declares what the request needs.")
        if job.worker is None and job.chat.options["availability_mode"] == "fail_fast":
            raise _nobody("queue_unavailable", "horde.availability_mode")

    async def wait_for_worker(self, job: Job) -> None:
        if job.worker is None:
            await asyncio.sleep(PATIENCE)
            raise _nobody("no_eligible_worker", None)


def _nobody(code: str, param: str | None) -> Refusal:
    return Refusal(503, code, param, "No online worker can serve this request.", {"x-should-retry": "false"})
