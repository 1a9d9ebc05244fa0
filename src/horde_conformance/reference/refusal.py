"""The errors of the reference deployment, and their two wire forms."""

import json
from dataclasses import dataclass, field
from typing import Any

from starlette.responses import Response

Json = dict[str, Any]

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
    headers: dict[str, str] = field(default_factory=dict)

    def envelope(self) -> Json:
        kind = _TYPES.get(self.status, "api_error")
        return {
            "error": {"message": self.message, "type": kind, "param": self.param, "code": self.code, "metadata": {}}
        }

    def front_response(self) -> Response:
        return json_response(self.envelope(), self.status, self.headers)

    def native_response(self) -> Response:
        status, code = _NATIVE_FORMS.get(self.code, (self.status, self.code))
        return json_response({"message": self.message, "rc": code}, status, self.headers)


def bad_request(param: str | None, message: str) -> Refusal:
    return Refusal(400, "BadRequest", param, message)


def unsupported(param: str, message: str = "is not supported") -> Refusal:
    return Refusal(400, "UnsupportedChatParameter", param, f"{param} {message}.")


def conflict(param: str, message: str) -> Refusal:
    return Refusal(400, "ChatRequestConflict", param, message)
