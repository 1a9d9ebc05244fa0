"""The generators. Each gives its boundary examples, then its random ones."""

import itertools
import json
import string
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from hypothesis import strategies as st
from hypothesis.configuration import set_hypothesis_home_dir
from schemathesis import GenerationMode

from ..cases.models import Generator
from ..cases.overlay import Json
from ..cases.values import literal
from ..cases.vocabulary import Vocabulary, properties
from .kinds import control_for
from .source import WORKER_IDS, Cancelled, Source

_EDGE_VALUES: list[Any] = [True, False, None, 0, 1, "", "true", [], {}, "123e4567-e89b-42d3-a456-426614174000"]
# Mostly ASCII, with the characters that case folding, trimming and normalisation trip over.
_VISIBLE = string.ascii_letters + string.digits + string.punctuation + "\u00e9\u00df\u0130\u043e\u4e2d\uff1a\U0001f680"
_ALPHABET = st.sampled_from(_VISIBLE + " \t\n\x00\x7f\u00a0\u200b\u202e\ufeff")
_SCALARS = (
    st.none() | st.booleans() | st.integers(-(2**31), 2**31) | st.floats(-1e6, 1e6) | st.text(_ALPHABET, max_size=12)
)
_CONTAINERS = st.lists(_SCALARS, max_size=3) | st.dictionaries(st.text(_ALPHABET, max_size=4), _SCALARS, max_size=2)
_VALUES = (_SCALARS | _CONTAINERS).map(literal)
_ID_TEXT = st.text(_VISIBLE, max_size=20).map(literal)
_WORDS = st.text(_ALPHABET, max_size=80) | st.text(string.ascii_lowercase + "_", min_size=1, max_size=20)


def draw(
    generators: list[Generator], vocabulary: Vocabulary, seed: int, count: int, cancelled: threading.Event
) -> dict[Generator, list[Json]]:
    with tempfile.TemporaryDirectory() as home:
        set_hypothesis_home_dir(home)
        try:
            source = Source(vocabulary, seed, count, cancelled)
            return {name: _own(name, _GENERATORS[name](source), vocabulary) for name in generators}
        except Cancelled:
            return {}
        finally:
            set_hypothesis_home_dir(None)


def _own(generator: Generator, examples: Iterable[Json], vocabulary: Vocabulary) -> list[Json]:
    """The distinct examples that have the generator's fault and no other."""
    return list(
        {json.dumps(send): send for send in examples if control_for(generator, send, vocabulary) is not None}.values()
    )


def _near_misses(word: str) -> list[str]:
    head, *tail = word.split("_")
    return [
        word[:-1],
        word[1:],
        word + "s",
        word + "2",
        word.title(),
        head + "".join(map(str.title, tail)),
        word.replace("_", "-"),
        "_" + word,
        "no_" + word,
    ]


def _edits(words: Iterable[str]) -> st.SearchStrategy[str]:
    """One of `words` with a character inserted, replaced or removed."""

    def edit(word: str, place: int, cut: int, text: str) -> str:
        place %= len(word)
        return word[:place] + text + word[place + cut :]

    return st.builds(
        edit, st.sampled_from(list(words)), st.integers(0, 30), st.integers(0, 1), st.text(_ALPHABET, max_size=1)
    )


def _beside(neighbours: list[Json], faults: Iterable[Json]) -> Iterator[Json]:
    """Each fault among a valid object's keys, at a place that moves. Every fourth valid object is streamed."""
    for index, (fault, (place, horde)) in enumerate(zip(faults, itertools.cycle(enumerate(neighbours)), strict=False)):
        items = [(key, value) for key, value in horde.items() if key not in fault]
        cut = len(items) - index % (len(items) + 1)
        yield {"horde": dict([*items[:cut], *fault.items(), *items[cut:]])} | (
            {"stream": True} if place % 4 == 3 else {}
        )


def _distinct(objects: list[Json]) -> list[Json]:
    """As a fault's neighbours, the ends of a range are all alike: keep each option alone, and each new choice."""
    kept, seen = [], set[object]()
    for horde in objects:
        choices = {(key, value if isinstance(value, bool | str) else None) for key, value in horde.items()}
        kept += [horde] if len(horde) == 1 or choices - seen else []
        seen |= choices
    return kept


