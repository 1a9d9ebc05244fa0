"""Sends the controls that a finding rests on."""

from collections.abc import Hashable

from ..cases.steps import Aim, Probe
from ..cases.values import fill
from ..contract.bodies import Json, horde_of
from ..contract.calls import NO_PLAN, Call, PollPlan
from ..contract.endpoints import Endpoint
from ..front.client import SHARED, Client
from ..front.guarded import GuardedClient
from ..front.limits import Purpose
from ..judge.answer import Answer
from ..judge.exceptions import Inconclusive
from ..judge.finding import Control, Finding
from ..judge.routing import check_taker
from .send import BoundStep, Sender
from .target import Target


class Controls:
    def __init__(self, client: Client, target: Target, guarded: dict[Endpoint, GuardedClient], sender: Sender) -> None:
        self._client = client
        self._target = target
        self._guarded = guarded
        self._sender = sender

    async def send(self, bound: BoundStep, finding: Finding, answer: Answer) -> list[Answer]:
        """Return the answers to the controls that `finding`, about the step's `answer`, asks for."""
        if finding.control is Control.NONE:
            return []
        base = await self._guarded[bound.step.endpoint].base.answer()  # It raises unless the base is accepted.
        match finding.control:
            case Control.ACCEPTED:
                return await self._send_guarded(bound, answer, base, at_any_cost=finding.status == "fail")
            case Control.SERVED:
                return [await self._send_for_job(bound, body, bound.share()) for body in bound.step.controls]
            case Control.SERVED_NOW:
                return [await self._send_for_job(bound, body, share=None) for body in bound.step.controls]
            case Control.PASSED_OVER_CAN_SERVE:
                return await self._send_to_each(bound, answer.document["passed_over"], bound.share())
        return []

    async def _send_guarded(self, bound: BoundStep, answer: Answer, base: Answer, at_any_cost: bool) -> list[Answer]:
        """Send each control with a job guard. A control that is the base request has been sent already."""
        step, base_body = bound.step, self._target.base
        # A row's sender or spelling may be what the front refuses, so its own controls are sent in the same way.
        like = bound.call if step.probe is Probe.ROW_WITH_CONTROLS else Call.chat(step.endpoint, base_body)
        calls = [like.with_body(body) for body in step.controls if body != base_body or like is bound.call]
        is_own_control = bound.call in calls if calls else bound.call == Call.chat(step.endpoint, base_body)
        if step.aim is Aim.REFUSED and is_own_control:
            raise Inconclusive("its control is the very request that should be refused", answer)
        answers = [base] if base_body in step.controls else []
        for call in calls:
            if call != bound.call:
                control = await self._sender.send_guarded(
                    bound, call, is_valid=True, share=SHARED, at_any_cost=at_any_cost
                )
                answers.append(control)
        return answers

    async def _send_to_each(self, bound: BoundStep, worker_ids: list[str], share: Hashable) -> list[Answer]:
        """Send the request without its options once for each worker that was passed over, which must then get it."""
        # A control that pins a worker cannot show that another one could serve.
        unpinned = [body for body in bound.step.controls if "only" not in horde_of(body)]
        body = unpinned[0] if unpinned else fill(bound.step.valid, bound.binding.lookup)
        answers = []
        for worker_id in worker_ids:
            plan = PollPlan(first=(worker_id,), first_are_preferred=True)
            answers.append(check_taker(await self._send_for_job(bound, body, share, plan), plan))
        return answers

    async def _send_for_job(self, bound: BoundStep, body: Json, share: Hashable, plan: PollPlan = NO_PLAN) -> Answer:
        answer = await self._client.send(Call.chat(bound.step.endpoint, body), Purpose.JOB, share, plan)
        return await self._target.pool.identify_worker(answer)
