"""Fits the cases to a front whose options differ from the ADR's."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from .compile import label
from .models import CaseSpec, Manifest
from .overlay import Json, horde_of, without
from .steps import Aim, Case, Step
from .values import literal
from .vocabulary import Vocabulary, fits, valid_values


def cases_for(name: str, schema: Json, suite: Manifest) -> Iterator[CaseSpec]:
    """A declared option is tried as a bundled one is."""

    def spec(kind: str, values: list[object], **keys: object) -> CaseSpec:
        variants = {label(value): {"horde": {name: literal(value)}} for value in values}
        return CaseSpec.model_validate(
            {"id": f"{kind}-{name}", "variants": variants, "shapes": [*suite.shapes], **keys}
        )

    valid = valid_values(schema)
    title = f"{name} is accepted with each of its values."
    yield spec("declared", valid, clause="options-accepted", title=title, expect="accepted")

    words = [value for value in valid if isinstance(value, str)][:1]
    wrong = [each for each in ("no_such_choice", *map(str.swapcase, words)) if not fits(schema, each)]
    if "enum" in schema and wrong:
        keys = {"controls": [{"horde": {name: literal(valid[0])}}], "expect": "refused", "wire": {"status": 400}}
        yield spec("declared-choice", [*wrong], clause="option-values", title=f"{name} takes no other value.", **keys)


def with_other_unknown_keys(case: Case, vocabulary: Vocabulary) -> Case:
    """A bundled case means no declared name as an option, so it gets another."""
    return _changed(case, lambda horde: {vocabulary.stand_in(key): value for key, value in horde.items()})


def without_options(case: Case, about: list[str], missing: frozenset[str]) -> Case:
    """The case without these options, or skipped if it is about one of them."""
    ways = tuple(way for way in case.ways if not missing & horde_of(way.send).keys())
    needed = {*about, *(name for step in case.steps for name in _essential(step, missing))}
    if case.ways and not ways:
        needed.update(horde_of(case.ways[0].send))
    if lacking := sorted(needed & missing):
        return replace(case, skip=f"this front has no {lacking[0]} (--without-option)")
    return _changed(replace(case, ways=ways), lambda horde: without(horde, *missing))


def _essential(step: Step, missing: frozenset[str]) -> Iterator[str]:
    """Validation looks at each key on its own, so it can do without one. An effect may hang on any of them."""
    sent = horde_of(step.body).keys()
    if step.capped:
        yield "max_kudos"
    if sent <= missing or (step.is_for_backend and step.aim is not Aim.ACCEPTED):
        yield from sent
    yield from (name for name in missing if f'"{name}"' in (step.raw or ""))


def _changed(case: Case, change: Callable[[Json], Json]) -> Case:
    def body(original: Json) -> Json:
        return original | {"horde": change(original["horde"])} if horde_of(original) else original

    steps = [replace(s, body=s.body and body(s.body), controls=tuple(map(body, s.controls))) for s in case.steps]
    return replace(case, steps=tuple(steps))
