"""Tries each job guard on the front before it is relied on.

The ADR fixes no order of checks, and a guard that answered before one of them would make an invalid request look
valid. So a guard is used only if requests with bad options still draw their own refusals when it is added.
"""

import asyncio
from dataclasses import replace

from ..contract import codes
from ..contract.bodies import Json, without
from ..contract.calls import Call
from ..contract.endpoints import FRONT, Endpoint
from ..contract.fixed_values import MADE_UP_WORKER_IDS, OPERATION_KEY, UNKNOWN_WORKER_ID
from ..contract.refusals import has_invalid_options
from ..judge.answer import Answer, Outcome
from ..judge.exceptions import Inconclusive
from ..judge.wording import same_in_every_word
from ..support.tasks import SingleFlight
from .base_control import BaseControl, ValidRequests
from .client import Client
from .guard_answer import GuardAnswer
from .guards import ABSENT_MODEL, COLON_ID, KUDOS_CAP, Guard, with_guards
from .limits import Purpose
from .request import SHARED

# One bad `horde` object for each step of validation.
_BAD_OPTIONS: list[Json] = [
    {"no_such_option": True},
    {"context_fit": "no_such_fit"},
    {"trusted_workers": "no_such_flag"},
    {"only": [MADE_UP_WORKER_IDS[0]], "ignore": [MADE_UP_WORKER_IDS[1]]},
]
_BAD_ONLY_AT_FRONT: list[Json] = [{"dry_run": True}, {"operation_key": OPERATION_KEY}]


