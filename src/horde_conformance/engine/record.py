"""Turns findings into results. All text passes here, so this is where secrets are removed, before any is clipped."""

from weakref import WeakKeyDictionary

from ..cases.expansion import Case
from ..cases.models import Clause
from ..results import CaseResult, Exchange, Sent
from ..settings import ANONYMOUS_KEY, Settings
from ..text import clip, encodable
from .findings import Finding
from .hints import hint
from .redaction import Redactor
from .reply import Reply
from .transport import Transport

LINE = 400
REASON = 800
BODY = 4000
# Others may hold a session.
_KEPT_HEADERS = ("content-type", "location", "retry-after", "server", "via", "x-request-id", "x-should-retry")


class Recorder:
    def __init__(self, settings: Settings, transport: Transport) -> None:
        self.exchanges: list[Exchange] = []
        self._indexes = WeakKeyDictionary[Reply, int]()
        self._transport = transport
        self._seed = settings.seed
        secrets = [settings.key or "", *(header.partition(": ")[2] for header in settings.header)]
        self._redact = Redactor(secret for secret in secrets if secret != ANONYMOUS_KEY)

    def text(self, text: str, length: int = LINE) -> str:
        return clip(encodable(self._redact(text)), length)

    def case(self, case: Case, clause: Clause, finding: Finding) -> CaseResult:
        sent = [Sent(role="step", exchange=self._exchange(reply)) for reply in finding.earlier]
        sent += [Sent(role="request", exchange=self._exchange(finding.reply))] if finding.reply else []
        sent += [Sent(role="control", exchange=self._exchange(reply)) for reply in finding.controls]
        return CaseResult(
            id=case.id,
            clause=encodable(case.clause),
            status=finding.status,
            title=encodable(case.spec.title),
            source=encodable(f"{case.path.name}:{case.line}"),
            reason=self.text(finding.reason, REASON),
            expected=self.text(finding.expected),
            got=self.exchanges[self._exchange(finding.reply)].summary if finding.reply else "",
            hint=encodable(hint(finding, clause)),
            sent=sent,
            examples=finding.examples,
            seed=self._seed if case.spec.generate else None,
            as_yaml=self._redact(finding.as_yaml),
        )

    def withdrawn(self, result: CaseResult, reason: str, control: Reply) -> CaseResult:
        """`result` as inconclusive, with the failed control in place of those that it rested on."""
        sent = [*result.requests, Sent(role="control", exchange=self._exchange(control))]
        changed = {"status": "inconclusive", "reason": self.text(reason, REASON), "hint": "", "as_yaml": ""}
        return result.model_copy(update=changed | {"sent": sent})

    def _exchange(self, reply: Reply) -> int:
        if reply not in self._indexes:
            request, url = reply.request, self._transport.url(reply.request)
            self._indexes[reply] = len(self.exchanges)
            self.exchanges.append(
                Exchange(
                    method=request.method,
                    url=url.removesuffix(request.path) + self.text(request.path, BODY),
                    headers=self._transport.headers(request, masked=True),
                    body=None if request.text is None else encodable(self._redact(request.text)),
                    status=reply.status,
                    response_headers={n: self.text(reply.headers[n]) for n in _KEPT_HEADERS if n in reply.headers},
                    response=self.text(reply.text, BODY),
                    summary=self.text(reply.summary),
                    seconds=round(reply.seconds, 3),
                )
            )
        return self._indexes[reply]
