"""Groups the failures of a run by their cause, so that one bug is one entry."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from ..contract import rules
from ..contract.bodies import Json
from ..judge.result import TrialResult
from ..judge.symptoms import Basis, Symptom
from ..results import Tries

# Conditions that are no part of a request.
ANY_OPTION = "horde.*"
HISTORY = "history"
CONCURRENCY = "concurrency"
WORKER = "worker"

_MANY_NEIGHBOURS = 3  # A rule that fails beside each of so many options fails beside any.
# So many rules that fail on one condition are one bug: the `horde` object is lost as a whole.
_MANY_RULES = 3
_MANY_RULES_WITHOUT_CONDITION = 4  # A front may simply lack three checks.


class Shrinking(Enum):
    """How far a failure could be traced to the fields of its request."""

    DONE = auto()
    NOT_DONE = auto()  # It would have cost volunteers' jobs or too much of the budget, or nothing says what may go.
    CIRCUMSTANCES = auto()  # The request holds when it is sent by itself. `when` says what else its case did.
    UNSTEADY = auto()  # The very same request held on another try.


@dataclass(frozen=True)
class Diagnosis:
    """What was learnt about one symptom of one case."""

    case_id: str  # The case that it fails. It is empty if it fails none, and was only found in passing.
    symptom: Symptom
    shrinking: Shrinking
    result: TrialResult  # That of the smallest request that showed it.
    parts: Json  # The parts of that request, with their values.
    first_seen: TrialResult  # That of the request that failed, before any shrinking.
    when: dict[str, str] = field(default_factory=dict)  # What it needs beside the rule's own fields, each in words.
    details: frozenset[str] = frozenset()  # Whether it needs the very name or value that the rule's own field had.
    as_yaml: str = ""
    sent_by: str = ""  # The case whose request showed it, if that is known.
    tries: Tries | None = None  # For an unsteady failure whose request was repeated several times.

    @property
    def is_unconditional(self) -> bool:
        """Whether the rule was seen to be broken in the plainest request that there is for it."""
        return self.shrinking is Shrinking.DONE and not self.when and not self.details

    def explains(self, symptom: Symptom, parts: Json) -> bool:
        """Return whether a request with these parts has all that this failure needs.

        A value that is false or zero matches only another such value.
        """
        if symptom.identity != self.symptom.identity or symptom.rule != self.symptom.rule:
            return False
        if self.shrinking is Shrinking.NOT_DONE:
            return False
        if self.shrinking is Shrinking.UNSTEADY:
            return True
        has_conditions = all(name in parts and bool(parts[name]) == bool(self.parts[name]) for name in self.when)
        # A model id is no part, so it is never known to be the same.
        has_same_details = all(
            name in self.parts and repr(parts.get(name, ...)) == repr(self.parts[name])
            for name in self.symptom.own_fields
        )
        return has_conditions and (not self.details or has_same_details)


@dataclass
class Cause:
    """The diagnoses that have one cause. The first stands for them all."""

    diagnoses: list[Diagnosis]

    @property
    def lead(self) -> Diagnosis:
        return self.diagnoses[0]

    @property
    def when(self) -> dict[str, str]:
        """The conditions. Where no request was shrunk, they are what all the failing requests had."""
        if self.lead.shrinking is not Shrinking.NOT_DONE:
            return self.lead.when
        return {
            name: words for name, words in self.lead.when.items() if all(name in each.parts for each in self.diagnoses)
        }

    @property
    def case_ids(self) -> list[str]:
        return list(dict.fromkeys(diagnosis.case_id for diagnosis in self.diagnoses))

    @property
    def fails_a_case(self) -> bool:
        return any(diagnosis.case_id for diagnosis in self.diagnoses)

    @property
    def clauses(self) -> list[str]:
        return list(dict.fromkeys(diagnosis.symptom.clause for diagnosis in self.diagnoses))


def group(diagnoses: list[Diagnosis]) -> list[Cause]:
    """Return the distinct causes. The best understood diagnosis of each comes first."""
    causes = [Cause([diagnosis]) for diagnosis in sorted(diagnoses, key=_best_understood_first)]
    causes = _merge(causes, _is_same_failure)
    causes = _merge_failures_beside_any_option(causes)
    causes = _merge(causes, _follows_from_lost_option)
    causes = _merge(causes, _has_same_circumstances)
    return _merge_losses_of_whole_object(causes)


def _best_understood_first(diagnosis: Diagnosis) -> tuple[object, ...]:
    # What a case did around a request says more than that the request is unsteady. Either makes a shrunk form doubtful.
    order = [Shrinking.CIRCUMSTANCES, Shrinking.UNSTEADY, Shrinking.DONE, Shrinking.NOT_DONE]
    conditions = len(diagnosis.when) + len(diagnosis.details)
    other_parts = len(diagnosis.parts.keys() - diagnosis.symptom.own_fields)
    return order.index(diagnosis.shrinking), conditions, diagnosis.symptom.basis is Basis.CHECK, other_parts


def _merge(causes: list[Cause], includes: Callable[[Cause, Diagnosis], bool]) -> list[Cause]:
    """Merge each cause into another that `includes` it. Later causes go first, so that the better understood remain."""
    remaining = list(causes)
    for cause in reversed(causes):
        others = [other for other in remaining if other is not cause]
        if host := next((other for other in others if includes(other, cause.lead)), None):
            host.diagnoses += cause.diagnoses
            remaining = others
    return remaining


def _is_same_failure(cause: Cause, other: Diagnosis) -> bool:
    lead = cause.lead
    if lead.symptom.identity != other.symptom.identity:
        return False
    if other.shrinking is Shrinking.NOT_DONE:
        return lead.shrinking is not Shrinking.DONE or lead.when.keys() <= other.parts.keys()
    if Shrinking.UNSTEADY in (lead.shrinking, other.shrinking):
        return _best_understood_first(lead) <= _best_understood_first(other)
    if lead.shrinking is Shrinking.NOT_DONE:
        return False
    # A shrunk request may have parts that `when` does not name: one with a `tool_choice` also has `tools`.
    present_in_other = other.parts if other.shrinking is Shrinking.DONE else other.when
    meets_leads_conditions = lead.when.keys() <= present_in_other.keys()
    return meets_leads_conditions and lead.details <= other.details


def _follows_from_lost_option(cause: Cause, other: Diagnosis) -> bool:
    """A case may need an option to set its scene. If that option is lost, the case fails too, and shows nothing new."""
    lead = cause.lead
    option = f"horde.{lead.symptom.rule}"
    is_loss_of_option = lead.symptom.check == lead.symptom.rule
    stands_by_itself = other.symptom.basis is Basis.JOB or option in other.when or _is_refused_by_front(other)
    if not is_loss_of_option or stands_by_itself or other.symptom.rule == lead.symptom.rule:
        return False
    return {option, *lead.when} <= other.parts.keys()


def _is_refused_by_front(diagnosis: Diagnosis) -> bool:
    is_by_backend = diagnosis.symptom.rule in ("max_context_length", "context_fit")
    return diagnosis.symptom.basis is Basis.REFUSAL and not is_by_backend


def _has_same_circumstances(cause: Cause, other: Diagnosis) -> bool:
    """State that leaks between requests, or a job that is queued again, seldom shows in just one way."""
    lead = cause.lead
    if _depends_on_other_requests(lead) and _depends_on_other_requests(other):
        return _best_understood_first(lead) <= _best_understood_first(other)
    both_have_circumstances = lead.shrinking is other.shrinking is Shrinking.CIRCUMSTANCES
    return both_have_circumstances and lead.when.keys() == other.when.keys() and _is_about_options(other)


def _depends_on_other_requests(diagnosis: Diagnosis) -> bool:
    return diagnosis.shrinking is Shrinking.UNSTEADY or not diagnosis.when.keys().isdisjoint((HISTORY, CONCURRENCY))


def _is_about_options(diagnosis: Diagnosis) -> bool:
    symptom = diagnosis.symptom
    if symptom.rule == rules.VALID_VALUES:
        return symptom.own_fields[0].startswith("horde.")
    return symptom.rule not in ("", rules.COLON, rules.SERVED, rules.PARAMETERS, rules.FEATURES)


def _merge_failures_beside_any_option(causes: list[Cause]) -> list[Cause]:
    def kind(lead: Diagnosis) -> object:
        is_beside_one_option = len(lead.when) == 1 and min(lead.when).startswith("horde.")
        return lead.symptom.identity if is_beside_one_option and lead.symptom.basis is not Basis.VALID else None

    def join(alike: list[Cause]) -> Cause:
        lead, *others = _joined(alike).diagnoses
        return Cause([replace(lead, when={ANY_OPTION: "any other option"}), *others])

    return _merge_many(causes, kind, _MANY_NEIGHBOURS, join)


def _merge_losses_of_whole_object(causes: list[Cause]) -> list[Cause]:
    def condition(lead: Diagnosis) -> frozenset[str] | None:
        return frozenset(lead.when) if _is_about_options(lead) and not lead.details else None

    causes = _merge_many(causes, lambda lead: condition(lead) if lead.when else None, _MANY_RULES, _joined)
    return _merge_many(causes, condition, _MANY_RULES_WITHOUT_CONDITION, _joined)


def _joined(causes: list[Cause]) -> Cause:
    return Cause([diagnosis for cause in causes for diagnosis in cause.diagnoses])


def _merge_many(
    causes: list[Cause], kind: Callable[[Diagnosis], object], at_least: int, join: Callable[[list[Cause]], Cause]
) -> list[Cause]:
    """Return the causes, with each set of `at_least` so many of one kind joined. None is no kind."""
    kinds = [kind(cause.lead) for cause in causes]
    result = []
    for index, (cause, its_kind) in enumerate(zip(causes, kinds, strict=True)):
        alike = [other for other, other_kind in zip(causes, kinds, strict=True) if other_kind == its_kind]
        if its_kind is None or len(alike) < at_least:
            result.append(cause)
        elif kinds.index(its_kind) == index:
            result.append(join(alike))
    return result
