"""A job, from its quote to its reply."""

import asyncio
import uuid
from dataclasses import dataclass, field

from .chat import Chat
from .context import Fit
from .refusal import Json, Refusal
from .workers import Worker


@dataclass
class Quote:
    """What the backend settles when it admits a request."""

    models: list[str]  # Those of the request that have a worker.
    fit: Fit
    kudos: int


@dataclass(eq=False)
class Job:
    """An admitted request, and how far a worker has got with it."""

    chat: Chat
    quote: Quote
    key: str
    balance: float = 0  # The kudos of its account when it was queued.
    queued_at: float = 0
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    worker: Worker | None = None
    progress: list[Json] = field(default_factory=list)  # The deltas that the worker has posted.
    faults: int = 0  # How often a worker has given it up.
    reply: Json | None = None  # What the worker submitted.
    error: Refusal | None = None
    cancelled: bool = False
    changed: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def waiting(self) -> bool:
        """Whether the job is open to be taken by a worker."""
        return not (self.worker or self.error or self.cancelled)

    @property
    def stored_message(self) -> Json:
        """The worker's message. A strict request without parallel calls keeps only the first call."""
        assert self.reply is not None
        message: Json = {"content": None} | self.reply["message"]
        one_call_only = self.chat.strict and self.chat.body.get("parallel_tool_calls") is False
        if one_call_only and message.get("tool_calls"):
            message["tool_calls"] = message["tool_calls"][:1]
        return message

    @property
    def finish_reason(self) -> str:
        """The worker's finish reason, except that a call which `tool_choice` named ends in `stop`."""
        assert self.reply is not None
        reason: str = self.reply["finish_reason"]
        function_was_named = isinstance(self.chat.body.get("tool_choice"), dict)
        return "stop" if function_was_named and reason == "tool_calls" else reason

    @property
    def relayed(self) -> bool:
        """Whether the client gets the text as the worker posts it. Tool calls and JSON are only sent whole."""
        if self.chat.tools or self.chat.format:
            return False
        return bool(self.chat.body.get("stream"))
