"""Which parts of a failing request may be taken out, and the step that is left without them.

A part may go only if the request must still have the same outcome without it. Otherwise a smaller request would fail
on a conforming front too, and show nothing.
"""

from collections.abc import Collection
from dataclasses import replace

from ..cases.steps import USUAL_DELIVERY, Aim, Delivery, Expected, Step
from ..contract import rules
from ..contract.bodies import Json, with_models
from ..contract.effects import SEEN_ONLY_UNDER_THEIR_NAME
from ..contract.options import options_with
from ..contract.refusals import refusals
from ..contract.routing import eligible
from ..judge.finding import Finding
from ..judge.result import TrialResult
from ..judge.symptoms import Basis, Symptom, body_of
from .causes import Diagnosis, Shrinking
from .expected import as_expected, step_that_sends
from .http_parts import http_parts, with_http_parts
from .minimise import with_prerequisites
from .parts import body_parts, body_without, in_words, parts_of, without_parts
from .plainest import details_of, without_details
from .target import Target

_LARGEST_REPEATED_BODY = 2**21  # Bytes.


def undiagnosed(symptom: Symptom, result: TrialResult, base: Json) -> Diagnosis:
    """Return what can be said of a failure without another request. Its shape is then the best guess at a condition."""
    case_saw_it_too = result.finding.status == "fail" and result.finding.reason
    if not case_saw_it_too:
        finding = Finding("fail", symptom.problem, expected="what the ADRs demand", actual=symptom.evidence)
        result = replace(result, finding=finding)
    step = to_send_again(symptom, result, base) or result.step
    request = result.answer.request if result.answer else None
    parts = parts_of(step, base) if step else body_parts(request or base, base)
    shape = body_parts(result.step.valid, base) if result.step else {}
    when = {name: in_words(name, value) for name, value in parts.items() if name in shape}
    return Diagnosis("", symptom, Shrinking.NOT_DONE, result, parts, first_seen=result, when=when)


def to_send_again(symptom: Symptom, result: TrialResult, base: Json) -> Step | None:
    """Return the failing request by itself, without its case's circumstances. Return None if it is no chat request."""
    step, answer = result.step, result.answer
    if answer is None:
        return None
    written = step.delivery if step else USUAL_DELIVERY
    if symptom.basis is Basis.JOB:
        alone = step_that_sends(answer.request or {}, answer.endpoint, base)
        alone = replace(alone, may_be_refused=bool(step and step.may_be_refused))
        return with_http_parts(alone, http_parts(step)) if step else alone
    if step is None or not step.is_chat:
        return None
    body = answer.request if written.together else body_of(step)
    if body is None or _needs_its_case(written):
        return None
    delivery = replace(written, together=[], same_prompt=False)
    return replace(step, body=body, raw=None, valid=base, delivery=delivery, save=(), unless=())


def _needs_its_case(delivery: Delivery) -> bool:
    """Return whether the request is sent or answered in a way that a lone repeat would lose."""
    has_scripted_worker = any(not script.relay for script in delivery.answers)
    is_huge = isinstance(delivery.pad_to, str) or (delivery.pad_to or 0) > _LARGEST_REPEATED_BODY
    return bool(delivery.parallel or delivery.abandon or is_huge or delivery.stall or has_scripted_worker)


