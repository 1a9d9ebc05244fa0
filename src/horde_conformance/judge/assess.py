"""Decides what one answer shows about one step, and which control must hold for that to count."""

from dataclasses import replace

from ..cases.steps import Aim, Step
from ..contract import codes
from ..contract.options import option
from .answer import Answer, JobCreated, Outcome
from .compare import differences, hold_against_checks, hold_against_upstream, outcome_in_words
from .finding import Control, Finding, Kind
from .match import describe, mismatches, worker_in_words

_TOO_POOR = "needs a funded key: the account has too few kudos for this request"
_LONG_QUEUE = 60  # Seconds. A fail_fast refusal with a longer Retry-After is about the queue, and not the workers.


def assess(step: Step, answer: Answer) -> Finding:
    """Return the finding. The step's own rule is applied only if no network or backend problem got in the way."""
    answer = _accept_expected_trouble(step, answer)
    finding = _trouble(step, answer)
    if finding is None:
        finding = _obstacle(step, answer)
    if finding is None:
        finding = _RULES[step.aim](step, answer)

    if finding.status == "pass" and answer.failed_tries:
        return _passed_only_on_a_repeat(finding, answer)
    if not finding.expected:
        return replace(finding, expected=describe(step.expect))
    return finding


def with_controls(finding: Finding, controls: list[Answer]) -> Finding:
    """Return `finding` if the controls that it asked for hold. Otherwise the step shows nothing."""
    must_be_served = finding.control not in (Control.BASE, Control.ACCEPTED)
    for control in controls:
        holds = control.outcome is Outcome.SERVED if must_be_served else control.is_accepted
        if holds:
            continue
        if control.meaning == codes.TOO_POOR:
            return Finding("skip", _TOO_POOR)
        wanted = "served" if must_be_served else "accepted"
        reason = f"its control was not {wanted}: {control.problem or control.summary}"
        kind = Kind.NO_WORKER if control.outcome is Outcome.UNSERVED else None
        return Finding("inconclusive", reason, kind, expected=finding.expected)
    return finding


def _passed_only_on_a_repeat(finding: Finding, answer: Answer) -> Finding:
    failed = len(answer.failed_tries)
    return replace(
        finding,
        status="warn",
        reason=f"{failed} of {failed + 1} tries met trouble, and a repeat was answered rightly",
        expected="an answer on the first try",
        actual=answer.failed_tries[0].summary,
    )


def _accept_expected_trouble(step: Step, answer: Answer) -> Answer:
    """Treat an answer such as a 429 as an ordinary one if the step names its status or its code."""
    if answer.meaning in codes.WORKER_TROUBLE:
        is_what_the_case_did = step.may_be_refused and step.delivery.gives_job_back
        is_expected = is_what_the_case_did or _names_its_code(step, answer)
        return replace(answer, outcome=Outcome.UNSERVED) if is_expected else answer
    is_expected = _names_its_code(step, answer) or step.expects_value("status", answer.status)
    if not (answer.is_trouble and is_expected):
        return answer
    if answer.status is not None and answer.status >= 400:
        if step.aim is Aim.UNSERVED:
            return answer  # A 503 without a known code may be an outage, and not a lack of workers.
        return replace(answer, outcome=Outcome.REFUSED)
    any_body_will_do = step.aim is Aim.ANSWERED and not step.expect.below("reply")
    return replace(answer, outcome=Outcome.SERVED) if any_body_will_do else answer


def _trouble(step: Step, answer: Answer) -> Finding | None:
    """Return the finding for a timeout, a gateway's error or a crash. Return None for a real answer."""
    if answer.choked_on_bad_json:
        return Finding("warn", f"a malformed body drew a {answer.status}", control=Control.BASE)
    if answer.outcome is Outcome.UNCLEAR:
        is_about_validation = step.aim in (Aim.REFUSED, Aim.ACCEPTED, Aim.ANY)
        if is_about_validation and answer.passed_validation:
            return None  # What went wrong afterwards does not matter to this step.
        if answer.is_page and answer.status == 200 and step.given and not step.is_chat:
            return Finding("skip", f"{step.otherwise} ({answer.summary})")  # A site may show a page at any path.
        return Finding("inconclusive", answer.problem)
    if answer.outcome is Outcome.HUNG and step.aim.takes_job:
        return Finding("fail", Kind.HUNG.value, Kind.HUNG, Control.BASE, actual=answer.summary)
    if answer.outcome is Outcome.CRASHED:
        return _crash(step, answer)
    return None


