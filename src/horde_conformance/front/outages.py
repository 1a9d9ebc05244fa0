"""Notices an endpoint that goes bad after its controls were accepted, as in a deploy.

Equal controls are sent once in a run, so by themselves they would not show that. The base control is therefore
repeated as unexpected errors come in, and once more after the last error: the closing control.
"""

from collections import Counter, defaultdict
from contextlib import suppress
from functools import partial

from ..contract.endpoints import Endpoint
from ..judge.answer import Answer, JobCreated
from ..judge.exceptions import BudgetSpent, Inconclusive
from ..judge.history import History
from ..judge.outage import NEVER, ErrorKind, Outage, errors_in, is_unexpected, last_accepted
from ..judge.result import TrialResult
from ..support.tasks import SingleFlight
from .throttle import now
from .validator import Validator

_REPEAT_AFTER = (1, 4, 16, 64, 256)  # So many unexpected errors of one kind.


class OutageWatch:
    def __init__(self, history: History, validators: dict[Endpoint, Validator]) -> None:
        self._history = history
        self._validators = validators
        self._cases_by_error: dict[ErrorKind, set[str]] = defaultdict(set)
        self._unexpected = Counter[ErrorKind]()
        self._repeats = SingleFlight[None]()
        # When the last error came that a verdict rests on, and that no later base control has confirmed.
        self._last_refusal: dict[Endpoint, float] = {}
        self._last_error_after_job: dict[Endpoint, float] = {}
        self._last_confirmed: dict[Endpoint, float] = {}

    async def check(self, case_ids: list[str], result: TrialResult) -> None:
        """Take note of the errors that `result` rests on. Raise Outage if the base control now draws an error too."""
        for error in errors_in(result):
            if result.finding.status != "inconclusive":
                self._remember(case_ids, error)
            base = self._validators[error.endpoint].base
            if base.was_accepted and is_unexpected(error, result, base.makes_job):
                await self._repeat_if_due(ErrorKind.of(error))

    async def confirm_refusals_so_far(self) -> None:
        """Send the closing control early, while the budget still has a place for it."""
        with suppress(BudgetSpent):
            await self._confirm(self._last_refusal)

    async def close(self) -> None:
        """Send the closing control. Raise BudgetSpent if refusals need it and it cannot be sent."""
        await self._confirm(self._last_refusal)
        with suppress(BudgetSpent):  # A front that made a job had accepted the request, so these can do without.
            await self._confirm(self._last_error_after_job)

    def _remember(self, case_ids: list[str], error: Answer) -> None:
        self._cases_by_error[ErrorKind.of(error)].update(case_ids)
        times = self._last_error_after_job if error.job_created is JobCreated.YES else self._last_refusal
        answered_at = error.transcript.sent_at + error.transcript.seconds
        times[error.endpoint] = max(times.get(error.endpoint, NEVER), answered_at)

    async def _repeat_if_due(self, kind: ErrorKind) -> None:
        """Repeat the base control once for each milestone. The errors in between reuse that repeat's result."""
        self._unexpected[kind] += 1
        last_milestone = max(number for number in _REPEAT_AFTER if number <= self._unexpected[kind])
        with suppress(Inconclusive):
            await self._repeats.run((kind, last_milestone), partial(self._repeat_in_mid_run, kind.endpoint))

    async def _repeat_in_mid_run(self, endpoint: Endpoint) -> None:
        if error := await self._validators[endpoint].error_on_repeat():
            raise Outage(error, self._cases_by_error[ErrorKind.of(error)])

    async def _confirm(self, last_errors: dict[Endpoint, float]) -> None:
        """Repeat the base control of each endpoint that has accepted nothing since its last error."""
        for endpoint, validator in self._validators.items():
            last_error = last_errors.get(endpoint, NEVER)
            if last_error <= self._last_confirmed.get(endpoint, NEVER):
                continue
            if last_error <= last_accepted(self._history, endpoint):
                continue
            if error := await validator.error_on_repeat():
                affected = self._cases_by_error[ErrorKind.of(error)]
                if affected or error.is_trouble:  # A refusal that no case drew came too late to matter.
                    raise Outage(error, affected)
            self._last_confirmed[endpoint] = now()
