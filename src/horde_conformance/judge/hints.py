"""The likely cause of a finding, where the evidence points to one."""

from ..cases.models import Clause
from ..cases.steps import Step
from ..contract import codes
from .answer import Answer, Outcome
from .finding import Finding, Kind
from .result import TrialResult
from .signatures import signatures_in


def hint(result: TrialResult, clause: Clause, *, is_unconditional: bool = False) -> str:
    """Return a sentence for the front's developer, or "" if the evidence suggests nothing.

    The clause's own hint explains a rule that is always broken, so it is given only for an `is_unconditional` failure.
    """
    finding, answer = result.finding, result.answer
    if answer is None or finding.status not in ("fail", "warn"):
        return ""
    document = answer.document
    if _is_earlier_reply(answer):
        return "No worker was handed the job, and the reply is an earlier one: a cache."
    if answer.is_page and answer.outcome is Outcome.REFUSED and finding.kind is not None:
        server = document["headers"].get("server", "unnamed")
        return f"The answer is an HTML page: a gateway ({server}) gives it, or puts it in place of the front's error."
    if finding.kind is Kind.NOT_REFUSED and answer.outcome is not Outcome.MALFORMED:
        return clause.if_through.strip() if is_unconditional else ""
    if finding.kind is Kind.HIDDEN_ERROR and "events" in document:
        if document.get("jobs"):
            return "The stream ended in an error after a worker had the job: see the front's log."
        return "The front opens the stream before it has checked the request."
    if finding.kind is Kind.CRASH:
        return "An unhandled error: see the front's log."
    return _hint_for_wrong_error(result.step, finding, answer) if result.step else ""


def hint_for_own_case(finding: Finding, answer: Answer) -> str:
    """Return a sentence for the author of a case that expects `refused`, if only the backend refused."""
    is_backends_refusal = answer.post_validation_code and not answer.halted_by_guard
    if finding.kind is not Kind.NOT_REFUSED or not is_backends_refusal:
        return ""
    return f"If this is the refusal that the case means, name it: expect: {{code: {answer.post_validation_code}}}"


def _is_earlier_reply(answer: Answer) -> bool:
    """Return whether the reply has the signature of an own worker, although none of them got this request."""
    return bool(answer.pool and not answer.hand_outs and signatures_in(answer.received))


def _hint_for_wrong_error(step: Step, finding: Finding, answer: Answer) -> str:
    complains_of_empty_body = answer.request == {} and answer.status in (400, 422)
    if complains_of_empty_body and step.expects_value("status", 404):
        return "The route exists: it complains about the empty body, where a missing route answers 404."
    code_is_the_status = answer.status is not None and str(answer.document["code"]) == str(answer.status)
    if finding.kind is Kind.MISMATCH and code_is_the_status:
        return "A gateway, or the front's framework, replaces the error code with the status."
    if step.expects_value("code", "model_not_found") and answer.meaning == codes.UNKNOWN_MODEL:
        return "The id reached the backend, so the front's own colon check missed it."
    return ""
