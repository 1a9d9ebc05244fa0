"""Finds out whether a request gets past a route's validation, without a job wherever a stop works."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..cases.models import Json, Route
from .calibration import Calibration
from .client import Client
from .codes import CAP_CODE, LATER_CODES, UNKNOWN_WORKER_CODE, VALIDATION_CODES
from .reply import Kind, Reply
from .request import Request
from .stops import ABSENT_MODEL, CAP, COLON, STRANGER, Stop
from .target import Target


@dataclass(frozen=True)
class Passage:
    reply: Reply
    through: bool  # Whether the request got past validation.


class Validation:
    def __init__(self, client: Client, target: Target, route: Route) -> None:
        self.calibration = Calibration(client, target, route)
        self.went_without_stop = False
        self._client = client
        self._base = target.base
        self._route = route
        self._leaky: set[Stop] = set()  # Proven, and later served all the same.

    def stops_for(self, body: Json, about_model: bool = False) -> list[Stop]:
        """The stops that can vouch for `body`, cheapest first."""
        changed = {key for key in body.keys() | self._base.keys() if body.get(key) != self._base.get(key)}
        by_model = [COLON, ABSENT_MODEL] if self._route == "front" else [ABSENT_MODEL]
        if about_model or changed & {"model", "models"}:
            return [CAP, STRANGER]
        if self._route == "front" and changed <= {"horde", "stream"}:
            return [COLON, CAP, STRANGER, ABSENT_MODEL]
        return [CAP, STRANGER, *by_model]

    async def with_stop(
        self, request: Request, stops: Sequence[Stop], *, due: bool, confirm: bool = True, shared: bool = False
    ) -> Passage | None:
        """Send `request` with the first stop that works; None if there is none.

        `due` is whether it should get through. To `confirm` is to ask a later stop before the opposite is believed.
        """
        passage = None
        for stop in stops:
            body = stop.add(request.body) if request.body is not None else None
            if body is None or stop in self._leaky or not (proven := await self.calibration.proven(stop)):
                continue
            paced = proven.reaches_backend and (due or passage is not None)
            reply = await self._client.send(request.carrying(body), paced=paced, share=0 if shared else None)
            if reply.kind is Kind.SERVED and self._route == "front":
                self._leaky.add(stop)
            passage = Passage(reply, proven.halted(reply) or await self.accepted(reply))
            # The stop's own doing looks like its answer, or like another complaint about the model.
            doubtful = (
                confirm
                and stop.by_model
                and (reply.status == proven.answer.status or "model" in str(reply.detail("param")))
            )
            if passage.through == due or reply.kind is not Kind.REFUSED or not doubtful:
                break
        return passage

    async def without_stop(self, request: Request, *, due: bool, shared: bool = False) -> Passage:
        self.went_without_stop |= due
        reply = await self._client.send(request, paced=due, job=due, share=0 if shared else None)
        return Passage(reply, await self.accepted(reply))

    async def accepted(self, reply: Reply) -> bool:
        if reply.kind is Kind.SERVED or reply.code == "KudosUpfront":
            return True
        if reply.nobody:
            return reply.code != "no_eligible_worker"  # A front may say that before it validates.
        return await self.later_error(reply) in (CAP_CODE, UNKNOWN_WORKER_CODE)

    async def later_error(self, reply: Reply) -> str | None:
        """Upstream's code for an error that comes only after validation, if `reply` is one under any name."""
        if reply.code in LATER_CODES:
            return reply.code
        horde = (reply.request.body or {}).get("horde")
        if reply.kind is not Kind.REFUSED or reply.code in VALIDATION_CODES or not isinstance(horde, dict):
            return None
        for stop, keys in ((CAP, {"max_kudos"}), (STRANGER, {"only", "ignore"})):
            if keys & horde.keys() and (proven := await self.calibration.proven(stop)) and proven.halted(reply):
                return stop.code
        return None
