"""Says what is wrong in a result, in terms that do not depend on the case that happened to show it."""

from collections.abc import Container
from dataclasses import dataclass, replace
from enum import Enum, auto

from ..bugs import check_name
from ..cases.loader import Catalogue
from ..cases.steps import Aim, Step
from ..contract import codes, rules
from ..contract.bodies import Json, horde_of, without
from ..contract.paths import value_at
from ..contract.refusals import Refusal, refusals
from ..contract.routing import eligible
from ..contract.vocabulary import Vocabulary
from .answer import Answer, Outcome
from .body import readings
from .breaches import Breach, breach_of, breaches, refusals_due
from .compare import outcome_in_words
from .finding import Finding, Kind
from .match import worker_in_words
from .problems import PARTS_OF_AN_ERROR, problem_of, value_in_words, wrong_error_in_words
from .result import TrialResult

_INVALID = "invalid:"  # With a field's name, the check that an invalid value of that field is refused.


class Basis(Enum):
    """What a symptom rests on. That decides which parts of its request may be taken out."""

    JOB = auto()  # What our workers saw breaks the contract.
    REFUSAL = auto()  # The contract says that the request must be refused.
    VALID = auto()  # A valid request got no usable answer.
    WORKER = auto()  # The worker that the case expected did not get the job, although the contract allows it.
    CHECK = auto()  # Only the case says what must happen.
    WHOLE_RUN = auto()  # No step was about it: the run's history shows a job that a rule forbids.


@dataclass(frozen=True)
class Symptom:
    """Two results show the same thing if their symptoms have the same `identity`."""

    basis: Basis
    clause: str
    check: str  # A name for what is wrong: a rule of the contract, a path in the answer, or a kind of finding.
    problem: str  # The same in words, which are never compared.
    evidence: str
    rule: str = ""  # The rule of the contract that is broken, if there is one.
    own_fields: tuple[str, ...] = ()  # The parts of the request that the rule is about.
    clause_is_in_identity: bool = False  # The same check under another clause is another problem.

    @property
    def identity(self) -> tuple[str, str]:
        return self.check, self.clause if self.clause_is_in_identity else ""

    @property
    def is_lost_rule(self) -> bool:
        """Whether a rule of the contract takes no effect. If not, the front may apply it, but with a wrong answer."""
        return self.check == self.rule or self.check.startswith(_INVALID)


