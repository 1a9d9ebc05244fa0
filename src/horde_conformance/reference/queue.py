"""The queue: workers take jobs from it, and answer or fault them."""

import asyncio
import json
import math
import uuid
from dataclasses import dataclass

import jsonschema_rs

from .chat import text
from .jobs import Job
from .refusal import Json, Refusal, from_backend
from .registry import Registry
from .routing import Router
from .workers import Worker

MAX_FAULTS = 3


@dataclass
class Attempt:
    """One worker's hold on a job."""

    id: str
    job: Job
    worker: Worker
    began: float
    closed: bool = False


class Queue:
    def __init__(self, registry: Registry, router: Router) -> None:
        self.registry = registry
        self.router = router
        self.jobs: dict[str, Job] = {}
        self.attempts: dict[str, Attempt] = {}

    def add(self, job: Job) -> None:
        self.jobs[job.id] = job

    def cancel(self, job: Job) -> None:
        job.cancelled = True
        job.changed.set()

    def eligible(self, job: Job) -> list[Worker]:
        return [worker for worker in self.registry.online() if self.router.eligible(worker, job)]

    def pop(self, worker: Worker) -> Attempt | None:
        job = next((job for job in self.jobs.values() if job.waiting and self.router.offers(worker, job)), None)
        return self.hand(job, worker) if job else None

    def hand(self, job: Job, worker: Worker) -> Attempt:
        job.worker = worker
        attempt = Attempt(str(uuid.uuid4()), job, worker, asyncio.get_running_loop().time())
        return self.attempts.setdefault(attempt.id, attempt)

    def post(self, attempt: Attempt, seq: int, delta: Json) -> Json:
        job = attempt.job
        if attempt.closed or not job.relayed:
            raise from_backend(404, "ChatJobAborted" if attempt.closed else "ChatProgressNotStreaming", "No stream.")
        if seq > len(job.progress) + 1:
            raise from_backend(409, "ChatProgressOutOfSequence", f"The next seq is {len(job.progress) + 1}.")
        job.progress += [delta] if seq > len(job.progress) else []
        attempt.closed = job.cancelled
        job.changed.set()
        return {"accepted_seq": seq, "cancelled": job.cancelled}

    def fault(self, attempt: Attempt) -> None:
        job, attempt.closed = attempt.job, True
        self.registry.record_fault(attempt.worker)
        job.worker, job.faults = None, job.faults + 1
        if job.progress:
            job.error = Refusal(502, "ChatStreamDiverged", None, "The worker restarted after text was sent.")
        elif job.faults >= MAX_FAULTS:
            job.error = Refusal(502, "ChatRequestFaulted", None, "Three workers failed.", {"rc": "ChatWorkerFault"})
        job.changed.set()

    def submit(self, attempt: Attempt, reply: Json) -> None:
        job, message = attempt.job, reply["message"]
        if reply["model_id"] != attempt.worker.model:
            raise from_backend(400, "ChatModelMismatch", "The job is for another model.")
        if not self.is_valid(job, reply):
            raise from_backend(400, "ChatSubmitInvalid", "The reply's calls do not fit the offered tools.")
        if job.chat.strict and not (self.keeps_choice(job, message) and self.keeps_format(job, message)):
            raise from_backend(400, "ChatSubmitNonconformant", "The reply breaks tool_choice or response_format.")
        if attempt.worker.owner:
            length = len(text(message)) + len(message.get("reasoning_content") or "")
            tokens = min(job.quote.fit.max_length, max(20, math.ceil(length / 4)))
            seconds = asyncio.get_running_loop().time() - attempt.began
            self.registry.record_speed(attempt.worker, tokens / max(seconds, 0.001))
        attempt.closed, job.reply = True, reply
        job.changed.set()

    def is_valid(self, job: Job, reply: Json) -> bool:
        calls, offered = reply["message"].get("tool_calls") or [], [t["function"]["name"] for t in job.chat.tools]
        if not calls:
            return reply["message"].get("content") is not None and reply["finish_reason"] != "tool_calls"
        return len({call["id"] for call in calls}) == len(calls) and all(
            c["function"]["name"] in offered for c in calls
        )

    def keeps_choice(self, job: Job, message: Json) -> bool:
        return bool(message.get("tool_calls")) or not (job.chat.must_call and job.chat.tools)

    def keeps_format(self, job: Job, message: Json) -> bool:
        if not job.chat.format or (message.get("tool_calls") and not message.get("content")):
            return True
        try:
            value = json.loads(message["content"])
            schema = jsonschema_rs.validator_for(job.chat.strict_schema or {}, offline=True)
        except ValueError:
            return False
        return isinstance(value, dict) and schema.is_valid(value)
