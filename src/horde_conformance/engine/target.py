"""What is known about the target, and the values that cases take from it."""

import uuid
from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

from ..cases.loader import base_request
from ..cases.models import Json
from ..cases.placeholders import fill
from ..settings import Settings
from .client import Client
from .discovery import list_models, list_workers
from .findings import Unjudged, Unobservable
from .pool import Pool

UNKNOWN_WORKER = "00000000-0000-4000-8000-00000000dead"
MADE_UP_WORKERS = ["00000000-0000-4000-8000-000000000001", "00000000-0000-4000-8000-000000000002"]
_PRESETS = ("free", "nitro", "floor", "online", "extended", "trusted", "validated", "fast", "strict", "best_effort")
_SENTENCE = "One, two, red, blue. "
_MAX_TEXT = 900_000  # Characters; a deployment takes 1 MiB, and so does nginx by default.


class Target:
    def __init__(self, model: str, cards: dict[str, Json], pool: Pool | Unjudged) -> None:
        self.model = model
        self._cards = cards
        self._pool = pool
        self.base: Json = fill(base_request(), self.value)

    @classmethod
    async def discover(cls, client: Client, settings: Settings) -> Self:
        cards = await list_models(client, settings.model)
        model = settings.model or next(name for name in cards if name and ":" not in name)
        try:
            pool = await list_workers(client, model) if settings.native_url else Unjudged("needs --native-url")
        except Unjudged as problem:
            return cls(model, cards, problem)
        return cls(model, cards, pool)

    @property
    def knows_pool(self) -> bool:
        return isinstance(self._pool, Pool)

    @property
    def pool(self) -> Pool:
        if isinstance(self._pool, Unjudged):
            raise Unjudged(self._pool.reason, self._pool.reply)
        return self._pool

    def value(self, name: str) -> Any:
        """The value of `$name`."""
        return self._values[name]()

    @cached_property
    def _values(self) -> dict[str, Callable[[], Any]]:
        return {
            "model": lambda: self.model,
            "other_model": lambda: self.value("other_models")[0],
            "other_models": lambda: self._listed("no second model", lambda name: ":" not in name)[:3],
            "colon_model": lambda: self._listed(
                "no model with a colon", lambda name: ":" in name and name not in self._preset_ids()
            )[0],
            "model_recased": lambda: self._unlisted(self.model.swapcase()),
            "model_short": lambda: self._unlisted(self.model.rpartition("/")[2]),
            "preset_ids": self._preset_ids,
            "worker": lambda: self._worker_ids[0],
            "other_worker": lambda: self._worker_ids[1],
            "unknown_worker": lambda: UNKNOWN_WORKER,
            "uuid": lambda: str(uuid.uuid4()),
            "long_prompt": lambda: _SENTENCE * 31,
            "long_history": self._long_history,
            "deep_array": lambda: "[" * 20_000 + "]" * 20_000,
        }

    def _listed(self, lack: str, fits: Callable[[str], bool]) -> list[str]:
        if names := [name for name in self._cards if name and name != self.model and fits(name)]:
            return names
        raise Unobservable(f"the front lists {lack}")

    def _unlisted(self, spelling: str) -> str:
        if not spelling or spelling == self.model or spelling in self._cards:
            raise Unobservable("this spelling of the model's id is the id itself, or another listed one")
        return spelling

    def _preset_ids(self) -> list[str]:
        """Listed ids that are another listed id with a preset's suffix, and that no worker is known to use."""
        own = self.pool.models if self.knows_pool else set()
        split = {name: name.rpartition(":") for name in self._cards if name not in own}
        return [name for name, (base, _, suffix) in split.items() if base in self._cards and suffix in _PRESETS]

    @cached_property
    def _worker_ids(self) -> list[str]:
        workers = reversed(self.pool.workers) if self.knows_pool else ()
        return [*(worker["id"] for worker in workers), *MADE_UP_WORKERS]

    def _long_history(self) -> list[Json]:
        """Short turns that overflow the model's largest context, at three characters a token and at four."""
        context = self._cards.get(self.model, {}).get("context_length")
        if not isinstance(context, int) or context < 512:
            raise Unobservable("the model's card states no usable context_length")
        size = min(max(context, 2048) * 5, _MAX_TEXT)
        if size < context * 3.2:
            raise Unobservable("no request within the size limit overflows this model's context")
        length = max(200, size // 800)
        turn = (_SENTENCE * length)[:length]
        turns = [{"role": role, "content": turn} for role in ("user", "assistant")]
        return [*turns * (size // length // 2), *self.base["messages"]]