def _crash(step: Step, answer: Answer) -> Finding:
    """A 500 or a lost connection is the front's fault only if it repeats."""
    if not answer.failed_tries:
        return Finding("inconclusive", f"the request could not be repeated after trouble ({answer.summary})")
    reason = "the front answered 500" if answer.status else "the front dropped the connection"
    actual = f"{answer.summary}, on {len(answer.failed_tries) + 1} tries"
    rule_is_silent = step.aim is Aim.ANY
    return Finding("warn" if rule_is_silent else "fail", reason, Kind.CRASH, Control.ACCEPTED, actual=actual)


def _obstacle(step: Step, answer: Answer) -> Finding | None:
    """Return the finding if the account, the pool or the queue kept the answer from showing the rule."""
    if _needs_other_answer_from_backend(step, answer):
        if answer.meaning == codes.TOO_POOR:
            return Finding("skip", _TOO_POOR)
        # Our own workers take every shape, so with them a gap in features is the front's doing.
        if answer.meaning == codes.FEATURE_GAP and step.shaped and not answer.was_watched:
            return Finding("skip", "no worker of the model takes a request of this form")
    if _model_has_left(step, answer):
        return Finding("inconclusive", f"the model has left the backend ({answer.summary})")
    if step.aim.takes_job and _queue_is_long(step, answer):
        return Finding("inconclusive", f"the queue is too long for fail_fast ({answer.summary})")
    worker_is_unknown = answer.outcome is Outcome.SERVED and "worker" not in answer.document
    asks_who_served = any(expected.below("worker") for expected in (step.expect, *step.given))
    if worker_is_unknown and asks_who_served:
        # Where nobody may serve, it does not matter who did.
        return None if step.aim is Aim.UNSERVED else _unknown_worker(answer)
    if step.given and all(differences(premise, answer) for premise in step.given):
        return _premise_not_met(step, answer)
    return None


def _premise_not_met(step: Step, answer: Answer) -> Finding:
    """Return a skip, unless the step's `given` is unmet only because no worker came for the job."""
    nobody_came = answer.outcome is Outcome.UNSERVED and (answer.status or 0) >= 500
    if nobody_came and step.aim is Aim.SERVED:
        return _no_worker(answer)
    return Finding("skip", step.otherwise)


def _unknown_worker(answer: Answer) -> Finding:
    if answer.was_watched:
        return Finding("inconclusive", "the request was served, although none of our workers was handed it")
    return Finding("skip", "the reply names no listed worker, so only --own-workers can tell who served it")


def _needs_other_answer_from_backend(step: Step, answer: Answer) -> bool:
    """Return whether the step needs a certain answer from the backend, and this answer's code is not that one."""
    return step.tests_an_effect and not _names_its_code(step, answer)


def _model_has_left(step: Step, answer: Answer) -> bool:
    if step.about_model or answer.halted_by_guard or answer.job_created is not JobCreated.NO:
        return False
    if answer.meaning == codes.NO_WORKER:
        return step.aim in (Aim.ACCEPTED, Aim.ANY)
    return answer.meaning == codes.UNKNOWN_MODEL


def _queue_is_long(step: Step, answer: Answer) -> bool:
    if step.aim is Aim.UNSERVED and answer.meaning != codes.QUEUE:
        return False  # Another front may ask for any wait when nobody may serve.
    fails_fast = option(answer.request or {}, "availability_mode") == "fail_fast"
    wait = answer.transcript.response_headers.get("retry-after", "")
    return fails_fast and answer.outcome is Outcome.UNSERVED and wait.isdecimal() and float(wait) > _LONG_QUEUE


def _must_be_refused(step: Step, answer: Answer) -> Finding:
    """A request that was not refused is a failure by itself. A refusal counts only if the controls are accepted."""
    if answer.outcome is Outcome.HIDDEN_ERROR:
        return _failure(Kind.HIDDEN_ERROR, answer)
    if answer.outcome is Outcome.REFUSED and not _refusal_came_too_late(step, answer):
        return hold_against_checks(step, answer, Control.ACCEPTED)

    no_worker_and_no_job = answer.outcome is Outcome.UNSERVED and answer.job_created is not JobCreated.YES
    if not no_worker_and_no_job:
        return _failure(Kind.NOT_REFUSED, answer)
    if step.about_model or _names_its_code(step, answer):
        return hold_against_checks(step, answer, Control.ACCEPTED)  # A known model without a worker is refused.
    return _failure(Kind.NOT_REFUSED, answer, Control.BASE)  # The front may answer "no worker" to every request.


