"""Decides what one observation shows about one step, and which control must hold for that to count."""

from dataclasses import replace

from ..cases.steps import Aim, Step
from ..contract import codes
from .answer import JobCreated, Observation, Outcome
from .compare import differences, hold_against_checks, hold_against_upstream, outcome_in_words
from .finding import Control, Finding, Kind
from .match import describe, mismatches, worker_in_words

_TOO_POOR = "needs a funded key: the account has too few kudos for this request"
_WAIT_WHEN_NOBODY_IS_ELIGIBLE = "30"  # The Retry-After of that fail_fast refusal. Any other value means a long queue.


def assess(step: Step, observation: Observation) -> Finding:
    """Return the finding. Trouble on the way and obstacles at the backend come first; then the step's own rule."""
    observation = _accept_expected_trouble(step, observation)
    finding = _trouble(step, observation)
    if finding is None:
        finding = _obstacle(step, observation)
    if finding is None:
        finding = _RULES[step.aim](step, observation)

    if finding.status == "pass" and observation.failed_tries:
        return _passed_only_on_a_repeat(finding, observation)
    if not finding.expected:
        return replace(finding, expected=describe(step.expect))
    return finding


def conclude(finding: Finding, controls: list[Observation]) -> Finding:
    """Return `finding` if the controls that it asked for hold. Otherwise the step shows nothing."""
    must_be_served = finding.control not in (Control.BASE, Control.ACCEPTED)
    for control in controls:
        holds = control.outcome is Outcome.SERVED if must_be_served else control.is_accepted
        if holds:
            continue
        if control.code == codes.TOO_POOR:
            return Finding("skip", _TOO_POOR)
        wanted = "served" if must_be_served else "accepted"
        reason = f"its control was not {wanted}: {control.problem or control.summary}"
        kind = Kind.NO_WORKER if control.outcome is Outcome.UNSERVED else None
        return Finding("inconclusive", reason, kind, expected=finding.expected)
    return finding


def got_through(step: Step, finding: Finding, observation: Observation) -> bool:
    """Return whether a request that should have been refused got past the front, so that its like may cost jobs."""
    if step.aim is not Aim.REFUSED:
        return False
    reached_backend = observation.code in codes.BACKEND and not step.is_for_backend
    return reached_backend or finding.kind is Kind.NOT_REFUSED


def _passed_only_on_a_repeat(finding: Finding, observation: Observation) -> Finding:
    failed = len(observation.failed_tries)
    return replace(
        finding,
        status="warn",
        reason=f"{failed} of {failed + 1} tries met trouble, and a repeat was answered rightly",
        expected="an answer on the first try",
        actual=observation.failed_tries[0].summary,
    )


def _accept_expected_trouble(step: Step, observation: Observation) -> Observation:
    """Treat an answer such as a 429 as an ordinary one if the step names its status or its code."""
    names_the_code = step.expects_value("code", observation.code)
    is_expected = names_the_code or step.expects_value("status", observation.status)
    if not (observation.is_trouble and is_expected):
        return observation
    if observation.code in codes.WORKER_TROUBLE:
        return replace(observation, outcome=Outcome.UNSERVED) if names_the_code else observation
    if observation.status is not None and observation.status >= 400:
        if step.aim is Aim.UNSERVED:
            return observation  # Just any 503 does not show that no worker takes the job.
        return replace(observation, outcome=Outcome.REFUSED)
    any_body_will_do = step.aim is Aim.ANSWERED and not step.expect.below("reply")
    return replace(observation, outcome=Outcome.SERVED) if any_body_will_do else observation


def _trouble(step: Step, observation: Observation) -> Finding | None:
    """Return the finding for a timeout, a gateway's error or a crash. Return None for a real answer."""
    if observation.choked_on_bad_json:
        return Finding("warn", f"a malformed body drew a {observation.status}", control=Control.BASE)
    if observation.outcome is Outcome.UNCLEAR:
        is_about_validation = step.aim in (Aim.REFUSED, Aim.ACCEPTED, Aim.ANY)
        if is_about_validation and observation.passed_validation:
            return None  # What went wrong afterwards does not matter to this step.
        return Finding("inconclusive", observation.problem)
    if observation.outcome is Outcome.CRASHED:
        return _crash(step, observation)
    return None


