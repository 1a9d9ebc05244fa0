"""The record of a run: what was sent, answered, polled, handed out and submitted, in the order that it happened.

Events are only ever appended. Nothing here decides anything; the functions in `judge` read the events afterwards.

A request is known by its token. Each try has a token of its own, except that a request which deliberately repeats an
earlier one shares that one's token (see `workers.tracking`).
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeVar

from ..contract.bodies import Json
from ..contract.endpoints import Endpoint
from .answer import Answer, JobCreated, Outcome


@dataclass(frozen=True, slots=True)
class RequestSent:
    """A request that could become a job was sent."""

    token: str


@dataclass(frozen=True, slots=True)
class Answered:
    """The request is over for the client: it was answered, or we hung up, or the connection was lost.

    A poll that was under way at that moment comes before this event.
    """

    token: str
    endpoint: Endpoint
    outcome: Outcome
    job_created: JobCreated  # As far as the answer tells.
    status: int | None = None
    meaning: str | None = None
    sent_at: float = 0
    answered_at: float = 0
    # An answer can be large, so it is kept only if it may yet be the evidence of a failure.
    answer: Answer | None = None


@dataclass(frozen=True, slots=True)
class Queued:
    """The backend has said that the request's job is in the queue."""

    token: str


@dataclass(frozen=True, slots=True)
class MarkerQueued:
    """A marker job, which only one worker may take, joined the queue while the request was open."""

    token: str
    marker_token: str
    worker_id: str


@dataclass(frozen=True, slots=True)
class MarkerFailed:
    """No marker job can show when the request joined the queue."""

    token: str
    reason: str


@dataclass(frozen=True, slots=True)
class HeldBack:
    """The answer came while we had kept the eligible workers from polling for several seconds."""

    token: str


@dataclass(frozen=True, slots=True)
class HandedOut:
    """One of our workers polled, and got the request's job."""

    token: str
    worker: Json  # What was true of the worker at that moment.
    payload: Json
    payload_without_token: Json


@dataclass(frozen=True, slots=True)
class ProgressPosted:
    """The worker posted a piece of its reply."""

    token: str
    reply: Json | None  # The backend's answer; None if there was none.
    was_repeated: bool = False  # An earlier post got no answer, and may have taken effect.


@dataclass(frozen=True, slots=True)
class Submitted:
    """The worker submitted its reply."""

    token: str
    status: int | None
    code: str | None = None
    was_repeated: bool = False  # An earlier submit got no answer, and may have taken effect.
    message: Json | None = None

    @property
    def was_accepted(self) -> bool:
        return self.status is not None and self.status < 300

    @property
    def was_lost(self) -> bool:
        """Whether it drew a 5xx or no answer, so that nobody knows if it took effect."""
        return self.status is None or self.status >= 500


@dataclass(frozen=True, slots=True)
class Faulted:
    """The worker gave the job back, so the backend may hand it out again."""

    token: str


@dataclass(frozen=True, slots=True)
class MessageRefused:
    """The backend turned down a progress post, a reply or a fault of the worker that held the job."""

    token: str
    summary: str


@dataclass(frozen=True, slots=True)
class HungUp:
    """We closed the request's connection, as its case asks."""

    token: str


@dataclass(frozen=True, slots=True)
class PolledEmpty:
    """One of our workers polled, and got no job."""

    worker_id: str
    worker_name: str


@dataclass(frozen=True, slots=True)
class PollRefused:
    """A poll was turned down with a 3xx or a 4xx, so it surely took no job."""

    worker_name: str


@dataclass(frozen=True, slots=True)
class PollLost:
    """A poll got no usable answer. It may have taken any job that was in the queue."""

    worker_name: str


@dataclass(frozen=True, slots=True)
class ForeignJob:
    """One of our workers polled, and got a job that this run did not send. Its content is not recorded."""

    worker_name: str
    is_leftover: bool  # An earlier run of ours left it in the queue.


RequestEvent = (
    RequestSent
    | Answered
    | Queued
    | MarkerQueued
    | MarkerFailed
    | HeldBack
    | HandedOut
    | ProgressPosted
    | Submitted
    | Faulted
    | MessageRefused
    | HungUp
)
Event = RequestEvent | PolledEmpty | PollRefused | PollLost | ForeignJob

E = TypeVar("E", bound=Event)


class History:
    """An append-only list of events, with indexes by token and by kind."""

    def __init__(self, events: Iterable[Event] = ()) -> None:
        self._events: list[Event] = []
        self._by_token: dict[str, list[Event]] = defaultdict(list)
        self._by_kind: dict[type, list[Event]] = defaultdict(list)
        for event in events:
            self.append(event)

    def __len__(self) -> int:
        return len(self._events)

    def append(self, event: Event) -> None:
        self._events.append(event)
        self._by_kind[type(event)].append(event)
        if isinstance(event, RequestEvent):
            self._by_token[event.token].append(event)

    def since(self, position: int) -> list[Event]:
        """Return the events that were appended after the history had this length."""
        return self._events[position:]

    def about(self, token: str) -> list[Event]:
        """Return the events of one request."""
        return list(self._by_token.get(token, ()))

    def all(self, kind: type[E]) -> list[E]:
        return of_kind(kind, self._by_kind[kind])


def of_kind(kind: type[E], events: Iterable[Event]) -> list[E]:
    return [event for event in events if isinstance(event, kind)]
