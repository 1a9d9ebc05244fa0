"""A call to an endpoint: what we ask for, before the run's URLs and credentials are added."""

import json
import re
from dataclasses import dataclass, field, replace
from typing import Literal, Self

from ..support.text import encodable
from .bodies import Json
from .endpoints import Endpoint
from .messages import USUAL_FRAMING, Framing

Spelling = Literal["compact", "indented", "escaped", "bom"]


def spell(body: Json, spelling: Spelling | None) -> str:
    """Return `body` as JSON. Every spelling means the same, except to a front that searches the text."""
    if spelling == "compact":
        return encodable(json.dumps(body, separators=(",", ":"), ensure_ascii=False))
    if spelling == "indented":
        return json.dumps(body, indent=2) + "\n"
    if spelling == "escaped":
        return _with_escaped_keys(body)
    if spelling == "bom":
        return "\N{BYTE ORDER MARK}" + json.dumps(body)
    return json.dumps(body)


def _with_escaped_keys(mapping: Json) -> str:
    """Write the keys of a request and of its `horde` in reverse order, each with its first letter as an escape."""
    members = []
    for key, value in reversed(mapping.items()):
        name = re.sub(r'^"([a-z])', lambda letter: f'"\\u{ord(letter[1]):04x}', json.dumps(key))
        text = _with_escaped_keys(value) if key == "horde" and isinstance(value, dict) else json.dumps(value)
        members.append(f"{name} : {text}")
    return "{ " + " , ".join(members) + " }"


@dataclass(frozen=True, slots=True)
class Header:
    """A request header, as it is sent and as reports show it."""

    name: str
    value: str = field(repr=False)
    variable: str | None = None  # If the value has a secret: the variable that reports show in its place.
    form: str = "{}"  # A template for the header's text, such as "Bearer {}".

    @property
    def sent(self) -> str:
        return self.form.format(self.value)

    @property
    def shown(self) -> str:
        return self.form.format(f"${self.variable}") if self.variable else self.sent


@dataclass(frozen=True, slots=True)
class Call:
    """A request to one endpoint. Calls that would send the same bytes are equal."""

    endpoint: Endpoint
    method: str
    path: str
    text: str | None = None
    body: Json | None = field(default=None, compare=False)  # None for a raw body.
    headers: tuple[Header, ...] = ()
    key: str | None = field(default=None, repr=False)  # An API key in place of the run's.
    key_variable: str | None = None
    framing: Framing = USUAL_FRAMING
    spelling: Spelling | None = None
    is_guarded: bool = field(default=False, compare=False)  # Whether its body has a job guard that is known to work.

    @classmethod
    def chat(cls, endpoint: Endpoint, body: Json) -> Self:
        return cls(endpoint, "POST", endpoint.chat_path, json.dumps(body), body)

    def with_body(self, body: Json) -> Self:
        return replace(self, text=spell(body, self.spelling), body=body)

    def on_connection(self, *, is_new: bool) -> Self:
        return replace(self, framing=replace(self.framing, new_connection=is_new))

    @property
    def is_chat(self) -> bool:
        return self.method == "POST" and self.endpoint.is_chat_path(self.path)

    @property
    def may_create_job(self) -> bool:
        return self.endpoint.creates_jobs and self.method in ("POST", "PUT", "PATCH")


@dataclass(frozen=True, slots=True)
class PollPlan:
    """What our own workers are to do while a call is open. With volunteers it has no effect."""

    expects_job: bool = False  # A conforming front queues the call.
    first: tuple[str, ...] = ()  # The ids of the workers that are offered the job before any other.
    first_are_preferred: bool = False  # True: one of them should get the job. False: the request excludes them all.
    excludes_everyone: bool = False  # No worker may get the job.
    scripts: str = "[]"  # What the worker answers on each try. It is JSON, so that a plan can be a key.
    gives_job_back: bool = False  # On some try, the worker faults the job.
    abandon: str | None = None  # Hang up once the job is "queued", or once it is "taken".
    same_prompt: bool = False  # It gets the token of the last request that had its messages.
    counts_jobs: bool = False  # The case checks `jobs`, so the workers poll after the answer too.
    checks_posts: bool = False  # The case checks `progress` or `submits`.

    @property
    def needs_poll_lock(self) -> bool:
        """Whether polls for other requests could take this one's job, or keep the workers from polling for it."""
        return bool(self.first or self.abandon or self.excludes_everyone)


NO_PLAN = PollPlan()
