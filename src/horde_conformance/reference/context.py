"""Fitting messages into a context."""

import json
import math
from dataclasses import dataclass

from .chat import Chat, images, text
from .refusal import Json, from_backend

DEFAULT_CONTEXT = 2048
CHARACTERS_PER_TOKEN = 3
CHARACTERS_PER_IMAGE = 1536


@dataclass
class Fit:
    """A request's messages and limits, as a worker will get them."""

    messages: list[Json]
    tokens: int  # The estimate for the messages and the tools.
    context: int
    max_length: int
    adjustments: list[Json]  # What was changed to make it fit, as `context_adjustments` reports it.


class _Prompt:
    """A request's messages and tools, with an estimate of their tokens that falls as messages are dropped."""

    def __init__(self, chat: Chat) -> None:
        self._messages: list[Json] = chat.body["messages"]
        # The characters of each message that is not dropped, by its index.
        self._kept_sizes = {index: _characters(message) for index, message in enumerate(self._messages)}
        self._tools_size = len(json.dumps(chat.tools)) if chat.tools else 0

    def drop(self, indexes: list[int]) -> None:
        for index in indexes:
            del self._kept_sizes[index]

    def kept_messages(self) -> list[Json]:
        return [self._messages[index] for index in self._kept_sizes]

    def tokens(self) -> int:
        characters = sum(self._kept_sizes.values()) + self._tools_size - 1  # No newline follows the last message.
        return math.ceil(characters / CHARACTERS_PER_TOKEN)


def _characters(message: Json) -> int:
    """Return the size of a message as a line of the prompt, with a flat allowance for each image."""
    line = f"{message['role']}: {text(message)}\n"
    return len(line) + CHARACTERS_PER_IMAGE * len(images([message]))


class Fitter:
    """Applies the `context_fit` option."""

    def fit(self, chat: Chat, largest_context: int, longest_reply: int) -> Fit:
        """Grow the context, then drop the oldest turns, as far as the request allows. Refuse what still overflows.

        `largest_context` and `longest_reply` are the most that any worker of the request's models offers.
        """
        mode = chat.options["context_fit"]
        requested_context = chat.options["max_context_length"] or DEFAULT_CONTEXT
        max_length = min(chat.max_tokens, longest_reply)
        prompt = _Prompt(chat)
        submitted_tokens = prompt.tokens()

        context = requested_context
        if mode != "reject":
            while submitted_tokens + max_length > context and context < largest_context:
                context = self.grown(context, largest_context)

        room_for_prompt = context - max_length
        if mode == "truncate_oldest":
            for turn in self.turns(chat.body["messages"]):
                if prompt.tokens() <= room_for_prompt:
                    break
                prompt.drop(turn)

        tokens = prompt.tokens()
        if tokens > room_for_prompt:
            raise from_backend(400, "PromptExceedsContext", f"The messages do not fit in {context} tokens.")

        messages = prompt.kept_messages()
        dropped = len(chat.body["messages"]) - len(messages)
        changes: list[Json] = [
            {"from": chat.max_tokens, "to": max_length, "reason": "worker_max_length"},
            {"from": requested_context, "to": context, "reason": "grow"},
            {"from": submitted_tokens, "to": tokens, "reason": "truncate_oldest", "dropped_messages": dropped},
        ]
        adjustments = [change for change in changes if change["from"] != change["to"]]
        return Fit(messages, tokens, context, max_length, adjustments)

    def grown(self, context: int, largest_context: int) -> int:
        """Return the next power of two above `context`, but no more than `largest_context`."""
        return min(1 << context.bit_length(), largest_context)

    def turns(self, messages: list[Json]) -> list[list[int]]:
        """Return the turns that may be dropped, oldest first, each as the indexes of its messages.

        A turn is a user's message with the reply right after it, and a round of tool calls stays together. Any other
        message is a turn by itself. System and developer messages stay, and so does all from the last user message on.
        """
        user_indexes = [index for index, message in enumerate(messages) if message["role"] == "user"]
        last_turn_start = max(user_indexes, default=0)
        turns: list[list[int]] = []
        for index, message in enumerate(messages[:last_turn_start]):
            if message["role"] in ("system", "developer"):
                continue
            replies_to_user = message["role"] == "assistant" and messages[index - 1]["role"] == "user"
            continues_turn = turns and (replies_to_user or message["role"] == "tool")
            if not continues_turn:
                turns.append([])
            turns[-1].append(index)
        return turns