class Rulebook:
    """The contract's rules, each under its clause. A rule whose clause is not loaded, or is skipped, is not judged.

    A front may do anything in place of a skipped rule. So the contract demands nothing of a request that such a rule
    is about: one that it would have refused, or one that sets the option whose effect it describes.
    """

    def __init__(self, catalogue: Catalogue, skipped_clauses: Container[str]) -> None:
        self.vocabulary = catalogue.vocabulary
        self._clauses = catalogue.clauses
        suite = catalogue.default_suite
        self._adr_clauses = {clause.id for clause in suite.clauses}
        by_rule = {option: clause.id for clause in suite.clauses for option in clause.honours} | suite.built_in.rules
        self._clause_of = {rule: clause for rule, clause in by_rule.items() if clause in catalogue.clauses}
        # The contract's own names, such as `colon`, for what the skipped clauses demand.
        self.skipped_checks = frozenset(rule for rule, clause in self._clause_of.items() if clause in skipped_clauses)

    def skipped_refusal_of(self, body: Json, *, is_native: bool) -> str | None:
        """Return a skipped clause that would have had this request refused, if there is one."""
        due = refusals(body, self.vocabulary, [], is_native=is_native) if self.skipped_checks else []
        return next((self._clause_of[rule] for refusal in due for rule in self._skipped_behind(refusal)), None)

    def skipped_effect_in(self, body: Json) -> str | None:
        """Return a skipped clause that says what an option of this request does, if there is one."""
        options = [name for name in horde_of(body) if name in self.skipped_checks]
        return self._clause_of[options[0]] if options else None

    def _skipped_behind(self, refusal: Refusal) -> list[str]:
        return [rule for rule in refusal.rests_on if rule in self.skipped_checks]

    def of_answer(self, answer: Answer) -> list[Symptom]:
        """Return the breaches of the contract in one answer, whichever case it belongs to."""
        judged = self._clause_of.keys() - self.skipped_checks
        if self.skipped_checks:
            due = refusals_due(answer, answer.request or {}, self.vocabulary)
            judged -= {refusal.rule for refusal in due if self._skipped_behind(refusal)}
        return [self._of_breach(each, answer) for each in breaches(answer, self.vocabulary) if each.rule in judged]

    def is_about_history(self, clause: str) -> bool:
        """Return whether this is the clause which demands that earlier requests have no effect on later ones."""
        return clause == self._clause_of.get(rules.OWN_REPLY)

    def with_breaches(self, answer: Answer) -> Answer:
        """Return the answer with `breaches` in its document, for a case's checks to read."""
        found = [f"{symptom.problem}: {symptom.evidence}" for symptom in self.of_answer(answer)]
        return replace(answer, document=answer.document | {"breaches": found})

    def of_result(self, clause: str, result: TrialResult) -> list[Symptom]:
        """Return what is wrong with the answer that decided a case of `clause`."""
        step, answer = result.step, result.answer
        has_failed = result.finding.status == "fail"
        if has_failed and step and answer and step.aim is Aim.REFUSED:
            return self._of_failed_refusal(clause, step, result.finding, answer)
        if answer and (found := self.of_answer(answer)):
            return found
        if not has_failed:
            return []
        if step and answer and (passed_over := self._of_passed_over_worker(clause, step, answer)):
            return [passed_over]
        return [self._of_finding(clause, result)]

    def _of_breach(self, breach: Breach, answer: Answer) -> Symptom:
        own_fields: tuple[str, ...] = (f"horde.{breach.rule}",)
        for refusal in refusals_due(answer, answer.request or {}, self.vocabulary):
            if refusal.rule == breach.rule:
                own_fields = refusal.fields
        clause = self._clause_of[breach.rule]
        return Symptom(Basis.JOB, clause, breach.check, breach.problem, breach.evidence, breach.rule, own_fields)

    def _of_failed_refusal(self, clause: str, step: Step, finding: Finding, answer: Answer) -> list[Symptom]:
        body = body_of(step)
        due = refusals_due(answer, body, self.vocabulary) if body is not None and step.is_chat else []
        due = [refusal for refusal in due if not self._skipped_behind(refusal)]
        if step.capped:  # Its cap is only its job guard.
            due = _without_cap(due)
        if (answer.status, answer.code) == (404, "model_not_found"):  # That is the right answer to a colon id.
            due = [refusal for refusal in due if refusal.rule != rules.COLON]
        if not due:
            return [self._of_finding(clause, TrialResult(finding, answer, step=step))]
        symptoms = [self._of_refusal(refusal, clause, step, finding, answer) for refusal in reversed(due)]
        # Keep one symptom for each check. The list is reversed, so the one for the first refusal wins.
        return list({symptom.check: symptom for symptom in symptoms}.values())

    def _of_refusal(self, refusal: Refusal, clause: str, step: Step, finding: Finding, answer: Answer) -> Symptom:
        symptom = replace(
            _as_found(Basis.REFUSAL, clause, TrialResult(finding, answer, step=step)),
            rule=refusal.rule,
            own_fields=refusal.fields,
        )
        is_another_error = any(each.path in ("status", "code", "meaning") for each in finding.unmet)
        is_wrong_colon_error = refusal.rule == rules.COLON and is_another_error
        if finding.kind is not Kind.NOT_REFUSED and not is_wrong_colon_error:
            return symptom
        if refusal.rule == rules.VALID_VALUES:
            [field] = refusal.fields
            problem = f"An invalid `{field}` ({value_in_words(value_at(body_of(step), field))}) is not refused"
            return replace(symptom, check=_INVALID + field, problem=problem, clause_is_in_identity=False)
        if not answer.endpoint.is_backend:
            clause = self._clause_of.get(refusal.rule, clause)
        lost = _as_lost_rule(replace(symptom, clause=clause), refusal.rule)
        if is_wrong_colon_error:
            return replace(lost, problem=f"A model id with a colon {wrong_error_in_words(finding.unmet[0])}")
        return lost

    def _of_passed_over_worker(self, clause: str, step: Step, answer: Answer) -> Symptom | None:
        """Return a symptom if the step failed because a worker that the contract allows was not given the job."""
        body = answer.request or {}
        allowed = eligible(body, list(answer.pool))
        was_unserved = answer.outcome is Outcome.UNSERVED
        if not was_unserved:
            allowed = [worker for worker in allowed if worker["id"] in answer.document.get("passed_over", ())]
        if step.aim is not Aim.SERVED or not allowed or not (was_unserved or answer.hand_outs):
            return None
        evidence = f"{worker_in_words(allowed[0])} may take the job, and was not given it"
        needs_best_effort = not eligible(body | {"horde": without(horde_of(body), "conformance")}, allowed)
        # Upstream answers with FEATURE_GAP in place of these if `conformance` is why no worker may serve.
        was_filtered_out = answer.code in (codes.NO_WORKER, codes.QUEUE)
        if needs_best_effort and not was_filtered_out:
            return replace(self._of_breach(breach_of("conformance", evidence), answer), basis=Basis.WORKER)
        problem = "The job is withheld from a worker that the request allows"
        return Symptom(Basis.WORKER, clause, rules.ELIGIBLE, problem, evidence, rules.ELIGIBLE, ("horde.only",))

    def _of_finding(self, clause: str, result: TrialResult) -> Symptom:
        step, answer = result.step, result.answer
        honoured = self._clauses[clause].honours
        symptom = _as_found(Basis.CHECK, clause, result)
        symptom = replace(symptom, own_fields=tuple(f"horde.{option}" for option in honoured))
        if answer is None:
            return symptom
        if step is None:
            symptom = replace(symptom, basis=Basis.WHOLE_RUN)
            is_forbidden_job = result.finding.kind is Kind.FORBIDDEN_JOB
            return _as_lost_rule(symptom, honoured[0]) if is_forbidden_job and honoured else symptom
        if _got_no_usable_answer(step, result.finding):
            return self._of_valid_request(symptom, step, result.finding, answer)
        stated = [option for option in honoured if option in horde_of(step.body)]
        if stated and not answer.pool:  # Nobody saw the job, so blame the option that the clause is about.
            return _as_lost_rule(symptom, stated[0])
        return symptom

    def _of_valid_request(self, symptom: Symptom, step: Step, finding: Finding, answer: Answer) -> Symptom:
        """Return the symptom of a valid request that got no usable answer.

        Such a failure says nothing about an ADR case's own clause, so it moves to the clause that valid requests are
        accepted, or served. It stays if the option that its clause is about may be why it was turned away.
        """
        symptom = replace(symptom, basis=Basis.VALID, clause_is_in_identity=False)
        if finding.kind in (Kind.CRASH, Kind.HIDDEN_ERROR):  # A stream has sent its status before it crashes.
            symptom = replace(symptom, check="error", problem="A valid request ends in an error")
        elif answer.outcome is Outcome.REFUSED:
            symptom = replace(symptom, check="refused", problem="A valid request is refused")
        elif answer.outcome is Outcome.MALFORMED:
            problem = "No client could use the answer"
            symptom = replace(symptom, check="unusable", problem=problem, evidence=finding.reason)
        is_about_its_option = symptom.own_fields and answer.outcome in (Outcome.REFUSED, Outcome.UNSERVED)
        is_plain_chat = step.aim is Aim.SERVED and step.is_chat
        if not is_plain_chat or symptom.clause not in self._adr_clauses or is_about_its_option:
            return symptom
        rule = rules.ACCEPTED if answer.is_refused_by_front else rules.SERVED
        return replace(symptom, clause=self._clause_of[rule], own_fields=())


