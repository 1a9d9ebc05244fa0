"""Classifies a response without regard to any case: its outcome, and whether it made a job."""

import html
import json
import re
from dataclasses import replace
from typing import NoReturn

from ..cases.operators import HeaderValue
from ..contract import codes
from ..contract.bodies import Json, horde_of
from ..contract.calls import Call
from ..contract.messages import HttpResponse, Loss
from ..support.text import count
from . import body
from .answer import Answer, JobCreated, Outcome, Transcript
from .envelopes import error_in
from .reasoning import reasoning_beside

# Statuses that say nothing about the request, each with what it means for the user.
_UNCLEAR_STATUSES = {
    401: "the key was rejected; check HORDE_API_KEY",
    403: "access was denied; check the key and any --header",
    407: "a proxy wants credentials",
    408: "the server timed out",
    413: "the body is above a size limit",
    429: "the target is throttling",
    503: "the target is unavailable or throttling",
}
_STREAM = "text/event-stream"
_JSON = "application/json"


class _Parsed:
    """A response to a call, with its body read."""

    def __init__(self, call: Call, response: HttpResponse) -> None:
        self.call = call
        self.response = response
        self.content_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
        self.parts = body.read(response.text, self.content_type)
        self.reply = self.parts.get("reply")
        self.is_stream = "events" in self.parts
        looks_like_html = self.content_type == "text/html" or response.text.lstrip().startswith("<")
        self.is_page = looks_like_html and "reply" not in self.parts

        self.error = error_in(self.reply, response.status)
        self.raw_code = self.error.get("code")  # Any JSON value.
        if call.endpoint.is_backend:
            self.raw_code = codes.front_name(self.raw_code)
        # The code in upstream's spelling, even if the front has passed on the backend's. Checks read `raw_code`.
        self.code = str(codes.front_name(self.raw_code)) if isinstance(self.raw_code, str) else None

        crashed = response.status in (500, 502)  # A gateway answers 502 when the process behind it dies.
        self.choked_on_bad_json = crashed and _is_bad_json(call)


def classify(call: Call, response: HttpResponse, transcript: Transcript) -> Answer:
    """Return the classified response. `transcript` describes the request; the answer's copy has the response too."""
    parsed = _Parsed(call, response)
    summary = _summary(parsed)
    outcome, problem = _outcome(parsed)
    if outcome is Outcome.UNCLEAR and response.status:
        problem = f"{problem} ({summary})"
    return Answer(
        endpoint=call.endpoint,
        outcome=outcome,
        job_created=_job_created(parsed, outcome),
        document=_document(parsed),
        transcript=replace(
            transcript,
            status=response.status,
            response_headers=response.headers,
            response=response.text,
            seconds=response.seconds,
            summary=summary,
        ),
        problem=problem,
        warning=_wrong_content_type(parsed) if outcome is Outcome.SERVED else "",
        is_page=parsed.is_page,
        was_cut_off=response.loss is Loss.CUT_OFF,
        choked_on_bad_json=parsed.choked_on_bad_json,
    )


def is_throttled(answer: Answer) -> bool:
    """Return whether the answer looks like a rate limiter's. nginx throttles with a 503 page."""
    if answer.status == 403:
        return "reply" not in answer.document and "retry-after" in answer.transcript.response_headers
    if answer.status == 503:
        return answer.code == "FrontAtCapacity" or "reply" not in answer.document
    return answer.status == 429


def _document(parsed: _Parsed) -> Json:
    response = parsed.response
    return parsed.parts | {
        "request": parsed.call.body,
        "status": response.status,
        "headers": {name: HeaderValue(value) for name, value in response.headers.items()},
        "text": response.text,
        "code": parsed.raw_code,
        "meaning": parsed.code if parsed.code in codes.KNOWN else None,
        "reasoning": reasoning_beside(parsed.reply),
        "param": parsed.error.get("param"),
        "seconds": round(response.seconds, 3),
    }


def _wrong_content_type(parsed: _Parsed) -> str:
    right_type = _STREAM if parsed.is_stream else _JSON
    if not parsed.call.is_chat or parsed.content_type == right_type:
        return ""
    return f"the body is {right_type}, but its Content-Type is {parsed.content_type or 'missing'}"


