"""Says what is wrong in a result, in terms that do not depend on the case that happened to show it."""

from dataclasses import dataclass, replace
from enum import Enum, auto

from ..cases.loader import Catalogue
from ..cases.overlay import Json, horde_of, without
from ..cases.steps import Aim, Step
from ..model import rules
from ..model.refusals import Refusal
from ..model.routing import eligible
from ..observation import Observation, Outcome
from .body import parse_json
from .breaches import Breach, breach_of, breaches, refusals_due
from .compare import outcome_in_words
from .finding import Finding, Kind
from .match import worker_in_words
from .result import StepResult

_PARTS_OF_AN_ERROR = ("status", "code", "param")


class Basis(Enum):
    """What a symptom rests on. That decides which parts of its request may be taken out."""

    JOB = auto()  # The model disagrees with what our workers saw.
    REFUSAL = auto()  # The model says that the request must be refused.
    VALID = auto()  # A valid request got no usable answer.
    WORKER = auto()  # The case expected a certain worker, which the model allows, and that one did not get the job.
    CHECK = auto()  # Only the case says what must happen.


@dataclass(frozen=True)
class Symptom:
    """Two results show the same thing if their symptoms have the same `problem`."""

    basis: Basis
    clause: str
    problem: str
    evidence: str
    rule: str = ""  # The model's name for it.
    own_fields: tuple[str, ...] = ()  # The parts of the request that the rule is about.


class Rulebook:
    """The model's rules, each under its clause. A rule whose clause is not loaded is not judged."""

    def __init__(self, catalogue: Catalogue) -> None:
        self.vocabulary = catalogue.vocabulary
        self._clauses = catalogue.clauses
        suite = catalogue.default_suite
        self._adr_clauses = {clause.id for clause in suite.clauses}
        by_rule = {option: clause.id for clause in suite.clauses for option in clause.honours} | suite.built_in.rules
        self._clause_of = {rule: clause for rule, clause in by_rule.items() if clause in catalogue.clauses}

    def of_observation(self, observation: Observation) -> list[Symptom]:
        """Return the breaches of the model in one answer, whichever case it belongs to."""
        found = [breach for breach in breaches(observation, self.vocabulary) if breach.rule in self._clause_of]
        return [self._of_breach(breach, observation) for breach in found]

    def with_breaches(self, observation: Observation) -> Observation:
        """Return the observation with `breaches` in its document, for a case's checks to read."""
        found = [f"{symptom.problem}: {symptom.evidence}" for symptom in self.of_observation(observation)]
        return replace(observation, document=observation.document | {"breaches": found})

    def of_result(self, clause: str, result: StepResult) -> list[Symptom]:
        """Return what is wrong with the answer that decided a case of `clause`."""
        step, observation = result.step, result.observation
        has_failed = result.finding.status == "fail"
        if has_failed and step and observation and step.aim is Aim.REFUSED:
            return self._of_failed_refusal(clause, step, result.finding, observation)
        if observation and (found := self.of_observation(observation)):
            return found
        if not has_failed:
            return []
        if step and observation and (passed_over := self._of_passed_over_worker(clause, step, observation)):
            return [passed_over]
        return [self._of_finding(clause, result)]

    def _of_breach(self, breach: Breach, observation: Observation) -> Symptom:
        own_fields: tuple[str, ...] = (f"horde.{breach.rule}",)
        for refusal in refusals_due(observation, observation.request or {}, self.vocabulary):
            if refusal.rule == breach.rule:
                own_fields = refusal.fields
        return Symptom(
            Basis.JOB, self._clause_of[breach.rule], breach.problem, breach.evidence, breach.rule, own_fields
        )

    def _of_failed_refusal(self, clause: str, step: Step, finding: Finding, observation: Observation) -> list[Symptom]:
        body = body_of(step)
        is_chat = body is not None and step.path == step.endpoint.chat_path
        due = refusals_due(observation, body or {}, self.vocabulary) if is_chat else []
        if not due:
            return [self._of_finding(clause, StepResult(finding, observation, step=step))]
        symptoms = [self._of_refusal(refusal, clause, finding, observation) for refusal in reversed(due)]
        return list({symptom.problem: symptom for symptom in symptoms}.values())

    def _of_refusal(self, refusal: Refusal, clause: str, finding: Finding, observation: Observation) -> Symptom:
        is_wrong_colon_error = refusal.rule == rules.COLON and finding.kind is Kind.MISMATCH
        if finding.kind is not Kind.NOT_REFUSED and not is_wrong_colon_error:
            problem = _problem_of(finding, clause)
        elif refusal.rule == rules.VALID_VALUES:
            problem = f"An invalid `{refusal.fields[0]}` is not refused"
        else:
            problem = breach_of(refusal.rule, "").problem
            if not observation.endpoint.is_backend:
                clause = self._clause_of.get(refusal.rule, clause)
        return Symptom(Basis.REFUSAL, clause, problem, _answer_in_words(observation), refusal.rule, refusal.fields)

    def _of_passed_over_worker(self, clause: str, step: Step, observation: Observation) -> Symptom | None:
        """Return a symptom if the step failed because a worker that the model allows was not given the job."""
        body = observation.request or {}
        allowed = eligible(body, list(observation.pool))
        was_unserved = observation.outcome is Outcome.UNSERVED
        if not was_unserved:
            allowed = [worker for worker in allowed if worker["id"] in observation.document.get("passed_over", ())]
        if step.aim is not Aim.SERVED or not allowed:
            return None
        evidence = f"{worker_in_words(allowed[0])} may take the job, and was not given it"
        if not eligible(body | {"horde": without(horde_of(body), "conformance")}, allowed):
            return replace(self._of_breach(breach_of("conformance", evidence), observation), basis=Basis.WORKER)
        problem = "A worker that the request allows is not given its job"
        return Symptom(Basis.WORKER, clause, problem, evidence, rules.ELIGIBLE, ("horde.only",))

    def _of_finding(self, clause: str, result: StepResult) -> Symptom:
        finding, step, observation = result.finding, result.step, result.observation
        evidence = finding.actual or finding.reason
        honoured = self._clauses[clause].honours
        own_fields = tuple(f"horde.{option}" for option in honoured)
        if step and observation and _got_no_usable_answer(step, finding):
            is_about_its_option = honoured and observation.outcome in (Outcome.REFUSED, Outcome.UNSERVED)
            if step.aim is Aim.SERVED and clause in self._adr_clauses and not is_about_its_option:
                clause = self._clause_of[rules.ACCEPTED if observation.is_refused_by_front else rules.SERVED]
                own_fields = ()
            ends_in_error = finding.kind in (Kind.CRASH, Kind.HIDDEN_ERROR)  # A stream has sent its status by then.
            problem = "A valid request ends in an error" if ends_in_error else _problem_of(finding, clause)
            return Symptom(Basis.VALID, clause, problem, observation.summary, "", own_fields)
        stated = [option for option in honoured if step and option in horde_of(step.body)]
        if stated and step and not (observation and observation.pool):
            # Without own workers there is only the case's word for it.
            return Symptom(Basis.CHECK, clause, breach_of(stated[0], "").problem, evidence, stated[0], own_fields)
        return Symptom(Basis.CHECK, clause, _problem_of(finding, clause), evidence, "", own_fields)


