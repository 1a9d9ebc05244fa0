"""Fitting messages into a context."""

import math
from dataclasses import dataclass

from .refusal import Json, Refusal


@dataclass
class Fit:
    tokens: int
    context: int
    adjustments: list[Json]


def _tokens(messages: list[Json]) -> int:
    return math.ceil(sum(len(str(message.get("content") or "")) for message in messages) / 3)


def fit(messages: list[Json], max_tokens: int, mode: str, start: int, largest: int) -> Fit:
    """Grow the context from `start` towards `largest`, then drop the oldest turns, as far as `mode` allows."""
    context, adjustments = start, []
    while mode != "reject" and _tokens(messages) + max_tokens > context and context < largest:
        context = min(1 << context.bit_length(), largest)
    if context != start:
        adjustments.append({"from": start, "to": context, "reason": "grow", "dropped_messages": 0})

    kept = list(messages)
    droppable = [message for message in messages[:-1] if message["role"] != "system"]
    while mode == "truncate_oldest" and droppable and _tokens(kept) + max_tokens > context:
        kept.remove(droppable.pop(0))
    if _tokens(kept) + max_tokens > context:
        raise Refusal(400, "PromptExceedsContext", None, f"The messages do not fit in {context} tokens.")
    if dropped := len(messages) - len(kept):
        adjustments.append({"from": context, "to": context, "reason": "truncate_oldest", "dropped_messages": dropped})
    return Fit(_tokens(kept), context, adjustments)
