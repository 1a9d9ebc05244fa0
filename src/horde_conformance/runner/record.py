"""Turns findings into the records of `results.json`. All text passes through here, and has its secrets masked."""

import copy
import json
from weakref import WeakKeyDictionary

from ..cases.models import Clause
from ..cases.reach import is_decisive, paths_of
from ..cases.steps import Case, Step
from ..contract.bodies import Json, differing_keys
from ..judge.answer import Answer, Transcript
from ..judge.failure_modes import failure_mode
from ..judge.hints import hint, hint_for_own_case
from ..judge.result import TrialResult
from ..results import CaseResult, Difference, Exchange, Sent, fails
from ..search.causes import Diagnosis
from ..search.planning import uses_seed
from ..search.source import CaseFinding
from .again import command_for
from .plan import Plan

# Characters that are kept.
MAX_LINE = 400
MAX_REASON = 800
MAX_RESPONSE = 4000
MAX_DOCUMENT = 2**20

# Any other response header may hold a session.
_KEPT_HEADERS = ("content-type", "location", "retry-after", "server", "via", "x-request-id", "x-should-retry")
_KEPT_HEADER_PREFIXES = ("access-control-", "cache-")


class Recorder:
    """Each exchange is stored once, however many cases rest on it. A case refers to it by its index."""

    def __init__(self, plan: Plan) -> None:
        self.exchanges: list[Exchange] = []
        self.model: str | None = None  # The tested one, once the front has been discovered.
        self._indexes = WeakKeyDictionary[Transcript, int]()
        self._plan = plan
        self._redact = plan.redact
        self._seed = plan.settings.seed
        self._catalogue = plan.catalogue

    def text(self, text: str, length: int = MAX_LINE) -> str:
        """Mask and shorten text that a server may have had a part in."""
        return self._redact.server_text(text, length) if text else ""

    def own_text(self, text: str, length: int = MAX_LINE) -> str:
        """Mask and shorten text that we or the user wrote."""
        return self._redact.own_text(text, length)

    def copy(self) -> "Recorder":
        """Return a recorder that goes on from here, and leaves this one as it is."""
        other = copy.copy(self)
        other.exchanges = list(self.exchanges)
        other._indexes = self._indexes.copy()
        return other

    def case(self, finding: CaseFinding) -> CaseResult:
        case, diagnoses = finding.case, finding.own_diagnoses
        record = self.result(case, self._catalogue.clauses[case.clause], finding.result, next(iter(diagnoses), None))
        record.seconds = round(finding.seconds, 3)
        record.examples = finding.examples
        record.explored = finding.explored
        record.unfinished = self.text(finding.unfinished, MAX_REASON)
        if record.status in ("fail", "warn"):
            shown = [diagnosis.first_seen.finding for diagnosis in diagnoses] or [finding.result.finding]
            record.fails_as = tuple(sorted(set(map(failure_mode, shown))))
        return record

    def result(self, case: Case, clause: Clause, result: TrialResult, diagnosis: Diagnosis | None) -> CaseResult:
        """Return the record of `result`. A failure's `diagnosis` decides its hint."""
        finding, answer = result.finding, result.answer
        sent = self._record_requests(result)
        record = CaseResult(
            id=case.id,
            clause=self._redact.own_text(case.clause),
            status=finding.status,
            title=self._redact.own_text(case.title),
            source=self._redact.own_text(f"{case.path.name}:{case.line}" if case.line else ""),
            suite=self.own_text(self._catalogue.suite_names.get(case.path, "")),
            decisive=is_decisive(case, clause),
            paths=paths_of(case),
            reason=self.text(finding.reason, MAX_REASON),
            expected=self.text(finding.expected),
            got=self.exchanges[self.exchange(answer.transcript)].summary if answer else "",
            sent=sent,
            headers=tuple(self.own_text(name) for name in _headers_of_case(result)),
            seed=self._seed if uses_seed(case) else None,
        )
        if finding.status != "pass":
            self._explain(record, case, clause, result, diagnosis)
        return record

    def command(self, case: Case, diagnosis: Diagnosis | None) -> str:
        return self.own_text(command_for(case, diagnosis, self._plan, self.model), MAX_DOCUMENT)

    def withdrawn(self, result: CaseResult, reason: str, control: Answer | None) -> CaseResult:
        """Return `result` as inconclusive, with the failed `control` in place of those that it rested on."""
        sent = list(result.requests)
        if control:
            sent.append(Sent(role="control", exchange=self.exchange(control.transcript)))
        changes = {
            "status": "inconclusive",
            "reason": self.text(reason, MAX_REASON),
            "fails_as": (),
            "actual": "",
            "hint": "",
            "differences": (),
            "as_yaml": "",
            "command": "",
            "sent": sent,
        }
        return result.model_copy(update=changes)

    def exchange(self, transcript: Transcript, keep_huge_body: bool = True) -> int:
        """Store the exchange unless it is stored already, and return its index."""
        if transcript not in self._indexes:
            self._indexes[transcript] = len(self.exchanges)
            self.exchanges.append(self._masked_exchange(transcript, keep_huge_body))
        return self._indexes[transcript]

    def _explain(
        self, record: CaseResult, case: Case, clause: Clause, result: TrialResult, diagnosis: Diagnosis | None
    ) -> None:
        """Add to `record` why its case did not pass, and how to see that again."""
        finding = result.finding
        record.needs = finding.needs
        record.applies = finding.applies
        record.actual = self.text(finding.actual)
        record.hint = self.text(result.hint or _usual_hint(case, clause, result, diagnosis), MAX_REASON)
        record.differences = tuple(self._difference(difference) for difference in finding.differences)
        record.as_yaml = self._as_yaml(case, result, diagnosis)

        differs, guard = _keys_that_differ(result)
        record.differs = tuple(self.own_text(key) for key in differs)
        record.guard = tuple(self.own_text(key) for key in guard)
        if differs and result.step:
            record.control = self.own_text(json.dumps(_nearest_control(result.step)), MAX_RESPONSE)
        if fails(finding.status, self._plan.settings.strict):
            record.command = self.command(case, diagnosis)

    def _as_yaml(self, case: Case, result: TrialResult, diagnosis: Diagnosis | None) -> str:
        if diagnosis and diagnosis.as_yaml and diagnosis.result.answer is result.answer:
            return self._redact.own_text(diagnosis.as_yaml)
        if case.steps:
            return self._redact.own_text(result.as_yaml)
        return self.text(result.as_yaml, MAX_DOCUMENT)  # It comes from the front's OpenAPI document.

    def _record_requests(self, result: TrialResult) -> list[Sent]:
        sent = [Sent(role="step", exchange=self.exchange(step.transcript)) for step in result.earlier_steps]
        if answer := result.answer:
            sent += [Sent(role="try", exchange=self.exchange(failed.transcript)) for failed in answer.failed_tries]
            may_be_sent_again = result.finding.status != "pass"  # By the user, from the report's curl line.
            index = self.exchange(answer.transcript, may_be_sent_again)
            sent.append(Sent(role="request", exchange=index, halted_by_guard=answer.halted_by_guard))
        for control in result.controls:
            if control is not answer:
                index = self.exchange(control.transcript)
                sent.append(Sent(role="control", exchange=index, halted_by_guard=control.halted_by_guard))
        return sent

    def _masked_exchange(self, transcript: Transcript, keep_huge_body: bool) -> Exchange:
        body = transcript.body
        if body:
            body = self.own_text(body, len(body) if keep_huge_body else MAX_DOCUMENT)
        response_headers = {
            self.text(name): self.text(value)
            for name, value in transcript.response_headers.items()
            if name in _KEPT_HEADERS or name.startswith(_KEPT_HEADER_PREFIXES)
        }
        return Exchange(
            method=transcript.method,
            url=self._redact.in_path(transcript.url),
            headers={name: self._header(value, transcript.variables) for name, value in transcript.headers.items()},
            variables=transcript.variables,
            body=body,
            status=transcript.status,
            response_headers=response_headers,
            response=self.text(transcript.response, MAX_RESPONSE),
            summary=self.text(transcript.summary),
            seconds=round(transcript.seconds, 3),
            pad_to=transcript.framing.pad_to,
            gzip=transcript.framing.gzip,
            workers=tuple(self.text(sentence) for sentence in transcript.workers),
            job=self.text(_job_text(transcript.job), MAX_RESPONSE) if transcript.job else "",
        )

    def _header(self, shown: str, variables: tuple[str, ...]) -> str:
        is_variable = shown.rpartition("$")[2] in variables
        return shown if is_variable else self._redact.own_text(shown)

    def _difference(self, found: Difference) -> Difference:
        return Difference(part=self.own_text(found.part), expected=self.text(found.expected), got=self.text(found.got))


