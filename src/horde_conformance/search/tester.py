"""Tries a trial: sends it, has its answer judged, and sends the controls that the finding asks for."""

from collections.abc import AsyncIterator, Awaitable, Callable, Container, Hashable, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

from ..cases.limits import CaseError, check_total
from ..cases.loader import Catalogue
from ..cases.steps import Aim, Case, Step
from ..contract.bodies import horde_of, without
from ..front.front import Front
from ..judge.answer import Answer, Outcome
from ..judge.assess import assess, with_controls
from ..judge.exceptions import CannotJudge
from ..judge.finding import Finding, Kind
from ..judge.result import TrialResult, result_of_case, result_of_copies
from ..judge.routing import OVERTAKEN
from ..judge.symptoms import Rulebook, body_of
from ..judge.whole_run import can_fail_later, late_failure
from .bind import Binding
from .case_secrets import CaseSecrets
from .controls import Controls
from .crashes import CrashTest, needs_crash_test
from .http_parts import with_http_parts
from .optional import OptionalParts
from .target import Target
from .trial import ROW_WITH_OWN_CONTROLS, Terms, Trial, TrialMaker
from .waiting import Stopwatch

Attempt = Callable[[int], Awaitable[TrialResult]]  # It takes the attempt's number. Two attempts share no job.

_RESTS_ON = "it rests on the rule {}, which is skipped"


