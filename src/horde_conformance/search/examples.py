"""The generators. Schemathesis draws each one's examples from our OpenAPI document."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from schemathesis import GenerationMode

from ..cases.models import Generator
from ..cases.values import literal
from ..contract.bodies import Json, without
from ..contract.vocabulary import Vocabulary, properties, schema_named
from .example_controls import control_for
from .sampler import Sampler


def examples_of(generator: Generator, sampler: Sampler) -> list[Json]:
    """Return a generator's distinct examples. Drop those that by chance lack its fault, or have a second one."""
    by_json = {}
    for example in _GENERATORS[generator](sampler):
        if control_for(generator, example, sampler.vocabulary) is not None:
            by_json[json.dumps(example)] = example
    return list(by_json.values())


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


def _refused_options(schema_name: str, sampler: Sampler) -> Iterator[Json]:
    for horde in sampler.random(schema_named(schema_name)):
        yield {"horde": horde}


def _colon_ids(sampler: Sampler) -> Iterator[Json]:
    yield from sampler.random(schema_named("ColonModel"))


def _unknown_choices(sampler: Sampler) -> Iterator[Json]:
    choices = _choices_by_option(sampler.vocabulary)
    if not choices:
        return
    words = "|".join(re.escape(word) for words in choices.values() for word in words)
    near_miss = {"type": "string", "pattern": f"^[ -~]?({words})[ -~]{{0,2}}$"}
    faults = sampler.random(_one_key_of(choices, near_miss))
    yield from _among_valid_options(sampler.random_options, map(literal, faults))


def _choices_by_option(vocabulary: Vocabulary) -> dict[str, list[str]]:
    """Return the words of each offered option that has words in its `enum`."""
    choices = {}
    for option, schema in vocabulary.offered.items():
        words = [choice for choice in schema.get("enum", ()) if choice and isinstance(choice, str)]
        if words:
            choices[option] = words
    return choices


def _wrong_types(sampler: Sampler) -> Iterator[Json]:
    for horde in sampler.boundary(sampler.options, GenerationMode.NEGATIVE):
        for option, value in horde.items():
            yield {"horde": {option: literal(value)}}
    faults = sampler.random(_one_key_of(sampler.vocabulary.offered, schema_named("AnyValue")))
    yield from _among_valid_options(sampler.random_options, faults)


def _invalid_declared_options(sampler: Sampler) -> Iterator[Json]:
    for option, schema in sampler.vocabulary.declared.items():
        for value in sampler.invalid_values(schema):
            yield {"horde": {option: literal(value)}}


def _valid_parameters(sampler: Sampler) -> Iterator[Json]:
    yield from sampler.boundary(sampler.parameters, GenerationMode.POSITIVE)
    yield from sampler.random(sampler.parameters)


def _invalid_parameters(sampler: Sampler) -> Iterator[Json]:
    for body in sampler.boundary(sampler.parameters, GenerationMode.NEGATIVE):
        for parameter, value in body.items():
            yield {parameter: literal(value)}
    yield from sampler.random(_one_key_of(properties("Parameters"), schema_named("AnyValue")))


def _one_key_of(names: Iterable[str], value_schema: Json) -> Json:
    """Return the schema of an object that has just one of these keys."""
    keys = {"minProperties": 1, "maxProperties": 1, "propertyNames": {"enum": list(names)}}
    return {"type": "object", **keys, "additionalProperties": value_schema}


_GENERATORS: dict[Generator, Callable[[Sampler], Iterator[Json]]] = {
    "valid-options": _valid_options,
    "unknown-keys": partial(_refused_options, "UnknownKey"),
    "both-lists": partial(_refused_options, "BothLists"),
    "colon-ids": _colon_ids,
    "dry-run": partial(_refused_options, "DryRun"),
    "operation-key": partial(_refused_options, "OperationKey"),
    "unknown-choices": _unknown_choices,
    "wrong-types": _wrong_types,
    "invalid-declared-options": _invalid_declared_options,
    "valid-parameters": _valid_parameters,
    "invalid-parameters": _invalid_parameters,
}