def body_of(step: Step) -> Json | None:
    """Return the step's body, also if it is written as raw text. Return None if that is no JSON object.

    If a key is repeated, return the reading that the front must refuse.
    """
    if step.raw is None:
        return step.body
    bodies = [body for body in readings(step.raw) if isinstance(body, dict)]
    return max(bodies, key=lambda body: bool(_without_cap(refusals(body, Vocabulary(), []))), default=None)


def _without_cap(due: list[Refusal]) -> list[Refusal]:
    return [refusal for refusal in due if refusal.rule != "max_kudos"]


def _as_lost_rule(symptom: Symptom, rule: str) -> Symptom:
    return replace(symptom, check=rule, problem=breach_of(rule, "").problem, rule=rule, clause_is_in_identity=False)


def _got_no_usable_answer(step: Step, finding: Finding) -> bool:
    unusable = (Kind.WRONGLY_REFUSED, Kind.NOT_SERVED, Kind.CRASH, Kind.HIDDEN_ERROR, Kind.HUNG)
    return step.aim in (Aim.ACCEPTED, Aim.SERVED) and finding.kind in unusable


def _as_found(basis: Basis, clause: str, result: TrialResult) -> Symptom:
    """Return a symptom that is named after the check or the kind of its finding."""
    finding, answer = result.finding, result.answer
    problem = problem_of(finding, result.step, answer)
    if finding.unmet:
        first = finding.unmet[0]
        check = check_name(first.path, first.got)
        is_part_of_error = first.path in PARTS_OF_AN_ERROR
        return Symptom(basis, clause, check, problem, finding.reason, clause_is_in_identity=not is_part_of_error)
    evidence = _answer_in_words(answer) if answer else finding.actual
    is_same_under_any_clause = finding.kind in (Kind.CRASH, Kind.HIDDEN_ERROR)
    if finding.kind is None or finding.kind is Kind.FORBIDDEN_JOB:
        check = "job"
    else:
        check = finding.kind.name.lower().replace("_", "-")
    return Symptom(basis, clause, check, problem, evidence, clause_is_in_identity=not is_same_under_any_clause)


def _answer_in_words(answer: Answer) -> str:
    if answer.halted_by_guard:
        return "it passed validation. The error comes only from what the harness added so that it makes no job"
    if answer.outcome is Outcome.REFUSED and answer.post_validation_code:
        return f"it was {outcome_in_words(answer)} for another reason"
    if answer.outcome is Outcome.SERVED:
        return f"it was {outcome_in_words(answer)}"
    return f"the answer was {answer.summary}" if answer.status else answer.summary
