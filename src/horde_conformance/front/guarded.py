"""Sends requests with a job guard, so that they show whether they are valid and make no job."""

from collections.abc import Hashable
from dataclasses import replace

from ..contract import codes
from ..contract.bodies import Json, horde_of
from ..contract.calls import Call
from ..contract.endpoints import Endpoint
from ..judge.answer import Answer, Outcome
from .base_control import BaseControl
from .calibration import Calibrator
from .client import SHARED, Client
from .guards import COLON_ID, KUDOS_CAP, NO_SUCH_WORKER, Guard, ValidRequests, suitable_guards, with_guards
from .limits import Purpose
from .wording import Calibration, may_be_renamed_backend_error


class GuardedClient:
    """The guards of one endpoint, in use."""

    def __init__(self, client: Client, endpoint: Endpoint, valid: ValidRequests) -> None:
        self.base = BaseControl(client, endpoint, valid)
        self.calibrator = Calibrator(client, endpoint, valid, self.base)
        self._client = client
        self._endpoint = endpoint
        self._valid = valid

    def suitable_guards(self, body: Json, keep_model: bool = False) -> list[Guard]:
        return suitable_guards(body, self._endpoint, self._valid, keep_model)

    async def send(
        self,
        call: Call,
        guards: list[Guard],
        *,
        should_pass_validation: bool,
        share: Hashable = None,
        confirm: bool = True,
        paced: bool = False,
    ) -> Answer | None:
        """Send `call` with the first of `guards` that works on this front. Return None if none does.

        If the answer is a surprise, and the guard itself may have caused that, `confirm` has the next guard decide.
        Set `paced` for an invalid request that may well reach the backend.
        """
        if call.body is None:
            return None
        answer = None
        for guard in guards:
            guarded_body = guard.add_to(call.body)
            if guarded_body is None:
                continue
            is_second_opinion = answer is not None
            calibration = await self.calibrator.calibration(guard, call.body)
            if calibration is None:
                continue

            may_get_through = should_pass_validation or is_second_opinion or paced
            purpose = Purpose.BACKEND if may_get_through and _reaches_backend(guard, calibration) else Purpose.FRONT
            answer = await self._client.send(call.with_body(guarded_body), purpose, share)
            answer = await self._read_answer(answer, guard, calibration, guard_was_added=guarded_body != call.body)

            is_surprise = answer.passed_validation != should_pass_validation
            if not (confirm and is_surprise and calibration.may_have_caused(answer)):
                break
        return answer

    async def recognise_backend_error(self, answer: Answer) -> Answer:
        """Return `answer`, with upstream's code if it is the cap's or the unknown worker's error renamed."""
        if not may_be_renamed_backend_error(answer):
            return answer
        sent_options = horde_of(answer.request)
        for guard in (KUDOS_CAP, NO_SUCH_WORKER):
            if sent_options.keys().isdisjoint(guard.options):
                continue
            calibration = await self.calibrator.calibration(guard)
            if calibration and calibration.halted(answer):
                return replace(answer, post_validation_code=guard.upstream_code)
        return answer

    async def gets_past_validation(self, body: Json) -> bool:
        """Return whether the front takes `body`, which it should refuse."""
        await self.base.answer()
        answer = await self._send_with_base_guard(body, Purpose.FRONT, SHARED)
        return answer.passed_validation

    async def refusal_of(self, body: Json, similar_was_refused: bool) -> Answer | None:
        """Return the front's refusal of `body`, a valid request. Return None if it takes it, or only a job could tell.

        If a similar request was refused, this one is worth sending even where no guard halts it.
        """
        with_guard = await self._send_valid(body, SHARED)
        if with_guard is not None:
            looks_refused = not with_guard.passed_validation
        else:
            looks_refused = similar_was_refused or await self.calibrator.colon_is_answered_otherwise(body)
        if not looks_refused:
            return None

        # A guard that changes the model may have drawn that refusal itself, so ask again without it.
        answer = await self._send_with_base_guard(body, Purpose.BACKEND, share=None)
        if not answer.is_refused_by_front:
            return None
        plain = await self._send_valid(self._valid.base, share=None)
        refuses_everything_now = plain is not None and not plain.passed_validation
        return None if refuses_everything_now else answer

    async def _read_answer(
        self, answer: Answer, guard: Guard, calibration: Calibration, guard_was_added: bool
    ) -> Answer:
        """Mark the answer if it is the guard's own, and stop using a guard that has let a request be served."""
        answer = await self.recognise_backend_error(answer)
        if guard_was_added and calibration.halted(answer):
            answer = replace(answer, halted_by_guard=True)
        if guard.changes_model and answer.outcome in (Outcome.SERVED, Outcome.MALFORMED):
            self.calibrator.retire(guard)
        return answer

    async def _send_valid(self, body: Json, share: Hashable) -> Answer | None:
        return await self.send(
            Call.chat(self._endpoint, body), self.suitable_guards(body), should_pass_validation=True, share=share
        )

    async def _send_with_base_guard(self, body: Json, purpose: Purpose, share: Hashable) -> Answer:
        call = Call.chat(self._endpoint, with_guards(body, list(self.base.guards)))
        return await self.recognise_backend_error(await self._client.send(call, purpose, share))


def _reaches_backend(guard: Guard, calibration: Calibration) -> bool:
    """Return whether the backend answers this guard. Most fronts answer the colon by themselves, and that is free."""
    return guard is not COLON_ID or calibration.answer.code in codes.BACKEND
