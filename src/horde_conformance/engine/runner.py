"""One run, from discovery to its results, however it ends."""

import asyncio
import logging
import os
import platform
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import Any, NamedTuple

from .. import __version__
from ..cases.limits import CaseError
from ..cases.steps import Case
from ..config.settings import SECOND_KEY_VARIABLE
from ..horde.client import Client
from ..judge.exceptions import CannotJudge
from ..judge.finding import Finding
from ..judge.result import StepResult
from ..net.throttle import now
from ..net.transport import Transport
from ..observation import Transcript
from ..plan import Plan
from ..results import CaseResult, Results, Run, Status
from ..text import count
from ..workers.api import WorkerApi
from ..workers.crew import Crew
from ..workers.roster import Roster
from .case_secrets import CaseSecrets
from .generated import Generated
from .outage import Outage
from .prepare import discover
from .store import ResultStore
from .waves import NO_MODEL, Waves

CLEAN_UP = 3.5  # Seconds.
REPLAY = "Check the URL and the deployment with the curl line below. Once that is answered rightly, run again."
OWN_CASES_PASS = "This clause's own cases pass, so the rest of this request matters, or the front's replicas differ."
INTERNAL_ERROR = "a fault in horde-conformance itself; please report it"


class Ending(NamedTuple):
    """Why a run ends before its checks are done."""

    reason: str
    advice: str = ""
    at: Transcript | None = None
    status: Status = "inconclusive"  # Of the cases that are left.


