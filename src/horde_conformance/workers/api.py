"""The backend's routes for workers, within their rate limits."""

import asyncio
import json
from dataclasses import replace
from urllib.parse import quote

from ..config.settings import Settings
from ..contract.bodies import Json
from ..contract.calls import Call
from ..contract.endpoints import WORKER_API
from ..front.addressing import address
from ..front.throttle import Pacer, Window, retry_after
from ..front.transport import Transport
from ..judge.answer import Answer, Outcome
from ..judge.classify import classify

TIMEOUT = 30
TRIES = 7  # With the waits between them, they outlast a quarter of a minute of trouble.


class WorkerApi:
    """Retries each call but a pop. A lost pop may have taken a job, so the poller records it before it retries."""

    def __init__(self, settings: Settings, transport: Transport, ceiling: Pacer) -> None:
        self.requests = 0
        self.throttled = 0
        self._settings = settings
        self._transport = transport
        self._ceiling = ceiling  # --max-rate, which these requests share with all others.
        self._work_limit = Window(45, 1)  # A backend takes 60 pops and submits a second,
        self._look_up_limit = Window(70, 60)  # and 90 look-ups a minute.

    async def user(self, key: str) -> Answer:
        return await self._send(_call("GET", "/v2/find_user", key))

    async def details(self, key: str, name: str) -> Answer:
        return await self._send(_call("GET", f"/v2/workers/name/{quote(name)}", key), self._look_up_limit)

    async def set_maintenance(self, key: str, worker_id: str, *, on: bool) -> Answer:
        return await self._send(_call("PUT", _worker_path(worker_id), key, {"maintenance": on}))

    async def delete(self, key: str, worker_id: str) -> Answer:
        return await self._send(_call("DELETE", _worker_path(worker_id), key))

    async def pop(self, key: str, body: Json) -> Answer:
        return await self._send_once(_call("POST", "/v2/generate/text/pop", key, body), self._work_limit)

    async def withdraw(self, key: str, body: Json) -> Answer:
        """Pop with a declaration that no job fits, which is safe to repeat."""
        return await self._send(_call("POST", "/v2/generate/text/pop", key, body), self._work_limit)

    async def submit(self, key: str, body: Json) -> Answer:
        return await self._send(_call("POST", "/v2/generate/text/submit", key, body), self._work_limit)

    async def progress(self, key: str, body: Json) -> Answer:
        return await self._send(_call("POST", "/v2/generate/text/progress", key, body), self._work_limit)

    async def _send(self, call: Call, limit: Window | None = None) -> Answer:
        """Return the last answer. Its `failed_tries` are the earlier tries that may have taken effect."""
        failed_tries: list[Answer] = []
        answer = await self._send_once(call, limit)
        for tries in range(1, TRIES):
            if not is_transient(answer):
                break
            if answer.status != 429:
                failed_tries.append(answer)
            await wait_after(answer, tries)
            answer = await self._send_once(call, limit)
        return replace(answer, failed_tries=tuple(failed_tries))

    async def _send_once(self, call: Call, limit: Window | None) -> Answer:
        if limit:
            await limit.enter()
        await self._ceiling.wait_for_turn()
        request, transcript = address(call, self._settings)
        self.requests += 1
        response = await self._transport.send(request, self._settings.timeout or TIMEOUT)
        answer = classify(call, response, transcript)
        if answer.status == 429:
            self.throttled += 1
        return answer


def is_transient(answer: Answer) -> bool:
    """Return whether the answer is a lost connection, a 429 or a 5xx."""
    return answer.is_trouble and (answer.status is None or answer.status == 429 or answer.status >= 500)


def is_deleted(answer_to_delete: Answer) -> bool:
    """Return whether the worker is gone, now or already before."""
    return answer_to_delete.outcome is Outcome.SERVED or answer_to_delete.code == "WorkerNotFound"


async def wait_after(trouble: Answer, tries: int) -> None:
    """Wait as long as the server asks, or else twice as long as after the try before."""
    delay = max(retry_after(trouble.transcript.response_headers), 0.25 * 2 ** (tries - 1))
    await asyncio.sleep(min(delay, 60))


def _call(method: str, path: str, key: str, body: Json | None = None) -> Call:
    text = None if body is None else json.dumps(body)
    return Call(WORKER_API, method, path, text, body, key=key)


def _worker_path(worker_id: str) -> str:
    return f"/v2/workers/{quote(worker_id, safe='')}"
