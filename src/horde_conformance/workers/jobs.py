"""Answers the jobs that our workers hold, by their scripts, and slowly enough not to make the backend suspicious."""

import asyncio
import json
from dataclasses import dataclass

from ..cases.models import Script
from ..contract.bodies import Json
from ..front.throttle import now
from ..judge.answer import Answer, Outcome
from ..judge.history import Faulted, History, MessageRefused, ProgressPosted, RequestEvent, Submitted
from ..support.tasks import detached
from . import script
from .api import WorkerApi, is_transient
from .tracking import TrackedRequest
from .worker import Worker

LAST_HOLD = 1.5  # Seconds that a held job is given when the run ends. After that it is faulted.
_PAUSE_AFTER_PROGRESS = 0.1
# After a submit that draws one of these codes, or none, the worker still holds the job.
_LEAVES_JOB_OPEN = ("ChatSubmitInvalid", "ChatSubmitNonconformant", "ChatModelMismatch", None)
_JOB_WAS_CANCELLED = ("AbortedGen", "ChatJobAborted")  # That is the front's doing, and no fault of the message.


@dataclass(frozen=True)
class HeldJob:
    worker: Worker
    job: Json  # The answer to the pop.
    request: TrackedRequest | None  # None if this run did not send it.

    @property
    def payload(self) -> Json:
        payload = self.job.get("payload")
        return payload if isinstance(payload, dict) else {}

    @property
    def token(self) -> str:
        return self.request.token if self.request else ""


class JobRunner:
    """Works on each held job in a task of its own, and appends each post and submit to the history."""

    def __init__(self, api: WorkerApi, history: History) -> None:
        self.faults = 0
        self.error: Exception | None = None  # An exception in our own code while it answered a job.
        self._api = api
        self._history = history
        self._held: dict[asyncio.Task[None], HeldJob] = {}

    def start(self, held: HeldJob) -> None:
        task = detached(self._work_or_fault(held, _script_for(held.request)))
        self._held[task] = held
        task.add_done_callback(self._held.pop)

    def tasks_for(self, token: str) -> list[asyncio.Task[None]]:
        """Return the work that is under way on one request's jobs."""
        return [task for task, held in self._held.items() if held.token == token and not task.done()]

    async def wait_for(self, token: str) -> None:
        if tasks := self.tasks_for(token):
            await asyncio.wait(tasks)

    async def wait_for_all(self) -> None:
        if self._held:
            await asyncio.wait(self._held)

    async def fault(self, held: HeldJob) -> None:
        """Give the job back, so that the backend hands it out again."""
        self.faults += 1
        self._record(Faulted(held.token))  # First, since another poll may get the job before this call is answered.
        body = {"id": held.job["id"], "state": "faulted"}
        if held.job.get("chat") is True:
            body |= {"model_id": held.job.get("model") or held.worker.model, "fault_reason": "generation_error"}
        else:
            body["generation"] = ""
        self._record_if_refused(held, await self._api.submit(held.worker.account.key, body))

    async def close(self) -> None:
        """Let the held jobs finish if they do so soon, and fault the others."""
        if self._held:
            await asyncio.wait(self._held, timeout=LAST_HOLD)
        unfinished = {task: held for task, held in self._held.items() if not task.done()}
        for task in unfinished:
            task.cancel()
        await asyncio.gather(*(self.fault(held) for held in unfinished.values()))

    async def _work_or_fault(self, held: HeldJob, instructions: Script) -> None:
        try:
            await self._work_on(held, instructions)
        except Exception as error:  # Nobody awaits this task's result, so the poller raises it.
            self.error = error
            await self.fault(held)
        if held.request:
            held.request.let_go_at = now()

    async def _work_on(self, held: HeldJob, instructions: Script) -> None:
        reply = script.reply(instructions, held.payload)
        due = now() + script.seconds_to_hold(reply["message"], held.payload, held.worker.role.slow)
        if held.request and held.request.plan.abandon == "taken":
            await held.request.client_has_left.wait()
        if held.payload.get("stream_progress"):
            is_still_wanted = await self._post_progress(held, script.progress(instructions, reply["message"]))
            if not is_still_wanted:
                return
        await asyncio.sleep(due - now())
        if instructions.fault:
            await self.fault(held)
        else:
            await self._submit(held, reply)

    async def _post_progress(self, held: HeldJob, deltas: list[dict[str, str]]) -> bool:
        """Post each delta. Return False if the backend says that the job is cancelled."""
        for seq, delta in enumerate(deltas, 1):
            body = {"id": held.job["id"], "seq": seq, "delta": delta}
            answer = await self._api.progress(held.worker.account.key, body)
            reply = answer.document.get("reply")
            if not isinstance(reply, dict):
                reply = {}
            was_answered = not is_transient(answer) or answer.code == "ChatProgressUnavailable"
            self._record(ProgressPosted(held.token, reply if was_answered else None, bool(answer.failed_tries)))
            if was_answered:
                self._record_if_refused(held, answer)
            if reply.get("cancelled") or answer.code == "ChatJobAborted":
                return False
            await asyncio.sleep(_PAUSE_AFTER_PROGRESS)
        return True

    async def _submit(self, held: HeldJob, reply: Json) -> None:
        body = {"id": held.job["id"], "model_id": held.job.get("model"), **reply}
        answer = await self._api.submit(held.worker.account.key, body)
        was_repeated = bool(answer.failed_tries)
        self._record(Submitted(held.token, answer.status, answer.code, was_repeated, reply["message"]))
        self._record_if_refused(held, answer)
        if answer.outcome is not Outcome.SERVED and answer.code in _LEAVES_JOB_OPEN:
            await self.fault(held)

    def _record_if_refused(self, held: HeldJob, answer: Answer) -> None:
        is_refusal = answer.status is not None and answer.outcome is not Outcome.SERVED
        took_effect_before = answer.failed_tries and answer.code == "DuplicateGen"
        if is_refusal and not (took_effect_before or answer.code in _JOB_WAS_CANCELLED):
            self._record(MessageRefused(held.token, answer.summary))

    def _record(self, event: RequestEvent) -> None:
        if event.token:
            self._history.append(event)


def _script_for(request: TrackedRequest | None) -> Script:
    """Return the case's script for the latest hand-out. The last script repeats, and without any the worker greets."""
    if request is None or not (request.is_open and request.follows_script):
        return Script()
    scripts = json.loads(request.plan.scripts)
    if not scripts:
        return Script()
    return Script.model_validate(scripts[min(request.hand_outs, len(scripts)) - 1])
