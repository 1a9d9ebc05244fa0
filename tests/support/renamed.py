"""The reference in other words: each status, code and extension field that the ADRs leave open is renamed.

The renaming is a gateway around the whole front, so it works beside any fault.
"""

import hashlib
import json
from typing import NamedTuple

from starlette.middleware import Middleware

from horde_conformance.reference.front import Front
from horde_conformance.reference.overrides import after

FIELDS = {
    "x_horde": "meta",
    "worker_id": "node",
    "context_adjustments": "changes",
    "reasoning_content": "musings",
    "context_length": "context_window",
    "top_provider": "best",
}


class Words(NamedTuple):
    statuses: dict  # A status that it lacks stays.
    code: str  # A template, for a hash of upstream's code.


# 401, 413, 429 and 500 mean the same on any HTTP server, and so does the 404 for a missing route. They stay.
VOCABULARIES = {
    "own-codes": Words({}, "e_{}"),
    "all-4xx": Words({400: 422, 403: 402, 404: 410, 502: 424, 503: 409}, "E{}"),
    "shuffled": Words({400: 409, 404: 400, 502: 503, 503: 504}, "oops-{}"),
}


def _with_other_fields(value):
    if isinstance(value, dict):
        return {FIELDS.get(key, key): _with_other_fields(item) for key, item in value.items()}
    return [_with_other_fields(item) for item in value] if isinstance(value, list) else value


def _in_other_words(text, words):
    """Return one JSON body or event, and whether it is an error that was renamed."""
    try:
        body = json.loads(text)
    except ValueError:
        return text, False
    error = body.get("error") if isinstance(body, dict) else None
    if not isinstance(error, dict):
        return json.dumps(_with_other_fields(body)), False
    if error.get("code") == "model_not_found":  # The ADR fixes this one.
        return text, False
    code = words.code.format(hashlib.sha256(str(error.get("code")).encode()).hexdigest()[:6])
    return json.dumps({"error": {"message": error.get("message"), "code": code}}), True


def _event_in_other_words(line, words):
    return "data: " + _in_other_words(line[6:], words)[0] if line.startswith("data: ") else line


def renamed(name):
    """Return an override under which the front speaks one of the `VOCABULARIES`."""
    words = VOCABULARIES[name]

    def gateway(app):
        async def call(scope, receive, send):
            start = {}

            async def send_renamed(message):
                if message["type"] == "http.response.start":
                    dropped = (b"content-length", b"x-should-retry")
                    start.update(message, headers=[each for each in message["headers"] if each[0] not in dropped])
                    return
                text = message.get("body", b"").decode()
                if message.get("more_body"):
                    text = "\n".join(_event_in_other_words(line, words) for line in text.split("\n"))
                else:
                    text, was_renamed = _in_other_words(text, words)
                    if was_renamed:
                        start["status"] = words.statuses.get(start["status"], start["status"])
                if start:
                    await send(dict(start))
                    start.clear()
                await send(message | {"body": text.encode()})

            await app(scope, receive, send_renamed if scope["path"] != "/openapi.json" else send)

        return call

    return after(Front, "middleware", lambda middleware: [Middleware(gateway), *middleware])
