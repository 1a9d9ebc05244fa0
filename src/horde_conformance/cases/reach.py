"""What a case can show of its clause, and which paths through a front it takes."""

from .models import Clause, Manifest
from .steps import Aim, Case

NATIVE_ROUTE = "route"
EXPLORED = "explored"


def is_decisive(case: Case, clause: Clause) -> bool:
    """Return whether the case would fail on a front that ignores its clause.

    That an option is accepted, for one, says nothing of whether it takes effect.
    """
    if case.shows in ("accepted", "default") and case.shows != clause.shows:
        return False
    aims_that_pass_anyway = {Aim.ANY}
    if clause.shows in ("refused", "forwarded", "honoured"):
        aims_that_pass_anyway.add(Aim.ACCEPTED)
    is_unplanned = not case.steps
    return is_unplanned or any(step.aim not in aims_that_pass_anyway for step in case.steps)


def paths_of(case: Case, suite: Manifest) -> tuple[str, ...]:
    """Return what sets the case's requests apart from a plain one: their shapes, the native route, or exploring."""
    last_step = case.steps[-1] if case.steps else None
    if last_step is None:
        return ()
    request = last_step.body or {}
    paths = [shape for shape in suite.shapes if request.get(shape)]  # A shape has the name of its field.
    if last_step.endpoint.is_backend:
        paths.append(NATIVE_ROUTE)
    if case.explore:
        paths.append(EXPLORED)
    return tuple(paths)
