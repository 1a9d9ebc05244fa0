"""Holds a document against checks, and puts both into words."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..cases.models import Checks
from ..cases.operators import OPERATORS
from ..cases.paths import MISSING, value_at, values_at
from ..cases.steps import Expected
from ..cases.values import Field

_OUTCOMES = {
    "refused": "refused (a 4xx)",
    "accepted": "accepted",
    "served": "served",
    "unserved": "served by no worker",
    "any": "any answer",
}


class Mismatch(NamedTuple):
    path: str
    wanted: str
    got: str

    def __str__(self) -> str:
        return f"{self.path}: expected {self.wanted}, got {self.got}"


def show(value: object) -> str:
    return "nothing" if value is MISSING else json.dumps(value, ensure_ascii=False, default=_show_field)


def _show_field(value: object) -> str:
    return f"<{value.path}>" if isinstance(value, Field) else "<nothing>"


def mismatches(checks: Checks, document: Any) -> Iterator[Mismatch]:
    """For each check that is not met, the first value that does not meet it."""
    for path, check in checks.items():
        unmet = (
            Mismatch(path, OPERATORS[name].words.format(show(operand)), _shown(value, name))
            for name, operand in ((name, _resolved(written, document)) for name, written in check.items())
            for value in values_at(document, path)
            if not OPERATORS[name].test(value, operand)
        )
        if first := next(unmet, None):
            yield first


def meets(checks: Checks, document: Any) -> bool:
    return next(mismatches(checks, document), None) is None


def _shown(value: Any, operator: str) -> str:
    return f"length {len(value)}" if operator == "length" and isinstance(value, str | list | dict) else show(value)


def _resolved(operand: Any, document: Any) -> Any:
    if isinstance(operand, Field):
        return value_at(document, operand.path)
    if isinstance(operand, dict):
        return {key: _resolved(item, document) for key, item in operand.items()}
    return [_resolved(item, document) for item in operand] if isinstance(operand, list) else operand


def in_words(checks: Checks) -> list[str]:
    return [
        f"{path}: {OPERATORS[name].words.format(show(x))}"
        for path, check in checks.items()
        for name, x in check.items()
    ]


def describe(expected: Expected) -> str:
    return ", ".join([*filter(None, [_OUTCOMES.get(expected.outcome or "")]), *in_words(expected.checks)])
