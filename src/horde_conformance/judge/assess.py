"""Decides what one observation shows about one step, and which control that still needs."""

from dataclasses import replace

from .. import codes
from ..cases.steps import Aim, Expected, Step
from ..observation import Job, Observation, Outcome
from ..results import Difference, Status
from . import contract
from .finding import Cause, Control, Finding
from .match import Mismatch, describe, mismatches

_POOR = "needs a funded key: the account has too few kudos for this request"
_NOBODY_WAIT = "30"  # The Retry-After of a fail_fast refusal when nobody is eligible; any other is a long queue.


def assess(step: Step, seen: Observation, own_workers: bool = False) -> Finding:
    if step.names("code", seen.code) or step.names("status", seen.status):
        seen = _as_foreseen(step, seen)
    finding = _trouble(step, seen) or _circumstance(step, seen, own_workers) or _BY_AIM[step.aim](step, seen)
    if finding.status == "pass" and seen.earlier:
        tries = f"{len(seen.earlier)} of {len(seen.earlier) + 1} tries"
        finding = replace(finding, status="warn", reason=f"{tries} met trouble, and a repeat was answered rightly")
        return replace(finding, expected="an answer on the first try", actual=seen.earlier[0].summary)
    return finding if finding.expected else replace(finding, expected=describe(step.expect))


def conclude(finding: Finding, controls: list[Observation]) -> Finding:
    """`finding`, if the controls that it asked for hold."""
    accepting = finding.control in (Control.BASE, Control.ACCEPTED)
    for control in controls:
        if not (control.is_accepted if accepting else control.outcome is Outcome.SERVED):
            if control.code == codes.TOO_POOR:
                return Finding("skip", _POOR)
            reason = (
                f"its control was not {'accepted' if accepting else 'served'}: {control.problem or control.summary}"
            )
            cause = Cause.NO_WORKER if control.outcome is Outcome.UNSERVED else None
            return Finding("inconclusive", reason, cause, expected=finding.expected)
    return finding


def _as_foreseen(step: Step, seen: Observation) -> Observation:
    """An answer that would be trouble elsewhere is judged like any other by a step that names its status or code."""
    if not seen.is_trouble:
        return seen
    if seen.code in codes.WORKER_TROUBLE:
        return replace(seen, outcome=Outcome.UNSERVED) if step.names("code", seen.code) else seen
    if (seen.status or 0) >= 400:  # That no worker takes a job is not shown by just any 503.
        return seen if step.aim is Aim.UNSERVED else replace(seen, outcome=Outcome.REFUSED)
    return (
        replace(seen, outcome=Outcome.SERVED) if step.aim is Aim.ANSWERED and not step.expect.below("reply") else seen
    )


def _trouble(step: Step, seen: Observation) -> Finding | None:
    """The finding, if the answer is no answer to the request."""
    if seen.bad_json and (seen.status or 0) >= 500:
        return Finding("warn", f"a malformed body drew a {seen.status}", control=Control.BASE)
    about_validation = not step.aim.takes_job and step.aim is not Aim.ANSWERED
    if seen.outcome is Outcome.UNCLEAR and not (about_validation and seen.passed_validation):
        return Finding("inconclusive", seen.problem)
    if seen.outcome is not Outcome.CRASHED:
        return None
    if not seen.earlier:
        return Finding("inconclusive", f"the request could not be repeated after trouble ({seen.summary})")
    reason = "the front answered 500" if seen.status else "the front dropped the connection"
    actual = f"{seen.summary}, on {len(seen.earlier) + 1} tries"
    rule_is_silent = step.aim is Aim.ANY
    return Finding("warn" if rule_is_silent else "fail", reason, Cause.CRASH, Control.ACCEPTED, actual=actual)


