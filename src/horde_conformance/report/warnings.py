"""A run's warnings, each said once."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from ..results import CaseResult, Results


@dataclass
class WarningGroup:
    """One way in which answers differ from upstream's, or any other warning, with the cases that show it."""

    what: str  # What this front did.
    upstream: list[str] = field(default_factory=list)  # What upstream does instead, which may vary by case.
    cases: list[CaseResult] = field(default_factory=list)

    @property
    def text(self) -> str:
        if not self.upstream:
            return self.what
        example = self.upstream[0] if len(self.upstream) == 1 else f"{self.upstream[0]} and the like"
        return f"{self.what}, expected {example}"


def groups(results: Results) -> list[WarningGroup]:
    """The commonest first. Under --strict there are none, since each warning is reported as a failure."""
    found: dict[str, WarningGroup] = {}
    for case in results.cases:
        if case.status != "warn" or results.fails(case):
            continue
        for what, upstream in _differences(case):
            group = found.setdefault(what, WarningGroup(what))
            group.cases.append(case)
            if upstream and upstream not in group.upstream:
                group.upstream.append(upstream)
    return sorted(found.values(), key=lambda group: -len(group.cases))


def _differences(case: CaseResult) -> Iterator[tuple[str, str]]:
    """What the front did, and what upstream does instead."""
    if not case.differences:
        yield case.reason, ""
    for each in case.differences:
        if each.part == "outcome" and case.title:  # Only the title says what was sent.
            yield f"{each.got} here. {case.title}", ""
        elif each.expected:
            yield f"{each.part}: got {each.got}", each.expected
        else:
            yield f"{each.part}: {each.got}", ""
