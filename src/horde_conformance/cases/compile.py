"""From a case as written to the cases that run: variants by matrix by shapes, each as typed steps."""

import itertools
import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import fields
from functools import cache
from pathlib import Path

from .. import codes
from ..endpoints import NATIVE, ROUTES, Endpoint
from ..text import encodable
from . import models
from .models import CaseSpec, Expectation, ListedStep, Manifest, Need
from .overlay import Json, horde_of, models_of, nested, overlay
from .paths import root_of
from .steps import OBSERVED, USUAL, Aim, Case, Delivery, Expected, FromEnvironment, HeaderText, Step

_DELIVERY_KEYS = {field.name for field in fields(Delivery)}
_NO_WORKERS: models.WorkerQueries = {}


@cache
def _shared(needs: tuple[Need, ...]) -> frozenset[Need]:
    """Twenty thousand cases have a handful of different needs."""
    return frozenset(needs)


def size(spec: CaseSpec) -> int:
    """An upper bound on the cases that `spec` gives, without compiling it."""
    counts = [len(spec.variants or "."), len(spec.shapes or "."), *map(len, spec.matrix.values())]
    return math.prod(counts) * (2 if spec.native_clause else 1)


def compile_case(spec: CaseSpec, suite: Manifest, path: Path, line: int, bundled: bool = False) -> Iterator[Case]:
    axes = [[(f"{key}:{label(value)}", nested(key, value)) for value in values] for key, values in spec.matrix.items()]
    if spec.variants:
        axes.insert(0, list(spec.variants.items()))
    named = spec.shapes or ["plain"]
    shapes = named if isinstance(named, dict) else {name: suite.shapes[name] for name in named}

    def case(labels: list[str], clause: str, steps: tuple[Step, ...]) -> Case:
        declares = any(
            query.declares for pool in (spec.workers, *(w.workers for w in spec.ways)) for query in pool.values()
        )
        return Case(
            id=encodable(f"{spec.id}[{'+'.join(labels)}]" if labels else spec.id),
            clause=clause,
            title=spec.title,
            path=path,
            line=line,
            steps=steps,
            needs=_shared(tuple(_needs(spec, steps, declares, suite))),
            workers=spec.workers or _NO_WORKERS,
            ways=tuple(spec.ways),
            shape=_shape_of(steps[-1].body or {}, suite),
            shows=spec.shows,
            alone=spec.alone or declares or any(s.delivery.parallel or s.delivery.abandon for s in steps),
            generator=spec.generate,
            is_literal=not (bundled or spec.generate or isinstance(spec.shapes, list)),
        )

    for *cell, (name, shape) in itertools.product(*axes, shapes.items()):
        labels, layers = [each for each, _ in cell] + [name] * (name != "plain"), [layer for _, layer in cell]
        steps = _steps(spec, suite.request, shape, layers, None)
        yield case(labels, spec.clause, steps)
        if spec.native_clause and not shape and "stream" not in overlay({}, spec.send, *layers):
            yield case([*labels, "native"], spec.native_clause, _steps(spec, suite.request, shape, layers, NATIVE))


def label(value: object) -> str:
    """Words stand bare; other text is quoted, so that "1" and 1 differ."""
    if isinstance(value, str) and value.isidentifier() and value not in ("true", "false", "null"):
        return value
    return json.dumps(value, separators=(",", ":"))


def _steps(spec: CaseSpec, base: Json, shape: Json, layers: list[Json], moved: Endpoint | None) -> tuple[Step, ...]:
    steps: list[Step] = []
    all_steps: Sequence[models.Step] = spec.steps or [spec]
    for written in all_steps:
        endpoint = moved or ROUTES[written.route or spec.route or "front"]
        steps += [_step(written, endpoint, base, shape, layers)] * getattr(written, "repeat", 1)
    return tuple(steps)


