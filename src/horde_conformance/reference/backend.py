"""Admission, behind both routes: the backend checks a request, quotes it and queues it."""

import asyncio
import base64
import re
import struct

from .chat import Chat, images
from .context import Fit, Fitter
from .jobs import Job, Quote
from .limits import Limits
from .queue import Queue
from .refusal import Json, Refusal, bad_request, conflict, from_backend, no_worker
from .simulated import Simulator
from .workers import Worker

MIN_CONTEXT = 80
MAX_CONTEXT = 1_048_576
MAX_PIXELS = 3072**2

_QUANTISATION = re.compile(r"-I?Q\d\w*(-.*)?$")


def _without_quantisation(model: str) -> str:
    """Return a model id without a suffix such as `-Q4_K_M`."""
    return _QUANTISATION.sub("", model)


def price_in_kudos(fit: Fit, model: str) -> int:
    """Return a price that grows with the reply's length and the context, and differs between models. It is never 1."""
    return 2 + fit.max_length // 16 + fit.context // 2048 + len(model) // 6


def _png_size(data_url: str) -> tuple[int, int]:
    """Return the width and height in a PNG's header, and refuse any other data."""
    unreadable = from_backend(400, "SourceImageUnreadable", "The image cannot be read.")
    # The header is a signature of 8 bytes, 8 bytes to skip, the width and the height: 32 characters of base64.
    encoded_header = data_url.partition(",")[2][:32]
    try:
        signature, width, height = struct.unpack(">8s8xII", base64.b64decode(encoded_header))
    except (ValueError, struct.error):
        raise unreadable from None
    if not signature.startswith(b"\x89PNG"):
        raise unreadable
    return width, height


class Backend:
    """Admits or refuses a well-formed request, by its key, its cost and the workers that are online."""

    def __init__(self, limits: Limits, fitter: Fitter, queue: Queue, simulator: Simulator) -> None:
        self.limits = limits
        self.fitter = fitter
        self.queue = queue
        self.registry = queue.registry
        self.simulator = simulator

    def quote(self, chat: Chat, key: str | None) -> Quote:
        """Return the request's models, context and cost, or raise the first refusal that applies."""
        self.limits.count("chat")
        self.registry.check_key(key)
        # `chat.tools` is empty if `tool_choice` names a function that the body's tools lack.
        chosen_tool_missing = chat.must_call and chat.body.get("tools") and not chat.tools
        if chosen_tool_missing:
            raise conflict(None, "tool_choice names no offered function.")
        self.check_workers(chat)
        models = self.models(chat)
        fit = self.fit(chat, models)
        quote = Quote(models, fit, max(price_in_kudos(fit, model) for model in models))
        self.check_images(chat)
        self.check_cost(chat, quote)
        return quote

    def check_workers(self, chat: Chat) -> None:
        """Refuse a request that lists an unknown worker id."""
        for worker_id in chat.listed_workers:
            self.registry.find("id", worker_id)  # Refuses an id that it does not find.

    def models(self, chat: Chat) -> list[str]:
        """Return the requested models that have a worker online. Refuse if one is unknown, or if none has a worker.

        A model is known if any worker has registered it, in any quantisation, even if that worker is not online.
        """
        names = [self.resolve(name) for name in chat.models]
        known = {_without_quantisation(worker.model) for worker in self.registry.workers}
        for index, name in enumerate(names):
            if _without_quantisation(name) not in known:
                param = f"models[{index}]" if "models" in chat.body else None
                raise from_backend(404, "UnknownChatModel", "No such model.", param)
        served = [name for name in names if self.registry.online(name)]
        if not served:
            raise no_worker()
        return served

    def resolve(self, name: str) -> str:
        """Return the model that a requested id stands for. Ids match exactly, unless a fault overrides this."""
        return name

    def fit(self, chat: Chat, models: list[str]) -> Fit:
        """Fit the messages into the limits of the most capable workers of these models."""
        requested_context = chat.options["max_context_length"]
        if requested_context and not MIN_CONTEXT <= requested_context <= MAX_CONTEXT:
            raise bad_request("horde.max_context_length", f"A context has {MIN_CONTEXT} to {MAX_CONTEXT} tokens.")
        workers = self._online_workers(models)
        largest_context = max(worker.context for worker in workers)
        longest_reply = max(worker.max_length for worker in workers)
        return self.fitter.fit(chat, largest_context, longest_reply)

    def _online_workers(self, models: list[str]) -> list[Worker]:
        return [worker for worker in self.registry.online() if worker.model in models]

    def check_cost(self, chat: Chat, quote: Quote) -> None:
        cap = chat.options["max_kudos"]
        if cap and quote.kudos > cap:
            metadata = {"rc": "ChatKudosCapExceeded", "kudos_estimate": quote.kudos, "max_kudos": cap}
            raise Refusal(400, "max_kudos_exceeded", "horde.max_kudos", f"It costs {quote.kudos} kudos.", metadata)

    def check_images(self, chat: Chat) -> None:
        """Refuse any image but an inline PNG of an allowed size. This deployment fetches nothing."""
        for url in images(chat.body["messages"]).values():
            if not url.startswith("data:"):
                raise from_backend(400, "SourceImageUrlRefused", "This deployment fetches no image.")
            width, height = _png_size(url)
            if width * height > MAX_PIXELS:
                raise from_backend(400, "SourceImageResolutionExceeded", "The image has too many pixels.")

    def create(self, chat: Chat, quote: Quote, key: str) -> Job:
        """Queue a job for an admitted request, and return it."""
        job = Job(chat, quote, key, self.registry.balance(key), queued_at=asyncio.get_running_loop().time())
        self.queue.add(job)
        return job

    def check_servable(self, job: Job) -> None:
        """Refuse a queued job if it is clear, without waiting, that no worker can take it."""
        gap = self.declaration_gap(job)
        if gap and gap["exceeded_limits"] == ["max_context_length"]:
            raise Refusal(400, "no_worker_supports_limit", "horde.max_context_length", "No worker has that context.")
        if gap:
            raise Refusal(404, "no_worker_supports_features", None, "No worker declares what the request needs.")
        if job.chat.options["availability_mode"] == "fail_fast" and not self.queue.eligible(job):
            raise no_worker("queue_unavailable", "horde.availability_mode")

    def declaration_gap(self, job: Job) -> Json | None:
        """Return the job's `impossible_reason` if what the workers declare rules them all out, and otherwise None."""
        router = self.queue.router
        workers = self._online_workers(job.quote.models)
        with_features = [worker for worker in workers if router.declares(worker, job)]
        if not workers or any(router.holds(worker, job) for worker in with_features):
            return None
        if with_features:
            return {"kind": "declaration_gap", "missing_declarations": [], "exceeded_limits": ["max_context_length"]}
        missing = {feature for worker in workers for feature in router.features(job) - worker.features}
        exceeded = [] if missing else ["tools_max_temperature"]
        return {"kind": "declaration_gap", "missing_declarations": sorted(missing), "exceeded_limits": exceeded}
