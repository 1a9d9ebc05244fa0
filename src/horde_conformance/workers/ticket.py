"""One request as our workers see it: how they know it, what they are to do, and what happened."""

import asyncio
import json
import re
from dataclasses import dataclass, field, replace
from typing import Any

from ..calls import Call
from ..cases.overlay import Json
from ..cases.paths import value_at
from ..net.messages import Response


@dataclass(frozen=True)
class Orders:
    """What a step asks of our workers."""

    first: tuple[str, ...] = ()  # The ids of those who poll before any other.
    wanted: bool = False  # Whether one of those should get the job. If not, they should be passed over.
    answers: str = "[]"  # The scripts, as JSON.
    abandon: str | None = None
    count_jobs: bool = False  # Whether to look for a job after the answer, too.


ANYONE = Orders()


@dataclass(eq=False)
class Ticket:
    call: Call  # With its token.
    token: str
    covered: str  # The text that the token stands in place of.
    orders: Orders
    has_turn: bool = False  # Whether nobody else may poll.
    response: Response | None = None  # Once its headers are in.
    waiting: bool = True  # Whether its job should be in the queue.
    news: asyncio.Event = field(default_factory=asyncio.Event)
    left: asyncio.Event = field(default_factory=asyncio.Event)  # Set once the client has hung up.
    jobs: list[tuple[str, Json]] = field(default_factory=list)  # Each worker's id, and the payload that it got.
    work: list[asyncio.Task[None]] = field(default_factory=list)
    passed_over: dict[str, str] = field(default_factory=dict)  # Names by id.
    progress: list[Json] = field(default_factory=list)
    submits: list[Json] = field(default_factory=list)
    log: list[str] = field(default_factory=list)

    def opened(self, response: Response) -> None:
        self.response = response

    def owns_textless(self, job: Json) -> bool:
        """A request without any text has no place for a token. A front should refuse it, but may not."""
        textless = self.token not in (self.call.text or "") and self.call.body is not None
        return textless and value_at(job, "payload.messages") == (self.call.body or {}).get("messages", [])

    def unmarked(self, value: Any) -> Any:
        """`value` as it would be without the token."""
        return json.loads(json.dumps(value).replace(self.token, json.dumps(self.covered)[1:-1]))


def mark(call: Call, token: str) -> tuple[Call, str]:
    """Put `token` where truncation leaves it: at the end of the last user message.

    In a long message it covers as much text, so that a case about sizes keeps its size. That text comes back too.
    """
    if call.body is None:
        text = re.sub(r'("(?:content|text)"\s*:\s*"(?:[^"\\]|\\.)*)"', rf'\1{token}"', call.text or "")
        return (replace(call, text=text) if call.text else call), ""
    body = json.loads(call.text or "{}")
    messages = (
        [each for each in body["messages"] if isinstance(each, dict)] if isinstance(body.get("messages"), list) else []
    )
    messages.sort(key=lambda each: each.get("role") == "user")
    for message in reversed(messages):
        parts = message["content"] if isinstance(message.get("content"), list) else []
        for holder, key in [(message, "content"), *((part, "text") for part in parts if isinstance(part, dict))]:
            if isinstance(words := holder.get(key), str):
                kept = len(words) - len(token) * (len(words) > 10 * len(token))
                holder[key] = words[:kept] + token
                return call.carrying(body), words[kept:]
    return call, ""