def _outcome(parsed: _Parsed) -> tuple[Outcome, str]:
    """Return the outcome, and the reason for it if it is UNCLEAR or MALFORMED."""
    response, status = parsed.response, parsed.response.status
    if status is None:
        outcome = Outcome.CRASHED if response.loss is Loss.DROPPED else Outcome.UNCLEAR
        return outcome, response.problem

    # These codes mean the same under any status: in a stream they come under a 200.
    failed_fast = status == 503 and parsed.error.get("param") == "horde.availability_mode"
    if parsed.code in codes.UNSERVED or failed_fast:
        return Outcome.UNSERVED, ""
    if parsed.code in codes.WORKER_TROUBLE:
        return Outcome.UNCLEAR, "the job timed out in the queue" if status == 408 else "the job's workers failed"

    if status < 300:
        return _outcome_of_2xx(parsed)
    if status < 400:
        location = response.headers.get("location", "nowhere")
        return Outcome.UNCLEAR, f"the target redirects to {location}; that is not followed"
    return _outcome_of_error(parsed, status)


def _outcome_of_2xx(parsed: _Parsed) -> tuple[Outcome, str]:
    if parsed.error:
        return Outcome.HIDDEN_ERROR, ""
    if parsed.is_page:
        return Outcome.UNCLEAR, "the answer is a page, such as a sign-in page"
    if not parsed.call.is_chat:
        return Outcome.SERVED, ""
    if "reply" not in parsed.parts:
        claims_to_be_a_reply = parsed.content_type in (_JSON, _STREAM)
        outcome = Outcome.MALFORMED if claims_to_be_a_reply else Outcome.UNCLEAR
        return outcome, "the answer is not JSON"
    if parsed.call.endpoint.is_backend:
        return Outcome.SERVED, ""
    if problem := body.why_unusable(parsed.parts) or _why_not_as_asked(parsed):
        return Outcome.MALFORMED, problem
    return Outcome.SERVED, ""


def _why_not_as_asked(parsed: _Parsed) -> str:
    """Return the problem if a stream was asked for and none came, or the reverse."""
    if parsed.call.body is None:
        return ""
    asked_for_stream = parsed.call.body.get("stream") is True
    if parsed.is_stream == asked_for_stream:
        return ""
    what_came = "a stream, unasked" if parsed.is_stream else "no stream"
    return f"the answer is {what_came} (Content-Type: {parsed.content_type})"


def _outcome_of_error(parsed: _Parsed, status: int) -> tuple[Outcome, str]:
    if status == 500:
        return Outcome.CRASHED, ""
    forbids_a_key = status == 403 and _names_a_sent_key(parsed)
    if forbids_a_key or status == 501 or parsed.code == codes.TOO_POOR:
        return Outcome.REFUSED, ""
    scheme = parsed.response.headers.get("www-authenticate", "Bearer").partition(" ")[0]
    if status == 401 and scheme.lower() != "bearer":
        return Outcome.UNCLEAR, f"a proxy before the front wants {scheme} credentials; send them with --header"
    if status in _UNCLEAR_STATUSES:
        return Outcome.UNCLEAR, _UNCLEAR_STATUSES[status]
    if status < 500:
        return Outcome.REFUSED, ""
    if parsed.code == "HordeUnavailable":
        return Outcome.UNCLEAR, "the front could not reach its backend"
    return Outcome.UNCLEAR, "a gateway could not reach the front"


def _names_a_sent_key(parsed: _Parsed) -> bool:
    """Return whether the error is about a key of the request, such as dry_run, and so is the front's own refusal."""
    request = body.parse_json(parsed.call.text or "")
    if not isinstance(request, dict):
        return False
    options = horde_of(request)
    if parsed.error.get("param") in [f"horde.{key}" for key in options]:
        return True
    # A key such as `only` may stand in any sentence, so only keys with an underscore count.
    distinctive_keys = [key for key in (*request, *options) if "_" in key.strip("_")]
    message = str(parsed.error.get("message"))
    return any(key in message for key in distinctive_keys)


