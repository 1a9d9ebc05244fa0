"""Sends one probe and its controls, and decides what the answer shows."""

from collections.abc import Iterable, Sequence

from ..cases.models import Expectation, Route
from ..settings import Settings
from . import contract
from .client import Client
from .findings import Deferred, Finding, NoVerdict, Unjudged, Unobservable, heard
from .matching import describe, mismatches, unmet
from .messages import UNKNOWN_MODEL_CODE, Kind, Reply, Request
from .pool import served_by
from .probe import Probe
from .stops import CAP, COLON, Stop
from .target import Target
from .validation import Passage, Validation

THROUGH = "the request was not refused"
BURIED = "the error came under a 2xx status, where a client takes it for a reply"
CRASHED = "the front answered 500"


class Judge:
    """What the probes of one run share."""

    def __init__(self, client: Client, target: Target, settings: Settings) -> None:
        self.client = client
        self.target = target
        self.spend = settings.spend
        routes: tuple[Route, ...] = ("front", "native")
        self.validation = {route: Validation(client, target, route) for route in routes}
        self.leaking: set[str] = set()  # Clauses that let a request through which they should have refused.
        self.frugal = False  # Whether to defer what no stop can keep from becoming a job.

    async def __call__(self, probe: Probe) -> Finding:
        trial = _Trial(self, probe)
        try:
            finding = await trial.run()
        except NoVerdict as stopped:
            finding = Finding(stopped.status, stopped.reason, trial.reply or stopped.reply)
        wanted = probe.wire if finding.status == "warn" and probe.wire else probe.expect
        finding.expected, finding.controls = describe(wanted), trial.controls
        return finding


