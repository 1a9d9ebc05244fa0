"""Reads a request's messages. Nothing here assumes that the request is valid."""

from typing import NamedTuple

from .bodies import Json


class Message(NamedTuple):
    """What must survive of a message on its way to the worker."""

    role: object
    text: str


def mappings_in(value: object) -> list[Json]:
    """Return the mappings in a list. Any other value has none."""
    if not isinstance(value, list):
        return []
    return [item for item in value if isinstance(item, dict)]


def text_of(message: Json) -> str:
    """Return a message's text, whether it is a string or a list of parts."""
    content = message.get("content")
    if isinstance(content, str):
        return content
    return "".join(str(part.get("text", "")) for part in mappings_in(content))


def conversation(body: Json) -> list[Message]:
    """Return the messages of a request or of a job, in a form in which the two can be compared."""
    messages = []
    for message in mappings_in(body.get("messages")):
        role = "system" if message.get("role") == "developer" else message.get("role")
        text = "".join(text_of(message).split())  # A front may join text parts with any white space.
        messages.append(Message(role, text))
    return messages


def count_images(body: Json) -> int:
    parts = [part for message in mappings_in(body.get("messages")) for part in mappings_in(message.get("content"))]
    return sum(1 for part in parts if part.get("type") == "image_url")


def format_type(body: Json) -> object:
    """Return the type of `response_format`, or None for plain text."""
    response_format = body.get("response_format")
    if not isinstance(response_format, dict) or response_format.get("type") == "text":
        return None
    return response_format.get("type")
