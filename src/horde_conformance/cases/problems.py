"""What a case may not say, although each of its keys is right: above all, what nothing would check."""

import re
from collections.abc import Iterator, Mapping
from functools import reduce
from operator import getitem
from typing import Any

from ..text import unknown
from . import models
from .directives import directive_problem, directives_in
from .models import CaseSpec, Manifest
from .overlay import OMIT, Json, horde_of
from .paths import root_of
from .steps import OBSERVED, Aim, Case, Step
from .values import DISCOVERED, Location, base_name, names_in

Problems = Iterator[tuple[Location, str]]

_STEP_KEYS = set(models.Step.model_fields) - {"route"}
_BESIDE_GENERATE = {"id", "clause", "title", "generate", "expect", "wire"}
_SENT = ("send", "raw", "path", "headers", "key", "pad_to", "parallel", "controls", "first", "answers")
_CHECKED = ("given", "expect", "wire", "never_served")
_LIST_ITEM = re.compile(r"\[|\b(messages|models|tools|stop|only|ignore)\.(-?\d+|\*)(\.|$)")
_SECRET = ("key", "headers")  # No message repeats their text.
# How deep the overlay begins below each key that holds one.
_OVERLAYS: dict[str | int, int] = {
    "send": 1,
    "headers": 1,
    "key": 1,
    "variants": 2,
    "controls": 2,
    "shapes": 2,
    "matrix": 3,
    "ways": 3,
}
_BODIES = ("send", "variants", "controls", "shapes", "ways")  # Those whose overlay is a whole request.


def in_spec(spec: CaseSpec, suite: Manifest) -> Problems:
    """Before the case is compiled."""
    if not spec.id.strip():
        yield (), "the id is empty"
    yield from _clashing_keys(spec)
    yield from _in_shapes_and_matrix(spec, suite)
    yield from _in_unless(spec.steps or [])
    for at, step in located_steps(spec):
        yield from _in_written_step(spec, step, at)


def _clashing_keys(spec: CaseSpec) -> Problems:
    stated = spec.model_fields_set
    for key, clashes in (("steps", stated & {*_STEP_KEYS, "generate"}), ("generate", stated - _BESIDE_GENERATE)):
        if getattr(spec, key) and clashes:
            yield (), f"{min(clashes)!r} cannot stand beside {key!r}"


def _in_shapes_and_matrix(spec: CaseSpec, suite: Manifest) -> Problems:
    shape_names = spec.shapes if isinstance(spec.shapes, list) else []
    for name in shape_names:
        if name not in suite.shapes:
            yield ("shapes",), unknown("shape", name, suite.shapes)
    for path in spec.matrix:
        if _LIST_ITEM.search(path):
            yield ("matrix", path), "a matrix sets keys, not items of a list; give the whole list as each value"


def _in_unless(steps: list[models.ListedStep]) -> Problems:
    if steps and steps[0].unless:
        yield (), "the first step cannot have 'unless', or the case could send nothing"
    if any(step.unless and step.save for step in steps):
        yield (), "'save' cannot stand beside 'unless'"


def _in_written_step(spec: CaseSpec, step: models.Step, at: Location) -> Problems:
    if step.expect is None:
        yield at, "'expect' is missing"
    elif step.expect.outcome == "any" and all(each.outcome == "any" for each in step.wire or ()):
        yield at, "'expect: any' needs 'wire', or the case could not fail"
    has_body = step.send or step.stop or spec.variants or spec.matrix or spec.shapes or spec.ways
    if has_body and (step.raw is not None or step.method in ("GET", "HEAD")):
        yield at, "'send', 'stop', 'variants', 'matrix' and 'shapes' need a JSON body: not 'raw', GET or HEAD"
    if (step.route or spec.route) == "native" and step.expect and "param" in step.expect.model_fields_set:
        yield (*at, "expect"), "the native route names no param, so this check could not fail"


def in_values(spec: CaseSpec, written: Json, numbers: Mapping[str, int]) -> Problems:
    """Each `$` must mean something where it stands."""
    known = [*DISCOVERED, *numbers]
    yield from _dollars(written, ("workers",), (), known, numbers)
    pools = [spec.workers, *(way.workers for way in spec.ways)]
    known += [name for pool in pools for name, query in pool.items() if query.count != "none"]
    yield from _dollars(written, ("variants", "matrix", "shapes", "ways"), (), known, numbers)
    for at, step in located_steps(spec):
        yield from _dollars(_at(written, at), (*_SENT, *_CHECKED, "unless"), at, known, numbers)
        known += step.save


def in_clause(written: Json) -> Problems:
    """A clause's checks belong to no case, so they have only the values that the target gives."""
    return _dollars(written, ("never_served",), (), list(DISCOVERED), {})


