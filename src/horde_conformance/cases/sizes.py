"""Checks a case against the limits as it loads, with the values that are known by then.

The engine checks again as it binds a case, when it knows the rest.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from . import limits
from .directives import directives_in
from .fixed_values import FIXED_VALUES
from .limits import CaseError
from .models import CaseSpec, StepSpec, located_steps, repeat_count
from .overlay import Json
from .values import Location, Lookup, base_name, check_size, fill, neighbour


class AboveLimit(Exception):
    """A limit that a case is above, and the key of the case at which that shows."""

    def __init__(self, location: Location, message: str) -> None:
        super().__init__(message)
        self.location = location
        self.message = message


def size_problem(spec: CaseSpec, written: Json, numbers: Mapping[str, int]) -> AboveLimit | None:
    """Return the first limit that the case is above, or None. `numbers` are the deployment's settings."""
    can_grow = spec.steps or spec.pad_to or spec.parallel or "$" in repr(written)
    if not can_grow:
        return None
    try:
        _check_sizes(spec, written, _known_values(numbers))
    except AboveLimit as error:
        return error
    return None


@contextmanager
def _errors_at(*location: str | int) -> Iterator[None]:
    """Give a limit's error its place in the file."""
    try:
        yield
    except CaseError as error:
        raise AboveLimit(location, str(error)) from None


def _check_sizes(spec: CaseSpec, written: Json, lookup: Lookup) -> None:
    for _, directive, location in directives_in(written):
        with _errors_at(*location):
            check_size(directive, lookup)

    total = 0
    for place, step in located_steps(spec):
        body_key = "send" if step.raw is None else "raw"
        with _errors_at(*place, body_key):
            size = check_size(getattr(step, body_key), lookup)
        with _errors_at(*place, "pad_to"):
            padding = _number(step.pad_to, lookup, if_unknown=0)
            limits.check_padding(padding)
        with _errors_at(*place, "parallel"):
            copies = _copies(step, lookup)
            limits.check_copies(copies)
            total += max(size, padding) * copies * repeat_count(step)
            limits.check_total(total)


def _copies(step: StepSpec, lookup: Lookup) -> int:
    if step.parallel is None:
        return 1
    return _number(step.parallel.count, lookup, if_unknown=1)


def _number(written: int | str | None, lookup: Lookup, if_unknown: int) -> int:
    number = fill(written, lookup)
    return number if isinstance(number, int) else if_unknown


def _known_values(numbers: Mapping[str, int]) -> Lookup:
    """Return a lookup of the values that are known at load time. One that only the target can give counts as empty."""

    def lookup(name: str) -> Any:
        if name in numbers:
            return numbers[name]
        if base_name(name) in numbers:
            return neighbour(name, numbers[base_name(name)])
        if name in FIXED_VALUES:
            return FIXED_VALUES[name]()
        return ""

    return lookup
