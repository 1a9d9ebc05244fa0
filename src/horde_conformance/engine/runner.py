"""One run: discovery, the cases in waves, and the results, however it ends."""

import asyncio
import platform
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime

from .. import __version__
from ..cases.expansion import Case
from ..cases.models import Clause
from ..results import CaseResult, Results, Run
from ..settings import Settings
from ..text import encodable
from . import tally
from .client import Client
from .context import Context
from .findings import Abort, BudgetSpent, Deferred, Finding, NoVerdict
from .generated import Examples, run_generated
from .outage import Outage, OutageWatch
from .record import REASON, Recorder
from .schedule import Schedule
from .target import Target
from .written import run_written


class Runner:
    def __init__(
        self, settings: Settings, clauses: dict[str, Clause], cases: list[Case], on_result: Callable[[CaseResult], None]
    ) -> None:
        self._settings = settings
        self._clauses = clauses
        self._cases = cases
        self._on_result = on_result
        self._client = Client(settings)
        self._recorder = Recorder(settings, self._client.transport)
        self._examples = Examples(cases, settings)
        self._watch = OutageWatch()
        self._context: Context | None = None
        self._results: dict[str, CaseResult] = {}
        self.exchanges = self._recorder.exchanges
        self.ended_early = False
        self._deferred: list[Case] = []

    async def run(self, interrupt: asyncio.Future[str]) -> Results:
        """`interrupt` ends the run early, with its result as the reason."""
        started, clock = datetime.now(UTC), time.monotonic()
        due = [case for case in self._cases if not self._skipped(case)]
        work = asyncio.create_task(self._judge_all(due))
        await asyncio.wait([work, interrupt], timeout=self._settings.deadline, return_when=asyncio.FIRST_COMPLETED)
        if work.done():
            ending = work.result()
        elif interrupt.done():
            ending = interrupt.result()
        else:
            ending = f"the run reached its deadline of {self._settings.deadline:g} s (--deadline)"
        work.cancel()
        self._examples.cancelled.set()
        await self._client.close()
        for task in (leftovers := asyncio.all_tasks() - {asyncio.current_task()}):
            task.cancel()
        await asyncio.gather(*leftovers, return_exceptions=True)

        self.ended_early = bool(ending)
        for case in due:
            if case.id not in self._results:
                self._record(case, Finding("inconclusive", ending))
        return self._assemble(ending, started, time.monotonic() - clock)

    def _skipped(self, case: Case) -> bool:
        given = {"--spend": self._settings.spend, "--native-url": self._settings.native_url}
        if missing := [option for option in case.needs if not given[option]]:
            self._record(case, Finding("skip", f"needs {' and '.join(missing)}"))
        elif case.spec.generate and not self._settings.examples:
            self._record(case, Finding("skip", "generated cases are off (--examples 0)"))
        return case.id in self._results

    async def _judge_all(self, cases: list[Case]) -> str:
        """Gives the reason if the run had to end early."""
        if not cases:
            return ""
        ending = ""
        try:
            target = await Target.discover(self._client, self._settings)
            context = self._context = Context(self._client, target, self._settings.spend)
            plan = Schedule.of(cases, self._clauses)
            await self._wave(context, plan.guarantees)
            with suppress(BudgetSpent):
                await context.validation["front"].calibration.baseline()
            context.frugal = True
            await self._wave(context, plan.unpaced, plan.paced)
            context.frugal = False
            self._deferred.sort(key=lambda c: (c.clause in context.leaking, not self._clauses[c.clause].guarantee))
            await self._wave(context, self._deferred)
            await self._wave(context, plan.spending)
            await self._watch.close(context)
        except* Abort as aborts:
            ending = str(aborts.exceptions[0])
            for outage in (each for each in aborts.exceptions if isinstance(each, Outage)):
                self._withdraw(outage)
        except* Exception as errors:  # A traceback would exit 1, which blames the front.
            ending = f"a fault in horde-conformance itself; please report it: {errors.exceptions[0]!r}"
        return ending

    async def _wave(self, context: Context, *queues: list[Case]) -> None:
        async with asyncio.TaskGroup() as group:
            for queue in map(iter, queues):
                for _ in range(self._settings.concurrency):
                    group.create_task(self._work(queue, context))

    async def _work(self, queue: Iterator[Case], context: Context) -> None:
        for case in queue:
            try:
                if case.spec.generate:
                    finding = await run_generated(case, context, self._examples)
                else:
                    finding = await run_written(case, context)
            except Deferred:
                self._deferred.append(case)
                continue
            except NoVerdict as stopped:
                finding = Finding(stopped.status, stopped.reason, stopped.reply)
            except RecursionError:
                finding = Finding("inconclusive", "the answer is nested too deeply to judge")
            await self._watch.vouch(context, case, finding)
            self._record(case, finding)
            await asyncio.sleep(0)  # A case that sent nothing has not yielded.

    def _record(self, case: Case, finding: Finding) -> None:
        self._results[case.id] = self._recorder.case(case, self._clauses[case.clause], finding)
        self._on_result(self._results[case.id])

    def _withdraw(self, outage: Outage) -> None:
        for name in self._results.keys() & outage.cases:
            self._results[name] = self._recorder.withdrawn(self._results[name], str(outage), outage.control)
            self._on_result(self._results[name])

    def _assemble(self, ending: str, started: datetime, seconds: float) -> Results:
        settings, budget, text = self._settings, self._client.budget, self._recorder.text
        cases = [self._results[case.id] for case in self._cases]
        checked, unchecked = tally.clause_results(self._clauses.values(), cases)
        reasons = Counter(case.reason for case in cases if case.status == "inconclusive")
        if all(case.status == "skip" for case in cases):
            reasons[f"every selected case was skipped: {cases[0].reason}"] = 1
        return Results(
            verdict=tally.verdict(cases, settings.strict),
            reason=text(ending, REASON) if ending and reasons else next((why for why, _ in reasons.most_common(1)), ""),
            run=Run(
                target=encodable(settings.url),
                native_url=settings.native_url,
                reference=settings.reference,
                model=text(self._context.target.model) if self._context else None,
                harness=__version__,
                python=platform.python_version(),
                started=started.isoformat(timespec="seconds"),
                seconds=round(seconds, 2),
                seed=settings.seed,
                strict=settings.strict,
                ca_bundle=encodable(str(settings.ca_bundle)) if settings.ca_bundle else None,
                requests=self._client.requests,
                jobs_created=budget.created,
                jobs_uncertain=budget.uncertain,
                max_jobs=budget.limit,
                notes=[text(note) for note in self._notes()],
            ),
            clauses=checked,
            unchecked=unchecked,
            options=tally.option_results(self._clauses.values(), checked, zip(self._cases, cases, strict=True)),
            cases=cases,
            exchanges=self._recorder.exchanges,
        )

    def _notes(self) -> Iterator[str]:
        if self._context and any(route.went_without_stop for route in self._context.validation.values()):
            yield "No stop works for some requests on this front, so real generations showed their acceptance."
        if self._client.open_jobs:
            yield f"These native jobs could not be cancelled: {', '.join(sorted(self._client.open_jobs))}."
