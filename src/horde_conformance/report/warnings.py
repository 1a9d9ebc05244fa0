"""A run's warnings, each said once."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ..results import CaseResult


@dataclass
class WarningGroup:
    """One way in which answers differ from upstream's, or any other warning, with the cases that show it."""

    behaviour: str  # What this front did.
    upstream: list[str] = field(default_factory=list)  # What upstream does instead, which may vary by case.
    cases: list[CaseResult] = field(default_factory=list)

    @property
    def text(self) -> str:
        if not self.upstream:
            return self.behaviour
        example = self.upstream[0] if len(self.upstream) == 1 else f"{self.upstream[0]} and the like"
        return f"{self.behaviour}, expected {example}"


def groups(cases: Iterable[CaseResult], strict: bool) -> list[WarningGroup]:
    """Return the warnings in groups, the commonest first. Under --strict there are none: each is a failure."""
    by_behaviour: dict[str, WarningGroup] = {}
    for case in cases:
        if case.status != "warn" or strict:
            continue
        for behaviour, upstream in _differences(case):
            group = by_behaviour.setdefault(behaviour, WarningGroup(behaviour))
            group.cases.append(case)
            if upstream and upstream not in group.upstream:
                group.upstream.append(upstream)
    return sorted(by_behaviour.values(), key=lambda group: -len(group.cases))


def _differences(case: CaseResult) -> Iterator[tuple[str, str]]:
    """Yield pairs of what the front did and what upstream does instead. The second may be empty."""
    if not case.differences:
        yield case.reason, ""
    for difference in case.differences:
        # An outcome such as "accepted" says little without the request, which the case's title describes.
        if difference.part == "outcome" and case.title:
            yield f"{difference.got} here. {case.title}", ""
        elif difference.expected:
            yield f"{difference.part}: got {difference.got}", difference.expected
        else:
            yield f"{difference.part}: {difference.got}", ""
