"""Finds out whether an error in the front's own words means that no worker took the request's job.

The ADRs give no status or code for that. So the error is held against controls, once for each wording:

- A 4xx, or an error in a stream, is about the job if the same request with a job guard gets the guard's answer instead.
  The request has then passed validation.
- A 5xx may be an outage or a limit. It is about the job if it comes on each of three tries, and a plain request is
  accepted between them. The same goes for a 408, and a 403 needs both tests.

A broken front may queue a request that it must refuse, and its "no worker" must not pass for the refusal. So if that
error was slow to come, the request is sent again with a job guard, whatever the status was.
"""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace

from ..contract import codes
from ..contract.bodies import horde_of, without
from ..contract.calls import Call
from ..contract.endpoints import FRONT
from ..judge.answer import Answer, JobCreated, Outcome
from ..judge.classify import is_throttled
from ..judge.wording import in_every_word, same_in_every_word
from . import retries
from .client import Client
from .dry_run import backends_refusal
from .limits import Purpose
from .request import Depth, Request
from .validator import Validator

SendAgain = Callable[[], Awaitable[Answer]]

_LONGEST_PAUSE = 5  # Seconds between two tries. A longer Retry-After is about the workers, and would stall the run.
_SLOW_REFUSAL = 0.25  # Seconds beyond the base control's time. A slower error may have waited for a worker.
_NOT_ABOUT_JOB = "not about the job"  # Stored in place of a meaning, so that the error is not examined again.


class JobErrors:
    def __init__(self, client: Client, validator: Validator) -> None:
        self._client = client
        self._validator = validator
        self._meanings: dict[str, str] = {}  # By an error's words.
        self._turn = asyncio.Lock()  # Others that meet the same error wait, so that only one spends jobs on it.

    async def examine(self, request: Request, answer: Answer, send_again: SendAgain) -> list[Answer]:
        """Return the tries of a request, from `answer` on.

        If its error turns out to be about the job, return just the last try, with that meaning.
        """
        is_chat_at_front = request.call.endpoint is FRONT and request.call.is_chat
        if not (is_chat_at_front and self._may_be_about_job(answer) and self._may_have_become_job(request, answer)):
            return [answer]
        words = in_every_word(answer)
        async with self._turn:
            tries = [answer] if words in self._meanings else await self._learn(request, answer, send_again)
        meaning = self._meanings.get(words)  # None if the controls could not tell.
        if meaning == _NOT_ABOUT_JOB:
            return tries
        if meaning != codes.TOO_POOR:  # A 4xx was recorded as making no job, but it may have made one.
            self._client.budget.count_hidden_jobs(sum(each.job_created is JobCreated.NO for each in tries))
        return [tries[-1].understood_as(meaning)] if meaning else tries

    def _may_have_become_job(self, request: Request, answer: Answer) -> bool:
        """Return True if a job was intended, or if a refusal is due and the error looks like "no worker"."""
        if request.purpose is Purpose.FRONT and request.refused_by:
            base = self._client.base_answers.get(FRONT)
            usual_seconds = base.transcript.seconds if base and base.halted_by_guard else 0
            was_slow = answer.transcript.seconds > usual_seconds + _SLOW_REFUSAL
            return was_slow or self._meanings.get(in_every_word(answer)) == codes.NO_WORKER
        return request.purpose is Purpose.JOB

    def _may_be_about_job(self, answer: Answer) -> bool:
        """A 500 is a crash, and the statuses for credentials, size and rate keep the meaning that HTTP gives them."""
        if not answer.is_in_own_words or answer.outcome is Outcome.UNSERVED or answer.hand_outs:
            return False
        has_meaning_in_http = answer.status in (401, 407, 413, 500) or is_throttled(answer)
        return not (has_meaning_in_http or in_every_word(answer) in self._validator.errors_without_job)

    async def _learn(self, request: Request, error: Answer, send_again: SendAgain) -> list[Answer]:
        """Remember what the error means, if the controls show it. Return the request's tries."""
        must_be_refused = request.purpose is Purpose.FRONT
        may_be_validation = must_be_refused or not error.is_trouble or error.status == 403
        if may_be_validation:
            guarded = await self._send_guarded(request)
            if guarded and same_in_every_word(guarded, error):
                self._meanings[in_every_word(error)] = _NOT_ABOUT_JOB
                return [error]
            if not (guarded and guarded.halted_by_guard):
                return [error]

        tries = [error]
        while error.is_trouble and len(tries) < retries.TRIES:
            await asyncio.sleep(min(retries.delay_before_repeat(error, len(tries)), _LONGEST_PAUSE))
            if await self._validator.error_on_repeat():
                return tries
            tries.append(await send_again())
            if not same_in_every_word(tries[-1], error) or tries[-1].hand_outs:
                return tries

        is_too_poor = await backends_refusal(self._client, request.call) == codes.TOO_POOR
        self._meanings[in_every_word(error)] = codes.TOO_POOR if is_too_poor else codes.NO_WORKER
        return tries

    async def _send_guarded(self, request: Request) -> Answer | None:
        """Send the request with a job guard that the backend answers. Return None if none works."""
        if request.call.body is None:
            return None
        control = replace(request, call=_without_valid_cap(request.call), depth=Depth.FIELDS, share=None)
        return await self._validator.validate(control, is_paced=request.purpose is Purpose.JOB)


def _without_valid_cap(call: Call) -> Call:
    """Make room for our cap. A `max_kudos` that is no positive integer stays, since the error may be about it."""
    options = horde_of(call.body)
    cap = options.get("max_kudos")
    if call.body and type(cap) is int and cap > 0:
        return call.with_body(call.body | {"horde": without(options, "max_kudos")})
    return call
