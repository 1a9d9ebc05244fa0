"""The generators. Each gives its boundary examples, then its random ones."""

import itertools
import json
import string
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from hypothesis import strategies as st
from schemathesis import GenerationMode

from ..cases.models import Generator
from ..cases.values import literal
from ..contract.bodies import Json, without
from ..contract.fixed_values import OPERATION_KEY
from ..contract.vocabulary import Vocabulary, properties
from .example_controls import control_for
from .sampler import WORKER_IDS, Sampler

_EDGE_VALUES: list[Any] = [True, False, None, 0, 1, "", "true", [], {}, OPERATION_KEY]
# Mostly ASCII, with the characters that case folding, trimming and normalisation trip over.
_VISIBLE = string.ascii_letters + string.digits + string.punctuation + "\u00e9\u00df\u0130\u043e\u4e2d\uff1a\U0001f680"
_ALPHABET = _VISIBLE + " \t\n\x00\x7f\u00a0\u200b\u202e\ufeff"


def _texts(alphabet: str, longest: int, shortest: int = 0) -> st.SearchStrategy[str]:
    """This is `st.text`, without the half second in which that builds a table of all of Unicode."""
    return st.lists(st.sampled_from(alphabet), min_size=shortest, max_size=longest).map("".join)


_SCALARS = st.none() | st.booleans() | st.integers(-(2**31), 2**31) | st.floats(-1e6, 1e6) | _texts(_ALPHABET, 12)
_CONTAINERS = st.lists(_SCALARS, max_size=3) | st.dictionaries(_texts(_ALPHABET, 4), _SCALARS, max_size=2)
_VALUES = (_SCALARS | _CONTAINERS).map(literal)
_ID_TEXT = _texts(_VISIBLE, 20).map(literal)
_WORDS = _texts(_ALPHABET, 80) | _texts(string.ascii_lowercase + "_", 20, shortest=1)


def examples_of(generator: Generator, sampler: Sampler) -> list[Json]:
    """Return a generator's distinct examples. Drop those that by chance lack its fault, or have a second one."""
    by_json = {}
    for example in _GENERATORS[generator](sampler):
        if control_for(generator, example, sampler.vocabulary) is not None:
            by_json[json.dumps(example)] = example
    return list(by_json.values())


def _near_misses(word: str) -> list[str]:
    """Return likely misspellings of a snake_case word."""
    head, *tail = word.split("_")
    camel_case = head + "".join(part.title() for part in tail)
    return [
        word[:-1],
        camel_case,
        word[1:],
        word + "s",
        word + "2",
        word.title(),
        word.replace("_", "-"),
        "_" + word,
        "no_" + word,
    ]


def _edits(words: Iterable[str]) -> st.SearchStrategy[str]:
    """Return a strategy for one of `words` with a character inserted, replaced or removed."""

    def edit(word: str, position: int, cut_length: int, inserted: str) -> str:
        position %= len(word)
        return word[:position] + inserted + word[position + cut_length :]

    positions = st.integers(0, 30)
    cut_lengths = st.integers(0, 1)
    insertions = _texts(_ALPHABET, 1)
    return st.builds(edit, st.sampled_from(list(words)), positions, cut_lengths, insertions)


def _among_valid_options(valid_hordes: list[Json], faults: Iterable[Json]) -> Iterator[Json]:
    """Yield an example for each fault: a valid `horde` object with the fault's keys put in.

    The valid objects are taken in turn, starting over when they run out. Examples with every fourth one are streamed.
    """
    if not valid_hordes:
        return
    for fault_index, fault in enumerate(faults):
        horde_index = fault_index % len(valid_hordes)
        example: Json = {"horde": _with_fault(valid_hordes[horde_index], fault, fault_index)}
        if horde_index % 4 == 3:
            example["stream"] = True
        yield example


def _with_fault(horde: Json, fault: Json, offset: int) -> Json:
    """Return `horde` with the fault's keys inserted, so that a fault comes first, last or between other keys.

    An `offset` of 0 puts them last, 1 before the last key, and so on, starting over after the first place.
    """
    options = list(without(horde, *fault).items())
    position = len(options) - offset % (len(options) + 1)
    return dict([*options[:position], *fault.items(), *options[position:]])


def _valid_options(sampler: Sampler) -> Iterator[Json]:
    for hordes in (sampler.boundary_options, sampler.random_options):
        no_faults: list[Json] = [{} for _ in hordes]
        yield from _among_valid_options(hordes, no_faults)


