"""A run's warnings, each said once."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ..results import CaseResult
from ..support.text import some

_MAX_VALUES = 3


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
        if len(self.upstream) == 1:
            return f"{self.behaviour}, expected {self.upstream[0]}"
        return f"{self.behaviour}; upstream's depends on the case: {some(self.upstream, _MAX_VALUES)}"

    @property
    def is_difference(self) -> bool:
        """Whether it only compares an answer with upstream's."""
        return bool(self.cases[0].differences)

    @property
    def remedy(self) -> str:
        """YAML that ends the warning, as for an undeclared option. A generated case's YAML would only repeat it."""
        first = self.cases[0]
        return first.as_yaml if first.seed is None else ""


def groups(cases: Iterable[CaseResult], strict: bool) -> list[WarningGroup]:
    """Return the warnings in groups. Under --strict there are none: each is a failure.

    Those with a remedy come first, and then the commonest.
    """
    by_behaviour: dict[str, WarningGroup] = {}
    for case in cases:
        if case.status != "warn" or strict:
            continue
        for behaviour, upstream in _differences(case):
            group = by_behaviour.setdefault(behaviour, WarningGroup(behaviour))
            group.cases.append(case)
            if upstream and upstream not in group.upstream:
                group.upstream.append(upstream)
    return sorted(by_behaviour.values(), key=lambda group: (not group.remedy, -len(group.cases)))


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