def _step(step: models.Step, endpoint: Endpoint, base: Json, shape: Json, layers: list[Json]) -> Step:
    assert step.expect is not None
    has_body = step.raw is None and (step.method in ("POST", "PUT", "PATCH") or step.send)
    body = overlay(base, shape, step.send, *layers) if has_body else None
    if body and body.get("stream") is True:  # However the request came to be streamed, its controls are too.
        shape = shape | {"stream": True}
    valid = overlay(base, shape) if shape else base
    return Step(
        aim=_aim(step, step.expect, endpoint, body),
        endpoint=endpoint,
        method=step.method,
        path=step.path or endpoint.chat_path,
        body=body,
        raw=step.raw,
        valid=valid,
        controls=tuple(overlay(valid, control) for control in step.controls) if step.controls else (valid,),
        expect=_expected(step.expect, endpoint),
        wire=tuple(_expected(each, endpoint) for each in step.wire or ()),
        given=tuple(_expected(each, endpoint) for each in step.given.any_of) if step.given else (),
        otherwise=step.given.otherwise if step.given else "",
        has_controls=bool(step.controls),
        capped=step.stop == "cap",
        about_model=models_of(body) != ["$model"] if body else step.raw is not None,
        shaped=bool(shape),
        delivery=_delivery(step),
        save=tuple(step.save.items()),
        unless=tuple(step.unless) if isinstance(step, ListedStep) else (),
    )


def _delivery(step: models.Step) -> Delivery:
    stated: Json = {name: getattr(step, name) for name in _DELIVERY_KEYS & step.model_fields_set}
    if not stated:
        return USUAL
    stated["headers"] = {name: _header_text(value) for name, value in step.headers.items()}
    stated["key"] = _header_text(step.key) if step.key else None
    return Delivery(**stated)


def _header_text(written: str | dict[str, str]) -> HeaderText:
    return written if isinstance(written, str) else FromEnvironment(written["$env"])


def _aim(step: models.Step, expect: Expectation, endpoint: Endpoint, body: Json | None) -> Aim:
    if expect.outcome == "accepted" and (step.raw is not None or step.path or step.method != "POST"):
        return Aim.SERVED if step.method == "POST" else Aim.ANSWERED  # No job guard fits such a request.
    if expect.outcome:
        return Aim[expect.outcome.upper()]
    if expect.status == 503:
        return Aim.UNSERVED
    if expect.status >= 400 if expect.status else {"code", "param"} & expect.model_fields_set:
        return Aim.REFUSED
    quote = endpoint.is_backend and horde_of(body).get("dry_run") is True
    return Aim.SERVED if step.method == "POST" and not quote else Aim.ANSWERED


def _expected(written: Expectation, endpoint: Endpoint) -> Expected:
    stated, checks = written.model_fields_set, dict[str, Json]()
    if written.status:
        checks["status"] = {"is": written.status}
    if "code" in stated:
        checks["code"] = {"is": codes.front_name(written.code) if endpoint.is_backend else written.code}
    if "param" in stated and not endpoint.is_backend:
        checks["param"] = {"is": written.param}
    if written.within:
        checks["seconds"] = {"at_most": written.within}
    for root in ("reply", "headers", "events", "worker", "job"):
        for path, check in getattr(written, root).items():
            checks[f"{root}.{path.lower() if root == 'headers' else path}"] = check
    for path, check in written.observed.items():
        checks[path.lower() if root_of(path) == "headers" else path] = check
    return Expected(written.outcome, checks)


def _needs(spec: CaseSpec, steps: tuple[Step, ...], declares: bool, suite: Manifest) -> list[Need]:
    needs = set(spec.needs)
    if spec.workers or spec.ways:
        needs.add("native")
    for step in steps:
        roots = {root_of(path) for each in step.expectations for path in each.checks}
        needs.update(filter(None, map(OBSERVED.get, roots)))
        if step.endpoint.is_backend or step.unless:
            needs.add("native")
        if step.aim.takes_job:
            needs.update(["spend", "spare-jobs"] if suite.spare_jobs else ["spend"])
        if declares or step.delivery.first or step.delivery.answers or step.delivery.abandon:
            needs.add("own-workers")
    return sorted(needs)


def _shape_of(body: Json, suite: Manifest) -> str:
    """The bundled shape that a request has, whether by `shapes` or by its own keys."""
    for name, shape in suite.shapes.items():
        if any(body.get(key) for key in shape if key not in suite.request):
            return name
    return "plain"
