"""Keeps track of the jobs that we queue on the native route. Unlike the front's, they outlive their connection."""

import asyncio
from collections.abc import Coroutine
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from ..cases.overlay import OMIT
from ..contract.bodies import Json
from ..contract.calls import Call
from ..contract.endpoints import ANONYMOUS_KEY, NATIVE
from ..contract.messages import HttpResponse
from ..contract.paths import value_at
from ..judge.answer import Answer, JobCreated, Outcome
from ..judge.body import native_job_id
from ..support.tasks import detached


class NativeJobs:
    def __init__(self) -> None:
        self.uncancelled: set[str] = set()
        self._answered: set[str] = set()
        self._submissions: set[asyncio.Task[HttpResponse]] = set()

    async def submit(self, sending: Coroutine[Any, Any, HttpResponse]) -> HttpResponse:
        """Await `sending`. It goes on even if the caller is cancelled, since a job needs its id to be cancelled."""
        submission = detached(self._remember_job(sending))
        self._submissions.add(submission)
        submission.add_done_callback(self._submissions.discard)
        return await asyncio.shield(submission)

    async def wait_for_submissions(self) -> None:
        await asyncio.gather(*self._submissions, return_exceptions=True)

    def recognise_replay(self, answer: Answer) -> Answer:
        """Return `answer`, as one that made no job if an earlier answer had the same job id."""
        job_id = job_id_in(answer)
        if job_id is None:
            return answer
        if job_id in self._answered:
            return replace(answer, job_created=JobCreated.NO)
        self._answered.add(job_id)
        return answer

    async def _remember_job(self, sending: Coroutine[Any, Any, HttpResponse]) -> HttpResponse:
        response = await sending
        if job_id := native_job_id(response):
            self.uncancelled.add(job_id)
        return response


def job_id_in(answer: Answer) -> str | None:
    """Return the job's id if this is the native route's answer to a submission."""
    is_submission = answer.endpoint.is_backend and answer.transcript.method == "POST"
    if not is_submission or answer.outcome is not Outcome.SERVED:
        return None
    job_id = value_at(answer.document, "reply.id")
    return job_id if isinstance(job_id, str) else None


def cancellation(job_id: str) -> Call:
    return Call(NATIVE, "DELETE", f"/v2/generate/chat/status/{quote(job_id, safe='', errors='replace')}")


def on_native_route(body: Json, sender_of: Call) -> Call:
    """Return a call to the native route from the account that sends the other call."""
    key = ANONYMOUS_KEY if sender_of.key == OMIT else sender_of.key
    return replace(Call.chat(NATIVE, body), key=key, key_variable=sender_of.key_variable)
