"""The table of faults."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Fault:
    name: str
    clause: str
    summary: str
    override: type


FAULTS: dict[str, Fault] = {}


def fault(name: str, clause: str, summary: str) -> Callable[[type], type]:
    """Register the decorated subclass as a fault that breaks `clause`."""

    def register(override: type) -> type:
        FAULTS[name] = Fault(name, clause, summary, override)
        return override

    return register
