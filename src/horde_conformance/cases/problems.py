"""Finds the mistakes in a case that its schema cannot: keys that clash, and checks that could never fail."""

import re
from collections.abc import Iterable, Iterator

from ..contract.bodies import horde_of
from ..contract.endpoints import FRONT
from ..contract.paths import root_of
from ..contract.vocabulary import Vocabulary
from ..support.text import unknown
from .compile_steps import stated_checks
from .models import (
    OBSERVED,
    CaseSpec,
    Expectation,
    Explore,
    ListedStep,
    Manifest,
    StepSpec,
    located_steps,
    repeat_count,
)
from .steps import Aim, Case, Expected, Step
from .values import Location

Problems = Iterator[tuple[Location, str]]  # Each has a location within the case, and a message.

_NOT_BESIDE_STEPS = (set(StepSpec.model_fields) - {"route"}) | {"generate", "explore"}
_NOT_BESIDE_EXPLORE = {
    *("matrix", "shapes", "ways", "native_clause", "route", "raw", "method", "path", "pad_to", "stall"),
    *("parallel", "together", "same_prompt", "abandon", "first", "save", "or_refused"),
}
_ALLOWED_BESIDE_OPTION = {"id", "clause", "title", "explore", "expect"}
_ALLOWED_BESIDE_GENERATE = {"id", "clause", "title", "about", "generate", "expect", "wire"}
_HAS_CAP = re.compile(r'"max_kudos"\s*:\s*1\b')
_PATH_INTO_LIST = re.compile(r"\[|\b(messages|models|tools|stop|only|ignore)\.(-?\d+|\*)(\.|$)")


def in_spec(spec: CaseSpec, suite: Manifest) -> Problems:
    """Yield the problems that show before the case is compiled."""
    if not spec.id.strip():
        yield (), "the id is empty"
    yield from _clashing_keys(spec)
    yield from _in_shapes_and_matrix(spec, suite)
    if spec.steps:
        yield from _in_unless(spec.steps)
    for at, step in located_steps(spec):
        yield from _in_written_step(spec, step, at)


def in_factors(spec: CaseSpec, vocabulary: Vocabulary, forms: Iterable[str]) -> Problems:
    if not spec.explore:
        return
    factors = [*vocabulary.factor_names, *forms]
    for name in spec.explore.without:
        if name not in factors:
            yield ("explore", "without"), unknown("field", name, factors)


def _clashing_keys(spec: CaseSpec) -> Problems:
    if spec.steps:
        clashes = spec.model_fields_set & _NOT_BESIDE_STEPS
        if clashes:
            yield (), f"{min(clashes)!r} cannot stand beside 'steps'"
    if spec.generate:
        clashes = spec.model_fields_set - _ALLOWED_BESIDE_GENERATE
        if clashes:
            yield (), f"{min(clashes)!r} cannot stand beside 'generate'"
    if spec.explore:
        clashes = spec.model_fields_set & _NOT_BESIDE_EXPLORE
        if spec.explore.option:
            clashes = spec.model_fields_set - _ALLOWED_BESIDE_OPTION
        if clashes:
            yield (), f"{min(clashes)!r} cannot stand beside this 'explore'"


def _in_shapes_and_matrix(spec: CaseSpec, suite: Manifest) -> Problems:
    shape_names = spec.shapes if isinstance(spec.shapes, list) else []
    for name in shape_names:
        if name not in suite.shapes:
            yield ("shapes",), unknown("shape", name, suite.shapes)
    for path in spec.matrix:
        if _PATH_INTO_LIST.search(path):
            yield ("matrix", path), "a matrix sets keys, not items of a list; give the whole list as each value"


def _in_unless(steps: list[ListedStep]) -> Problems:
    if steps[0].unless:
        yield (), "the first step cannot have 'unless', or the case could send nothing"
    if any(step.unless and step.save for step in steps):
        yield (), "'save' cannot stand beside 'unless'"


def _in_written_step(spec: CaseSpec, step: StepSpec, at: Location) -> Problems:
    if step.expect is None:
        yield at, "'expect' is missing"
        return
    if step.expect.outcome == "any":
        wire_can_differ = any(alternative.outcome != "any" for alternative in step.wire or ())
        if not wire_can_differ:
            yield at, "'expect: any' needs 'wire', or the case could not fail"

    needs_json_body = step.send or spec.variants or spec.matrix or spec.shapes or spec.ways
    lacks_json_body = step.raw is not None or step.method in ("GET", "HEAD")
    if needs_json_body and lacks_json_body:
        yield at, "'send', 'variants', 'matrix' and 'shapes' need a JSON body: not 'raw', GET or HEAD"

    route = step.route or spec.route
    if route == "native" and "param" in step.expect.model_fields_set:
        yield (*at, "expect"), "the native route names no param, so this check could not fail"
    yield from _clashing_checks(step.expect, (*at, "expect"))


