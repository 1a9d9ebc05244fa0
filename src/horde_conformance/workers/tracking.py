"""Keeps track of the requests that we send, and works out which of them a job belongs to."""

import asyncio
import time
from dataclasses import dataclass, field
from enum import Enum, auto

from ..contract.bodies import Json, horde_of
from ..contract.calls import Call, PollPlan
from ..judge.body import parse_json
from .tokens import add_token, messages_in, new_token, time_of, tokens_in

_OLDEST_LEFTOVER = 24 * 3600  # Seconds.
_CLOCK_DIFFERENCE = 300  # Seconds by which another machine's clock may be ahead of ours.
_LONG_EXCERPT = 100  # Characters. A stranger's prompt does not match so long a piece of ours by chance.


@dataclass(eq=False)
class TrackedRequest:
    """One try of a request. This is what the workers need in order to act; the evidence is in the history."""

    original: Call
    call: Call  # With the token.
    token: str
    replaced_text: str  # The text that the token stands in place of.
    plan: PollPlan
    is_open: bool = True
    was_served: bool = False
    hand_outs: int = 0
    first_handed_out_at: float | None = None
    let_go_at: float | None = None  # When a worker last answered its job, or gave it back.
    follows_script: bool = True  # If not, its worker just greets.
    client_has_left: asyncio.Event = field(default_factory=asyncio.Event)


class Foreign(Enum):
    """Whose job it is, if it is not this run's."""

    EARLIER_RUN = auto()
    ANOTHER_RUN = auto()  # One that is going on now.
    STRANGER = auto()


class RequestTracker:
    def __init__(self) -> None:
        self._started = time.time()
        self._by_token: dict[str, TrackedRequest] = {}  # The latest request with each token.
        self._by_call: dict[Call, TrackedRequest] = {}  # The latest try of each call.

    def track(self, call: Call, plan: PollPlan) -> TrackedRequest:
        earlier_token = self._token_of_prompt(call) if plan.same_prompt else self._token_of_repeat(call)
        token = earlier_token or new_token()
        with_token, replaced_text = add_token(call, token)
        request = TrackedRequest(call, with_token, token, replaced_text, plan)
        self._by_token.pop(token, None)  # The latest request comes last.
        self._by_token[token] = request
        self._by_call[call] = request
        return request

    def owner_of(self, job: Json) -> TrackedRequest | Foreign:
        """Return the request that the job was made from, or whose job it is if it is not ours."""
        if job.get("chat") is not True:
            return Foreign.STRANGER
        payload = job.get("payload")
        tokens = tokens_in(payload)
        for token in tokens:
            if token in self._by_token:
                return self._by_token[token]
        for token in tokens:
            if self._started - _OLDEST_LEFTOVER < time_of(token) < self._started:
                return Foreign.EARLIER_RUN
            if self._started <= time_of(token) < time.time() + _CLOCK_DIFFERENCE:
                return Foreign.ANOTHER_RUN
        return self._request_with_messages_of(payload) or Foreign.STRANGER

    def _token_of_prompt(self, call: Call) -> str | None:
        """Return the token of the last request to this endpoint with the same messages."""
        for earlier in reversed(self._by_token.values()):
            has_same_messages = messages_in(earlier.original.body) == messages_in(call.body)
            if has_same_messages and earlier.original.endpoint is call.endpoint:
                return earlier.token
        return None

    def _token_of_repeat(self, call: Call) -> str | None:
        """Return the token of an equal, earlier call if this one must be the same to the byte.

        Two kinds of call keep their token, even across cases: a replay of an operation key, and a repeat of a served
        request, which shows up a front that answers from a cache. Any other try gets a new token, so that a late job
        is put down to the try that made it.
        """
        earlier = self._by_call.get(call)
        if earlier is None or earlier.is_open:
            return None
        is_replay = "operation_key" in horde_of(_body_of(call))
        repeats_served_request = earlier.was_served and not call.endpoint.is_backend
        return earlier.token if is_replay or repeats_served_request else None

    def _request_with_messages_of(self, payload: object) -> TrackedRequest | None:
        """Find a job's request without its token: the request had no text, or the front has cut the token off."""
        if not isinstance(payload, dict) or not isinstance(payload.get("messages", []), list):
            return None
        handed = messages_in(payload)
        candidates = [request for request in self._by_token.values() if _could_have_sent(request, handed)]
        return max(candidates, key=lambda request: _likelihood(request, payload), default=None)


def _could_have_sent(request: TrackedRequest, handed: list[Json]) -> bool:
    if not handed:
        return request.is_open
    sent = messages_in(_body_of(request.call))
    return all(_came_from(message.get("content"), sent, request) for message in handed)


def _came_from(content: object, sent: list[Json], request: TrackedRequest) -> bool:
    """Return whether `content` is one of the sent messages: whole, a long piece of it, or with its token cut."""
    originals = [message.get("content") for message in sent]
    if content in originals:
        return True
    if not isinstance(content, str):
        return False
    texts = [text for text in originals if isinstance(text, str)]
    if len(content) >= _LONG_EXCERPT:
        return any(content in text for text in texts)
    return request.is_open and any(_only_token_is_cut(content, text, request.token) for text in texts)


def _only_token_is_cut(content: str, sent_text: str, token: str) -> bool:
    return sent_text.startswith(content) and content.startswith(sent_text.removesuffix(token))


def _likelihood(request: TrackedRequest, payload: Json) -> tuple[bool, ...]:
    """Rank the requests that have a job's messages. Each condition outweighs those after it."""
    body = _body_of(request.call)
    return (
        body.get("messages", []) == payload.get("messages", []),
        request.plan.expects_job,
        request.hand_outs == 0,
        request.is_open,
        bool(body.get("tools")) == bool(payload.get("tools")),
        bool(body.get("stream")) == bool(payload.get("stream_progress")),
    )


def _body_of(call: Call) -> Json:
    body = call.body if call.body is not None else parse_json(call.text or "")
    return body if isinstance(body, dict) else {}
