"""Gives each cause its identity as a `Bug`, from the requests that failed and from those that held."""

import json
import statistics
import textwrap
from collections.abc import Iterable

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
from ..cases.steps import Case
from ..contract.bodies import Json
from ..errors import UsageError
from ..judge.failure_modes import failure_mode
from ..judge.symptoms import Basis
from ..results import is_unplanned
from ..search.causes import ANY_OPTION, Cause, Diagnosis, Shrinking
from ..search.circumstances import circumstances_of
from ..search.http_parts import is_http_part
from ..search.reduction import undiagnosed
from ..search.source import CaseFinding, Held
from ..support.redaction import Redactor
from .plan import Plan

_MAX_SAMPLE = 400  # Characters.


class Identities:
    def __init__(self, plan: Plan, base_request: Json, findings: list[CaseFinding]) -> None:
        self._plan = plan
        self._redact = plan.redact
        self._base_request = base_request
        self._findings = findings

    def failure(self, case: Case, diagnosis: Diagnosis) -> FailedRequest:
        return failed_request(case, diagnosis, self._base_request, self._redact)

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
        findings = [finding for finding in self._findings if finding.case.clause in clauses]
        requests = [self._held_request(finding.case, held) for finding in findings for held in finding.held]
        return [request for request in requests if meets(request.parts, when)]

    def _reproduction(self, cause: Cause, failures: list[FailedRequest], cases: dict[str, Case]) -> tuple[str, str]:
        """Return the id of a case that shows the bug, or else the smallest request as a case of its own."""
        lead = cause.lead
        written = [failure for failure in failures if cases[failure.case].steps and not failure.sample]
        simplest = min(written, key=lambda failure: len(failure.parts), default=failures[0])
        is_smallest_already = bool(written) and len(simplest.parts) <= len(failures[0].smallest)
        # Where only the case says what must happen, a smaller request may fail on a sound front too.
        is_shrunk = lead.shrinking is Shrinking.DONE and lead.symptom.basis is not Basis.CHECK
        shrunk = lead.as_yaml if is_shrunk else ""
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

    def _held_request(self, case: Case, held: Held) -> SentRequest:
        parts = _as_data(held.parts, (), self._redact)
        mask = self._redact.own_text
        return SentRequest(case=case.id, clause=mask(case.clause), parts=parts, sample=mask(held.sample, _MAX_SAMPLE))


def failed_request(case: Case, diagnosis: Diagnosis, base_request: Json, redact: Redactor) -> FailedRequest:
    symptom, result = diagnosis.symptom, diagnosis.first_seen
    as_sent = undiagnosed(symptom, result, base_request).parts | circumstances_of(result)
    # What else a made-up request happens to have can change the error, so its smallest form says how it fails.
    finding = diagnosis.result.finding if result.sample else result.finding
    checks = [symptom.check, *(check_name(unmet.path, unmet.got) for unmet in finding.unmet)]
    was_left_as_sent = diagnosis.shrinking in (Shrinking.NOT_DONE, Shrinking.UNSTEADY)
    return FailedRequest(
        case=case.id,
        clause=redact.own_text(case.clause),
        parts=_as_data(as_sent, symptom.own_fields, redact),
        sample=redact.own_text(result.sample, _MAX_SAMPLE),
        fails=failure_mode(finding),
        checks=tuple(dict.fromkeys(redact.server_text(check, 200) for check in checks)),
        smallest=_as_data(as_sent if was_left_as_sent else diagnosis.parts, symptom.own_fields, redact),
        needed=tuple(map(redact.own_text, diagnosis.when)) if diagnosis.shrinking is Shrinking.DONE else (),
    )


def _as_data(parts: Json, own_fields: tuple[str, ...], redact: Redactor) -> Parts:
    has_other_option = _count_options(parts) > _count_options(own_fields)  # Shrinking may rename its own.
    data = {ANY_OPTION: ANY} if has_other_option else {}
    for name, value in parts.items():
        if is_http_part(name) and not isinstance(value, bool):  # Even a digest of a secret could give it away.
            value = redact.server_text(repr(value))
        is_literal = value is None or isinstance(value, bool)
        data[redact.own_text(name, 200)] = json.dumps(value) if is_literal else digest(value)
    return data


def _commonest_way(failures: list[FailedRequest]) -> FailureMode:
    """Go by the written cases if there are any, since made-up requests change with the seed."""
    written = [failure for failure in failures if not failure.sample]
    return statistics.mode(sorted(failure.fails for failure in written or failures))


def _confine(bug: Bug, failures: list[FailedRequest], held: list[SentRequest]) -> None:
    """Limit a bug whose condition is not wholly known to what it was seen to fail."""
    bug.cases = cases_by_way(failures)
    always_needed = set.intersection(*(set(failure.needed) for failure in failures))
    could_have_failed = [request for request in held if request.sample and always_needed <= request.parts.keys()]
    bug.passed = as_passed({request.fingerprint(bug.when) for request in could_have_failed}, failures, bug.when)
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
