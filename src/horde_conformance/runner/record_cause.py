"""Turns the causes of a run's failures into the records of `results.json`."""

import json

from ..cases.steps import Case
from ..contract.bodies import Json
from ..judge.body import parse_json
from ..judge.symptoms import Basis, body_of
from ..results import CauseResult
from ..search.causes import CIRCUMSTANCES, Cause, Diagnosis, Shrinking
from ..support.text import some
from . import describe_cause
from .identity import Identities
from .plan import Plan
from .record import MAX_DOCUMENT, MAX_REASON, Recorder


def record_cause(
    cause: Cause, cases: dict[str, Case], plan: Plan, recorder: Recorder, identities: Identities
) -> CauseResult:
    lead = cause.lead
    clause = plan.catalogue.clauses[lead.symptom.clause]
    case = cases[lead.case_id]
    failures = [identities.failure(cases[diagnosis.case_id], diagnosis) for diagnosis in cause.diagnoses]
    heading = describe_cause.heading(cause, clause)
    evidence = recorder.result(case, clause, lead.result, lead)
    evidence.hint = describe_cause.hint(cause) or evidence.hint
    if lead.symptom.basis in (Basis.JOB, Basis.WORKER):  # The rule and what was seen say more than the case's checks.
        shows_the_cases_own_request = lead.result.answer is lead.first_seen.answer and lead.sent_by == case.id
        evidence.expected = evidence.title if shows_the_cases_own_request else ""
        evidence.actual = ""
    return CauseResult(
        clause=recorder.own_text(clause.id),
        when=[recorder.own_text(name) for name in sorted(cause.when)],
        cases=cause.case_ids,
        request=_masked_request(lead, recorder),
        summary=recorder.text(_summary(heading, cause), MAX_REASON),
        heading=recorder.text(heading, MAX_REASON),
        problem=recorder.text(describe_cause.problem(cause)),
        seen=recorder.text(lead.symptom.evidence),
        conditions=[recorder.own_text(cause.when[name]) for name in sorted(cause.when) if name not in CIRCUMSTANCES],
        condition=recorder.text(describe_cause.when_it_happens(cause), MAX_REASON),
        tries=lead.tries,
        shrunk=lead.shrinking is Shrinking.DONE,
        evidence=evidence,
        command=recorder.command(case, lead),
        bug=identities.bug(cause, failures, cases),
        failures=failures,
    )


def _summary(heading: str, cause: Cause) -> str:
    """Return the heading, what was seen, and which other clauses it breaks."""
    sentence = heading
    if cause.lead.symptom.evidence.lower() not in sentence.lower():
        sentence += f": {cause.lead.symptom.evidence}"
    if other_clauses := cause.clauses[1:]:
        sentence = f"{sentence.rstrip('.')}. It breaks {some(other_clauses, 4)} too"
    return sentence


def _masked_request(diagnosis: Diagnosis, recorder: Recorder) -> Json | None:
    """Return the body without any job guard. Return None if it is no JSON object, or is huge."""
    step, answer = diagnosis.result.step, diagnosis.result.answer
    body = body_of(step) if step else answer and answer.request
    masked = parse_json(recorder.own_text(json.dumps(body), MAX_DOCUMENT))
    if not isinstance(masked, dict):
        return None
    try:
        json.dumps(masked, ensure_ascii=False, allow_nan=False).encode()
    except ValueError:  # A lone surrogate or NaN, which no results file can hold.
        return None
    return masked
