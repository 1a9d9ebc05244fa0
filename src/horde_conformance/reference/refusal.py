"""The errors of the reference deployment, as the front and as the native API spell them."""

import json
from dataclasses import dataclass, field
from typing import Any

from starlette.responses import Response

Json = dict[str, Any]

NO_RETRY = {"x-should-retry": "false"}

_ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    408: "timeout_error",
    429: "rate_limit_error",
}
# The native API's status and code, for the front's codes that it spells differently.
_NATIVE_FORMS = {
    "max_kudos_exceeded": (400, "ChatKudosCapExceeded"),
    "no_eligible_worker": (403, "NoEligibleWorker"),
}


def json_response(content: object, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    """Return a JSON response. Starlette's own cannot encode a lone surrogate."""
    return Response(json.dumps(content), status, headers, "application/json")


@dataclass
class Refusal(Exception):
    """An error answer. Any part may raise one, and the route turns it into a response."""

    status: int
    code: str
    param: str | None
    message: str
    metadata: Json = field(default_factory=dict)

    @property
    def headers(self) -> dict[str, str]:
        """The headers that tell a client whether to retry, and when."""
        headers = {}
        job_was_created = "request_id" in self.metadata
        if job_was_created or self.code == "no_eligible_worker":
            headers.update(NO_RETRY)
        retry_after = self.metadata.get("retry_after")
        if retry_after:
            headers["Retry-After"] = str(retry_after)
        return headers

    def envelope(self) -> Json:
        """Return the error as the front sends it, in OpenAI's shape."""
        error = {
            "message": self.message,
            "type": _ERROR_TYPES.get(self.status, "api_error"),
            "param": self.param,
            "code": self.code,
            "metadata": dict(self.metadata),
        }
        return {"error": error}

    def native_response(self) -> Response:
        status, code = _NATIVE_FORMS.get(self.code, (self.status, self.code))
        return json_response({"message": self.message, "rc": code}, status, self.headers)


def bad_request(param: str | None, message: str) -> Refusal:
    return Refusal(400, "BadRequest", param, message)


def unsupported(param: str, message: str = "is not supported") -> Refusal:
    return Refusal(400, "UnsupportedChatParameter", param, f"{param} {message}.")


def conflict(param: str | None, message: str) -> Refusal:
    return Refusal(400, "ChatRequestConflict", param, message)


def from_backend(status: int, code: str, message: str, param: str | None = None) -> Refusal:
    """Return an error of the backend's, whose code the front repeats as `metadata.rc`."""
    return Refusal(status, code, param, message, {"rc": code})


def no_worker(code: str = "no_eligible_worker", param: str | None = None, wait: int = 30) -> Refusal:
    return Refusal(503, code, param, "No online worker can serve this request in time.", {"retry_after": wait})
