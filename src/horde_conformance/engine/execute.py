"""Takes one case the whole way: bind, send, assess, and send the controls that the assessment asks for."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from .. import codes
from ..calls import Call
from ..cases.loader import Catalogue
from ..cases.overlay import horde_of
from ..cases.steps import Aim, Case, Step
from ..horde.client import native_job
from ..judge.assess import assess, conclude
from ..judge.exceptions import AbortRun, CannotJudge, NeedsGeneration, Skip
from ..judge.finding import Cause, Finding
from ..judge.result import StepResult
from ..observation import Outcome
from ..results import WORST_FIRST
from .bind import Binding
from .case_secrets import CaseSecrets
from .send import Probe, Sender
from .unsupported import Unsupported

TRIES = 3  # Of a case whose volunteers change under it.


class Executor:
    def __init__(self, sender: Sender, catalogue: Catalogue, secrets: CaseSecrets) -> None:
        self.sender = sender
        self.unsupported = Unsupported(sender, catalogue)
        self._secrets = secrets
        self._client = sender.client
        self._target = sender.target
        self._numbers = catalogue.numbers
        self._idle: set[str] = set()  # Listed workers that did not take a request that was pinned to them.
        self._a_pin_was_served = False

    async def run(self, case: Case) -> StepResult:
        try:
            if self._client.crew or not (case.workers or case.ways):
                return await self._with_declarations(case, self._bind(case))
            return await self._on_volunteers(case)
        except AbortRun:
            raise
        except CannotJudge as halt:
            return StepResult.halted(halt)

    def _bind(self, case: Case, shunned: Iterable[str] = ()) -> Binding:
        return Binding(case, self._target, self._numbers, self._secrets, shunned)

    async def _with_declarations(self, case: Case, binding: Binding) -> StepResult:
        if not ((crew := self._client.crew) and (changes := binding.declarations())):
            return await self._steps(case, binding, 0)
        try:
            async with crew.declaring(changes):
                await self._target.read_pool()
                return await self._steps(case, binding, 0)
        finally:
            await self._target.read_pool()

    async def _on_volunteers(self, case: Case) -> StepResult:
        """Volunteers come, go, and are paused unseen. Where that misled the case, it is bound and sent again."""
        changes, tried = 0, set[str]()
        while True:
            try:
                binding = self._bind(case, self._idle)
            except Skip:  # An idle worker may yet serve this case. If it did not, the pool cannot show the rule.
                binding = self._bind(case, tried)
            before = self._target.pool.traits()
            judged = await self._steps(case, binding, changes)
            unserved = [seen for seen in judged.observations if seen.outcome is Outcome.UNSERVED]
            failed = judged.finding.status == "fail"
            if not (failed or unserved or any(seen.code == codes.UNKNOWN_WORKER for seen in judged.observations)):
                return judged

            await self._target.read_pool()
            now = self._target.pool.traits()
            if (failed and now.keys() - before.keys()) or any(
                before.get(each) != now.get(each) for each in binding.workers
            ):
                if (changes := changes + 1) == TRIES:
                    return replace(judged, finding=Finding("inconclusive", "workers kept joining, leaving or changing"))
                continue
            pinned = horde_of(unserved[-1].document["request"]).get("only") if unserved else None
            if not (
                judged.finding.cause is Cause.NO_WORKER and isinstance(pinned, list) and pinned[-1] in {*now} - tried
            ):
                return judged
            tried.add(pinned[-1])
            self._idle.add(pinned[-1])
            others = self._target.pool.fits(case.workers, binding.lookup, tried)
            if len(tried) == TRIES or not (others or self._a_pin_was_served):  # Perhaps no pin works on this front.
                return judged

    async def _steps(self, case: Case, binding: Binding, changes: int) -> StepResult:
        """In order, as long as they hold. The one that tells most is the last, or else the first that warned."""
        done: list[StepResult] = []
        sent, scope = Counter[Call](), (changes, case.alone and case.id)
        for step in case.steps:
            if any(self._target.pool.fits(pool, binding.lookup) for pool in step.unless):
                continue
            bound, call = binding.step(step)
            done.append(judged := await self.judge(Probe(case, binding, bound, call, scope, sent[call])))
            sent[call] += 1
            if not (judged.holds and judged.seen):
                break
            binding.save(step, judged.seen)
        for seen in [seen for each in done for seen in each.observations] if self._client.open_jobs else ():
            await self._client.cancel_job(native_job(seen) or "")
        warned = (each for each in done if each.finding.status == "warn")
        telling = next(warned, done[-1]) if done[-1].holds else done[-1]
        telling.earlier = [each.seen for each in done[: done.index(telling)] if each.seen]
        return telling

    async def judge(self, probe: Probe) -> StepResult:
        await self.unsupported.skip_if_ignored(probe.case, probe.step)
        try:
            judged = await self._send_and_assess(probe)
        except NeedsGeneration as halt:
            judged = StepResult.halted(halt)
        return await self.unsupported.reconsider(probe.case, probe.step, judged)

    async def _send_and_assess(self, probe: Probe) -> StepResult:
        step, own_workers = probe.step, bool(self._client.crew)
        answers = [
            StepResult(assess(step, seen, own_workers), seen, step=step) for seen in await self.sender.request(probe)
        ]
        judged = _deciding(step, answers)
        seen = judged.seen
        assert seen is not None
        reached_backend = seen.code in codes.BACKEND and not step.is_for_backend
        if step.aim is Aim.REFUSED and (judged.finding.cause is Cause.NOT_REFUSED or reached_backend):
            self.sender.let_through.add(probe.case.clause)
        try:
            judged.controls = await self.sender.controls(probe, judged.finding, seen)
        except AbortRun:
            raise
        except CannotJudge as halt:
            finding = Finding(halt.status, halt.reason, halt.cause, expected=judged.finding.expected)
            return StepResult(finding, seen, [halt.seen] if halt.seen else [])
        judged.finding = conclude(judged.finding, judged.controls)
        pins = (each for each in judged.observations if "only" in horde_of(each.document["request"]))
        self._a_pin_was_served = self._a_pin_was_served or any(each.outcome is Outcome.SERVED for each in pins)
        return judged


def _deciding(step: Step, answers: list[StepResult]) -> StepResult:
    """Of a request's copies, the worst of as many as must hold."""
    if len(answers) == 1:
        return answers[0]
    ranked = sorted(answers, key=lambda each: (each.holds, WORST_FIRST.index(each.finding.status)), reverse=True)
    needed = step.delivery.parallel and step.delivery.parallel.at_least
    best = ranked[: needed or len(answers)]
    return best[-1] if best[-1].holds else ranked[-1]
