"""Decides whether an example has just the fault that its generator is about, and derives the example's control."""

from ..cases.models import Generator
from ..cases.values import DISCOVERED, literal, names_in
from ..contract.bodies import Json, horde_of, without
from ..contract.vocabulary import Vocabulary, fits, properties, valid_values


def control_for(generator: Generator, send: Json, vocabulary: Vocabulary) -> Json | None:
    """Return the control for the example `send`, or None if the example does not belong to this generator.

    An example belongs if it has the generator's fault and no other. For a `valid-` generator it must have none.
    The control is an overlay without the fault. So {} is a control too: it leaves the base request as it is.
    """
    has_unknown_placeholder = any(name not in DISCOVERED for name, _ in names_in(send))
    if has_unknown_placeholder:
        return None

    if generator == "colon-ids":
        belongs = ":" in send.get("model", "")
    elif generator == "valid-parameters":
        belongs = _has_only_parameters(send) and _are_valid_parameters(send)
    elif generator == "invalid-parameters":
        belongs = _has_only_parameters(send) and not _are_valid_parameters(send)
    elif generator == "valid-options":
        belongs = _are_valid_options(horde_of(send), vocabulary)
    elif generator == "invalid-declared-options":  # The control shows that the front has the option at all.
        [option] = horde_of(send)
        schema = vocabulary.offered.get(option)
        return None if schema is None else {"horde": {option: literal(valid_values(schema)[0])}}
    else:
        return _without_faulty_options(generator, horde_of(send), vocabulary)
    return {} if belongs else None


def _has_only_parameters(send: Json) -> bool:
    """Return whether `send` sets at least one parameter, nothing else, and none to null."""
    if not send or None in send.values():
        return False
    return send.keys() <= properties("Parameters").keys()


def _are_valid_parameters(send: Json) -> bool:
    schemas = properties("Parameters")
    return all(fits(schemas[key], value) for key, value in send.items())


def _are_valid_options(horde: Json, vocabulary: Vocabulary) -> bool:
    return not any(_fault_of(key, horde, vocabulary) for key in horde)


def _without_faulty_options(generator: Generator, horde: Json, vocabulary: Vocabulary) -> Json | None:
    """Return an overlay of the options without the generator's fault. Return None unless that is the only fault."""
    faulty_keys = [key for key in horde if _fault_of(key, horde, vocabulary) == generator]
    other_options = without(horde, *faulty_keys)
    if not faulty_keys or not _are_valid_options(other_options, vocabulary):
        return None
    return {"horde": other_options} if other_options else {}


def _fault_of(key: str, horde: Json, vocabulary: Vocabulary) -> str | None:
    """Return what is wrong with one key of `horde`, as the name of the generator for that fault, or None."""
    if key not in vocabulary.known:
        return "unknown-keys"
    if key in vocabulary.missing:
        return "missing"  # No generator has this fault, so the example is dropped.
    if key not in vocabulary.offered:
        return key.replace("_", "-")  # Each native-only key has a generator that is named after it.

    schema = vocabulary.offered[key]
    value = horde[key]
    if not fits(schema, value):
        is_choice = "enum" in schema and isinstance(value, str)
        return "unknown-choices" if is_choice else "wrong-types"
    if key == "ignore" and value and horde.get("only"):
        return "both-lists"
    return None
