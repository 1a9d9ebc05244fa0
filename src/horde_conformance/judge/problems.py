"""Says in a sentence about the front what a failed check means."""

from ..cases.steps import Step
from ..contract.bodies import differing_keys
from ..contract.paths import MISSING, value_at
from ..support.text import count, listed, sentence_case
from .answer import Answer, Outcome
from .body import parse_json
from .finding import Finding, Kind
from .match import Mismatch, show

PARTS_OF_AN_ERROR = ("status", "code", "meaning", "param")

_LONGEST_SHOWN = 60  # Characters.
# For each part of an observation that has fields: how to name one.
_SUBJECTS = {
    "headers": "The answer's header `{}`",
    "reply": "The answer's `{}`",
    "events": "The stream's `events.{}`",
    "job": "In the worker's job, `{}`",
}
_SENTENCES = {
    "worker": "The job goes to the wrong worker",
    "passed_over": "A worker that should take the job is not given it",
    "seconds": "The answer comes too early or too late",
    "waited": "The front waits where it should answer at once, or the reverse",
    "reasoning": "The answer has the wrong reasoning",
    "stream": "The stream has a wrong line",
    "comments": "The stream has the wrong comments",
    "progress": "The worker's progress is answered wrongly",
    "submits": "The worker's reply is answered wrongly",
    "text": "The answer has the wrong text",
}


def problem_of(finding: Finding, step: Step | None, answer: Answer | None) -> str:
    if finding.kind is Kind.NOT_REFUSED:
        return f"{_request_in_words(step)} is not refused"
    if finding.kind is Kind.NOT_SERVED and step and not step.is_chat and answer:
        return f"{_request_in_words(step)} gets the status {answer.status}"
    if not (finding.unmet and answer):
        return sentence_case(finding.reason)
    mismatch = finding.unmet[0]
    if mismatch.path in PARTS_OF_AN_ERROR:
        return f"{_request_in_words(step)} {wrong_error_in_words(mismatch)}"
    if mismatch.path == "jobs":
        return f"{_request_in_words(step)} {_jobs_in_words(answer)}"
    return _of_mismatch(mismatch)


def wrong_error_in_words(mismatch: Mismatch) -> str:
    part = "status" if mismatch.path == "status" else f"error {mismatch.path.replace('meaning', 'code')}"
    return f"gets the {part} {mismatch.got} instead of {mismatch.wanted}"


def value_in_words(value: object) -> str:
    text = show(value)
    if len(text) <= _LONGEST_SHOWN:
        return f"`{text}`"
    if isinstance(value, list):
        return f"a list of {count(len(value), 'item')}"
    return f"{len(value if isinstance(value, str) else text):,} characters long"


def _jobs_in_words(answer: Answer) -> str:
    jobs = answer.document.get("jobs")
    if not jobs:
        return "reaches no worker"
    if answer.outcome is Outcome.REFUSED:
        return "is refused, but still reaches a worker"
    return "reaches a worker, although it should not" if jobs == 1 else f"becomes {jobs} jobs"


def _of_mismatch(mismatch: Mismatch) -> str:
    root, _, field = mismatch.path.partition(".")
    if root in _SENTENCES:
        return _SENTENCES[root]
    subject = _SUBJECTS[root].format(field) if field and root in _SUBJECTS else f"The answer's `{mismatch.path}`"
    if mismatch.got == show(MISSING):
        return f"{subject} is missing"
    return f"{subject} is wrong (`{mismatch.got}`)" if len(mismatch.got) <= _LONGEST_SHOWN else f"{subject} is wrong"


def _request_in_words(step: Step | None) -> str:
    """Name a request by its route, or by what its nearest control does not have."""
    if step and not step.is_chat:
        return f"`{step.method} {step.path.replace('$model', 'MODEL')}`"
    if not (step and step.body):
        return "A request"
    body = step.body
    keys = min((differing_keys(body, control) for control in step.controls), key=len, default=[])
    fields = [field_in_words(key, value_at(body, key)) for key in keys]
    request = "A request to the native route" if step.endpoint.is_backend else "A request"
    return f"{request} with {listed(fields)}" if fields else request


def field_in_words(name: str, value: object) -> str:
    if value is MISSING:
        return f"no `{name}`"
    if len(show(value)) > _LONGEST_SHOWN:
        return f"certain `{name}`"
    looks_like_another_type = isinstance(value, str) and parse_json(value) is not MISSING
    return f"`{name}: {show(value)}`{' (a string)' if looks_like_another_type else ''}"