def _valid_options(source: Source) -> Iterator[Json]:
    for objects in source.valid:
        yield from _beside(objects, [{}] * len(objects))


def _unknown_keys(source: Source) -> Iterator[Json]:
    for key, schema in source.vocabulary.known.items():
        value = ["$worker"] if "items" in schema else schema.get("default", 1000)
        yield from ({"horde": {miss: value}} for miss in _near_misses(key))
    yield from ({"horde": {key: True}} for key in ("a", " ", "k" * 300, "only\n", "__dict__", "null", "a.b", "a:b"))
    pairs = source.sample(st.tuples(_WORDS | _edits(source.vocabulary.known), _VALUES))
    yield from _beside(source.valid[1], ({key: value} for key, value in pairs))


def _both_lists(source: Source) -> Iterator[Json]:
    boundary, random = _distinct(source.valid[0]), source.valid[1]
    yield from _beside(boundary, [{"only": ["$worker"], "ignore": ["$other_worker"]}] * len(boundary))
    ids = st.lists(st.sampled_from(WORKER_IDS), min_size=1, max_size=5, unique=True)
    yield from _beside(random, source.sample(st.fixed_dictionaries({"only": ids, "ignore": ids})))


def _colon_ids(source: Source) -> Iterator[Json]:
    for key in source.vocabulary.offered:
        yield {"model": f"$model:{key}"}
    for model in ("::", "a:b", "$model :", "$model/:", "$model:$model", "$model:\u00e9", f"$model-{'x' * 80}:free"):
        yield {"model": model}
    for before, after, streamed in source.sample(st.tuples(st.just("$model") | _ID_TEXT, _ID_TEXT, st.booleans())):
        yield {"model": f"{before}:{after}"} | ({"stream": True} if streamed else {})


def _native_key(key: str) -> Callable[[Source], Iterator[Json]]:
    def examples(source: Source) -> Iterator[Json]:
        boundary, random = _distinct(source.valid[0]), source.valid[1]
        values = itertools.islice(itertools.cycle(_EDGE_VALUES), len(boundary))
        yield from _beside(boundary, ({key: value} for value in values))
        yield from _beside(random, ({key: value} for value in source.sample(_VALUES)))

    return examples


def _unknown_choices(source: Source) -> Iterator[Json]:
    choices = {
        key: [w for w in schema.get("enum", ()) if w and isinstance(w, str)]
        for key, schema in source.vocabulary.offered.items()
    }
    choices = {key: words for key, words in choices.items() if words}
    for key, words in choices.items():
        yield from ({"horde": {key: literal(miss)}} for word in words for miss in _near_misses(word)[:4])
    if not choices:
        return
    texts = _WORDS | _edits(itertools.chain(*choices.values()))
    pairs = source.sample(st.tuples(st.sampled_from(list(choices)), texts))
    yield from _beside(source.valid[1], ({key: literal(text)} for key, text in pairs))


def _wrong_types(source: Source) -> Iterator[Json]:
    for horde in source.boundary("/horde", GenerationMode.NEGATIVE):
        yield from ({"horde": {key: literal(value)}} for key, value in horde.items())
    pairs = source.sample(st.tuples(st.sampled_from(list(source.vocabulary.offered)), _VALUES))
    yield from _beside(source.valid[1], ({key: value} for key, value in pairs))


def _valid_parameters(source: Source) -> Iterator[Json]:
    yield from source.boundary("/parameters", GenerationMode.POSITIVE)
    yield from source.random("/parameters")


def _invalid_parameters(source: Source) -> Iterator[Json]:
    for body in source.boundary("/parameters", GenerationMode.NEGATIVE):
        yield from ({key: literal(value)} for key, value in body.items())
    yield from (
        {key: value} for key, value in source.sample(st.tuples(st.sampled_from([*properties("Parameters")]), _VALUES))
    )


_GENERATORS: dict[Generator, Callable[[Source], Iterator[Json]]] = {
    "valid-options": _valid_options,
    "unknown-keys": _unknown_keys,
    "both-lists": _both_lists,
    "colon-ids": _colon_ids,
    "dry-run": _native_key("dry_run"),
    "operation-key": _native_key("operation_key"),
    "unknown-choices": _unknown_choices,
    "wrong-types": _wrong_types,
    "valid-parameters": _valid_parameters,
    "invalid-parameters": _invalid_parameters,
}