class _Trial:
    def __init__(self, judge: Judge, probe: Probe) -> None:
        self.judge = judge
        self.probe = probe
        self.validation = judge.validation[probe.request.route]
        self.reply: Reply | None = None
        self.controls: list[Reply] = []

    async def run(self) -> Finding:
        if self.probe.request.route == "native":
            await self.validation.calibration.baseline()
        match self.probe.aim:
            case "refused":
                return await self._refused()
            case "accepted":
                return await self._accepted()
            case "any":
                return await self._any()
            case "unserved":
                return await self._unserved()
            case _:
                return await self._answered()

    # One method for each aim.

    async def _refused(self) -> Finding:
        """A request that got through is a failure on its own. Anything else counts only if the controls hold."""
        probe = self.probe
        reply, stopped = await self._send_for_refusal()
        self.reply = reply
        # That no worker will take it shows a job, provided that the base request still gets through.
        queued = reply.nobody and reply.kind is Kind.SILENT and await self._still_online()
        if not queued and (crash := await self._hear(reply)):
            return crash
        if reply.kind is Kind.BURIED:
            return self._fail([BURIED])
        problems = list(mismatches(probe.expect, reply))
        later = await self.validation.later_error(reply)
        if later in probe.backend_codes or not (probe.expect.outcome or problems or stopped):
            later = None
        if reply.kind is Kind.SERVED or later or (stopped and not probe.backend_codes & {reply.code, later}):
            self.judge.leaking.add(probe.clause)
            return self._fail([THROUGH])
        await self._controls_accepted()
        return self._conclude(problems)

    async def _accepted(self) -> Finding:
        passage = await self._pass(self.probe.request, due=True)
        self.reply = passage.reply
        if not passage.through and (crash := await self._hear(passage.reply)):
            return crash
        if passage.through:
            await self.validation.calibration.baseline()
            return self._conclude([], through=True)
        await self._controls_accepted()
        return self._fail(["a valid request was refused"])

    async def _any(self) -> Finding:
        due = self.probe.wire is not None and self.probe.wire.outcome == "accepted"
        passage = await self._pass(self.probe.request, due=due, confirm=False)
        if crash := await self._hear(passage.reply):
            return crash
        await self.validation.calibration.baseline()
        return self._conclude([], through=passage.through)

    async def _answered(self) -> Finding:
        probe = self.probe
        reply = self.reply = await self._send_plain()
        if not reply.nobody and (crash := await self._hear(reply)):
            return crash
        await self._check_premise(reply)
        if reply.kind is Kind.SERVED or (reply.status == probe.expect.status and not reply.error):
            await self.validation.calibration.baseline()
            return self._conclude([*mismatches(probe.expect, reply), *self._worker_mismatches(probe.expect, reply)])
        if reply.code == "ChatRequestTimeout" or (reply.nobody and not probe.controls):
            raise Unjudged(f"no worker took the job ({reply.summary})")
        if probe.aim == "served" and probe.controls:
            await self._controls_served(share=None)  # Sent afresh: the worker must still be there.
        else:
            await self._controls_accepted()
        return self._fail([BURIED if reply.kind is Kind.BURIED else "the request was not served"])

    async def _unserved(self) -> Finding:
        reply = self.reply = await self._send_plain()
        if not reply.nobody and (crash := await self._hear(reply)):
            return crash
        await self._check_premise(reply)
        if reply.kind is Kind.SERVED:
            if self.judge.target.knows_pool and served_by(reply):
                self.judge.target.pool.server_of(reply)  # Raises for a worker that the list did not offer.
            return self._fail(["the request was served"])
        await self._controls_served(share=0)
        return self._conclude(mismatches(self.probe.expect, reply))

    # Sending.

    async def _send_plain(self) -> Reply:
        job = self.probe.aim != "answered"
        share = self.probe.repeat if job else None
        return await self.judge.client.send(self.probe.request, paced=True, job=job, share=share)

    async def _send_for_refusal(self) -> tuple[Reply, bool]:
        """The reply, and whether it is the answer to a stop that we added."""
        probe, request = self.probe, self.probe.request
        paced = bool(probe.backend_codes)
        if probe.capped or probe.generated:
            passage = await self._pass(request, due=paced)
            return passage.reply, passage.through
        if probe.clause in self.judge.leaking:
            # The fault is shown: spare the pool another job. A refusal must still be repeated without the cap.
            guarded = await self.validation.with_stop(request, [CAP], due=True)
            if guarded and guarded.through:
                return guarded.reply, True
            if self.judge.frugal and not guarded:
                raise Deferred
            paced = True
        return await self.judge.client.send(request, paced=paced), False

    async def _pass(self, request: Request, *, due: bool, confirm: bool = True, control: bool = False) -> Passage:
        stops = await self._stops(request, control)
        shared = control or (due and self.probe.generated)
        if passage := await self.validation.with_stop(request, stops, due=due, confirm=confirm, shared=shared):
            return passage
        if self.probe.capped and not self.judge.spend:
            raise Unobservable("the kudos cap does not stop a request on this front, so this needs --spend")
        if self.judge.frugal and (due or self.probe.clause in self.judge.leaking):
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

    # Controls.

    def _control_requests(self) -> list[Request]:
        base, streamed = self.judge.target.base, (self.probe.request.body or {}).get("stream") is True
        return self.probe.controls or [
            Request.chat(self.probe.request.route, base | {"stream": True} if streamed else base)
        ]

    async def _controls_accepted(self) -> None:
        baseline = await self.validation.calibration.baseline()
        for request in self._control_requests():
            if request.body == self.judge.target.base:
                self.controls.append(baseline)
            elif request != self.probe.request:
                passage = await self._pass(request, due=True, control=True)
                self._control(passage.reply, passage.through, "accepted")
            elif self.probe.aim == "refused":
                raise Unjudged("its control is the very request that should be refused")

    async def _still_online(self) -> bool:
        request = Request.chat(self.probe.request.route, self.judge.target.base)
        passage = await self.validation.with_stop(request, [CAP], due=True)
        return passage is not None and passage.through

    async def _controls_served(self, share: int | None) -> None:
        for request in self._control_requests():
            reply = await self.judge.client.send(request, paced=True, job=True, share=share)
            self._control(reply, reply.kind is Kind.SERVED, "served")

    def _control(self, reply: Reply, held: bool, due: str) -> None:
        self.controls.append(reply)
        if not held:
            raise Unjudged(f"its control was not {due}: {reply.silence or reply.summary}")

    # Reading the reply.

    async def _hear(self, reply: Reply) -> Finding | None:
        """Raise if the reply says nothing, and give the finding if it is a crash."""
        self.reply = reply
        request, status = reply.request, reply.status or 0
        if status >= 500 and request.malformed:
            await self.validation.calibration.baseline()
            return Finding("warn", f"a malformed body drew a {status}", reply)
        if status != self.probe.expect.status or (status < 300 and request.is_chat):
            heard(reply)
        if reply.code == UNKNOWN_MODEL_CODE and (request.body or {}).get("model") == self.judge.target.model:
            await self.validation.calibration.baseline()
            raise Unjudged(f"the model is no longer known to the backend ({reply.summary})")
        if reply.kind is Kind.CRASHED and self.probe.expect.status != 500:
            await self._controls_accepted()
            return self._fail([CRASHED])
        return None

    async def _check_premise(self, reply: Reply) -> None:
        given = self.probe.given
        if given and not any(not self._differences(each, reply, False) for each in given.any_of):
            if reply.nobody and reply.status == 503:
                raise Unjudged(f"no worker took the job ({reply.summary})")
            raise Unobservable(given.otherwise)

    def _differences(self, expectation: Expectation, reply: Reply, through: bool) -> list[str]:
        """For `wire` and `given`, where the outcome is read from the reply alone."""
        served = reply.kind is Kind.SERVED
        outcomes = {
            "accepted": through or served,
            "refused": reply.kind is Kind.REFUSED and not through,
            "served": served,
            "unserved": reply.nobody,
        }
        if not outcomes.get(expectation.outcome or "any", True) or (expectation.worker and not served):
            return [f"it was not {expectation.outcome or 'served'}"]
        if through and expectation.outcome != "accepted":
            return ["it was accepted"]
        return [*mismatches(expectation, reply), *self._worker_mismatches(expectation, reply)]

    def _worker_mismatches(self, expectation: Expectation, reply: Reply) -> Iterable[str]:
        if not expectation.worker:
            return ()
        return unmet(expectation.worker, self.judge.target.pool.server_of(reply), "worker.")

    def _fail(self, problems: list[str]) -> Finding:
        return Finding("fail", "; ".join(problems), self.reply)

    def _conclude(self, problems: Iterable[str], through: bool = False) -> Finding:
        """With no `problems` the ADR holds, and what is left is the wire."""
        assert self.reply is not None
        if problems := list(problems):
            return self._fail(problems)
        differences = self._differences(self.probe.wire, self.reply, through) if self.probe.wire else []
        if not differences and (difference := contract.difference(self.reply)):
            differences = [difference]
        return Finding("warn" if differences else "pass", "; ".join(differences), self.reply)
