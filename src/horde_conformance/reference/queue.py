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
MAX_POSTS = 1000
MAX_POSTED_BYTES_PER_TOKEN = 16


@dataclass
class Attempt:
    """One worker's hold on a job."""

    id: str
    job: Job
    worker: Worker
    began: float
    closed: bool = False


def _tokens_per_second(attempt: Attempt, message: Json) -> float:
    """Estimate a worker's speed from the length of its reply, and the time since it took the job.

    A token is four characters here. A reply counts as at least 20 tokens, and at most what the job allowed.
    """
    characters = len(text(message)) + len(message.get("reasoning_content") or "")
    tokens = max(20, math.ceil(characters / 4))
    tokens = min(tokens, attempt.job.quote.fit.max_length)
    seconds = asyncio.get_running_loop().time() - attempt.began
    return tokens / max(seconds, 0.001)


def _priority(job: Job) -> float:
    """Return the sender's balance when the job was queued, plus 50 for each 10 s that it has waited."""
    waited = asyncio.get_running_loop().time() - job.queued_at
    return job.balance + 50 * (waited // 10)


def _check_progress_caps(job: Job, delta: Json) -> None:
    posts = [*job.progress, delta]
    size = sum(len(piece.encode()) for post in posts for piece in post.values())
    if len(posts) > MAX_POSTS or size > MAX_POSTED_BYTES_PER_TOKEN * job.quote.fit.max_length:
        raise from_backend(413, "ChatProgressCapReached", "This job takes no more progress.")


class Queue:
    """Holds every job and attempt, finished ones too, and checks what workers hand in."""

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

    def is_from_owner(self, job: Job, worker: Worker) -> bool:
        return worker.owner is not None and self.registry.accounts.get(job.key) is worker.owner

    def pop(self, worker: Worker) -> Attempt | None:
        """Hand the worker a job that it may take: its owner's first, then by priority. In maintenance, only those."""
        offered = [job for job in self.jobs.values() if job.waiting and self.router.offers(worker, job)]
        from_owner = [job for job in offered if self.is_from_owner(job, worker)]
        candidates = from_owner if from_owner or worker.maintenance else offered
        if not candidates:
            return None
        return self.hand(max(candidates, key=_priority), worker)  # Among equals, `max` takes the oldest.

    def hand(self, job: Job, worker: Worker) -> Attempt:
        """Assign the job to the worker, and return the new attempt."""
        job.worker = worker
        attempt = Attempt(str(uuid.uuid4()), job, worker, began=asyncio.get_running_loop().time())
        self.attempts[attempt.id] = attempt
        return attempt

    def post(self, attempt: Attempt, seq: int, delta: Json) -> Json:
        """Take a worker's progress post, and return its acknowledgement. A repeat of the last post adds no text."""
        job = attempt.job
        if attempt.closed:
            raise from_backend(404, "ChatJobAborted", "No stream.")
        if not job.relayed:
            raise from_backend(404, "ChatProgressNotStreaming", "No stream.")
        next_seq = len(job.progress) + 1
        repeats_last_post = seq == next_seq - 1 and delta == job.progress[-1]
        if seq == next_seq:
            _check_progress_caps(job, delta)
            job.progress.append(delta)
        elif not repeats_last_post:
            raise from_backend(409, "ChatProgressOutOfSequence", f"The next seq is {next_seq}.")
        if job.cancelled:  # This acknowledgement tells the worker so, and any later post is refused.
            attempt.closed = True
        job.changed.set()
        return {"accepted_seq": seq, "cancelled": job.cancelled}

    def fault(self, attempt: Attempt) -> None:
        """Close an attempt that its worker has failed, which upstream calls a fault. It is not one of our `faults`.

        The job waits again, unless text was already relayed or too many attempts have failed.
        """
        attempt.closed = True
        self.registry.record_fault(attempt.worker)
        job = attempt.job
        job.worker = None
        job.faults += 1
        if job.progress:
            job.error = Refusal(502, "ChatStreamDiverged", None, "The worker restarted after text was sent.")
        elif job.faults >= MAX_FAULTS:
            job.error = Refusal(502, "ChatRequestFaulted", None, "Three workers failed.", {"rc": "ChatWorkerFault"})
        job.changed.set()

    def submit(self, attempt: Attempt, reply: Json) -> None:
        """Finish the job with a worker's reply. If the reply is refused, the attempt stays open."""
        self._check_reply(attempt, reply)
        if not attempt.worker.simulated:
            self.registry.record_speed(attempt.worker, _tokens_per_second(attempt, reply["message"]))
        attempt.closed = True
        attempt.job.reply = reply
        attempt.job.changed.set()

    def _check_reply(self, attempt: Attempt, reply: Json) -> None:
        job = attempt.job
        if job.cancelled and job.relayed:
            raise from_backend(400, "AbortedGen", "The stream was cancelled.")
        if reply["model_id"] != attempt.worker.model:
            raise from_backend(400, "ChatModelMismatch", "The job is for another model.")
        if not self.is_valid(job, reply):
            raise from_backend(400, "ChatSubmitInvalid", "The reply's calls do not fit the offered tools.")
        if job.chat.strict:
            conforms = self.keeps_choice(job, reply["message"]) and self.keeps_format(job, reply["message"])
            if not conforms:
                raise from_backend(400, "ChatSubmitNonconformant", "The reply breaks tool_choice or response_format.")

    def is_valid(self, job: Job, reply: Json) -> bool:
        """Return whether the reply is either plain content, or calls of offered tools with distinct ids."""
        message = reply["message"]
        calls = message.get("tool_calls")
        if not calls:
            return message.get("content") is not None and reply["finish_reason"] != "tool_calls"
        distinct_ids = {call["id"] for call in calls}
        called = {call["function"]["name"] for call in calls}
        offered = {tool["function"]["name"] for tool in job.chat.tools}
        return len(distinct_ids) == len(calls) and called <= offered

    def keeps_choice(self, job: Job, message: Json) -> bool:
        """Return whether the message has a tool call, if `tool_choice` demands one."""
        if job.chat.must_call and job.chat.tools:
            return bool(message.get("tool_calls"))
        return True

    def keeps_format(self, job: Job, message: Json) -> bool:
        """Return whether the message's content follows `response_format`."""
        only_calls_tools = message.get("tool_calls") and not message.get("content")
        if not job.chat.format or only_calls_tools:
            return True
        try:
            value = json.loads(message["content"])
            validator = jsonschema_rs.validator_for(job.chat.strict_schema or {}, offline=True)
        except ValueError:
            return False
        return isinstance(value, dict) and validator.is_valid(value)
