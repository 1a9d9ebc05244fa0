"""Holds replies and values against what a case states."""

import json
from collections.abc import Iterator
from typing import Any

from ..cases.models import Check, Checks, Expectation
from .codes import front_name
from .reply import Reply

MISSING = object()

_TYPES = {bool: "boolean", int: "number", float: "number", str: "string", list: "array", dict: "object"}
_OUTCOMES = {
    "refused": "a refusal (4xx)",
    "accepted": "acceptance",
    "served": "a served request",
    "unserved": "no worker serves it",
    "any": "any answer but a crash",
}


def show(value: object) -> str:
    return "nothing" if value is MISSING else json.dumps(value, ensure_ascii=False)


def values_at(document: Any, path: str) -> list[Any]:
    """What stands at a dotted path; `*` is every item of a list."""
    values = [document]
    for part in path.split("."):
        values = [child for value in values for child in _children(value, part)]
    return values


def _children(value: Any, part: str) -> list[Any]:
    if isinstance(value, list) and (part == "*" or part.isdecimal()):
        return (value if part == "*" else value[int(part) : int(part) + 1]) or [MISSING]
    return [value.get(part, MISSING) if isinstance(value, dict) else MISSING]


def _same(value: object, other: object) -> bool:
    return value == other and isinstance(value, bool) == isinstance(other, bool)


def _among(value: object, choices: Any) -> bool:
    return any(_same(value, choice) for choice in (choices if isinstance(choices, list) else [choices]))


def _has(value: Any, wanted: Any) -> bool:
    def matches(item: Any) -> bool:
        if isinstance(wanted, dict) and isinstance(item, dict):
            return all(_same(item.get(key, MISSING), each) for key, each in wanted.items())
        return _same(item, wanted)

    return isinstance(value, list) and any(map(matches, value))


def _demands(check: Check, value: Any) -> Iterator[tuple[str, bool]]:
    """Each part of a check in words, and whether `value` meets it."""
    stated, kind = check.model_fields_set, _TYPES.get(type(value))
    if "is_" in stated:
        yield show(check.is_), _same(value, check.is_)
    if "not_" in stated:
        yield f"not {show(check.not_)}", not _same(value, check.not_)
    if "in_" in stated:
        yield f"one of {show(check.in_)}", _among(value, check.in_)
    if "not_in" in stated:
        yield f"none of {show(check.not_in)}", not _among(value, check.not_in)
    if check.present is not None:
        yield "a value" if check.present else "no value", (value not in (MISSING, None, "")) == check.present
    if check.type:
        yield f"of type {check.type}", kind == check.type
    if check.at_least is not None:
        yield f"at least {check.at_least:g}", kind == "number" and value >= check.at_least
    if "has" in stated:
        yield f"a list with {show(check.has)}", _has(value, check.has)


def unmet(checks: Checks, document: Any, prefix: str = "") -> Iterator[str]:
    for path, check in checks.items():
        failures = ((words, v) for v in values_at(document, path) for words, met in _demands(check, v) if not met)
        if first := next(failures, None):
            yield f"{prefix}{path}: expected {first[0]}, got {show(first[1])}"


def mismatches(expectation: Expectation, reply: Reply) -> Iterator[str]:
    """Every difference in the parts that are read from the reply alone."""
    stated = expectation.model_fields_set
    if expectation.status not in (None, reply.status):
        yield f"status: expected {expectation.status}, got {reply.status}"
    code, param = reply.detail("code"), reply.detail("param")
    native = reply.request.route == "native"
    if "code" in stated and not (_same(code, expectation.code) or (native and front_name(code) == expectation.code)):
        yield f"code: expected {show(expectation.code)}, got {show(code)}"
    if "param" in stated and not native and not _same(param, expectation.param):
        yield f"param: expected {show(expectation.param)}, got {show(param)}"
    if expectation.within and reply.seconds > expectation.within:
        yield f"the answer took more than {expectation.within:g} s"
    yield from unmet(expectation.reply, reply.data)


def describe(expectation: Expectation) -> str:
    stated = expectation.model_fields_set
    parts = [_OUTCOMES[expectation.outcome]] if expectation.outcome else []
    parts += [f"status {expectation.status}"] if expectation.status else []
    parts += [f"{name} {show(getattr(expectation, name))}" for name in ("code", "param") if name in stated]
    parts += [f"within {expectation.within:g} s"] if expectation.within else []
    return ", ".join([*parts, *in_words(expectation.reply), *in_words(expectation.worker, "worker.")])


def in_words(checks: Checks, prefix: str = "") -> list[str]:
    return [f"{prefix}{path}: {words}" for path, check in checks.items() for words, _ in _demands(check, None)]
