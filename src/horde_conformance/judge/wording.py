"""Compares errors by what they say, since a front may have codes of its own."""

import re

from ..contract.paths import value_at
from .answer import Answer


def same_kind_of_error(answer: Answer, other: Answer) -> bool:
    """Compare by status, code and param."""
    return all(answer.document[part] == other.document[part] for part in ("status", "code", "param"))


def same_in_every_word(answer: Answer, other: Answer) -> bool:
    """Compare by status, code, param and message."""
    return in_every_word(answer) == in_every_word(other)


def in_every_word(answer: Answer) -> str:
    """Return a key that is equal for errors that are the same in every word."""
    return repr([answer.status, answer.document["code"], answer.document["param"], _wording(answer)])


def speaks_of_kudos(answer: Answer) -> bool:
    return "kudos" in answer.summary.lower()


def _wording(answer: Answer) -> list[str]:
    """Return the words of the message, without the model, ids and amounts, which vary between requests."""
    model = str(value_at(answer.document, "request.model"))
    words = answer.summary[:1000].replace(model, "").split()
    return [word for word in words if not re.search(r"\d", word)]
