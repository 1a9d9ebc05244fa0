"""What a front does not take in any request. The ADRs ask for few request fields, so that breaks no rule."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from ..contract.bodies import Json
from ..support.text import clip, some
from .request import Request

_LONGEST_VALUE = 40  # Characters.
_BESIDE = " beside "


class OptionalPart(NamedTuple):
    """What a request has beside what its rule is about, such as a field, an option as `horde.NAME`, or a header."""

    name: str
    value: object
    use: Request  # A plain, valid request with just this part.
    misuse: Request | None = None  # An invalid one. A front that takes it does not read the part at all.


class Lacks:
    """The parts that the front has been seen not to take, alone or together."""

    def __init__(self) -> None:
        self.combinations: list[Json] = []  # Each has the values of its parts, by their names.
        self._descriptions: set[str] = set()

    def add(self, values: Json) -> None:
        self.combinations.append(values)
        self._descriptions.add(_BESIDE.join(_in_words(name, value) for name, value in values.items()))

    def any_in(self, values: Json) -> bool:
        """Return whether a request with these values has something that the front is known not to take."""
        return any(_has_all(values, combination) for combination in self.combinations)

    def notes(self) -> Iterator[str]:
        if not self.combinations:
            return
        single_parts_first = sorted(self._descriptions, key=lambda words: (words.count(_BESIDE), words))
        lacking = some(single_parts_first, 16)
        yield f"The run left out what this front refuses or ignores: {lacking}."
        alone = {name for values in self.combinations if len(values) == 1 for name in values}
        options = sorted(name.removeprefix("horde.") for name in alone if name.startswith("horde."))
        if options:
            flags = " ".join(f"--without-option {option}" for option in options)
            yield f"If this release does not have an option at all, say so: {flags}."


def _in_words(name: str, value: object) -> str:
    """A front may take other values of the same part, so the value is named too, unless it is a key."""
    if value is True or name == "sender":
        return f"`{name}`"
    text = value if isinstance(value, str) and value else json.dumps(value)
    return f"`{name}: {clip(text, _LONGEST_VALUE)}`"


def _has_all(values: Json, wanted: Json) -> bool:
    return all(name in values and repr(values[name]) == repr(value) for name, value in wanted.items())
