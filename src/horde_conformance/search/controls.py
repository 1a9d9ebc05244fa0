"""Sends the controls that a finding rests on."""

from dataclasses import replace

from ..cases.steps import Aim
from ..contract.bodies import Json, horde_of
from ..contract.calls import Call, PollPlan
from ..front.budget import Priority
from ..front.front import Front
from ..front.limits import Purpose
from ..front.request import Request
from ..judge.answer import Answer
from ..judge.exceptions import Inconclusive
from ..judge.finding import Control, Finding
from ..judge.routing import check_taker
from .target import Target
from .trial import Trial


class Controls:
    def __init__(self, front: Front, target: Target) -> None:
        self._front = front
        self._target = target

    async def send(self, trial: Trial, finding: Finding, answer: Answer) -> list[Answer]:
        """Return the answers to the controls that `finding`, about the trial's `answer`, asks for."""
        if finding.control is Control.NONE:
            return []
        base = await self._front.base_control(trial.step.endpoint)  # It raises unless the base is accepted.
        match finding.control:
            case Control.ACCEPTED:
                _refuse_trial_that_is_its_own_control(trial, answer)
                return await self._validate_each(trial, base, has_failed=finding.status == "fail")
            case Control.SERVED:
                return [await self._have_served(_for_job(trial, body)) for body in trial.step.controls]
            case Control.SERVED_NOW:
                afresh = [replace(_for_job(trial, body), share=None) for body in trial.step.controls]
                return [await self._have_served(request) for request in afresh]
            case Control.PASSED_OVER_CAN_SERVE:
                return [await self._have_served_by(trial, worker) for worker in answer.document["passed_over"]]
        return []

    async def _validate_each(self, trial: Trial, base: Answer, has_failed: bool) -> list[Answer]:
        base_call = Call.chat(trial.step.endpoint, self._target.base)
        answers = []
        for control in trial.controls:
            if control.call == base_call:
                answers.append(base)
            elif control.call != trial.request.call:
                answers.append(
                    await self._front.send(replace(control, priority=Priority.NEEDED) if has_failed else control)
                )
        return answers

    async def _have_served_by(self, trial: Trial, worker_id: str) -> Answer:
        """Send the request without its options. The worker that was passed over must then get it."""
        # A control that pins a worker cannot show that another one could serve.
        unpinned = [body for body in trial.step.controls if "only" not in horde_of(body)]
        plan = PollPlan(first=(worker_id,), first_are_preferred=True)
        request = replace(_for_job(trial, unpinned[0] if unpinned else trial.step.valid), plan=plan)
        return check_taker(await self._have_served(request), plan)

    async def _have_served(self, request: Request) -> Answer:
        return await self._target.pool.identify_worker(await self._front.send(request))


def _for_job(trial: Trial, body: Json) -> Request:
    return Request(Call.chat(trial.step.endpoint, body), Purpose.JOB, share=trial.job_share)


def _refuse_trial_that_is_its_own_control(trial: Trial, answer: Answer) -> None:
    if trial.step.aim is Aim.REFUSED and any(control.call == trial.request.call for control in trial.controls):
        raise Inconclusive("its control is the very request that should be refused", answer)
