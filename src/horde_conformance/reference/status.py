"""What the native API says of a job, and of the models that have a worker."""

from collections import defaultdict

from .backend import Backend
from .jobs import Job
from .refusal import Json
from .workers import Worker

_REPORTED_BY_WORKER = ("native_finish_reason", "prompt_tokens", "completion_tokens", "reasoning_tokens")


def job_status(job: Job, backend: Backend) -> Json:
    generations = [_generation(job, job.reply, job.worker)] if job.reply and job.worker else []
    is_processing = bool(job.worker and not job.reply)
    eligible = len(backend.queue.eligible(job))
    is_possible = bool(eligible or job.worker)
    return {
        "done": not (job.waiting or is_processing),
        "faulted": bool(job.error),
        "waiting": int(job.waiting),
        "processing": int(is_processing),
        "finished": len(generations),
        "restarted": job.faults,
        "queue_position": 0,
        "wait_time": 0,
        "is_possible": is_possible,
        # Not null if no worker declares a feature or a limit that the job needs. A front may then give up at once.
        "impossible_reason": None if is_possible else backend.declaration_gap(job),
        "eligible_workers": eligible,
        "eligible_worker_threads": eligible,
        "kudos": job.quote.kudos,
        "context_adjustments": job.quote.fit.adjustments or None,
        "generations": generations,
    }


def _generation(job: Job, reply: Json, worker: Worker) -> Json:
    return {
        "message": job.stored_message,
        "text": reply["message"].get("content") or "",
        "finish_reason": job.finish_reason,
        **{name: reply.get(name) for name in _REPORTED_BY_WORKER},
        "model": worker.model,
        "worker_id": worker.id,
        "worker_name": worker.name,
        "charge_basis": "output_estimate",
        "state": "ok",
    }


def by_model(workers: list[Worker]) -> dict[str, list[Worker]]:
    workers_by_model: dict[str, list[Worker]] = defaultdict(list)
    for worker in workers:
        workers_by_model[worker.model].append(worker)
    return workers_by_model


def model_statuses(online: list[Worker], with_chat: bool) -> list[Json]:
    entries = []
    for model, workers in by_model(online).items():
        entry: Json = {"name": model, "type": "text", "count": sum(worker.prompts for worker in workers)}
        if with_chat:
            entry["chat"] = _best_offer(workers)
        entries.append(entry)
    return entries


def _best_offer(workers: list[Worker]) -> Json:
    return {
        "workers": len(workers),
        "max_context_length": max(worker.context for worker in workers),
        "max_length": max(worker.max_length for worker in workers),
        "features": sorted({feature for worker in workers for feature in worker.features}),
        "created": None,
    }
