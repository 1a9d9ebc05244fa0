"""Makes a failing example smaller. Hypothesis shrinks only what it drew, and it does not draw boundary examples."""

import re
from collections.abc import Iterator

from ..cases.overlay import Json, without
from ..cases.vocabulary import Vocabulary

_TOKEN = re.compile(r"\$\$|\$\w+|.", re.DOTALL)  # An escaped dollar sign, a placeholder, or one character.


class Shrinker:
    """Proposes smaller examples: with fewer keys, then with plainer values, then with shorter names.

    The caller tries each candidate, and sets `best` to it if it still fails. So `best` can change at every `yield`
    below, and the next candidate is derived from the new one.
    """

    def __init__(self, example: Json, vocabulary: Vocabulary) -> None:
        self._offered = vocabulary.offered
        self.best = example

    def candidates(self) -> Iterator[Json]:
        """Yield each smaller example once."""
        tried = [self.best]
        for candidate in self._proposals():
            if candidate not in tried:
                tried.append(candidate)
                yield candidate

    def _proposals(self) -> Iterator[Json]:
        yield from self._with_fewer_top_level_keys()
        yield from self._with_only_the_worker_lists()
        yield from self._with_one_option()
        yield from self._with_one_option_less()
        yield from self._with_plainer_values()
        yield from self._with_shorter_unknown_keys()
        yield from self._with_shorter_model()

    @property
    def _horde(self) -> Json:
        """The `horde` object of the best example so far."""
        return dict(self.best.get("horde", {}))

    def _best_with(self, horde: Json) -> Json:
        return self.best | {"horde": horde}

    def _with_fewer_top_level_keys(self) -> Iterator[Json]:
        for key in sorted(self.best.keys() - {"horde", "model"}):
            yield without(self.best, key)

    def _with_only_the_worker_lists(self) -> Iterator[Json]:
        """Keep `only` and `ignore` together, since their conflict is a fault that takes two keys."""
        worker_lists = {key: value for key, value in self._horde.items() if key in ("only", "ignore")}
        if worker_lists:
            yield self._best_with(worker_lists)

    def _with_one_option(self) -> Iterator[Json]:
        for key in self._horde:
            if key in self._horde:  # It is gone if an earlier candidate has become the best.
                yield self._best_with({key: self._horde[key]})

    def _with_one_option_less(self) -> Iterator[Json]:
        for key in self._horde:
            yield self._best_with(without(self._horde, key))

    def _with_plainer_values(self) -> Iterator[Json]:
        """Set a key that is no option to `true`, and cut an option's list down to its first item."""
        for key, value in self._horde.items():
            if key not in self._offered:
                yield self._best_with(self._horde | {key: True})
            elif isinstance(value, list):
                yield self._best_with(self._horde | {key: value[:1]})

    def _with_shorter_unknown_keys(self) -> Iterator[Json]:
        for key in sorted(self._horde.keys() - self._offered.keys()):
            for shorter_key in _shorter_texts(key):
                if key not in self._horde:  # A shorter name has taken its place.
                    break
                yield self._best_with(_with_renamed_key(self._horde, key, shorter_key))

    def _with_shorter_model(self) -> Iterator[Json]:
        """Shorten the model id, and start again from each shorter id that becomes the best."""
        if "model" not in self.best:
            return
        start = self.best
        for model in _shorter_texts(start["model"]):
            yield start | {"model": model}
            if self.best is not start:
                yield from self._with_shorter_model()
                return


def _with_renamed_key(mapping: Json, old: str, new: str) -> Json:
    """Return the mapping with one key renamed, at the same place among the others."""
    return {new if key == old else key: value for key, value in mapping.items()}


def _shorter_texts(text: str) -> Iterator[str]:
    """Yield `text` with each half, then each quarter, cut out, from the end backwards. A placeholder stays whole."""
    tokens = _TOKEN.findall(text)
    for cut_length in (len(tokens) // 2, len(tokens) // 4):
        if cut_length == 0:
            continue
        for start in reversed(range(0, len(tokens), cut_length)):
            yield "".join(tokens[:start] + tokens[start + cut_length :])
