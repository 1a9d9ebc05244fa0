"""Before the first case: finds the model and the pool, or brings our own."""

import asyncio

from ..calls import Call
from ..cases.loader import Catalogue
from ..cases.overlay import overlay
from ..endpoints import NATIVE
from ..horde.client import Client, Purpose, native_job
from ..horde.target import Target, list_models
from ..judge.exceptions import AbortRun
from ..net.throttle import now
from ..observation import Outcome
from ..workers.crew import Crew
from ..workers.roster import CACHE, LIMITS
from ..workers.ticket import Orders

LISTING = 30  # Seconds until a new model is in /v1/models.


async def discover(client: Client, catalogue: Catalogue) -> Target:
    seen, cards = await list_models(client)
    chosen, models = client.settings.model, list(cards)
    if seen.outcome is not Outcome.SERVED and not chosen:
        wants_certificate = "certificate" in seen.summary.lower()
        advice = "it wants --client-cert" if wants_certificate else "check the URL, or name a model with --model"
        raise AbortRun(f"no model list at {seen.transcript.url} ({seen.summary}); {advice}", seen)
    if crew := client.crew:
        await crew.start()
        chosen, models = crew.roster.model, list(dict.fromkeys(worker.model for worker in crew.roster.workers))
        deadline = now() + LISTING
        while not {*models} <= (cards := (await list_models(client))[1]).keys() and now() < deadline:
            await asyncio.sleep(2)
        cards.setdefault(chosen, {"context_length": LIMITS["max_context_length"]})
    target = Target(client, catalogue, cards, models, chosen or next((name for name in cards if ":" not in name), ""))
    if client.settings.native_url:
        await target.read_pool()
    return target


async def warm_up(client: Client, crew: Crew, target: Target) -> None:
    """Give each new worker the job that makes it fast, on the native route, and wait until the backend says so."""

    async def serve(worker: str) -> None:
        call = Call.chat(NATIVE, overlay(target.base, {"horde": {"only": [worker]}}))
        await client.cancel_job(
            native_job(await client.send(call, Purpose.JOB, orders=Orders((worker,), wanted=True))) or ""
        )

    await asyncio.gather(*(serve(worker.id) for worker in crew.roster.cold()))
    deadline = now() + 2 * CACHE  # Speeds are refreshed every 30 s, and then the details are cached.
    while crew.roster.cold() and now() < deadline:
        for worker in crew.roster.cold():
            await crew.roster.look_up(worker)
        await asyncio.sleep(5 if crew.roster.cold() else 0)
    await target.read_pool()
