"""The base control: the plain request, sent so that it reaches the backend.

A front refuses bad options even for a wrong key or an unknown model. This one control shows that the key, the model
and the base request are good, and so every verdict rests on it.
"""

from dataclasses import dataclass, replace

from ..contract import codes
from ..contract.bodies import Json
from ..contract.calls import Call
from ..contract.endpoints import FRONT, Endpoint
from ..contract.vocabulary import Vocabulary
from ..judge.answer import Answer, JobCreated, Outcome
from ..judge.exceptions import AbortRun, Inconclusive
from ..judge.wording import same_in_every_word, speaks_of_kudos
from ..support.tasks import SingleFlight
from .client import Client
from .guards import ABSENT_MODEL, KUDOS_CAP, Guard, with_guards
from .limits import Purpose
from .request import SHARED


@dataclass(frozen=True)
class ValidRequests:
    """The plain requests of a run, with its model filled in."""

    base: Json
    shapes: list[Json]  # The base request in each bundled shape. The first is the plain one.
    model: str
    other_models: list[str]  # Those that the front lists, and that have no colon.
    has_model: bool  # False if the front lists no model, so that `model` is made up.
    vocabulary: Vocabulary
    skipped_checks: frozenset[str] = frozenset()  # The rules of the contract that this front need not follow.


class BaseControl:
    """The base control of one endpoint. It is sent once, with a job guard if one halts it."""

    def __init__(self, client: Client, endpoint: Endpoint, valid: ValidRequests) -> None:
        self.guard: Guard | None = None  # The one that halted it, if any did.
        self._client = client
        self._endpoint = endpoint
        self._valid = valid
        self._once = SingleFlight[Answer]()
        self._answer: Answer | None = None
        self._failure: Inconclusive | None = None

    @property
    def guards(self) -> list[Guard]:
        """Its guard, or none. Added to another request, it spares a job if that one's own guard does not hold."""
        return [self.guard] if self.guard else []

    @property
    def was_accepted(self) -> bool:
        return self._answer is not None

    @property
    def makes_job(self) -> bool:
        """Whether no guard halts it. False until it has been sent."""
        return self._answer is not None and self._answer.job_created is not JobCreated.NO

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
        answer = await self._send_guarded_if_possible()
        if answer.passed_validation:
            self._client.base_answers[self._endpoint] = answer
            return replace(answer, is_base_control=True)
        reason = why_not_accepted(answer, self._valid.model)
        if self._endpoint is FRONT:
            raise AbortRun(reason, answer)
        self._failure = Inconclusive(f"on {self._endpoint.title}, {reason}", answer)
        raise self._failure

    async def _send_guarded_if_possible(self) -> Answer:
        guard = KUDOS_CAP if self._valid.has_model else ABSENT_MODEL
        if guard is KUDOS_CAP and "max_kudos" in self._valid.vocabulary.missing:
            return await self._send_unguarded()
        answer = await self._send_with([guard])
        if answer.meaning == guard.upstream_code:
            return self._halted_by(guard, answer)
        if not _is_refusal_by_front(answer):
            return answer
        if guard is ABSENT_MODEL:
            return self._halted_by(guard, answer) if answer.status == 404 else await self._send_unguarded()
        return await self._after_refusal_of_cap(answer)

    async def _after_refusal_of_cap(self, refusal: Answer) -> Answer:
        """Find out whether this is the cap's answer in the front's own words, and return the answer that stands."""
        # The front may be refusing the key `max_kudos`. It would then do so for an unknown model too, whereas the
        # cap itself is applied only after the model has been found.
        for_unknown_model = await self._send_with([ABSENT_MODEL, KUDOS_CAP])
        if for_unknown_model.outcome is not Outcome.REFUSED or same_in_every_word(for_unknown_model, refusal):
            return await self._send_unguarded()
        if not speaks_of_kudos(refusal):  # It may be about our model, and not the cap. Only a job can tell.
            without_cap = await self._send_unguarded()
            if not without_cap.passed_validation:
                return without_cap
        return self._halted_by(KUDOS_CAP, refusal.understood_as(codes.CAP))

    def _halted_by(self, guard: Guard, answer: Answer) -> Answer:
        self.guard = guard
        return replace(answer, halted_by_guard=True)

    async def _send_unguarded(self) -> Answer:
        return await self._client.send(Call.chat(self._endpoint, self._valid.base), Purpose.JOB, SHARED)

    async def _send_with(self, guards: list[Guard]) -> Answer:
        body = with_guards(self._valid.base, guards)
        return await self._client.send(Call.chat(self._endpoint, body), Purpose.BACKEND, SHARED)


def _is_refusal_by_front(answer: Answer) -> bool:
    """Return whether the front refused with an error of its own: no gateway's page, and no code of the backend's."""
    return answer.outcome is Outcome.REFUSED and not answer.is_page and answer.meaning not in codes.BACKEND


def why_not_accepted(answer: Answer, model: str) -> str:
    summary = answer.summary
    if answer.meaning == codes.UNKNOWN_MODEL:
        return f"the model {model} is unknown to the backend ({summary})"
    if answer.meaning == codes.NO_WORKER:
        return f"the model {model} has no online worker ({summary}); --own-workers needs none"
    if answer.is_page and answer.outcome is Outcome.REFUSED:
        return f"a gateway answers with its own page in place of the front's errors; turn that off ({summary})"
    return answer.problem or f"a plain, valid request is not accepted ({summary})"
