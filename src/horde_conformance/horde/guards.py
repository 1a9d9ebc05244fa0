"""Job guards: additions that make a front halt a request after validation and before a job.

The ADR fixes no order of checks and few codes, so each guard is proved on this front before it is relied on.
"""

import asyncio
import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace

from .. import codes
from ..calls import Call
from ..cases.fixed_values import UNKNOWN_WORKER_ID
from ..cases.loader import Catalogue
from ..cases.overlay import Json, horde_of, overlay, without
from ..cases.paths import value_at
from ..cases.values import fill
from ..endpoints import FRONT, Endpoint
from ..judge.exceptions import AbortRun, Inconclusive
from ..observation import Job, Observation, Outcome
from ..tasks import SingleFlight
from .client import Client, Purpose
from .target import MADE_UP_WORKERS, Target


@dataclass(frozen=True)
class Guard:
    code: str  # Upstream's answer to it.
    add: Callable[[Json], Json | None]  # None where it would overwrite what the request is about.
    options: tuple[str, ...] = ()  # The options that it uses. A guard without any changes the model.


def _suffix(suffix: str) -> Callable[[Json], Json | None]:
    def add(body: Json) -> Json | None:
        match body:
            case {"model": str(model)}:
                return body | {"model": model + suffix}
            case {"models": [str(model)]}:
                return body | {"models": [model + suffix]}
        return None

    return add


def _cap(body: Json) -> Json | None:
    horde = body.get("horde", {})
    free = isinstance(horde, dict) and horde.get("max_kudos", 1) == 1
    return body | {"horde": horde | {"max_kudos": horde.get("max_kudos", 1)}} if free else None


def _unknown_worker(body: Json) -> Json | None:
    if not isinstance(horde := body.get("horde", {}), dict):
        return None
    for key in ("only", "ignore"):
        if isinstance(horde.get(key), list) and horde[key]:
            return body | {"horde": horde | {key: [UNKNOWN_WORKER_ID, *horde[key]]}}
    return None if {"only", "ignore"} & horde.keys() else body | {"horde": horde | {"only": [UNKNOWN_WORKER_ID]}}


COLON = Guard("model_not_found", _suffix(":guard"))
CAP = Guard(codes.CAP, _cap, ("max_kudos",))
NO_SUCH_WORKER = Guard(codes.UNKNOWN_WORKER, _unknown_worker, ("only", "ignore"))
NO_SUCH_MODEL = Guard(codes.UNKNOWN_MODEL, _suffix(".absent"))

# One bad option for each step of validation. A guard that hides one of them would pass what it did not show.
_BAD_OPTIONS: list[Json] = [
    {"no_such_option": True},
    {"context_fit": "no_such_fit"},
    {"trusted_workers": "no_such_flag"},
    {"only": [MADE_UP_WORKERS[0]], "ignore": [MADE_UP_WORKERS[1]]},
]
_BAD_AT_FRONT: list[Json] = [{"dry_run": True}, {"operation_key": "123e4567-e89b-42d3-a456-426614174000"}]


@dataclass(frozen=True)
class Proof:
    """A guard, and the answer by which this front shows it."""

    guard: Guard
    answer: Observation
    by_wording: bool = False  # The front gives validation errors the same status, code and param.

    def halted(self, seen: Observation) -> bool:
        if seen.code == self.guard.code or (not self.guard.options and seen.code == codes.UNKNOWN_MODEL):
            return True
        return same_answer(seen, self.answer) if self.by_wording else _signature(seen) == _signature(self.answer)


def same_answer(seen: Observation, other: Observation) -> bool:
    return _signature(seen) == _signature(other) and _wording(seen) == _wording(other)


def _same_error(seen: Observation, other: Observation) -> bool:
    """By status and code. The param may differ, as `model` does from `models[0]`."""
    return _signature(seen)[:2] == _signature(other)[:2]


def _signature(seen: Observation) -> tuple[object, ...]:
    return seen.status, seen.document["code"], seen.document["param"]


def _wording(seen: Observation) -> list[str]:
    """The message, without the model, ids and amounts that vary between requests."""
    words = seen.summary[:1000].replace(str(value_at(seen.document, "request.model")), "").split()
    return [word for word in words if not re.search(r"\d", word)]