def _crash(step: Step, observation: Observation) -> Finding:
    """A 500 or a lost connection is the front's fault only if it repeats."""
    if not observation.failed_tries:
        return Finding("inconclusive", f"the request could not be repeated after trouble ({observation.summary})")
    reason = "the front answered 500" if observation.status else "the front dropped the connection"
    actual = f"{observation.summary}, on {len(observation.failed_tries) + 1} tries"
    rule_is_silent = step.aim is Aim.ANY
    return Finding("warn" if rule_is_silent else "fail", reason, Kind.CRASH, Control.ACCEPTED, actual=actual)


def _obstacle(step: Step, observation: Observation) -> Finding | None:
    """Return the finding if the account, the pool or the queue kept the answer from showing the rule."""
    if _needs_other_answer_from_backend(step, observation):
        if observation.code == codes.TOO_POOR:
            return Finding("skip", _TOO_POOR)
        # Our own workers take every shape, so with them a gap in features is the front's doing.
        if observation.code == codes.FEATURE_GAP and step.shaped and not observation.was_watched:
            return Finding("skip", "no worker of the model takes a request of this shape")
    if _model_has_left(step, observation):
        return Finding("inconclusive", f"the model has left the backend ({observation.summary})")
    if step.aim.takes_job and _queue_is_long(observation):
        return Finding("inconclusive", f"the queue is too long for fail_fast ({observation.summary})")
    if step.given and all(differences(premise, observation) for premise in step.given):
        return _premise_not_met(step, observation)
    worker_is_unknown = observation.outcome is Outcome.SERVED and "worker" not in observation.document
    if worker_is_unknown and step.expect.below("worker"):
        return _unknown_worker(observation)
    return None


def _premise_not_met(step: Step, observation: Observation) -> Finding:
    """Return a skip, unless the step's `given` is unmet only because no worker came for the job."""
    nobody_came = observation.outcome is Outcome.UNSERVED and observation.status == 503
    if nobody_came and step.aim is Aim.SERVED:
        return _no_worker(observation)
    return Finding("skip", step.otherwise)


def _unknown_worker(observation: Observation) -> Finding:
    if observation.was_watched:
        return Finding("inconclusive", "the request was served, although none of our workers was handed it")
    return Finding("inconclusive", "the reply names no listed worker in x_horde.worker_id")


def _needs_other_answer_from_backend(step: Step, observation: Observation) -> bool:
    """Return whether the step needs a certain answer from the backend, and this answer's code is not that one."""
    needs_more_than_acceptance = step.is_for_backend and step.aim is not Aim.ACCEPTED
    return needs_more_than_acceptance and not step.expects_value("code", observation.code)


def _model_has_left(step: Step, observation: Observation) -> bool:
    if step.about_model or observation.halted_by_guard or observation.job_created is not JobCreated.NO:
        return False
    if observation.code == codes.NO_WORKER:
        return step.aim in (Aim.ACCEPTED, Aim.ANY)
    return observation.code == codes.UNKNOWN_MODEL


def _queue_is_long(observation: Observation) -> bool:
    wait = observation.transcript.response_headers.get("retry-after")
    return observation.code == codes.QUEUE and wait not in (None, _WAIT_WHEN_NOBODY_IS_ELIGIBLE)


def _must_be_refused(step: Step, observation: Observation) -> Finding:
    """A request that was not refused is a failure by itself. A refusal counts only if the controls are accepted."""
    if observation.outcome is Outcome.HIDDEN_ERROR:
        return _failure(Kind.HIDDEN_ERROR, observation)
    if observation.outcome is Outcome.REFUSED and not _refusal_came_too_late(step, observation):
        return hold_against_checks(step, observation, Control.ACCEPTED)

    no_worker_and_no_job = observation.outcome is Outcome.UNSERVED and observation.job_created is not JobCreated.YES
    if not no_worker_and_no_job:
        return _failure(Kind.NOT_REFUSED, observation)
    if step.about_model or _names_its_code(step, observation):
        return hold_against_checks(step, observation, Control.ACCEPTED)  # A known model without a worker is refused.
    return _failure(Kind.NOT_REFUSED, observation, Control.BASE)  # The front may be saying that of every request.


