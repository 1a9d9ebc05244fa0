"""The table of faults."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Fault:
    name: str
    clause: str
    summary: str
    overrides: tuple[type, ...]


FAULTS: dict[str, Fault] = {}


def fault(name: str, clause: str, summary: str, *overrides: type) -> None:
    """Register a way to break `clause`."""
    assert name not in FAULTS
    FAULTS[name] = Fault(name, clause, summary, overrides)
