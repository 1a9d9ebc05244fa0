"""The front's list of models."""

from ..contract.bodies import Json
from ..contract.calls import Call
from ..contract.endpoints import FRONT
from ..contract.paths import value_at, values_at
from ..judge.answer import Answer, Outcome
from ..judge.exceptions import AbortRun
from .client import Client
from .limits import Purpose

Cards = dict[str, Json]  # The entries of /v1/models by id, those with the most workers first.

MODEL_LIST = Call(FRONT, "GET", "/v1/models")


async def list_models(client: Client) -> tuple[Answer, Cards]:
    """Return the answer to GET /v1/models, and its cards. There are none if the front refuses."""
    answer = await client.send(MODEL_LIST, Purpose.FRONT)
    if answer.is_trouble:
        raise AbortRun(answer.problem or f"the model list cannot be read ({answer.summary})", answer)
    return answer, cards_in(answer)


def cards_in(answer: Answer) -> Cards:
    if answer.outcome is not Outcome.SERVED:
        return {}
    cards = [card for card in values_at(answer.document, "reply.data.*") if _has_id(card)]
    cards.sort(key=lambda card: (-_worker_count(card), card["id"]))
    return {card["id"]: card for card in cards}


def _has_id(card: object) -> bool:
    return isinstance(card, dict) and isinstance(card.get("id"), str) and card["id"] != ""


def _worker_count(card: Json) -> int:
    workers = value_at(card, "x_horde.workers")
    return workers if isinstance(workers, int) else 0
