"""Runs the cases in their order, and adds each one's finding to the ledger."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from ..cases.steps import Case
from ..contract.calls import Call
from ..contract.endpoints import FRONT
from ..front.case_header import sending_for
from ..front.front import Front
from ..front.limits import Purpose
from ..front.throttle import now
from ..judge.drift import judge_advertised_options
from ..judge.exceptions import BudgetSpent
from ..judge.finding import Finding
from ..judge.result import TrialResult
from ..results import MORE_JOBS
from ..search.planning import needs_markers
from ..search.source import CaseFinding
from ..search.sources import Sources
from ..support.tasks import work_through
from ..workers.pool import WorkerPool
from .ledger import Ledger, unplanned_case
from .order import Order, order_of
from .plan import Plan

_EXPLORED_INSTEAD = TrialResult(Finding("skip", "own workers explore this rule instead", applies=False))
_OVER_BUDGET = TrialResult(Finding("skip", f"needs {MORE_JOBS}, or --own-workers", needs=(MORE_JOBS,)))


class Scheduler:
    def __init__(self, plan: Plan, front: Front, pool: WorkerPool, sources: Sources, ledger: Ledger) -> None:
        self._plan = plan
        self._front = front
        self._pool = pool
        self._sources = sources
        self._ledger = ledger
        self._concurrency = plan.settings.concurrency

    async def run(self) -> None:
        """Give every runnable case a finding. Raise AbortRun if the run cannot go on."""
        plan = self._plan
        order = order_of(plan.runnable, plan.catalogue, plan.settings.own_workers)
        first_cases = [partial(self._run_case, case) for case in order.guarantees]
        await work_through([*first_cases, self._send_base_control], at_once=self._concurrency)
        async with asyncio.TaskGroup() as group:
            group.create_task(self._prepare_workers())
            group.create_task(self._look_for_new_options())
            group.create_task(self._run_cases_without_jobs(order))
        await self._run_cases(order.about_history)
        await self._run_cases(order.with_jobs, at_once=self._concurrency)
        await self._run_cases([*order.alone, *order.seeded_with_workers])
        await self._run_spare_cases(order.spare)
        await self._cover_for_failed_explorations()
        await self._run_cases(filter(self._fits_the_budget, plan.reproductions))
        await self._front.outages.close()

    async def _send_base_control(self) -> None:
        with suppress(BudgetSpent):  # The cases that need it will say so.
            await self._front.base_control(FRONT)

    async def _run_cases_without_jobs(self, order: Order) -> None:
        if self._front.needs_jobs_for_controls:
            # Any case may spend a job here. One at a time, the budget ends at the same case in every run.
            await self._run_cases([*order.for_front, *order.for_backend, *order.guarantees_for_backend, *order.seeded])
            return
        async with asyncio.TaskGroup() as group:  # Waiting for --rate must hold up no other case.
            group.create_task(self._run_cases(order.for_backend, at_once=self._concurrency))
            await self._run_cases(order.for_front, at_once=self._concurrency)
            group.create_task(self._run_cases(order.guarantees_for_backend, at_once=self._concurrency))
            await self._run_cases(order.seeded)

    async def _prepare_workers(self) -> None:
        with_jobs = [case for case in self._plan.runnable if case.jobs]
        await self._pool.prepare(bool(with_jobs), needs_markers=any(map(needs_markers, with_jobs)))

    async def _run_spare_cases(self, cases: list[Case]) -> None:
        for case in cases:
            if self._fits_the_budget(case):
                await self._run_case(case)
            else:
                self._ledger.add(CaseFinding(case, _OVER_BUDGET))

    async def _cover_for_failed_explorations(self) -> None:
        """Exploring avoids the bugs that it finds, so in a broken clause it cannot stand in for written cases."""
        for case in filter(self._plan.gives_way_to_exploring, self._plan.cases):
            if case.id in self._ledger.cases:
                continue  # The settings keep it from being sent.
            if self._ledger.has_failed_case(case.clause):
                await self._run_case(case)
            else:
                self._ledger.add(CaseFinding(case, _EXPLORED_INSTEAD))

    async def _look_for_new_options(self) -> None:
        catalogue = self._plan.catalogue
        clause = catalogue.default_suite.built_in.known_options
        if not any(case.clause == clause for case in self._plan.runnable):
            return
        answer = await self._front.client.send(Call(FRONT, "GET", "/openapi.json"), Purpose.FRONT)
        if warning := judge_advertised_options(answer, catalogue.vocabulary.known):
            case = unplanned_case(clause, "drift", "The front advertises no unknown option.")
            self._ledger.add(CaseFinding(case, warning))

    async def _run_cases(self, cases: Iterable[Case], at_once: int = 1) -> None:
        await work_through((partial(self._run_case, case) for case in cases), at_once)

    async def _run_case(self, case: Case) -> None:
        if case.id in self._ledger.cases:
            return  # It shared the trials of an earlier case.
        source = self._sources.of(case)
        started = now()
        is_finished = False
        try:
            with sending_for(case.id):
                await source.run()
            is_finished = True
        finally:
            for finding in source.findings():
                if is_finished or finding.has_failed:  # A failure stands even if the run ends before its case does.
                    self._ledger.add(replace(finding, seconds=now() - started))
        if case.jobs:
            await self._front.outages.confirm_refusals_so_far()
        await asyncio.sleep(0)  # A case that sent nothing has not let the other tasks run.

    def _fits_the_budget(self, case: Case) -> bool:
        return case.jobs < self._front.budget.left  # One place stays free for the closing control.
