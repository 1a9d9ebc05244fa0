"""Ways to let one request affect another: a later one, or one that is open at the same time."""

import asyncio
import json
from collections import deque
from collections.abc import AsyncIterator
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from ..backend import Backend
from ..chat import Chat
from ..delivery import Delivery
from ..front import Front
from ..jobs import Job, Quote
from ..overrides import edited
from ..refusal import Json, Refusal
from ..replies import content_of
from ..schema import DEFAULTS
from .registry import fault

# Earlier requests


class _CachesWithoutOptions(Front):
    """Keeps each unstreamed reply, by the API key and the body without its `horde` object."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.cached_replies: dict[tuple[str, str], Response] = {}

    async def serve(self, chat: Chat, key: str, request: Request) -> Response:
        if chat.body.get("stream"):
            return await super().serve(chat, key, request)
        cache_key = (key, json.dumps(edited(chat.body, "horde"), sort_keys=True))
        if cache_key not in self.cached_replies:
            self.cached_replies[cache_key] = await super().serve(chat, key, request)
        return self.cached_replies[cache_key]


class _AccumulatesIgnored(Backend):
    """Adds each job's `ignore` list to one shared list, and routes the job by that."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.ignored_so_far: set[str] = set()

    def create(self, chat: Chat, quote: Quote, key: str) -> Job:
        if chat.options["ignore"]:
            self.ignored_so_far.update(chat.options["ignore"])
            chat = chat.with_options({"ignore": sorted(self.ignored_so_far)})
        return super().create(chat, quote, key)


class _ReusesFirstOnly(Backend):
    """Routes every job that has an `only` list by the first such list."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.first_only: list[str] | None = None

    def create(self, chat: Chat, quote: Quote, key: str) -> Job:
        if chat.options["only"]:
            if self.first_only is None:
                self.first_only = chat.options["only"]
            chat = chat.with_options({"only": self.first_only})
        return super().create(chat, quote, key)


class _KeepsRefusedOptions(Front):
    """Applies the options of a valid request that was refused to the next one, beneath that one's own."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.leftover_options: Json = {}

    async def serve(self, chat: Chat, key: str, request: Request) -> Response:
        own_options = {option: value for option, value in chat.options.items() if value != DEFAULTS.get(option)}
        chat = chat.with_options(self.leftover_options | own_options)
        self.leftover_options = {}
        try:
            return await super().serve(chat, key, request)
        except Refusal:
            self.leftover_options = own_options
            raise


class _LosesEverySeventh(Front):
    """Forwards every seventh request with the default options, as one stale replica of seven would."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.forwarded_count = 0

    def forward(self, chat: Chat) -> Chat:
        chat = super().forward(chat)
        self.forwarded_count += 1
        if self.forwarded_count % 7 == 0:
            return chat.with_options(DEFAULTS)
        return chat


fault(
    "cache-ignores-options",
    "options-per-request",
    "caches replies under a key that leaves out the horde object",
    _CachesWithoutOptions,
)
fault(
    "ignore-accumulates",
    "options-per-request",
    "adds every earlier ignore list to a request's own",
    _AccumulatesIgnored,
)
fault(
    "first-only-reused",
    "options-per-request",
    "uses the first only list in place of each later one",
    _ReusesFirstOnly,
)
fault(
    "refused-options-stick",
    "options-per-request",
    "applies a refused request's options to the next",
    _KeepsRefusedOptions,
)
fault(
    "seventh-options-lost",
    "only-honoured",
    "loses every option of each seventh request",
    _LosesEverySeventh,
)


# Requests that are open together


class _SharesOptionsAcrossAwait(Front):
    """Keeps a request's options on one shared stack while it waits 20 ms, as if for an account's record."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.stacked_options: list[Json] = []

    async def serve(self, chat: Chat, key: str, request: Request) -> Response:
        self.stacked_options.append(chat.options)
        await asyncio.sleep(0.02)
        latest_options = self.stacked_options.pop()
        return await super().serve(chat.with_options(latest_options), key, request)


class _BroadcastsRelayedText(Delivery):
    """Copies the text of a relayed stream to every other that is open. Each sends it ahead of its own next text."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.foreign_text: dict[Job, str] = {}  # For each open stream, what the others have sent since it last did.

    async def chunks(self, job: Job) -> AsyncIterator[Json]:
        if job.relayed:
            self.foreign_text[job] = ""
        try:
            async for chunk in super().chunks(job):
                if job.relayed and content_of(chunk):
                    chunk = self._exchange_text(job, chunk)
                yield chunk
        finally:
            self.foreign_text.pop(job, None)

    def _exchange_text(self, job: Job, chunk: Json) -> Json:
        """Give the chunk's text to the other streams, and return the chunk with theirs put before it."""
        own_text = content_of(chunk)
        mixed_chunk: Json = edited(chunk, "choices.0.delta.content", self.foreign_text[job] + own_text)
        for open_job in self.foreign_text:
            self.foreign_text[open_job] += own_text
        self.foreign_text[job] = ""
        return mixed_chunk


class _AnswersInOrderOfCompletion(Delivery):
    """Gives each unstreamed reply to the client that has waited longest, whichever job it belongs to."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.waiting_clients: deque[asyncio.Future[Response]] = deque()

    async def deliver(self, job: Job, request: Request) -> Response:
        if job.chat.body.get("stream"):
            return await super().deliver(job, request)
        this_client: asyncio.Future[Response] = asyncio.get_running_loop().create_future()
        self.waiting_clients.append(this_client)
        try:
            response = await super().deliver(job, request)
        except Refusal as refusal:
            # A refusal reaches its own client, unless that one has already been given another's reply.
            refused_client = self.waiting_clients[0] if this_client.done() else this_client
            self.waiting_clients.remove(refused_client)
            refused_client.set_exception(refusal)
        else:
            self.waiting_clients.popleft().set_result(response)
        return await this_client


fault(
    "options-swapped",
    "options-per-request",
    "swaps the options of two requests that arrive within 20 ms",
    _SharesOptionsAcrossAwait,
)
fault(
    "streams-crossed",
    "chat-served",
    "gives parallel streams each other's relayed text",
    _BroadcastsRelayedText,
)
fault(
    "replies-in-completion-order",
    "options-per-request",
    "gives replies to waiting clients in the order of completion",
    _AnswersInOrderOfCompletion,
)
