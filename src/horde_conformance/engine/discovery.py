"""Asks the target for its models and its workers."""

from ..cases.models import Json
from .client import Client
from .findings import Abort, Unjudged
from .matching import values_at
from .pool import Pool
from .reply import Kind
from .request import Request


async def list_models(client: Client, chosen: str | None) -> dict[str, Json]:
    """The model cards by id, best served first. With a `chosen` model, a front need not list any."""
    request = Request("front", "GET", "/v1/models")
    reply = await client.send(request, paced=True)
    if reply.silence:
        raise Abort(reply.silence)
    listed = values_at(reply.data, "data.*") if reply.kind is Kind.SERVED else []
    cards = {card["id"]: card for card in listed if isinstance(card, dict) and isinstance(card.get("id"), str)}
    if not chosen:
        if reply.kind is not Kind.SERVED:
            raise Abort(f"no model list at {client.transport.url(request)} ({reply.summary}); check the URL")
        if not any(name and ":" not in name for name in cards):
            raise Abort(
                f"the front lists no model{' without a colon' if cards else ''}; wait for a worker, or use --model"
            )
    return dict(sorted(cards.items(), key=lambda item: (-_workers(item[1]), item[0])))


def _workers(card: Json) -> int:
    [workers] = values_at(card, "x_horde.workers")
    return workers if isinstance(workers, int) else 0


async def list_workers(client: Client, model: str) -> Pool:
    reply = await client.send(Request("native", "GET", "/v2/workers?type=text"), paced=True)
    if reply.kind is not Kind.SERVED or not isinstance(reply.data, list):
        raise Unjudged(f"--native-url gives no worker list: {reply.silence or reply.summary}", reply)
    return Pool(reply.data, model)
