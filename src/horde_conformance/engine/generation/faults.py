"""What makes an example one of a generator's own, and what its control is."""

from collections.abc import Callable
from functools import cache

from ...cases.models import Generator, Json
from ...cases.placeholders import DISCOVERED, names_in
from .. import contract

NATIVE_ONLY = ("dry_run", "operation_key")


@cache
def vocabulary() -> Json:
    return dict(contract.schema("Options")["properties"])


@cache
def public_options() -> Json:
    return {key: schema for key, schema in vocabulary().items() if key not in NATIVE_ONLY}


def _is_wrong(key: str, value: object) -> bool:
    return key in public_options() and not contract.valid_options({key: value})


def _is_unknown_choice(key: str, value: object) -> bool:
    return _is_wrong(key, value) and "enum" in vocabulary()[key] and isinstance(value, str)


_IS_FAULT: dict[Generator, Callable[[str, Json], bool]] = {
    "unknown-keys": lambda key, horde: key not in vocabulary(),
    "both-lists": lambda key, horde: key == "ignore" and all([horde.get("only"), horde[key]]),
    "dry-run": lambda key, horde: key == "dry_run",
    "operation-key": lambda key, horde: key == "operation_key",
    "unknown-choices": lambda key, horde: _is_unknown_choice(key, horde[key]),
    "wrong-types": lambda key, horde: _is_wrong(key, horde[key]) and not _is_unknown_choice(key, horde[key]),
}


def control_for(generator: Generator, send: Json) -> Json | None:
    """`send` without its fault; None unless it has the generator's fault and no other."""
    horde = send.get("horde", {})
    if any(name not in DISCOVERED for name, _ in names_in(send)):
        return None
    if generator == "colon-ids":
        return {} if send.get("model") and not contract.is_valid("ModelId", send["model"]) else None
    if generator == "valid-options":
        return {} if contract.valid_options(horde) else None
    rest = {key: value for key, value in horde.items() if not _IS_FAULT[generator](key, horde)}
    if rest == horde or not contract.valid_options(rest):
        return None
    return {"horde": rest} if rest else {}
