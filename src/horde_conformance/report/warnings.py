"""A run's warnings, each said once."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from ..results import CaseResult, Results

_EXPECTED_SHOWN = 4


@dataclass
class Way:
    """One way in which answers differ from upstream's, or any other warning, with the cases that show it."""

    part: str  # Empty for a warning that is not about one part of the answer.
    got: str
    expected: list[str] = field(default_factory=list)  # Upstream's values, which may vary by case.
    cases: list[CaseResult] = field(default_factory=list)

    @property
    def text(self) -> str:
        if not self.expected:
            return f"{self.part}: {self.got}" if self.part else self.got
        expected = self.expected[:_EXPECTED_SHOWN]
        if len(self.expected) > _EXPECTED_SHOWN:
            expected.append("the like")
        return f"{self.part}: expected {' or '.join(expected)}, got {self.got}"


def ways(results: Results) -> list[Way]:
    """The commonest first. Under --strict there are none, since each warning is reported as a failure."""
    found: dict[tuple[str, str], Way] = {}
    for case in results.cases:
        if case.status != "warn" or results.fails(case):
            continue
        for part, expected, got in _differences(case):
            way = found.setdefault((part, got), Way(part, got))
            way.cases.append(case)
            if expected and expected not in way.expected:
                way.expected.append(expected)
    return sorted(found.values(), key=lambda way: -len(way.cases))


def _differences(case: CaseResult) -> Iterator[tuple[str, str, str]]:
    yield from ((each.part, each.expected, each.got) for each in case.differences)
    if not case.differences:
        yield "", "", case.reason