class Tester:
    def __init__(
        self,
        front: Front,
        target: Target,
        catalogue: Catalogue,
        rulebook: Rulebook,
        secrets: CaseSecrets,
        first_cases: Container[str],
    ) -> None:
        """`first_cases` has the id of each clause's first case."""
        self.front = front
        self.target = target
        self.rulebook = rulebook
        self.secrets = secrets
        self.first_cases = first_cases
        self._deployment_limits = catalogue.deployment_limits
        self._controls = Controls(front, target)
        self._crash_test = CrashTest(front)
        self._stopwatch = Stopwatch(front, target.base)
        self._optional = OptionalParts(catalogue, target, first_cases)

    async def try_once(self, trial: Trial) -> TrialResult:
        if clause := self._skipped_refusal_behind(trial):
            return TrialResult(Finding("skip", _RESTS_ON.format(clause), applies=False))
        for part in self._optional.fields(trial):
            if not await self.front.reads(part):
                reason = f"this front does not read the request field `{part.name}`"
                return TrialResult(Finding("skip", reason, applies=False))
        try:
            result = await self._send_and_assess(trial)
        except CannotJudge as error:
            result = TrialResult.not_judged(error)
        else:
            result = await self._add_controls(trial, result)
        if clause := self._skipped_effect_behind(trial, result):
            return replace(result, finding=Finding("skip", _RESTS_ON.format(clause)))
        return await self._skip_if_part_is_refused(trial, result)

    async def try_step(self, case: Case, step: Step, terms: Terms) -> TrialResult:
        """Return the result of a filled-in step that the harness has made from the case."""

        async def attempt(number: int) -> TrialResult:
            return await self.try_once(self.trial_for(case, step, terms, number))

        return await self.until_sure(case, attempt)

    async def try_steps(
        self, case: Case, binding: Binding, steps: Sequence[Step], terms: Terms, attempt: Hashable = 0
    ) -> TrialResult:
        """Try steps of a written case in order, for as long as they hold."""
        maker = TrialMaker(case, binding, self.target, terms, attempt)
        sent: list[Step] = []
        results: list[TrialResult] = []
        bytes_sent = 0
        for step in steps:
            if any(self.target.pool.snapshot.fits(queries, binding.lookup) for queries in step.unless):
                continue
            trial = maker.trial(binding.fill(step))
            bytes_sent += trial.size
            check_total(bytes_sent)
            sent.append(step)
            result = replace(await self.try_once(trial), steps=tuple(sent))
            results.append(result)
            if not (result.holds and result.answer):
                break
            binding.save(step, result.answer)
        return result_of_case(results)

    async def judge_again(self, trial: Trial, answer: Answer) -> TrialResult:
        """Judge an answer by this trial's controls. To send its request again could reach another replica."""
        result = await self._add_controls(trial, TrialResult(assess(trial.step, answer), answer, step=trial.step))
        return await self._skip_if_part_is_refused(trial, result)

    def trial_for(self, case: Case, step: Step, terms: Terms, attempt: int = 0) -> Trial:
        return TrialMaker(case, self.bind(case), self.target, terms, attempt).trial(step)

    async def with_crash_tested(self, case: Case, result: TrialResult) -> TrialResult:
        """Return `result`, or a failure if it held only on a repeat and its error comes with its request alone."""
        if result.step and needs_crash_test(result):
            step = with_http_parts(result.step, {"new_connection": True})
            with suppress(CannotJudge):
                return await self._crash_test.judge(result, self.trial_for(case, step, ROW_WITH_OWN_CONTROLS))
        return result

    async def until_sure(self, case: Case, attempt: Attempt) -> TrialResult:
        """Make the attempt. If our workers may have missed something, as after a lost poll, make it again."""
        result = await self.complete(case, attempt(0))
        attempts = 1
        while result.doubt and attempts < _attempts_after(result.doubt):
            result = await self.complete(case, attempt(attempts))
            attempts += 1
        if result.doubt:
            return replace(result, finding=Finding("inconclusive", result.doubt))
        if can_fail_later(case, result):
            return late_failure(result, self.front.client.history) or result
        return result

    async def complete(self, case: Case, attempt: Awaitable[TrialResult]) -> TrialResult:
        """Return the attempt's result, or why it has none, and cancel the jobs that it left on the native route."""
        try:
            result = await attempt
        except (CannotJudge, CaseError, RecursionError) as error:
            return not_judged(case, error)
        if self.front.client.native_jobs.uncancelled:
            for answer in result.answers:
                await self.front.client.cancel_job_of(answer)
        return result

    def bind(self, case: Case, avoid: Iterable[str] = ()) -> Binding:
        return Binding(case, self.target, self._deployment_limits, self.secrets, avoid)

    @asynccontextmanager
    async def declaring(self, case: Case) -> AsyncIterator[Binding]:
        """Bind the case's workers, and have them declare what it says until the block ends."""
        binding = self.bind(case)
        async with self.target.pool.declaring(binding.declarations()):
            yield binding

    def _skipped_refusal_behind(self, trial: Trial) -> str | None:
        """Return the skipped clause whose refusal a case of ours counts on. Such a request could become a job."""
        step = trial.step
        if not (self.rulebook.skipped_checks and step.is_chat and step.aim in (Aim.REFUSED, Aim.ANY)):
            return None
        body = body_of(step) or {}
        if step.capped:  # Its cap is only its job guard.
            body = body | {"horde": without(horde_of(body), "max_kudos")}
        clause = self.rulebook.skipped_refusal_of(body, is_native=step.endpoint.is_backend)
        return clause if clause and trial.case.ships_with_harness else None

    def _skipped_effect_behind(self, trial: Trial, result: TrialResult) -> str | None:
        """Return the skipped clause that may be why a case of ours did not pass."""
        if result.finding.status in ("pass", "skip") or not trial.step.tests_an_effect:
            return None
        clause = self.rulebook.skipped_effect_in(trial.step.body or {})
        if not (clause and trial.case.ships_with_harness):
            return None
        breaks_another_rule = result.answer and self.rulebook.of_answer(result.answer)
        return None if breaks_another_rule else clause

    async def _send_and_assess(self, trial: Trial) -> TrialResult:
        step = trial.step
        results = [TrialResult(assess(step, answer), answer, step=step) for answer in await self._send(trial)]
        if step.delivery.parallel:
            return result_of_copies(results, step.delivery.parallel.at_least)
        if step.delivery.together:
            decisive = result_of_copies(results, at_least=None)
            others = tuple(result.answer for result in results if result.answer and result is not decisive)
            return replace(decisive, earlier_steps=others)
        return results[0]

    async def _send(self, trial: Trial) -> list[Answer]:
        step = trial.step
        if step.capped and step.raw is not None:  # The cap is written into it, and no other guard can be added.
            await self.front.require_cap(step.endpoint)
        if step.delivery.together:
            await self.front.client.wait_for_burst(1 + len(trial.beside))
        if trial.beside:
            answers = await self.front.send_at_once([trial.request, *trial.beside])
        else:
            answers = [await self.front.send(trial.request)]
        if step.aim is not Aim.REFUSED:
            answers = [await self.target.pool.identify_worker(answer) for answer in answers]
        if step.has_check_on("waited") or step.has_check_on("breaches"):
            answers = [await self._timed(trial, answer) for answer in answers]
        if step.has_check_on("breaches"):
            answers = [self.rulebook.with_breaches(answer) for answer in answers]
        return answers

    async def _timed(self, trial: Trial, answer: Answer) -> Answer:
        """Add whether the front waited, if nobody took the job. Only a step that checks `waited` depends on that."""
        if answer.outcome is not Outcome.UNSERVED or trial.step.aim is not Aim.UNSERVED:
            return answer
        try:
            return await self._stopwatch.with_waited(trial, answer)
        except CannotJudge:
            if trial.step.has_check_on("waited"):
                raise
            return answer

    async def _add_controls(self, trial: Trial, result: TrialResult) -> TrialResult:
        finding, answer = result.finding, result.answer
        assert answer is not None
        if answer.doubt:
            return result
        try:
            controls = await self._controls.send(trial, finding, answer)
        except CannotJudge as error:
            finding = replace(error.finding, expected=finding.expected)
            return TrialResult(finding, answer, (error.answer,) if error.answer else ())
        return replace(result, finding=with_controls(finding, controls), controls=tuple(controls))

    async def _skip_if_part_is_refused(self, trial: Trial, result: TrialResult) -> TrialResult:
        """Return a skip if the trial has an optional part that this front does not take, and otherwise `result`."""
        if _valid_request_was_refused(trial, result):
            parts = [*self._optional.fields(trial), *self._optional.options(trial)]
        elif result.finding.kind is Kind.NO_GUARD:
            parts = self._optional.fields(trial)
        else:
            return result
        for part in parts:
            if not await self.front.accepts(part):
                reason = f"this front refuses even a plain request with `{part.name}`"
                return replace(result, finding=Finding("skip", reason, applies=False))
        return result


def _attempts_after(doubt: str) -> int:
    """A marker is overtaken by chance, whenever the account earns kudos at the wrong moment. Other doubts persist."""
    return 8 if doubt == OVERTAKEN else 2


def not_judged(case: Case, error: CannotJudge | CaseError | RecursionError) -> TrialResult:
    if isinstance(error, CannotJudge):
        return TrialResult.not_judged(error)
    if isinstance(error, RecursionError):
        return TrialResult(Finding("inconclusive", "the answer is nested too deeply to judge"))
    # A team can mend its own case. A bundled one is too large only because of --deployment.
    return TrialResult(Finding("inconclusive" if case.is_literal else "skip", str(error)))


def _valid_request_was_refused(trial: Trial, result: TrialResult) -> bool:
    valid = list(result.controls)
    if result.answer and trial.step.aim is not Aim.REFUSED:
        valid.append(result.answer)
    return any(answer.is_refused_by_front for answer in valid)
