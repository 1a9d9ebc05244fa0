"""Whether a conversation fits a context, and what truncation may do to it.

Upstream counts three characters as a token, and another front may count otherwise. So a conversation fits only if it
does at two characters a token, and overflows only if it does at five. In between, either outcome is allowed.
"""

import json

from .bodies import Json
from .chat import Message, count_images, mappings_in, text_of

DEFAULT_REPLY_LENGTH = 512
_TOKENS_FOR_AN_IMAGE = 1024
_LONG_REQUEST = 8000  # Characters.


def surely_fits(body: Json, context: int) -> bool:
    prompt = [body.get("messages"), body.get("tools")]
    characters = len(json.dumps(prompt, ensure_ascii=False))
    return characters / 2 + count_images(body) * _TOKENS_FOR_AN_IMAGE + _reply_length(body) <= context


def surely_overflows(body: Json, context: int) -> bool:
    characters = sum(len(text_of(message)) for message in mappings_in(body.get("messages")))
    return characters / 5 > context


def is_large_job(body: Json) -> bool:
    """Return whether a worker could be kept busy by the request: by its length, or for lack of a small token limit."""
    limits = [body[name] for name in ("max_tokens", "max_completion_tokens") if body.get(name) is not None]
    are_small = all(type(limit) is int and 0 < limit <= DEFAULT_REPLY_LENGTH for limit in limits)
    return not (limits and are_small) or len(json.dumps(body)) > _LONG_REQUEST


def is_truncation(sent: list[Message], handed: list[Message]) -> bool:
    """Return whether `handed` is `sent` without its oldest turns.

    System messages stay, and so does everything from the last user message on.
    """
    dropped = len(sent) - len(handed)
    droppable = [index for index, message in enumerate(sent) if message.role != "system"]
    if not 0 < dropped < len(droppable):
        return False
    first_kept = droppable[dropped]
    kept = [message for index, message in enumerate(sent) if index >= first_kept or message.role == "system"]
    keeps_a_user_message = any(message.role == "user" for message in kept)
    return kept == handed and keeps_a_user_message and _begins_a_turn(sent, first_kept)


def _begins_a_turn(messages: list[Message], index: int) -> bool:
    """A tool's result belongs to its call, and a reply in words to the user message right before it."""
    roles = [message.role for message in messages]
    calls_tools = roles[index + 1 : index + 2] == ["tool"]
    replies_to_user = roles[index - 1 : index + 1] == ["user", "assistant"] and not calls_tools
    return roles[index] != "tool" and not replies_to_user


def _reply_length(body: Json) -> int:
    length = body.get("max_tokens") or body.get("max_completion_tokens")
    return length if isinstance(length, int) else DEFAULT_REPLY_LENGTH
