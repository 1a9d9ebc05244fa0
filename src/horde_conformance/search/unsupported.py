"""Skips a case that needs something of the front other than the case's own rule.

A case may name its model in a `models` list, or put an unknown key among valid options. If the front refuses even a
plain request with that field or option, or does not read the field at all, the case can show nothing about its rule.
"""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from ..cases.loader import Catalogue
from ..cases.models import OptionalField
from ..cases.steps import Aim, Case, Step
from ..contract.bodies import Json, horde_of
from ..contract.endpoints import FRONT
from ..contract.vocabulary import fits
from ..front.guarded import GuardedClient
from ..judge.answer import Answer
from ..judge.exceptions import Inconclusive, NotApplicable
from ..judge.finding import Finding, Kind
from ..judge.result import TrialResult
from ..support.tasks import SingleFlight
from .rationing import Rationing
from .target import Target


class Extra(NamedTuple):
    """A field or an option that a request has, and that the case's rule is not about."""

    name: str
    request: Json  # The base request with just that added.
    is_option: bool


class Unsupported:
    """Learns which fields and options this front does not support, as cases meet them."""

    def __init__(self, front: GuardedClient, rationing: Rationing, target: Target, catalogue: Catalogue) -> None:
        self._front = front
        self._rationing = rationing
        self._target = target
        self._catalogue = catalogue
        self._refusals = SingleFlight[Answer | None]()
        self._unsupported_fields: set[str] = set()
        self._refused_options: set[str] = set()

    async def skip_if_field_is_ignored(self, case: Case, step: Step) -> None:
        """Raise NotApplicable if the step has a field that this front does not read: it takes even a misuse of it."""
        if step.endpoint is not FRONT:
            return
        for name, field in self._optional_fields(case, step):
            if field.misuse and await self._front.gets_past_validation(self._target.request_with(field.misuse)):
                self._unsupported_fields.add(name)
                raise NotApplicable(f"this front ignores the request field `{name}`")

    async def skip_if_extra_is_refused(self, case: Case, step: Step, result: TrialResult) -> TrialResult:
        """Return a skip if the front refuses one of the step's extras by itself, and otherwise `result`."""
        was_refused = _valid_request_was_refused(step, result)
        if step.endpoint is not FRONT or step.probe:  # An exploration finds such fields by itself.
            return result
        if not (was_refused or result.finding.kind is Kind.NO_GUARD):
            return result
        extras = [
            Extra(name, self._target.request_with(field.use), is_option=False)
            for name, field in self._optional_fields(case, step)
        ]
        if was_refused:
            extras += self._other_options(case, step)
        for extra in extras:
            if refusal := await self._refusal_of(extra, was_refused):
                names = self._refused_options if extra.is_option else self._unsupported_fields
                names.add(extra.name)
                reason = f"this front refuses even a plain request with `{extra.name}`"
                finding = Finding("skip", reason, applies=False)
                return replace(result, finding=finding, controls=(refusal,))
        return result

    @property
    def names(self) -> set[str]:
        """The fields, and the options as `horde.NAME`, that the notes name."""
        return self._unsupported_fields | self._refused_options

    def notes(self) -> Iterator[str]:
        if fields := _listed(self._unsupported_fields):
            yield f"This front does not support {fields} in a request. The ADRs do not ask for it, so those cases skip."
        if options := _listed(self._refused_options):
            yield (
                f"This front refuses a value of {options} that AI Horde takes, so some cases of the guarantees skip. "
                f"The clause {self._catalogue.default_suite.built_in.known_options} judges that."
            )

    async def _refusal_of(self, extra: Extra, was_refused: bool) -> Answer | None:
        key = json.dumps(extra.request), was_refused
        try:
            return await self._refusals.run(key, lambda: self._front.refusal_of(extra.request, was_refused))
        except Inconclusive:
            return None

    def _optional_fields(self, case: Case, step: Step) -> Iterator[tuple[str, OptionalField]]:
        """Yield the step's fields that its clause's suite does not require of a front."""
        suite = self._catalogue.suites.get(self._catalogue.suite_of[case.clause])
        if suite is None or case.is_literal:
            return
        for name, field in suite.optional.items():
            if any(body and body.get(name) for body in (step.body, *step.controls)):
                yield name, field

    def _other_options(self, case: Case, step: Step) -> Iterator[Extra]:
        """Yield the valid options in the controls of a guarantee's case. Its first case is never skipped for one."""
        clause = self._catalogue.clauses[case.clause]
        offered = self._catalogue.vocabulary.offered
        is_guarantees_refusal = clause.guarantee and step.aim is Aim.REFUSED
        if not is_guarantees_refusal or case.is_literal or self._rationing.is_first(case):
            return
        for control in step.controls:
            for name, value in horde_of(control).items():
                if name in offered and name not in clause.about and fits(offered[name], value):
                    yield Extra(f"horde.{name}", self._target.base | {"horde": {name: value}}, is_option=True)


def _valid_request_was_refused(step: Step, result: TrialResult) -> bool:
    if result.holds:
        return False
    valid = list(result.controls)
    if result.answer and step.aim is not Aim.REFUSED:
        valid.append(result.answer)
    return any(answer.is_refused_by_front for answer in valid)


def _listed(names: set[str]) -> str:
    return " or ".join(f"`{name}`" for name in sorted(names))
