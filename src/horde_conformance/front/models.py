"""The front's list of models."""

import re

from ..contract.bodies import Json
from ..contract.calls import Call
from ..contract.endpoints import FRONT
from ..contract.paths import value_at, values_at
from ..judge.answer import Answer, Outcome
from .client import Client
from .limits import Purpose

Cards = dict[str, Json]  # The entries of /v1/models by id, those with the most workers first.

MODEL_LIST = Call(FRONT, "GET", "/v1/models")


async def list_models(client: Client) -> tuple[Answer, Cards]:
    """Return the answer to GET /v1/models, and its cards. There are none if it is an error."""
    answer = await client.send(MODEL_LIST, Purpose.FRONT)
    return answer, cards_in(answer)


def cards_in(answer: Answer) -> Cards:
    if answer.outcome is not Outcome.SERVED:
        return {}
    is_bare_array = isinstance(answer.document.get("reply"), list)  # That breaks a rule, and still names the models.
    entries = values_at(answer.document, "reply.*" if is_bare_array else "reply.data.*")
    cards = [card for card in entries if _has_id(card)]
    cards.sort(key=lambda card: (-_worker_count(card), card["id"]))
    return {card["id"]: card for card in cards}


def context_length_in(card: Json) -> int:
    """Return the largest context that a model's card states, or 0. OpenAI's cards have none, so its name varies."""
    lengths = []
    for name, value in card.items():
        if isinstance(value, dict):
            lengths.append(context_length_in(value))
        elif isinstance(value, int) and re.search("context|ctx|model_len", name, re.IGNORECASE):
            lengths.append(value)
    return max(lengths, default=0)


def _has_id(card: object) -> bool:
    return isinstance(card, dict) and isinstance(card.get("id"), str) and card["id"] != ""


def _worker_count(card: Json) -> int:
    workers = value_at(card, "x_horde.workers")
    return workers if isinstance(workers, int) else 0
