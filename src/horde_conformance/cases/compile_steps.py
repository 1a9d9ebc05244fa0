"""Turns the steps of a case as written into the steps that a run sends."""

from collections.abc import Iterator
from dataclasses import fields
from typing import Any

from ..contract import codes
from ..contract.bodies import Json, horde_of, models_of
from ..contract.endpoints import ROUTES, Endpoint
from ..contract.paths import root_of
from .field_types import as_list
from .models import CaseSpec, Expectation, ListedStep, StepSpec, located_steps, repeat_count
from .overlay import overlay
from .steps import USUAL_DELIVERY, Aim, Delivery, Expected, FromEnvironment, HeaderText, Step

_DELIVERY_KEYS = {field.name for field in fields(Delivery)}


def compile_steps(
    spec: CaseSpec, base: Json, shape: Json, layers: list[Json], endpoint: Endpoint | None = None
) -> tuple[Step, ...]:
    """Return the steps of one case, with each repeat written out.

    A body is the `base` request overlaid with the `shape`, the step's `send`, and the `layers` of the variant and the
    matrix, in that order. An `endpoint` takes the place of every route that the case names.
    """
    steps: list[Step] = []
    for _, written in located_steps(spec):
        route = written.route or spec.route or "front"
        step = _compile_step(written, endpoint or ROUTES[route], base, shape, layers)
        steps += [step] * repeat_count(written)
    return tuple(steps)


def _compile_step(written: StepSpec, endpoint: Endpoint, base: Json, shape: Json, layers: list[Json]) -> Step:
    assert written.expect is not None
    body = overlay(base, shape, written.send, *layers) if _has_json_body(written) else None
    if body and body.get("stream") is True:  # However the request came to be streamed, its controls are too.
        shape = shape | {"stream": True}
    valid = overlay(base, shape) if shape else base
    return Step(
        aim=_aim(written, written.expect, endpoint, body),
        endpoint=endpoint,
        method=written.method,
        path=written.path or endpoint.chat_path,
        body=body,
        raw=written.raw,
        valid=valid,
        controls=_controls(written, valid),
        expect=_compile_expectation(written.expect, endpoint),
        wire=_compile_alternatives(written.wire, endpoint) if written.wire else (),
        given=_compile_alternatives(written.given.any_of, endpoint) if written.given else (),
        otherwise=written.given.otherwise if written.given else "",
        has_controls=bool(written.controls),
        may_be_refused=written.or_refused,
        capped=written.stop == "cap",
        about_model=_may_name_other_model(written, body),
        shaped=bool(shape),
        delivery=_delivery(written, valid),
        save=tuple(written.save.items()),
        unless=tuple(written.unless) if isinstance(written, ListedStep) else (),
    )


def _has_json_body(written: StepSpec) -> bool:
    if written.raw is not None:
        return False
    return written.method in ("POST", "PUT", "PATCH") or bool(written.send)


def _controls(written: StepSpec, valid: Json) -> tuple[Json, ...]:
    if not written.controls:
        return (valid,)
    return tuple(overlay(valid, control) for control in written.controls)


def _may_name_other_model(written: StepSpec, body: Json | None) -> bool:
    if body:
        return models_of(body) != ["$model"]
    return written.raw is not None


def _delivery(written: StepSpec, valid: Json) -> Delivery:
    stated_keys = _DELIVERY_KEYS & written.model_fields_set
    if not stated_keys:
        return USUAL_DELIVERY
    values: Json = {key: getattr(written, key) for key in stated_keys}
    values["headers"] = {name: _header_text(value) for name, value in written.headers.items()}
    values["key"] = _header_text(written.key) if written.key else None
    values["together"] = [overlay(valid, other) for other in written.together]
    return Delivery(**values)


def _header_text(written: str | dict[str, str]) -> HeaderText:
    return written if isinstance(written, str) else FromEnvironment(written["$env"])


def _aim(written: StepSpec, expect: Expectation, endpoint: Endpoint, body: Json | None) -> Aim:
    """Return the kind of answer that a step is after: the outcome that it names, or else what its checks imply."""
    is_post = written.method == "POST"
    if expect.outcome == "accepted":
        if not is_post:
            return Aim.ANSWERED
        # A job guard can be added only to a JSON body on the chat path. Without one, an accepted request is served.
        can_take_job_guard = written.raw is None and endpoint.is_chat_path(written.path or endpoint.chat_path)
        return Aim.ACCEPTED if can_take_job_guard else Aim.SERVED
    if expect.outcome:
        return Aim[expect.outcome.upper()]
    if expect.status == [503]:
        return Aim.UNSERVED
    if _describes_error(expect):
        return Aim.REFUSED
    is_dry_run = endpoint.is_backend and horde_of(body).get("dry_run") is True
    if is_post and not is_dry_run:
        return Aim.SERVED
    return Aim.ANSWERED


def _describes_error(expect: Expectation) -> bool:
    if expect.status:
        return min(expect.status) >= 400
    return "code" in expect.model_fields_set or "param" in expect.model_fields_set


def _compile_alternatives(alternatives: list[Expectation], endpoint: Endpoint) -> tuple[Expected, ...]:
    return tuple(_compile_expectation(alternative, endpoint) for alternative in alternatives)


def _compile_expectation(written: Expectation, endpoint: Endpoint) -> Expected:
    """Return the expectation with all of its keys as checks on paths of the observation."""
    checks: dict[str, Json] = {}
    for path, check in stated_checks(written, endpoint):
        checks[path] = checks.get(path, {}) | check
    return Expected(written.outcome, checks)


def stated_checks(written: Expectation, endpoint: Endpoint) -> Iterator[tuple[str, Json]]:
    """Yield each check with its path. A path may come twice, as from `status` and from `observed`."""
    stated_keys = written.model_fields_set  # A `code` or a `param` may be stated as null.
    if written.status:
        yield "status", _any_of(written.status)
    if "code" in stated_keys:
        names = as_list(written.code)
        yield "code", _any_of([codes.front_name(name) for name in names] if endpoint.is_backend else names)
    if "param" in stated_keys and not endpoint.is_backend:  # The native route names no param.
        yield "param", {"is": written.param}
    if written.within:
        yield "seconds", {"at_most": written.within}
    for root in ("reply", "headers", "events", "worker", "job"):
        for path, check in getattr(written, root).items():
            yield _with_lower_case_header(f"{root}.{path}"), check
    for path, check in written.observed.items():
        yield _with_lower_case_header(path), check


def _any_of(values: list[Any]) -> Json:
    return {"is": values[0]} if len(values) == 1 else {"in": values}


def _with_lower_case_header(path: str) -> str:
    """Return the path as the observation spells it, where the names of headers are in lower case."""
    return path.lower() if root_of(path) == "headers" else path
