"""From a case as written to the cases that run."""

import itertools
import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ..text import encodable
from .models import CaseSpec, Json, Route, Step
from .overlay import nested, overlay

Aim = Literal["refused", "accepted", "served", "unserved", "answered", "any"]


@dataclass(frozen=True, slots=True)
class Case:
    id: str
    clause: str
    route: Route
    spec: CaseSpec
    layers: tuple[Json, ...]  # The variant and the matrix cell, laid over each step's `send`.
    path: Path
    line: int

    @property
    def steps(self) -> Sequence[Step]:
        return self.spec.all_steps

    @property
    def needs(self) -> list[str]:
        """The options without which the case is skipped."""
        on_worker = any(step.expect and step.expect.worker for step in self.steps)
        on_pool = self.spec.workers or any(step.unless for step in self.spec.steps or ())
        native = self.route == "native" or on_pool or on_worker or "native" in self.spec.needs
        spend = self.jobs or "spend" in self.spec.needs
        return ["--native-url"] * bool(native) + ["--spend"] * bool(spend)

    @property
    def jobs(self) -> int:
        """The most jobs that the case creates on a conforming front."""
        aims = [self.aim(step) for step in self.steps]
        controls = sum(
            len(step.controls or [{}]) for step, aim in zip(self.steps, aims, strict=True) if aim == "unserved"
        )
        return aims.count("served") + aims.count("unserved") + controls

    def aim(self, step: Step) -> Aim:
        """The kind of answer that a step is after, which decides how it is sent and judged."""
        assert step.expect is not None
        outcome, status = step.expect.outcome, step.expect.status
        if outcome == "accepted" and (step.raw is not None or step.path or step.method != "POST"):
            return "served" if step.method == "POST" else "answered"  # No stop fits such a request.
        if outcome:
            return outcome
        if status == 503:
            return "unserved"
        if status >= 400 if status else {"code", "param"} & step.expect.model_fields_set:
            return "refused"
        horde = overlay({}, step.send, *self.layers).get("horde")
        quote = self.route == "native" and isinstance(horde, dict) and horde.get("dry_run") is True
        return "served" if step.method == "POST" and not quote else "answered"


def size(spec: CaseSpec) -> int:
    """An upper bound on the cases that `spec` expands to, without expanding it."""
    routes = 2 if spec.native_clause else 1
    return len(spec.variants or [None]) * math.prod(map(len, spec.matrix.values())) * routes


def expand(spec: CaseSpec, path: Path, line: int) -> Iterator[Case]:
    axes = [[(f"{key}:{_label(value)}", nested(key, value)) for value in values] for key, values in spec.matrix.items()]
    if spec.variants:
        axes.insert(0, list(spec.variants.items()))
    for cell in itertools.product(*axes):
        labels, layers = [label for label, _ in cell], tuple(layer for _, layer in cell)
        yield Case(_id(spec, labels), spec.clause, spec.route, spec, layers, path, line)
        if spec.native_clause and "stream" not in overlay({}, spec.send, *layers):
            yield Case(_id(spec, [*labels, "native"]), spec.native_clause, "native", spec, layers, path, line)


def _id(spec: CaseSpec, labels: list[str]) -> str:
    return encodable(f"{spec.id}[{'+'.join(labels)}]" if labels else spec.id)


def _label(value: object) -> str:
    """Words stand bare; other text is quoted, so that "1" and 1 differ."""
    if isinstance(value, str) and value.isidentifier() and value not in ("true", "false", "null"):
        return value
    return json.dumps(value, separators=(",", ":"))
