"""Decides how a step's request is sent: with which job guard, paced or not, shared with other cases or afresh."""

import asyncio
from collections.abc import Hashable
from dataclasses import dataclass, replace

from ..cases.steps import Aim, Case, Probe, Step
from ..cases.values import fill
from ..contract import codes
from ..contract.bodies import models_of
from ..contract.calls import Call
from ..contract.endpoints import Endpoint
from ..contract.refusals import is_refused_for_its_keys
from ..front.client import SHARED, Client
from ..front.guarded import GuardedClient
from ..front.guards import COLON_ID, KUDOS_CAP, Guard
from ..front.limits import Purpose
from ..judge.answer import Answer
from ..judge.exceptions import Inconclusive, NeedsGeneration, NotApplicable, Skip
from ..judge.jobs import has_let_through, has_made_job
from .bind import Binding
from .rationing import Rationing
from .target import Target


@dataclass(frozen=True, slots=True)
class BoundStep:
    """A step with its values filled in, ready to send."""

    case: Case
    binding: Binding
    step: Step
    call: Call
    scope: Hashable  # Equal requests for a job are sent once within one scope, whichever cases need them.
    repeat: int  # How often the case has sent this call already. Each repeat is a request of its own.

    def share(self, repeat: int = 0) -> Hashable:
        """Return the key under which a job is shared. A control has the same as a step that is no repeat."""
        return self.scope, repeat


