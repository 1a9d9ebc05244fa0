"""The table of faults."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Fault:
    """One way to break a clause."""

    name: str  # As `--fault` takes it.
    clause: str  # The id of the clause that must catch it.
    summary: str  # Completes "The deployment ...".
    overrides: tuple[type, ...]


class UnknownFault(LookupError):
    """A fault's name, or a piece of a composed name, does not exist. `known` has the names that could stand there."""

    def __init__(self, kind: str, name: str, known: Iterable[str]) -> None:
        super().__init__(f"unknown {kind} {name!r}")
        self.kind = kind
        self.name = name
        self.known = list(known)


FAULTS: dict[str, Fault] = {}


def fault(name: str, clause: str, summary: str, *overrides: type) -> None:
    """Register a way to break `clause`."""
    assert name not in FAULTS
    FAULTS[name] = Fault(name, clause, summary, overrides)
