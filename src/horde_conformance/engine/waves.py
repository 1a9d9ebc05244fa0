"""Sends the cases in waves: first what costs no job, last what the budget can spare."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress

from ..calls import Call
from ..cases.limits import CaseError
from ..cases.steps import Aim, Case
from ..endpoints import FRONT
from ..horde.client import Client, Purpose
from ..horde.target import Target
from ..judge import drift
from ..judge.exceptions import BudgetSpent
from ..judge.finding import Finding
from ..judge.result import StepResult
from ..plan import Plan
from ..text import count
from .case_secrets import CaseSecrets
from .evidence import Evidence
from .execute import Executor
from .generated import Generated
from .outage import OutageWatch
from .prepare import warm_up
from .schedule import Schedule
from .send import Sender
from .store import ResultStore

REPEATS = 3  # Of a failed case, to see whether the front always answers so.
NO_MODEL = "the front lists no model that it would serve; wait for a worker, or bring some with --own-workers"


class Waves:
    def __init__(
        self, plan: Plan, client: Client, target: Target, generated: Generated, store: ResultStore, secrets: CaseSecrets
    ) -> None:
        self.sender = Sender(client, target, plan.catalogue, plan.runnable)
        self.evidence = Evidence(plan.catalogue, target)
        self.watch = OutageWatch(self.sender.guards)
        self._plan = plan
        self._client = client
        self._target = target
        self._generated = generated
        self._store = store
        self._executor = Executor(self.sender, plan.catalogue, secrets)
        self._deferred: list[Case] | None = None  # A list while cases that may cost a job are being put off.
        client.listeners += [self.evidence.listen, self.watch.listen]

    async def run(self, cases: list[Case]) -> None:
        clauses, crew = self._plan.catalogue.clauses, self._client.crew
        schedule = Schedule.of(cases, clauses, bool(crew))
        async with asyncio.TaskGroup() as group:
            guarantees = iter(schedule.guarantees)
            for _ in range(self._plan.settings.concurrency):
                group.create_task(self._begin(guarantees))

        self._deferred = deferred = list[Case]()
        async with asyncio.TaskGroup() as group:
            if crew and any(case.jobs for case in cases):
                group.create_task(warm_up(self._client, crew, self._target))
            if any(case.clause == "options-accepted" for case in cases):
                group.create_task(self._look_for_drift())
            await self._wave(schedule.unpaced, schedule.paced)
        self._deferred = None
        await self._wave(
            sorted(deferred, key=lambda c: (c.clause in self.sender.let_through, not clauses[c.clause].guarantee))
        )
        await self._wave(schedule.spending)
        await self._work(iter(schedule.alone))
        await self._work(self._within_budget(schedule.spare))
        await self._repeat_failures(cases)
        if crew:
            await crew.sweep(crew.roster.workers)
        await self.watch.close()

    def notes(self) -> Iterator[str]:
        for name in self.evidence.refused_everywhere():
            advice = f"If this release lacks it, add --without-option {name}."
            if name in ("only", "ignore") and not self._target.knows_pool:
                advice += " If it refuses our made-up worker ids, --native-url gives real ones."
            yield f"The front refused every request with horde.{name}. {advice}"
        yield from self._executor.unsupported.notes()
        yield from self.sender.rationing.notes()

    async def _begin(self, guarantees: Iterator[Case]) -> None:
        """The base control goes out as soon as each guarantee's first case has."""
        await self._work(guarantees)
        with suppress(BudgetSpent):
            await self.sender.guards[FRONT].base()

    async def _wave(self, *queues: list[Case]) -> None:
        async with asyncio.TaskGroup() as group:
            for queue in map(iter, queues):
                for _ in range(self._plan.settings.concurrency):
                    group.create_task(self._work(queue))

    async def _work(self, queue: Iterator[Case]) -> None:
        for case in queue:
            if self._deferred is not None and self._may_cost_a_job(case):
                self._deferred.append(case)
                continue
            judged = await self._judge_within_share(case)
            self.evidence.note(judged)
            await self.watch.note(case.id, judged)
            self._store.add(case, judged)
            if case.jobs:
                await self.watch.catch_up()
            if not judged.seen:
                await asyncio.sleep(0)  # A case that sent nothing has not yielded.

    async def _judge_within_share(self, case: Case) -> StepResult:
        rationing = self.sender.rationing
        async with rationing.turn(case):
            judged = rationing.skip_for(case) or await self._judge(case)
            rationing.record(case, judged)
            return judged

    async def _judge(self, case: Case) -> StepResult:
        if not self._target.has_model and case.needs_model:
            return StepResult(Finding("inconclusive", NO_MODEL))
        try:
            return await (self._generated.run(case, self._executor) if case.generator else self._executor.run(case))
        except CaseError as error:
            return StepResult(Finding("inconclusive", str(error)))
        except RecursionError:
            return StepResult(Finding("inconclusive", "the answer is nested too deeply to judge"))

    def _may_cost_a_job(self, case: Case) -> bool:
        """Without the cap, nothing is sure to halt a request that gets past validation."""
        gets_through = case.clause in self.sender.let_through or any(step.aim is Aim.ACCEPTED for step in case.steps)
        return gets_through and not self.sender.guards[FRONT].has_cap

    def _within_budget(self, cases: list[Case]) -> Iterator[Case]:
        """One place stays free for the closing control."""
        for case in cases:
            if case.jobs < self._client.budget.left:
                yield case
            else:
                self._store.add(case, StepResult(Finding("skip", "needs a larger --max-jobs, or --own-workers")))

    async def _repeat_failures(self, cases: list[Case]) -> None:
        """Behind a load balancer one replica may be wrong. A clause is left at its first steady failure."""
        steady: set[str] = set()
        for case in cases:
            failed = self._store.results[case.id].status == "fail"
            if not failed or case.clause in steady or not self._is_free_to_repeat(case):
                continue
            statuses = [(await self._judge(case)).finding.status for _ in range(REPEATS)]
            if not {"pass", "warn"} & {*statuses}:
                steady.add(case.clause)
                continue
            tries = f"{1 + statuses.count('fail')} of {REPEATS + 1} tries failed"
            self._store.amend(
                case.id, f"{tries}. Equal requests get different answers, so the front's replicas may differ."
            )

    def _is_free_to_repeat(self, case: Case) -> bool:
        if case.jobs or case.generator or case.alone or self._may_cost_a_job(case):
            return False
        goes_without_cap = any(step.given for step in case.steps)
        return not (goes_without_cap and case.clause in self.sender.let_through)

    async def _look_for_drift(self) -> None:
        seen = await self._client.send(Call(FRONT, "GET", "/openapi.json"), Purpose.FRONT)
        with suppress(RecursionError):
            if options := drift.unknown_options(seen.document.get("reply"), self._plan.catalogue.vocabulary.known):
                reason = (
                    f"/openapi.json has {count(len(options), 'horde key')} that no case covers: {', '.join(options)}"
                )
                finding = Finding("warn", reason, expected="only known options", actual=", ".join(options))
                judged = StepResult(finding, seen, hint="Add this to a case file.", as_yaml=drift.as_yaml(options))
                self._store.add_unplanned(
                    "options-accepted", "drift", "The front advertises no unknown option.", judged
                )