class Runner:
    def __init__(self, plan: Plan, transport: Transport, on_result: Callable[[CaseResult], None]) -> None:
        self.store = ResultStore(plan, on_result)
        self.ending: Ending | None = None
        self._plan = plan
        self._secrets = CaseSecrets(plan, os.environ)
        self._settings = settings = plan.settings
        self._client = Client(settings, transport, plan.max_jobs)
        if settings.own_workers:
            self._client.crew = Crew(api := WorkerApi(settings, transport), Roster(api, settings))
        self._waves: Waves | None = None
        self._broken_outside: list[str] = []  # Clauses outside the selection that an answer broke.

    async def run(self, interrupt: asyncio.Future[Ending]) -> Results:
        started, clock = datetime.now(UTC), now()
        self._record_skips()
        due = self._plan.runnable
        generated = Generated(due, self._plan.catalogue, self._settings)
        work = asyncio.create_task(self._judge(due, generated))
        either: list[asyncio.Future[Any]] = [work, interrupt]
        await asyncio.wait(either, timeout=self._settings.deadline, return_when=asyncio.FIRST_COMPLETED)
        if work.done():
            self.ending = work.result()
        else:
            late = Ending(
                f"the run reached its deadline of {self._settings.deadline:g} s", "Raise --deadline, or select less."
            )
            self.ending = (interrupt.result() if interrupt.done() else late)._replace(at=self._client.oldest_open())
        generated.cancelled.set()
        work.cancel()
        left_serving = await self._clean_up()

        if self.ending:
            self.store.fill(self.ending.status, self.ending.reason)
        self._add_violations()
        return self.store.close(self._describe(started, now() - clock, left_serving), self._why_unjudged())

    def _record_skips(self) -> None:
        for case in self._plan.cases:
            if reason := self._plan.why_skipped(case):
                self.store.add(case, StepResult(Finding("skip", reason)))

    async def _judge(self, cases: list[Case], generated: Generated) -> Ending | None:
        ending = None
        try:
            if cases:
                target = await discover(self._client, self._plan.catalogue)
                self._waves = Waves(self._plan, self._client, target, generated, self.store, self._secrets)
                async with asyncio.TaskGroup() as group:
                    crew = self._client.crew
                    heartbeat = group.create_task(crew.keep_alive() if crew else asyncio.sleep(0))
                    await self._waves.run(cases)
                    heartbeat.cancel()
                ending = (
                    None if target.has_model else Ending(NO_MODEL, "Add --own-workers, with --native-url and a key.")
                )
        except* CannotJudge as group_of_halts:
            halts = [each for each in _leaves(group_of_halts) if isinstance(each, CannotJudge)]
            halt = halts[0]
            ending = Ending(halt.reason, REPLAY, halt.seen.transcript) if halt.seen else Ending(halt.reason)
            for outage in halts:
                if isinstance(outage, Outage) and outage.seen:
                    self.store.withdraw(outage.cases, outage.reason, outage.seen)
        except* CaseError as errors:  # In a clause's `never_served`, which belongs to no one case.
            ending = Ending(str(next(_leaves(errors))))
        except* Exception as errors:  # A traceback would exit 1, which blames the front.
            logging.getLogger(__name__).debug(INTERNAL_ERROR, exc_info=errors)
            ending = Ending(f"{INTERNAL_ERROR}: {next(_leaves(errors))!r}")
        return ending

    async def _clean_up(self) -> list[str]:
        """Gives the names of our workers that may still be serving."""
        crew = self._client.crew
        closing = asyncio.create_task(self._client.close(CLEAN_UP))
        left_serving = await crew.close(CLEAN_UP) if crew else []
        await closing
        for task in (leftovers := asyncio.all_tasks() - {asyncio.current_task()}):
            task.cancel()
        await asyncio.gather(*leftovers, return_exceptions=True)
        await self._client.transport.close()
        return left_serving

    def _add_violations(self) -> None:
        """Record what the run's answers showed beyond their own cases. Outside the selection, that is only a note."""
        strays = self._client.crew.strays if self._client.crew else []
        failed, clauses = self.store.failed_clauses(), self._plan.catalogue.clauses
        for clause, judged in self._waves.evidence.violations(strays) if self._waves else ():
            if clause in failed or clause not in clauses:
                continue
            if self._plan.decides(clause):
                if self.store.has_passed_case(clause) and judged.seen not in strays:
                    judged.hint = OWN_CASES_PASS
                self.store.add_unplanned(clause, "any-answer", "No answer of the run breaks the rule.", judged)
            else:
                self._broken_outside.append(clause)

    def _why_unjudged(self) -> str:
        return self.ending.reason if self.ending and self.ending.status == "inconclusive" else ""

    def _describe(self, started: datetime, seconds: float, left_serving: list[str]) -> Run:
        settings, client, recorder, ending = self._settings, self._client, self.store.recorder, self.ending
        target = self._waves.sender.target if self._waves else None
        files = {name: getattr(settings, name) for name in ("ca_bundle", "client_cert", "client_key", "settings_file")}
        unjudged = ending if self._why_unjudged() else None
        return Run(
            target=self._plan.shown_url,
            native_url=settings.native_url and self._plan.redact.in_path(settings.native_url),
            reference=settings.reference,
            model=recorder.own_text(target.model) if target and target.has_model else None,
            harness=__version__,
            python=platform.python_version(),
            started=started.isoformat(timespec="seconds"),
            seconds=round(seconds, 2),
            seed=settings.seed,
            strict=settings.strict,
            selection=self._plan.selection or ("-x ended it at the first failure" if ending and not unjudged else ""),
            narrowed=bool(self._plan.left_out or (ending and not unjudged)),
            requests=client.requests + (client.crew.api.requests if client.crew else 0),
            jobs_created=client.budget.created,
            jobs_uncertain=client.budget.uncertain,
            max_jobs=client.budget.limit,
            notes=[recorder.text(note) for note in self._notes(left_serving)],
            ended_early=bool(ending),
            ended_at=recorder.exchange(unjudged.at) if unjudged and unjudged.at else None,
            advice=unjudged.advice if unjudged else "",
            own_workers=settings.own_workers,
            guarantees=self._plan.catalogue.guarantees,
            serve_again=settings.serve_again,
            **{name: recorder.own_text(str(path)) for name, path in files.items() if path},
        )

    def _notes(self, left_serving: list[str]) -> Iterator[str]:
        client = self._client
        if missing := ", ".join(sorted(self._plan.catalogue.vocabulary.missing)):
            yield f"This front was checked without {missing} (--without-option)."
        if self._waves:
            yield from self._waves.notes()
        if broken := self._broken_outside:
            yield (
                f"Outside the selection, an answer broke {', '.join(broken)}. "
                f"To let that count, add --clause {','.join(broken)}."
            )
        if client.repeated:
            yield f"{count(client.repeated, 'request')} met a 5xx or a lost connection, and a repeat was answered."
        if self._waves and client.crew:
            yield from _trust_note(client.crew)
        if client.open_jobs:
            yield f"These native jobs could not be cancelled: {', '.join(sorted(client.open_jobs))}."
        if left_serving:
            yield f"These workers could not be retired, and go offline in five minutes: {', '.join(left_serving)}."


def _trust_note(crew: Crew) -> Iterator[str]:
    kinds = {worker.account.trusted for worker in crew.roster.workers}
    if len(kinds) == 1:
        half = "that trusted workers serve" if True in kinds else "that untrusted workers are excluded"
        rest = f"For the rest, give the other kind of account's key in {SECOND_KEY_VARIABLE}."
        yield f"Only half of trusted_workers can be shown: {half}. {rest}"


def _leaves(error: BaseException) -> Iterator[BaseException]:
    if isinstance(error, BaseExceptionGroup):
        for each in error.exceptions:
            yield from _leaves(each)
    else:
        yield error
