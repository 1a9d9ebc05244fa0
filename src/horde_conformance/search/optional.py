"""The parts of a trial that its rule is not about, and that a front need not take.

A case may name its model in a `models` list, or put an unknown key among valid options. If the front refuses even a
plain request with that field or option, or does not read the field at all, the case can show nothing about its rule.
"""

from collections.abc import Container, Iterator

from ..cases.loader import Catalogue
from ..cases.models import OptionalField
from ..cases.steps import Aim
from ..contract.bodies import Json, horde_of
from ..contract.calls import Call
from ..contract.endpoints import FRONT
from ..contract.vocabulary import fits
from ..front.budget import Priority
from ..front.lacks import OptionalPart
from ..front.limits import Purpose
from ..front.request import SHARED, Guarding, Request
from .target import Target
from .trial import Trial


class OptionalParts:
    def __init__(self, catalogue: Catalogue, target: Target, first_cases: Container[str]) -> None:
        self._catalogue = catalogue
        self._target = target
        self._first_cases = first_cases
        self._fields = {
            suite.name: [self._field(name, field) for name, field in suite.optional.items()]
            for suite in catalogue.suites.values()
        }

    def fields(self, trial: Trial) -> list[OptionalPart]:
        """Return the trial's fields that its clause's suite does not require of a front."""
        step = trial.step
        if step.endpoint is not FRONT or trial.case.is_literal:
            return []
        optional = self._fields.get(self._catalogue.suite_of[trial.case.clause], [])
        return [part for part in optional if any(body and body.get(part.name) for body in (step.body, *step.controls))]

    def options(self, trial: Trial) -> Iterator[OptionalPart]:
        """Yield the valid options in the controls of a guarantee. Those of its first case are not optional."""
        case, step = trial.case, trial.step
        clause = self._catalogue.clauses[case.clause]
        is_refusal_of_guarantee = clause.guarantee and step.aim is Aim.REFUSED and step.endpoint is FRONT
        if not is_refusal_of_guarantee or case.is_literal or case.id in self._first_cases:
            return
        offered = self._catalogue.vocabulary.offered
        for control in step.controls:
            for name, value in horde_of(control).items():
                if name in offered and name not in clause.about and fits(offered[name], value):
                    yield OptionalPart(f"horde.{name}", value, self._use(self._target.base | {"horde": {name: value}}))

    def _field(self, name: str, field: OptionalField) -> OptionalPart:
        use = self._use(self._target.request_with(field.use))
        if field.misuse is None:
            return OptionalPart(name, True, use)
        misuse = Call.chat(FRONT, self._target.request_with(field.misuse))
        return OptionalPart(name, True, use, Request(misuse, Purpose.FRONT, Guarding.ALWAYS, share=SHARED))

    def _use(self, body: Json) -> Request:
        depth = self._target.depth_for(body)
        return Request(Call.chat(FRONT, body), Purpose.JOB, Guarding.ALWAYS, depth, Priority.BASIC, share=SHARED)
