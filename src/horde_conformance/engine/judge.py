"""Decides what the answer to one probe shows."""

from collections.abc import Iterable

from ..cases.models import Expectation
from . import contract
from .codes import BACKEND_CODES, UNKNOWN_MODEL_CODE
from .context import Context
from .dispatch import Dispatch
from .findings import Finding, NoVerdict, Unjudged, Unobservable, heard
from .matching import describe, mismatches, unmet
from .pool import served_by
from .probe import Probe
from .reply import Kind, Reply

THROUGH = "the request was not refused"
BURIED = "the error came under a 2xx status, where a client takes it for a reply"
CRASHED = "the front answered 500"


async def judge(context: Context, probe: Probe) -> Finding:
    trial = _Trial(context, probe)
    try:
        finding = await trial.run()
    except NoVerdict as stopped:
        finding = Finding(stopped.status, stopped.reason, trial.reply or stopped.reply)
    wanted = probe.wire if finding.status == "warn" and probe.wire else probe.expect
    finding.expected, finding.controls = describe(wanted), trial.send.controls
    return finding


class _Trial:
    def __init__(self, context: Context, probe: Probe) -> None:
        self.context = context
        self.probe = probe
        self.send = Dispatch(context, probe)
        self.reply: Reply | None = None

    async def run(self) -> Finding:
        if self.probe.request.route == "native":
            await self.send.baseline()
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
        reply, stopped = await self.send.for_refusal()
        self.reply = reply
        # That no worker will take it shows a job, provided that the base request still gets through.
        queued = reply.nobody and reply.kind is Kind.SILENT and await self.send.still_online()
        if not queued and (crash := await self._hear(reply)):
            return crash
        if reply.kind is Kind.BURIED:
            return self._fail([BURIED])
        problems = list(mismatches(probe.expect, reply))
        later = await self.send.validation.later_error(reply)
        due = bool(probe.backend_codes & {later, reply.code})
        # A case that states only a status has no quarrel with a later error of that status.
        too_late = stopped or (later and (probe.expect.outcome or problems))
        if not due and (reply.kind is Kind.SERVED or too_late or reply.code in BACKEND_CODES):
            self.context.leaking.add(probe.clause)
        if reply.kind is Kind.SERVED or (too_late and not due):
            return self._fail([THROUGH])
        await self.send.controls_accepted()
        return self._conclude(problems)

    async def _accepted(self) -> Finding:
        passage = await self.send.to_validation(self.probe.request, due=True)
        self.reply = passage.reply
        if not passage.through and (crash := await self._hear(passage.reply)):
            return crash
        if passage.through:
            await self.send.baseline()
            return self._conclude([], through=True)
        await self.send.controls_accepted()
        return self._fail(["a valid request was refused"])

    async def _any(self) -> Finding:
        due = self.probe.wire is not None and self.probe.wire.outcome == "accepted"
        passage = await self.send.to_validation(self.probe.request, due=due, confirm=False)
        if crash := await self._hear(passage.reply):
            return crash
        await self.send.baseline()
        return self._conclude([], through=passage.through)

    async def _answered(self) -> Finding:
        probe = self.probe
        reply = self.reply = await self.send.plain()
        if not reply.nobody and (crash := await self._hear(reply)):
            return crash
        await self._check_premise(reply)
        if reply.kind is Kind.SERVED or (reply.status == probe.expect.status and not reply.error):
            await self.send.baseline()
            return self._conclude([*mismatches(probe.expect, reply), *self._worker_mismatches(probe.expect, reply)])
        if reply.code == "ChatRequestTimeout" or (reply.nobody and not probe.controls):
            raise Unjudged(f"no worker took the job ({reply.summary})")
        if probe.aim == "served" and probe.controls:
            await self.send.controls_served(share=None)  # Sent afresh: the worker must still be there.
        else:
            await self.send.controls_accepted()
        return self._fail([BURIED if reply.kind is Kind.BURIED else "the request was not served"])

    async def _unserved(self) -> Finding:
        reply = self.reply = await self.send.plain()
        if not reply.nobody and (crash := await self._hear(reply)):
            return crash
        await self._check_premise(reply)
        if reply.kind is Kind.SERVED:
            if self.context.target.knows_pool and served_by(reply):
                self.context.target.pool.server_of(reply)  # Raises for a worker that the list did not offer.
            return self._fail(["the request was served"])
        await self.send.controls_served(share=0)
        return self._conclude(mismatches(self.probe.expect, reply))

    # Reading the reply.

    async def _hear(self, reply: Reply) -> Finding | None:
        """Raise if the reply says nothing, and give the finding if it is a crash."""
        self.reply = reply
        request, status = reply.request, reply.status or 0
        if status >= 500 and request.malformed:
            await self.send.baseline()
            return Finding("warn", f"a malformed body drew a {status}", reply)
        if status != self.probe.expect.status or (status < 300 and request.is_chat):
            heard(reply)
        if reply.code == UNKNOWN_MODEL_CODE and (request.body or {}).get("model") == self.context.target.model:
            await self.send.baseline()
            raise Unjudged(f"the model is no longer known to the backend ({reply.summary})")
        if reply.kind is Kind.CRASHED and self.probe.expect.status != 500:
            await self.send.controls_accepted()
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
        return unmet(expectation.worker, self.context.target.pool.server_of(reply), "worker.")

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
