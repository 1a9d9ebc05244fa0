"""Fitting messages into a context."""

import json
import math
from dataclasses import dataclass

from .chat import Chat, images, text
from .refusal import Json, from_backend


@dataclass
class Fit:
    messages: list[Json]
    tokens: int
    context: int
    max_length: int
    adjustments: list[Json]


class Fitter:
    def fit(self, chat: Chat, largest: int, longest: int) -> Fit:
        """Grow the context towards `largest`, then drop the oldest turns, as far as the request allows."""
        mode, start = chat.options["context_fit"], chat.options["max_context_length"] or 2048
        messages, max_length = chat.body["messages"], min(chat.max_tokens, longest)
        sizes = [len(f"{each['role']}: {text(each)}\n") + 1536 * len(images([each])) for each in messages]
        fixed = len(json.dumps(chat.tools)) - 1 if chat.tools else -1
        kept = dict(enumerate(sizes))

        def tokens() -> int:
            return math.ceil((sum(kept.values()) + fixed) / 3)

        submitted, context = tokens(), start
        while mode != "reject" and submitted + max_length > context and context < largest:
            context = self.grown(context, largest)
        for turn in self.turns(messages) if mode == "truncate_oldest" else ():
            if tokens() + max_length <= context:
                break
            for index in turn:
                del kept[index]
        if tokens() + max_length > context:
            raise from_backend(400, "PromptExceedsContext", f"The messages do not fit in {context} tokens.")

        dropped = {"dropped_messages": len(messages) - len(kept)}
        changes: list[Json] = [
            {"from": chat.max_tokens, "to": max_length, "reason": "worker_max_length"},
            {"from": start, "to": context, "reason": "grow"},
            {"from": submitted, "to": tokens(), "reason": "truncate_oldest", **dropped},
        ]
        adjustments = [change for change in changes if change["from"] != change["to"]]
        return Fit([messages[index] for index in kept], tokens(), context, max_length, adjustments)

    def grown(self, context: int, largest: int) -> int:
        return min(1 << context.bit_length(), largest)

    def turns(self, messages: list[Json]) -> list[list[int]]:
        """The messages that may go, by index, in the groups that go together and in that order."""
        last = max((index for index, each in enumerate(messages) if each["role"] == "user"), default=0)
        turns: list[list[int]] = []
        for index, message in enumerate(messages[:last]):
            if message["role"] not in ("system", "developer"):
                turns += [[]] if message["role"] == "user" or not turns else []
                turns[-1].append(index)
        return turns
