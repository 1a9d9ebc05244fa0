"""Holds a reply against our OpenAPI document."""

from functools import cache

import jsonschema_rs

from ..cases.vocabulary import openapi
from ..endpoints import FRONT
from ..observation import Observation, Outcome


@cache
def _validator(reference: str) -> jsonschema_rs.Validator:
    return jsonschema_rs.validator_for({"$ref": reference, "components": openapi()["components"]})


def is_valid(schema: str, value: object) -> bool:
    return _validator(f"#/components/schemas/{schema}").is_valid(value)


def difference(seen: Observation, method: str, path: str) -> str | None:
    """The first way in which an answer from one of the document's operations departs from its schema."""
    operation = openapi()["paths"].get(path, {}).get(method.lower())
    if seen.endpoint is not FRONT or not operation or seen.outcome is Outcome.ABANDONED:
        return None
    content = operation["responses"]["200" if seen.outcome is Outcome.SERVED else "default"]["content"]
    bodies, media = [seen.document.get("reply")], "application/json"
    if "events" in seen.document and "text/event-stream" in content:
        bodies, media = [event for event in seen.document["events"] if event != "[DONE]"], "text/event-stream"
    elif "reply" not in seen.document:
        return "the body is not JSON"
    validator = _validator(content[media]["schema"]["$ref"])
    try:
        error = next((error for body in bodies for error in validator.iter_errors(body)), None)
    except ValueError:  # Text that UTF-8 cannot hold, or endless nesting.
        return "the body holds what no schema can check"
    if error is None:
        return None
    return f"{'.'.join(map(str, error.instance_path)) or 'the body'}: {error.message}"
