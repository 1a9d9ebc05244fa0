"""Finds the error in a reply, whichever envelope it comes in: OpenAI's, the native route's or FastAPI's."""

from ..contract.bodies import Json


def error_in(reply: object, status: int | None) -> Json:
    """Return the reply's error, with `code`, `param` and `message` where it has them. Return {} if there is none."""
    if not isinstance(reply, dict) or not reply:
        return {}
    if error := reply.get("error"):
        return error if isinstance(error, dict) else _from_text(error)
    has_error_status = status is not None and status >= 400
    if not (has_error_status or "rc" in reply):
        return {}
    is_fastapi = "detail" in reply and not reply.keys() & {"rc", "code", "message"}
    if is_fastapi:
        return _from_detail(reply["detail"])
    return {"code": reply.get("rc", reply.get("code")), "message": reply.get("message", reply.get("detail"))}


def _from_detail(detail: object) -> Json:
    """Read FastAPI's `detail`, which holds whatever a front raises, or FastAPI's own list of problems."""
    match detail:
        case [{"loc": list(location), "msg": str(message)}, *_]:  # The rest of a problem repeats the request.
            return {"message": f"{'.'.join(map(str, location))}: {message}"}
        case {"error": dict(error)} if error:
            return error
        case dict(error) if "code" in error:
            return error
    return _from_text(detail)


def _from_text(error: object) -> Json:
    """Take an error that is one word, such as model_not_found, as a code, and anything else as a message."""
    is_code = isinstance(error, str) and "_" in error and error.isidentifier()
    return {"code": error} if is_code else {"message": error}