def _unknown_keys(sampler: Sampler) -> Iterator[Json]:
    for index, (option, schema) in enumerate(sampler.vocabulary.known.items()):
        plausible_value = ["$worker"] if "items" in schema else schema.get("default", 1000)
        shortened, camel_case, *others = _near_misses(option)
        has_camel_case = camel_case != option
        for key in (shortened, camel_case if has_camel_case else others[index % len(others)]):
            yield {"horde": {key: plausible_value}}
    for key in ("a", " ", "k" * 300, "only\n", "__dict__", "null", "a.b", "a:b"):
        yield {"horde": {key: True}}
    keys = _WORDS | _edits(sampler.vocabulary.known)
    for key, value in sampler.sample(st.tuples(keys, _VALUES)):
        yield {"horde": {key: value}}


def _both_lists(sampler: Sampler) -> Iterator[Json]:
    ids = st.lists(st.sampled_from(WORKER_IDS), min_size=1, max_size=5, unique=True)
    for lists in sampler.sample(st.fixed_dictionaries({"only": ids, "ignore": ids})):
        yield {"horde": lists}


def _colon_ids(sampler: Sampler) -> Iterator[Json]:
    for model in (
        "$model:trusted_workers",
        "::",
        "a:b",
        "$model :",
        "$model/:",
        "$model:$model",
        "$model:\u00e9",
        f"$model-{'x' * 80}:free",
    ):
        yield {"model": model}

    prefixes = st.just("$model") | _ID_TEXT
    for prefix, suffix, streamed in sampler.sample(st.tuples(prefixes, _ID_TEXT, st.booleans())):
        example: Json = {"model": f"{prefix}:{suffix}"}
        if streamed:
            example["stream"] = True
        yield example


def _native_only_key(key: str, sampler: Sampler) -> Iterator[Json]:
    for value in (*_EDGE_VALUES, *sampler.sample(_VALUES)):
        yield {"horde": {key: value}}


def _unknown_choices(sampler: Sampler) -> Iterator[Json]:
    choices = _choices_by_option(sampler.vocabulary)
    if not choices:
        return
    for option, words in choices.items():
        for word in words:
            for near_miss in _near_misses(word)[:5]:
                yield {"horde": {option: literal(near_miss)}}

    options = st.sampled_from(list(choices))
    texts = _WORDS | _edits(itertools.chain.from_iterable(choices.values()))
    faults = [{option: literal(text)} for option, text in sampler.sample(st.tuples(options, texts))]
    yield from _among_valid_options(sampler.random_options, faults)


def _choices_by_option(vocabulary: Vocabulary) -> dict[str, list[str]]:
    """Return the words of each offered option that has words in its `enum`."""
    choices = {}
    for option, schema in vocabulary.offered.items():
        words = [choice for choice in schema.get("enum", ()) if choice and isinstance(choice, str)]
        if words:
            choices[option] = words
    return choices


def _wrong_types(sampler: Sampler) -> Iterator[Json]:
    for horde in sampler.boundary("/horde", GenerationMode.NEGATIVE):
        for option, value in horde.items():
            yield {"horde": {option: literal(value)}}

    options = st.sampled_from(list(sampler.vocabulary.offered))
    faults = [{option: value} for option, value in sampler.sample(st.tuples(options, _VALUES))]
    yield from _among_valid_options(sampler.random_options, faults)


def _valid_parameters(sampler: Sampler) -> Iterator[Json]:
    yield from sampler.boundary("/parameters", GenerationMode.POSITIVE)
    yield from sampler.random("/parameters")


def _invalid_parameters(sampler: Sampler) -> Iterator[Json]:
    for body in sampler.boundary("/parameters", GenerationMode.NEGATIVE):
        for parameter, value in body.items():
            yield {parameter: literal(value)}

    parameters = st.sampled_from(list(properties("Parameters")))
    for parameter, value in sampler.sample(st.tuples(parameters, _VALUES)):
        yield {parameter: value}


_GENERATORS: dict[Generator, Callable[[Sampler], Iterator[Json]]] = {
    "valid-options": _valid_options,
    "unknown-keys": _unknown_keys,
    "both-lists": _both_lists,
    "colon-ids": _colon_ids,
    "dry-run": partial(_native_only_key, "dry_run"),
    "operation-key": partial(_native_only_key, "operation_key"),
    "unknown-choices": _unknown_choices,
    "wrong-types": _wrong_types,
    "valid-parameters": _valid_parameters,
    "invalid-parameters": _invalid_parameters,
}