class Reduction:
    """The smaller forms of one failing step."""

    def __init__(self, step: Step, symptom: Symptom, fixed: Collection[str] | None, target: Target) -> None:
        """`fixed` are the parts that the case needs in order to mean anything. None is for a case that does not say."""
        self._step = step
        self._body = step.body or {}
        self._symptom = symptom
        self._base = target.base
        self._vocabulary = target.vocabulary
        self._pool = target.pool.own_facts

        parts = list(parts_of(step, target.base))
        # Where the contract does not know the rule, an explored case still says which parts are its own.
        case_names_its_own_parts = fixed is not None and symptom.basis in (Basis.VALID, Basis.CHECK)
        own = list(symptom.own_fields)
        if case_names_its_own_parts:
            own += fixed or ()
        others = [name for name in parts if name not in with_prerequisites(own, parts)]
        self.needed_for_outcome = [name for name in others if self._changes_outcome(name)]
        self.free_parts = [name for name in others if name not in self.needed_for_outcome]  # These may be taken out.
        if not case_names_its_own_parts:
            self.free_parts = [name for name in self.free_parts if self._may_go(name)]
        self.details = details_of(self._body, symptom, self._model_of(step), target.vocabulary)
        self.removable = [*self.free_parts, *self.details]

    @property
    def whole(self) -> Step:
        step = self.keeping(self.removable)
        assert step is not None  # Nothing was taken out.
        return step

    def keeping(self, names: Collection[str]) -> Step | None:
        """Return the step with only these of the removable parts. Return None if it could not show the symptom."""
        symptom = self._symptom
        gone = set(self.removable) - with_prerequisites(names, self.removable)
        step = without_parts(self._step, gone, self._base)
        if self._outcome(step) != self._outcome(self._step):
            return None
        if gone & set(self.details):
            plainer = without_details(step.body or {}, gone, symptom, self._model_of(step))
            step = replace(step, body=plainer)
        if symptom.basis is Basis.JOB:
            return as_expected(step, self._vocabulary, self._pool)
        if symptom.basis is Basis.REFUSAL:
            return step if step.is_for_backend else replace(step, wire=())
        return step

    def as_regression(self, step: Step) -> Step:
        """Return the step with all that it needs to show the symptom as a case of its own."""
        if self._symptom.basis is Basis.VALID:  # Its case's checks may be about a part that has gone.
            expect = Expected("served" if step.aim is Aim.SERVED else "accepted", {})
            step = replace(step, expect=expect, wire=(), given=())
        if self._symptom.basis is Basis.REFUSAL and self._symptom.rule != rules.VALID_VALUES:
            return self._with_own_controls(step)
        if self._symptom.basis is not Basis.JOB:
            distinct_controls = {repr(control): control for control in step.controls}
            return replace(step, controls=tuple(distinct_controls.values()))
        no_breach: Json = {"is": []}
        return replace(step, expect=replace(step.expect, checks=step.expect.checks | {"breaches": no_breach}))

    def _with_own_controls(self, step: Step) -> Step:
        """Return a step that must be refused, with the controls that show its request to be valid but for the rule."""
        body = step.body or {}
        if self._symptom.rule == rules.COLON:
            return replace(step, controls=(with_models(body, [self._model_of(step)]),))
        # Shrinking may have renamed an unknown key, so the contract is asked again.
        due = refusals(body, self._vocabulary, self._pool, is_native=step.endpoint.is_backend)
        fields = next((each.fields for each in due if each.rule == self._symptom.rule), self._symptom.own_fields)
        options = [name for name in fields if name.startswith("horde.")]
        return replace(step, controls=tuple(body_without(body, [name], self._base) for name in options))

    def _model_of(self, step: Step) -> str:
        return step.other_model or str(self._base["model"])

    def _changes_outcome(self, name: str) -> bool:
        return self._outcome(without_parts(self._step, [name], self._base)) != self._outcome(self._step)

    def _outcome(self, step: Step) -> object:
        """Return what the contract says of a request, as far as the symptom depends on it."""
        body = step.body or {}
        due = refusals(body, self._vocabulary, self._pool, is_native=step.endpoint.is_backend)
        broken_rules = {refusal.rule for refusal in due}
        if self._symptom.rule in broken_rules:
            return self._symptom.rule  # It must be refused for that, and nothing else matters.
        return broken_rules, bool(eligible(body, self._pool))

    def _may_go(self, name: str) -> bool:
        """Return whether the case's own checks are sure to hold without this part. The contract does not know them."""
        step = self._step
        if self._symptom.basis is not Basis.CHECK:
            return True
        if name not in body_parts(self._body, self._base):  # Its sender or its headers may be what the case is about.
            return False
        if step.aim is Aim.REFUSED:  # What the controls have too is not what draws the refusal.
            value = repr(body_parts(self._body, self._base)[name])
            return all(repr(body_parts(control, self._base).get(name, ...)) == value for control in step.controls)
        checked_paths = " ".join(step.expect.checks)
        if name in [f"horde.{option}" for option in options_with("workers", "admission")]:
            return not ("worker" in checked_paths or "passed_over" in checked_paths)
        return name in SEEN_ONLY_UNDER_THEIR_NAME and not (name in checked_paths or "worker" in checked_paths)
