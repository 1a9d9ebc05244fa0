"""Job guards: additions to a request that make a front halt it after validation, before it becomes a job.

A control must show that a request is valid, and a guard lets it do so without a generation.
"""

from collections.abc import Callable
from dataclasses import dataclass

from ..contract import codes
from ..contract.bodies import Json, models_of
from ..contract.endpoints import FRONT, Endpoint
from .request import Depth


@dataclass(frozen=True)
class Guard:
    upstream_code: str  # The error with which upstream answers it.
    add_to: Callable[[Json], Json | None]  # Gives None where it would overwrite what the request is about.
    comes_after: Depth
    changes_model: bool


def _with_model_suffix(body: Json, suffix: str) -> Json | None:
    match body:
        case {"model": str(model)}:
            return body | {"model": model + suffix}
        case {"models": [str(model)]}:
            return body | {"models": [model + suffix]}
    return None


def _with_kudos_cap(body: Json) -> Json | None:
    horde = body.get("horde", {})
    if not isinstance(horde, dict):
        return None
    if "max_kudos" not in horde:
        return body | {"horde": horde | {"max_kudos": 1}}
    return body if horde["max_kudos"] == 1 else None


# The front answers the colon by itself, so it does not wait for the backend's rate limit.
COLON_ID = Guard("model_not_found", lambda body: _with_model_suffix(body, ":guard"), Depth.FRONT, changes_model=True)
KUDOS_CAP = Guard(codes.CAP, _with_kudos_cap, Depth.ALL, changes_model=False)
# This is the only guard for a front that lists no model, and for a request that has its own `max_kudos`.
ABSENT_MODEL = Guard(
    codes.UNKNOWN_MODEL, lambda body: _with_model_suffix(body, ".absent"), Depth.FIELDS, changes_model=True
)


def suitable_guards(body: Json, endpoint: Endpoint, depth: Depth, usual_models: list[str]) -> list[Guard]:
    """Return the guards that may go with `body`, the preferred one first. Only a usual model's id may be changed."""
    guards = [COLON_ID, KUDOS_CAP, ABSENT_MODEL] if endpoint is FRONT else [KUDOS_CAP, ABSENT_MODEL]
    is_about_model_id = not any(models_of(body) == [model] for model in usual_models)
    if is_about_model_id:
        guards = [guard for guard in guards if not guard.changes_model]
    return [guard for guard in guards if guard.comes_after >= depth and guard.add_to(body) is not None]


def with_guards(body: Json, guards: list[Guard]) -> Json:
    """Return `body` with each of the guards that can be added to it."""
    for guard in guards:
        body = guard.add_to(body) or body
    return body