def _usual_hint(case: Case, clause: Clause, result: TrialResult, diagnosis: Diagnosis | None) -> str:
    if result.answer is None:
        return ""
    is_unconditional = diagnosis is not None and diagnosis.is_unconditional
    about_front = hint(result, clause, is_unconditional=is_unconditional)
    about_case = hint_for_own_case(result.finding, result.answer) if case.is_literal else ""
    return f"{about_front} {about_case}".strip()


def _keys_that_differ(result: TrialResult) -> tuple[list[str], list[str]]:
    """Return the keys in which a request differs from its nearest control, and those that a job guard added."""
    step, answer = result.step, result.answer
    if not (step and step.body and answer):
        return [], []
    if step.delivery.together:  # The answer may be to any of the requests, and not to `step.body`.
        return [], []
    return differing_keys(step.body, _nearest_control(step)), differing_keys(answer.request or {}, step.body)


def _nearest_control(step: Step) -> Json:
    return min(step.controls, key=lambda control: len(differing_keys(step.body or {}, control)))


def _headers_of_case(result: TrialResult) -> list[str]:
    """Return the names of the request headers that the step sets or leaves out."""
    if result.step is None:
        return []
    delivery = result.step.delivery
    names = list(delivery.headers)
    if delivery.key is not None:
        key_header, _ = result.step.endpoint.key_header
        names.append(key_header)
    return names


def _job_text(payload: Json) -> str:
    """Return the payload as JSON with its messages last, so that shortening it keeps the other fields."""
    fields = sorted(payload.items(), key=lambda field: field[0] == "messages")
    return json.dumps(dict(fields))
