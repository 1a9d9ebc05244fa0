"""Holds a case against the limits as it loads, with the values that are known by then.

The engine checks again as it binds a case, when it knows the rest.
"""

from collections.abc import Mapping
from typing import Any

from . import limits
from .directives import directives_in
from .fixed_values import FIXED_VALUES
from .limits import CaseError
from .models import CaseSpec, Step
from .overlay import Json
from .problems import Problems, located_steps
from .values import Location, Lookup, base_name, check_size, fill, neighbour


def too_large(spec: CaseSpec, written: Json, numbers: Mapping[str, int]) -> Problems:
    """The first limit that the case is above, if any. `numbers` are the deployment's settings."""
    lookup, total = _known_values(numbers), 0
    at: Location = ()
    try:
        for _, directive, at in directives_in(written):  # noqa: B007 (`at` is for the error.)
            check_size(directive, lookup)
        for place, step in located_steps(spec):
            at = (*place, "send" if step.raw is None else "raw")
            size = check_size(step.send if step.raw is None else step.raw, lookup)
            at = (*place, "pad_to")
            limits.check_padding(padding := _number(step.pad_to, lookup, 0))
            at = (*place, "parallel")
            limits.check_copies(copies := _copies(step, lookup))
            total += max(size, padding) * copies * getattr(step, "repeat", 1)
            limits.check_total(total)
    except CaseError as error:
        yield at, str(error)


def _copies(step: Step, lookup: Lookup) -> int:
    return _number(step.parallel.count, lookup, 1) if step.parallel else 1


def _number(written: int | str | None, lookup: Lookup, if_unknown: int) -> int:
    number = fill(written, lookup)
    return number if isinstance(number, int) else if_unknown


def _known_values(numbers: Mapping[str, int]) -> Lookup:
    """A value that only the target can give counts as empty."""

    def lookup(name: str) -> Any:
        if name in numbers:
            return numbers[name]
        if base_name(name) in numbers:
            return neighbour(name, numbers[base_name(name)])
        return FIXED_VALUES[name]() if name in FIXED_VALUES else ""

    return lookup