def body_of(step: Step) -> Json | None:
    """Return the step's body, also if it is written as raw text. Return None if that is no JSON object."""
    if step.raw is None:
        return step.body
    body = parse_json(step.raw)
    return body if isinstance(body, dict) else None


def _got_no_usable_answer(step: Step, finding: Finding) -> bool:
    unusable = (Kind.WRONGLY_REFUSED, Kind.NOT_SERVED, Kind.CRASH, Kind.HIDDEN_ERROR)
    return step.aim in (Aim.ACCEPTED, Aim.SERVED) and finding.kind in unusable


def _problem_of(finding: Finding, clause: str) -> str:
    """Return the finding in words that leave out what is particular to its request."""
    if finding.unmet:
        first = finding.unmet[0]
        if first.path in _PARTS_OF_AN_ERROR:
            return f"An error has the {first.path} {first.got}"
        return f"A check on `{first.path}` is not met ({clause})"
    sentence = finding.reason[:1].upper() + finding.reason[1:]
    is_same_under_any_clause = finding.kind in (
        Kind.CRASH,
        Kind.HIDDEN_ERROR,
        Kind.WRONGLY_REFUSED,
        Kind.NOT_SERVED,
    )
    return sentence if is_same_under_any_clause else f"{sentence} ({clause})"


def _answer_in_words(observation: Observation) -> str:
    if observation.outcome is Outcome.REFUSED and not observation.passed_validation:
        return f"the answer was {observation.summary}"
    if observation.halted_by_guard:
        return "it passed validation"
    return f"it was {outcome_in_words(observation)}"
