"""The likely cause of a finding, where the evidence points to one."""

from .. import codes
from ..cases.models import Clause
from ..observation import Observation, Outcome
from .finding import Cause, Finding


def hint(finding: Finding, seen: Observation, clause: Clause) -> str:
    if finding.status not in ("fail", "warn"):
        return ""
    if seen.page and seen.outcome is Outcome.REFUSED and finding.cause is not None:
        server = seen.document["headers"].get("server", "unnamed")
        return f"The answer is an HTML page: a gateway ({server}) gives it, or puts it in place of the front's error."
    if finding.cause is Cause.NOT_REFUSED and seen.outcome is not Outcome.MALFORMED:
        late = "This error comes only after validation, so the request had passed it. "
        late = late if seen.later and not seen.guarded else ""
        return f"{late}{clause.if_through}".strip()
    if finding.cause is Cause.HIDDEN_ERROR and "events" in seen.document:
        return "The front opens the stream before it has checked the request."
    if finding.cause is Cause.CRASH:
        return "An unhandled error: see the front's log."
    complains_of_empty_body = seen.document["request"] == {} and seen.status in (400, 422)
    if complains_of_empty_body and "404" in finding.expected:
        return "The route exists: it complains about the empty body, where a missing route answers 404."
    if finding.cause is Cause.MISMATCH and str(seen.document["code"]) == str(seen.status):
        return "A gateway, or the front's framework, replaces the error code with the status."
    if "model_not_found" in finding.expected and seen.code == codes.UNKNOWN_MODEL:
        return "The id reached the backend, so the front's own colon check missed it."
    return ""
