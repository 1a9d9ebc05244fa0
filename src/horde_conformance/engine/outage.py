"""Notices a route that goes bad after its controls were accepted, and names the cases that this voids."""

from collections import defaultdict
from typing import NamedTuple, Self

from ..cases.expansion import Case
from ..cases.models import Route
from .context import Context
from .findings import Abort, Finding
from .judge import THROUGH
from .once import Once
from .reply import Kind, Reply


class Answer(NamedTuple):
    """What a blanket error has in common, whatever the request."""

    route: Route
    kind: Kind
    status: int | None
    code: str | None

    @classmethod
    def of(cls, reply: Reply) -> Self:
        return cls(reply.request.route, reply.kind, reply.status, reply.code)


class Outage(Abort):
    """A valid request now draws an error, so that error showed nothing about the `cases` that drew it."""

    def __init__(self, control: Reply, cases: list[str]) -> None:
        where = "the front" if control.request.route == "front" else "the native route"
        super().__init__(f"{where} stopped accepting a plain, valid request in mid-run ({control.summary})")
        self.control = control
        self.cases = cases


class OutageWatch:
    """Repeats the base control for each new kind of unexpected error, and after the last case."""

    def __init__(self) -> None:
        self._drew: dict[Answer, list[str]] = defaultdict(list)
        self._rechecks = Once[None]()

    async def vouch(self, context: Context, case: Case, finding: Finding) -> None:
        if finding.status in ("skip", "inconclusive") or finding.reason == THROUGH:
            return
        for reply in (*finding.earlier, finding.reply):
            if reply and reply.kind not in (Kind.SERVED, Kind.SILENT):
                self._drew[Answer.of(reply)].append(case.id)
        if finding.status != "pass" and finding.reply and (answer := Answer.of(finding.reply)) in self._drew:
            await self._rechecks(answer, lambda: self._recheck(context, answer.route))

    async def close(self, context: Context) -> None:
        for route in sorted({answer.route for answer in self._drew}):
            await self._recheck(context, route)

    async def _recheck(self, context: Context, route: Route) -> None:
        if control := await context.validation[route].calibration.relapse():
            raise Outage(control, self._drew[Answer.of(control)])
