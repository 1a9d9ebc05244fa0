"""Compares an answer with what a step expects of it, and with what upstream would have answered."""

from dataclasses import replace

from ..cases.steps import Expected, Step
from ..results import Difference, Status
from . import schemas
from .answer import Answer, Outcome
from .finding import Control, Finding, Kind
from .match import Mismatch, mismatches, worker_in_words

_OUTCOMES_IN_WORDS = {
    Outcome.SERVED: "served",
    Outcome.REFUSED: "refused",
    Outcome.UNSERVED: "queued, and served by no worker",
}


def hold_against_checks(step: Step, answer: Answer, control: Control) -> Finding:
    """Return a failure if a check of the step's `expect` is not met, and otherwise a pass or a warning."""
    if unmet := mismatches(step.expect.checks, answer.document):
        return _mismatch_finding("fail", unmet, control)
    return hold_against_upstream(step, answer, control)


def hold_against_upstream(step: Step, answer: Answer, control: Control) -> Finding:
    """Return a pass, or a warning if the answer differs from the step's `wire` or from our OpenAPI document."""
    from_wire = _wire_differences(step, answer)
    from_schema = schemas.difference(answer, step.method, step.path)
    listed = [Difference(part=mismatch.path, expected=mismatch.wanted, got=mismatch.got) for mismatch in from_wire]
    if from_schema:
        listed.append(Difference(part="schema", got=from_schema))

    if from_wire:
        return replace(_mismatch_finding("warn", from_wire, control), differences=tuple(listed))
    if answer.warning:
        return Finding("warn", answer.warning, control=control)
    if from_schema:
        return Finding("warn", f"schema: {from_schema}", control=control, differences=tuple(listed))
    return Finding("pass", control=control)


def differences(expected: Expected, answer: Answer) -> list[Mismatch]:
    """Return how the answer differs from one entry of a step's `wire` or `given`."""
    outcome = _implied_outcome(expected, answer)
    if not _has_outcome(answer, outcome):
        actual = "accepted" if answer.halted_by_guard else outcome_in_words(answer)
        return [Mismatch("outcome", outcome, actual)]
    return mismatches(expected.checks, answer.document)


def outcome_in_words(answer: Answer) -> str:
    if answer.halted_by_guard:
        return "accepted, and then halted by the job guard that the harness added"
    if answer.outcome is Outcome.REFUSED and answer.post_validation_code:
        return "let through by validation, and then refused by the backend"
    if answer.outcome is Outcome.SERVED and "worker" in answer.document:
        return f"served, by {worker_in_words(answer.document['worker'])}"
    return _OUTCOMES_IN_WORDS.get(answer.outcome, "answered with a 2xx")


def _implied_outcome(expected: Expected, answer: Answer) -> str:
    if expected.outcome:
        return expected.outcome
    if expected.below("worker"):
        return "served"
    if answer.halted_by_guard:
        return "refused"  # A stated status or code is about the front's own refusal, never about our guard's.
    return "any"


def _has_outcome(answer: Answer, outcome: str) -> bool:
    match outcome:
        case "accepted":
            return answer.is_accepted
        case "refused":
            return answer.outcome is Outcome.REFUSED and not answer.halted_by_guard
        case "served":
            return answer.outcome in (Outcome.SERVED, Outcome.ABANDONED)
        case "unserved":
            return answer.outcome is Outcome.UNSERVED
    return True


def _wire_differences(step: Step, answer: Answer) -> list[Mismatch]:
    """Return nothing if the answer is any one of upstream's, and otherwise how it differs from the first."""
    from_each_answer = [differences(expected, answer) for expected in step.wire]
    if from_each_answer and all(from_each_answer):
        return from_each_answer[0]
    return []


def _mismatch_finding(status: Status, unmet: list[Mismatch], control: Control) -> Finding:
    return Finding(
        status,
        reason="; ".join(str(mismatch) for mismatch in unmet),
        kind=Kind.MISMATCH,
        control=control,
        unmet=tuple(unmet),
        expected=", ".join(f"{mismatch.path}: {mismatch.wanted}" for mismatch in unmet),
        actual=", ".join(f"{mismatch.path}: {mismatch.got}" for mismatch in unmet),
    )