def _job_created(parsed: _Parsed, outcome: Outcome) -> JobCreated:
    """Return whether the request became a job, as far as its answer tells."""
    status = parsed.response.status
    if not parsed.call.may_create_job or parsed.response.loss is Loss.UNSENT:
        return JobCreated.NO
    if status is None:
        return JobCreated.NO if _crashed_beside_guard(parsed) else JobCreated.PERHAPS
    metadata = parsed.error.get("metadata")
    error_names_a_job = isinstance(metadata, dict) and metadata.get("request_id")
    if error_names_a_job or parsed.code == codes.QUEUE or parsed.code in codes.WORKER_TROUBLE:
        return JobCreated.YES
    if status >= 300:
        return _job_behind_error(parsed, status)
    if parsed.error:
        return _job_behind_hidden_error(parsed, outcome)
    return _job_behind_success(parsed)


def _job_behind_success(parsed: _Parsed) -> JobCreated:
    reply = parsed.reply if isinstance(parsed.reply, dict) else {}
    if not parsed.call.endpoint.is_backend:
        return JobCreated.YES if reply.get("choices") else JobCreated.PERHAPS
    if reply.get("id"):
        return JobCreated.YES
    is_dry_run_quote = "kudos" in reply
    return JobCreated.NO if is_dry_run_quote else JobCreated.PERHAPS


def _job_behind_hidden_error(parsed: _Parsed, outcome: Outcome) -> JobCreated:
    if outcome is Outcome.UNSERVED:
        return JobCreated.YES
    if parsed.code in codes.VALIDATION | codes.BACKEND:
        return JobCreated.NO
    return JobCreated.PERHAPS


def _job_behind_error(parsed: _Parsed, status: int) -> JobCreated:
    # Upstream forbids a retry when a job may exist, so the header hints at one. With these codes it does not.
    forbids_retry = parsed.response.headers.get("x-should-retry") == "false"
    if forbids_retry and parsed.code not in (codes.NO_WORKER, *codes.VALIDATION):
        return JobCreated.PERHAPS
    was_turned_down = (status < 500 and status != 408) or status == 501
    if was_turned_down or parsed.choked_on_bad_json or _crashed_beside_guard(parsed):
        return JobCreated.NO
    # Upstream's own envelope would have named a job. A gateway's page says nothing either way.
    is_upstreams_error = isinstance(parsed.error.get("metadata"), dict) or parsed.code in codes.UNAVAILABLE
    return JobCreated.NO if is_upstreams_error else JobCreated.PERHAPS


def _crashed_beside_guard(parsed: _Parsed) -> bool:
    """A timeout does not count: the guard may have been lost, and the request be waiting for a worker."""
    crashed = parsed.response.status in (500, 502) or parsed.response.loss is Loss.DROPPED
    return crashed and parsed.call.is_guarded


def _is_bad_json(call: Call) -> bool:
    """Return whether the request's body is invalid JSON, has NaN or a lone surrogate, or is nested very deeply."""

    def reject(constant: str) -> NoReturn:
        raise ValueError(constant)

    if call.text is None:
        return False
    try:
        value = json.loads(call.text, parse_constant=reject)
        json.dumps(value, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        return True
    is_raw = call.body is None
    return is_raw and call.text.count("[") + call.text.count("{") > 1000


def _summary(parsed: _Parsed) -> str:
    """Return the answer in one line."""
    status = parsed.response.status
    if status is None:
        return parsed.response.problem
    if parsed.error:
        return _error_summary(parsed, status)
    if parsed.is_stream:
        return f"{status}, a stream of {count(len(parsed.parts['events']), 'event')}"
    if isinstance(parsed.reply, dict) and parsed.reply.get("choices"):
        return f"{status}, a completion"
    if parsed.is_page:
        return _page_summary(parsed.response)
    if text := parsed.response.text.strip():
        return f"{status} {text}"
    return f"{status}, an empty body"


def _error_summary(parsed: _Parsed, status: int) -> str:
    summary = str(status)
    if parsed.is_stream:
        summary += " an error event"
    elif status < 300:
        summary += " an error"
    if code := parsed.error.get("code"):
        summary += f" {code}"
    if param := parsed.error.get("param"):
        summary += f" on {param}"
    if message := parsed.error.get("message"):
        summary += f": {message}"
    return summary


def _page_summary(response: HttpResponse) -> str:
    summary = f"{response.status}, an HTML page"
    if "server" in response.headers:
        summary += f" from {response.headers['server']}"
    if title := re.search(r"<title>([^<]{1,200})</title>", response.text[:20_000], re.IGNORECASE):
        summary += f' titled "{html.unescape(title[1]).strip()}"'
    return summary
