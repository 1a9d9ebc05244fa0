"""What makes an example one of a generator's own, and what its control is."""

from ..cases.models import Generator
from ..cases.overlay import Json, horde_of, without
from ..cases.values import DISCOVERED, names_in
from ..cases.vocabulary import Vocabulary, fits, properties


def control_for(generator: Generator, send: Json, vocabulary: Vocabulary) -> Json | None:
    """`send` without its fault; None unless it has the generator's fault and no other."""
    if any(name not in DISCOVERED for name, _ in names_in(send)):
        return None
    if generator == "colon-ids":
        return {} if ":" in send.get("model", "") else None
    if generator.endswith("-parameters"):
        schemas = properties("Parameters")
        known = bool(send) and send.keys() <= schemas.keys() and None not in send.values()
        valid = known and all(fits(schemas[key], value) for key, value in send.items())
        return {} if known and valid == (generator == "valid-parameters") else None

    horde = horde_of(send)
    faults = [key for key in horde if _fault(key, horde, vocabulary) == generator]
    rest = without(horde, *faults)
    if any(_fault(key, rest, vocabulary) for key in rest) or bool(faults) == (generator == "valid-options"):
        return None
    return {"horde": rest} if rest and faults else {}


def _fault(key: str, horde: Json, vocabulary: Vocabulary) -> str | None:
    """The generator whose kind of fault this key is, if it is one."""
    if key not in vocabulary.known:
        return "unknown-keys"
    if (schema := vocabulary.offered.get(key)) is None:
        return "missing" if key in vocabulary.missing else key.replace("_", "-")
    if not fits(schema, horde[key]):
        return "unknown-choices" if "enum" in schema and isinstance(horde[key], str) else "wrong-types"
    return "both-lists" if key == "ignore" and horde.get("only") and horde[key] else None
