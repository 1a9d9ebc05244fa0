"""The parts of a request that are not in its body: its path, its sender, each header, and how it travels."""

from collections.abc import Collection
from dataclasses import replace

from ..cases.overlay import OMIT
from ..cases.secrets import is_public_header
from ..cases.steps import USUAL_DELIVERY, Step
from ..contract.bodies import Json
from ..contract.endpoints import ANONYMOUS_KEY

HEADER = "headers."  # Followed by the header's name in lower case.

# The field of `Delivery` that holds each part.
_FIELDS = {
    "sender": "key",
    "spelling": "spelling",
    "pad_to": "pad_to",
    "gzip": "gzip",
    "chunked": "chunked",
    "new_connection": "new_connection",
}
_WORDS = {
    "spelling": "another spelling of its JSON",
    "gzip": "a compressed body",
    "chunked": "a body in chunks",
    "new_connection": "a connection of its own",
}


def is_http_part(name: str) -> bool:
    return name == "path" or name in _FIELDS or name.startswith(HEADER)


def http_parts(step: Step) -> Json:
    """Return each of the step's parts that differs from the usual, with its value."""
    delivery = step.delivery
    parts: Json = {HEADER + name.lower(): value for name, value in delivery.headers.items()}
    parts |= {name: getattr(delivery, field) for name, field in _FIELDS.items() if getattr(delivery, field)}
    if step.is_chat and step.path != step.endpoint.chat_path:
        parts["path"] = step.path
    return parts


def with_http_parts(step: Step, values: Json) -> Step:
    """Return the step with those of `values` that are HTTP parts."""
    headers = {name.removeprefix(HEADER): value for name, value in values.items() if name.startswith(HEADER)}
    changes = {field: values[name] for name, field in _FIELDS.items() if name in values}
    delivery = replace(step.delivery, headers=step.delivery.headers | headers, **changes)
    return replace(step, delivery=delivery, path=values.get("path", step.path))


def without_http_parts(step: Step, names: Collection[str]) -> Step:
    headers = {name: value for name, value in step.delivery.headers.items() if HEADER + name.lower() not in names}
    usual = {field: getattr(USUAL_DELIVERY, field) for name, field in _FIELDS.items() if name in names}
    path = step.endpoint.chat_path if "path" in names else step.path
    return replace(step, delivery=replace(step.delivery, headers=headers, **usual), path=path)


def http_part_in_words(name: str, value: object) -> str:
    """Return words that complete "when the request has ...". They hold no value that may be a secret."""
    if name.startswith(HEADER):
        return _header_in_words(name.removeprefix(HEADER), value)
    if name == "path":
        return "a query in its URL" if "?" in str(value) else f"the path `{value}`"
    if name == "pad_to":
        return f"a body of {value} bytes"
    if name == "sender":
        return {OMIT: "no key", ANONYMOUS_KEY: "the anonymous key"}.get(str(value), "another key")
    return _WORDS[name]


def _header_in_words(header: str, value: object) -> str:
    if value == OMIT:
        return f"no `{header}` header"
    may_be_shown = isinstance(value, str) and is_public_header(header)
    return f"the header `{header}: {value}`" if may_be_shown else f"the header `{header}`"
