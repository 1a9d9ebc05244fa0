"""Stops: additions that make a front halt after validation and before a job."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from ..cases.models import Json
from .codes import BACKEND_CODES, CAP_CODE, UNKNOWN_MODEL_CODE, UNKNOWN_WORKER_CODE
from .reply import Reply
from .target import UNKNOWN_WORKER


@dataclass(frozen=True)
class Stop:
    code: str  # Upstream's answer to it.
    add: Callable[[Json], Json | None]  # None where it would overwrite what the request is about.
    by_model: bool = False  # A front may well look at the model before it validates.


def _suffix(suffix: str) -> Callable[[Json], Json | None]:
    return lambda body: body | {"model": body["model"] + suffix} if isinstance(body.get("model"), str) else None


def _cap(body: Json) -> Json | None:
    horde = body.get("horde", {})
    return body | {"horde": horde | {"max_kudos": 1}} if isinstance(horde, dict) and "max_kudos" not in horde else None


def _stranger(body: Json) -> Json | None:
    if not isinstance(horde := body.get("horde", {}), dict):
        return None
    for key in ("only", "ignore"):
        if isinstance(horde.get(key), list) and horde[key]:
            return body | {"horde": horde | {key: [UNKNOWN_WORKER, *horde[key]]}}
    return None if {"only", "ignore"} & horde.keys() else body | {"horde": horde | {"only": [UNKNOWN_WORKER]}}


COLON = Stop("model_not_found", _suffix(":stop"), by_model=True)
CAP = Stop(CAP_CODE, _cap)
STRANGER = Stop(UNKNOWN_WORKER_CODE, _stranger)
ABSENT_MODEL = Stop(UNKNOWN_MODEL_CODE, _suffix("-absent"), by_model=True)


@dataclass(frozen=True)
class ProvenStop:
    """A stop, and the answer by which this front shows it."""

    stop: Stop
    answer: Reply
    by_wording: bool = False  # The front gives validation errors the same status, code and param.

    @property
    def reaches_backend(self) -> bool:
        return self.stop is not COLON or self.answer.code in BACKEND_CODES

    def halted(self, reply: Reply) -> bool:
        if reply.code == self.stop.code or (self.stop.by_model and reply.code == UNKNOWN_MODEL_CODE):
            return True
        return same_answer(reply, self.answer) if self.by_wording else _signature(reply) == _signature(self.answer)

    def resembles(self, reply: Reply) -> bool:
        """Whether only its wording tells `reply` from this stop's answer."""
        return self.answer.code != self.stop.code and self.halted(reply) and not same_answer(reply, self.answer)


def same_answer(reply: Reply, other: Reply) -> bool:
    return _signature(reply) == _signature(other) and _wording(reply) == _wording(other)


def _signature(reply: Reply) -> tuple[object, ...]:
    return reply.status, reply.detail("code"), reply.detail("param")


def _wording(reply: Reply) -> str:
    """The message, without the model, ids and amounts that vary between requests."""
    model = str((reply.request.body or {}).get("model"))
    words = str(reply.detail("message") or reply.text).replace(model, "").split()
    return " ".join(word for word in words if not re.search(r"\d", word))
