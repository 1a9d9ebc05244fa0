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
    def relayed(self) -> bool:
        """Whether the client gets the text as the worker posts it. Tool calls and JSON are only sent whole."""
        if self.chat.tools or self.chat.format:
            return False
        return bool(self.chat.body.get("stream"))
