"""Runs checks on a document, and describes checks and mismatches in words."""

import json
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..cases.limits import CaseError
from ..cases.models import Checks
from ..cases.operators import OPERATORS
from ..cases.patterns import check_search_time
from ..cases.steps import Expected
from ..cases.values import ObservedField
from ..contract.bodies import Json
from ..contract.paths import MISSING, key_asked_of_list, value_at, values_at

_OUTCOMES = {
    "refused": "refused as invalid, with a 4xx",
    "accepted": "accepted",
    "served": "served",
    "unserved": "served by no worker",
    "any": "any answer",
}


class Mismatch(NamedTuple):
    """A check that is not met, in words."""

    path: str
    wanted: str
    got: str

    def __str__(self) -> str:
        return f"{self.path}: expected {self.wanted}, got {self.got}"


def mismatches(checks: Checks, document: Any) -> list[Mismatch]:
    """Return one mismatch for each check that `document` does not meet.

    Raises CaseError for a check that is met only because its path lacks an index, or that takes too long.
    """
    return list(_find_mismatches(checks, document))


def meets(checks: Checks, document: Any) -> bool:
    first_mismatch = next(_find_mismatches(checks, document), None)
    return first_mismatch is None


def in_words(checks: Checks) -> list[str]:
    words = []
    for path, check in checks.items():
        for operator, operand in check.items():
            words.append(f"{path}: {OPERATORS[operator].words.format(show(operand))}")
    return words


def describe(expected: Expected) -> str:
    """Return an expectation in one line."""
    outcome = [_OUTCOMES[expected.outcome]] if expected.outcome else []
    return ", ".join(outcome + in_words(expected.checks))


def worker_in_words(worker: Json) -> str:
    """One of our own workers goes by its role, and a volunteer by its id."""
    return f"the {worker['role']} worker" if worker.get("role") else f"worker {worker['id']}"


def show(value: object) -> str:
    """Return a value as JSON, with `<path>` for a reference to another field."""
    if value is MISSING:
        return "nothing"
    return json.dumps(value, ensure_ascii=False, default=_show_field)


def _show_field(value: object) -> str:
    return f"<{value.path}>" if isinstance(value, ObservedField) else "<nothing>"


def _find_mismatches(checks: Checks, document: Any) -> Iterator[Mismatch]:
    for path, check in checks.items():
        if mismatch := _first_mismatch(path, check, document):
            yield mismatch
        elif key := key_asked_of_list(document, path):
            raise CaseError(f"{path}: {key!r} is looked up in a list, which has no keys; put an index or * before it")


def _first_mismatch(path: str, check: Json, document: Any) -> Mismatch | None:
    """Hold each of the check's operators against each value at `path`; a path with `*` has several."""
    for name, written_operand in check.items():
        operator = OPERATORS[name]
        operand = _resolve_fields(written_operand, document)
        started = time.thread_time()
        for value in values_at(document, path):
            if not operator.test(value, operand):
                return Mismatch(path, operator.words.format(show(operand)), _show_actual(value, name, path))
            if name == "matches":
                check_search_time(operand, time.thread_time() - started)
    return None


def _show_actual(value: Any, operator: str, path: str) -> str:
    if operator == "length" and isinstance(value, str | list | dict):
        return f"length {len(value)}"
    if path.endswith("set-cookie") and isinstance(value, str):
        return "a cookie"  # It may hold a session.
    return show(value)


def _resolve_fields(operand: Any, document: Any) -> Any:
    """Replace each `{$at: path}` in `operand` with the value that the document has there."""
    if isinstance(operand, ObservedField):
        return value_at(document, operand.path)
    if isinstance(operand, dict):
        return {key: _resolve_fields(item, document) for key, item in operand.items()}
    if isinstance(operand, list):
        return [_resolve_fields(item, document) for item in operand]
    return operand
