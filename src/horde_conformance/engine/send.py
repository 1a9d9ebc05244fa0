"""How a step and its controls are sent: with which guard, paced or not, shared or afresh. It judges nothing."""

import asyncio
import json
from collections.abc import Hashable
from dataclasses import dataclass, replace

from .. import codes
from ..calls import Call
from ..cases.loader import Catalogue
from ..cases.overlay import Json, horde_of, models_of
from ..cases.paths import value_at
from ..cases.steps import Aim, Case, Step
from ..cases.values import fill
from ..endpoints import FRONT, ROUTES
from ..horde.client import Client, Purpose
from ..horde.guards import CAP, COLON, Guards
from ..horde.target import Target
from ..judge.exceptions import Inconclusive, NeedsGeneration, Skip
from ..judge.finding import Control, Finding
from ..judge.match import meets
from ..observation import Observation, Outcome
from ..workers.ticket import ANYONE, Orders
from .bind import Binding
from .rationing import Rationing


@dataclass(frozen=True, slots=True)
class Probe:
    """A bound step, ready to send."""

    case: Case
    binding: Binding
    step: Step
    call: Call
    scope: Hashable  # Within one scope equal jobs are sent once,
    repeat: int  # unless the case itself repeats them.


class Sender:
    def __init__(self, client: Client, target: Target, catalogue: Catalogue, cases: list[Case]) -> None:
        self.client = client
        self.target = target
        self.guards = {endpoint: Guards(client, target, catalogue, endpoint) for endpoint in ROUTES.values()}
        self.let_through: set[str] = set()  # Clauses with a request that reached the backend and should not have.
        self._spend = client.settings.spend or client.settings.own_workers
        self.rationing = Rationing(cases, self.guards[FRONT], client.budget, self._spend)

    async def request(self, probe: Probe) -> list[Observation]:
        """The answer to the step's request, or to each of its copies."""
        step, call = probe.step, probe.call
        if step.endpoint.is_backend or step.aim.takes_job:
            await self.guards[step.endpoint].base()
        own_headers = [header.name for header in call.headers] + [step.endpoint.key_header[0]] * bool(call.key)
        for name in {*map(str.lower, own_headers)} & {*map(str.lower, self.client.settings.headers)}:
            raise Skip(f"--header sets {name}, which this case needs for itself")
        if step.delivery.parallel:
            copies = probe.binding.copies(step)
            return await asyncio.gather(*(self._plain(probe, Purpose.BURST, None) for _ in range(copies)))
        if step.aim is Aim.REFUSED:
            return [await self._for_refusal(probe)]
        if step.aim in (Aim.ACCEPTED, Aim.ANY):
            valid = step.aim is Aim.ACCEPTED or any(each.outcome == "accepted" for each in step.wire)
            return [await self._guarded(probe, call, valid, share=0 if valid and probe.case.generator else None)]
        if step.aim is Aim.ANSWERED:
            return [await self._plain(probe, Purpose.BACKEND, None)]
        return [
            await self._plain(probe, Purpose.JOB, None if step.endpoint.is_backend else (probe.scope, probe.repeat))
        ]

    async def _plain(self, probe: Probe, purpose: Purpose, share: Hashable) -> Observation:
        step = probe.step
        seen = await self.client.send(probe.call, purpose, share, self._orders(probe), step.expected_statuses)
        if step.aim is Aim.REFUSED:
            return await self.guards[step.endpoint].explained(seen)
        return await self._with_worker(seen)

    async def _for_refusal(self, probe: Probe) -> Observation:
        """A written refusal carries no guard, just as a client's request would not."""
        step, guards = probe.step, self.guards[probe.step.endpoint]
        if not probe.call.is_chat and not step.capped:
            return await self._plain(probe, Purpose.BACKEND if step.is_for_backend else Purpose.FRONT, None)
        if step.names("code", codes.UNKNOWN_MODEL) and all(map(self.target.is_taken, models_of(step.body))):
            raise Skip("a worker has registered the id that this case takes for unknown")
        if step.capped or probe.case.generator or not self.target.has_model:
            return await self._guarded(probe, probe.call, valid=False)
        needs_its_own_answer = step.given or self._orders(probe).count_jobs
        if probe.case.clause in self.let_through and not needs_its_own_answer:
            # Spare the pool another job. A refusal by the front itself is then repeated without the cap.
            seen = await guards.send(probe.call, [CAP], valid=True)
            if seen and (seen.passed_validation or seen.code in codes.BACKEND):
                return seen
        paced = step.is_for_backend or probe.case.clause in self.let_through
        return await self._plain(probe, Purpose.BACKEND if paced else Purpose.FRONT, None)

    async def _guarded(
        self, probe: Probe, call: Call, valid: bool, share: Hashable = None, confirms_failure: bool = False
    ) -> Observation:
        """Send `call` with a job guard if one works. If none does, a control that confirms a failure goes anyway."""
        step, guards, body = probe.step, self.guards[call.endpoint], call.body or {}
        about_model = models_of(body) != [self.target.model]
        choices = [CAP] if step.capped else guards.choices(body, about_model)
        if about_model and not valid and probe.case.generator and not await guards.proof(COLON, {}):
            choices = []  # Another guard may go with a colon id only where the colon is known to come first.
        if seen := await guards.send(call, choices, valid or step.is_for_backend, share, step.aim is not Aim.ANY):
            return seen
        if call.body is not None and not self.target.has_model:
            raise Inconclusive("this front looks the model up before it validates, and it lists none")
        if not confirms_failure:
            await self._check_unguarded(probe, call, valid)
        purpose = Purpose.JOB if valid else Purpose.BACKEND if step.is_for_backend else Purpose.FRONT
        return await guards.explained(
            await self.client.send(call, purpose, share, foreseen=() if valid else step.expected_statuses)
        )

    async def _check_unguarded(self, probe: Probe, call: Call, valid: bool) -> None:
        """Raise NeedsGeneration if `call`, which no guard halts, would make a job that the run cannot spare."""
        step = probe.step
        may_be_served = step.aim is Aim.ANY and call.body is not None
        if not (valid or step.capped or may_be_served):
            return
        base_is_guarded = (await self.guards[call.endpoint].base()).guarded
        if not self._spend and (step.capped or (valid and base_is_guarded)):
            raise NeedsGeneration("--spend")
        if not base_is_guarded:
            self.rationing.claim_generation(probe.case, call)

    async def controls(self, probe: Probe, finding: Finding, seen: Observation) -> list[Observation]:
        """Send the controls that `finding` rests on."""
        step, wanted = probe.step, finding.control
        if wanted is Control.NONE:
            return []
        base = await self.guards[step.endpoint].base()
        if wanted is Control.BASE:
            return []
        if wanted is Control.ACCEPTED:
            return await self._accepted_controls(probe, seen, base, confirms_failure=finding.status == "fail")
        share = None if wanted is Control.SERVED_NOW else (probe.scope, 0)
        plans = [(body, ANYONE) for body in step.controls]
        if wanted is Control.EXCLUDED_SERVE:  # A control that pins a worker cannot show that another could serve.
            body = next((c for c in step.controls if "only" not in horde_of(c)), fill(step.valid, probe.binding.lookup))
            plans = [(body, Orders((worker,), wanted=True)) for worker in seen.document["passed_over"]]
        return [await self._served(Call.chat(step.endpoint, body), share, orders) for body, orders in plans]

    async def _accepted_controls(
        self, probe: Probe, seen: Observation, base: Observation, confirms_failure: bool
    ) -> list[Observation]:
        step, base_call = probe.step, Call.chat(probe.step.endpoint, self.target.base)
        calls = [Call.chat(step.endpoint, body) for body in step.controls if body != self.target.base]
        if step.aim is Aim.REFUSED and probe.call in (calls or [base_call]):
            raise Inconclusive("its control is the very request that should be refused", seen)
        answers = [base] if self.target.base in step.controls else []
        for call in calls:
            if call != probe.call:
                answers.append(await self._guarded(probe, call, valid=True, share=0, confirms_failure=confirms_failure))
        return answers

    async def _served(self, call: Call, share: Hashable, orders: Orders) -> Observation:
        seen = await self._with_worker(await self.client.send(call, Purpose.JOB, share, orders))
        if orders.first and seen.outcome is Outcome.SERVED and value_at(seen.document, "worker.id") not in orders.first:
            return replace(
                seen, outcome=Outcome.UNCLEAR, problem="the excluded worker gets no job without the option either"
            )
        return seen

    def _orders(self, probe: Probe) -> Orders:
        """Unless the case names who goes first, it is those who must not get the job."""
        step, how = probe.step, probe.step.delivery
        if not self.client.crew:
            return ANYONE
        if not (first := fill(how.first, probe.binding.lookup)) and (checks := step.expect.below("worker")):
            workers = self.target.pool.workers.values()
            first = [each["id"] for each in workers if each["serves_model"] and not meets(checks, {"worker": each})]
        scripts: list[Json] = [fill(each.model_dump(exclude_unset=True), probe.binding.lookup) for each in how.answers]
        counts = any(each.below("jobs") for each in step.expectations)
        return Orders(tuple(first), bool(how.first), json.dumps(scripts), how.abandon, counts)

    async def _with_worker(self, seen: Observation) -> Observation:
        """A volunteer is known only by the id in its reply."""
        name = value_at(seen.document, "reply.x_horde.worker_id")
        if isinstance(name, str) and "worker" not in seen.document and self.target.knows_pool:
            if name not in self.target.pool.workers:
                await self.target.read_pool()
            if name in self.target.pool.workers:
                seen.document["worker"] = self.target.pool.workers[name]
        return seen
