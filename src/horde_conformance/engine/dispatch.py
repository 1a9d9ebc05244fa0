"""How a probe and its controls are sent: with which stop, paced or not, shared or afresh."""

from collections.abc import Sequence

from .codes import BACKEND_CODES
from .context import Context
from .findings import Deferred, Unjudged, Unobservable
from .probe import Probe
from .reply import Kind, Reply
from .request import Request
from .stops import CAP, COLON, Stop
from .validation import Passage


class Dispatch:
    def __init__(self, context: Context, probe: Probe) -> None:
        self.context = context
        self.probe = probe
        self.validation = context.validation[probe.request.route]
        self.controls: list[Reply] = []

    async def baseline(self) -> Reply:
        return await self.validation.calibration.baseline()

    async def plain(self) -> Reply:
        job = self.probe.aim != "answered"
        share = self.probe.repeat if job else None
        return await self.context.client.send(self.probe.request, paced=True, job=job, share=share)

    async def for_refusal(self) -> tuple[Reply, bool]:
        """The reply, and whether it is the answer to a stop that we added."""
        probe, request = self.probe, self.probe.request
        paced = bool(probe.backend_codes)
        if probe.capped or probe.generated:
            passage = await self.to_validation(request, due=paced)
            return passage.reply, passage.through
        if probe.clause in self.context.leaking:
            # Spare the pool another job. A refusal by the front itself is repeated without the cap.
            guarded = await self.validation.with_stop(request, [CAP], due=True)
            if guarded and (guarded.through or guarded.reply.code in BACKEND_CODES):
                return guarded.reply, guarded.through
            if self.context.frugal and not guarded:
                raise Deferred
            paced = True
        return await self.context.client.send(request, paced=paced), False

    async def to_validation(
        self, request: Request, *, due: bool, confirm: bool = True, control: bool = False
    ) -> Passage:
        stops = await self._stops(request, control)
        shared = control or (due and self.probe.generated)
        if passage := await self.validation.with_stop(request, stops, due=due, confirm=confirm, shared=shared):
            return passage
        if self.probe.capped and not self.context.spend:
            raise Unobservable("the kudos cap does not stop a request on this front, so this needs --spend")
        if self.context.frugal and (due or self.probe.clause in self.context.leaking):
            raise Deferred
        return await self.validation.without_stop(request, due=due, shared=shared)

    async def _stops(self, request: Request, control: bool) -> Sequence[Stop]:
        probe = self.probe
        if probe.capped:
            return [CAP]
        if probe.about_model and probe.generated and not control:
            # The cap may go with a colon id only where the colon is known to be checked first.
            return [CAP] if await self.validation.calibration.proven(COLON) else []
        return self.validation.stops_for(request.body or {}, probe.about_model)

    def _control_requests(self) -> list[Request]:
        base, streamed = self.context.target.base, (self.probe.request.body or {}).get("stream") is True
        return self.probe.controls or [
            Request.chat(self.probe.request.route, base | {"stream": True} if streamed else base)
        ]

    async def controls_accepted(self) -> None:
        baseline = await self.baseline()
        for request in self._control_requests():
            if request.body == self.context.target.base:
                self.controls.append(baseline)
            elif request != self.probe.request:
                passage = await self.to_validation(request, due=True, control=True)
                self._control(passage.reply, passage.through, "accepted")
            elif self.probe.aim == "refused":
                raise Unjudged("its control is the very request that should be refused")

    async def still_online(self) -> bool:
        request = Request.chat(self.probe.request.route, self.context.target.base)
        passage = await self.validation.with_stop(request, [CAP], due=True)
        return passage is not None and passage.through

    async def controls_served(self, share: int | None) -> None:
        for request in self._control_requests():
            reply = await self.context.client.send(request, paced=True, job=True, share=share)
            self._control(reply, reply.kind is Kind.SERVED, "served")

    def _control(self, reply: Reply, held: bool, due: str) -> None:
        self.controls.append(reply)
        if not held:
            raise Unjudged(f"its control was not {due}: {reply.silence or reply.summary}")
