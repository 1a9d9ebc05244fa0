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
from ..cases.overlay import Json, horde_of, overlay
from ..cases.steps import Aim, Case, Step
from ..cases.values import fill
from ..cases.vocabulary import fits
from ..endpoints import FRONT
from ..judge.exceptions import Inconclusive, Skip
from ..judge.finding import Cause, Finding
from ..judge.result import StepResult
from ..observation import Observation
from ..tasks import SingleFlight
from .send import Sender


class Extra(NamedTuple):
    """A field or an option that a request has, and that the case's rule is not about."""

    name: str
    request: Json  # The base request with just that added.
    is_option: bool


class Unsupported:
    """Learns which fields and options this front does not support, as cases meet them."""

    def __init__(self, sender: Sender, catalogue: Catalogue) -> None:
        self._guards = sender.guards[FRONT]
        self._rationing = sender.rationing
        self._target = sender.target
        self._catalogue = catalogue
        self._refusals = SingleFlight[Observation | None]()
        self._unsupported_fields: set[str] = set()
        self._refused_options: set[str] = set()

    async def skip_if_ignored(self, case: Case, step: Step) -> None:
        """Raise Skip if the step has a field that this front does not read."""
        for name, field in self._optional_fields(case, step):
            if field.misuse and step.endpoint is FRONT and await self._guards.takes(self._request(field.misuse)):
                self._unsupported_fields.add(name)
                raise Skip(f"this front ignores the request field `{name}`")

    async def reconsider(self, case: Case, step: Step, judged: StepResult) -> StepResult:
        """`judged`, or a skip if the front refuses one of the step's extras by itself."""
        was_refused = _valid_request_was_refused(step, judged)
        if step.endpoint is not FRONT or not (was_refused or judged.finding.cause is Cause.NO_GUARD):
            return judged
        extras = [Extra(name, self._request(field.use), False) for name, field in self._optional_fields(case, step)]
        if was_refused:
            extras += self._other_options(case, step)
        for extra in extras:
            if refusal := await self._refusal_of(extra, was_refused):
                names = self._refused_options if extra.is_option else self._unsupported_fields
                names.add(extra.name)
                finding = Finding("skip", f"this front refuses even a plain request with `{extra.name}`")
                return replace(judged, finding=finding, controls=[refusal])
        return judged

    def notes(self) -> Iterator[str]:
        if fields := _listed(self._unsupported_fields):
            yield f"This front does not support {fields} in a request. The ADRs do not ask for it, so those cases skip."
        if options := _listed(self._refused_options):
            yield (
                f"This front refuses a value of {options} that AI Horde takes, so some cases of the guarantees skip. "
                "The clause options-accepted judges that."
            )

    async def _refusal_of(self, extra: Extra, was_refused: bool) -> Observation | None:
        key = json.dumps(extra.request), was_refused
        try:
            return await self._refusals(key, lambda: self._guards.refusal_of(extra.request, was_refused))
        except Inconclusive:
            return None

    def _optional_fields(self, case: Case, step: Step) -> Iterator[tuple[str, OptionalField]]:
        """The step's fields that its clause's suite does not require of a front."""
        suite = self._catalogue.suites.get(self._catalogue.suite_of[case.clause])
        if suite is None or case.is_literal:
            return
        for name, field in suite.optional.items():
            if any(body and body.get(name) for body in (step.body, *step.controls)):
                yield name, field

    def _request(self, addition: Json) -> Json:
        return dict(fill(overlay(self._catalogue.default.request, addition), self._target.value))

    def _other_options(self, case: Case, step: Step) -> Iterator[Extra]:
        """The valid options in the controls of a guarantee's case. Its first case is never skipped for one."""
        clause, offered = self._catalogue.clauses[case.clause], self._catalogue.vocabulary.offered
        is_guarantees_refusal = clause.guarantee and step.aim is Aim.REFUSED
        if not is_guarantees_refusal or case.is_literal or self._rationing.is_first(case):
            return
        for control in step.controls:
            for name, value in horde_of(control).items():
                if name in offered and name not in clause.about and fits(offered[name], value):
                    yield Extra(f"horde.{name}", self._target.base | {"horde": {name: value}}, is_option=True)


def _valid_request_was_refused(step: Step, judged: StepResult) -> bool:
    if judged.holds:
        return False
    valid = [*judged.controls]
    if judged.seen and step.aim is not Aim.REFUSED:
        valid.append(judged.seen)
    return any(each.is_refused_by_front for each in valid)


def _listed(names: set[str]) -> str:
    return " or ".join(f"`{name}`" for name in sorted(names))