def _refusal_came_too_late(step: Step, observation: Observation) -> bool:
    """Return whether the request passed the validation that should have refused it, and was only stopped later."""
    if _names_its_code(step, observation):
        return False
    if observation.halted_by_guard:
        return True
    if not observation.post_validation_code:
        return False
    if step.expect.outcome == "refused":
        return True
    # The step states only something like a status, and a later error may do as well as an early one.
    return bool(mismatches(step.expect.checks, observation.document))


def _names_its_code(step: Step, observation: Observation) -> bool:
    return step.expects_value("code", observation.post_validation_code) or step.expects_value("code", observation.code)


def _must_be_accepted(step: Step, observation: Observation) -> Finding:
    # A step that is guarded by the cap asks whether the backend's checks pass too, and that of the length is one.
    is_too_long = step.capped and observation.post_validation_code == codes.TOO_LONG
    if observation.passed_validation and not is_too_long:
        return hold_against_upstream(step, observation, Control.BASE)
    return _failure(Kind.WRONGLY_REFUSED, observation, Control.ACCEPTED)


def _may_be_anything(step: Step, observation: Observation) -> Finding:
    return hold_against_upstream(step, observation, Control.BASE)


def _must_be_served(step: Step, observation: Observation) -> Finding:
    outcome = observation.outcome
    if step.may_be_refused and outcome in (Outcome.REFUSED, Outcome.UNSERVED) and not _was_passed_on(observation):
        return hold_against_upstream(step, observation, Control.BASE)
    if outcome is Outcome.MALFORMED:
        actual = f"not usable: {observation.summary}"
        return Finding("fail", observation.problem, Kind.NOT_SERVED, Control.BASE, actual=actual)

    has_the_stated_status = observation.status in step.expect.stated("status") and outcome is not Outcome.HIDDEN_ERROR
    if outcome in (Outcome.SERVED, Outcome.ABANDONED) or has_the_stated_status:
        finding = hold_against_checks(step, observation, Control.BASE)
        if finding.status != "fail" and _shows_an_exclusion(step, observation):
            return replace(finding, control=Control.PASSED_OVER_CAN_SERVE)
        return finding

    if outcome is Outcome.UNSERVED and not step.has_controls and not observation.was_watched:
        return _no_worker(observation)  # Volunteers come and go, and no control could tell if that is the reason.
    kind = Kind.HIDDEN_ERROR if outcome is Outcome.HIDDEN_ERROR else Kind.NOT_SERVED
    controls_take_jobs = step.has_controls and step.aim is Aim.SERVED
    return _failure(kind, observation, Control.SERVED_NOW if controls_take_jobs else Control.ACCEPTED)


def _was_passed_on(observation: Observation) -> bool:
    """Return whether the model found that a worker had the job which should not have had it."""
    return bool(observation.document.get("breaches"))


def _shows_an_exclusion(step: Step, observation: Observation) -> bool:
    """Return whether the step rests on workers that were passed over because its check on `worker` rules them out."""
    rules_workers_out = step.expect.below("worker") and not step.delivery.first
    return bool(rules_workers_out and observation.document.get("passed_over"))


def _must_reach_no_worker(step: Step, observation: Observation) -> Finding:
    if observation.outcome in (Outcome.SERVED, Outcome.MALFORMED):
        return _failure(Kind.WRONGLY_SERVED, observation)
    workers_gave_up = observation.code in codes.WORKER_TROUBLE
    if observation.document.get("jobs") and not workers_gave_up:
        actual = f"handed to {worker_in_words(observation.document['worker'])}"
        return Finding("fail", Kind.HANDED_OUT.value, Kind.HANDED_OUT, actual=actual)
    return hold_against_checks(step, observation, Control.SERVED)


_RULES = {
    Aim.REFUSED: _must_be_refused,
    Aim.ACCEPTED: _must_be_accepted,
    Aim.ANY: _may_be_anything,
    Aim.SERVED: _must_be_served,
    Aim.ANSWERED: _must_be_served,  # The outcome SERVED covers any usable 2xx.
    Aim.UNSERVED: _must_reach_no_worker,
}


def _no_worker(observation: Observation) -> Finding:
    return Finding("inconclusive", f"{Kind.NO_WORKER.value} ({observation.summary})", Kind.NO_WORKER)


def _failure(kind: Kind, observation: Observation, control: Control = Control.NONE) -> Finding:
    return Finding("fail", kind.value, kind, control, actual=outcome_in_words(observation))