def _circumstance(step: Step, seen: Observation, own_workers: bool) -> Finding | None:
    """The finding, if the account, the pool or the queue kept the answer from showing the rule."""
    hindered = step.is_for_backend and step.aim is not Aim.ACCEPTED and not step.names("code", seen.code)
    if hindered and seen.code == codes.TOO_POOR:
        return Finding("skip", _POOR)
    if hindered and seen.code == codes.FEATURE_GAP and step.shaped and not own_workers:
        return Finding("skip", "no worker of the model takes a request of this shape")
    gone = seen.code == codes.UNKNOWN_MODEL or (seen.code == codes.NO_WORKER and step.aim in (Aim.ACCEPTED, Aim.ANY))
    if gone and seen.job is Job.NO and not (step.about_model or seen.guarded):
        return Finding("inconclusive", f"the model has left the backend ({seen.summary})")
    wait = seen.document["headers"].get("retry-after", _NOBODY_WAIT)
    if step.aim.takes_job and seen.code == codes.QUEUE and wait != _NOBODY_WAIT:
        return Finding("inconclusive", f"the queue is too long for fail_fast ({seen.summary})")
    if step.given and all(_differences(each, seen) for each in step.given):
        unserved = seen.outcome is Outcome.UNSERVED and seen.status == 503 and step.aim is Aim.SERVED
        return _no_worker(seen) if unserved else Finding("skip", step.otherwise)
    if step.expect.below("worker") and seen.outcome is Outcome.SERVED and "worker" not in seen.document:
        return Finding("inconclusive", "the reply names no listed worker in x_horde.worker_id")
    return None


def _refused(step: Step, seen: Observation) -> Finding:
    """A request that got through is a failure on its own. Anything else counts only if the controls hold."""
    if seen.outcome is Outcome.HIDDEN_ERROR:
        return _failure(Cause.HIDDEN_ERROR, seen)
    unmet = list(mismatches(step.expect.checks, seen.document))
    foreseen = step.names("code", seen.later) or step.names("code", seen.code)
    if seen.outcome is Outcome.UNSERVED:  # A known name without a worker is refused, too.
        through = not (seen.job is not Job.YES and (foreseen or step.about_model))
    elif seen.outcome is Outcome.REFUSED:  # A step that states only a status has no quarrel with a later error.
        through = not foreseen and (seen.guarded or bool(seen.later and (step.expect.outcome or unmet)))
    else:
        through = True
    if not through:
        return _held(step, seen, unmet, Control.ACCEPTED)
    unsure = seen.outcome is Outcome.UNSERVED and seen.job is not Job.YES  # A front may say that of any request.
    return _failure(Cause.NOT_REFUSED, seen, Control.BASE if unsure else Control.NONE)


def _accepted(step: Step, seen: Observation) -> Finding:
    if seen.passed_validation and not (step.capped and seen.later == codes.TOO_LONG):
        return _held(step, seen, [], Control.BASE)
    return _failure(Cause.WRONGLY_REFUSED, seen, Control.ACCEPTED)


def _any(step: Step, seen: Observation) -> Finding:
    return _held(step, seen, [], Control.BASE)


def _served(step: Step, seen: Observation) -> Finding:
    answered = seen.status == step.expect.stated("status") and seen.outcome is not Outcome.HIDDEN_ERROR
    if seen.outcome is Outcome.MALFORMED:
        return Finding("fail", seen.problem, Cause.NOT_SERVED, Control.BASE, actual=f"not usable: {seen.summary}")
    if seen.outcome in (Outcome.SERVED, Outcome.ABANDONED) or answered:
        excluding = seen.document.get("passed_over") and step.expect.below("worker") and not step.delivery.first
        control = Control.EXCLUDED_SERVE if excluding else Control.BASE
        return _held(step, seen, list(mismatches(step.expect.checks, seen.document)), control)
    if seen.outcome is Outcome.UNSERVED and not step.has_controls and "jobs" not in seen.document:
        return _no_worker(seen)  # Volunteers come and go; our own workers do not.
    cause = Cause.HIDDEN_ERROR if seen.outcome is Outcome.HIDDEN_ERROR else Cause.NOT_SERVED
    return _failure(
        cause, seen, Control.SERVED_NOW if step.has_controls and step.aim is Aim.SERVED else Control.ACCEPTED
    )


