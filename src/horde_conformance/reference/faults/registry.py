"""The table of faults."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Fault:
    """One way to break a clause."""

    name: str  # As `--fault` takes it.
    clause: str  # The id of the clause that must catch it.
    summary: str  # Completes "The deployment ...".
    overrides: tuple[type, ...]


FAULTS: dict[str, Fault] = {}


def fault(name: str, clause: str, summary: str, *overrides: type) -> None:
    """Register a way to break `clause`."""
    assert name not in FAULTS
    FAULTS[name] = Fault(name, clause, summary, overrides)
