"""Tries a job guard on the front before it is relied on.

A guard that answered before one of the front's checks would make an invalid request look valid. So a guard is used
only if requests with bad options still draw their own refusals when it is added.
"""

import asyncio
from collections.abc import Hashable

from ..cases.overlay import overlay
from ..contract import codes
from ..contract.bodies import Json, without
from ..contract.calls import Call
from ..contract.endpoints import FRONT, Endpoint
from ..contract.fixed_values import MADE_UP_WORKER_IDS
from ..judge.answer import Answer, Outcome
from ..judge.exceptions import Inconclusive
from ..support.tasks import SingleFlight
from .base_control import BaseControl
from .client import SHARED, Client
from .guards import COLON_ID, KUDOS_CAP, NO_SUCH_MODEL, NO_SUCH_WORKER, Guard, ValidRequests, with_guards
from .limits import Purpose
from .wording import Calibration, same_in_every_word, same_status_and_code

# One bad `horde` object for each step of validation.
_BAD_OPTIONS: list[Json] = [
    {"no_such_option": True},
    {"context_fit": "no_such_fit"},
    {"trusted_workers": "no_such_flag"},
    {"only": [MADE_UP_WORKER_IDS[0]], "ignore": [MADE_UP_WORKER_IDS[1]]},
]
_BAD_ONLY_AT_FRONT: list[Json] = [{"dry_run": True}, {"operation_key": "123e4567-e89b-42d3-a456-426614174000"}]


