"""Turns findings into results. All text passes here, so this is where secrets are removed."""

import json
from weakref import WeakKeyDictionary

from ..cases.models import Clause
from ..cases.overlay import differing_keys
from ..cases.steps import Case
from ..judge.hints import hint
from ..judge.result import StepResult
from ..observation import Observation, Transcript
from ..redaction import Redactor
from ..results import CaseResult, Difference, Exchange, Sent

LINE = 400
REASON = 800
BODY = 4000
HUGE = 2**20
# Others may hold a session.
_KEPT_HEADERS = ("content-type", "location", "retry-after", "server", "via", "x-request-id", "x-should-retry")


class Recorder:
    def __init__(self, redact: Redactor, seed: int) -> None:
        self.exchanges: list[Exchange] = []
        self._indexes = WeakKeyDictionary[Transcript, int]()
        self._redact = redact
        self._seed = seed

    def text(self, text: str, length: int = LINE) -> str:
        """Text that a server may have had a part in."""
        return self._redact.server_text(text, length) if text else ""

    def own_text(self, text: str, length: int = LINE) -> str:
        """Text that we or the user wrote."""
        return self._redact.own_text(text, length)

    def case(self, case: Case, clause: Clause, judged: StepResult) -> CaseResult:
        finding, seen = judged.finding, judged.seen
        sent = [Sent(role="step", exchange=self.exchange(each.transcript)) for each in judged.earlier]
        if seen:
            sent += [Sent(role="try", exchange=self.exchange(each)) for each in seen.earlier]
            sent.append(Sent(role="request", exchange=self.exchange(seen.transcript, finding.status != "pass")))
        sent += [
            Sent(role="control", exchange=self.exchange(each.transcript))
            for each in judged.controls
            if each is not seen
        ]
        differs, guard = list[str](), list[str]()
        if finding.status != "pass" and seen and judged.step and (body := judged.step.body):
            differs = min((differing_keys(body, control) for control in judged.step.controls), key=len)
            guard = differing_keys(seen.document["request"] or {}, body)
        return CaseResult(
            id=case.id,
            clause=self._redact.own_text(case.clause),
            status=finding.status,
            title=self._redact.own_text(case.title),
            source=self._redact.own_text(f"{case.path.name}:{case.line}" if case.line else ""),
            reason=self.text(finding.reason, REASON),
            expected=self.text(finding.expected),
            actual=self.text(finding.actual),
            got=self.exchanges[self.exchange(seen.transcript)].summary if seen else "",
            hint=self.text(judged.hint or (hint(finding, seen, clause) if seen else ""), REASON),
            differences=tuple(map(self._difference, finding.differences)),
            sent=sent,
            differs=tuple(map(self.own_text, differs)),
            guard=tuple(map(self.own_text, guard)),
            examples=judged.examples,
            seed=self._seed if case.generator else None,
            as_yaml=self._redact.own_text(judged.as_yaml) if case.generator else self.text(judged.as_yaml, HUGE),
        )

    def _difference(self, found: Difference) -> Difference:
        return Difference(part=self.own_text(found.part), expected=self.text(found.expected), got=self.text(found.got))

    def withdrawn(self, result: CaseResult, reason: str, control: Observation) -> CaseResult:
        """`result` as inconclusive, with the failed control in place of those that it rested on."""
        sent = [*result.requests, Sent(role="control", exchange=self.exchange(control.transcript))]
        changed = {
            "status": "inconclusive",
            "reason": self.text(reason, REASON),
            "actual": "",
            "hint": "",
            "differences": (),
            "as_yaml": "",
        }
        return result.model_copy(update=changed | {"sent": sent})

    def exchange(self, seen: Transcript, whole: bool = True) -> int:
        """A request that nobody needs to send again is not kept `whole` if it is huge."""
        if seen not in self._indexes:
            self._indexes[seen] = len(self.exchanges)
            headers = seen.response_headers
            kept = [name for name in headers if name in _KEPT_HEADERS or name.startswith(("access-control-", "cache-"))]
            self.exchanges.append(
                Exchange(
                    method=seen.method,
                    url=self._redact.in_path(seen.url),
                    headers={name: self._header(value, seen.variables) for name, value in seen.headers.items()},
                    variables=seen.variables,
                    body=seen.body and self.own_text(seen.body, len(seen.body) if whole else HUGE),
                    status=seen.status,
                    response_headers={self.text(name): self.text(headers[name]) for name in kept},
                    response=self.text(seen.response, BODY),
                    summary=self.text(seen.summary),
                    seconds=round(seen.seconds, 3),
                    pad_to=seen.pad_to,
                    workers=tuple(map(self.text, seen.workers)),
                    job=self.text(json.dumps(dict(sorted(seen.job.items(), key=_messages_last))), BODY)
                    if seen.job
                    else "",
                )
            )
        return self._indexes[seen]

    def _header(self, shown: str, variables: tuple[str, ...]) -> str:
        is_variable = shown.rpartition("$")[2] in variables
        return shown if is_variable else self._redact.own_text(shown)


def _messages_last(item: tuple[str, object]) -> bool:
    return item[0] == "messages"
