"""Finds a model's reasoning in a completion. The ADR puts it beside the reply, and names no field for it."""

from collections.abc import Iterator

from ..contract.bodies import without
from ..contract.paths import value_at

_OPENAI_FIELDS = ("role", "content", "name", "refusal", "tool_calls", "function_call", "audio", "annotations")


def reasoning_beside(completion: object) -> str:
    """Return the first text of several words that the message has beyond OpenAI's own fields, or "" if it has none."""
    message = value_at(completion, "choices.0.message")
    if not isinstance(message, dict):
        return ""
    if isinstance(reasoning := message.get("reasoning_content"), str):
        return reasoning
    return next((text for text in _texts_in(without(message, *_OPENAI_FIELDS)) if " " in text.strip()), "")


def reasoning_as_written(completion: object, written: str) -> str:
    """Return the text, anywhere but in the content, that holds what our worker wrote. Return "" if there is none."""
    content = value_at(completion, "choices.0.message.content")
    return next((text for text in _texts_in(completion) if written in text and text != content), "")


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(item)
