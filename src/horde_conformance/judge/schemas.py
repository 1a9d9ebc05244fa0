"""Validates a reply against the schemas of our OpenAPI document."""

from functools import cache
from typing import Any

import jsonschema_rs

from ..contract.bodies import Json
from ..contract.endpoints import FRONT
from ..contract.vocabulary import openapi
from .answer import Answer, Outcome
from .body import DONE


@cache
def _validator(reference: str) -> jsonschema_rs.Validator:
    return jsonschema_rs.validator_for({"$ref": reference, "components": openapi()["components"]})


def difference(answer: Answer, method: str, path: str) -> str | None:
    """Return the first way in which the front's answer departs from its schema, or None if it fits or has none."""
    operation = openapi()["paths"].get(path, {}).get(method.lower())
    if answer.endpoint is not FRONT or not operation or answer.outcome is Outcome.ABANDONED:
        return None
    response = "200" if answer.outcome in (Outcome.SERVED, Outcome.MALFORMED) else "default"
    content = operation["responses"][response]["content"]
    document = answer.document
    if "events" in document and "text/event-stream" in content:
        chunks = [event for event in document["events"] if event != DONE]
        return _first_error(content["text/event-stream"], chunks)
    if "reply" not in document:
        return "the body is not JSON"
    return _first_error(content["application/json"], [document["reply"]])


def _first_error(media_type: Json, bodies: list[Any]) -> str | None:
    validator = _validator(media_type["schema"]["$ref"])
    try:
        for body in bodies:
            for error in validator.iter_errors(body):
                location = ".".join(map(str, error.instance_path))
                return f"{location or 'the body'}: {error.message}"
    except ValueError:  # Text that UTF-8 cannot hold, or endless nesting.
        return "the body holds what no schema can check"
    return None
