"""Gives each cause its identity as a `Bug`, from the requests that failed and from those that held."""

import json
import statistics
import textwrap
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from ..bugs import (
    ANY,
    LITERALS,
    Bug,
    FailedRequest,
    FailureMode,
    Parts,
    SentRequest,
    as_passed,
    cases_by_way,
    check_name,
    digest,
    meets,
)
from ..cases.secrets import secrets_in
from ..cases.steps import Aim, Case
from ..contract.bodies import Json
from ..errors import UsageError
from ..judge.failure_modes import failure_mode
from ..judge.result import TrialResult
from ..judge.symptoms import Basis, body_of
from ..results import is_unplanned
from ..search.causes import ANY_OPTION, Cause, Diagnosis, Shrinking
from ..search.parts import parts_of
from ..search.reduction import circumstances_of, undiagnosed
from .plan import Plan


class _Held(NamedTuple):
    """A request for which its case's rule held."""

    case: Case
    parts: Json
    sample: str


class Identities:
    def __init__(self, plan: Plan) -> None:
        self.base_request: Json = {}  # It is known once the front has been discovered.
        self._plan = plan
        self._redact = plan.redact
        self._held: dict[str, list[_Held]] = defaultdict(list)  # By clause.

    def note_if_held(self, case: Case, result: TrialResult) -> None:
        """Remember a request that held. It shows where a bug of its clause ends."""
        step = result.step
        if not (result.holds and step) or step.aim is Aim.ANY:
            return
        if step.raw is not None:
            step = replace(step, body=body_of(step))
        parts = parts_of(step, self.base_request) | circumstances_of(result)
        self._held[case.clause].append(_Held(case, parts, result.sample))

    def failure(self, case: Case, diagnosis: Diagnosis) -> FailedRequest:
        symptom, result = diagnosis.symptom, diagnosis.first_seen
        as_sent = undiagnosed(symptom, result, self.base_request).parts | circumstances_of(result)
        # What else a made-up request happens to have can change the error, so its smallest form says how it fails.
        finding = diagnosis.result.finding if result.sample else result.finding
        checks = [symptom.check, *(check_name(unmet.path, unmet.got) for unmet in finding.unmet)]
        return FailedRequest(
            **dict(self._request(case, as_sent, result.sample, symptom.own_fields)),
            fails=failure_mode(finding),
            checks=tuple(dict.fromkeys(self._redact.server_text(check, 200) for check in checks)),
            smallest=self._as_data(diagnosis.parts, symptom.own_fields),
            needed=tuple(map(self._redact.own_text, diagnosis.when)) if diagnosis.shrinking is Shrinking.DONE else (),
        )

    def bug(self, cause: Cause, failures: list[FailedRequest], cases: dict[str, Case]) -> Bug:
        """Return the identity of a cause. `failures` has one item for each of its diagnoses."""
        lead = cause.lead
        mask = self._redact.own_text
        bug = Bug(
            clause=mask(lead.symptom.clause),
            fails=_commonest_way(failures),
            checks=tuple(sorted({check for failure in failures for check in failure.checks})),
            when=_condition([mask(name) for name in sorted(cause.when)], failures),
            model=mask(self._plan.settings.model or ""),
        )
        bug.example, bug.reproduction = self._reproduction(cause, failures, cases)
        if is_unplanned(bug.example):
            bug.needs = tuple(sorted(self._plan.granted))

        its_clauses = {lead.symptom.clause, *(cases[case_id].clause for case_id in cause.case_ids)}
        held = self._held_despite(bug.when, its_clauses)
        spares_some_requests = any(request.clause == bug.clause for request in held)
        is_whole_condition = len(bug.when) == len(cause.when) and self._was_traced(lead) and not spares_some_requests
        if is_whole_condition:
            bug.also = cases_by_way(each for each in failures if (each.clause, each.fails) != (bug.clause, bug.fails))
        else:
            _confine(bug, failures, held)
        return bug

    def _was_traced(self, lead: Diagnosis) -> bool:
        """Return whether shrinking has shown what the failure needs.

        For a request that should have been refused, shrinking is enough. For any other, the run must also have selected
        every case of the clause, since one that it left out might pass.
        """
        if lead.shrinking is not Shrinking.DONE or lead.details or lead.symptom.basis is Basis.CHECK:
            return False
        clause_is_whole = not any(case.clause == lead.symptom.clause for case in self._plan.left_out)
        return lead.symptom.basis is Basis.REFUSAL or clause_is_whole

    def _held_despite(self, when: Parts, clauses: set[str]) -> list[SentRequest]:
        held = [each for clause in clauses for each in self._held[clause]]
        requests = [self._request(each.case, each.parts, each.sample, own_fields=()) for each in held]
        return [request for request in requests if meets(request.parts, when)]

    def _reproduction(self, cause: Cause, failures: list[FailedRequest], cases: dict[str, Case]) -> tuple[str, str]:
        """Return the id of a case that shows the bug, or else the smallest request as a case of its own."""
        lead = cause.lead
        written = [failure for failure in failures if cases[failure.case].steps and not failure.sample]
        simplest = min(written, key=lambda failure: len(failure.parts), default=failures[0])
        is_smallest_already = bool(written) and len(simplest.parts) <= len(failures[0].smallest)
        # Where only the case says what must happen, a smaller request may fail on a sound front too.
        shrunk = "" if lead.symptom.basis is Basis.CHECK else lead.as_yaml
        as_yaml = textwrap.dedent(self._redact.own_text(shrunk or lead.first_seen.as_yaml))
        if is_smallest_already or not self._stands_alone(as_yaml, cases[lead.case_id]):
            return simplest.case, ""
        return "", as_yaml

    def _stands_alone(self, as_yaml: str, source: Case) -> bool:
        """Return whether a later run can send this case, which lacks the steps, raw text and secrets of its source."""
        is_plain = len(source.steps) <= 1 and not any(step.raw for step in source.steps) and not any(secrets_in(source))
        if not (as_yaml and is_plain):
            return False
        try:
            self._plan.catalogue.case_from(as_yaml)
        except UsageError:
            return False
        return True

    def _request(self, case: Case, parts: Json, sample: str, own_fields: tuple[str, ...]) -> SentRequest:
        mask = self._redact.own_text
        return SentRequest(
            case=case.id, clause=mask(case.clause), parts=self._as_data(parts, own_fields), sample=mask(sample, 400)
        )

    def _as_data(self, parts: Json, own_fields: tuple[str, ...]) -> Parts:
        has_other_option = _count_options(parts) > _count_options(own_fields)  # Shrinking may rename its own.
        data = {ANY_OPTION: ANY} if has_other_option else {}
        for name, value in parts.items():
            if name in ("sender", "headers"):  # Even a digest of a secret could give it away.
                value = self._redact.server_text(repr(value))
            is_literal = value is None or isinstance(value, bool)
            data[self._redact.own_text(name, 200)] = json.dumps(value) if is_literal else digest(value)
        return data


def _commonest_way(failures: list[FailedRequest]) -> FailureMode:
    """Go by the written cases if there are any, since made-up requests change with the seed."""
    written = [failure for failure in failures if not failure.sample]
    return statistics.mode(sorted(failure.fails for failure in written or failures))


def _confine(bug: Bug, failures: list[FailedRequest], held: list[SentRequest]) -> None:
    """Limit a bug whose condition is not wholly known to what it was seen to fail."""
    bug.cases = cases_by_way(failures)
    bug.passed = as_passed({request.fingerprint(bug.when) for request in held if request.sample}, failures, bug.when)
    needed = {name for failure in failures for name in failure.needed}
    bug.beside = tuple(sorted(needed - bug.when.keys()))


def _count_options(names: Iterable[str]) -> int:
    return sum(name.startswith("horde.") for name in names)


def _condition(names: list[str], failures: list[FailedRequest]) -> Parts:
    """Return those of the parts that every failing request has, before and after shrinking."""
    requests = [parts for failure in failures for parts in (failure.parts, failure.smallest)]
    condition = {}
    for name in names:
        for value in (*LITERALS, ANY):
            if all(meets(parts, {name: value}) for parts in requests):
                condition[name] = value
                break
    return condition
