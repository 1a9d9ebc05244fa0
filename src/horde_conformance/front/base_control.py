"""The base control: the plain request, sent so that it reaches the backend.

A front refuses bad options even for a wrong key or an unknown model. This one control shows that the key, the model
and the base request are good, and so every verdict rests on it.
"""

from dataclasses import replace

from ..contract.calls import Call
from ..contract.endpoints import FRONT, Endpoint
from ..judge.answer import Answer, JobCreated, Outcome
from ..judge.exceptions import AbortRun, Inconclusive
from ..support.tasks import SingleFlight
from .client import SHARED, Client
from .guards import KUDOS_CAP, NO_SUCH_MODEL, NO_SUCH_WORKER, Guard, ValidRequests, with_guards
from .limits import Purpose
from .wording import Calibration, is_refusal_in_own_words, same_in_every_word, why_base_is_not_accepted


class BaseControl:
    """The base control of one endpoint. It is sent once, with a job guard if one halts it."""

    def __init__(self, client: Client, endpoint: Endpoint, valid: ValidRequests) -> None:
        self._client = client
        self._endpoint = endpoint
        self._valid = valid
        self._once = SingleFlight[Answer]()
        self._answer: Answer | None = None
        self._failure: Inconclusive | None = None
        self.guards: dict[Guard, Calibration] = {}  # The guard that halted it, if any did.

    @property
    def was_accepted(self) -> bool:
        return self._answer is not None

    @property
    def makes_job(self) -> bool:
        """Whether no guard halts it. False until it has been sent."""
        return self._answer is not None and self._answer.job_created is not JobCreated.NO

    @property
    def is_capped(self) -> bool:
        """Whether the kudos cap is known to work, so that any request can be halted."""
        return KUDOS_CAP in self.guards

    async def answer(self) -> Answer:
        """Return the answer that accepted it. If none did, raise AbortRun, or Inconclusive for the native route."""
        if self._answer is None:
            self._answer = await self._once.run(None, self._send)
        return self._answer

    async def error_on_repeat(self) -> Answer | None:
        """Send it again. Return the answer if it is no longer accepted."""
        before = await self.answer()
        purpose = Purpose.JOB if before.outcome is Outcome.SERVED else Purpose.BACKEND
        again = await self._client.send(Call.chat(self._endpoint, before.document["request"]), purpose)
        return None if again.passed_validation or same_in_every_word(again, before) else again

    async def _send(self) -> Answer:
        if self._failure:
            raise self._failure
        answer = await self._send_with_first_guard_that_works()
        if answer.passed_validation:
            return replace(answer, is_base_control=True)
        reason = why_base_is_not_accepted(answer, self._valid.model)
        if self._endpoint is FRONT:
            raise AbortRun(reason, answer)
        self._failure = Inconclusive(f"on {self._endpoint.title}, {reason}", answer)
        raise self._failure

    async def _send_with_first_guard_that_works(self) -> Answer:
        """Send it with the best guard. If the front refuses the guard itself, try the next, and at last none."""
        for guard in self._guards_to_try():
            answer = await self._send_guarded([guard])
            if answer.code == guard.upstream_code or await self._is_renamed_answer(guard, answer):
                self.guards[guard] = Calibration(guard.upstream_code, guard.changes_model, answer)
                return replace(answer, halted_by_guard=True)
            if answer.passed_validation or not is_refusal_in_own_words(answer):
                return answer
            # The unknown worker is refused before the backend's other checks, so it shows less than the cap. It
            # only stands in on a front which says that it lacks the cap.
            if "max_kudos" not in answer.summary:
                break
        return await self._client.send(Call.chat(self._endpoint, self._valid.base), Purpose.JOB, SHARED)

    def _guards_to_try(self) -> list[Guard]:
        if not self._valid.has_model:
            return [NO_SUCH_MODEL]
        missing = self._valid.missing_options
        return [guard for guard in (KUDOS_CAP, NO_SUCH_WORKER) if missing.isdisjoint(guard.options)]

    async def _is_renamed_answer(self, guard: Guard, answer: Answer) -> bool:
        """Return whether `answer` is the guard's own answer, under a code that is not upstream's."""
        if not is_refusal_in_own_words(answer):
            return False
        if guard is NO_SUCH_MODEL:
            return answer.status == 404
        if guard is not KUDOS_CAP or "kudos" not in answer.summary.lower():
            return False
        # The front may be refusing the key `max_kudos`. It would then do so for an unknown model too, whereas the
        # cap itself is applied only after the model has been found.
        for_unknown_model = await self._send_guarded([NO_SUCH_MODEL, KUDOS_CAP])
        return for_unknown_model.outcome is Outcome.REFUSED and not same_in_every_word(for_unknown_model, answer)

    async def _send_guarded(self, guards: list[Guard]) -> Answer:
        body = with_guards(self._valid.base, guards)
        return await self._client.send(Call.chat(self._endpoint, body), Purpose.BACKEND, SHARED)
