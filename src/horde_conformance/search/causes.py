"""What was learnt about a failure, and a cause as a set of such diagnoses."""

from collections.abc import Collection
from dataclasses import dataclass, field
from enum import Enum, auto

from ..cases.steps import Aim
from ..contract import rules
from ..contract.bodies import Json
from ..judge.result import TrialResult
from ..judge.symptoms import Basis, Symptom
from ..results import Tries
from .plainest import Detail

# Conditions that are no part of a request.
ANY_OPTION = "horde.*"
HISTORY = "history"
CONCURRENCY = "concurrency"
WORKER = "worker"
CIRCUMSTANCES = (HISTORY, CONCURRENCY, WORKER)


class Shrinking(Enum):
    """How far a failure could be traced to the fields of its request."""

    DONE = auto()
    NOT_DONE = auto()  # It would have cost volunteers' jobs or too much of the budget, or nothing says what may go.
    CIRCUMSTANCES = auto()  # The request passes when it is sent by itself. `when` says what else its case did.
    REMEMBERED = auto()  # It fails by itself too, but only since the earlier request that `when` describes.
    UNSTEADY = auto()  # The very same request passed on another try.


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
    details: tuple[Detail, ...] = ()  # The names and values of the rule's own fields that it needs.
    as_yaml: str = ""
    sent_by: str = ""  # The case whose request showed it, if that is known.
    tries: Tries | None = None  # For an unsteady failure.
    loses_object: bool = False  # Whether on this condition the front was seen to ignore the whole `horde` object.

    @property
    def is_unconditional(self) -> bool:
        """Whether the rule was seen to be broken in the plainest request that there is for it."""
        return self.shrinking is Shrinking.DONE and not self.when and not self.details

    @property
    def follows_other_steps(self) -> bool:
        return len(self.first_seen.steps) > 1

    @property
    def had_no_worker(self) -> bool:
        """Whether no worker was allowed to take the request. The front may keep the rule whenever one is."""
        step = self.result.step
        return step is not None and step.aim is Aim.UNSERVED and self.symptom.basis is Basis.JOB

    @property
    def is_about_options(self) -> bool:
        """Whether the rule that is broken is one about the `horde` object."""
        symptom = self.symptom
        if symptom.rule == rules.VALID_VALUES:
            return symptom.own_fields[0].startswith("horde")
        return symptom.rule not in ("", rules.COLON, rules.SERVED, rules.PARAMETERS, rules.FEATURES, rules.MODEL)

    @property
    def may_be_loss_of_object(self) -> bool:
        """Whether a rule about the `horde` object is lost, whatever else is in that object."""
        needs_other_option = any(name.startswith("horde.") for name in self.when)
        return self.symptom.is_lost_rule and self.is_about_options and not (needs_other_option or self.details)

    def lost_object_explains(self, other: "Diagnosis") -> bool:
        """Return whether this is the loss of the whole `horde` object, and the other failure follows from that."""
        has_options = any(name.startswith("horde") for name in other.parts)
        may_need_options = other.is_about_options or (has_options and not other.symptom.rule)
        is_on_same_route = ("route" in self.parts) == ("route" in other.parts)
        return self.loses_object and may_need_options and is_on_same_route and self.when.keys() <= other.parts.keys()

    def explains(self, other: "Diagnosis", circumstances: Collection[str]) -> bool:
        """Return whether the other's request, in these circumstances, has all that this failure needs."""
        if other.symptom.identity != self.symptom.identity or other.symptom.rule != self.symptom.rule:
            return False
        if self.shrinking is Shrinking.NOT_DONE:
            return False
        if self.shrinking is Shrinking.UNSTEADY:
            return not circumstances  # Those may be why it comes and goes.
        if self.shrinking is not Shrinking.DONE:
            return self.when.keys() <= set(circumstances)
        if self.follows_other_steps and not circumstances:
            return False  # A request that fails with nothing before it makes a better case.
        if self.had_no_worker and not other.had_no_worker:
            return False
        return self._needs_are_met_by(other.parts)

    def _needs_are_met_by(self, parts: Json) -> bool:
        """Compare the conditions and the details. A value that is false or zero matches only another such value."""
        has_conditions = all(name in parts and bool(parts[name]) == bool(self.parts[name]) for name in self.when)
        # `model` is never in `parts`, so a failure that needs a certain id explains no other.
        has_same_details = all(
            name in self.parts and repr(parts.get(name, ...)) == repr(self.parts[name])
            for name in self.symptom.own_fields
        )
        return has_conditions and (not self.details or has_same_details)


@dataclass
class Cause:
    """The diagnoses that have one cause. The first stands for them all."""

    diagnoses: list[Diagnosis]
    joins_rules: bool = False  # Whether it stands for several rules that are lost on one condition.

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
