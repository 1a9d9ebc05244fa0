"""Expands a case as written into the cases that run: one for each variant, matrix cell and shape."""

import itertools
import json
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ..contract.bodies import Json
from ..contract.endpoints import NATIVE
from ..contract.paths import root_of
from ..support.text import encodable
from .compile_steps import compile_steps
from .models import OBSERVED, CaseSpec, Manifest, Need, WorkerQueries
from .overlay import nested, overlay
from .steps import Case, Step

_PLAIN = "plain"  # The shape that adds nothing to a request, and no label to an id.
_NO_WORKERS: WorkerQueries = {}  # Shared by the many cases that name no worker.


class _Choice(NamedTuple):
    """One variant, or one value of a matrix key."""

    label: str  # What it adds to the case's id.
    layer: Json  # What it lays over the request.


def max_case_count(spec: CaseSpec) -> int:
    """Return an upper bound on the number of cases that `spec` expands to, without compiling it."""
    count = 1
    for axis in (spec.variants, spec.shapes, *spec.matrix.values()):
        if axis:
            count *= len(axis)
    if spec.native_clause:
        count *= 2
    return count


def compile_case(spec: CaseSpec, suite: Manifest, path: Path, line: int, *, bundled: bool = False) -> Iterator[Case]:
    """Yield the cases that `spec` expands to.

    With `native_clause`, each case without a shape is yielded a second time, for the native route.
    """
    declares = _has_declaration(spec)
    names_bundled_shapes = isinstance(spec.shapes, list)
    is_literal = not (bundled or spec.generate or names_bundled_shapes)

    def make_case(labels: list[str], clause: str, steps: tuple[Step, ...]) -> Case:
        return Case(
            id=_case_id(spec.id, labels),
            clause=clause,
            title=spec.title,
            path=path,
            line=line,
            steps=steps,
            needs=_needs(spec, steps, suite, declares=declares),
            workers=spec.workers or _NO_WORKERS,
            ways=tuple(spec.ways),
            shape=_shape_of(steps[-1].body or {}, suite),
            shows=spec.shows,
            alone=spec.alone or declares or any(_must_be_alone(step) for step in steps),
            generator=spec.generate,
            about=tuple(spec.about),
            is_literal=is_literal,
        )

    if spec.explore:
        yield _as_explored(make_case([], spec.clause, compile_steps(spec, suite.request, {}, [])), spec)
        return
    shapes = _shapes(spec, suite)
    for choices in itertools.product(*_axes(spec)):
        layers = [choice.layer for choice in choices]
        for shape_name, shape in shapes.items():
            labels = [choice.label for choice in choices]
            if shape_name != _PLAIN:
                labels.append(shape_name)
            yield make_case(labels, spec.clause, compile_steps(spec, suite.request, shape, layers))

            if spec.native_clause and _suits_native_route(spec, shape, layers):
                native_steps = compile_steps(spec, suite.request, shape, layers, endpoint=NATIVE)
                yield make_case([*labels, "native"], spec.native_clause, native_steps)


def _as_explored(case: Case, spec: CaseSpec) -> Case:
    """Return the case with its exploration. If its rows reach the backend, it needs own workers: they are many."""
    variants = tuple((spec.variants or {}).values())
    [step] = case.steps
    about_model = step.about_model or any(variant.keys() & {"model", "models"} for variant in variants)
    needs = set(case.needs)
    if step.is_for_backend:
        needs.add("own-workers")
    steps = (replace(step, about_model=about_model),)
    return replace(case, steps=steps, needs=frozenset(needs), explore=spec.explore, variants=variants)


def _must_be_alone(step: Step) -> bool:
    delivery = step.delivery
    return bool(delivery.parallel or delivery.together or delivery.abandon or delivery.same_prompt)


def label(value: object) -> str:
    """Return a value as it stands in a case's id. Words stand bare; other text is quoted, so that "1" and 1 differ."""
    if isinstance(value, str) and value.isidentifier() and value not in ("true", "false", "null"):
        return value
    return json.dumps(value, separators=(",", ":"))


def _case_id(written_id: str, labels: list[str]) -> str:
    if not labels:
        return encodable(written_id)
    return encodable(f"{written_id}[{'+'.join(labels)}]")


def _axes(spec: CaseSpec) -> list[list[_Choice]]:
    """Return the lists from which each case takes one choice: the variants, then each key of the matrix."""
    axes = []
    if spec.variants:
        axes.append([_Choice(name, layer) for name, layer in spec.variants.items()])
    for path, values in spec.matrix.items():
        axes.append([_Choice(f"{path}:{label(value)}", nested(path, value)) for value in values])
    return axes


def _shapes(spec: CaseSpec, suite: Manifest) -> dict[str, Json]:
    """Return the case's shapes by name. It either writes them out, or names those of its suite."""
    if isinstance(spec.shapes, dict):
        return spec.shapes
    names = spec.shapes or [_PLAIN]
    return {name: suite.shapes[name] for name in names}


def _suits_native_route(spec: CaseSpec, shape: Json, layers: list[Json]) -> bool:
    """Return whether the request has no shape and says nothing of streaming."""
    return not shape and "stream" not in overlay({}, spec.send, *layers)


def _has_declaration(spec: CaseSpec) -> bool:
    """Return whether the case changes what any of our own workers declare."""
    queries = list(spec.workers.values())
    for way in spec.ways:
        queries += way.workers.values()
    return any(query.declares for query in queries)


def _needs(spec: CaseSpec, steps: tuple[Step, ...], suite: Manifest, *, declares: bool) -> frozenset[Need]:
    """Return what a run must have for this case: what the case states, and what follows from its content."""
    needs = set(spec.needs)
    if spec.workers or spec.ways:
        needs.add("native")
    if declares:
        needs.add("own-workers")
    for step in steps:
        needs.update(_needs_of_checks(step))
        if step.endpoint.is_backend or step.unless:
            needs.add("native")
        if step.aim.takes_job:
            needs.add("spend")
            if suite.spare_jobs:
                needs.add("spare-jobs")
        if step.delivery.directs_workers:
            needs.add("own-workers")
    return _interned(frozenset(needs))


def _needs_of_checks(step: Step) -> Iterator[Need]:
    """Yield what it takes to see each part of the observation that the step checks."""
    for expectation in step.expectations:
        for path in expectation.checks:
            need = OBSERVED.get(root_of(path))
            if need:
                yield need


@cache
def _interned(needs: frozenset[Need]) -> frozenset[Need]:
    """Return one object for all equal sets: twenty thousand cases have a handful of different needs."""
    return needs


def _shape_of(body: Json, suite: Manifest) -> str:
    """Return the name of the first bundled shape that a request has, whether by `shapes` or by its own keys.

    A shape is recognised by a key that it adds to the base request, such as `stream` or `tools`.
    """
    for name, shape in suite.shapes.items():
        for key in shape:
            if key not in suite.request and body.get(key):
                return name
    return _PLAIN