class Guards:
    """The guards of one endpoint, and its base control."""

    def __init__(self, client: Client, target: Target, catalogue: Catalogue, endpoint: Endpoint) -> None:
        self._client = client
        self._target = target
        self._endpoint = endpoint
        self._missing = catalogue.vocabulary.missing
        self._shapes = [
            fill(overlay(catalogue.default.request, s), target.value) for s in catalogue.default.shapes.values()
        ]
        bad = _BAD_OPTIONS + _BAD_AT_FRONT * (endpoint is FRONT)
        self._bad = [options for options in bad if not self._missing & options.keys()]
        self._not_validated: list[Json] = []  # The bad options that this front takes in a plain request.
        self._base = SingleFlight[Observation]()
        self._proofs = SingleFlight[Proof | None]()
        self._learnt: dict[Guard, Proof] = {}  # From the base control, and not yet proved against bad options.
        self._retired: set[Guard] = set()  # Guards on the model that were proved, and then let a request be served.
        self.was_accepted = False  # The base control.
        self.base_makes_job = False  # No guard halts it.
        self._broken: Inconclusive | None = None

    @property
    def has_cap(self) -> bool:
        return CAP in self._learnt

    async def base(self) -> Observation:
        """The control that reaches the backend: it shows that the key, the model and the base request are good."""
        seen = await self._base(None, self._reach_backend)
        seen.is_base_control = True
        self.was_accepted = True
        self.base_makes_job = seen.job is not Job.NO
        return seen

    async def base_again(self) -> Observation | None:
        """Repeat the base control, and give its answer if that is no longer acceptance."""
        before = await self.base()
        call = Call.chat(self._endpoint, before.document["request"])
        seen = await self._client.send(call, Purpose.JOB if before.outcome is Outcome.SERVED else Purpose.BACKEND)
        return None if seen.passed_validation or same_answer(seen, before) else seen

    def choices(self, body: Json, about_model: bool) -> list[Guard]:
        """The guards that suit `body`, cheapest first."""
        colon = [COLON] if self._endpoint is FRONT and without(body, "horde") in self._shapes else []
        if not self._target.has_model:
            return [*colon, NO_SUCH_MODEL]
        return [CAP, NO_SUCH_WORKER] if about_model else [*colon, CAP, NO_SUCH_WORKER, NO_SUCH_MODEL]

    async def send(
        self, call: Call, guards: Sequence[Guard], valid: bool, share: Hashable = None, confirm: bool = True
    ) -> Observation | None:
        """Send `call` with the first of `guards` that works here; None if none does.

        `valid` is whether it should get past validation. To `confirm` is to ask a second guard in case of doubt.
        """
        seen = None
        for guard in guards:
            body = guard.add(call.body) if call.body is not None else None
            if body is None or not (proof := await self.proof(guard, call.body or {})):
                continue
            free = guard is COLON and proof.answer.code not in codes.BACKEND
            purpose = Purpose.BACKEND if (valid or seen) and not free else Purpose.FRONT
            seen = await self.explained(await self._client.send(call.carrying(body), purpose, share))
            seen = replace(seen, guarded=proof.halted(seen) and body != call.body)
            was_served = seen.outcome in (Outcome.SERVED, Outcome.MALFORMED)
            if was_served and not guard.options:
                self._retired.add(guard)
            # A guard that changes the model may draw a complaint of its own; then the next guard decides.
            about_model = seen.status == proof.answer.status or "model" in str(seen.document["param"])
            doubtful = about_model and not guard.options and seen.outcome is Outcome.REFUSED
            if not (confirm and doubtful) or seen.passed_validation == valid:
                break
        return seen

    async def refusal_of(self, body: Json, similar_was_refused: bool) -> Observation | None:
        """The front's refusal of `body`, a valid request. None if it takes it, or if only a job could tell.

        If a similar request was refused, this one is worth sending even where no guard halts it.
        """
        guarded = await self._send_valid(body, share=0)
        if guarded and guarded.passed_validation:
            return None
        if not (guarded or similar_was_refused or await self._colon_is_answered_otherwise(body)):
            return None
        # A guard that changes the model may have drawn that refusal itself, so ask again with the base control's alone.
        seen = await self.explained(await self._send(body, *self._learnt, purpose=Purpose.BACKEND, share=None))
        if not seen.is_refused_by_front:
            return None
        plain = await self._send_valid(self._target.base, share=None)
        refuses_everything_now = plain is not None and not plain.passed_validation
        return None if refuses_everything_now else seen

    async def takes(self, body: Json) -> bool:
        """Whether `body`, which a front should refuse, gets past validation."""
        await self.base()
        seen = await self._send(body, *self._learnt, purpose=Purpose.FRONT)
        return (await self.explained(seen)).passed_validation

    async def _send_valid(self, body: Json, share: Hashable) -> Observation | None:
        return await self.send(Call.chat(self._endpoint, body), self.choices(body, about_model=False), True, share)

    async def explained(self, seen: Observation) -> Observation:
        """`seen`, knowing whether it is one of the backend's errors under another name."""
        if seen.outcome is Outcome.REFUSED and not seen.later and seen.code not in codes.VALIDATION | codes.BACKEND:
            for guard in (CAP, NO_SUCH_WORKER):
                used = horde_of(seen.document["request"]).keys() & guard.options
                if used and (proof := await self.proof(guard, {})) and proof.halted(seen):
                    return replace(seen, later=guard.code)
        return seen

    async def proof(self, guard: Guard, body: Json) -> Proof | None:
        """The front itself answers the colon, perhaps on a path of its own for each shape, so each has its proof."""
        if guard in self._retired:
            return None
        shape = self._shapes.index(bare) if guard is COLON and (bare := without(body, "horde")) in self._shapes else 0
        return await self._proofs((guard, shape), lambda: self._prove(guard, shape))

    async def _reach_backend(self) -> Observation:
        if self._broken:
            raise self._broken
        guards = (CAP, NO_SUCH_WORKER) if self._target.has_model else (NO_SUCH_MODEL,)
        lacks_cap = "max_kudos" in self._missing
        for guard in [*(each for each in guards if not self._missing & {*each.options}), None]:
            if guard is NO_SUCH_WORKER and not lacks_cap:
                continue  # It comes before the backend's other checks, so it only stands in for a cap that is lacking.
            seen = await self._send(
                self._target.base, *filter(None, [guard]), purpose=Purpose.BACKEND if guard else Purpose.JOB
            )
            if guard and (seen.code == guard.code or await self._is_renamed(guard, seen)):
                self._learnt[guard] = Proof(guard, seen)
                return replace(seen, guarded=True)
            if seen.passed_validation:
                return seen
            if seen.outcome is not Outcome.REFUSED or seen.page or seen.code in codes.BACKEND:
                break
            lacks_cap = "max_kudos" in seen.summary
        if self._endpoint is FRONT:
            raise AbortRun(self._why_not(seen), seen)
        self._broken = Inconclusive(f"on {self._endpoint.title}, {self._why_not(seen)}", seen)
        raise self._broken

    def _why_not(self, seen: Observation) -> str:
        if seen.code == codes.UNKNOWN_MODEL:
            return f"the model {self._target.model} is unknown to the backend ({seen.summary})"
        if seen.code == codes.NO_WORKER:
            return f"the model {self._target.model} has no online worker ({seen.summary}); --own-workers needs none"
        if seen.page and seen.outcome is Outcome.REFUSED:
            return f"a gateway answers with its own page in place of the front's errors; turn that off ({seen.summary})"
        return seen.problem or f"a plain, valid request is not accepted ({seen.summary})"

    async def _is_renamed(self, guard: Guard, seen: Observation) -> bool:
        """A refusal of the cap's key itself would come before the model is looked up; the cap comes after."""
        if seen.outcome is not Outcome.REFUSED or seen.page or seen.code in codes.BACKEND:
            return False
        if guard is NO_SUCH_MODEL:
            return seen.status == 404
        if guard is not CAP or "kudos" not in seen.summary.lower():
            return False
        absent = await self._send(self._target.base, NO_SUCH_MODEL, CAP, purpose=Purpose.BACKEND)
        return absent.outcome is Outcome.REFUSED and not same_answer(absent, seen)

    async def _prove(self, guard: Guard, shape: int) -> Proof | None:
        """The guard's proof, if bad options that are sent with it still draw their own refusals."""
        await self.base()
        body = self._shapes[shape]
        if not (proof := self._learnt.get(guard) or await self._learn(guard, shape)):
            return None
        answers = await asyncio.gather(*(self._answer_to_bad(body | {"horde": each}, guard) for each in self._bad))
        alike = (proof.halted(each) and not same_answer(each, proof.answer) for each in answers)
        proof = replace(proof, by_wording=proof.answer.code != guard.code and any(alike))
        halted = [options for options, seen in zip(self._bad, answers, strict=True) if proof.halted(seen)]
        if not self._target.has_model:  # No other guard can help, but the backend's own code shows that it was reached.
            return proof if proof.answer.code == codes.UNKNOWN_MODEL or not halted else None
        if guard.options:
            return None if halted == self._bad else proof
        return None if await self._hides_a_check(proof, body, halted) else proof

    async def _hides_a_check(self, proof: Proof, body: Json, halted: list[Json]) -> bool:
        """Whether the guard answers before a check that the front does have.

        It has `halted` requests with these bad options, but it also would if the front did not check them at all.
        """
        suspects = [options for options in halted if options not in self._not_validated]
        if not suspects:
            return False
        seen = await self._clear_answer(body | {"horde": overlay({}, *suspects)}, *self._learnt)
        got_through = seen.passed_validation or any(each.halted(seen) for each in self._learnt.values())
        if got_through or seen.code in codes.BACKEND:
            if body == self._shapes[0]:
                self._not_validated += suspects
            return False
        # The first answers may have come from one replica that lacks the checks, so ask again.
        again = [await self._clear_answer(body | {"horde": each}, proof.guard, share=None) for each in suspects]
        return any(map(proof.halted, again))

    async def _learn(self, guard: Guard, shape: int) -> Proof | None:
        """Send the guard alone, with another behind it in case it does not hold."""
        plain = await self.proof(guard, {}) if shape else None
        if guard is CAP or self._missing & {*guard.options} or (shape and not plain):
            return None
        if guard is not COLON and not self._learnt:
            return await self._learn_unknown_id(guard)
        behind = list(self._learnt.values())
        seen = await self._clear_answer(self._shapes[shape], guard, *self._learnt, paced=guard is not COLON)
        is_own_answer = seen.outcome is Outcome.REFUSED and not any(same_answer(seen, each.answer) for each in behind)
        shape_is_refused = plain is not None and not _same_error(seen, plain.answer)
        return Proof(guard, seen) if is_own_answer and not shape_is_refused else None

    async def _learn_unknown_id(self, guard: Guard) -> Proof | None:
        """Learn the unknown worker or the unknown model on a front without the cap.

        The two go together first, so that each stands behind the other, and trying both costs at most one job.
        """
        together = await self._clear_answer(self._shapes[0], NO_SUCH_WORKER, NO_SUCH_MODEL, paced=True)
        if together.outcome is not Outcome.REFUSED:
            return None
        if together.code == guard.code:
            return Proof(guard, together)
        model_alone = await self._clear_answer(self._shapes[0], NO_SUCH_MODEL, paced=True)
        if guard is NO_SUCH_MODEL:
            return Proof(guard, model_alone) if model_alone.outcome is Outcome.REFUSED else None
        return None if same_answer(together, model_alone) else Proof(guard, together)

    async def _colon_is_answered_otherwise(self, body: Json) -> bool:
        """Whether a colon id draws another refusal in `body` than in a plain request. Asking costs no job."""
        plain = await self._clear_answer(self._shapes[0], COLON, *self._learnt)
        seen = await self._clear_answer(body, COLON, *self._learnt)
        return seen.outcome is Outcome.REFUSED and not _same_error(seen, plain)

    async def _answer_to_bad(self, body: Json, guard: Guard) -> Observation:
        """A 403 for one bad option leaves that option's cases unjudged, but it is not the guard's answer."""
        try:
            return await self._clear_answer(body, guard)
        except Inconclusive as halt:
            if halt.seen and halt.seen.status == 403:
                return halt.seen
            raise

    async def _clear_answer(self, body: Json, *guards: Guard, paced: bool = False, share: Hashable = 0) -> Observation:
        """Trouble proves nothing, for or against a guard."""
        seen = await self._send(body, *guards, purpose=Purpose.BACKEND if paced else Purpose.FRONT, share=share)
        if seen.outcome is Outcome.UNCLEAR and not seen.passed_validation:
            raise Inconclusive(seen.problem, seen)
        return seen

    async def _send(self, body: Json, *guards: Guard, purpose: Purpose, share: Hashable = 0) -> Observation:
        for guard in guards:
            body = guard.add(body) or body
        return await self._client.send(Call.chat(self._endpoint, body), purpose, share)
