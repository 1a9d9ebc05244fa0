"""Finds out whether a request passes validation, without making a job of it."""

from dataclasses import replace
from typing import NamedTuple

from ..contract import codes
from ..contract.bodies import horde_of, models_of
from ..contract.endpoints import Endpoint
from ..contract.refusals import has_invalid_options
from ..judge.answer import Answer, Outcome
from ..judge.body import readings
from ..judge.wording import in_every_word
from .base_control import BaseControl, ValidRequests
from .calibration import Calibration, got_past
from .client import Client
from .guard_answer import GuardAnswer
from .guards import COLON_ID, KUDOS_CAP, Guard, suitable_guards, with_guards
from .limits import Purpose
from .request import Depth, Request

_TRIES_TO_MEET_A_REPLICA = 150  # If one replica in twenty is broken, so many tries miss it once in 2,000 runs.


class _Guarded(NamedTuple):
    by: GuardAnswer
    answer: Answer


class Validator:
    """The job guards of one endpoint, in use."""

    def __init__(self, client: Client, endpoint: Endpoint, valid: ValidRequests) -> None:
        self.base = BaseControl(client, endpoint, valid)
        self._calibration = Calibration(client, endpoint, valid, self.base)
        self.errors_without_job: set[str] = set()  # Errors that came for a colon id too, which makes no job.
        self._client = client
        self._valid = valid
        self._retired: set[Guard] = set()  # Each has failed to halt a request.

    async def validate(self, request: Request, is_paced: bool) -> Answer | None:
        """Send the request with the first guard that works on this front. Return None if only a job could tell.

        If the answer would fail the case, and a model id that the guard made up may be the reason, the next guard is
        asked too.
        """
        body = request.call.body or {}
        doubtful: _Guarded | None = None
        for guard in suitable_guards(body, request.call.endpoint, request.depth, self._usual_models(request)):
            guard_answer = None if guard in self._retired else await self._calibration.answer_to(guard, body)
            if guard_answer is None:
                continue
            may_pass_front = request.purpose is not Purpose.FRONT or is_paced or doubtful is not None
            answer = await self._send_with(guard_answer, request, may_pass_front)
            if _would_fail(request, answer) and guard_answer.may_be_about_model_id(answer):
                doubtful = _Guarded(guard_answer, answer)
            elif doubtful and request.refused_by and not _would_fail(request, answer):
                return await self._ask_other_replicas(request, doubtful.by, guard_answer) or answer
            else:
                return answer
        # No guard is left to ask. For invalid options the last answer stands, since calibration has tried just those.
        if doubtful and has_invalid_options(body, self._valid.vocabulary, self._valid.skipped_checks):
            return doubtful.answer
        return None

    async def try_with_colon(self, request: Request) -> Answer | None:
        """Send the request with a colon id, which costs no turn in the pace. Return None if that halts nothing.

        The colon may come before other checks, so its answer shows only that the front reads such a request.
        """
        colon = None if COLON_ID in self._retired else await self._calibration.learn(COLON_ID)
        if colon is None:
            return None
        call = request.call.with_body(with_guards(request.call.body or {}, self.base.guards))
        return await self._send_with(colon, replace(request, call=call), may_pass_front=False)

    async def passes_fronts_checks(self, request: Request) -> bool | None:
        """Add a colon to the model id, and return whether the front objects only to that. None if that cannot tell."""
        body = request.call.body or {}
        guards = suitable_guards(body, request.call.endpoint, Depth.FRONT, self._usual_models(request))
        if COLON_ID not in guards or COLON_ID in self._retired:
            return None
        colon = await self._calibration.answer_to(COLON_ID, body)
        if colon is None:
            return None
        return (await self._send_with(colon, request, may_pass_front=False)).halted_by_guard

    async def error_on_repeat(self) -> Answer | None:
        """Send the base control again. Return the answer if it is no longer accepted."""
        error = await self.base.error_on_repeat()
        # The front may have kept the `only` of another request. That is a bug, and no outage. Compare only with an
        # error that was learnt earlier, since learning it now could record the outage.
        if (
            error
            and self._calibration.knows_unknown_worker_error
            and await self._calibration.is_unknown_worker_error(error)
        ):
            return None
        return error

    async def with_backend_refusal_recognised(self, answer: Answer) -> Answer:
        """Return `answer` with its meaning, if it is the backend's refusal under a code of the front's own."""
        if answer.outcome is not Outcome.REFUSED or answer.meaning:
            return answer
        meaning = await self._backend_refusal_in(answer)
        return answer.understood_as(meaning) if meaning else answer

    async def _backend_refusal_in(self, refusal: Answer) -> str | None:
        """Compare the refusal with this front's answer to each thing in the request that the backend may refuse."""
        bodies = [refusal.request] if refusal.request else readings(refusal.transcript.body or "")
        bodies = [body for body in bodies if isinstance(body, dict)]
        options = {name for body in bodies for name in horde_of(body)}
        if "max_kudos" in options:
            cap = await self._calibration.answer_to(KUDOS_CAP, self._valid.base)
            if cap and cap.matches(refusal):
                return codes.CAP
        if options & {"only", "ignore"} and await self._calibration.is_unknown_worker_error(refusal):
            return codes.UNKNOWN_WORKER
        usual = [models_of(self._valid.base), models_of(COLON_ID.add_to(self._valid.base))]
        names_other_model = any(models_of(body) not in usual for body in bodies)
        if names_other_model and await self._calibration.is_unknown_model_error(refusal):
            return codes.UNKNOWN_MODEL
        return None

    async def _ask_other_replicas(self, request: Request, first: GuardAnswer, second: GuardAnswer) -> Answer | None:
        """Return an answer from a replica that accepts the request, or None if there is none.

        The request passed with the `first` guard, and was refused with the `second`. Either the first guard answers
        before this check, and then it does so again, or the two answers came from different replicas.
        """
        request = replace(request, call=request.call.on_connection(is_new=True))
        repeats = [await self._send_with(first, request, may_pass_front=False) for _ in range(2)]
        if all(answer.passed_validation for answer in repeats):
            return None
        for _ in range(_TRIES_TO_MEET_A_REPLICA):
            answer = await self._send_with(second, request, may_pass_front=False)
            if answer.passed_validation:
                return answer
        self._retired.add(first.guard)  # Some replica answers it too early.
        return None

    def _usual_models(self, request: Request) -> list[str]:
        """Return the model ids that a guard may change. Only the front's own checks are the same for every model."""
        if request.keeps_model:
            return []
        return [self._valid.model, *self._valid.other_models] if request.depth is Depth.FRONT else [self._valid.model]

    async def _send_with(self, guard_answer: GuardAnswer, request: Request, may_pass_front: bool) -> Answer:
        guard, call = guard_answer.guard, request.call
        body = with_guards(call.body or {}, [guard])
        purpose = Purpose.BACKEND if may_pass_front and guard is not COLON_ID else Purpose.FRONT
        answer = await self._client.send(replace(call.with_body(body), is_guarded=True), purpose, request.share)
        if guard is COLON_ID:
            self.errors_without_job.update(map(in_every_word, answer.failed_tries))
        if got_past(guard, answer):
            self._retired.add(guard)
        answer = await self.with_backend_refusal_recognised(answer)
        guard_was_added = body != call.body
        return replace(answer, halted_by_guard=True) if guard_was_added and guard_answer.matches(answer) else answer


def _would_fail(request: Request, answer: Answer) -> bool:
    if request.purpose is Purpose.FRONT:
        return bool(request.refused_by) and answer.passed_validation
    return not answer.passed_validation
