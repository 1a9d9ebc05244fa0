"""Writes the steps that show a failure as a case that a user can paste into a case file."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from itertools import groupby
from typing import Any

from pydantic import BaseModel

from ..cases.overlay import OMIT
from ..cases.steps import Aim, Case, Delivery, Expected, FromEnvironment, Step
from ..cases.values import ObservedField
from ..contract.bodies import Json
from ..contract.endpoints import FRONT
from ..contract.fixed_values import FILLER
from .case_secrets import CaseSecrets
from .target import Target

_BACKSLASH_OR_SURROGATES = re.compile(r"\\\\|\\ud[89ab]..\\ud[c-f]..")
_MANY_WORDS = 20  # From so many, filler text is written with $repeat.
_NEEDS_OF_ONE_RUN = {"spare-jobs", "unexplored"}  # These only keep a bundled case from crowding out others.


class CaseWriter:
    """Each method returns the YAML of one item of `cases`."""

    def __init__(self, target: Target, secrets: CaseSecrets) -> None:
        self._target = target
        self._secrets = secrets

    def of_written(self, case: Case, steps: Sequence[Step]) -> str:
        """Write some steps of `case`, which still have their placeholders."""
        head = {
            "id": f"{case.clause}-found",
            "clause": case.clause,
            "title": case.title,
            "needs": sorted(case.needs - _NEEDS_OF_ONE_RUN),
            "alone": case.alone,
            "workers": _as_written(case.workers),
            "ways": _as_written(case.ways),
        }
        return as_item(_stated(head) | self._fields_of(case, steps, self._target.base | {"model": "$model"}, _same))

    def of_filled(self, case: Case, clause: str, steps: Sequence[Step], conditions: Sequence[str] = ()) -> str:
        """Write steps that were made from `case`. The ids of the model and of our workers become placeholders again."""
        base, pool = self._target.base, self._target.pool.own_facts
        placeholders = {worker["id"]: f"${worker['role']}" for worker in pool} | {base["model"]: "$model"}
        written = self._fields_of(case, steps, base, lambda value: _with_placeholders(value, placeholders))

        text = json.dumps(written)
        workers = {worker["role"]: _query_for(worker) for worker in pool if f'"${worker["role"]}"' in text}
        if any(step.delivery.first for step in steps) or any(query.declares for query in case.workers.values()):
            workers = _as_written(case.workers) | workers
        case_id = "-".join([clause, "found", *conditions]).replace(".", "-")
        return as_item(_stated({"id": case_id, "clause": clause, "workers": workers}) | written)

    def _fields_of(self, case: Case, steps: Sequence[Step], base: Json, unfill: Callable[[Json], Json]) -> Json:
        listed = []
        for step, copies in groupby(steps):
            delivery = self._secrets.as_variables(case, step.delivery)
            written = unfill(_request_fields(step, base)) | _delivery_fields(delivery) | unfill(_answer_fields(step))
            repeat = len(list(copies))
            listed.append(written | ({"repeat": repeat} if repeat > 1 else {}))
        return listed[0] if len(steps) == 1 else {"steps": listed}


def as_item(fields: Json) -> str:
    """Return an item of a YAML list. Its values are JSON, except that an emoji has one escape, and not two."""

    def as_one_escape(pair: re.Match[str]) -> str:
        if pair[0] == "\\\\":
            return pair[0]
        character = json.loads(f'"{pair[0]}"')
        return f"\\U{ord(character):08x}"

    return _BACKSLASH_OR_SURROGATES.sub(as_one_escape, "\n".join(_lines_of(fields, indent="  ")))


def _lines_of(item: Json, indent: str) -> list[str]:
    lines = []
    for number, (key, value) in enumerate(item.items()):
        start = f"{indent}{'  ' if number else '- '}{key}:"
        if key == "steps":
            lines += [start, *(line for step in value for line in _lines_of(step, indent + "    "))]
        else:
            lines.append(f"{start} {json.dumps(value)}")
    return lines


def _query_for(worker: Json) -> Json:
    where = {"role": worker["role"]}
    if not worker["serves_model"]:
        where["serves_model"] = False
    return {"where": where}


def _request_fields(step: Step, base: Json) -> Json:
    controls = [_overlay_for(control, base) for control in step.controls]
    controls_would_take_jobs = step.aim is Aim.SERVED and not step.has_controls
    written = {
        "route": None if step.endpoint is FRONT else "native",
        "method": None if step.method == "POST" else step.method,
        "path": None if step.path == step.endpoint.chat_path else step.path,
        "send": None if step.body is None else _overlay_for(step.body, base),
        "together": [_overlay_for(body, base) for body in step.delivery.together],
        "controls": controls if any(controls) and not controls_would_take_jobs else None,
        "stop": "cap" if step.capped else None,
    }
    return _stated(written) | ({} if step.raw is None else {"raw": step.raw})


def _delivery_fields(delivery: Delivery) -> Json:
    """A delivery is as its case wrote it, with no value filled in. Only `together` has any, and goes with the body."""
    delivery = replace(delivery, together=[])
    return _stated({field.name: _as_written(getattr(delivery, field.name)) for field in fields(delivery)})


def _answer_fields(step: Step) -> Json:
    premises = [_expectation(expected) for expected in step.given]
    written = {
        "given": {"any_of": premises, "otherwise": step.otherwise} if premises else None,
        "or_refused": step.may_be_refused,
        "expect": _expectation(step.expect),
        "wire": [_expectation(expected) for expected in step.wire],
        "save": dict(step.save),
    }
    return _stated(written)


def _overlay_for(body: Json, base: Json) -> Json:
    changed = {key: value for key, value in body.items() if repr(value) != repr(base.get(key, OMIT))}
    return {key: OMIT for key in base if key not in body} | changed


def _expectation(expected: Expected) -> object:
    checks = {path: _short_check(check) for path, check in expected.checks.items()}
    if not checks:
        return expected.outcome
    written: Json = {"outcome": expected.outcome} if expected.outcome else {}
    # These say that the answer is an error only if they stand outside `observed`.
    for key in ("status", "code", "param"):
        is_choice = key != "param" and expected.checks.get(key, {}).keys() == {"in"}
        if is_choice:
            written[key] = checks.pop(key)["in"]
        elif key in checks and not isinstance(checks[key], dict):
            written[key] = checks.pop(key)
    return written | {"observed": checks} if checks else written


def _short_check(check: Json) -> Any:
    is_bare_value = check.keys() == {"is"} and not isinstance(check["is"], dict)
    return check["is"] if is_bare_value else check


def _stated(written: Json) -> Json:
    """Leave out the keys that have their defaults, which are all empty."""
    return {key: value for key, value in written.items() if value}


def _same(written: Json) -> Json:
    return written


def _as_written(value: Any) -> Any:
    """Return a part of a compiled case as its file has it."""
    if isinstance(value, dict):
        return {key: _as_written(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_written(item) for item in value]
    if isinstance(value, FromEnvironment):
        return {"$env": value.variable}
    return value.model_dump(exclude_unset=True) if isinstance(value, BaseModel) else value


def _with_placeholders(value: Any, placeholders: dict[str, str]) -> Any:
    """Return a filled-in value as a file would have it."""
    if isinstance(value, dict):
        return {key: _with_placeholders(item, placeholders) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_placeholders(item, placeholders) for item in value]
    if isinstance(value, ObservedField):
        return {"$at": value.path}
    return _text_with_placeholder(value, placeholders) if isinstance(value, str) and value != OMIT else value


def _text_with_placeholder(text: str, placeholders: dict[str, str]) -> object:
    words = len(text) // len(FILLER)
    if words >= _MANY_WORDS and text == FILLER * words:
        return {"$repeat": FILLER, "times": words}
    for actual, placeholder in placeholders.items():
        rest = text.removeprefix(actual)
        continues_the_name = rest[:1].isalnum() or rest.startswith("_")
        if rest != text and not continues_the_name:
            return placeholder + rest.replace("$", "$$")
    return text.replace("$", "$$")
