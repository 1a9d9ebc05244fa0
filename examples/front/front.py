"""An OpenAI-compatible chat front over AI Horde's native API. docs/your-front.md has the rules that it follows."""

import argparse
import asyncio
import contextlib
import json
import time
from typing import Any

import httpx
import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from wire import ApiError, ChatRequest, Json, completion, event_stream, native_request, parse_request

ANONYMOUS_KEY = "0000000000"
POLL_SECONDS = 0.1
BACKEND_TIMEOUT_SECONDS = 30

# The backend's rc, and this front's code for it.
REFUSAL_CODES = {
    "PromptExceedsContext": "messages_too_long",
    "ChatKudosCapExceeded": "over_max_kudos",
    "InvalidAPIKey": "bad_key",
    "KudosUpfront": "too_few_kudos",
    "UnknownChatModel": "model_not_found",
    "WorkerNotFound": "no_such_worker",
}


class Front:
    def __init__(self, backend_url: str, patience: float) -> None:
        self.backend = httpx.AsyncClient(base_url=f"{backend_url.rstrip('/')}/v2", timeout=BACKEND_TIMEOUT_SECONDS)
        self.patience = patience

    async def list_models(self, request: Request) -> Response:
        models = await self.call("GET", "/status/models?type=text&chat=true", api_key(request))
        entries = [
            {"id": model["name"], "object": "model", "context_length": model["chat"]["max_context_length"]}
            for model in models
        ]
        return JSONResponse({"object": "list", "data": entries})

    async def complete_chat(self, request: Request) -> Response:
        chat = parse_request(await request.body())
        generation = await self.run_job(request, chat)
        reply = completion(generation, chat.horde.include_reasoning)
        if chat.stream:
            return Response(event_stream(reply), media_type="text/event-stream")
        return JSONResponse(reply)

    async def run_job(self, request: Request, chat: ChatRequest) -> Json:
        key = api_key(request)
        job = await self.call("POST", "/generate/chat/async", key, native_request(chat))
        job_path = f"/generate/chat/status/{job['id']}"
        patience = 0 if chat.horde.availability_mode == "fail_fast" else self.patience
        try:
            return await self.wait_for_generation(request, job_path, patience)
        except (ApiError, ClientDisconnect):
            # A job left in the queue would still cost kudos. If cancelling fails too, the first error says more.
            with contextlib.suppress(ApiError):
                await self.call("DELETE", job_path, key)
            raise

    async def wait_for_generation(self, request: Request, job_path: str, patience: float) -> Json:
        last_possible = time.monotonic()
        while not await request.is_disconnected():
            status = await self.call("GET", job_path, api_key(request))
            if status["done"] or status["faulted"]:
                return generation_of(status)
            if status["is_possible"]:
                last_possible = time.monotonic()
            elif time.monotonic() - last_possible >= patience:
                raise ApiError(503, "no_worker", "No online worker can serve this request.")
            await asyncio.sleep(POLL_SECONDS)
        raise ClientDisconnect

    async def call(self, method: str, path: str, key: str, body: str | None = None) -> Any:
        headers = {"apikey": key, "Content-Type": "application/json"}
        try:
            response = await self.backend.request(method, path, headers=headers, content=body)
            if response.is_client_error:
                raise backend_refusal(response)
            return response.raise_for_status().json()
        except (httpx.HTTPError, json.JSONDecodeError) as error:
            raise ApiError(502, "backend_down", "The backend gave no usable answer.") from error


def api_key(request: Request) -> str:
    header = request.headers.get("Authorization", f"Bearer {ANONYMOUS_KEY}")
    scheme, _, key = header.partition(" ")
    key = key.strip()
    is_usable = scheme.lower() == "bearer" and key != "" and key.isascii() and key.isprintable()
    if not is_usable:
        raise ApiError(401, "bad_key", "Send the key as 'Authorization: Bearer KEY'.")
    return key


def generation_of(status: Json) -> Json:
    if status["faulted"] or not status["generations"]:
        raise ApiError(502, "job_failed", "The job ended without a reply.")
    generation: Json = status["generations"][0]
    return generation


def backend_refusal(response: httpx.Response) -> ApiError:
    if response.status_code == httpx.codes.TOO_MANY_REQUESTS:
        retry_after = response.headers.get("Retry-After", "1")
        return ApiError(429, "too_fast", "The backend has had too many requests.", {"Retry-After": retry_after})
    refusal = response.json()
    rc = refusal.get("rc")
    message = refusal.get("message", "The backend refused the request.")
    if rc == "NoEligibleWorker":
        return ApiError(503, "no_worker", message)
    return ApiError(response.status_code, REFUSAL_CODES.get(rc, "backend_refused"), message)


def as_api_error(exception: Exception) -> ApiError:
    if isinstance(exception, ApiError):
        return exception
    if isinstance(exception, HTTPException):
        return ApiError(exception.status_code, "no_such_route", exception.detail, dict(exception.headers or {}))
    if isinstance(exception, ClientDisconnect):
        return ApiError(499, "client_gone", "The client hung up.")
    return ApiError(500, "front_failed", "The front could not handle this request.")


def error_response(_request: Request, exception: Exception) -> Response:
    error = as_api_error(exception)
    error_type = "api_error" if error.status >= 500 else "invalid_request_error"
    body = {"error": {"message": error.message, "type": error_type, "param": None, "code": error.code}}
    return JSONResponse(body, error.status, error.headers)


def create_app(front: Front) -> Starlette:
    routes = [
        Route("/v1/models", front.list_models),
        Route("/v1/chat/completions", front.complete_chat, methods=["POST"]),
    ]
    # Starlette logs a traceback for whatever only the Exception entry catches, so the expected kinds are listed too.
    handlers = dict.fromkeys([ApiError, HTTPException, ClientDisconnect, Exception], error_response)
    return Starlette(routes=routes, exception_handlers=handlers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--backend", default="http://127.0.0.1:7001/api", metavar="URL", help="the native API")
    parser.add_argument("--port", type=int, default=8000, help="the port on 127.0.0.1")
    parser.add_argument("--patience", type=float, default=20, metavar="SECONDS", help="the wait for a worker")
    arguments = parser.parse_args()
    app = create_app(Front(arguments.backend, arguments.patience))
    uvicorn.run(app, host="127.0.0.1", port=arguments.port)


if __name__ == "__main__":
    main()