def in_case(case: Case, spec: CaseSpec) -> Problems:
    """After it is compiled."""
    places = [at for at, step in located_steps(spec) for _ in range(getattr(step, "repeat", 1))]
    for at, step in zip(places, case.steps, strict=True):
        yield from (((*at, key), message) for key, message in _in_step(step))
    allowed = Aim.ACCEPTED if str(case.generator).startswith("valid-") else Aim.REFUSED
    if case.generator and case.steps[0].aim not in (allowed, Aim.ANY):
        yield ("expect",), f"this expectation does not fit what {case.generator} generates"


def _in_step(step: Step) -> Iterator[tuple[str, str]]:
    """Each problem, with the key of the step at which it stands."""
    yield from _in_checks(step)
    yield from _in_stop(step)
    yield from _in_delivery(step)


def _in_checks(step: Step) -> Iterator[tuple[str, str]]:
    for key, expectations in (("expect", [step.expect]), ("wire", step.wire), ("given", step.given)):
        for each in expectations:
            roots = {root_of(path) for path in each.checks}
            for root in sorted(roots - OBSERVED.keys()):
                yield key, unknown("part of the observation", root, OBSERVED)
            unserved = each.outcome in ("refused", "unserved") or (key != "given" and step.aim is not Aim.SERVED)
            if unserved and roots & {"worker", "job"}:
                yield key, "no worker serves this request, so a check on 'worker' or 'job' could not fail"


def _in_stop(step: Step) -> Iterator[tuple[str, str]]:
    if step.capped and step.aim not in (Aim.REFUSED, Aim.ACCEPTED, Aim.ANY):
        yield "stop", "'stop' keeps the request from being served, so it cannot stand beside this expectation"
    if step.capped and any(horde_of(body).get("max_kudos", 1) != 1 for body in (step.body, *step.controls)):
        yield "stop", "'stop: cap' sets max_kudos, so the request and its controls cannot have their own"


def _in_delivery(step: Step) -> Iterator[tuple[str, str]]:
    delivery = step.delivery
    if (delivery.first or delivery.answers or delivery.abandon) and not step.aim.takes_job:
        yield "expect", "'first', 'answers' and 'abandon' need a request that is served or unserved"
    copies = delivery.parallel
    if copies and isinstance(copies.count, int) and (copies.at_least or 0) > copies.count:
        yield "parallel", "'at_least' is above 'count', so it could not be met"
    if (delivery.pad_to or delivery.stall) and step.body is None and step.raw is None:
        yield "method", "'pad_to' and 'stall' need a body"
    if {"content-length", "transfer-encoding"} & {name.lower() for name in delivery.headers}:
        yield "headers", "the length of the body is set for each request; see 'pad_to'"


def _at(written: Any, location: Location) -> Any:
    return reduce(getitem, location, written)


def located_steps(spec: CaseSpec) -> list[tuple[Location, models.Step]]:
    return [(("steps", index), step) for index, step in enumerate(spec.steps)] if spec.steps else [((), spec)]


def _dollars(
    written: Json, keys: tuple[str, ...], at: Location, known: list[str], numbers: Mapping[str, int]
) -> Problems:
    """What is wrong with the placeholders and the directives under these `keys`."""
    for key in [key for key in written if key in keys and "$" in repr(written[key])]:
        for name, location in names_in(written[key], (key,)):
            if name not in known and base_name(name) not in known and not _omits(written, location):
                hint = unknown("value", f"${name}", [f"${each}" for each in known])
                if key in _SECRET:
                    hint = f"{key}: a $ here begins no known value"
                yield (*at, *location), f"{hint} (write $$ for a dollar sign)"
        for name, mapping, location in directives_in(written[key], (key,)):
            if name == "$env":
                if key not in _SECRET:
                    yield (*at, *location), "$env stands in 'key' or 'headers' alone, where its value can be masked"
            elif problem := directive_problem(name, mapping, numbers) or _misplaced(name, mapping, location):
                yield (*at, *location), problem


def _misplaced(name: str, mapping: Json, location: Location) -> str | None:
    """Why a well-formed directive cannot stand where it does."""
    key, around = location[0], location[:-1]
    if key in _BODIES and len(around) == _OVERLAYS[key]:
        return f"{name} gives one value, so it stands under a key of the request, not in place of the request"
    if name != "$at":
        return None
    if "$join" in around or around[-1] == "$repeat":
        return "$at is known only after the answer, so it cannot be joined or repeated"
    if key not in _CHECKED or root_of(mapping[name]) not in OBSERVED:
        return f"$at stands in a check, and its path begins with one of {', '.join(OBSERVED)}"
    return None


def _omits(written: Json, location: Location) -> bool:
    """Whether `$omit` stands where it means something: as the whole value of an overlay's key."""
    start = _OVERLAYS.get(location[0])
    whole = _at(written, location) == OMIT
    return whole and start is not None and all(isinstance(part, str) for part in location[start:])
