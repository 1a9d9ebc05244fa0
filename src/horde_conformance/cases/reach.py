"""What a case can show of its clause, and which paths through a front it takes."""

from ..results import EXPLORED, NATIVE_ROUTE, SHAPES
from .models import Clause
from .steps import Aim, Case


def is_decisive(case: Case, clause: Clause) -> bool:
    """Return whether the case would fail on a front that ignores its clause.

    For example, a front that ignores an option still passes a case which only checks that it is accepted.
    """
    if case.shows in ("accepted", "default") and case.shows != clause.shows:
        return False
    aims_that_pass_anyway = {Aim.ANY}
    if clause.shows in ("refused", "forwarded", "honoured"):
        aims_that_pass_anyway.add(Aim.ACCEPTED)
    has_no_steps = not case.steps  # It is one of the harness's own checks, which exist only when they find something.
    return has_no_steps or any(step.aim not in aims_that_pass_anyway for step in case.steps)


def paths_of(case: Case) -> tuple[str, ...]:
    """Return what sets the case's requests apart from a plain one: their shapes, the native route, or exploring."""
    if not case.steps:
        return ()
    last_step = case.steps[-1]
    request = last_step.body or {}
    paths = [shape for shape in SHAPES if request.get(shape)]
    if last_step.endpoint.is_backend:
        paths.append(NATIVE_ROUTE)
    if case.explore:
        paths.append(EXPLORED)
    return tuple(paths)
