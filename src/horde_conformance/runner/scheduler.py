"""Works through the phases of a run, and stores each case's result."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from ..cases.limits import CaseError
from ..cases.steps import Aim, Case
from ..contract.calls import Call
from ..contract.endpoints import FRONT, ROUTES
from ..front.case_header import sending_for
from ..front.client import Client
from ..front.guarded import GuardedClient
from ..front.limits import Purpose
from ..front.outages import OutageWatch
from ..judge.drift import judge_advertised_options
from ..judge.exceptions import BudgetSpent, CannotJudge
from ..judge.finding import Finding
from ..judge.jobs import has_let_through
from ..judge.options import OptionAnswers
from ..judge.result import TrialResult
from ..judge.symptoms import Rulebook
from ..results import MORE_JOBS
from ..search.case_secrets import CaseSecrets
from ..search.causes import Diagnosis
from ..search.controls import Controls
from ..search.diagnose import Diagnoser
from ..search.drawing import Drawing
from ..search.execute import Executor
from ..search.explore import Explorer
from ..search.generated import Generated
from ..search.rationing import Rationing
from ..search.send import Sender, may_go_with_cap
from ..search.steps import StepRunner
from ..search.target import Target
from ..search.unsupported import Unsupported
from .order import Chore, Phase, Takes, phases
from .plan import Plan
from .store import ResultStore

REPEATS = 3  # Of a failed case, to see whether the front always answers so.
NO_MODEL = "the front lists no model that it would serve; wait for a worker, or bring some with --own-workers"
_EXPLORED_INSTEAD = Finding("skip", "own workers explore this rule instead", applies=False)
_OVER_BUDGET = Finding("skip", f"needs {MORE_JOBS}, or --own-workers", needs=(MORE_JOBS,))


class Scheduler:
    def __init__(
        self,
        plan: Plan,
        rulebook: Rulebook,
        client: Client,
        target: Target,
        drawing: Drawing,
        store: ResultStore,
        secrets: CaseSecrets,
    ) -> None:
        self._plan = plan
        self._catalogue = plan.catalogue
        self._client = client
        self._target = target
        self._store = store

        valid = target.valid_requests()
        guarded = {endpoint: GuardedClient(client, endpoint, valid) for endpoint in ROUTES.values()}
        self._base = guarded[FRONT].base
        self._outages = OutageWatch(client.history, {endpoint: guarded[endpoint].base for endpoint in guarded})
        self._options = OptionAnswers(plan.catalogue.vocabulary.offered)
        self._rationing = Rationing(plan.runnable, self._base, client.budget, may_spend="spend" in plan.granted)
        self._unsupported = Unsupported(guarded[FRONT], self._rationing, target, plan.catalogue)
        sender = Sender(client, target, guarded, self._rationing)
        controls = Controls(client, target, guarded, sender)
        steps = StepRunner(client, target.pool, sender, controls, self._unsupported, rulebook)
        self._executor = Executor(steps, target, client.history, plan.catalogue.deployment_limits, secrets)
        self._diagnoser = Diagnoser(plan, rulebook, target, self._executor, client.budget, secrets)
        self._generated = Generated(
            plan, drawing, self._executor, self._diagnoser, self._rationing, self._outages, store
        )
        self._explorer = Explorer(
            plan, rulebook, target, self._executor, self._diagnoser, drawing, self._outages, store
        )

    async def run(self) -> None:
        """Give every runnable case a result. Raise AbortRun if the run cannot go on."""
        for phase in phases(self._plan.runnable, self._catalogue, self._plan.settings.own_workers):
            await self._run_phase(phase)
        await self._cover_for_failed_explorations()
        await self._repeat_failures()
        await self._send_reproductions()
        await self._outages.close()

    def notes(self) -> Iterator[str]:
        for name in self._options.always_refused():
            advice = f"If this release lacks it, add --without-option {name}."
            if name in ("only", "ignore") and not self._target.pool.is_known:
                advice += " If it refuses our made-up worker ids, --native-url gives real ones."
            yield f"The front refused every request with horde.{name}. {advice}"
        yield from self._unsupported.notes()
        yield from self._explorer.left_out.notes(self._unsupported.names)
        yield from self._rationing.notes()

    async def _run_phase(self, phase: Phase) -> None:
        tasks_per_queue = 1 if phase.one_at_a_time else self._plan.settings.concurrency
        async with asyncio.TaskGroup() as group:
            for queue in phase.queues:
                items = iter(self._postponed_cases(queue) if phase.takes is Takes.THOSE_POSTPONED else queue)
                for _ in range(tasks_per_queue):
                    group.create_task(self._work_through(items, phase.takes))

    async def _work_through(self, items: Iterator[Case | Chore], takes: Takes) -> None:
        """Take items until there are none. Several tasks share one iterator."""
        for item in items:
            if isinstance(item, Chore):
                await self._do_chore(item)
            elif takes is Takes.THOSE_WITHOUT_JOB and self._may_cost_a_job(item):
                continue  # The next phase picks it up.
            elif takes is Takes.THOSE_WITHIN_BUDGET and not self._fits_the_budget(item):
                self._store.add(item, TrialResult(_OVER_BUDGET))
            else:
                with sending_for(item.id):
                    await self._run_and_store(item)

    def _postponed_cases(self, queue: Sequence[Case | Chore]) -> list[Case]:
        """Return the cases without a result. Clauses that have cost a job go last; otherwise guarantees go first."""

        def rank(case: Case) -> tuple[bool, bool]:
            return self._has_let_through(case), not self._catalogue.clauses[case.clause].guarantee

        cases = [item for item in queue if isinstance(item, Case) and item.id not in self._store.results]
        return sorted(cases, key=rank)

    async def _do_chore(self, chore: Chore) -> None:
        match chore:
            case Chore.BASE_CONTROL:
                with suppress(BudgetSpent):  # The cases that need it will say so.
                    await self._base.answer()
            case Chore.PREPARE_WORKERS:
                await self._target.pool.prepare(self._plan.runnable)
            case Chore.LOOK_FOR_NEW_OPTIONS:
                await self._look_for_new_options()

    async def _look_for_new_options(self) -> None:
        answer = await self._client.send(Call(FRONT, "GET", "/openapi.json"), Purpose.FRONT)
        if warning := judge_advertised_options(answer, self._catalogue.vocabulary.known):
            clause = self._catalogue.default_suite.built_in.known_options
            self._store.add_unplanned(clause, "drift", "The front advertises no unknown option.", warning)

    async def _run_and_store(self, case: Case) -> None:
        if case.id in self._store.results:
            return  # It shares its rows with an earlier case.
        async with self._rationing.turn(case):
            skip = self._rationing.skip_for(case)
            if case.is_drawn and not skip and (self._target.has_model or not case.needs_model):
                await self._search(case)
                return
            result = skip or await self._run_case(case)
            self._rationing.record(case, result)
        await self._diagnose_and_store(case, result)

    async def _diagnose_and_store(self, case: Case, result: TrialResult) -> None:
        await self._outages.check(case, result)
        diagnoses: list[Diagnosis] = []
        try:
            diagnoses = await self._diagnoser.of_case(case, result)
        finally:  # A failure stands even if the run ends while it is being shrunk.
            self._options.add(result)
            self._store.add(case, result, diagnoses)
        if case.jobs:
            await self._outages.confirm_refusals_so_far()
        if result.answer is None:
            await asyncio.sleep(0)  # A case that sent nothing has not let the other tasks run.

    async def _search(self, case: Case) -> None:
        """Run a generated or an explored case. These store their own results."""
        cases = [other for other in self._plan.runnable if other.shares_rows] if case.shares_rows else [case]
        try:
            await (self._generated.run(case) if case.generator else self._explorer.run(cases))
        except (CannotJudge, CaseError) as error:
            finding = error.finding if isinstance(error, CannotJudge) else Finding("inconclusive", str(error))
            for unjudged in cases:
                self._store.add(unjudged, TrialResult(finding))

    async def _run_case(self, case: Case) -> TrialResult:
        if case.needs_model and not self._target.has_model:
            return TrialResult(Finding("inconclusive", NO_MODEL))
        return await self._executor.run(case)

    async def _cover_for_failed_explorations(self) -> None:
        """Exploring avoids the bugs that it finds, so in a broken clause it cannot stand in for written cases."""
        for case in filter(self._plan.gives_way_to_exploring, self._plan.cases):
            if self._store.has_failed_case(case.clause):
                with sending_for(case.id):
                    await self._run_and_store(case)
            elif case.id not in self._store.results:
                self._store.add(case, TrialResult(_EXPLORED_INSTEAD))

    async def _repeat_failures(self) -> None:
        """Send failed cases again, since behind a load balancer only one replica may be wrong.

        A clause is left alone after its first case that fails every time.
        """
        steady_clauses: set[str] = set()
        for case in self._plan.runnable:
            failed = self._store.results[case.id].status == "fail"
            if not failed or case.clause in steady_clauses or not self._is_free_to_repeat(case):
                continue
            with sending_for(case.id):
                repeats = [await self._run_case(case) for _ in range(REPEATS)]
            if not any(result.holds for result in repeats):
                steady_clauses.add(case.clause)
                continue
            failures = 1 + [result.finding.status for result in repeats].count("fail")
            self._store.set_hint(
                case.id,
                f"{failures} of {1 + REPEATS} tries failed. "
                "Equal requests get different answers, so the front's replicas may differ.",
            )

    async def _send_reproductions(self) -> None:
        """Find out whether each known bug is still there, whichever cases were selected and whatever the seed."""
        for case in self._plan.reproductions:
            if not self._fits_the_budget(case):
                continue
            with sending_for(case.id):
                result = replace(await self._run_case(case), sample=case.id)
                await self._outages.check(case, result)
                self._store.add_reproduction(case, result, await self._diagnoser.of_case(case, result))

    def _is_free_to_repeat(self, case: Case) -> bool:
        if case.jobs or case.is_drawn or case.alone or self._may_cost_a_job(case):
            return False
        return not self._has_let_through(case) or all(may_go_with_cap(step) for step in case.steps)

    def _may_cost_a_job(self, case: Case) -> bool:
        """Without the kudos cap, nothing is sure to halt a request that gets past validation."""
        if self._base.is_capped:
            return False
        return self._has_let_through(case) or any(step.aim is Aim.ACCEPTED for step in case.steps)

    def _fits_the_budget(self, case: Case) -> bool:
        return case.jobs < self._client.budget.left  # One place stays free for the closing control.

    def _has_let_through(self, case: Case) -> bool:
        return has_let_through(self._client.history, case.clause)
