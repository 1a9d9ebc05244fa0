"""Makes a failing example smaller. Hypothesis's shrinker cannot: boundary examples never pass through it."""

import re
from collections.abc import Iterator

from ..cases.overlay import Json, without
from ..cases.vocabulary import Vocabulary


class Shrinker:
    """Proposes smaller examples, each derived from `best`, which the caller moves as they keep failing."""

    def __init__(self, example: Json, vocabulary: Vocabulary) -> None:
        self._options = vocabulary.offered
        self.best = example

    def candidates(self) -> Iterator[Json]:
        seen = [self.best]
        for candidate in self._proposals():
            if candidate not in seen:
                seen.append(candidate)
                yield candidate

    @property
    def _horde(self) -> Json:
        return dict(self.best.get("horde", {}))

    def _with(self, horde: Json) -> Json:
        return self.best | {"horde": horde}

    def _proposals(self) -> Iterator[Json]:
        for key in sorted(self.best.keys() - {"horde", "model"}):
            yield without(self.best, key)
        if lists := {key: value for key, value in self._horde.items() if key in ("only", "ignore")}:
            yield self._with(lists)
        for key in self._horde:
            if key in self._horde:
                yield self._with({key: self._horde[key]})
        for key in self._horde:
            yield self._with(without(self._horde, key))
        for key, value in self._horde.items():
            if key not in self._options:
                yield self._with(self._horde | {key: True})
            elif isinstance(value, list):
                yield self._with(self._horde | {key: value[:1]})
        for key in sorted(self._horde.keys() - self._options.keys()):
            for shorter in _shorter(key):
                if key in self._horde:
                    yield self._with({shorter if each == key else each: value for each, value in self._horde.items()})
        while "model" in self.best:
            before = self.best
            for shorter in _shorter(before["model"]):
                if self.best is before:
                    yield before | {"model": shorter}
            if self.best is before:
                return


def _shorter(text: str) -> Iterator[str]:
    """`text` with a half, then a quarter, cut out. A placeholder stays whole."""
    tokens = re.findall(r"\$\$|\$\w+|.", text, re.DOTALL)
    for size in (len(tokens) // 2, len(tokens) // 4):
        for start in reversed(range(0, len(tokens), size)) if size else ():
            yield "".join(tokens[:start] + tokens[start + size :])
