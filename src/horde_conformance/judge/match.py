"""Holds a document against checks, and puts both into words."""

import json
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..cases.limits import CaseError
from ..cases.models import Checks
from ..cases.operators import OPERATORS
from ..cases.overlay import Json
from ..cases.paths import MISSING, key_asked_of_list, value_at, values_at
from ..cases.patterns import check_search_time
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
    """For each check that is not met, the first value that does not meet it.

    Raises CaseError for a check that is met only because its path lacks an index, or that takes too long.
    """
    for path, check in checks.items():
        if mismatch := _first_mismatch(path, check, document):
            yield mismatch
        elif key := key_asked_of_list(document, path):
            raise CaseError(f"{path}: {key!r} is looked up in a list, which has no keys; put an index or * before it")


def _first_mismatch(path: str, check: Json, document: Any) -> Mismatch | None:
    for name, written in check.items():
        operator, operand, started = OPERATORS[name], _resolved(written, document), time.thread_time()
        for value in values_at(document, path):
            if not operator.test(value, operand):
                return Mismatch(path, operator.words.format(show(operand)), _shown(value, name, path))
            if name == "matches":
                check_search_time(operand, time.thread_time() - started)
    return None


def meets(checks: Checks, document: Any) -> bool:
    return next(mismatches(checks, document), None) is None


def _shown(value: Any, operator: str, path: str) -> str:
    if operator == "length" and isinstance(value, str | list | dict):
        return f"length {len(value)}"
    if path.endswith("set-cookie") and isinstance(value, str):
        return "a cookie"  # It may hold a session.
    return show(value)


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
