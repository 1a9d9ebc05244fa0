"""What a simulated worker answers, in the OpenAI shapes."""

import time

from .backend import Job
from .pool import REASONING_MODELS
from .refusal import Json


def message(job: Job) -> Json:
    shown = job.quote.model in REASONING_MODELS and job.chat.options["include_reasoning"]
    return {"role": "assistant", **({"reasoning_content": "A greeting is due."} if shown else {}), "content": "Hello."}


def completion(job: Job) -> Json:
    reasoning = 5 if job.quote.model in REASONING_MODELS else 0
    prompt, generated, adjustments = job.quote.fit.tokens, 2 + reasoning, job.quote.fit.adjustments
    return {
        "id": f"chatcmpl-{job.id}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": job.quote.model,
        "choices": [{"index": 0, "message": message(job), "finish_reason": "stop"}],
        "usage": {
            "prompt_tokens": prompt,
            "completion_tokens": generated,
            "total_tokens": prompt + generated,
            "completion_tokens_details": {"reasoning_tokens": reasoning},
        },
        "x_horde": {
            "worker_id": job.worker and job.worker.id,
            **({"context_adjustments": adjustments} if adjustments else {}),
        },
    }


def chunks(whole: Json) -> list[Json]:
    """A completion as a stream: a chunk for each field of the message, then the finish chunk."""
    head = {key: whole[key] for key in ("id", "created", "model")} | {"object": "chat.completion.chunk"}
    deltas = [{key: value} for key, value in whole["choices"][0]["message"].items()]
    finish = {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}
    return [
        *(head | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas),
        head | finish | {"usage": whole["usage"], "x_horde": whole["x_horde"]},
    ]
