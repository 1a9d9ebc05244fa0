"""What travels between client and front: the request, the reply and the errors. Nothing here does any I/O."""

import json
import time
import uuid
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel, Field, PositiveInt, ValidationError, field_validator

Json = dict[str, Any]

# The backend also takes `horde`, and `stream`, `stream_options`, `user` and `metadata`, which it does not need.
# It takes `n` only if that is 1. It refuses any other key, and clients send many, so the others are dropped. It refuses
# an unknown key in a message too.
FORWARDED_KEYS = {
    *("model", "models", "messages", "tools", "tool_choice", "parallel_tool_calls", "response_format"),
    *("max_tokens", "max_completion_tokens", "n", "stop", "reasoning_effort"),
    *("temperature", "top_p", "frequency_penalty", "presence_penalty", "seed"),
}


@dataclass
class ApiError(Exception):
    status: int
    code: str
    message: str
    headers: dict[str, str] = field(default_factory=dict)


class HordeOptions(BaseModel, strict=True, extra="forbid"):
    """The public options. dry_run and operation_key are absent, so they are refused like any unknown key."""

    only: list[str] | None = None
    ignore: list[str] | None = None
    trusted_workers: bool = False
    validated_backends: bool = False
    slow_workers: bool = True
    max_context_length: PositiveInt | None = None
    context_fit: Literal["grow", "reject", "truncate_oldest"] = "truncate_oldest"
    conformance: Literal["strict", "best_effort"] = "strict"
    openai_guards: bool = False
    max_kudos: PositiveInt | None = None
    availability_mode: Literal["wait", "fail_fast"] = "wait"
    include_reasoning: bool = True


class ChatRequest(BaseModel, strict=True, extra="allow"):
    """The fields that the front looks at. The backend validates the rest."""

    model: str | None = None
    models: list[str] | None = None
    stream: bool | None = None
    horde: HordeOptions = Field(default_factory=HordeOptions)

    @field_validator("horde", mode="before")
    @classmethod
    def null_means_no_options(cls, value: object) -> object:
        return {} if value is None else value


def parse_request(body: bytes) -> ChatRequest:
    try:
        chat = ChatRequest.model_validate_json(body)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(str(part) for part in problem["loc"]) or "body"
        raise ApiError(400, "malformed_request", f"{place}: {problem['msg']}") from error
    has_both_lists = chat.horde.only is not None and chat.horde.ignore is not None
    if has_both_lists:
        raise ApiError(400, "only_with_ignore", "Send horde.only or horde.ignore, not both.")
    for model in [chat.model, *(chat.models or [])]:
        if model and ":" in model:
            raise ApiError(404, "model_not_found", f"There is no model {model!r}: an id cannot have a colon.")
    return chat


def native_request(chat: ChatRequest) -> str:
    body = chat.model_dump(include=FORWARDED_KEYS, exclude_unset=True)
    body["horde"] = chat.horde.model_dump(exclude_unset=True)
    body["horde"]["operation_key"] = str(uuid.uuid4())
    try:
        return json.dumps(body, allow_nan=False)
    except ValueError as error:
        raise ApiError(400, "malformed_request", "Every number must be finite.") from error


def completion(generation: Json, include_reasoning: bool) -> Json:
    message = dict(generation["message"])
    if not include_reasoning:
        message.pop("reasoning_content", None)
    return {
        "id": f"chatcmpl-{uuid.uuid4().hex}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": generation["model"],
        "worker_id": generation["worker_id"],
        "choices": [{"index": 0, "message": message, "finish_reason": generation["finish_reason"]}],
    }


def event_stream(reply: Json) -> str:
    """The native API gives only finished replies, so the stream is one chunk."""
    choice = reply["choices"][0]
    delta = dict(choice["message"])
    if delta.get("tool_calls"):
        # Clients join the pieces of a streamed call by its index.
        delta["tool_calls"] = [{**call, "index": index} for index, call in enumerate(delta["tool_calls"])]
    chunk_choice = {"index": 0, "delta": delta, "finish_reason": choice["finish_reason"]}
    chunk = {**reply, "object": "chat.completion.chunk", "choices": [chunk_choice]}
    return f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"
