"""What a run looks at before its first case: whether the front has started, and whether it will be slow."""

import asyncio
from collections.abc import Callable

from ..contract.calls import Call
from ..contract.endpoints import FRONT, NATIVE
from ..contract.paths import value_at
from ..judge.answer import Outcome
from .client import Client
from .models import MODEL_LIST, cards_in

_SECONDS_BETWEEN_TRIES = 1
_WRONG_CREDENTIALS = (401, 403, 407)  # Waiting would not help.
_NO_SIGNAL = (
    "The front's /healthz says signal_subscribed: false, so nothing tells it when a job is done, and each reply will "
    "wait up to 15 s. A whole run then takes about a quarter of an hour longer. Check the front's connection to Redis."
)


class Startup:
    """`announce` shows the user a sentence at once, while the run goes on."""

    def __init__(self, client: Client, announce: Callable[[str], None]) -> None:
        self.waiting_because = ""  # While --wait lasts: why the last try showed that the front is not up.
        self.notes: list[str] = []
        self._client = client
        self._settings = client.settings
        self._announce = announce

    async def wait_for_front(self) -> None:
        """Wait until the front is up, for --wait seconds at most. If it is not by then, the run itself says why."""
        seconds = self._settings.wait
        try:
            async with asyncio.timeout(seconds):
                while obstacle := await self._why_not_up():
                    if not self.waiting_because:
                        self._announce(f"Waiting up to {seconds:g} s for the front to start ({obstacle}).")
                    self.waiting_because = obstacle
                    await asyncio.sleep(_SECONDS_BETWEEN_TRIES)
        except TimeoutError:
            self.notes.append(f"The front had not started after {seconds:g} s (--wait).")
        finally:
            self.waiting_because = ""

    async def check_health(self) -> None:
        """Say so if the front will be slow to see each reply. A front need not have /healthz."""
        answer = await self._client.send_without_repeat(Call(FRONT, "GET", "/healthz"))
        if value_at(answer.document, "reply.signal_subscribed") is False:
            self.notes.append(_NO_SIGNAL)
            self._announce(f"Note: {_NO_SIGNAL}")

    async def _why_not_up(self) -> str:
        """Return what shows that the front or its native route is still starting, or "" if nothing does."""
        return await self._why_front_is_not_up() or await self._why_backend_is_not_up()

    async def _why_front_is_not_up(self) -> str:
        answer = await self._client.send_without_repeat(MODEL_LIST)
        if answer.status in _WRONG_CREDENTIALS:
            return ""
        if answer.status != 500 and answer.is_trouble:
            return answer.summary
        if self._settings.model:  # The run needs no model list.
            return ""
        if answer.outcome is not Outcome.SERVED:  # An ingress answers 404 until it has a route.
            return answer.summary
        has_model = self._settings.own_workers or cards_in(answer)
        return "" if has_model else "it lists no model"

    async def _why_backend_is_not_up(self) -> str:
        if not self._settings.native_url:
            return ""
        answer = await self._client.send_without_repeat(Call(NATIVE, "GET", "/v2/status/heartbeat"))
        is_down = answer.status is None or answer.status >= 500
        return f"the native route: {answer.summary}" if is_down else ""
