"""Our OpenAPI contract, as a judge of replies and of `horde` objects."""

from functools import cache
from typing import Any

import jsonschema_rs

from .. import bundled
from ..cases.models import Json
from ..yamlfile import YamlFile
from .reply import Kind, Reply, parse_json


@cache
def document() -> Json:
    return dict(YamlFile(bundled.FIXTURES / "openapi.yaml").data)


def schema(name: str) -> Json:
    return dict(document()["components"]["schemas"][name])


@cache
def _validator(reference: str) -> Any:
    return jsonschema_rs.validator_for({"$ref": reference, "components": document()["components"]})


def is_valid(name: str, value: object) -> bool:
    return bool(_validator(f"#/components/schemas/{name}").is_valid(value))


def valid_options(horde: object) -> bool:
    """JSON Schema takes 5.0 for an integer, and the front does not."""
    whole = isinstance(horde, dict) and not any(isinstance(value, float) for value in horde.values())
    return whole and is_valid("PublicOptions", horde)


def difference(reply: Reply) -> str | None:
    """The first way in which a reply from one of the contract's operations departs from its schema."""
    request = reply.request
    operation = document()["paths"].get(request.path, {}).get(request.method.lower())
    if request.route != "front" or not operation:
        return None
    if not reply.is_json:
        return "schema: the body is not JSON"
    content = operation["responses"]["200" if reply.kind is Kind.SERVED else "default"]["content"]
    bodies, media = [reply.data], "application/json"
    if reply.events is not None and "text/event-stream" in content:
        bodies, media = [parse_json(event)[1] for event in reply.events if event != "[DONE]"], "text/event-stream"
    validator = _validator(content[media]["schema"]["$ref"])
    try:
        error = next((error for body in bodies for error in validator.iter_errors(body)), None)
    except ValueError:  # Text that UTF-8 cannot hold, or endless nesting.
        return "schema: the body holds what no schema can check"
    if error is None:
        return None
    where = ".".join(map(str, error.instance_path)) or "the body"
    return f"schema: {where}: {error.message}"
