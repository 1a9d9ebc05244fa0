"""What is known about the target, and the values that cases take from it."""

import uuid
from collections.abc import Callable
from functools import cached_property
from typing import Any

from ..calls import Call
from ..cases.fixed_values import FILLER, FIXED_VALUES
from ..cases.loader import Catalogue
from ..cases.overlay import Json
from ..cases.paths import value_at, values_at
from ..cases.values import fill
from ..endpoints import FRONT, NATIVE
from ..judge.exceptions import AbortRun, Inconclusive, Skip
from ..observation import Observation, Outcome
from .client import Client, Purpose
from .pool import Pool, from_listing, names

MADE_UP_WORKERS = ["00000000-0000-4000-8000-000000000001", "00000000-0000-4000-8000-000000000002"]
NO_MODEL = "horde-conformance/no-model"

_PRESETS = ("free", "nitro", "floor", "online", "extended", "trusted", "validated", "fast", "strict", "best_effort")
_MAX_TEXT = 900_000  # Characters; a deployment takes 1 MiB, and so does nginx by default.


async def list_models(client: Client) -> tuple[Observation, dict[str, Json]]:
    """The answer, and its model cards by id, best served first."""
    seen = await client.send(Call(FRONT, "GET", "/v1/models"), Purpose.FRONT)
    if seen.is_trouble:
        raise AbortRun(seen.problem or f"the model list cannot be read ({seen.summary})", seen)
    listed = values_at(seen.document, "reply.data.*") if seen.outcome is Outcome.SERVED else []
    cards = {card["id"]: card for card in listed if isinstance(card, dict) and isinstance(card.get("id"), str)}

    def workers(name: str) -> int:
        return number if isinstance(number := value_at(cards[name], "x_horde.workers"), int) else 0

    return seen, {name: cards[name] for name in sorted(cards, key=lambda name: (-workers(name), name)) if name}


class Target:
    def __init__(
        self, client: Client, catalogue: Catalogue, cards: dict[str, Json], models: list[str], model: str
    ) -> None:
        """Cases may send jobs to `models`. Without a `model`, only what needs none can be judged."""
        self._client = client
        self._catalogue = catalogue
        self._cards = cards
        self._models = [name for name in models if name != model]
        self._pool: Pool | Inconclusive = Inconclusive("needs --native-url")
        self._registered: set[str] = set()  # The models that listed workers name.
        self.model = model or NO_MODEL
        self.base: Json = fill(catalogue.default.request, self.value)

    @property
    def has_model(self) -> bool:
        return self.model != NO_MODEL

    @property
    def knows_pool(self) -> bool:
        return isinstance(self._pool, Pool)

    @property
    def pool(self) -> Pool:
        if isinstance(self._pool, Inconclusive):
            raise Inconclusive(self._pool.reason, self._pool.seen)
        return self._pool

    async def read_pool(self) -> None:
        if crew := self._client.crew:
            self._pool, self._registered = crew.roster.pool(), set(self._models)
            return
        seen = await self._client.send(Call(NATIVE, "GET", "/v2/workers?type=text"), Purpose.FRONT)
        if seen.outcome is Outcome.SERVED and isinstance(listing := seen.document.get("reply"), list):
            self._pool = from_listing(listing, self.model)
            self._registered = {name for models in values_at(listing, "*.models") for name in names(models)}
        elif self.knows_pool:
            raise Inconclusive(f"the worker list could not be read again: {seen.problem or seen.summary}", seen)
        else:
            self._pool = Inconclusive(f"--native-url gives no worker list: {seen.problem or seen.summary}", seen)

    def value(self, name: str) -> Any:
        """The value of `$name`."""
        return self._values[name]()

    @cached_property
    def _values(self) -> dict[str, Callable[[], Any]]:
        return {
            "model": lambda: self.model,
            "other_model": lambda: self.value("other_models")[0],
            "other_models": lambda: self._listed("no second model", lambda name: ":" not in name)[:3],
            "colon_model": lambda: self._listed("no model with a colon", lambda n: ":" in n and not self._is_preset(n))[
                0
            ],
            "model_recased": lambda: self._unlisted(self.model.swapcase()),
            "model_short": lambda: self._unlisted(self.model.rpartition("/")[2]),
            "preset_ids": lambda: list(filter(self._is_preset, self._cards)),
            "worker": lambda: self._worker_ids()[0],
            "other_worker": lambda: self._worker_ids()[1],
            "unknown_key": lambda: self._catalogue.vocabulary.stand_in("priority"),
            "uuid": lambda: str(uuid.uuid4()),
            "long_history": self._long_history,
            **FIXED_VALUES,
        }

    def is_taken(self, model: object) -> bool:
        """Whether a worker may serve this id."""
        return isinstance(model, str) and (model == self.model or model in self._cards or model in self._registered)

    def _listed(self, lack: str, fits: Callable[[str], bool]) -> list[str]:
        if found := list(filter(fits, self._models)):
            return found
        raise Skip(f"{'the account has room for' if self._client.crew else 'the front lists'} {lack}")

    def _unlisted(self, spelling: str) -> str:
        if not spelling or self.is_taken(spelling):
            raise Skip("this spelling of the model's id is the id itself, or another listed one")
        return spelling

    def _is_preset(self, name: str) -> bool:
        """Another listed id with a preset's suffix, which no worker is known to use."""
        base, _, suffix = name.rpartition(":")
        return suffix in _PRESETS and base in self._cards and name not in self._registered

    def _worker_ids(self) -> list[str]:
        return [*(reversed(self.pool.workers) if self.knows_pool else ()), *MADE_UP_WORKERS]

    def _long_history(self) -> list[Json]:
        """Short turns that overflow the model's largest context, at three characters a token and at four."""
        context = self._cards.get(self.model, {}).get("context_length")
        if not isinstance(context, int) or context < 512:
            raise Skip("the model's card states no usable context_length")
        size = min(max(context, 2048) * 5, _MAX_TEXT)
        if size < context * 3.2:
            raise Skip("no request within the size limit overflows this model's context")
        turn = FILLER * (max(200, size // 800) // len(FILLER) + 1)
        turns = [{"role": role, "content": turn} for role in ("user", "assistant")]
        return [*turns * (size // len(turn) // 2), *self.base["messages"]]
