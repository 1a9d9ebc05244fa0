"""Finds a model's reasoning in a completion. The ADR puts it beside the reply, and names no field for it."""

import re
from collections.abc import Iterator

from ..contract.bodies import without
from ..contract.paths import value_at

_OPENAI_FIELDS = ("role", "content", "name", "refusal", "tool_calls", "function_call", "audio", "annotations")
_SHORTEST_SENTENCE = 4  # Words. A shorter text may be an id or a worker's name.


def reasoning_beside(completion: object) -> str:
    """Return the text in a field of the message that is named for reasoning, or else a sentence in any added field."""
    message = value_at(completion, "choices.0.message")
    if not isinstance(message, dict):
        return ""
    added = without(message, *_OPENAI_FIELDS)
    named = [text for name, text in added.items() if isinstance(text, str) and re.search("reason|think", name)]
    sentences = [text for text in _texts_in(added) if len(text.split()) >= _SHORTEST_SENTENCE]
    return next(filter(None, [*named, *sentences]), "")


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
