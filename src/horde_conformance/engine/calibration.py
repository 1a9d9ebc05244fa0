"""Establishes, once a run, that a route works at all and which stops work on it."""

import asyncio
from contextlib import suppress
from dataclasses import replace

from ..cases.models import Json, Route
from ..cases.overlay import overlay
from .client import Client
from .codes import BACKEND_CODES, CAP_CODE, UNKNOWN_MODEL_CODE
from .findings import Abort, BudgetSpent, Unjudged, heard
from .once import Once
from .reply import Kind, Reply
from .request import Request
from .stops import ABSENT_MODEL, CAP, ProvenStop, Stop, same_answer
from .target import MADE_UP_WORKERS, Target

# One bad option for each step of validation. A stop that hides one of them would pass what it did not show.
_BAD_OPTIONS: list[Json] = [
    {"no_such_option": True},
    {"context_fit": "no_such_fit"},
    {"trusted_workers": "no_such_flag"},
    {"only": [MADE_UP_WORKERS[0]], "ignore": [MADE_UP_WORKERS[1]]},
]
_BAD_AT_FRONT: list[Json] = [{"dry_run": True}, {"operation_key": "123e4567-e89b-42d3-a456-426614174000"}]


class Calibration:
    def __init__(self, client: Client, target: Target, route: Route) -> None:
        self._client = client
        self._base = target.base
        self._route = route
        self._bad = [overlay(target.base, {"horde": bad}) for bad in _BAD_OPTIONS + _BAD_AT_FRONT * (route == "front")]
        self._baseline = Once[tuple[Reply, ProvenStop | None]]()
        self._proofs = Once[ProvenStop | None]()
        self._accepted: Reply | None = None

    async def baseline(self) -> Reply:
        """The control that reaches the backend: it shows that the key, the model and the base request are good."""
        reply, cap = await self._baseline(None, self._reach_backend)
        self._accepted = cap.answer if cap else reply
        return reply

    async def relapse(self) -> Reply | None:
        """Repeat the baseline, if it was accepted, and give the error that it draws now, if any."""
        if before := self._accepted:
            with suppress(BudgetSpent):
                now = await self._client.send(before.request, paced=True, job=before.kind is Kind.SERVED)
                if not (now.kind in (Kind.SERVED, Kind.SILENT) or now.code == CAP_CODE or same_answer(now, before)):
                    return now
        return None

    async def proven(self, stop: Stop) -> ProvenStop | None:
        return await self._proofs(stop, lambda: self._prove(stop))

    async def _reach_backend(self) -> tuple[Reply, ProvenStop | None]:
        reply = await self._send(self._base, CAP, paced=True)
        if reply.kind is Kind.SERVED:
            return reply, None
        cap = ProvenStop(CAP, reply) if reply.code == CAP_CODE or await self._is_renamed_cap(reply) else None
        if cap and "kudos" in reply.text.lower():
            return reply, cap
        if not reply.silence and reply.code not in BACKEND_CODES:
            reply = await self._client.send(Request.chat(self._route, self._base), paced=True, job=True, share=0)
            if reply.kind is Kind.SERVED:
                return reply, cap
        if reply.code == UNKNOWN_MODEL_CODE:
            cause = f"the model {self._base['model']} is unknown to the backend ({reply.summary})"
        else:
            cause = reply.silence or f"a plain, valid request is not accepted ({reply.summary})"
        raise Abort(cause) if self._route == "front" else Unjudged(f"on the native route, {cause}", reply)

    async def _is_renamed_cap(self, reply: Reply) -> bool:
        """A refusal of the key itself would come before the model is looked up; the cap comes after."""
        if reply.kind is not Kind.REFUSED or reply.code in BACKEND_CODES:
            return False
        absent = await self._send(self._base, ABSENT_MODEL, CAP, paced=True)
        return absent.kind is Kind.REFUSED and not same_answer(absent, reply)

    async def _prove(self, stop: Stop) -> ProvenStop | None:
        cap = (await self._baseline(None, self._reach_backend))[1]
        proven = cap if stop is CAP else await self._learn(stop, cap)
        if proven is None:
            return None
        replies = [heard(r) for r in await asyncio.gather(*(self._send(bad, stop, paced=False) for bad in self._bad))]
        proven = replace(proven, by_wording=any(map(proven.resembles, replies)))
        hidden = [bad for bad, reply in zip(self._bad, replies, strict=True) if proven.halted(reply)]
        if len(hidden) == len(self._bad):
            return None
        if hidden and stop.by_model:
            # Either the stop comes before that check, or the front lacks the check. The cap tells which.
            cap = await self.proven(CAP)
            for bad in hidden:
                reply = await self._send(bad, CAP, paced=False) if cap else None
                if not (cap and reply and (cap.halted(reply) or reply.code in BACKEND_CODES)):
                    return None
        return proven

    async def _learn(self, stop: Stop, cap: ProvenStop | None) -> ProvenStop | None:
        """Send the stop alone, with the cap behind it in case it does not hold."""
        answer = heard(await self._send(self._base, stop, *[CAP] * bool(cap), paced=True))
        held = answer.kind is Kind.REFUSED and not (cap and same_answer(answer, cap.answer))
        return ProvenStop(stop, answer) if held else None

    async def _send(self, body: Json, *stops: Stop, paced: bool) -> Reply:
        for stop in stops:
            body = stop.add(body) or body
        return await self._client.send(Request.chat(self._route, body), paced=paced, share=0)
