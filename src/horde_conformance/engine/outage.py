"""Notices an endpoint that goes bad after its controls were accepted, and names the cases that this voids."""

from collections import Counter, defaultdict
from contextlib import suppress
from functools import partial

from .. import codes
from ..endpoints import Endpoint
from ..horde.guards import Guards
from ..judge.exceptions import AbortRun, BudgetSpent, Inconclusive
from ..judge.result import StepResult
from ..net.throttle import now
from ..observation import Job, Observation, Outcome
from ..tasks import SingleFlight

_Answer = tuple[Endpoint, Outcome, int | None, str | None]  # What a blanket error has in common, whatever the request.
_RECHECK_AT = (1, 4, 16, 64, 256)  # Of the unexpected errors of one kind.


def _answer(seen: Observation) -> _Answer:
    return seen.endpoint, seen.outcome, seen.status, seen.code


class Outage(AbortRun):
    """A valid request now draws an error, so that error showed nothing about the `cases` that drew it."""

    def __init__(self, control: Observation, cases: list[str]) -> None:
        reason = f"{control.endpoint.title} stopped accepting a plain, valid request in mid-run ({control.summary})"
        if control.code in (codes.NO_WORKER, codes.UNKNOWN_MODEL):
            reason = f"the model's last worker left in mid-run ({control.summary})"
        super().__init__(control.problem or reason, control)
        self.cases = cases


class OutageWatch:
    """Repeats the base control as unexpected errors come in, and after the last refusal."""

    def __init__(self, guards: dict[Endpoint, Guards]) -> None:
        self._guards = guards
        self._drew: dict[_Answer, list[str]] = defaultdict(list)
        self._surprises = Counter[_Answer]()
        self._rechecks = SingleFlight[None]()
        self._last_error: dict[tuple[Endpoint, bool], float] = {}  # That a finding rests on; with a job, and without.
        self._last_accepted: dict[Endpoint, float] = defaultdict(lambda: float("-inf"))  # When it was sent.

    def listen(self, seen: Observation) -> None:
        if seen.transcript.method == "POST" and (seen.outcome is Outcome.SERVED or seen.later == codes.CAP):
            self._last_accepted[seen.endpoint] = max(self._last_accepted[seen.endpoint], seen.transcript.sent_at)

    async def note(self, case: str, judged: StepResult) -> None:
        status = judged.finding.status
        for seen in judged.observations if status != "skip" else ():
            if seen.outcome in (Outcome.SERVED, Outcome.ABANDONED) or seen.later == codes.CAP:
                continue
            answer, when = _answer(seen), seen.transcript.sent_at + seen.transcript.seconds
            if status != "inconclusive":
                self._drew[answer].append(case)
                kind = seen.endpoint, seen.job is Job.YES
                self._last_error[kind] = max(self._last_error.get(kind, when), when)
            if self._is_surprise(seen, judged):
                self._surprises[answer] += 1
                stage = sum(self._surprises[answer] >= number for number in _RECHECK_AT)
                with suppress(BudgetSpent, Inconclusive):
                    await self._rechecks((answer, stage), partial(self._recheck, seen.endpoint, True))

    def _is_surprise(self, seen: Observation, judged: StepResult) -> bool:
        """Whether this error is a reason to ask if the endpoint still takes a plain request."""
        guards, status = self._guards[seen.endpoint], judged.finding.status
        if not guards.was_accepted or seen.guarded or seen.outcome is Outcome.MALFORMED:
            return False
        if status == "warn" and guards.base_makes_job:
            return False  # An unusual wording is not worth a job. The closing control covers it.
        return status == "inconclusive" or (status != "pass" and seen is judged.seen)

    async def catch_up(self) -> None:
        """Send the closing control for the refusals so far, while the budget has a place for it."""
        with suppress(BudgetSpent):
            await self._confirm(made_job=False)

    async def close(self) -> None:
        await self._confirm(made_job=False)
        with suppress(BudgetSpent):  # A front that made a job had accepted the request.
            await self._confirm(made_job=True)

    async def _confirm(self, made_job: bool) -> None:
        for endpoint in self._guards:
            if self._last_accepted[endpoint] < self._last_error.get((endpoint, made_job), float("-inf")):
                await self._recheck(endpoint, False)
                self._last_accepted[endpoint] = now()

    async def _recheck(self, endpoint: Endpoint, cases_remain: bool) -> None:
        if control := await self._guards[endpoint].base_again():
            voided = self._drew[_answer(control)]
            if voided or cases_remain or control.is_trouble:
                raise Outage(control, voided)
