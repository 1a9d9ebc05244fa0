"""Job guards: additions to a request that make a front halt it after validation and before it becomes a job.

A control must show that a request is valid, and a guard lets it do so for free. The ADR fixes no order of checks and
few codes, so `horde.calibration` tries each guard on the front before it is relied on.
"""

from collections.abc import Callable
from dataclasses import dataclass

from ..contract import codes
from ..contract.bodies import Json, without
from ..contract.endpoints import FRONT, Endpoint
from ..contract.fixed_values import UNKNOWN_WORKER_ID


@dataclass(frozen=True)
class Guard:
    upstream_code: str  # The error with which upstream answers it.
    add_to: Callable[[Json], Json | None]  # Gives None where it would overwrite what the request is about.
    options: tuple[str, ...] = ()  # The options that it uses.

    @property
    def changes_model(self) -> bool:
        """A guard either adds an option or changes the model's id."""
        return not self.options


@dataclass(frozen=True)
class ValidRequests:
    """The plain requests of a run, with its model filled in, and what else choosing a guard depends on."""

    base: Json
    shapes: list[Json]  # The base request in each bundled shape. The first is the plain one.
    model: str
    has_model: bool  # False if the front lists no model, so that `model` is made up.
    missing_options: frozenset[str]  # Those of --without-option.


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


def _with_unknown_worker(body: Json) -> Json | None:
    horde = body.get("horde", {})
    if not isinstance(horde, dict):
        return None
    for key in ("only", "ignore"):
        if isinstance(horde.get(key), list) and horde[key]:
            return body | {"horde": horde | {key: [UNKNOWN_WORKER_ID, *horde[key]]}}
    if "only" in horde or "ignore" in horde:
        return None
    return body | {"horde": horde | {"only": [UNKNOWN_WORKER_ID]}}


COLON_ID = Guard("model_not_found", lambda body: _with_model_suffix(body, ":guard"))
KUDOS_CAP = Guard(codes.CAP, _with_kudos_cap, ("max_kudos",))
NO_SUCH_WORKER = Guard(codes.UNKNOWN_WORKER, _with_unknown_worker, ("only", "ignore"))
NO_SUCH_MODEL = Guard(codes.UNKNOWN_MODEL, lambda body: _with_model_suffix(body, ".absent"))


def with_guards(body: Json, guards: list[Guard]) -> Json:
    """Return `body` with each of the guards that can be added to it."""
    for guard in guards:
        body = guard.add_to(body) or body
    return body


def suitable_guards(body: Json, endpoint: Endpoint, valid: ValidRequests, keep_model: bool) -> list[Guard]:
    """Return the guards that may go with `body`, cheapest first. With `keep_model`, its model id is what is tested."""
    # The front answers the colon by itself, so that guard shows nothing about fields that the backend checks.
    shape = without(body, "horde", "stream") if body.get("stream") is False else without(body, "horde")
    colon_will_do = endpoint is FRONT and shape in valid.shapes
    colon = [COLON_ID] if colon_will_do else []
    if not valid.has_model:
        return [*colon, NO_SUCH_MODEL]
    if keep_model:
        return [KUDOS_CAP, NO_SUCH_WORKER]
    return [*colon, KUDOS_CAP, NO_SUCH_WORKER, NO_SUCH_MODEL]
