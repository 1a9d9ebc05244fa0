"""The likely cause of a failure, where its pattern is known."""

from ..cases.models import Clause
from .codes import UNKNOWN_MODEL_CODE
from .findings import Finding
from .judge import BURIED, CRASHED, THROUGH


def hint(finding: Finding, clause: Clause) -> str:
    reply = finding.reply
    if finding.status != "fail" or reply is None:
        return ""
    if finding.reason == THROUGH:
        late = "This error comes only after validation, so the request had passed it. " if reply.error else ""
        return f"{late}{clause.if_through}".strip()
    if finding.reason == BURIED and reply.events is not None:
        return "The front opens the stream before it validates the request."
    if finding.reason == CRASHED:
        return "An unhandled error: see the front's log."
    if "code: " in finding.reason and str(reply.detail("code")) == str(reply.status):
        return "A gateway, or the front's framework, replaces the error code with the status."
    if "model_not_found" in finding.expected and reply.code == UNKNOWN_MODEL_CODE:
        return "The id reached the backend, so the front's own colon check missed it."
    return ""