class Sender:
    def __init__(
        self, client: Client, target: Target, guarded: dict[Endpoint, GuardedClient], rationing: Rationing
    ) -> None:
        self._client = client
        self._target = target
        self._guarded = guarded
        self._rationing = rationing

    async def send(self, bound: BoundStep) -> list[Answer]:
        """Return the answer to the step's request, or to each of its copies if it is parallel."""
        step = bound.step
        if step.endpoint.is_backend or step.aim.takes_job:
            await self._guarded[step.endpoint].base.answer()  # No job is spent before the key and the model are known.
        self._skip_if_header_is_taken(bound.call)
        if step.delivery.parallel:
            copies = range(bound.binding.copies(step))
            return await asyncio.gather(*(self._send_as_written(bound, Purpose.BURST) for _ in copies))
        if step.delivery.together:
            return await self._send_together(bound)
        return [await self._send_one(bound)]

    async def send_guarded(
        self, bound: BoundStep, call: Call, *, is_valid: bool, share: Hashable = None, at_any_cost: bool = False
    ) -> Answer:
        """Send `call`, which is the step's request or one of its controls, with a job guard if one works.

        Without a guard it may become a job. Unless it must go `at_any_cost`, raise NeedsGeneration if the run cannot
        spare one.
        """
        step = bound.step
        guarded = self._guarded[call.endpoint]
        guards = await self._guards_for(bound, call, is_valid)
        passes_validation = is_valid or step.is_for_backend  # Some refusals come only from the backend.
        answer = await guarded.send(
            call,
            guards,
            should_pass_validation=passes_validation,
            share=share,
            confirm=step.aim is not Aim.ANY and step.probe is not Probe.SMALLER,
            paced=step.is_likely_to_fail,
        )
        if answer:
            return answer

        if call.body is not None and not self._target.has_model:
            raise Inconclusive("this front looks the model up before it validates, and it lists none")
        if not at_any_cost:
            await self._check_job_can_be_spared(bound, call, is_valid)
        if is_valid:
            answer = await self._client.send(call, Purpose.JOB, share)
        else:
            answer = await self._client.send(
                call, _purpose_of_refusal(step), share, expected_statuses=step.expected_statuses
            )
        return await guarded.recognise_backend_error(answer)

    async def _send_together(self, bound: BoundStep) -> list[Answer]:
        others = fill(bound.step.delivery.together, bound.binding.lookup)
        calls = [bound.call, *(bound.call.with_body(body) for body in others)]
        await self._client.wait_for_burst(len(calls))
        return await asyncio.gather(
            *(self._send_as_written(replace(bound, call=call), Purpose.BURST) for call in calls)
        )

    async def _send_one(self, bound: BoundStep) -> Answer:
        step = bound.step
        if step.aim is Aim.REFUSED:
            return await self._send_for_refusal(bound)
        if step.aim in (Aim.ACCEPTED, Aim.ANY):
            is_valid = step.aim is Aim.ACCEPTED or any(answer.outcome == "accepted" for answer in step.wire)
            share = SHARED if is_valid and bound.case.generator else None  # It may equal another example's control.
            return await self.send_guarded(bound, bound.call, is_valid=is_valid, share=share)
        if step.aim is Aim.ANSWERED:
            return await self._send_as_written(bound, Purpose.BACKEND)
        must_be_sent_afresh = step.endpoint.is_backend or step.probe
        share_of_job = None if must_be_sent_afresh else bound.share(bound.repeat)
        return await self._send_as_written(bound, Purpose.JOB, share_of_job)

    async def _send_for_refusal(self, bound: BoundStep) -> Answer:
        """A written refusal goes without a guard if it can, just as a client's request would."""
        step, call = bound.step, bound.call
        if not call.is_chat and not step.capped:
            return await self._send_as_written(bound, _purpose_of_refusal(step))
        self._skip_if_unknown_model_is_in_use(step)
        if self._refusal_needs_guard(bound):
            return await self.send_guarded(bound, call, is_valid=False)
        if step.probe:
            return await self._send_probe_for_refusal(bound)
        if has_let_through(self._client.history, bound.case.clause):
            return await self._send_refusal_of_failed_clause(bound)
        return await self._send_as_written(bound, _purpose_of_refusal(step))

    def _refusal_needs_guard(self, bound: BoundStep) -> bool:
        step = bound.step
        is_generated = bound.case.generator is not None
        is_probe_of_the_front = step.probe is not None and not (step.is_for_backend or step.about_model)
        return step.capped or is_generated or is_probe_of_the_front or not self._target.has_model

    async def _send_refusal_of_failed_clause(self, bound: BoundStep) -> Answer:
        """A guard spares the pool another job. If the front refuses after all, the request goes again without it."""
        step, call = bound.step, bound.call
        answer = None
        if may_go_with_cap(step):
            answer = await self._guarded[step.endpoint].send(
                call, self._guards_after_failure(call), should_pass_validation=False, confirm=False, paced=True
            )
        if answer is None:  # No guard will do.
            return await self._send_as_written(bound, Purpose.BACKEND)
        if answer.passed_validation or answer.code in codes.BACKEND:
            return answer
        return await self._send_as_written(bound, _purpose_of_refusal(step))

    def _guards_after_failure(self, call: Call) -> list[Guard]:
        """The colon guard costs no turn in the pace, but is calibrated only against the checks of keys."""
        body = call.body or {}
        colon_will_do = COLON_ID in self._guarded[call.endpoint].suitable_guards(body)
        if colon_will_do and is_refused_for_its_keys(body, self._target.vocabulary):
            return [COLON_ID, KUDOS_CAP]
        return [KUDOS_CAP]

    async def _send_probe_for_refusal(self, bound: BoundStep) -> Answer:
        """Send a probe that is about the model id or the backend. A guard is an option, and could be what matters.

        So it goes without one, unless it is likely to become a volunteer's job.
        """
        step = bound.step
        spares_a_volunteer = has_made_job(self._client.history, bound.case.clause) and not self._target.pool.own_facts
        if spares_a_volunteer and step.about_model:
            return await self.send_guarded(bound, bound.call, is_valid=False)
        may_reach_backend = step.is_for_backend or step.is_likely_to_fail
        return await self._send_as_written(bound, Purpose.BACKEND if may_reach_backend else Purpose.FRONT)

    async def _send_as_written(self, bound: BoundStep, purpose: Purpose, share: Hashable = None) -> Answer:
        step, pool = bound.step, self._target.pool
        plan = pool.poll_plan(step, bound.binding.lookup)
        answer = await self._client.send(bound.call, purpose, share, plan, step.expected_statuses)
        if step.aim is Aim.REFUSED:
            return await self._guarded[step.endpoint].recognise_backend_error(answer)
        return await pool.identify_worker(answer)

    async def _guards_for(self, bound: BoundStep, call: Call, is_valid: bool) -> list[Guard]:
        guarded = self._guarded[call.endpoint]
        names_another_model = models_of(call.body) != [self._target.model]
        # Of the generated examples that must be refused, only the colon ids change the model.
        is_generated_colon_id = names_another_model and not is_valid and bound.case.generator
        if is_generated_colon_id and not await guarded.calibrator.calibration(COLON_ID):
            return []  # Another guard might answer before the front gets to the colon.
        if bound.step.capped:
            return [KUDOS_CAP]
        guards = guarded.suitable_guards(call.body or {}, keep_model=names_another_model)
        if COLON_ID not in guards and self._colon_suits_probe(bound.step, call, is_valid):
            return [COLON_ID, *guards]
        return guards

    def _colon_suits_probe(self, step: Step, call: Call, is_valid: bool) -> bool:
        """Return whether a probe is about the front's validation alone, so that the colon will do in any shape.

        If the colon halts a request that should be refused, another guard must confirm that, or the calibration must.
        """
        if not step.probe or step.endpoint.is_backend or step.about_model:
            return False
        if step.aim is Aim.ACCEPTED:
            return not step.is_likely_to_fail
        if step.aim is not Aim.REFUSED:
            return False
        can_be_confirmed = bool(self._guarded[step.endpoint].base.guards)
        return is_valid or can_be_confirmed or is_refused_for_its_keys(call.body or {}, self._target.vocabulary)

    async def _check_job_can_be_spared(self, bound: BoundStep, call: Call, is_valid: bool) -> None:
        """Raise NeedsGeneration if `call`, which no guard halts, would make a job that the run cannot spare."""
        step = bound.step
        may_be_served = step.aim is Aim.ANY and call.body is not None
        if not (is_valid or step.capped or may_be_served):
            return
        if _differs_in_each_row(bound, call) and step.aim is not Aim.SERVED:  # Far too many for a generation each.
            raise NeedsGeneration("a front that heeds max_kudos", is_flag=False)
        base = await self._guarded[call.endpoint].base.answer()
        run_can_avoid_jobs = base.halted_by_guard
        # A run that can do without jobs makes none unasked. A step that relies on the cap is never worth one unasked.
        needs_spend = step.capped or (is_valid and run_can_avoid_jobs)
        if needs_spend and not self._rationing.may_spend:
            raise NeedsGeneration("--spend")
        if not run_can_avoid_jobs:  # Even the base control is a job here, so a few are allowed.
            self._rationing.claim_generation(bound.case, call)

    def _skip_if_unknown_model_is_in_use(self, step: Step) -> None:
        expects_unknown_model = step.expects_value("code", codes.UNKNOWN_MODEL)
        if expects_unknown_model and all(self._target.is_in_use(model) for model in models_of(step.body)):
            raise NotApplicable("a worker has registered the id that this case takes for unknown")

    def _skip_if_header_is_taken(self, call: Call) -> None:
        own_headers = [header.name.lower() for header in call.headers]
        if call.key:
            own_headers.append(call.endpoint.key_header[0].lower())
        for name in self._client.settings.headers:
            if name.lower() in own_headers:
                raise Skip(f"--header sets {name.lower()}, which this case needs for itself")


def _purpose_of_refusal(step: Step) -> Purpose:
    return Purpose.BACKEND if step.is_for_backend else Purpose.FRONT


def _differs_in_each_row(bound: BoundStep, call: Call) -> bool:
    """Return whether `call` is a probe's own request, or a control that has its row's values."""
    is_control = call is not bound.call
    if is_control:
        return bound.step.probe is Probe.ROW_WITH_CONTROLS
    return bound.step.probe is not None


def may_go_with_cap(step: Step) -> bool:
    """Return whether a refusal can be judged with the kudos cap added. A premise or a count of jobs cannot."""
    return not (step.given or step.has_check_on("jobs"))
