"""Runs the steps of a bound case: sends each, has it assessed, and sends the controls that the finding asks for."""

from collections import Counter
from dataclasses import replace

from ..cases.steps import Case
from ..contract.calls import Call
from ..front.client import Client
from ..judge.answer import JobCreated
from ..judge.assess import assess, got_through, with_controls
from ..judge.exceptions import CannotJudge, NeedsGeneration
from ..judge.history import GotThrough
from ..judge.result import TrialResult, result_of_case, result_of_copies
from ..judge.symptoms import Rulebook
from ..workers.pool import WorkerPool
from .bind import Binding
from .controls import Controls
from .send import BoundStep, Sender
from .unsupported import Unsupported


class StepRunner:
    def __init__(
        self,
        client: Client,
        pool: WorkerPool,
        sender: Sender,
        controls: Controls,
        unsupported: Unsupported,
        rulebook: Rulebook,
    ) -> None:
        self._rulebook = rulebook
        self._client = client
        self._pool = pool
        self._sender = sender
        self._controls = controls
        self._unsupported = unsupported

    async def run(self, case: Case, binding: Binding, attempt: int) -> TrialResult:
        """Run the steps in order as long as they hold, and return the result that stands for the case.

        No job is shared with another `attempt`, nor, if the case runs alone, with another case.
        """
        scope = (attempt, case.id if case.alone else None)
        results: list[TrialResult] = []
        times_sent = Counter[Call]()
        for step in case.steps:
            if any(self._pool.snapshot.fits(queries, binding.lookup) for queries in step.unless):
                continue
            filled, call = binding.bind_step(step)
            result = await self._run_step(BoundStep(case, binding, filled, call, scope, times_sent[call]))
            results.append(result)
            times_sent[call] += 1
            if not (result.holds and result.answer):
                break
            binding.save(step, result.answer)
        if self._client.native_jobs.uncancelled:
            await self._cancel_native_jobs(results)
        return result_of_case(results)

    async def _run_step(self, bound: BoundStep) -> TrialResult:
        await self._unsupported.skip_if_field_is_ignored(bound.case, bound.step)
        try:
            result = await self._add_controls(bound, await self._send_and_assess(bound))
        except NeedsGeneration as error:
            result = TrialResult.not_judged(error)
        return await self._unsupported.skip_if_extra_is_refused(bound.case, bound.step, result)

    async def _send_and_assess(self, bound: BoundStep) -> TrialResult:
        step = bound.step
        answers = await self._sender.send(bound)
        if step.has_check_on("breaches"):
            answers = [self._rulebook.with_breaches(answer) for answer in answers]
        results = [TrialResult(assess(step, answer), answer, step=step) for answer in answers]
        if step.delivery.parallel:
            return result_of_copies(results, step.delivery.parallel.at_least)
        if step.delivery.together:
            decisive = result_of_copies(results, at_least=None)
            others = tuple(answer for answer in answers if answer is not decisive.answer)
            return replace(decisive, earlier_steps=others)
        return results[0]

    async def _add_controls(self, bound: BoundStep, result: TrialResult) -> TrialResult:
        finding, answer = result.finding, result.answer
        assert answer is not None
        history, clause = self._client.history, bound.case.clause
        if got_through(bound.step, finding, answer):
            history.append(GotThrough(clause, made_job=answer.job_created is not JobCreated.NO))
        try:
            controls = await self._controls.send(bound, finding, answer)
        except CannotJudge as error:
            finding = replace(error.finding, expected=finding.expected)
            return TrialResult(finding, answer, (error.answer,) if error.answer else ())
        return replace(result, finding=with_controls(finding, controls), controls=tuple(controls))

    async def _cancel_native_jobs(self, results: list[TrialResult]) -> None:
        for result in results:
            for answer in result.answers:
                await self._client.cancel_job_of(answer)
