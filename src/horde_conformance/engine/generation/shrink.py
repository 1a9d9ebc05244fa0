"""Makes a failing example smaller. Hypothesis's shrinker cannot: boundary examples never pass through it."""

import re
from collections.abc import Iterator

from ...cases.models import Json
from .faults import public_options


class Shrinker:
    """Proposes smaller examples, each derived from `best`, which the caller moves as they keep failing."""

    def __init__(self, example: Json) -> None:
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
        yield _without(self.best, "stream")
        if lists := {key: value for key, value in self._horde.items() if key in ("only", "ignore")}:
            yield self._with(lists)
        for key in self._horde:
            if key in self._horde:
                yield self._with({key: self._horde[key]})
        for key in self._horde:
            yield self._with(_without(self._horde, key))
        for key, value in self._horde.items():
            if key not in public_options():
                yield self._with(self._horde | {key: True})
            elif isinstance(value, list):
                yield self._with(self._horde | {key: value[:1]})
        for key in sorted(self._horde.keys() - public_options().keys()):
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


def _without(mapping: Json, key: str) -> Json:
    return {each: value for each, value in mapping.items() if each != key}


def _shorter(text: str) -> Iterator[str]:
    """`text` with a half, then a quarter, cut out. A placeholder stays whole."""
    tokens = re.findall(r"\$\$|\$\w+|.", text, re.DOTALL)
    for size in (len(tokens) // 2, len(tokens) // 4):
        for start in reversed(range(0, len(tokens), size)) if size else ():
            yield "".join(tokens[:start] + tokens[start + size :])
