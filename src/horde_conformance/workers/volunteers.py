"""The deployment's own volunteers. All that we know of them comes from the backend's list of workers."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ..contract.bodies import Json
from ..contract.calls import Call
from ..contract.chat import mappings_in
from ..contract.endpoints import NATIVE
from ..contract.options import default_options
from ..contract.paths import MISSING, value_at, values_at
from ..front.client import Client
from ..front.limits import Purpose
from ..front.models import Cards
from ..judge.answer import Answer, Outcome
from ..judge.exceptions import Inconclusive, NotApplicable, Skip
from .pool import Models, WorkerPool
from .snapshot import PoolSnapshot, listed_speed

_VALIDATED_AGENT = re.compile(
    r"(AI Horde Worker(~aphrodite~(oai|kai))?|KoboldCppEmbedWorker|TabbyAPI):\d+(\.\d+)*:", re.ASCII
)
# The bar for a slow worker is 3 to 5 tokens a second, by a model size that we cannot see. Listed speeds are rounded.
_SURELY_SLOW = 2.5
_SURELY_FAST = 5.5


class Volunteers(WorkerPool):
    comes_and_goes = True

    def __init__(self, client: Client) -> None:
        super().__init__()
        self._client = client
        self._model = ""
        self._snapshot: PoolSnapshot | None = None
        self._why_unknown = Inconclusive("needs --native-url")
        self._registered_models: set[str] = set()

    async def start(self, cards: Cards) -> Models:
        """Test the model that the user named, or else the best served one whose id has no colon."""
        listing = await self._read_listing() if self._client.settings.native_url else None
        servable = [name for name in cards if ":" not in name]
        best_served = max(servable, key=lambda name: _count_workers(listing or [], name), default=None)
        tested = self._client.settings.model or best_served
        self._model = tested or "the front"
        if listing is not None:
            self._take_snapshot(listing)
        return Models(tested, [name for name in cards if name != tested], cards)

    @property
    def is_known(self) -> bool:
        return self._snapshot is not None

    @property
    def snapshot(self) -> PoolSnapshot:
        if self._snapshot is None:
            raise Inconclusive(self._why_unknown.reason, self._why_unknown.answer)
        return self._snapshot

    @property
    def registered_models(self) -> set[str]:
        return self._registered_models

    def skip_for_missing_model(self, model: str) -> Skip:
        return NotApplicable(f"the front lists no {model}")

    async def refresh(self) -> None:
        listing = await self._read_listing()
        if listing is not None:
            self._take_snapshot(listing)

    async def _read_listing(self) -> list[Any] | None:
        """Return the backend's list of workers. Without one, return None at first, and later raise Inconclusive."""
        answer = await self._client.send(Call(NATIVE, "GET", "/v2/workers?type=text"), Purpose.FRONT)
        listing = answer.document.get("reply")
        if answer.outcome is Outcome.SERVED and isinstance(listing, list):
            return listing
        problem = answer.problem or answer.summary
        if self.is_known:
            raise Inconclusive(f"the worker list could not be read again: {problem}", answer)
        self._why_unknown = Inconclusive(f"--native-url gives no worker list: {problem}", answer)
        return None

    async def identify_worker(self, answer: Answer) -> Answer:
        """A volunteer is known only by its id, in any field of the reply or in a header."""
        if answer.outcome is not Outcome.SERVED or not self.is_known:
            return answer
        upstreams_id = value_at(answer.document, "reply.x_horde.worker_id")
        if isinstance(upstreams_id, str) and upstreams_id not in self.snapshot.workers:
            await self.refresh()  # It may have just joined.
        texts = {*_fields_in(answer.document.get("reply")), *answer.transcript.response_headers.values()}
        named = texts & self.snapshot.workers.keys()
        if len(named) != 1:
            return answer
        return replace(answer, document=answer.document | {"worker": self.snapshot.workers[named.pop()]})

    def _take_snapshot(self, listing: list[Any]) -> None:
        workers = [facts(entry, self._model) for entry in listing if _takes_chat_jobs(entry)]
        self._snapshot = PoolSnapshot(sorted(workers, key=lambda worker: worker["id"]), self._model)
        self._registered_models = set()
        for models in values_at(listing, "*.models"):
            self._registered_models.update(_names(models))


def facts(entry: Json, model: str) -> Json:
    """Return a worker's entry in the list, with what upstream's filters make of it. None means unknown."""
    serves_model = _serves(entry, model)
    context = value_at(entry, "chat.limits.max_context_length")
    features = _names(value_at(entry, "chat.features"))
    agent = entry.get("bridge_agent")
    return entry | {
        "serves_model": serves_model,
        "eligible": serves_model and _takes_default_request(entry, features),
        "validated": bool(_VALIDATED_AGENT.match(agent)) if isinstance(agent, str) else None,
        "slow": _is_slow(listed_speed(entry)),
        "features": features,
        "max_context_length": entry.get("max_context_length") if context is MISSING else context,
    }


def _serves(entry: Json, model: str) -> bool:
    declared_model = value_at(entry, "chat.model_id")
    return model in _names(entry.get("models")) if declared_model is MISSING else bool(declared_model == model)


def _count_workers(listing: list[Any], model: str) -> int:
    return sum(1 for entry in listing if _takes_chat_jobs(entry) and _serves(entry, model))


def _fields_in(value: object) -> Iterator[str]:
    """Yield the text of each field, at any depth. A list of texts is left out, since it may repeat `only`."""
    if isinstance(value, str):
        yield value
    for item in value.values() if isinstance(value, dict) else mappings_in(value):
        yield from _fields_in(item)


def _takes_chat_jobs(entry: object) -> bool:
    if not (isinstance(entry, dict) and isinstance(entry.get("id"), str)):
        return False
    return not entry.get("maintenance_mode") and entry.get("accepts_chat_jobs") is not False


def _takes_default_request(entry: Json, features: list[str]) -> bool:
    """Return whether the worker takes a request without options, unless it is paused, which the list does not show."""
    context = value_at(entry, "chat.limits.max_context_length")
    if isinstance(context, int) and context < default_options()["max_context_length"]:
        return False
    return entry.get("nsfw") is not False and "prompt_overflow_refused" in features


def _names(value: object) -> list[str]:
    """Read a list of names, or a mapping of names to flags."""
    if isinstance(value, dict):
        return [name for name, is_set in value.items() if is_set]
    if isinstance(value, list):
        return [name for name in value if isinstance(name, str)]
    return []


def _is_slow(speed: float | None) -> bool | None:
    """Return None if the speed is unknown, or too near the bar to tell."""
    if speed is None or _SURELY_SLOW <= speed <= _SURELY_FAST:
        return None
    return speed < _SURELY_SLOW