def _unserved(step: Step, seen: Observation) -> Finding:
    if seen.outcome in (Outcome.SERVED, Outcome.MALFORMED):
        return _failure(Cause.WRONGLY_SERVED, seen)
    return _held(step, seen, list(mismatches(step.expect.checks, seen.document)), Control.SERVED)


_BY_AIM = {
    Aim.REFUSED: _refused,
    Aim.ACCEPTED: _accepted,
    Aim.ANY: _any,
    Aim.SERVED: _served,
    Aim.ANSWERED: _served,
    Aim.UNSERVED: _unserved,
}


def _no_worker(seen: Observation) -> Finding:
    return Finding("inconclusive", f"{Cause.NO_WORKER.value} ({seen.summary})", Cause.NO_WORKER)


def _failure(cause: Cause, seen: Observation, control: Control = Control.NONE) -> Finding:
    return Finding("fail", cause.value, cause, control, actual=_outcome_in_words(seen))


def _outcome_in_words(seen: Observation) -> str:
    if seen.guarded:
        return "accepted, and then halted by the job guard that the harness added"
    if seen.outcome is Outcome.REFUSED and seen.later:
        return "past validation, and then refused by the backend"
    if seen.outcome is Outcome.SERVED and (worker := seen.document.get("worker")):
        return f"served, by worker {worker['id']}"
    words = {Outcome.SERVED: "served", Outcome.REFUSED: "refused", Outcome.UNSERVED: "queued, and served by no worker"}
    return words.get(seen.outcome, "answered with a 2xx")


def _held(step: Step, seen: Observation, unmet: list[Mismatch], control: Control) -> Finding:
    """With nothing `unmet` the rule holds, and what is left is how the answer differs from upstream's."""
    if unmet:
        return _differing("fail", unmet, Control.BASE if control is Control.EXCLUDED_SERVE else control)
    from_wire = _wire_differences(step, seen)
    from_schema = contract.difference(seen, step.method, step.path)
    differences = [Difference(part=each.path, expected=each.wanted, got=each.got) for each in from_wire]
    if from_schema:
        differences.append(Difference(part="schema", got=from_schema))
    if from_wire:
        return replace(_differing("warn", from_wire, control), differences=tuple(differences))
    if seen.oddity:
        return Finding("warn", seen.oddity, control=control)
    if from_schema:
        return Finding("warn", f"schema: {from_schema}", control=control, differences=tuple(differences))
    return Finding("pass", control=control)


def _wire_differences(step: Step, seen: Observation) -> list[Mismatch]:
    """Nothing if the answer is any one of upstream's, and otherwise how it differs from the first."""
    from_each = [_differences(each, seen) for each in step.wire]
    return from_each[0] if from_each and all(from_each) else []


def _differing(status: Status, unmet: list[Mismatch], control: Control) -> Finding:
    expected, actual = (", ".join(f"{each.path}: {each[side]}" for each in unmet) for side in (1, 2))
    reason = "; ".join(map(str, unmet))
    return Finding(status, reason, Cause.MISMATCH, control, expected, actual)


def _differences(expected: Expected, seen: Observation) -> list[Mismatch]:
    """For `wire` and `given`, where the outcome is read from the answer alone."""
    served = seen.outcome in (Outcome.SERVED, Outcome.ABANDONED)
    holds = {
        "accepted": seen.is_accepted,
        "refused": seen.outcome is Outcome.REFUSED and not seen.guarded,
        "served": served,
        "unserved": seen.outcome is Outcome.UNSERVED,
    }
    outcome = expected.outcome or ("served" if expected.below("worker") else "refused" if seen.guarded else "any")
    if not holds.get(outcome, True):
        return [Mismatch("outcome", outcome, "accepted" if seen.guarded else _outcome_in_words(seen))]
    return list(mismatches(expected.checks, seen.document))