class Calibrator:
    """Calibrates the guards of one endpoint, each when it is first needed."""

    def __init__(self, client: Client, endpoint: Endpoint, valid: ValidRequests, base: BaseControl) -> None:
        self._client = client
        self._endpoint = endpoint
        self._valid = valid
        self._base = base
        self._plain = valid.shapes[0]
        bad_options = _BAD_OPTIONS + _BAD_ONLY_AT_FRONT if endpoint is FRONT else _BAD_OPTIONS
        self._bad_options = [options for options in bad_options if valid.missing_options.isdisjoint(options)]
        self._unchecked_options: list[Json] = []  # The bad options that this front takes in a plain request.
        self._calibrations = SingleFlight[Calibration | None]()
        self._retired: set[Guard] = set()

    async def calibration(self, guard: Guard, body: Json | None = None) -> Calibration | None:
        """Return how the front answers `guard` in a request like `body`. Return None if the guard cannot be used."""
        if guard in self._retired:
            return None
        # The front answers the colon by itself, perhaps on a path of its own for each shape.
        shape = without(body or {}, "horde")
        if guard is not COLON_ID or shape not in self._valid.shapes:
            shape = self._plain
        index = self._valid.shapes.index(shape)
        return await self._calibrations.run((guard, index), lambda: self._calibrate(guard, self._valid.shapes[index]))

    def retire(self, guard: Guard) -> None:
        """Stop using a guard that has let a request be served."""
        self._retired.add(guard)

    async def colon_is_answered_otherwise(self, body: Json) -> bool:
        """Return whether a colon id draws another refusal in `body` than in a plain request. Asking costs no job."""
        guards = [COLON_ID, *self._base.guards]
        for_plain = await self._ask(self._plain, guards)
        for_body = await self._ask(body, guards)
        return for_body.outcome is Outcome.REFUSED and not same_status_and_code(for_body, for_plain)

    async def _calibrate(self, guard: Guard, shape: Json) -> Calibration | None:
        await self._base.answer()
        calibration = self._base.guards.get(guard) or await self._learn_answer(guard, shape)
        if calibration is None:
            return None

        answers = await asyncio.gather(*(self._ask_with_bad(shape, options, guard) for options in self._bad_options))
        calibration = calibration.told_apart_from(answers)
        halted_options = [
            options for options, answer in zip(self._bad_options, answers, strict=True) if calibration.halted(answer)
        ]
        return None if await self._comes_too_early(guard, calibration, shape, halted_options) else calibration

    async def _comes_too_early(
        self, guard: Guard, calibration: Calibration, shape: Json, halted_options: list[Json]
    ) -> bool:
        """Return whether the guard answers before a check that the front does have.

        For `halted_options`, the guard's answer came in place of a refusal. Either the guard comes before those
        checks, or the front has no such checks. Only the first makes the guard unusable.
        """
        if not self._valid.has_model:
            # No other guard can help to tell the two apart, but the backend's own code shows that it was reached.
            return bool(halted_options) and calibration.answer.code != codes.UNKNOWN_MODEL
        if not guard.changes_model:
            # This guard is itself an option, which the backend acts on after the front has read them all. So a bad
            # option that it halted is one that the front does not check, unless the front refused none of them.
            return halted_options == self._bad_options

        suspects = [options for options in halted_options if options not in self._unchecked_options]
        if not suspects or await self._front_takes(shape, suspects):
            return False
        # The first answers may have come from one replica that lacks the checks, so ask again.
        again = [await self._ask(shape | {"horde": options}, [guard], share=None) for options in suspects]
        return any(calibration.halted(answer) for answer in again)

    async def _front_takes(self, shape: Json, bad_options: list[Json]) -> bool:
        """Return whether all these options together get past validation, with only the base control's guard."""
        answer = await self._ask(shape | {"horde": overlay({}, *bad_options)}, list(self._base.guards))
        halted_by_base_guard = any(calibration.halted(answer) for calibration in self._base.guards.values())
        got_through = answer.passed_validation or halted_by_base_guard or answer.code in codes.BACKEND
        if got_through and shape is self._plain:
            self._unchecked_options += bad_options
        return got_through

    async def _learn_answer(self, guard: Guard, shape: Json) -> Calibration | None:
        """Send the guard in a valid request, and return the front's answer to it. Return None if it has none."""
        if guard is KUDOS_CAP or not self._valid.missing_options.isdisjoint(guard.options):
            return None  # The base control has tried the cap already.
        in_plain_request = None
        if shape is not self._plain:
            in_plain_request = await self.calibration(guard)
            if in_plain_request is None:
                return None
        if guard is not COLON_ID and not self._base.guards:
            return await self._learn_answer_without_cap(guard)

        # The base control's guard stands behind this one, in case it does not hold.
        purpose = Purpose.FRONT if guard is COLON_ID else Purpose.BACKEND
        answer = await self._ask(shape, [guard, *self._base.guards], purpose)
        if not self._is_answer_to_guard(answer, guard, in_plain_request):
            return None
        return _calibration(guard, answer)

    def _is_answer_to_guard(self, answer: Answer, guard: Guard, in_plain_request: Calibration | None) -> bool:
        """Return whether `guard` drew this answer, and neither the base control's guard nor the request's shape did."""
        if answer.outcome is Outcome.HIDDEN_ERROR:  # An error event in a stream halts the request just as well.
            return answer.code == guard.upstream_code
        came_from_behind = any(same_in_every_word(answer, behind.answer) for behind in self._base.guards.values())
        if answer.outcome is not Outcome.REFUSED or came_from_behind:
            return False
        return in_plain_request is None or same_status_and_code(answer, in_plain_request.answer)

    async def _learn_answer_without_cap(self, guard: Guard) -> Calibration | None:
        """Learn the answer to the unknown worker or the unknown model, where no guard is known to stand behind it.

        The two go together first, so that each stands behind the other, and trying both costs at most one job.
        """
        together = await self._ask(self._plain, [NO_SUCH_WORKER, NO_SUCH_MODEL], Purpose.BACKEND)
        if together.outcome is not Outcome.REFUSED:
            return None
        if together.code == guard.upstream_code:
            return _calibration(guard, together)
        model_alone = await self._ask(self._plain, [NO_SUCH_MODEL], Purpose.BACKEND)
        if guard is NO_SUCH_MODEL:
            return _calibration(guard, model_alone) if model_alone.outcome is Outcome.REFUSED else None
        return None if same_in_every_word(together, model_alone) else _calibration(guard, together)

    async def _ask_with_bad(self, shape: Json, options: Json, guard: Guard) -> Answer:
        try:
            return await self._ask(shape | {"horde": options}, [guard])
        except Inconclusive as error:
            # A 403 for one bad option leaves that option's cases unjudged, but it is not the guard's answer.
            if error.answer and error.answer.status == 403:
                return error.answer
            raise

    async def _ask(
        self, body: Json, guards: list[Guard], purpose: Purpose = Purpose.FRONT, share: Hashable = SHARED
    ) -> Answer:
        """Send `body` with these guards. Raise Inconclusive on trouble, which shows nothing for or against a guard."""
        answer = await self._client.send(Call.chat(self._endpoint, with_guards(body, guards)), purpose, share)
        if answer.outcome is Outcome.UNCLEAR and not answer.passed_validation:
            raise Inconclusive(answer.problem, answer)
        return answer


def _calibration(guard: Guard, answer: Answer) -> Calibration:
    return Calibration(guard.upstream_code, guard.changes_model, answer)