def _clashing_checks(expectation: Expectation, at: Location) -> Problems:
    """Yield a problem where two keys give one operator of one path different values, so that one would be lost."""
    operands: dict[tuple[str, str], object] = {}
    for path, check in stated_checks(expectation, FRONT):
        for operator, operand in check.items():
            if operands.setdefault((path, operator), operand) != operand:
                yield at, f"{path} is checked twice with {operator!r}; keep one of the two"


def in_compiled_case(case: Case, spec: CaseSpec) -> Problems:
    """Yield the problems that show only once `spec` is compiled, such as those that depend on a step's aim."""
    step_locations: list[Location] = []
    for at, written in located_steps(spec):
        step_locations += [at] * repeat_count(written)

    for at, step in zip(step_locations, case.steps, strict=True):
        yield from _in_checks(step, at)
        yield from _in_stop(step, at)
        yield from _in_delivery(step, at)

    if case.explore:
        yield from _in_explored_step(case.steps[0], case.explore)
    if case.generator:
        fitting_aim = Aim.ACCEPTED if case.generator.startswith("valid-") else Aim.REFUSED
        if case.steps[0].aim not in (fitting_aim, Aim.ANY):
            yield ("expect",), f"this expectation does not fit what {case.generator} generates"


def _in_explored_step(step: Step, explore: Explore) -> Problems:
    if step.aim is Aim.ANY:
        yield ("expect",), "an explored case needs an expectation that can fail, and 'any' cannot"
    if explore.option and step.expect != Expected("served", {}):
        yield ("expect",), "beside an explored option write 'expect: served'; the harness adds the rest"


def _in_checks(step: Step, at: Location) -> Problems:
    aims_to_be_served = step.aim is Aim.SERVED
    yield from _in_expectation(step.expect, (*at, "expect"), may_be_served=aims_to_be_served)
    for alternative in step.wire:
        yield from _in_expectation(alternative, (*at, "wire"), may_be_served=aims_to_be_served)
    for alternative in step.given:  # A premise may describe an answer that the step is not after.
        yield from _in_expectation(alternative, (*at, "given"), may_be_served=True)


def _in_expectation(expectation: Expected, at: Location, *, may_be_served: bool) -> Problems:
    roots = {root_of(path) for path in expectation.checks}
    for root in sorted(roots - OBSERVED.keys()):
        yield at, unknown("part of the observation", root, OBSERVED)

    has_worker = may_be_served and expectation.outcome not in ("refused", "unserved")
    checks_worker = "worker" in roots or "job" in roots
    if checks_worker and not has_worker:
        yield at, "no worker serves this request, so a check on 'worker' or 'job' could not fail"


def _in_stop(step: Step, at: Location) -> Problems:
    if not step.capped:
        return
    if step.aim not in (Aim.REFUSED, Aim.ACCEPTED, Aim.ANY):
        yield (*at, "stop"), "'stop' keeps the request from being served, so it cannot stand beside this expectation"
    if step.body is None and not _HAS_CAP.search(step.raw or ""):
        yield (*at, "stop"), """'stop' needs a JSON body, or a 'raw' one that has "max_kudos": 1"""
    # The guard is `max_kudos: 1`, so that one value does not clash with it.
    has_other_cap = any(horde_of(body).get("max_kudos", 1) != 1 for body in (step.body, *step.controls))
    if has_other_cap:
        yield (*at, "stop"), "'stop: cap' sets max_kudos, so the request and its controls cannot have their own"


def _in_delivery(step: Step, at: Location) -> Problems:
    delivery = step.delivery
    if delivery.directs_workers and not step.aim.takes_job:
        keys = "'first', 'answers', 'abandon', 'together' and 'same_prompt'"
        yield (*at, "expect"), f"{keys} need a request that is served or unserved"
    if delivery.together and delivery.parallel:
        yield (*at, "together"), "'together' cannot stand beside 'parallel'"
    if delivery.spelling and step.body is None:
        yield (*at, "spelling"), "'spelling' needs a JSON body: not 'raw', GET or HEAD"
    if step.may_be_refused and step.aim is not Aim.SERVED:
        yield (*at, "or_refused"), "'or_refused' needs a request that is otherwise served"

    parallel = delivery.parallel
    if parallel and parallel.at_least and isinstance(parallel.count, int) and parallel.at_least > parallel.count:
        yield (*at, "parallel"), "'at_least' is above 'count', so it could not be met"

    has_body = step.body is not None or step.raw is not None
    if (delivery.pad_to or delivery.gzip or delivery.chunked or delivery.stall) and not has_body:
        yield (*at, "method"), "'pad_to', 'gzip', 'chunked' and 'stall' need a body"

    if any(name.lower() in ("content-length", "transfer-encoding") for name in delivery.headers):
        yield (*at, "headers"), "the length of the body is set for each request; see 'pad_to' and 'chunked'"
