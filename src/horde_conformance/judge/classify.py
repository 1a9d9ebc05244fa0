"""What a response says before any case is held against it: its outcome, and whether a job exists."""

import html
import json
import re
from typing import NoReturn

from .. import codes
from ..calls import Call
from ..cases.operators import HeaderValue
from ..cases.overlay import Json, horde_of
from ..net.messages import Loss, Response
from ..observation import Job, Observation, Outcome, Transcript
from . import body

_UNCLEAR = {
    401: "the key was rejected; check HORDE_API_KEY",
    403: "access was denied; check the key and any --header",
    407: "a proxy wants credentials",
    408: "the server timed out",
    413: "the body is above a size limit",
    429: "the target is throttling",
    503: "the target is unavailable or throttling",
}
_STREAM, _JSON = "text/event-stream", "application/json"


def classify(call: Call, response: Response, transcript: Transcript) -> Observation:
    kind = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    parts = body.read(response.text, kind)
    error = _error(parts.get("reply"), response.status)
    code = error.get("code")
    document = parts | {
        "request": call.body,
        "status": response.status,
        "headers": {name: HeaderValue(value) for name, value in response.headers.items()},
        "text": response.text,
        "code": codes.front_name(code) if call.endpoint.is_backend else code,
        "param": error.get("param"),
        "seconds": round(response.seconds, 3),
    }
    page = "reply" not in parts and (kind == "text/html" or response.text.lstrip().startswith("<"))
    transcript.status, transcript.response_headers = response.status, response.headers
    transcript.response, transcript.seconds = response.text, response.seconds
    transcript.summary = _summary(response, parts, error, page)

    seen = Observation(call.endpoint, Outcome.UNCLEAR, Job.PERHAPS, document, transcript, page=page)
    seen.cut_off = response.loss is Loss.CUT_OFF
    seen.bad_json = (response.status or 0) >= 500 and _is_bad_json(call)
    seen.later = code if (code := str(codes.front_name(code))) in codes.AFTER_VALIDATION else None
    seen.outcome, problem = _outcome(call, response, seen, error, kind)
    seen.problem = f"{problem} ({seen.summary})" if seen.outcome is Outcome.UNCLEAR and response.status else problem
    seen.job = _job(call, response, seen, error)
    if seen.outcome is Outcome.SERVED and call.is_chat and kind != (real := _STREAM if "events" in parts else _JSON):
        seen.oddity = f"the body is {real}, but its Content-Type is {kind or 'missing'}"
    return seen


def is_throttled(seen: Observation) -> bool:
    """Whether the answer looks like a limiter's."""
    return seen.status == 429 or (
        seen.status == 503 and (seen.code == "FrontAtCapacity" or "reply" not in seen.document)
    )


def _error(reply: object, status: int | None) -> Json:
    """The answer's error, with `code`, `param` and `message`, from OpenAI's, the native or FastAPI's envelope."""
    data = reply if isinstance(reply, dict) else {}
    if error := data.get("error"):
        return error if isinstance(error, dict) else _from_text(error)
    is_error = "rc" in data or (bool(data) and (status or 0) >= 400)
    if not is_error:
        return {}
    if "detail" in data and not data.keys() & {"rc", "code", "message"}:
        return _from_detail(data["detail"])
    return {"code": data.get("rc", data.get("code")), "message": data.get("message", data.get("detail"))}


def _from_detail(detail: object) -> Json:
    """FastAPI puts whatever a front raises under `detail`, and its own list of problems too."""
    match detail:
        case [{"loc": list(location), "msg": str(message)}, *_]:  # The rest repeats the request.
            return {"message": f"{'.'.join(map(str, location))}: {message}"}
        case {"error": dict(error)} if error:
            return error
        case dict(error) if "code" in error:
            return error
    return _from_text(detail)


def _from_text(error: object) -> Json:
    """An error that is one word, such as model_not_found, is its code."""
    is_code = isinstance(error, str) and "_" in error and error.isidentifier()
    return {"code": error} if is_code else {"message": error}


def _names_a_sent_key(call: Call, error: Json) -> bool:
    """Whether the error is about a key of the request, such as dry_run, and so is the front's own refusal."""
    request = body.parse_json(call.text or "")
    if not isinstance(request, dict):
        return False
    if error.get("param") in [f"horde.{key}" for key in horde_of(request)]:
        return True
    # A key such as `only` may stand in any sentence, so only keys with an underscore count.
    distinctive_keys = [key for key in (*request, *horde_of(request)) if "_" in key.strip("_")]
    return any(key in str(error.get("message")) for key in distinctive_keys)


