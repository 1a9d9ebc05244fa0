"""Asks the backend itself what it makes of a request. Its codes are upstream's, whatever words the front uses."""

from ..contract.bodies import horde_of
from ..contract.calls import Call
from .client import Client
from .limits import Purpose
from .native_jobs import on_native_route

_PRICED_FIELDS = ("model", "models", "messages", "max_tokens", "max_completion_tokens")


async def backends_refusal(client: Client, call: Call) -> str | None:
    """Return the code with which the native route refuses a dry run of the request. None if it is not seen to."""
    if not client.settings.native_url or call.body is None:
        return None
    body = {name: value for name, value in call.body.items() if name in _PRICED_FIELDS}
    dry_run = on_native_route(body | {"horde": horde_of(call.body) | {"dry_run": True}}, sender_of=call)
    answer = await client.send(dry_run, Purpose.BACKEND)
    await client.cancel_job_of(answer)  # A broken backend may have queued it.
    return answer.meaning
