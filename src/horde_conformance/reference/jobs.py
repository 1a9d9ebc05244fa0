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
    models: list[str]  # Those of the request that have a worker.
    fit: Fit
    kudos: int


@dataclass(eq=False)
class Job:
    chat: Chat
    quote: Quote
    key: str
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    worker: Worker | None = None
    progress: list[Json] = field(default_factory=list)
    faults: int = 0
    reply: Json | None = None  # What the worker submitted.
    error: Refusal | None = None
    cancelled: bool = False
    changed: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def waiting(self) -> bool:
        return not (self.worker or self.error or self.cancelled)

    @property
    def relayed(self) -> bool:
        """Whether the client gets the text as the worker posts it."""
        return bool(self.chat.body.get("stream")) and not (self.chat.tools or self.chat.format)
