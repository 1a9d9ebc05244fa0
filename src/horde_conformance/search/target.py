"""What is known about the front under test, and the values such as `$model` that cases take from that."""

import uuid
from collections.abc import Callable
from functools import cached_property
from typing import Any

from ..cases.limits import CaseError
from ..cases.loader import Catalogue
from ..cases.overlay import overlay
from ..cases.values import fill
from ..contract.bodies import Json, models_of, without
from ..contract.fixed_values import FILLER, FIXED_VALUES, MADE_UP_WORKER_IDS
from ..front.base_control import ValidRequests
from ..front.client import Client
from ..front.models import context_length_in, list_models
from ..front.request import Depth
from ..judge.answer import Answer, Outcome
from ..judge.exceptions import AbortRun, NotApplicable, Skip
from ..workers.pool import Models, WorkerPool

MADE_UP_MODEL = "horde-conformance/no-model"  # It stands in where the front lists none.

_PRESETS = ("free", "nitro", "floor", "online", "extended", "trusted", "validated", "fast", "strict", "best_effort")
_MAX_TEXT = 900_000  # Characters. A deployment takes 1 MiB, and so does nginx by default.


class Target:
    """The front's models and workers. Without a model, only the cases that need none can be judged."""

    def __init__(self, catalogue: Catalogue, pool: WorkerPool, models: Models) -> None:
        self.pool = pool
        self.has_model = models.tested is not None
        self.model = models.tested or MADE_UP_MODEL
        self.vocabulary = catalogue.vocabulary
        self._catalogue = catalogue
        self._cards = models.cards
        self._other_models = models.others
        self.other_models = [name for name in models.others if ":" not in name]
        self.base: Json = self.request_with({})
        self._shapes = [self.request_with(shape) for shape in catalogue.default_suite.shapes.values()]

    def value(self, name: str) -> Any:
        """Return the value of `$name`. Raise Skip if this front has none."""
        if name not in self._values:  # Such as $above_model.
            raise CaseError(f"${name} has no value")
        return self._values[name]()

    def request_with(self, addition: Json) -> Json:
        """Return the bundled base request with `addition` laid over it, and its values filled in."""
        request: Json = fill(overlay(self._catalogue.default_suite.request, addition), self.value)
        return request

    def valid_requests(self, skipped_checks: frozenset[str]) -> ValidRequests:
        return ValidRequests(
            self.base, self._shapes, self.model, self.other_models, self.has_model, self.vocabulary, skipped_checks
        )

    def depth_for(self, body: Json) -> Depth:
        """Return the checks that show a request to be valid. In a bundled shape, only its options can be wrong."""
        shape = without(body, "horde", "stream") if body.get("stream") is False else without(body, "horde")
        return Depth.FRONT if shape in self._shapes else Depth.FIELDS

    def other_model_in(self, body: Json | None) -> str:
        """Return the request's one model without any colon suffix, if that is listed and is not the tested one."""
        models = models_of(body)
        model = str(models[0]).partition(":")[0] if len(models) == 1 else ""
        return model if model in self.other_models else ""

    def is_in_use(self, model: object) -> bool:
        """Return whether a worker may serve this model id."""
        if not isinstance(model, str):
            return False
        return model == self.model or model in self._cards or model in self.pool.registered_models

    @cached_property
    def _values(self) -> dict[str, Callable[[], Any]]:
        return {
            "model": lambda: self.model,
            "other_model": lambda: self._models_without_colon()[0],
            "other_models": lambda: self._models_without_colon()[:3],
            "colon_model": self._colon_model,
            "model_recased": lambda: self._unused_spelling(self.model.swapcase()),
            "model_short": lambda: self._unused_spelling(self.model.rpartition("/")[2]),
            "preset_ids": lambda: [name for name in self._cards if self._is_preset(name)],
            "worker": lambda: self._worker_ids()[0],
            "other_worker": lambda: self._worker_ids()[1],
            "unknown_key": lambda: self._catalogue.vocabulary.stand_in("priority"),
            "uuid": lambda: str(uuid.uuid4()),
            "long_history": self._long_history,
            **FIXED_VALUES,
        }

    def _models_without_colon(self) -> list[str]:
        if not self.other_models:
            raise self.pool.skip_for_missing_model("second model")
        return self.other_models

    def _colon_model(self) -> str:
        for name in self._other_models:
            if ":" in name and not self._is_preset(name):
                return name
        raise self.pool.skip_for_missing_model("model with a colon")

    def _unused_spelling(self, spelling: str) -> str:
        if not spelling or self.is_in_use(spelling):
            raise NotApplicable("this spelling of the model's id is the id itself, or another listed one")
        return spelling

    def _is_preset(self, name: str) -> bool:
        """Return whether `name` is another listed id with a suffix such as ":free" that no worker is known to use."""
        base, _, suffix = name.rpartition(":")
        return suffix in _PRESETS and base in self._cards and name not in self.pool.registered_models

    def _worker_ids(self) -> list[str]:
        """Return real ids if we know any, those of the tested model first, and then made-up ones."""
        real = list(self.pool.snapshot.workers) if self.pool.is_known else []
        return real[::-1] + MADE_UP_WORKER_IDS  # A snapshot has the tested model's workers last.

    def _largest_context(self) -> int:
        """Return the tested model's largest context, by its card or by its workers. Return 0 if neither tells."""
        by_workers = self.pool.snapshot.largest_context() if self.pool.is_known else 0
        return max(context_length_in(self._cards.get(self.model, {})), by_workers)

    def _long_history(self) -> list[Json]:
        """Return short turns that overflow the model's largest context, even on a front that counts generously."""
        context = self._largest_context()
        if context < 512:
            raise Skip("the model's card states no usable context length; --native-url would show it")
        # Upstream counts three characters as a token, and others four. Five overflow for both.
        characters = min(max(context, 2048) * 5, _MAX_TEXT)
        if characters <= context * 4:
            raise Skip("no request within the size limit overflows this model's context")
        message_length = max(200, characters // 800)  # At most 800 messages; a front allows 1,024.
        text = FILLER * (message_length // len(FILLER) + 1)
        turn = [{"role": "user", "content": text}, {"role": "assistant", "content": text}]
        turns = characters // len(text) // 2
        return [*turn * turns, *self.base["messages"]]


async def discover(client: Client, catalogue: Catalogue, pool: WorkerPool) -> Target:
    """Read the front's list of models, and start the pool. A run that knows its model can do without the list."""
    answer, cards = await list_models(client)
    knows_its_model = client.settings.model or client.settings.own_workers
    front_itself_answered = not answer.is_trouble or answer.status == 500 or answer.is_in_own_words
    can_go_on_without_list = knows_its_model and front_itself_answered
    if answer.outcome is not Outcome.SERVED and not can_go_on_without_list:
        raise AbortRun(_why_no_list(answer, may_wait=not client.settings.wait), answer)
    return Target(catalogue, pool, await pool.start(cards))


def _why_no_list(answer: Answer, may_wait: bool) -> str:
    if not answer.is_trouble:
        wants_certificate = "certificate" in answer.summary.lower()
        advice = "it wants --client-cert" if wants_certificate else "check the URL, or name a model with --model"
        return f"no model list at {answer.transcript.url} ({answer.summary}); {advice}"
    reason = answer.problem or f"the model list cannot be read ({answer.summary}); name a model with --model"
    may_be_starting = answer.status in (502, 503) or "connection refused" in answer.summary
    return f"{reason}; if it is still starting, add --wait SECONDS" if may_be_starting and may_wait else reason
