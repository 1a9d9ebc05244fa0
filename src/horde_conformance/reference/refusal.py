"""The errors of the reference deployment, as the front and as the native API spell them."""

import json
from dataclasses import dataclass, field
from typing import Any

from starlette.responses import Response

Json = dict[str, Any]

NO_RETRY = {"x-should-retry": "false"}

_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    408: "timeout_error",
    429: "rate_limit_error",
}
_NATIVE_FORMS = {"max_kudos_exceeded": (400, "ChatKudosCapExceeded"), "no_eligible_worker": (403, "NoEligibleWorker")}


def json_response(content: object, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    """Starlette's own JSON response cannot encode a lone surrogate."""
    return Response(json.dumps(content), status, headers, "application/json")


@dataclass
class Refusal(Exception):
    status: int
    code: str
    param: str | None
    message: str
    metadata: Json = field(default_factory=dict)

    @property
    def headers(self) -> dict[str, str]:
        final = "request_id" in self.metadata or self.code == "no_eligible_worker"
        wait = self.metadata.get("retry_after")
        return (NO_RETRY if final else {}) | ({"Retry-After": str(wait)} if wait else {})

    def envelope(self) -> Json:
        kind = _TYPES.get(self.status, "api_error")
        error = {"message": self.message, "type": kind, "param": self.param, "code": self.code}
        return {"error": error | {"metadata": dict(self.metadata)}}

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
    return Refusal(status, code, param, message, {"rc": code})


def no_worker(code: str = "no_eligible_worker", param: str | None = None, wait: int = 30) -> Refusal:
    return Refusal(503, code, param, "No online worker can serve this request in time.", {"retry_after": wait})
