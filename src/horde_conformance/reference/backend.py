"""Admission, behind both routes: the backend checks a request, quotes it and queues it."""

import base64
import re
import struct

from .chat import Chat, images
from .context import Fit, Fitter
from .jobs import Job, Quote
from .limits import Limits
from .queue import Queue
from .refusal import Refusal, bad_request, conflict, from_backend, no_worker
from .simulated import Simulator

_QUANTISATION = re.compile(r"-I?Q\d\w*(-.*)?$")


class Backend:
    def __init__(self, limits: Limits, fitter: Fitter, queue: Queue, simulator: Simulator) -> None:
        self.limits = limits
        self.fitter = fitter
        self.queue = queue
        self.registry = queue.registry
        self.simulator = simulator

    def quote(self, chat: Chat, key: str | None) -> Quote:
        self.limits.count("chat")
        self.registry.check_key(key)
        if chat.must_call and chat.body.get("tools") and not chat.tools:
            raise conflict(None, "tool_choice names no offered function.")
        self.check_workers(chat)
        models = self.models(chat)
        fit = self.fit(chat, models)
        quote = Quote(models, fit, kudos=2 + fit.max_length // 16 + fit.context // 2048)
        self.check_cost(chat, quote)
        self.check_images(chat)
        return quote

    def check_workers(self, chat: Chat) -> None:
        for listed in chat.options["only"] or chat.options["ignore"] or ():
            self.registry.find("id", listed)

    def models(self, chat: Chat) -> list[str]:
        """The requested models that have a worker."""
        names = [self.resolve(name) for name in chat.models]
        known = {_QUANTISATION.sub("", worker.model) for worker in self.registry.workers}
        for index, name in enumerate(names):
            if _QUANTISATION.sub("", name) not in known:
                param = f"models[{index}]" if "models" in chat.body else None
                raise from_backend(404, "UnknownChatModel", "No such model.", param)
        if served := [name for name in names if self.registry.online(name)]:
            return served
        raise no_worker()

    def resolve(self, name: str) -> str:
        return name

    def fit(self, chat: Chat, models: list[str]) -> Fit:
        if not 80 <= (chat.options["max_context_length"] or 80) <= 1_048_576:
            raise bad_request("horde.max_context_length", "A context has 80 to 1048576 tokens.")
        workers = [worker for model in models for worker in self.registry.online(model)]
        return self.fitter.fit(chat, max(w.context for w in workers), max(w.max_length for w in workers))

    def check_cost(self, chat: Chat, quote: Quote) -> None:
        if (cap := chat.options["max_kudos"]) and quote.kudos > cap:
            figures = {"rc": "ChatKudosCapExceeded", "kudos_estimate": quote.kudos, "max_kudos": cap}
            raise Refusal(400, "max_kudos_exceeded", "horde.max_kudos", f"It costs {quote.kudos} kudos.", figures)

    def check_images(self, chat: Chat) -> None:
        """It reads PNG alone, and fetches nothing."""
        for url in images(chat.body["messages"]).values():
            if not url.startswith("data:"):
                raise from_backend(400, "SourceImageUrlRefused", "This deployment fetches no image.")
            try:
                magic, width, height = struct.unpack(">8s8xII", base64.b64decode(url.partition(",")[2][:32]))
            except (ValueError, struct.error):
                magic = b""
            if not magic.startswith(b"\x89PNG"):
                raise from_backend(400, "SourceImageUnreadable", "The image cannot be read.")
            if width * height > 3072**2:
                raise from_backend(400, "SourceImageResolutionExceeded", "The image has too many pixels.")

    def create(self, chat: Chat, quote: Quote, key: str) -> Job:
        self.queue.add(job := Job(chat, quote, key))
        return job

    def check_servable(self, job: Job) -> None:
        """Raise what is known at once about a job that nobody can take."""
        router = self.queue.router
        able = [w for model in job.quote.models for w in self.registry.online(model) if router.declares(w, job)]
        if not able:
            raise Refusal(404, "no_worker_supports_features", None, "No worker declares what the request needs.")
        if not any(router.holds(worker, job) for worker in able):
            raise Refusal(400, "no_worker_supports_limit", "horde.max_context_length", "No worker has that context.")
        if job.chat.options["availability_mode"] == "fail_fast" and not self.queue.eligible(job):
            raise no_worker("queue_unavailable", "horde.availability_mode")