def _outcome(call: Call, response: Response, seen: Observation, error: Json, kind: str) -> tuple[Outcome, str]:
    status = response.status
    if status is None:
        return Outcome.CRASHED if response.loss is Loss.DROPPED else Outcome.UNCLEAR, response.problem
    if seen.code in codes.UNSERVED or (status == 503 and error.get("param") == "horde.availability_mode"):
        return Outcome.UNSERVED, ""
    if seen.code in codes.WORKER_TROUBLE:
        return Outcome.UNCLEAR, "the job timed out in the queue" if status == 408 else "the job's workers failed"
    if status < 300:
        return (Outcome.HIDDEN_ERROR, "") if error else _success(call, seen, kind)
    if status < 400:
        return (
            Outcome.UNCLEAR,
            f"the target redirects to {response.headers.get('location', 'nowhere')}; that is not followed",
        )
    if status == 500:
        return Outcome.CRASHED, ""
    forbids_a_key = status == 403 and _names_a_sent_key(call, error)
    if seen.code == codes.TOO_POOR or status == 501 or forbids_a_key:
        return Outcome.REFUSED, ""
    if (
        status == 401
        and (scheme := response.headers.get("www-authenticate", "Bearer").partition(" ")[0]).lower() != "bearer"
    ):
        return Outcome.UNCLEAR, f"a proxy before the front wants {scheme} credentials; send them with --header"
    if status in _UNCLEAR or status > 500:
        lost = seen.code == "HordeUnavailable"
        whose = "the front could not reach its backend" if lost else "a gateway could not reach the front"
        return Outcome.UNCLEAR, _UNCLEAR.get(status, whose)
    return Outcome.REFUSED, ""


def _success(call: Call, seen: Observation, kind: str) -> tuple[Outcome, str]:
    document = seen.document
    if seen.page:
        return Outcome.UNCLEAR, "the answer is a page, such as a sign-in page"
    if not call.is_chat:
        return Outcome.SERVED, ""
    if "reply" not in document:
        ours = kind in (_JSON, _STREAM)
        return Outcome.MALFORMED if ours else Outcome.UNCLEAR, "the answer is not JSON"
    if call.endpoint.is_backend:
        return Outcome.SERVED, ""
    flaw, streamed = body.flaw(document), "events" in document
    if not flaw and call.body is not None and streamed != (call.body.get("stream") is True):
        flaw = f"the answer is {'a stream, unasked' if streamed else 'no stream'} (Content-Type: {kind})"
    return Outcome.MALFORMED if flaw else Outcome.SERVED, flaw


def _job(call: Call, response: Response, seen: Observation, error: Json) -> Job:
    """The one place that decides whether a job exists. The budget, the repeats and the report all go by it."""
    status, reply, metadata = response.status, seen.document.get("reply"), error.get("metadata")
    if not call.may_create_job or response.loss is Loss.UNSENT:
        return Job.NO
    if status is None:
        return Job.PERHAPS
    if (isinstance(metadata, dict) and metadata.get("request_id")) or seen.code in (codes.QUEUE, *codes.WORKER_TROUBLE):
        return Job.YES
    if status < 300 and not error:
        if isinstance(reply, dict) and (reply.get("id") if call.endpoint.is_backend else reply.get("choices")):
            return Job.YES
        return Job.NO if call.endpoint.is_backend and isinstance(reply, dict) and "kudos" in reply else Job.PERHAPS
    if status < 300:
        return (
            Job.YES
            if seen.outcome is Outcome.UNSERVED
            else Job.NO
            if seen.code in codes.VALIDATION | codes.BACKEND
            else Job.PERHAPS
        )
    if response.headers.get("x-should-retry") == "false" and seen.code not in (codes.NO_WORKER, *codes.VALIDATION):
        return Job.PERHAPS
    # Upstream's own envelope would have named a job. A gateway's page says nothing either way.
    own_words = isinstance(metadata, dict) or seen.code in (
        "FrontAtCapacity",
        "HordeUnavailable",
        "ChatAdmissionDisabled",
    )
    turned_down = (status < 500 and status != 408) or status == 501
    return Job.NO if turned_down or own_words or seen.bad_json else Job.PERHAPS


def _is_bad_json(call: Call) -> bool:
    def reject(constant: str) -> NoReturn:
        raise ValueError(constant)

    text = "null" if call.text is None else call.text
    try:
        json.dumps(json.loads(text, parse_constant=reject), ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        return True
    return call.body is None and text.count("[") + text.count("{") > 1000


def _summary(response: Response, parts: Json, error: Json, page: bool) -> str:
    status, reply = response.status, parts.get("reply")
    if status is None:
        return response.problem
    if error:
        code, param, message = (error.get(name) for name in ("code", "param", "message"))
        where = "an error event" if "events" in parts else "an error" if status < 300 else ""
        words = (status, where, code is not None and code, param and f"on {param}")
        return " ".join(str(word) for word in words if word) + (f": {message}" if message else "")
    if "events" in parts:
        return f"{status}, a stream of {len(parts['events'])} events"
    if isinstance(reply, dict) and reply.get("choices"):
        return f"{status}, a completion"
    if page:
        title = re.search(r"<title>([^<]{1,200})</title>", response.text[:20_000], re.IGNORECASE)
        server = f" from {response.headers['server']}" if "server" in response.headers else ""
        return f"{status}, an HTML page{server}" + (f' titled "{html.unescape(title[1]).strip()}"' if title else "")
    return f"{status} {response.text.strip()}" if response.text.strip() else f"{status}, an empty body"