def _refusal_came_too_late(step: Step, answer: Answer) -> bool:
    """Return whether the request passed the validation that should have refused it, and was only stopped later."""
    if _names_its_code(step, answer):
        return False
    if answer.halted_by_guard:
        return True
    if not answer.post_validation_code:
        return False
    if step.expect.outcome == "refused":
        return True
    # The step does not say `refused`, so an error from the backend is fine too if it meets the step's checks.
    return bool(mismatches(step.expect.checks, answer.document))


def _names_its_code(step: Step, answer: Answer) -> bool:
    return step.expects_value("code", answer.meaning) or step.expects_value("code", answer.code)


def _must_be_accepted(step: Step, answer: Answer) -> Finding:
    # With `stop: cap` the request must pass the backend's checks too, which include the length of the prompt.
    is_too_long = step.capped and answer.meaning == codes.TOO_LONG
    if answer.passed_validation and not is_too_long:
        return hold_against_upstream(step, answer, Control.BASE)
    return _failure(Kind.WRONGLY_REFUSED, answer, Control.ACCEPTED)


def _may_be_anything(step: Step, answer: Answer) -> Finding:
    return hold_against_upstream(step, answer, Control.BASE)


def _must_be_served(step: Step, answer: Answer) -> Finding:
    outcome = answer.outcome
    if step.may_be_refused and outcome in (Outcome.REFUSED, Outcome.UNSERVED) and not _was_passed_on(answer):
        return hold_against_upstream(step, answer, Control.BASE)
    if outcome is Outcome.MALFORMED:
        actual = f"not usable: {answer.summary}"
        return Finding("fail", answer.problem, Kind.NOT_SERVED, Control.BASE, actual=actual)

    has_the_stated_status = answer.status in step.expect.stated("status") and outcome is not Outcome.HIDDEN_ERROR
    if outcome in (Outcome.SERVED, Outcome.ABANDONED) or has_the_stated_status:
        finding = hold_against_checks(step, answer, Control.BASE)
        if finding.status != "fail" and _shows_an_exclusion(step, answer):
            return replace(finding, control=Control.PASSED_OVER_CAN_SERVE)
        return finding

    if outcome is Outcome.UNSERVED and not step.has_controls and not answer.was_watched:
        return _no_worker(answer)  # Volunteers come and go, and no control could tell if that is the reason.
    kind = Kind.HIDDEN_ERROR if outcome is Outcome.HIDDEN_ERROR else Kind.NOT_SERVED
    controls_take_jobs = step.has_controls and step.aim is Aim.SERVED
    return _failure(kind, answer, Control.SERVED_NOW if controls_take_jobs else Control.ACCEPTED)


def _was_passed_on(answer: Answer) -> bool:
    """Return whether the request reached a worker in a way that breaks the contract."""
    return bool(answer.document.get("breaches"))


def _shows_an_exclusion(step: Step, answer: Answer) -> bool:
    """Return whether the step's evidence is that the workers which its `worker` check rules out got no job."""
    rules_workers_out = step.expect.below("worker") and not step.delivery.first
    return bool(rules_workers_out and answer.document.get("passed_over"))


def _must_reach_no_worker(step: Step, answer: Answer) -> Finding:
    if answer.outcome in (Outcome.SERVED, Outcome.MALFORMED):
        return _failure(Kind.WRONGLY_SERVED, answer)
    workers_gave_up = answer.meaning in codes.WORKER_TROUBLE
    if answer.document.get("jobs") and not workers_gave_up:
        actual = f"handed to {worker_in_words(answer.document['worker'])}"
        return Finding("fail", Kind.HANDED_OUT.value, Kind.HANDED_OUT, actual=actual)
    return hold_against_checks(step, answer, Control.SERVED)


_RULES = {
    Aim.REFUSED: _must_be_refused,
    Aim.ACCEPTED: _must_be_accepted,
    Aim.ANY: _may_be_anything,
    Aim.SERVED: _must_be_served,
    Aim.ANSWERED: _must_be_served,  # The outcome SERVED covers any usable 2xx.
    Aim.UNSERVED: _must_reach_no_worker,
}


def _no_worker(answer: Answer) -> Finding:
    return Finding("inconclusive", f"{Kind.NO_WORKER.value} ({answer.summary})", Kind.NO_WORKER)


def _failure(kind: Kind, answer: Answer, control: Control = Control.NONE) -> Finding:
    return Finding("fail", kind.value, kind, control, actual=outcome_in_words(answer))
