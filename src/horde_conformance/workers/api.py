"""The backend's worker routes, within their rate limits."""

import asyncio
import json
from urllib.parse import quote

from ..calls import Call, address
from ..cases.overlay import Json
from ..config.settings import Settings
from ..endpoints import WORKER_API
from ..judge.classify import classify
from ..net.throttle import Window, retry_after
from ..net.transport import Transport
from ..observation import Observation

TIMEOUT = 30
TRIES = 4


class WorkerApi:
    def __init__(self, settings: Settings, transport: Transport) -> None:
        self.requests = 0
        self.hurried = False  # At the end there is no time for repeats.
        self._settings = settings
        self._transport = transport
        self._work = Window(45, 1)  # A backend takes 60 pops and submits a second,
        self._look_ups = Window(70, 60)  # and 90 look-ups a minute.

    async def user(self, key: str) -> Observation:
        return await self._send("GET", "/v2/find_user", key)

    async def details(self, key: str, name: str) -> Observation:
        await self._look_ups.enter()
        return await self._send("GET", f"/v2/workers/name/{quote(name)}", key)

    async def set_maintenance(self, key: str, worker: str, on: bool) -> Observation:
        return await self._send("PUT", f"/v2/workers/{quote(worker, safe='')}", key, {"maintenance": on})

    async def delete(self, key: str, worker: str) -> Observation:
        return await self._send("DELETE", f"/v2/workers/{quote(worker, safe='')}", key)

    async def post(self, key: str, route: str, body: Json) -> Observation:
        """`route` is pop, submit or progress."""
        await self._work.enter()
        return await self._send("POST", f"/v2/generate/text/{route}", key, body)

    async def _send(self, method: str, path: str, key: str, body: Json | None = None) -> Observation:
        call = Call(WORKER_API, method, path, None if body is None else json.dumps(body), body, key=key)
        for attempt in range(TRIES):
            request, transcript = address(call, self._settings)
            self.requests += 1
            response = await self._transport.send(request, self._settings.timeout or TIMEOUT)
            seen = classify(call, response, transcript)
            passing = seen.is_trouble and (seen.status or 500) in (429, *range(500, 600))
            if not passing or self.hurried or attempt == TRIES - 1:
                break
            await asyncio.sleep(min(max(retry_after(response.headers), 0.25 * 2**attempt), 60))
        return seen