class Calibration:
    """What the guards of one endpoint draw from it. Each is tried when it is first needed."""

    def __init__(self, client: Client, endpoint: Endpoint, valid: ValidRequests, base: BaseControl) -> None:
        self._client = client
        self._endpoint = endpoint
        self._valid = valid
        self._base = base
        self._plain = valid.shapes[0]
        bad_options = _BAD_OPTIONS + _BAD_ONLY_AT_FRONT if endpoint is FRONT else _BAD_OPTIONS
        self._bad_options = [
            options
            for options in bad_options
            if valid.vocabulary.missing.isdisjoint(options)
            and has_invalid_options({"horde": options}, valid.vocabulary, valid.skipped_checks)
        ]
        self._answers = SingleFlight[GuardAnswer | None]()
        self._unknown_worker_error = SingleFlight[Answer | None]()

    async def answer_to(self, guard: Guard, body: Json) -> GuardAnswer | None:
        """Return how the front answers `guard` in a request like `body`. Return None if the guard cannot be used."""
        # The front answers the colon by itself, perhaps on a path of its own for each shape.
        shape = without(body, "horde")
        shapes = self._valid.shapes
        index = shapes.index(shape) if guard is COLON_ID and shape in shapes else 0
        return await self._answers.run((guard, index), lambda: self._try(guard, shapes[index]))

    async def is_unknown_worker_error(self, answer: Answer) -> bool:
        """Return whether `answer` is the backend's refusal of a worker id, which comes only after validation."""
        error = await self._unknown_worker_error.run(None, self._learn_unknown_worker_error)
        return error is not None and same_in_every_word(answer, error)

    @property
    def knows_unknown_worker_error(self) -> bool:
        """Whether `is_unknown_worker_error` can answer without sending a new request."""
        return self._unknown_worker_error.has(None)

    async def is_unknown_model_error(self, answer: Answer) -> bool:
        """Return whether `answer` is what a model that does not exist draws. Only the cap makes that safe to ask."""
        if self._base.guard is not KUDOS_CAP:
            return False
        absent_model = await self.answer_to(ABSENT_MODEL, self._plain)
        return absent_model is not None and absent_model.matches(answer)

    async def _try(self, guard: Guard, shape: Json) -> GuardAnswer | None:
        learnt = await (self.learn(guard) if shape is self._plain else self._learn_in_shape(guard, shape))
        if learnt is None:
            return None
        refusals = await asyncio.gather(*(self._ask_with_bad(shape, options, guard) for options in self._bad_options))
        learnt = learnt.told_apart_from(refusals)
        halted = [
            options for options, answer in zip(self._bad_options, refusals, strict=True) if learnt.matches(answer)
        ]
        return None if await self._comes_before_a_check(guard, shape, halted) else learnt

    async def learn(self, guard: Guard) -> GuardAnswer | None:
        """Return the front's answer to the guard in the plain request, or None if it does not halt that."""
        base_answer = await self._base.answer()
        if guard is self._base.guard:
            return GuardAnswer(guard, base_answer)
        if guard is KUDOS_CAP:
            return None  # The base control has tried it.
        answer = await self._ask_with_backup(self._plain, guard)
        is_its_answer = answer.outcome is Outcome.REFUSED and not same_in_every_word(answer, base_answer)
        return GuardAnswer(guard, answer) if is_its_answer and not got_past(guard, answer) else None

    async def _learn_in_shape(self, guard: Guard, shape: Json) -> GuardAnswer | None:
        """Return the guard's answer if it is as for the plain request. The front may refuse the shape itself."""
        in_plain = await self.answer_to(guard, self._plain)
        if in_plain is None:
            return None
        answer = await self._ask_with_backup(shape, guard)
        return replace(in_plain, sample=answer) if _has_same_code(answer, in_plain.sample) else None

    async def _comes_before_a_check(self, guard: Guard, shape: Json, halted: list[Json]) -> bool:
        """Return whether the guard answers before a check that the front does have.

        For the `halted` bad options, the guard's answer came in place of a refusal. Either the guard comes before
        those checks, or the front lacks them. Only the first makes the guard unusable.
        """
        if not halted:
            return False
        if guard is KUDOS_CAP:
            # The backend applies the cap after the front has read every option, unless the front refused none at all.
            return halted == self._bad_options
        # Send them without this guard. If they then get past the front, it has no such checks.
        all_halted = {key: value for options in halted for key, value in options.items()}
        cap = await self.answer_to(KUDOS_CAP, self._plain)
        answer = await self._ask(shape | {"horde": all_halted}, [KUDOS_CAP] if cap else [], Purpose.BACKEND)
        front_lacks_checks = answer.passed_validation or answer.reached_backend or (cap and cap.matches(answer))
        return not front_lacks_checks

    async def _learn_unknown_worker_error(self) -> Answer | None:
        body = self._plain | {"horde": {"only": [UNKNOWN_WORKER_ID]}}
        backup = await self.answer_to(KUDOS_CAP, body) or await self.answer_to(ABSENT_MODEL, body)
        answer = await self._ask(body, [backup.guard] if backup else [], Purpose.BACKEND)
        if answer.outcome is not Outcome.REFUSED or (backup and same_in_every_word(answer, backup.sample)):
            return None
        # The backend never sees a request with a colon. If that draws the same error, it is the front's own.
        is_the_fronts = self._endpoint is FRONT and same_in_every_word(answer, await self._ask(body, [COLON_ID]))
        return None if is_the_fronts else answer

    async def _ask_with_backup(self, body: Json, guard: Guard) -> Answer:
        """Add the base control's guard too, which spares a job if `guard` does not hold."""
        return await self._ask(
            body, [guard, *self._base.guards], Purpose.FRONT if guard is COLON_ID else Purpose.BACKEND
        )

    async def _ask_with_bad(self, shape: Json, options: Json, guard: Guard) -> Answer:
        try:
            return await self._ask(shape | {"horde": options}, [guard])
        except Inconclusive as error:
            # A 403 for one bad option leaves that option's cases unjudged, but it is not the guard's answer.
            if error.answer and error.answer.status == 403:
                return error.answer
            raise

    async def _ask(self, body: Json, guards: list[Guard], purpose: Purpose = Purpose.FRONT) -> Answer:
        """Send `body` with these guards. Raise Inconclusive on trouble, which shows nothing for or against a guard."""
        answer = await self._client.send(Call.chat(self._endpoint, with_guards(body, guards)), purpose, SHARED)
        if answer.outcome is Outcome.UNCLEAR and not answer.passed_validation:
            raise Inconclusive(answer.problem, answer)
        return answer


def got_past(guard: Guard, answer: Answer) -> bool:
    """Return whether the request went further than the guard should have let it."""
    was_served = answer.outcome in (Outcome.SERVED, Outcome.MALFORMED)
    went_unpaced_to_backend = guard is COLON_ID and answer.meaning in codes.BACKEND
    return was_served or went_unpaced_to_backend


def _has_same_code(answer: Answer, other: Answer) -> bool:
    """The param may differ, as `model` does from `models[0]`. So may the status, for an error within a stream."""
    has_same_status = answer.status == other.status or answer.outcome is Outcome.HIDDEN_ERROR
    return has_same_status and answer.document["code"] == other.document["code"]
