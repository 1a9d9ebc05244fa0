"""A front written from ADR 0020 alone, on FastAPI. It shares nothing with the reference.

It has no backend and no `models` list, answers FastAPI's own 422s, and gives every request one canned completion.
It keeps the four guarantees, and takes the other options without acting on them.
"""

import json
from typing import Literal

from fastapi import FastAPI, HTTPException
from fastapi.responses import JSONResponse, Response
from pydantic import BaseModel, ConfigDict, create_model, model_validator

MODEL = "canned-1"
MESSAGE = {"role": "assistant", "content": "Hello."}


class Options(BaseModel):
    only: list[str] | None = None
    ignore: list[str] | None = None
    trusted_workers: bool = False
    validated_backends: bool = False
    slow_workers: bool = True
    max_context_length: int | None = None
    context_fit: Literal["grow", "reject", "truncate_oldest"] = "truncate_oldest"
    conformance: str | None = None
    openai_guards: bool = False
    availability_mode: str | None = None
    max_kudos: int | None = None
    include_reasoning: bool = True


def plain_front(broken=None, *, any_model=False, colon_first=False, extra_chunk=None):
    """The app, which counts in `app.state.completions`. `broken` is the clause of the guarantee that it breaks.

    With `any_model` it serves an id that it does not list. With `colon_first` it looks at the model before it checks
    the two lists. `extra_chunk` ends each stream.
    """
    app = FastAPI()
    app.state.completions = 0
    public = {"dry_run": (bool | None, None)} if broken == "public-dry-run" else {}

    def has_both_lists(horde):
        return horde is not None and horde.only and horde.ignore and broken != "only-ignore"

    class Horde(create_model("Horde", __base__=Options, **public)):
        model_config = ConfigDict(extra="allow" if broken == "unknown-key" else "forbid")

        @model_validator(mode="after")
        def check(self):
            if {"dry_run", "operation_key"} & {*(self.model_extra or ())}:
                raise ValueError("that option is for native callers")
            if has_both_lists(self) and not colon_first:
                raise ValueError("only and ignore cannot be combined")
            return self

    class Chat(BaseModel):
        model: str
        messages: list[dict]
        stream: bool = False
        horde: Horde | None = None

    @app.get("/v1/models")
    async def models():
        return {"object": "list", "data": [{"id": MODEL, "object": "model"}]}

    @app.post("/v1/chat/completions")
    async def chat(request: Chat):
        model = request.model.partition(":")[0] if broken == "colon-model" else request.model
        if ":" in model or (model != MODEL and not any_model):
            return JSONResponse({"error": {"message": "No such model.", "code": "model_not_found"}}, 404)
        if has_both_lists(request.horde):
            raise HTTPException(400, "only and ignore cannot be combined")
        app.state.completions += 1
        return stream(extra_chunk) if request.stream else reply("chat.completion", message=MESSAGE)

    return app


def reply(kind, **choice):
    return {"id": "1", "object": kind, "model": MODEL, "choices": [{"index": 0, "finish_reason": "stop", **choice}]}


def stream(extra_chunk):
    chunks = [reply("chat.completion.chunk", delta=MESSAGE), *([extra_chunk] if extra_chunk else [])]
    events = [*map(json.dumps, chunks), "[DONE]"]
    return Response("".join(f"data: {event}\n\n" for event in events), media_type="text/event-stream")
