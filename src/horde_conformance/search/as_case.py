"""Writes a step as a case that a user can paste into a case file."""

import json
import re
from typing import Any

from ..cases.models import WorkerQueries
from ..cases.overlay import OMIT
from ..cases.steps import Delivery, Expected, FromEnvironment, HeaderText, Step
from ..cases.values import ObservedField
from ..contract.bodies import Json
from ..contract.endpoints import FRONT
from ..contract.fixed_values import FILLER

_BACKSLASH_OR_SURROGATES = re.compile(r"\\\\|\\ud[89ab]..\\ud[c-f]..")
_MANY_WORDS = 20  # From so many, filler text is written with $repeat.


def as_case(case_id: str, clause: str, step: Step, base: Json, workers: WorkerQueries, pool: list[Json]) -> str:
    """Return the YAML of one item of `cases`.

    `step` has its values filled in. The model's id, and those of our workers in `pool`, become placeholders again.
    """
    placeholders = {worker["id"]: f"${worker['role']}" for worker in pool}
    placeholders[base["model"]] = "$model"
    fields = _written(_request_fields(step, base), placeholders) | _delivery_fields(step.delivery)
    fields |= _written({"expect": _expectation(step.expect), "wire": list(map(_expectation, step.wire))}, placeholders)
    fields = {key: value for key, value in fields.items() if value}

    text = json.dumps(fields)
    queries = {worker["role"]: _query_for(worker) for worker in pool if f'"${worker["role"]}"' in text}
    if step.delivery.first or any(query.declares for query in workers.values()):
        queries = {name: query.model_dump(exclude_unset=True) for name, query in workers.items()} | queries
    head: Json = {"id": case_id, "clause": clause}
    if queries:
        head["workers"] = queries
    return as_item(head | fields)


def as_item(fields: Json) -> str:
    """Return an item of a YAML list. Its values are JSON, except that an emoji has one escape, and not two."""

    def as_one_escape(pair: re.Match[str]) -> str:
        if pair[0] == "\\\\":
            return pair[0]
        character = json.loads(f'"{pair[0]}"')
        return f"\\U{ord(character):08x}"

    lines = [f"{key}: {json.dumps(value)}" for key, value in fields.items()]
    return _BACKSLASH_OR_SURROGATES.sub(as_one_escape, "  - " + "\n    ".join(lines))


def _query_for(worker: Json) -> Json:
    where = {"role": worker["role"]}
    if not worker["serves_model"]:
        where["serves_model"] = False
    return {"where": where}


def _request_fields(step: Step, base: Json) -> Json:
    controls = [_overlay_for(control, base) for control in step.controls]
    return {
        "route": None if step.endpoint is FRONT else "native",
        "path": None if step.path == step.endpoint.chat_path else step.path,
        "send": _overlay_for(step.body or {}, base),
        "controls": controls if any(controls) else None,
        "stop": "cap" if step.capped else None,
    }


def _delivery_fields(delivery: Delivery) -> Json:
    """A step's delivery is as its case wrote it, with no value filled in."""

    def written(text: HeaderText | None) -> object:
        return {"$env": text.variable} if isinstance(text, FromEnvironment) else text

    return {
        "key": written(delivery.key),
        "headers": {name: written(text) for name, text in delivery.headers.items()},
        "spelling": delivery.spelling,
        "pad_to": delivery.pad_to,
        "gzip": delivery.gzip,
        "chunked": delivery.chunked,
        "new_connection": delivery.new_connection,
        "first": delivery.first,
        "answers": [script.model_dump(exclude_unset=True) for script in delivery.answers],
    }


def _overlay_for(body: Json, base: Json) -> Json:
    changed = {key: value for key, value in body.items() if repr(value) != repr(base.get(key, OMIT))}
    return {key: OMIT for key in base if key not in body} | changed


def _expectation(expected: Expected) -> object:
    checks = {path: _short_check(check) for path, check in expected.checks.items()}
    if not checks:
        return expected.outcome
    written: Json = {"outcome": expected.outcome} if expected.outcome else {}
    for key in ("status", "code", "param"):
        if key in checks and not isinstance(checks[key], dict):
            written[key] = checks.pop(key)
    return written | {"observed": checks} if checks else written


def _short_check(check: Json) -> object:
    is_bare_value = check.keys() == {"is"} and not isinstance(check["is"], dict)
    return check["is"] if is_bare_value else check


def _written(value: Any, placeholders: dict[str, str]) -> Any:
    """Return a filled-in value as a file would have it."""
    if isinstance(value, dict):
        return {key: _written(item, placeholders) for key, item in value.items()}
    if isinstance(value, list):
        return [_written(item, placeholders) for item in value]
    if isinstance(value, ObservedField):
        return {"$at": value.path}
    return _written_text(value, placeholders) if isinstance(value, str) and value != OMIT else value


def _written_text(text: str, placeholders: dict[str, str]) -> object:
    words = len(text) // len(FILLER)
    if words >= _MANY_WORDS and text == FILLER * words:
        return {"$repeat": FILLER, "times": words}
    for actual, placeholder in placeholders.items():
        rest = text.removeprefix(actual)
        continues_the_name = rest[:1].isalnum() or rest.startswith("_")
        if rest != text and not continues_the_name:
            return placeholder + rest.replace("$", "$$")
    return text.replace("$", "$$")
