"""The forms that a conversation can take. Each can be added to a request's messages, and taken out again."""

from collections.abc import Callable
from typing import NamedTuple

from ..contract.bodies import Json, without
from ..contract.chat import mappings_in, text_of
from ..contract.fixed_values import FILLER, blank_png

Messages = list[Json]

_LONG_CONVERSATION = 8000  # Characters.
_LONG_MESSAGE = 100
_OVERFLOWING_TEXT = FILLER * 900  # Two of these overflow our workers' context of 4,096 tokens, however one counts.
_SHORT_TURN = [{"role": "user", "content": "Go on."}, {"role": "assistant", "content": "Going on."}]
_INLINE_IMAGE = {"type": "image_url", "image_url": {"url": blank_png(4)}}  # A data URL, so that nothing is fetched.
_QUOTED_REQUEST = {"role": "user", "content": 'Explain this:\n{"model": "a", "horde": {}}\n'}
_CACHED_MESSAGE = {"role": "user", "content": "Good day.", "cache_control": {"type": "ephemeral"}}


class Form(NamedTuple):
    words: str  # They complete "when the request has ...".
    add: Callable[[Messages], Messages]
    remove: Callable[[Messages], Messages]  # It changes nothing if the messages do not have the form.
    needs: str = ""
    only_in_refusals: bool = False


def _with_role(role: str, words: str, text: str) -> Form:
    def add(messages: Messages) -> Messages:
        return [{"role": role, "content": text}, *messages]

    def remove(messages: Messages) -> Messages:
        return [message for message in messages if message.get("role") != role] or messages

    return Form(words, add, remove)


def _with_messages(words: str, added: Messages, place: Callable[[Messages], int], needs: str = "") -> Form:
    """Return a form that puts these very messages at the index that `place` gives."""

    def add(messages: Messages) -> Messages:
        index = place(messages)
        return [*messages[:index], *added, *messages[index:]]

    def remove(messages: Messages) -> Messages:
        return [message for message in messages if message not in added] or messages

    return Form(words, add, remove, needs, only_in_refusals=True)


def _last_question(messages: Messages) -> int:
    """Return the index of the user's last message."""
    return max((index for index, message in enumerate(messages) if message.get("role") == "user"), default=0)


def ends_in_plain_question(messages: Messages) -> bool:
    """Return whether the user's last message is a string with some text."""
    content = messages[_last_question(messages)].get("content")
    return isinstance(content, str) and content != ""


def _change_last_question(messages: Messages, change: Callable[[Json], Json]) -> Messages:
    index = _last_question(messages)
    return [*messages[:index], change(messages[index]), *messages[index + 1 :]]


def _with_earlier_turn(messages: Messages, question: str, answer: str) -> Messages:
    return [{"role": "user", "content": question}, {"role": "assistant", "content": answer}, *messages]


def _remove_earlier_turns(messages: Messages) -> Messages:
    earlier = messages[: _last_question(messages)]
    replies = [index for index, message in enumerate(earlier) if message.get("role") in ("assistant", "tool")]
    if not replies:
        return messages
    end = replies[-1] + 1
    instructions = [message for message in messages[:end] if message.get("role") in ("system", "developer")]
    return instructions + messages[end:]


def _remove_long_messages(messages: Messages) -> Messages:
    if sum(len(text_of(message)) for message in messages) < _LONG_CONVERSATION:
        return messages
    last = messages[_last_question(messages)]
    return [message for message in messages if message is last or len(text_of(message)) < _LONG_MESSAGE]


def _add_tool_round(messages: Messages) -> Messages:
    call = {"id": "call_0", "type": "function", "function": {"name": "greet", "arguments": "{}"}}
    calling = {"role": "assistant", "content": None, "tool_calls": [call]}
    return [*messages, calling, {"role": "tool", "tool_call_id": "call_0", "content": "Done."}]


def _remove_tool_rounds(messages: Messages) -> Messages:
    others = [message for message in messages if message.get("role") != "tool" and not message.get("tool_calls")]
    return others or messages


def _add_non_ascii(message: Json) -> Json:
    return message | {"content": f"{text_of(message)} üß 你好 \U0001f44b"}


def _remove_non_ascii(message: Json) -> Json:
    def ascii_of(text: str) -> str:
        return text if text.isascii() else text.encode("ascii", "ignore").decode().rstrip()

    content = message.get("content")
    if isinstance(content, str):
        return message | {"content": ascii_of(content)}
    if _has_only_text_parts(message):
        return message | {"content": [part | {"text": ascii_of(part["text"])} for part in mappings_in(content)]}
    return message


def _split_into_parts(message: Json) -> Json:
    first_word, space, rest = text_of(message).partition(" ")
    return message | {"content": [{"type": "text", "text": text} for text in (first_word + space, rest) if text]}


def _join_parts(message: Json) -> Json:
    return message | {"content": text_of(message)} if _has_only_text_parts(message) else message


def _has_only_text_parts(message: Json) -> bool:
    parts = mappings_in(message.get("content"))
    return bool(parts) and all(isinstance(part.get("text"), str) for part in parts)


# They are added in this order. A form comes after the one that it needs.
FORMS = {
    "messages.assistant": Form(
        "an earlier turn",
        lambda messages: _with_earlier_turn(messages, "Good morning.", "Good morning to you."),
        _remove_earlier_turns,
    ),
    "messages.long": Form(
        "a long history",
        lambda messages: _with_earlier_turn(messages, _OVERFLOWING_TEXT, _OVERFLOWING_TEXT),
        _remove_long_messages,
        needs="messages.assistant",
    ),
    "messages.tool": Form("a tool's result", _add_tool_round, _remove_tool_rounds, needs="messages.assistant"),
    "messages.developer": _with_role("developer", "a developer message", "Be kind."),
    "messages.system": _with_role("system", "a system message", "Be brief."),
    "messages.name": Form(
        "a message with a `name`",
        lambda messages: _change_last_question(messages, lambda message: message | {"name": "someone"}),
        lambda messages: [without(message, "name") for message in messages],
    ),
    "messages.non-ascii": Form(
        "text beyond ASCII",
        lambda messages: _change_last_question(messages, _add_non_ascii),
        lambda messages: [_remove_non_ascii(message) for message in messages],
    ),
    "messages.parts": Form(
        "text parts",
        lambda messages: _change_last_question(messages, _split_into_parts),
        lambda messages: [_join_parts(message) for message in messages],
    ),
    "messages.many": _with_messages("over 100 messages", _SHORT_TURN * 60, _last_question, "messages.assistant"),
    "messages.image": _with_messages("an image", [{"role": "user", "content": [_INLINE_IMAGE]}], _last_question),
    "messages.empty": _with_messages("an empty message", [{"role": "user", "content": ""}], _last_question),
    "messages.code": _with_messages("a request quoted in a message", [_QUOTED_REQUEST], _last_question),
    "messages.extra-key": _with_messages("a message with a key of another API", [_CACHED_MESSAGE], _last_question),
    "messages.late-system": _with_messages(
        "a system message after the question", [{"role": "system", "content": "Stay brief."}], len, "messages.system"
    ),
    "messages.prefill": _with_messages(
        "the start of its reply", [{"role": "assistant", "content": "Well,"}], len, "messages.assistant"
    ),
}


def messages_of(body: Json) -> Messages:
    """Return the request's messages, or none if they are not a list of mappings."""
    messages = mappings_in(body.get("messages"))
    return messages if messages == body.get("messages") else []
